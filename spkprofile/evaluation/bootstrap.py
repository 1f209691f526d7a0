"""Errors, with 95% intervals from resampling speakers.

A speaker's utterances err together, so resampling utterances would give intervals too narrow.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array

RESAMPLES = 2000
CONFIDENCE = 0.95
POWERS = {"rmse": 2, "mae": 1}  # each metric is a power mean of the absolute errors
FEWEST_FOR_INTERVAL = 5  # speakers
FEWEST_SPEAKERS = 10  # for a verdict: with fewer, the bootstrap is too sure of itself
BLOCK = 100  # resamples at a time, which bounds the memory


class Interval(NamedTuple):
    """The ends are NaN where there are too few speakers to resample."""

    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Difference:
    """Two systems' errors on the same rows. A positive `gain` favours the first."""

    n: int
    first: float
    second: float
    gain: Interval
    p_value: float  # two-sided

    @property
    def verdict(self) -> str:
        if math.isnan(self.p_value):
            return "too few speakers to tell"
        if self.gain.low > 0:
            return "better"
        return "worse" if self.gain.high < 0 else "within chance"


def error(errors: Array, metric: str) -> float:
    """The RMSE or MAE of (N,) errors."""
    power = POWERS[metric]
    return float(np.mean(np.abs(errors) ** power) ** (1 / power))


def error_interval(errors: Array, speakers: Array, metric: str) -> Interval:
    return _interval(error(errors, metric), _resampled(errors, speakers, metric))


def mean_interval(values: Array, speakers: Array) -> Interval:
    """For a mean over rows, such as a share."""
    return _interval(float(values.mean()), _resampled_means(values, speakers))


def paired_difference(first: Array, second: Array, speakers: Array, metric: str) -> Difference:
    """From two systems' (N,) errors. Each resample scores both on the same speakers."""
    scores = error(first, metric), error(second, metric)
    gains = _resampled(second, speakers, metric) - _resampled(first, speakers, metric)
    smaller_tail = min(int((gains <= 0).sum()), int((gains >= 0).sum()))
    p_value = min(1.0, 2 * (smaller_tail + 1) / (RESAMPLES + 1))
    if len(np.unique(speakers)) < FEWEST_SPEAKERS:
        p_value = math.nan
    return Difference(len(first), *scores, _interval(scores[1] - scores[0], gains), p_value)


def _interval(value: float, resampled: Array) -> Interval:
    if not len(resampled):
        return Interval(value)
    ordered, tail = np.sort(resampled), round(RESAMPLES * (1 - CONFIDENCE) / 2)
    return Interval(value, float(ordered[tail - 1]), float(ordered[-tail]))


def _resampled(errors: Array, speakers: Array, metric: str) -> Array:
    power = POWERS[metric]
    return _resampled_means(np.abs(errors) ** power, speakers) ** (1 / power)


def _resampled_means(values: Array, speakers: Array) -> Array:
    """(N,) -> (RESAMPLES,), or nothing for too few speakers."""
    ids, index = np.unique(speakers, return_inverse=True)
    if len(ids) < FEWEST_FOR_INTERVAL:
        return np.empty(0)
    totals = np.column_stack([np.bincount(index, values), np.bincount(index)])
    blocks = _times_drawn(len(ids)).reshape(-1, BLOCK, len(ids))
    sums, counts = np.vstack([block @ totals for block in blocks]).T
    return sums / counts


@lru_cache(maxsize=6)
def _times_drawn(speakers: int) -> Array:
    """(RESAMPLES, speakers). The seed is fixed, so the same tables give the same intervals."""
    rng = np.random.default_rng(0)
    times = np.empty((RESAMPLES, speakers), np.uint8)
    for row in times:
        row[:] = np.bincount(rng.integers(speakers, size=speakers), minlength=speakers)
    return times
