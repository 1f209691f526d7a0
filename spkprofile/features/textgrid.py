"""Praat's TextGrids, in the long or the short text form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spkprofile.errors import UserError

# As for Praat, a file is its strings and free-standing numbers. The long form only adds comment.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|\[\s*\d*\s*\]|([-+]?\.?\d\S*)|[^\s"=]+')


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:200]


def parse_tiers(text: str, path: Path | str) -> dict[str, list[Interval]]:
    """The labelled intervals of each interval tier. A name that is used again gets `_2`."""
    values = _Values(text, path)
    if not is_textgrid(text) or "TextGrid" not in values.string() + values.string():
        raise UserError(f"{path}: not a TextGrid. In Praat, use Save as text file.")
    values.times()
    tiers: dict[str, list[Interval]] = {}
    names: list[str] = []
    for _ in range(values.count()):
        kind, name = values.string(), values.string()
        names.append(name)
        values.times()
        if kind == "IntervalTier":
            intervals = [Interval(*values.times(), values.string()) for _ in range(values.count())]
            name = f"{name}_{names.count(name)}" if name in tiers else name
            tiers[name] = sorted(interval for interval in intervals if interval.label)
        else:
            for _ in range(values.count()):
                values.number(), values.string()
    if not tiers:
        raise UserError(f"{path}: no interval tier at all. It has: {', '.join(names)}.")
    return tiers


class _Values:
    def __init__(self, text: str, path: Path | str) -> None:
        self._text, self._path, self._place = text, path, 0
        self._tokens: Iterator[re.Match[str]] = (t for t in _TOKEN.finditer(text) if t.lastindex)

    def string(self) -> str:
        return self._next(1, "text in quotes").replace('""', '"').strip()

    def number(self) -> float:
        text = self._next(2, "a number")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise self._error("a number") from None

    def count(self) -> int:
        if not (count := self.number()).is_integer():
            raise self._error("a count")
        return int(count)

    def times(self) -> tuple[float, float]:
        start, end = self.number(), self.number()
        if not start <= end < float("inf"):
            raise self._error(f"an end at or after {start:g} s")
        return start, end

    def _next(self, group: int, wanted: str) -> str:
        token = next(self._tokens, None)
        self._place = token.start() if token else len(self._text)
        if not token or token.lastindex != group:
            raise self._error(wanted)
        return token[group]

    def _error(self, wanted: str) -> UserError:
        line = self._text.count("\n", 0, self._place) + 1
        return UserError(
            f"{self._path} line {line}: not a TextGrid that Praat would read. Expected {wanted}."
        )
