"""Finding the header, the columns and the rows of a label sheet."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, product
from pathlib import Path

from spkprofile.corpora.cells import MAX_ROWS, Line, Reading, check_size, readings
from spkprofile.corpora.measures import FACTORS, FEET, is_unknown, parse_column, units_of
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.targets import KNOWN_TARGETS, Range, Target
from spkprofile.text import some_of

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
HEADER_WITHIN = 50  # rows
# Best first, in lower case, and without spaces or punctuation.
USUAL_NAMES = {
    "speaker": "speaker speakerid spk spkid spkrid talker talkerid participant participantid"
    " subject subjectid clientid speakername person personid id name fullname",
    "file": "file filename filepath path audio audiofile audiopath wav wavfile wavpath recording"
    " recordingid utt uttid utterance utteranceid clip",
    "session": "session sessionid video videoid visit folder sessionfolder directory",
    "sex": "sex gender",
    "split": "split partition subset set",
    "channel": "channel",
    "text": "text transcript transcription sentence",
}
TARGET_SPELLINGS = ("{}", "speaker{}", "body{}", "{}size", "{}atrecording")
# Taken only if they hold ranges: an age group may also be `adult`.
RANGE_SPELLINGS = ("{}range", "{}bracket", "{}band", "{}group")
# `id` may only count the rows, so a column of names beside it is kept too, under this role.
ALIAS = "name"
FREE_TEXT = ("text", ALIAS)

Row = dict[str, str]  # role or target -> cell


@dataclass(frozen=True)
class SheetOptions:
    targets: Sequence[Target] = tuple(KNOWN_TARGETS.values())
    columns: Mapping[str, str] = field(default_factory=dict)  # role or target -> heading
    units: Mapping[str, str] = field(default_factory=dict)  # target -> unit of bare numbers
    groups: Sequence[str] = ()  # further columns to keep, such as language
    unknown: tuple[str, ...] = ()  # values that stand for none, such as `age=99`
    accept: tuple[str, ...] = ()  # labels that are right though doubtful: `age=99`, or all: `age`
    headings: Mapping[str, str] = field(default_factory=dict)  # to go before USUAL_NAMES
    borrowed: bool = False  # the columns and units were given for another sheet, and may not fit


# For a corpus's own table, which is what its makers say it is.
AS_PUBLISHED = SheetOptions(accept=tuple(KNOWN_TARGETS))


@dataclass(frozen=True)
class Sheet:
    path: Path
    headings: dict[str, str]  # role or target -> heading
    unused: list[str]
    units: dict[str, str]
    worksheet: str = ""
    rows: dict[int, Row] = field(default_factory=dict)  # by line number

    def describe(self) -> str:
        units = {role: f" in {unit}" for role, unit in self.units.items()}
        roles = {role: name for role, name in self.headings.items() if role != ALIAS}
        used = (f"{role} from {name!r}{units.get(role, '')}" for role, name in roles.items())
        unused = f" Not used: {some_of(self.unused, 12)}." if self.unused else ""
        name = self.path.name + (f", worksheet {self.worksheet!r}," if self.worksheet else "")
        return f"{name} has {len(self.rows)} rows: {', '.join(used)}.{unused}"


def read_sheet(path: Path, options: SheetOptions) -> Sheet:
    check_size(path, path.stat().st_size)
    sheet, rows = stream_sheet(path, options)
    sheet.rows.update(islice(rows, MAX_ROWS + 1))
    if len(sheet.rows) > MAX_ROWS:
        raise UserError(f"{path}: more than {MAX_ROWS:,} rows.")
    return sheet


def stream_sheet(path: Path, options: SheetOptions) -> tuple[Sheet, Iterator[tuple[int, Row]]]:
    """A sheet without its rows, and those one at a time, each with its line number."""
    roles = [*USUAL_NAMES, *options.groups, *(target.name for target in options.targets)]
    if strange := sorted(options.columns.keys() - roles):
        raise UserError(f"--columns: {some_of(strange)} is not one of {', '.join(roles)}.")
    reading, (line, headings), below = _find_header(path, options)
    column = _columns(f"{path} line {line}", headings, options)
    column |= _range_columns(headings, below, [t for t in options.targets if t.name not in column])
    targets = [target for target in options.targets if target.name in column]
    units = {t.name: unit for t in targets if (unit := _split_unit(headings[column[t.name]], t)[1])}
    # Columns that are apart by spaces may end in free text.
    last_is_free = len(headings) - 1 not in (
        at for role, at in column.items() if role not in FREE_TEXT
    )
    lines = chain(below, reading.lines)
    if reading.delimiter == " " and last_is_free:
        last = len(headings) - 1
        lines = chain((n, [*cells[:last], " ".join(cells[last:])]) for n, cells in lines)
    rows = _rows(path, headings, column, lines)
    first = list(islice(rows, 1))
    if first and (given := _row_of_units(path, *first[0], targets)) is not None:
        units, first = units | given, []
    unused = [name for at, name in enumerate(headings) if name and at not in column.values()]
    used = {role: headings[at] for role, at in column.items()}
    units = {**options.units, **units} if options.borrowed else {**units, **options.units}
    return Sheet(path, used, unused, units, reading.worksheet), chain(first, rows)


def _find_header(path: Path, options: SheetOptions) -> tuple[Reading, Line, list[Line]]:
    """The reading and the row in which most columns are known, and the rows read below it."""
    best: tuple[Reading, Line, list[Line]] | None = None
    most, first_row = 0, ""
    for reading in readings(path):
        top = list(islice(reading.lines, HEADER_WITHIN))
        for index, (_, cells) in enumerate(top):
            first_row = first_row or " ".join(cells)[:200]
            found = _candidates(cells, options)
            if found.keys() & {"speaker", "file"} and len(found) > most:
                best, most = (reading, top[index], top[index + 1 :]), len(found)
    if not best:
        raise UserError(
            f"{path}: no header row with a speaker or file column (it begins {first_row!r}). Add"
            " one, or name the column, as in --columns 'speaker=HEADING'."
        )
    return best


def _columns(where: str, headings: list[str], options: SheetOptions) -> dict[str, int]:
    found = _candidates(headings, options)
    problems = [
        f"{where}: no column {heading!r} among {', '.join(filter(None, headings))}."
        for role, heading in options.columns.items()
        if heading and role not in found and not options.borrowed
    ]
    problems += [
        f"{where}: both {headings[at[0]]!r} and {headings[at[1]]!r} could be the {role}."
        f" Rename one, or choose with --columns '{role}=HEADING'."
        for role, at in found.items()
        if len(at) > 1 and role not in ("session", ALIAS)
    ]
    refuse(problems)
    return {role: at[0] for role, at in found.items()}


def _range_columns(
    headings: list[str], lines: list[Line], targets: Sequence[Target]
) -> dict[str, int]:
    def holds_ranges(at: int, target: Target) -> bool:
        cells = {number: "".join(cells[at : at + 1]) for number, cells in lines}
        labels = parse_column(cells, target, None, "")[0].values()
        return any(isinstance(label, Range) for label in labels)

    return {
        target.name: at
        for target, (at, heading) in product(targets, enumerate(headings))
        if _split_unit(heading, target)[0] in _spellings(target, RANGE_SPELLINGS)
        and holds_ranges(at, target)
    }


def _spellings(target: Target, patterns: Sequence[str]) -> list[str]:
    return [pattern.format("".join(_words(target.name))) for pattern in patterns]


def _rows(
    path: Path, headings: list[str], column: dict[str, int], lines: Iterator[Line]
) -> Iterator[tuple[int, Row]]:
    """Raises at the end, with every row that does not fit the header."""
    problems, width = [], len(headings)
    for number, cells in lines:
        if any(cells[width:]):
            problems.append(
                f"{path} line {number}: {cells[-1]!r} lies beyond the header's {width} columns."
                " Put quotes around a value that holds the separator."
            )
        elif "\n" in "".join(cells) and any(_holds_rows(cell, width) for cell in cells):
            problems.append(
                f"{path} line {number}: a quote opens here and takes in the rows below. Close it."
            )
        elif cells != headings and not cells[0].startswith("# "):
            cells += [""] * (width - len(cells))
            yield number, {role: cells[at] for role, at in column.items()}
    refuse(first_few(problems, path))


def _row_of_units(
    path: Path, line: int, row: Row, targets: Sequence[Target]
) -> dict[str, str] | None:
    """The targets' units if the row gives them, as the one under a header may. Otherwise None."""
    cells = {target: row[target.name] for target in targets if not is_unknown(row[target.name])}
    named = {t: _split_unit(cell, t) for t, cell in cells.items() if not re.search(r"\d", cell)}
    nobody = _words(row.get("speaker", "") + row.get("file", "")) in ([], ["unit"], ["units"])
    if not any(unit for _, unit in named.values()) and not (
        nobody and 0 < len(named) == len(cells)
    ):
        return None
    for target, (rest, unit) in named.items():
        if rest and not unit and target.unit in FACTORS:
            raise UserError(
                f"{path} line {line}: {cells[target]!r} is not a unit of {target.name}. Convert"
                f" the column to one of {', '.join(filter(str.isalpha, units_of(target)))}."
            )
    return {target.name: unit for target, (_, unit) in named.items() if unit}


def _holds_rows(cell: str, columns: int) -> bool:
    """A note may span lines, but its lines do not look like rows."""
    later_lines = cell.split("\n")[1:]
    return any(line.count(mark) >= max(1, columns - 1) for line in later_lines for mark in "\t;,")


def _candidates(headings: list[str], options: SheetOptions) -> dict[str, list[int]]:
    """For each role and target, the columns that have its best name."""
    names = ["".join(_words(re.sub(r"\(.*\)|\[.*\]", "", heading))) for heading in headings]
    searches = {
        role: (f"{options.headings.get(role, '')} {usual}".split(), names)
        for role, usual in USUAL_NAMES.items()
    }
    speakers = [name for name in searches["speaker"][0] if name in names]
    if speakers[:1] == ["id"] and "speaker" not in options.columns:
        searches[ALIAS] = speakers[1:], names
    searches = {group: (["".join(_words(group))], names) for group in options.groups} | searches
    for target in options.targets:
        usual = _spellings(target, TARGET_SPELLINGS)
        searches[target.name] = usual, [_split_unit(heading, target)[0] for heading in headings]
    for role, wanted in options.columns.items():
        exact = wanted in headings
        name = wanted if exact else "".join(_words(wanted))
        present = headings if exact else ["".join(_words(heading)) for heading in headings]
        if name in present or not (wanted and options.borrowed):
            searches[role] = [name] if wanted else [], present
    return {
        role: [at for at, name in enumerate(present) if name == best]
        for role, (usual, present) in searches.items()
        if (best := next((name for name in usual if name in present), None))
    }


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold())


def _split_unit(heading: str, target: Target) -> tuple[str, str | None]:
    """("height", "cm") for `Height (cm)`, `height_cm` and `Height in cm`."""
    words, units = _words(heading), []
    while words and words[-1] in (*units_of(target), *FEET, "in"):
        units.append(words.pop())
    known = units and units[0] in units_of(target)
    return "".join(words), units[0] if known else None
