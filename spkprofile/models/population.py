"""A collection's true distribution, from estimates that are pulled toward the middle.

This is approximate Bayesian computation. Many collections of known truth are simulated, each from
a corpus with a bias of its own, and given the errors that the model is known to make. Those whose
estimates resemble the real ones show what the truth may be.
"""

from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.intervals import COVERAGE
from spkprofile.models.response import Gaussian, Known, Response

COLLECTIONS = 6000  # simulated
NEAREST = 800  # of them are kept
MOST_SPEAKERS = 300  # in each. By then a corpus's bias far outweighs the speakers' own errors.
GROUPS = 3  # in a population
EVENNESS = 0.3  # of their shares, as a Dirichlet's concentration: one group often has nearly all
TILTED = 0.75  # the share of populations that are the known speakers, tilted; the rest are groups
TILT = 0.6  # the standard deviation of the logs of a tilt's beta parameters
# Of the estimates, to match beside their mean. Finer detail differs between corpora, and misleads.
QUANTILES = (0.1, 0.9)
TAILS = ((1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2)

Shape = tuple[int, int]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Posterior(NamedTuple):
    truths: Array  # (NEAREST, speakers): collections that may be the real one
    is_extrapolated: bool  # the real estimates lie beyond those of every simulated collection

    def mean(self) -> Estimate:
        low, value, high = np.quantile(self.truths.mean(axis=1), TAILS).tolist()
        return Estimate(value, low, high)

    def shares(self, edges: Array) -> list[Estimate]:
        """Under the first edge, from each to the next, and from the last up. They sum to 1."""
        under = np.column_stack([(self.truths < edge).mean(axis=1) for edge in edges])
        values = np.diff(np.median(under, axis=0), prepend=0, append=1)
        low, _, high = np.quantile(np.diff(under, prepend=0, append=1), TAILS, axis=0)
        ends = np.minimum(low, values), np.maximum(high, values)
        return list(map(Estimate._make, np.column_stack([values, *ends]).tolist()))


class Simulation:
    """Of collections with this much speech from each speaker, and these sexes.

    `sample` are labelled speakers, from the same corpus and probably the same population.
    """

    def __init__(
        self,
        response: Response,
        bias: Gaussian,
        seconds: Array,
        signs: Array,
        sample: Known | None = None,
    ) -> None:
        random = np.random.default_rng(0)
        count, tilted = min(len(seconds), MOST_SPEAKERS), int(TILTED * COLLECTIONS)
        # Evenly through the sorted rows, so that their order changes nothing.
        rows = np.lexsort([seconds, signs])[np.linspace(0, len(seconds) - 1, count).astype(int)]
        like, tilt, met = response.truths, TILT, response.known.truth
        if sample:  # the tilt is then about what chance does to so small a sample
            like, tilt = response.centred(sample)[0], 1.5 / len(sample.truth) ** 0.5
            met = np.append(met, sample.truth)
        truths = np.vstack(
            [
                _tilted(like, tilt, (tilted, count), random),
                _grouped(response.truths, (COLLECTIONS - tilted, count), random),
            ]
        )
        self.centres, self.limits = response.centres, (met.min(), met.max())
        centres = self.centres[signs[rows] + 1]
        self.truths = (truths + centres).clip(*self.limits)
        estimates = response.draw(self.truths - centres, seconds[rows], bias, random)
        self.statistics = _statistics(estimates)

    def given(self, estimates: Array, signs: Array) -> Posterior:
        differences = self.statistics - _statistics(estimates - self.centres[signs + 1])
        nearest = np.argsort((differences**2).sum(axis=1))[:NEAREST]
        truths, differences = np.sort(self.truths[nearest]), differences[nearest]
        # Move each rank's truth to where it would be if the estimates matched exactly.
        centred = differences - differences.mean(axis=0)
        penalty = np.eye(centred.shape[1]) * (0.002 * (centred**2).sum(axis=0).mean() + 1e-9)
        slopes = np.linalg.solve(centred.T @ centred + penalty, centred.T @ truths)
        is_extrapolated = bool(differences[:, 0].min() > 0 or differences[:, 0].max() < 0)
        return Posterior((truths - differences @ slopes).clip(*self.limits), is_extrapolated)


def _statistics(estimates: Array) -> Array:
    """(..., speakers) -> (..., K)."""
    ordered = np.sort(estimates)
    places = (np.array(QUANTILES) * ordered.shape[-1]).astype(int)
    return np.concatenate([ordered.mean(axis=-1, keepdims=True), ordered[..., places]], axis=-1)


def _tilted(truths: Array, spread: float, shape: Shape, random: np.random.Generator) -> Array:
    """(collections, speakers): people like these, with some ranks favoured over others."""
    first, second = random.lognormal(0, spread, (2, shape[0], 1))
    ranks = (np.arange(len(truths)) + 0.5) / len(truths)
    return np.interp(random.beta(first, second, shape), ranks, np.sort(truths))


def _grouped(truths: Array, shape: Shape, random: np.random.Generator) -> Array:
    """(collections, speakers): each a few groups, anywhere in the range of these truths."""
    low, high = np.quantile(truths, [0.005, 0.995])
    middles = random.uniform(low, high, (shape[0], GROUPS))
    spreads = truths.std() * random.uniform(0.05, 0.8, middles.shape)
    shares = random.dirichlet(np.full(GROUPS, EVENNESS), shape[0]).cumsum(axis=1)[:, None, :-1]
    groups = (random.random((*shape, 1)) > shares).sum(axis=2)
    middles, spreads = (np.take_along_axis(each, groups, axis=1) for each in (middles, spreads))
    return random.normal(middles, spreads)
