"""A system's score, beside that of the estimate that uses no audio."""

import math
from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.bootstrap import (
    Difference,
    Interval,
    error,
    error_interval,
    paired_difference,
)
from spkprofile.evaluation.truth import Truth
from spkprofile.kaldi.datadir import EVERYONE

BASELINE = "mean"
# What stands for a level where there is room for one figure: the two papers' own choices.
USUAL_METRIC = {"utt": "rmse", "spk": "mae"}


@dataclass(frozen=True)
class Score:
    n: int  # rows scored
    labelled: int  # rows that could have been
    speakers: int
    rmse: Interval
    mae: Interval
    mean_rmse: float  # the baseline's on the same rows; NaN unless it covers them
    mean_mae: float
    sex_source: str
    r: float  # Pearson's; NaN if either side is constant
    ccc: float  # Lin's concordance correlation
    within_range: float  # the share inside their labels, of the rows whose label is a range
    mean_within_range: float

    def error(self, metric: str) -> Interval:
        return {"rmse": self.rmse, "mae": self.mae}[metric]

    def baseline(self, metric: str) -> float:
        return {"rmse": self.mean_rmse, "mae": self.mean_mae}[metric]


def score(truth: Truth, estimates: Array, baseline: Array, sex: str = EVERYONE) -> Score | None:
    """From (N,) estimates with NaN for none, as `truth.line_up` gives. None if no row has one."""
    rows = truth.rows(sex, estimates)
    if not rows.any():
        return None
    scored = truth[rows]
    errors, baseline_errors = estimates[rows] - scored.values, baseline[rows] - scored.values
    return Score(
        len(scored),
        int(truth.rows(sex).sum()),
        len(np.unique(scored.people)),
        error_interval(errors, scored.people, "rmse"),
        error_interval(errors, scored.people, "mae"),
        error(baseline_errors, "rmse"),
        error(baseline_errors, "mae"),
        scored.sex_source,
        *correlations(estimates[rows], scored.values),
        scored.within_range(estimates[rows]),
        scored.within_range(baseline[rows]),
    )


def correlations(estimates: Array, values: Array) -> tuple[float, float]:
    """Pearson's, and the concordance correlation, which also counts errors of offset and scale."""
    if not np.ptp(values):
        return math.nan, math.nan
    # Rounding in a mean over a speaker's utterances must not pass for variation.
    if np.ptp(estimates) <= 1e-9 * np.abs(estimates).max():
        return math.nan, 0.0
    (ours, shared), (_, theirs) = np.cov(estimates, values, bias=True).tolist()
    offset = float(estimates.mean() - values.mean())
    return shared / math.sqrt(ours * theirs), 2 * shared / (ours + theirs + offset**2)


def compare(
    truth: Truth, first: Array, second: Array, metric: str, sex: str = EVERYONE
) -> Difference | None:
    """A paired bootstrap on the rows that both have. None if there are no such rows."""
    rows = truth.rows(sex, first, second)
    if not rows.any():
        return None
    errors = (first - truth.values)[rows], (second - truth.values)[rows]
    return paired_difference(*errors, truth.people[rows], metric)
