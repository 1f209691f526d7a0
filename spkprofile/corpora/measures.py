"""Heights, ages and other measures as people write them: numbers, or ranges."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from spkprofile.kaldi.validate import first_few
from spkprofile.targets import Label, Range, Target

UNKNOWN = {"", "na", "n/a", "n.a.", "#n/a", "nan", "nil", "none", "null", "unknown", "-", "–", "—"}
UNKNOWN |= {"?", "??", "???", ".", "--", "missing", "declined", "undisclosed", "unspecified"}
WITHHELD = re.compile(r"(i )?(prefer|rather|do) not .*|not (given|known|stated|specified|reported)")
# For each unit that targets are kept in: how many of it each written unit makes.
FACTORS = {
    "cm": {
        **dict.fromkeys(("cm", "cms", "centimetres", "centimeters"), 1.0),
        **dict.fromkeys(("m", "metres", "meters"), 100.0),
        **dict.fromkeys(("in", "inch", "inches", '"'), 2.54),
        "mm": 0.1,
    },
    "kg": {
        **dict.fromkeys(("kg", "kgs", "kilograms"), 1.0),
        **dict.fromkeys(("lb", "lbs", "pounds"), 0.45359237),
    },
    "years": {
        **dict.fromkeys(("years", "year", "yrs", "yr", "y"), 1.0),
        **dict.fromkeys(("months", "mo"), 1 / 12),
    },
}
FEET = ("feet", "foot", "ft")
EVIDENT_UNIT = {"cm": "m"}  # with no unit given, 1.78 can only be metres
# Counted in whole units completed, not rounded: someone of 29 is anything up to 30.
COMPLETED_UNITS = ("years",)
_DECADES = "twenties thirties forties fifties sixties seventies eighties nineties"
NAMED_RANGES = {
    "years": {
        **{name: Range(10 * n, 10 * n + 10) for n, name in enumerate(_DECADES.split(), 2)},
        **{f"{n}{s}": Range(n, n + 10) for n in range(10, 100, 10) for s in ("s", "'s")},
        **dict.fromkeys(("teens", "teen", "teenager"), Range(13, 20)),
        "fourties": Range(40, 50),  # as Common Voice spells it
    }
}

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
_MEASURE = re.compile(rf"({_NUMBER})\s*(.*)")
_FEET_AND_INCHES = re.compile(
    rf"(\d)\s*(?:'|{'|'.join(FEET)})\.?[\s-]*(?:((?:0?\d|1[01])(?:[.,]\d+)?)\s*(?:\"|''|in\w*\.?)?)?"
)
_BETWEEN_ENDS = re.compile(r"(?<=.)(?:--?|~|\.{2,3}|(?<![a-z])(?:to|and)(?![a-z]))")
_INTERVAL = re.compile(rf"[\[(]({_NUMBER}) ?[,;] ?({_NUMBER})([\])]) ?(.*)")
_AT_LEAST = re.compile(
    r"(?:>=?|≥|over|above|(?:more|older) than|at least) ?(.+)"
    r"|(.+?) ?(?:\+|plus|(?:and|or|&) (?:over|above|older|more|up))( ?[a-z]*)"
)
_AT_MOST = re.compile(
    r"(?:<=?|≤|under|below|(?:less|younger) than|up to|at most) ?(.+)"
    r"|(.+?) (?:and|or|&) (?:under|below|younger|less)"
)
_TYPOGRAPHY = str.maketrans("’‘′”“″−–—‐‑〜", "'''\"\"\"-----~")
LONGEST_LABEL = 80  # characters


def is_unknown(text: str) -> bool:
    plain = text.strip().casefold()
    return plain in UNKNOWN or bool(WITHHELD.fullmatch(plain.replace("_", " ")))


def is_bare(text: str) -> bool:
    """Whether it is a number or a range that names no unit."""
    return bool(re.fullmatch(rf"{_NUMBER}(?: ?(?:-|to) ?{_NUMBER})?", _plain(text)))


def is_imperial(text: str) -> bool:
    return bool(re.search(r"['\"]|(?<![a-z])(in|ft|feet|foot)", _plain(text)))


def is_listed(entries: Iterable[str], target: str, text: str) -> bool:
    """Whether an entry names a cell: by its target, `age`, or with its value too, `age=99`."""
    pairs = (entry.partition("=") for entry in entries)
    return any(
        name.strip() == target and (not equals or _spelling(value) == _spelling(text))
        for name, equals, value in pairs
    )


def _spelling(text: str) -> str:
    return re.sub(r"[.,]0+$", "", _plain(text))


def units_of(target: Target) -> Mapping[str, float]:
    return FACTORS.get(target.unit, {target.unit.casefold(): 1.0})


@lru_cache(maxsize=4096)
def parse_measure(text: str, target: Target, unit: str | None = None) -> Label | None:
    """In the target's unit, or None if unknown. A bare number is in `unit`. Raises ValueError.

    An open range, such as `90+`, has an infinite end.
    """
    if is_unknown(text):
        return None
    plain = _plain(text)
    label: Label | None = _number(plain, target, unit)
    if label is None and len(plain) <= LONGEST_LABEL:
        label = _range(plain, target, unit)
    if label is None:
        raise ValueError(
            f"{text!r} is not a number or a range. If the {target.name} is unknown, write NA."
        )
    if label == 0 and target.low > 0:
        return None
    ends = [end for end in label if end and not math.isinf(end)] if isinstance(label, Range) else []
    if not all(map(target.admits, ends if isinstance(label, Range) else [label])):
        several = len(units_of(target)) > 1
        advice = f" If that is another unit, pass --{target.name}-unit." * several
        advice += f" If it stands for no value, pass --unknown '{target.name}={text}'."
        raise ValueError(f"{target.name} {text} is outside {target.range}.{advice}")
    return label


def parse_column(
    cells: Mapping[int, str], target: Target, unit: str | None, where: str
) -> tuple[dict[int, Label], list[str]]:
    """The known labels of cells that are keyed by line number, and the problems of the rest."""
    labels, problems = {}, []
    for line, text in sorted(cells.items()):
        try:
            if (label := parse_measure(text, target, unit)) is not None:
                labels[line] = label
        except ValueError as error:
            problems.append(f"{where} line {line}: {error}")
    return labels, first_few(problems, where)


def _plain(text: str) -> str:
    words = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).casefold().split()
    return " ".join(words).removesuffix(" old")


def _number(plain: str, target: Target, unit: str | None) -> float | None:
    units = units_of(target)
    if "in" in units and (feet := _FEET_AND_INCHES.fullmatch(plain)):
        return (12 * int(feet[1]) + float((feet[2] or "0").replace(",", "."))) * units["in"]
    if not (measure := _MEASURE.fullmatch(plain)) or measure[2] not in ("", *units):
        return None
    value, unit = float(measure[1].replace(",", ".")), measure[2] or unit
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", measure[1]) and target.admits(1000 * value):
        raise ValueError(f"{plain!r} may be {value:g} or {1000 * value:g}. Write one of these.")
    if not unit and not target.admits(value) and target.unit in EVIDENT_UNIT:
        evident = EVIDENT_UNIT[target.unit]
        unit = evident if target.admits(value * units[evident]) else None
    return value * (units[unit] if unit else 1)


def _range(plain: str, target: Target, unit: str | None) -> Range | None:
    name = re.sub(r"^(in )?(his|her|their|my) ", "", plain)
    if named := NAMED_RANGES.get(target.unit, {}).get(name):
        return named
    for pattern, far_end in (_AT_LEAST, math.inf), (_AT_MOST, -math.inf):
        found = pattern.fullmatch(plain)
        if found and (end := _number("".join(found.groups("")), target, unit)) is not None:
            return Range(min(end, far_end), max(end, far_end))
    if found := _INTERVAL.fullmatch(plain):
        return _closed_range(found[1], found[2] + found[4], target, unit, inclusive=False)
    plain = re.sub(r"^(between|from) ", "", plain)
    # Every place is tried, as a dash may also be a sign or stand between feet and inches.
    halves = ((plain[: at.start()], plain[at.end() :]) for at in _BETWEEN_ENDS.finditer(plain))
    ranges = (_closed_range(low.strip(), high.strip(), target, unit) for low, high in halves)
    return next(filter(None, ranges), None)


def _closed_range(
    first: str, last: str, target: Target, unit: str | None, inclusive: bool = True
) -> Range | None:
    """`160 - 180 lbs` gives its unit once."""
    if (measure := _MEASURE.fullmatch(last)) and measure[2] in units_of(target):
        unit = measure[2]
    if first.isdecimal() and re.fullmatch(rf"\d ?('|{'|'.join(FEET)})", last):
        first += "'"
    low, high = _number(first, target, unit), _number(last, target, unit)
    if low is None or high is None or not -math.inf < low < high < math.inf:
        return None
    in_own_unit = not unit or units_of(target)[unit] == 1
    completed = target.unit in COMPLETED_UNITS and in_own_unit and high.is_integer()
    # `20-29` takes in its last year, but `20-30` leaves it to `30-40`.
    return Range(low, high + (inclusive and completed and bool(low % 5 or high % 5)))
