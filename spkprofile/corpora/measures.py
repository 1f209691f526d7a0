"""Heights, ages and other measures as people write them."""

import re
import unicodedata
from collections.abc import Mapping

from spkprofile.kaldi.validate import first_few
from spkprofile.targets import Target

UNKNOWN = {"", "na", "n/a", "n.a.", "#n/a", "nan", "nil", "none", "null", "unknown", "-", "–", "—"}
UNKNOWN |= {"?", "??", "???", ".", "--", "missing"}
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
# With no unit given: 1.78 can only be metres, but a column of 60s and 70s may well be inches.
EVIDENT_UNIT = {"cm": "m"}
CONFUSABLE_UNIT = {"cm": "in"}

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
_MEASURE = re.compile(rf"({_NUMBER})\s*(.*)")
_FEET_AND_INCHES = re.compile(
    rf"(\d)\s*(?:'|{'|'.join(FEET)})\.?[\s-]*(?:((?:0?\d|1[01])(?:[.,]\d+)?)\s*(?:\"|''|in\w*\.?)?)?"
)
_TYPOGRAPHY = str.maketrans("’‘′”“″−", "'''\"\"\"-")


def is_unknown(text: str) -> bool:
    return text.strip().casefold() in UNKNOWN


def units_of(target: Target) -> Mapping[str, float]:
    return FACTORS.get(target.unit, {target.unit.casefold(): 1.0})


def parse_measure(text: str, target: Target, unit: str | None = None) -> float | None:
    """In the target's unit, or None if unknown. A bare number is in `unit`. Raises ValueError."""
    if is_unknown(text):
        return None
    plain = unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).strip().casefold()
    units = units_of(target)
    if "in" in units and (feet := _FEET_AND_INCHES.fullmatch(plain)):
        value = (12 * int(feet[1]) + float((feet[2] or "0").replace(",", "."))) * units["in"]
    elif (measure := _MEASURE.fullmatch(plain)) and measure[2] in ("", *units):
        value, unit = float(measure[1].replace(",", ".")), measure[2] or unit
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", measure[1]) and target.admits(1000 * value):
            raise ValueError(f"{text!r} may be {value:g} or {1000 * value:g}. Write one of these.")
        if not unit and not target.admits(value) and target.unit in EVIDENT_UNIT:
            evident = EVIDENT_UNIT[target.unit]
            unit = evident if target.admits(value * units[evident]) else None
        value *= units[unit] if unit else 1
    else:
        raise ValueError(f"{text!r} is not a {target.name}. Give a number, or NA if it is unknown.")
    if value == 0 and target.low > 0:
        return None
    if not target.admits(value):
        advice = f" If that is another unit, pass --{target.name}-unit." if len(units) > 1 else ""
        raise ValueError(f"{target.name} {text} is outside {target.range}.{advice}")
    return value


def parse_column(
    cells: Mapping[int, str], target: Target, unit: str | None, where: str
) -> tuple[dict[int, float], list[str]]:
    """The known values of cells that are keyed by line number, and the problems of the rest."""
    values, problems = {}, []
    for line, text in sorted(cells.items()):
        try:
            if (value := parse_measure(text, target, unit)) is not None:
                values[line] = value
        except ValueError as error:
            problems.append(f"{where} line {line}: {error}")
    bare = [line for line in values if re.fullmatch(_NUMBER, cells[line].strip())]
    if bare and not unit and (other := CONFUSABLE_UNIT.get(target.unit)):
        factor = units_of(target)[other]
        if all(target.admits(float(cells[line].replace(",", ".")) * factor) for line in bare):
            problems.append(
                f"{where} line {bare[0]}: {target.name} {cells[bare[0]]}, like the others, may be"
                f" in {target.unit} or in {other!r}. Say which with --{target.name}-unit."
            )
    return values, first_few(problems, where)
