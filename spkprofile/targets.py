"""The quantities that are estimated: their units and plausible ranges."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from spkprofile.errors import UserError
from spkprofile.text import read_lines

NO_UNIT = "-"
RANGE_SUFFIX = "_range"  # spk2age_range has the ranges whose midpoints are in spk2age


class Range(NamedTuple):
    """A label that is known only to lie between two values. `twenties` is Range(20, 30)."""

    low: float
    high: float

    @property
    def is_closed(self) -> bool:
        return math.isfinite(self.high - self.low)


Label = float | Range


def midpoint(label: Label) -> float:
    return sum(label) / 2 if isinstance(label, tuple) else label


def as_range(label: Label, stored: Range | None) -> Range | None:
    """The range that was stored beside a label, unless the label has been corrected since."""
    fits = stored and math.isclose(midpoint(label), midpoint(stored), rel_tol=1e-5)
    return stored if fits else None


@dataclass(frozen=True)
class Target:
    name: str
    unit: str = NO_UNIT
    low: float = -math.inf
    high: float = math.inf

    def admits(self, value: float) -> bool:
        return math.isfinite(value) and self.low <= value <= self.high

    @property
    def range(self) -> str:
        return f"{self.low:g}-{self.high:g} {self.unit}".removesuffix(f" {NO_UNIT}")


KNOWN_TARGETS = {
    target.name: target
    for target in (
        Target("height", "cm", 50, 250),
        Target("age", "years", 1, 120),
        Target("weight", "kg", 5, 300),
        Target("shoulder", "cm", 15, 80),
        Target("waist", "cm", 30, 200),
    )
}


def with_unit(name: str, unit: str) -> str:
    """Such as `height (cm)`."""
    return f"{name} ({unit})" if unit else name


def read_targets(path: Path | str) -> dict[str, Target]:
    """Lines of `name unit low high`, in the file's order; `#` starts a comment."""
    targets = {}
    for number, line in read_lines(path):
        if not (fields := line.partition("#")[0].split()):
            continue
        try:
            name, unit, low, high = fields
            targets[name] = Target(name, unit, float(low), float(high))
            if not float(low) < float(high):
                raise ValueError
        except ValueError:
            raise UserError(
                f"{path} line {number}: expected a name, a unit, the lowest plausible value and"
                f" the highest, such as `height cm 50 250`, but found {line!r}."
            ) from None
    return targets


def declared_targets(data: Path) -> dict[str, Target]:
    """Those that stage 0 listed in the folder above a data directory."""
    path = data.resolve().parent / "targets"
    return read_targets(path) if path.is_file() else {}


def targets_beside(data: Path, names: Iterable[str]) -> list[Target]:
    """As they were declared, or else as they are known."""
    known = KNOWN_TARGETS | declared_targets(data)
    return [known.get(name, Target(name)) for name in names]


def write_targets(path: Path, targets: Iterable[Target]) -> None:
    lines = (f"{t.name} {t.unit} {t.low:g} {t.high:g}\n" for t in targets)
    path.write_text("".join(lines), encoding="utf-8")
