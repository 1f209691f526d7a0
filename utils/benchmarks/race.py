"""Timing two ways of doing the same work, turn about."""

import time
from collections.abc import Callable
from dataclasses import dataclass

LONG = 20.0  # seconds: a side that takes longer is timed once, as its noise is small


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
        times = f"{self.our_seconds:.2f} s | {self.peer_seconds:.2f} s | {ratio:.1f}x"
        verdict = "" if self.agrees else "DISAGREES: "
        return f"{self.work} | {self.peer} | {times} | {verdict}{self.check}"


def race(
    *sides: Callable[[], object], rounds: int, reset: Callable[[int], None] | None = None
) -> list[float]:
    """Each side's best time. `reset(side)` runs before a side does, off the clock."""
    best = [float("inf")] * len(sides)
    for _ in range(rounds):
        for index, side in enumerate(sides):
            if LONG < best[index] < float("inf"):
                continue
            if reset:
                reset(index)
            started = time.perf_counter()
            side()
            best[index] = min(best[index], time.perf_counter() - started)
    return best
