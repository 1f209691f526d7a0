"""A collection's true distribution, from estimates that are pulled toward the middle.

This is approximate Bayesian computation. Many collections of known truth are simulated, each from
a corpus with a bias of its own, and given the errors that the model is known to make. Those whose
estimates resemble the real ones show what the truth may be.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.intervals import COVERAGE
from spkprofile.models.response import Gaussian, Response

COLLECTIONS = 6000  # simulated
NEAREST = 800  # of them are kept
MOST_SPEAKERS = 300  # in each. By then a corpus's bias far outweighs the speakers' own errors.
GROUPS = 3  # in a population
EVENNESS = 0.3  # of their shares, as a Dirichlet's concentration: one group often has nearly all
USUAL = 0.7  # the share of groups that lie where known speakers do; the rest lie anywhere
# Of the estimates, to match beside their mean. Finer detail differs between corpora, and misleads.
QUANTILES = (0.1, 0.9)
TAILS = ((1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Posterior:
    """The simulated collections that resemble a real one."""

    truths: Array  # (NEAREST, speakers)
    differences: Array  # (NEAREST, K): their estimates' statistics less the real ones
    limits: tuple[float, float]

    @property
    def is_extrapolated(self) -> bool:
        """The real estimates lie beyond those of every simulated collection."""
        return bool(self.differences[:, 0].min() > 0 or self.differences[:, 0].max() < 0)

    def mean(self) -> Estimate:
        means = self._adjusted(self.truths.mean(axis=1, keepdims=True)).clip(*self.limits)
        low, value, high = np.quantile(means, TAILS).tolist()
        return Estimate(value, low, high)

    def shares(self, edges: Array) -> list[Estimate]:
        """Under the first edge, from each to the next, and from the last up. They sum to 1."""
        under = np.column_stack([(self.truths < edge).mean(axis=1) for edge in edges])
        under = np.sort(self._adjusted(under).clip(0, 1))
        values = np.diff(np.median(under, axis=0), prepend=0, append=1)
        low, _, high = np.quantile(np.diff(under, prepend=0, append=1), TAILS, axis=0)
        ends = np.minimum(low, values), np.maximum(high, values)
        return list(map(Estimate._make, np.column_stack([values, *ends]).tolist()))

    def _adjusted(self, values: Array) -> Array:
        """As they would be if each collection's estimates matched, by local linear regression."""
        centred = self.differences - self.differences.mean(axis=0)
        penalty = np.eye(centred.shape[1]) * (0.002 * (centred**2).sum(axis=0).mean() + 1e-9)
        slopes = np.linalg.solve(centred.T @ centred + penalty, centred.T @ values)
        return values - self.differences @ slopes


class Simulation:
    """Of collections with this much speech from each speaker, and these sexes."""

    def __init__(self, response: Response, bias: Gaussian, seconds: Array, signs: Array) -> None:
        random = np.random.default_rng(0)
        count = min(len(seconds), MOST_SPEAKERS)
        # Evenly through the sorted rows, so that their order changes nothing.
        rows = np.lexsort([seconds, signs])[np.linspace(0, len(seconds) - 1, count).astype(int)]
        self.centres, self.limits = (
            response.centres,
            (response.known.truth.min(), response.known.truth.max()),
        )
        centres = self.centres[signs[rows] + 1]
        self.truths = (_populations(response.truths, count, random) + centres).clip(*self.limits)
        estimates = response.draw(self.truths - centres, seconds[rows], bias, random)
        self.statistics = _statistics(estimates)

    def given(self, estimates: Array, signs: Array) -> Posterior:
        differences = self.statistics - _statistics(estimates - self.centres[signs + 1])
        nearest = np.argsort((differences**2).sum(axis=1))[:NEAREST]
        return Posterior(self.truths[nearest], differences[nearest], self.limits)


def _statistics(estimates: Array) -> Array:
    """(..., speakers) -> (..., K)."""
    ordered = np.sort(estimates)
    places = (np.array(QUANTILES) * ordered.shape[-1]).astype(int)
    return np.concatenate([ordered.mean(axis=-1, keepdims=True), ordered[..., places]], axis=-1)


def _populations(known: Array, speakers: int, random: np.random.Generator) -> Array:
    """(COLLECTIONS, speakers): each a few groups, anywhere in the range of the known truths."""
    shape = (COLLECTIONS, GROUPS)
    anywhere = random.uniform(*np.quantile(known, [0.005, 0.995]), shape)
    middles = np.where(random.random(shape) < USUAL, random.choice(known, shape), anywhere)
    spreads = known.std() * random.uniform(0.05, 0.8, shape)
    shares = random.dirichlet(np.full(GROUPS, EVENNESS), COLLECTIONS).cumsum(axis=1)[:, None, :-1]
    groups = (random.random((COLLECTIONS, speakers, 1)) > shares).sum(axis=2)
    middles, spreads = (np.take_along_axis(each, groups, axis=1) for each in (middles, spreads))
    return random.normal(middles, spreads)
