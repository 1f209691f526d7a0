"""A collection's mean and its share in each band, from its rows and a model's stored errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.population import Estimate, Simulation
from spkprofile.models.response import Known, Response
from spkprofile.profiler.fold_errors import FoldErrors

MOST_BANDS = 8  # by default
COPIES_SHARE = 0.25  # of the weight: most recordings are cleaner than a degraded copy
SIGN_OF_SEX = {"m": -1, "f": 1, None: 0}
BEYOND = "these estimates lie beyond any that the model gave on its own speakers"


class Band(NamedTuple):
    start: float | None
    end: float | None  # which it does not include
    share: Estimate
    share_of_rows: float  # by counting them

    @property
    def name(self) -> str:
        if self.start is None:
            return f"under {self.end:g}"
        return f"{self.start:g} and over" if self.end is None else f"{self.start:g} to {self.end:g}"


@dataclass(frozen=True)
class Summary:
    n: int
    mean: Estimate
    mean_of_rows: float
    bands: Sequence[Band]
    notes: Sequence[str]


class Summariser:
    """For one target. `adapted` are speakers from the collection's own population."""

    def __init__(
        self,
        errors: FoldErrors,
        left_out: FoldErrors | None = None,
        adapted: FoldErrors | None = None,
    ) -> None:
        self.response, self.sample = Response(_known(errors)), _known(adapted) if adapted else None
        if self.sample:
            self.bias = self.response.bias_of(self.sample)
        else:
            self.bias = self.response.bias_of_new_corpus(_known(left_out) if left_out else None)

    def usual_edges(self) -> list[float]:
        """Round numbers through the range of the training speakers."""
        low, high = np.quantile(self.response.known.truth, [0.01, 0.99])
        least = (high - low) / MOST_BANDS or 1
        steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        edges = step * np.arange(low // step + 1, high // step + 1)
        return [float(f"{edge:.12g}") for edge in edges] or [float(high)]

    def summary(
        self, estimates: Array, seconds: Array, signs: Array, edges: Sequence[float]
    ) -> Summary:
        """From (N,) rows, one a person, and the bands' edges in order."""
        simulation = Simulation(self.response, self.bias, seconds, signs, self.sample)
        posterior = simulation.given(estimates, signs)
        places = np.searchsorted(edges, estimates, "right")
        counted = (np.bincount(places, minlength=len(edges) + 1) / len(estimates)).tolist()
        shares = posterior.shares(np.array(edges))
        bands = list(map(Band, [None, *edges], [*edges, None], shares, counted, strict=True))
        notes = [BEYOND] * posterior.is_extrapolated
        return Summary(len(estimates), posterior.mean(), float(estimates.mean()), bands, notes)


def _known(errors: FoldErrors) -> Known:
    copies = errors.is_copy.sum()
    people = len(errors.truth) - copies
    weights = np.where(errors.is_copy, COPIES_SHARE * people / max(copies, 1), 1 - COPIES_SHARE)
    truth, estimate, seconds = np.array([errors.truth, errors.estimate, errors.seconds], float)
    weights *= people / weights.sum()
    return Known(truth, estimate, seconds, errors.sign, errors.corpus, weights)
