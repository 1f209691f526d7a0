"""Spans of a signal: arrays of (N, 2) starts and stops, in order and apart."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from spkprofile.arrays import Array

Reader = Callable[[int, int], Array]  # the samples from a start up to a stop


class Joined:
    """Spans laid end to end."""

    def __init__(self, spans: Array) -> None:
        self._spans, self._ends = spans, np.cumsum(spans[:, 1] - spans[:, 0])
        self.length = int(self._ends[-1]) if len(spans) else 0

    def between(self, start: int, stop: int) -> Array:
        """The spans that fill this part of the whole."""
        if start >= (stop := min(stop, self.length)):
            return self._spans[:0]
        first, last = np.searchsorted(self._ends, [start, stop - 1], "right")
        spans = self._spans[first : last + 1].copy()
        spans[0, 0] = spans[0, 1] - (self._ends[first] - start)
        spans[-1, 1] -= self._ends[last] - stop
        return spans

    def split(self, size: float) -> list[Array]:
        """Into equal parts, as near to `size` as they can be."""
        edges = np.linspace(0, self.length, max(round(self.length / size), 1) + 1).astype(int)
        return [self.between(start, stop) for start, stop in pairwise(edges)]


def read_spans(read: Reader, spans: Array) -> Array:
    return np.concatenate([read(start, stop) for start, stop in spans.tolist()])


def runs(mask: Array) -> Array:
    """The spans of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def without_overlaps(everyone: Sequence[Array]) -> list[Array]:
    """What each has that no other has. Those given may be in any order, and may repeat."""
    edges = [
        (place, step, owner)
        for owner, spans in enumerate(everyone)
        for start, stop in spans.tolist()
        if start < stop
        for place, step in ((start, 1), (stop, -1))
    ]
    kept: list[list[tuple[int, int]]] = [[] for _ in everyone]
    depths, last = Counter[int](), 0
    for place, step, owner in sorted(edges):
        if len(depths) == 1 and place > last:
            kept[next(iter(depths))].append((last, place))
        depths[owner] += step
        if not depths[owner]:
            del depths[owner]
        last = place
    return [np.array(spans, np.int64).reshape(-1, 2) for spans in kept]
