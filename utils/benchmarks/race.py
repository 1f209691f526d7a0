"""Timing ways of doing the same work, turn about."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

LONG = 10.0  # seconds: a side that takes longer is timed once, as its noise is small


@dataclass(frozen=True)
class Result:
    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    check: str  # how the two answers compare
    agrees: bool = True

    def __str__(self) -> str:
        ratio = self.peer_seconds / self.our_seconds
        times = f"{self.our_seconds:.3g} s | {self.peer_seconds:.3g} s | {ratio:.1f}x"
        verdict = "" if self.agrees else "DISAGREES: "
        return f"{self.work} | {self.peer} | {times} | {verdict}{self.check}"


class Side(NamedTuple):
    seconds: float
    answer: Any


def race(
    *sides: Callable[[], object], rounds: int, reset: Callable[[int], None] | None = None
) -> list[Side]:
    """Each side's best time, and what it returns. `reset(side)` runs first, off the clock."""
    best = [Side(float("inf"), None)] * len(sides)
    for _ in range(rounds):
        for index, side in enumerate(sides):
            if LONG < best[index].seconds < float("inf"):
                continue
            if reset:
                reset(index)
            started = time.perf_counter()
            answer = side()
            best[index] = Side(min(best[index].seconds, time.perf_counter() - started), answer)
    return best
