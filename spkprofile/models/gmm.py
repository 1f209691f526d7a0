"""Gaussian mixtures with diagonal covariances, and their training by EM."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from spkprofile.arrays import Array
from spkprofile.features.softmax import softmax
from spkprofile.kaldi.diag_gmm import gconsts
from spkprofile.progress import progress
from spkprofile.settings import require_positive

BLOCK = 512  # frames scored at once: their scores stay in cache
SHARE = 4 * BLOCK  # frames summed as one block, so that no sum depends on the number of threads
LOWEST_LOGIT = -40.0  # below this, exp and the products after it meet slow denormal numbers
FRAMES_A_COMPONENT = 20  # the fewest on average; with fewer, the GMM is made smaller
SPREAD_SAMPLE = 8192  # frames, whose variance every component starts with
FIRST_SAMPLE, LAST_ROUGH_SAMPLE = 100, 400  # frames a component
LEAST_COUNT = 3.0  # a component with fewer frames is replaced by half of the heaviest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GmmOptions:
    num_gauss: int = 256
    num_iters: int = 20
    variance_floor: float = 0.001  # as a share of each dimension's overall variance

    def __post_init__(self) -> None:
        require_positive(self, "num_gauss", "num_iters", "variance_floor")


def _expanded(frames: Array) -> Array:
    """[x, x², 1], in which a diagonal Gaussian's log density is linear: (T, 2D + 1)."""
    dim = frames.shape[1]
    expanded = np.empty((len(frames), 2 * dim + 1), np.float32)
    expanded[:, :dim] = frames
    np.square(frames, out=expanded[:, dim:-1])
    expanded[:, -1] = 1
    return expanded


def first_order_stats(frames: Array, posteriors: Array) -> Array:
    """Time mean of each frame weighted by each posterior: (T, D), (T, M) -> (M * D,)."""
    # Not divided by the components' counts, so a linear model of it is a mean over frames.
    return (posteriors.T @ frames).ravel() / len(frames)


@dataclass(frozen=True)
class Moments:
    """What EM needs from some frames."""

    sums: Array  # (M, 2D + 1): each component's weighted sums of x, x² and 1
    log_likelihood: float  # of all the frames together

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.sums + other.sums, self.log_likelihood + other.log_likelihood)

    @property
    def mean_log_likelihood(self) -> float:
        return self.log_likelihood / float(self.sums[:, -1].sum())


@dataclass(frozen=True)
class DiagGmm:
    weights: Array  # (M,)
    means: Array  # (M, D)
    variances: Array  # (M, D)

    @cached_property
    def _coefficients(self) -> Array:
        constants = gconsts(self.weights, self.means, self.variances)
        parts = [self.means / self.variances, -0.5 / self.variances, constants[:, None]]
        return np.hstack(parts).T.astype(np.float32, order="C")

    @cached_property
    def usual_spreads(self) -> Array:
        """(D,): the standard deviation within a component, in single precision."""
        return np.sqrt(self.variances.mean(axis=0), dtype=np.float32)

    def _scored(self, frames: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """By block: expanded frames, scaled likelihoods (T, M), their sums, log-likelihoods."""
        ones = np.ones(len(self.weights), np.float32)
        for start in range(0, max(len(frames), 1), BLOCK):
            expanded = _expanded(frames[start : start + BLOCK])
            scores = expanded @ self._coefficients
            peaks = scores[np.arange(len(scores)), scores.argmax(axis=1)]  # faster than max
            scores -= peaks[:, None]
            np.exp(np.maximum(scores, LOWEST_LOGIT * ones, out=scores), out=scores)
            totals = scores @ ones
            yield expanded, scores, totals, peaks + np.log(totals)

    def log_likelihoods(self, frames: Array) -> Array:
        """(T, D) -> (T,)."""
        return np.concatenate([block[-1] for block in self._scored(frames)])

    def posteriors(self, frames: Array) -> Array:
        """(T, D) -> (T, M)."""
        return softmax(_expanded(frames) @ self._coefficients)

    def first_order_stats(self, frames: Array) -> Array:
        """(T, D) -> (M * D,)."""
        return first_order_stats(frames, self.posteriors(frames))

    def moments(self, frames: Array) -> Moments:
        sums, total = np.zeros(self._coefficients.shape[::-1]), 0.0
        for expanded, scores, totals, log_likelihoods in self._scored(frames):
            expanded *= 1 / totals[:, None]
            sums += scores.T @ expanded
            total += float(log_likelihoods.sum(dtype=float))
        return Moments(sums, total)

    @classmethod
    def from_moments(cls, moments: Moments, variance_floor: float) -> DiagGmm:
        """EM's maximisation step."""
        counts = np.maximum(moments.sums[:, -1], 1e-10)
        means, squares = np.hsplit(moments.sums[:, :-1] / counts[:, None], 2)
        overall = (counts @ squares) / counts.sum() - ((counts @ means) / counts.sum()) ** 2
        variances = np.maximum(squares - means**2, np.maximum(variance_floor * overall, 1e-8))
        for starved in np.flatnonzero(counts < min(LEAST_COUNT, counts.max() / 4)):
            heaviest = counts.argmax()
            step = 0.2 * np.sqrt(variances[heaviest])
            means[starved], means[heaviest] = means[heaviest] + step, means[heaviest] - step
            variances[starved] = variances[heaviest]
            counts[[starved, heaviest]] = counts[heaviest] / 2
        return cls(counts / counts.sum(), means, variances)

    @classmethod
    def single(cls, frames: Array) -> DiagGmm:
        """The one Gaussian that fits best."""
        mean, variance = frames.mean(axis=0, dtype=float), frames.var(axis=0, dtype=float)
        return cls(np.ones(1), mean[None], np.maximum(variance, 1e-8)[None])


def train_gmm(
    frames: Array, options: GmmOptions, seed: int, threads: int = 1, rough: bool = False
) -> DiagGmm:
    """Fit a GMM to (T, D). With too few frames it has fewer components than asked for.

    If `rough`, the samples stay small, and the last pass over every frame is left to the caller.
    """
    random = np.random.default_rng(seed)
    frames = np.asarray(frames, np.float32)
    size = max(1, min(options.num_gauss, len(frames) // FRAMES_A_COMPONENT))
    order = random.permutation(len(frames))
    spread = DiagGmm.single(frames[order[:SPREAD_SAMPLE]]).variances
    gmm = DiagGmm(
        np.full(size, 1 / size), frames[order[:size]].astype(float), spread.repeat(size, 0)
    )

    # Early iterations only move the components roughly into place, which a sample does as well
    # as all the frames. Each takes a fresh one, and they grow over the last ten or so.
    fewest = min(len(frames), FIRST_SAMPLE * size)
    most = min(len(frames), LAST_ROUGH_SAMPLE * size) if rough else len(frames)
    growth = np.linspace(1, 0, options.num_iters, endpoint=False)[::-1] ** (options.num_iters / 5)
    counts = np.rint(fewest * (most / fewest) ** growth).astype(int)
    used = 0
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):
        for iteration, count in progress(enumerate(counts, 1), len(counts), "EM"):
            rows = np.sort(order.take(np.arange(used, used + count), mode="wrap"))
            used = (used + count) % len(frames)
            shares = [rows[start : start + SHARE] for start in range(0, count, SHARE)]
            first, *rest = pool.map(lambda share, gmm=gmm: gmm.moments(frames[share]), shares)
            moments = sum(rest, first)
            log.debug("EM %d: %.3f a frame on %d", iteration, moments.mean_log_likelihood, count)
            gmm = DiagGmm.from_moments(moments, options.variance_floor)
    return gmm
