"""Correcting estimates and their intervals for one population, from a few labelled speakers."""

import math
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.intervals import COVERAGE

MOST_FOLDS = 50  # up to this many speakers are left out one at a time
SLOPE_PRIOR = 0.1  # a standard deviation. Thirty speakers say little about a slope.
# The errors' mean mends the bias, and their median the MAE. The offset lies between them.
MEDIAN_SHARE = 0.3
SURE = 2.5  # standard errors, beyond which a bias or a coverage is not put down to chance
# A few errors show a tail poorly, so the usual ratio of their 90th percentile to their mean counts
# as this many speakers. The ratio is 2.06 for normal errors and 2.30 for Laplace's.
TAIL_SPEAKERS, TAIL_RATIO = 30, 2.15


@dataclass(frozen=True)
class Correction:
    """An estimate becomes offset + slope * estimate, and its interval `widening` times as wide."""

    offset: float = 0
    slope: float = 1
    widening: float = 1
    symmetric: bool = False  # the interval loses its skew, which was the training population's

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))) or self.widening <= 0:
            raise ValueError("a correction holds finite numbers, and its widening is above 0")

    def apply(self, ranges: Array) -> Array:
        """(3, ...): estimates, with their low and high ends."""
        below, above = ranges[0] - ranges[1], ranges[2] - ranges[0]
        if self.symmetric:
            below = above = (below + above) / 2
        estimates = self.offset + self.slope * ranges[0]
        return estimates + self.widening * np.array([np.zeros_like(below), -below, above])

    def then(self, later: Correction) -> Correction:
        return Correction(
            later.offset + later.slope * self.offset,
            later.slope * self.slope,
            later.widening * self.widening,
            later.symmetric or self.symmetric,
        )


class Labelled(NamedTuple):
    """Rows of estimates. A speaker may have several, whose weights sum to 1."""

    truth: Array
    ranges: Array  # (3, N)
    speakers: Array  # numbered from 0
    weights: Array

    def where(self, rows: Array) -> Labelled:
        return Labelled._make(column[..., rows] for column in self)

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def quantile(self, values: Array, level: float) -> float:
        return float(np.quantile(values, level, weights=self.weights, method="inverted_cdf"))

    def covered(self, ranges: Array) -> float:
        return self.mean((ranges[1] <= self.truth) & (self.truth <= ranges[2]))


def choose_correction(rows: Labelled) -> tuple[Correction, Array]:
    """One that helps, which may be none, and its (3, N) ranges from cross-validation."""
    count, errors = rows.speakers.max() + 1, rows.ranges[0] - rows.truth
    moved = _cross_validated(rows, move=True)
    by_speaker = np.bincount(rows.speakers, rows.weights * errors)
    # Errors are skewed, so a plain bias can be mended at little or no gain in MAE.
    is_biased = abs(by_speaker.mean()) > SURE * by_speaker.std(ddof=1) / count**0.5
    if is_biased or rows.mean(np.abs(moved[0] - rows.truth)) < rows.mean(np.abs(errors)):
        return _fit(rows, move=True), moved
    widened = _cross_validated(rows, move=False)
    before, after = (abs(rows.covered(ranges) - COVERAGE) for ranges in (rows.ranges, widened))
    if before > max(after, SURE * (COVERAGE * (1 - COVERAGE) / count) ** 0.5):
        return _fit(rows, move=False), widened
    return Correction(), rows.ranges


def _cross_validated(rows: Labelled, move: bool) -> Array:
    folds, ranges = rows.speakers % MOST_FOLDS, np.empty(rows.ranges.shape)
    for fold in np.unique(folds):
        correction = _fit(rows.where(folds != fold), move)
        ranges[:, folds == fold] = correction.apply(rows.ranges[:, folds == fold])
    return ranges


def _fit(rows: Labelled, move: bool) -> Correction:
    """The intervals' width, and with `move` the estimates too."""
    count, line = rows.weights.sum(), _line(rows) if move else Correction()
    estimates, low, high = line.apply(rows.ranges)
    errors = rows.truth - estimates
    # An estimate at the end of the plausible range has no interval on that side.
    half_widths = np.maximum(np.where(errors < 0, estimates - low, high - estimates), 1e-9)
    scores = np.abs(errors) / np.maximum(half_widths, (high - low) / 10)
    if move:  # the line was fitted to these same speakers
        scores *= ((count + 1) / (count - 1)) ** 0.5
    conformal = rows.quantile(scores, min(1, COVERAGE * (count + 1) / count))
    tails = conformal, TAIL_RATIO * rows.mean(np.minimum(scores, 2 * conformal))
    widening = float(np.average(tails, weights=(count, TAIL_SPEAKERS)))
    return replace(line, widening=max(widening, 1e-3))


def _line(rows: Labelled) -> Correction:
    centre = rows.mean(rows.ranges[0])
    centred, wanted = rows.ranges[0] - centre, rows.truth - rows.ranges[0]
    penalty = rows.mean((wanted - rows.mean(wanted)) ** 2) / SLOPE_PRIOR**2 / rows.weights.sum()
    tilt = rows.mean(centred * wanted) / (rows.mean(centred**2) + penalty + 1e-12)
    left = wanted - tilt * centred
    shift = (1 - MEDIAN_SHARE) * rows.mean(left) + MEDIAN_SHARE * rows.quantile(left, 0.5)
    return Correction(shift - tilt * centre, 1 + tilt, symmetric=True)
