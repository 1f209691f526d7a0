"""Finding the header, the columns and the rows of a label sheet."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from spkprofile.corpora.measures import FEET, units_of
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.targets import KNOWN_TARGETS, Target
from spkprofile.text import read_text, some_of

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
MAX_ROWS, MAX_COLUMNS, MAX_MEGABYTES = 1_000_000, 1_000, 200
HEADER_WITHIN = 50  # rows
# Best first, in lower case, and without spaces or punctuation.
USUAL_NAMES = {
    "speaker": "speaker speakerid spk spkid spkrid talker talkerid participant participantid"
    " subject subjectid clientid speakername person personid id name",
    "file": "file filename filepath path audio audiofile audiopath wav wavfile wavpath recording"
    " recordingid utt uttid utterance utteranceid clip",
    "sex": "sex gender",
    "split": "split partition subset set",
    "channel": "channel",
    "text": "text transcript transcription sentence",
}
TARGET_SPELLINGS = ("{}", "speaker{}", "body{}", "{}size", "{}atrecording")

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class SheetOptions:
    targets: Sequence[Target] = tuple(KNOWN_TARGETS.values())
    columns: Mapping[str, str] = field(default_factory=dict)  # role or target -> heading
    units: Mapping[str, str] = field(default_factory=dict)  # target -> unit of bare numbers


@dataclass(frozen=True)
class Sheet:
    path: Path
    headings: dict[str, str]  # role or target -> heading
    unused: list[str]
    units: dict[str, str]
    rows: dict[int, dict[str, str]]  # line number -> role or target -> cell

    def describe(self) -> str:
        used = ", ".join(f"{role} from {heading!r}" for role, heading in self.headings.items())
        unused = f" Not used: {some_of(self.unused, 12)}." if self.unused else ""
        return f"{self.path.name} has {len(self.rows)} rows: {used}.{unused}"


def read_sheet(path: Path, options: SheetOptions) -> Sheet:
    """The reading (worksheet or delimiter) and header row in which most columns are known."""
    roles = [*USUAL_NAMES, *(target.name for target in options.targets)]
    if strange := sorted(options.columns.keys() - roles):
        raise UserError(f"--columns: {some_of(strange)} is not one of {', '.join(roles)}.")
    best: tuple[int, list[Line], int, Iterator[Line]] | None = None
    first_row = ""
    for lines in _readings(path):
        top = list(islice(lines, HEADER_WITHIN))
        for index, (_, cells) in enumerate(top):
            first_row = first_row or " ".join(cells)[:200]
            found = _candidates(cells, options)
            if found.keys() & {"speaker", "file"} and (not best or len(found) > best[0]):
                best = len(found), top, index, lines
    if not best:
        raise UserError(
            f"{path}: no header row with a speaker or file column (it begins {first_row!r}). Add"
            " one, or name the column, as in --columns 'speaker=HEADING'."
        )
    _, top, index, rest = best
    body = top[index + 1 :] + list(islice(rest, MAX_ROWS + 1))
    if len(body) > MAX_ROWS:
        raise UserError(f"{path}: more than {MAX_ROWS:,} rows.")
    return _sheet(path, top[index], body, options)


def _sheet(path: Path, header: Line, body: list[Line], options: SheetOptions) -> Sheet:
    line, headings = header
    found = _candidates(headings, options)
    problems = [
        f"{path} line {line}: no column {heading!r} among {', '.join(filter(None, headings))}."
        for role, heading in options.columns.items()
        if heading and role not in found
    ]
    problems += [
        f"{path} line {line}: both {headings[at[0]]!r} and {headings[at[1]]!r} could be the {role}."
        f" Rename one, or choose with --columns '{role}=HEADING'."
        for role, at in found.items()
        if len(at) > 1
    ]
    too_long = (
        f"{path} line {number}: {cells[-1]!r} lies beyond the header's {len(headings)} columns."
        " Put quotes around a value that holds the separator."
        for number, cells in body
        if any(cells[len(headings) :])
    )
    run_on = (
        f"{path} line {number}: a quote opens here and takes in the rows below. Close it."
        for number, cells in body
        if any(_holds_rows(cell, len(headings)) for cell in cells)
    )
    refuse(problems + first_few(too_long, path) + first_few(run_on, path))
    column = {role: at[0] for role, at in found.items()}
    units = {
        target.name: unit
        for target in options.targets
        if target.name in column and (unit := _split_unit(headings[column[target.name]], target)[1])
    }
    rows = {
        number: {role: cells[at] if at < len(cells) else "" for role, at in column.items()}
        for number, cells in body
        if cells != headings and not cells[0].startswith("# ")
    }
    unused = [name for at, name in enumerate(headings) if name and at not in column.values()]
    used = {role: headings[at] for role, at in column.items()}
    return Sheet(path, used, unused, units | dict(options.units), rows)


def _holds_rows(cell: str, columns: int) -> bool:
    """A note may span lines, but its lines do not look like rows."""
    later_lines = cell.split("\n")[1:]
    return any(line.count(mark) >= max(1, columns - 1) for line in later_lines for mark in "\t;,")


def _candidates(headings: list[str], options: SheetOptions) -> dict[str, list[int]]:
    """For each role and target, the columns that have its best name."""
    names = ["".join(_words(re.sub(r"\(.*\)|\[.*\]", "", heading))) for heading in headings]
    searches = {role: (usual.split(), names) for role, usual in USUAL_NAMES.items()}
    for target in options.targets:
        usual = [spelling.format("".join(_words(target.name))) for spelling in TARGET_SPELLINGS]
        searches[target.name] = usual, [_split_unit(heading, target)[0] for heading in headings]
    for role, wanted in options.columns.items():
        exact = wanted in headings
        searches[role] = (
            [wanted if exact else "".join(_words(wanted))] if wanted else [],
            headings if exact else ["".join(_words(heading)) for heading in headings],
        )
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


def _readings(path: Path) -> Iterator[Iterator[Line]]:
    """The rows that are not empty, for each way of reading the file."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise UserError(f"{path}: save it as .xlsx or .csv.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() == ".xlsx" or zipfile.is_zipfile(path):
        readings = _worksheets(path)
    else:
        text = read_text(path)
        csv.field_size_limit(MAX_MEGABYTES << 20)  # an open quote runs on, and is reported below
        readings = [_delimited(text, delimiter) for delimiter in "\t;,| "]
    for reading in readings:
        stripped = ((number, [cell.strip() for cell in cells]) for number, cells in reading)
        yield (line for line in stripped if any(line[1]))


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MEGABYTES << 20:
        raise UserError(f"{path}: holds more than {MAX_MEGABYTES} MB. Keep only the label columns.")


def _delimited(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    number = 1
    for cells in reader:
        yield number, cells[:MAX_COLUMNS]
        number = reader.line_num + 1


def _worksheets(path: Path) -> list[Iterator[Line]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        readings = []
        # From memory, so that the name's suffix does not matter and nothing is left open.
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record them wrongly
                rows = enumerate(islice(sheet.values, 2 * MAX_ROWS), 1)
                lines = [(n, [_cell(x) for x in row[:MAX_COLUMNS]]) for n, row in rows if row]
                readings.append(iter(lines))
        return readings
    except UserError:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged file leads to
        raise UserError(f"{path}: not a workbook that can be read ({error}).") from None


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
