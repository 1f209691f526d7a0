"""The cells of a workbook or a text file, in each way that it might be read."""

import csv
import io
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spkprofile.errors import UserError
from spkprofile.text import stream_lines

MAX_ROWS, MAX_COLUMNS, MAX_MEGABYTES = 1_000_000, 1_000, 200
DELIMITERS = "\t;,| "

Line = tuple[int, list[str]]  # its number, and its cells


class Reading(NamedTuple):
    lines: Iterator[Line]  # those that are not empty
    delimiter: str = ""
    worksheet: str = ""


def readings(path: Path) -> list[Reading]:
    """One for each visible worksheet, or for each delimiter. Text is read as it is asked for."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise UserError(f"{path}: save it as .xlsx or .csv.")
    if path.suffix.lower() == ".xlsx" or zipfile.is_zipfile(path):
        return [Reading(_tidy(lines), worksheet=name) for name, lines in _worksheets(path)]
    csv.field_size_limit(MAX_MEGABYTES << 20)  # an open quote runs on, and is reported as such
    return [Reading(_tidy(_delimited(path, mark)), mark) for mark in DELIMITERS]


def check_size(path: Path, size: int) -> None:
    if size > MAX_MEGABYTES << 20:
        raise UserError(f"{path}: holds more than {MAX_MEGABYTES} MB. Keep only the label columns.")


def _tidy(lines: Iterable[Line]) -> Iterator[Line]:
    stripped = ((number, list(map(str.strip, cells[:MAX_COLUMNS]))) for number, cells in lines)
    return (line for line in stripped if any(line[1]))


def _delimited(path: Path, delimiter: str) -> Iterator[Line]:
    if delimiter == "\t":
        yield from _tab_separated(stream_lines(path))
        return
    reader = csv.reader(stream_lines(path), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path} line {number}: {error}.") from None


def _tab_separated(lines: Iterable[str]) -> Iterator[Line]:
    """Spreadsheets quote cells and most programs do not, so a quote counts only if it closes."""
    unread, ahead, width = enumerate(lines, 1), deque[tuple[int, str]](), 1

    def take() -> tuple[int, str] | None:
        return ahead.popleft() if ahead else next(unread, None)

    def one_row(text: str, taken: list[tuple[int, str]]) -> Iterator[str]:
        """A line and those after it, for as long as they have no more cells than a row."""
        yield text
        tabs = text.count("\t")
        while following := take():
            taken.append(following)
            tabs += following[1].count("\t")
            if tabs >= width > 1:
                return
            yield following[1]

    while line := take():
        number, text = line
        cells = text.split("\t")
        if '"' in text:
            taken: list[tuple[int, str]] = []
            rows = csv.reader(one_row(text, taken), "excel-tab", skipinitialspace=True, strict=True)
            try:
                cells = next(rows)
            except csv.Error:
                ahead.extendleft(reversed(taken))
                cells = [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in cells]
        width = max(width, len(cells))
        yield number, cells


def _worksheets(path: Path) -> list[tuple[str, list[Line]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        found = []
        # From memory, so that the name's suffix does not matter and nothing is left open.
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some programs record them wrongly
                rows = enumerate(islice(sheet.values, 2 * MAX_ROWS), 1)
                lines = [(n, [_cell(x) for x in row[:MAX_COLUMNS]]) for n, row in rows if row]
                found.append((sheet.title, lines))
        return found
    except UserError:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged file leads to
        raise UserError(f"{path}: not a workbook that can be read ({error}).") from None


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
