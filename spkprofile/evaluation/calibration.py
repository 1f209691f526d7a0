"""How estimates and their intervals fare, beside what could be said with no audio."""

from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.scores import score
from spkprofile.evaluation.truth import Truth
from spkprofile.models.intervals import COVERAGE


class Assessment(NamedTuple):
    n: int
    labelled: int
    rmse: float
    rmse_lo: float
    rmse_hi: float
    mae: float
    mae_lo: float
    mae_hi: float
    mean_rmse: float
    mean_mae: float
    bias: float  # the estimate less the truth
    coverage: float  # per cent
    width: float
    mean_width: float  # of the interval around `mean` that holds 90% of these same rows
    within_range: float  # the share inside their labels, of the rows whose label is a range
    mean_within_range: float


def assess(truth: Truth, ranges: Array, baseline: Array) -> Assessment | None:
    """From (3, N) estimates, low and high ends, and `mean`'s (N,). None if there is no estimate."""
    if not (found := score(truth, ranges[0], baseline)):
        return None
    rows = ~np.isnan(ranges[0])
    true, (estimates, low, high) = truth.values[rows], ranges[:, rows]
    spread = np.quantile(true - baseline[rows], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    return Assessment(
        *(found.n, found.labelled, *found.rmse, *found.mae, found.mean_rmse, found.mean_mae),
        bias=float((estimates - true).mean()),
        coverage=100 * float(((low <= true) & (true <= high)).mean()),
        width=float((high - low).mean()),
        mean_width=float(np.ptp(spread)),
        within_range=found.within_range,
        mean_within_range=found.mean_within_range,
    )
