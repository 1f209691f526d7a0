"""Labels that are possible, but more likely a slip, a code for unknown or another unit.

The bounds are wide on purpose: they are to catch 65 for 165, not to describe a population.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from spkprofile.corpora.measures import is_bare, is_imperial, is_listed, units_of
from spkprofile.kaldi.validate import first_few
from spkprofile.targets import KNOWN_TARGETS, Label, Range, Target, midpoint


class Usual(NamedTuple):
    """Values beyond `low` and `high` are rare, and doubtful if the column has none within `gap`."""

    low: float
    high: float
    gap: float


USUAL = {
    "height": Usual(135, 210, 30),
    "age": Usual(0, 90, 15),
    "weight": Usual(30, 160, 40),
    "shoulder": Usual(25, 55, 10),
    "waist": Usual(45, 130, 30),
}
# A target of the user's own, with no range: a gap this many times the span of the other values.
FAR_SPANS, FEWEST_TO_JUDGE = 10, 4
GROWTH_YEARS = (0, 1, 2, 4, 6, 10, 14, 18)
SHORTEST = (40, 60, 70, 82, 92, 108, 122, 125)
TALLEST = (75, 90, 105, 125, 145, 180, 215, 230)
BMI = Range(9, 70)
# A column's median body mass index that suggests pounds, by whether its heights are in feet.
BMI_OF_POUNDS = {True: 30, False: 40}
ADULT_HEIGHT = 170.0


def _height_at(age: float) -> Range:
    shortest = np.interp(age, GROWTH_YEARS, SHORTEST)
    return Range(float(shortest), float(np.interp(age + 1, GROWTH_YEARS, TALLEST)))


def _weight_at(height: float) -> Range:
    return Range(*(index * (height / 100) ** 2 for index in BMI))


# For a target: another one, and the values that go with each of its values.
GIVEN: dict[str, tuple[str, Callable[[float], Range]]] = {
    "height": ("age", _height_at),
    "weight": ("height", _weight_at),
}


@dataclass(frozen=True)
class Column:
    """A target's cells, under keys that are the same for one person's other labels."""

    target: Target
    where: str
    unit: str | None
    lines: Mapping[Any, int]
    cells: Mapping[Any, str]
    labels: Mapping[Any, Label]

    def values(self) -> dict[object, float]:
        middles = {key: midpoint(label) for key, label in self.labels.items()}
        return {key: value for key, value in middles.items() if math.isfinite(value)}

    def at(self, key: object) -> str:
        return f"{self.where} line {self.lines[key]}: {self.target.name} {self.cells[key]}"


def doubts(columns: Mapping[str, Column], accept: tuple[str, ...]) -> list[str]:
    """A message for each doubtful label or column, unless `accept` lists it (see `is_listed`)."""
    known = {
        name: column
        for name, column in columns.items()
        if name in USUAL and column.target.unit == KNOWN_TARGETS[name].unit
    }
    # In the wrong unit every label is doubtful, so that comes first and alone.
    if questions := [text for column in known.values() for text in _unit_in_doubt(column, known)]:
        return questions
    problems = []
    for name, column in columns.items():
        found = dict(_apart(column, known) if name in known else _far_out(column))
        found |= dict(_at_odds(column, known, accept) if name in known else [])
        messages = (
            f"{column.at(key)} {why}. Correct it, or pass --unknown '{name}={column.cells[key]}'"
            f" if it stands for no value, or --accept '{name}={column.cells[key]}' if it is right."
            for key, why in sorted(found.items(), key=lambda pair: column.lines[pair[0]])
            if not is_listed(accept, name, column.cells[key])
        )
        problems += first_few(messages, column.where)
    return problems


def _unit_in_doubt(column: Column, known: Mapping[str, Column]) -> Iterator[str]:
    """If most of the bare numbers look more like inches or pounds."""
    bare = {key: value for key, value in column.values().items() if is_bare(column.cells[key])}
    if column.unit or not bare:
        return
    units, usual, other = units_of(column.target), USUAL[column.target.name], None
    if "in" in units and median(bare.values()) < min(usual.low, usual.high / units["in"]):
        other = "in"
    elif "lb" in units:
        stature = known.get(GIVEN[column.target.name][0])
        heights = stature.values() if stature else {}
        in_feet = stature and any(map(is_imperial, [stature.unit or "", *stature.cells.values()]))
        indices = (kg / (heights.get(key, ADULT_HEIGHT) / 100) ** 2 for key, kg in bare.items())
        # Heights that are themselves in doubt say nothing.
        sure = not stature or not any(_unit_in_doubt(stature, known))
        other = "lb" if sure and median(indices) > BMI_OF_POUNDS[bool(in_feet)] else None
    if other:
        yield (
            f"{column.at(min(bare, key=column.lines.__getitem__))}, like the others, may be in"
            f" {column.target.unit} or in {other!r}. Say which with --{column.target.name}-unit."
        )


def _apart(column: Column, known: Mapping[str, Column]) -> Iterator[tuple[object, str]]:
    """Rare values that no chain of close ones links with the rest of the column."""
    usual, values = USUAL[column.target.name], column.values()
    distinct = sorted(set(values.values()))
    runs = [distinct[:1]]
    for lower, value in pairwise(distinct):
        runs += [[]] if value - lower > usual.gap else []
        runs[-1].append(value)
    in_inches = usual.high / units_of(column.target).get("in", math.inf)
    rest = [
        value
        for run in runs
        if any(usual.low <= x <= usual.high for x in run)
        or (len(run) >= FEWEST_TO_JUDGE and run[-1] > in_inches)  # a group of its own: children
        for value in run
    ]
    if 2 * len(rest) < len(distinct) or not rest:
        return
    apart = {key for key, value in values.items() if not rest[0] <= value <= rest[-1]}
    # A child among adults is short, and also younger or lighter than any of them.
    for name in known.keys() - {column.target.name}:
        other = known[name].values()
        least = min((x for key, x in other.items() if key not in apart), default=-math.inf)
        least -= USUAL[name].gap / 2
        apart -= {key for key in apart if values[key] < rest[0] and other.get(key, least) < least}
    for key in apart:
        if not isinstance(column.labels[key], Range):  # which is neither a slip nor a code
            yield key, f"is far from the others, which are {rest[0]:g} to {rest[-1]:g}"


def _at_odds(
    column: Column, known: Mapping[str, Column], accept: tuple[str, ...]
) -> Iterator[tuple[object, str]]:
    """Values that do not go with the same person's other label."""
    name, expected = GIVEN.get(column.target.name, ("", _height_at))
    if not (other := known.get(name)):
        return
    givens = other.values()
    for key, value in column.values().items():
        if key in givens and not is_listed(accept, name, other.cells[key]):
            given = other.labels[key]
            ends = given if isinstance(given, Range) else Range(given, given)
            if not expected(ends.low).low <= value <= expected(ends.high).high:
                options = " or ".join(f"--{each}-unit" for each in (column.target.name, name))
                yield key, f"does not go with {name} {other.cells[key]} (see also {options})"


def _far_out(column: Column) -> Iterator[tuple[object, str]]:
    """The least or the greatest value of a target about which nothing else is known."""
    values = column.values()
    distinct = sorted(set(values.values()))
    if len(distinct) < FEWEST_TO_JUDGE or math.isfinite(column.target.high - column.target.low):
        return
    for value, rest in (distinct[0], distinct[1:]), (distinct[-1], distinct[:-1]):
        if max(rest[0] - value, value - rest[-1]) > FAR_SPANS * (rest[-1] - rest[0]):
            why = f"is far from the others, which are {rest[0]:g} to {rest[-1]:g}"
            yield from ((key, why) for key in values if values[key] == value)
