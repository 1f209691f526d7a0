"""Kaldi's text tables: a key, white space and a value on each line."""

import io
import math
from collections.abc import Mapping
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.targets import Range
from spkprofile.text import read_text

Rows = list[tuple[int, str, str]]


def read_rows(path: Path | str) -> Rows:
    return rows_of(read_text(path))


def rows_of(text: str) -> Rows:
    """(line number, key, value) for each line that is not blank; the value may be empty."""
    return [
        (number, parts[0], parts[1].rstrip() if len(parts) > 1 else "")
        for number, line in enumerate(io.StringIO(text, newline=None), 1)
        if (parts := line.split(None, 1))
    ]


def read_table(path: Path | str) -> dict[str, str]:
    table: dict[str, str] = {}
    for number, key, value in read_rows(path):
        if table.setdefault(key, value) != value:
            raise UserError(
                f"{path} line {number}: {key} is given twice, as {table[key]!r} and {value!r}."
            )
    return table


def number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def read_numbers(path: Path | str) -> dict[str, float]:
    """A table of finite numbers. A key whose value is `nan` is left out."""
    numbers = {}
    for key, value in read_table(path).items():
        try:
            numbers[key] = float(value)
        except ValueError:
            line = next(number for number, other, _ in read_rows(path) if other == key)
            raise UserError(f"{path} line {line}: {value!r} is not a number.") from None
    return {key: number for key, number in numbers.items() if math.isfinite(number)}


def read_ranges(path: Path | str) -> dict[str, Range]:
    ranges = {}
    for number, key, value in read_rows(path):
        try:
            low, high = map(float, value.split())
        except ValueError:
            raise UserError(f"{path} line {number}: {value!r} is not two numbers.") from None
        ranges[key] = Range(low, high)
    return ranges


def write_table(path: Path, table: Mapping[str, object]) -> None:
    """Sorted as in the C locale: code points and UTF-8 bytes have the same order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key} {table[key]}\n" for key in sorted(table)), encoding="utf-8")


def write_numbers(path: Path, table: Mapping[str, float]) -> None:
    """A key whose value is NaN is left out."""
    write_table(path, {key: f"{x:.7g}" for key, x in table.items() if math.isfinite(x)})
