"""One mixture for each class of neighbouring values (Williams and Hansen 2013)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.frames import runs_of
from spkprofile.models.gmm import DiagGmm, GmmOptions, Moments, train_gmm
from spkprofile.models.weights import Weights
from spkprofile.settings import require, require_positive
from spkprofile.systems.base import Batch, Estimates, System

CEPSTRA = slice(1, 20)  # column 0 is the energy, which only serves to drop silence
LEAST_CLASSES = 3
SMALLEST_CLASS = 3  # worth trying: a mixture of fewer speakers learns only who they are
SCORED_AT_ONCE = 8192  # frames
GMM_PARTS = ("weights", "means", "variances")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HdbcOptions:
    # The least number of speakers a class. With 0, it is the number that would give one of
    # `class_counts` if the values had no ties, and that count is chosen on the training folds.
    least_men: int = 0
    least_women: int = 0
    class_counts: tuple[int, ...] = (4, 8, 16)
    num_gauss: int = 64
    num_iters: int = 10  # of EM for the mixture of all classes, from which each class's starts
    class_iters: int = 3
    prior_frames: float = 16.0  # of that start, in each component of a class
    temperature: float = 1.0
    most_frames: int = 1_000_000  # to train on, for each sex; more are thinned evenly

    def __post_init__(self) -> None:
        require(min(self.least_men, self.least_women) >= 0, "a class size cannot be negative")
        require_positive(
            self, "class_counts", "num_gauss", "num_iters", "class_iters", "prior_frames"
        )
        require_positive(self, "temperature", "most_frames")


def class_edges(values: Array, least: int) -> Array:
    """The limits of classes of `least` or more values, merged from the lowest up: (classes + 1,).

    Equal values stay together, and what is left over at the top joins the last class.
    """
    distinct, counts = np.unique(values, return_counts=True)
    edges, size, left = [distinct[0]], 0, len(values)
    for index, count in enumerate(counts[:-1].tolist()):
        size, left = size + count, left - count
        if size >= least and left >= least:
            edges.append((distinct[index] + distinct[index + 1]) / 2)
            size = 0
    return np.array([*edges, distinct[-1]])


def feasible_size(values: Array, least: int) -> int:
    """`least`, or the largest size below it that leaves LEAST_CLASSES classes."""
    least = max(1, min(least, len(values) // LEAST_CLASSES))
    while least > 1 and len(class_edges(values, least)) <= LEAST_CLASSES:
        least -= 1
    return least


def confidence(scores: Array, temperature: float) -> Array:
    """p1 / (p1 + p2 + p3), from each class's mean log-likelihood a frame: (N, classes) -> (N,)."""
    top = np.sort(scores, axis=1)[:, -3:]
    return 1 / np.exp((top - top[:, -1:]) / temperature).sum(axis=1)


def class_mixture(start: DiagGmm, frames: Array, options: HdbcOptions) -> DiagGmm:
    """EM from `start`. A component that the class hardly uses stays as it was."""
    squares, ones = start.variances + start.means**2, np.ones_like(start.weights)
    prior = Moments(options.prior_frames * np.column_stack([start.means, squares, ones]), 0.0)
    gmm = start
    for _ in range(options.class_iters):
        gmm = DiagGmm.from_moments(gmm.moments(frames) + prior, GmmOptions.variance_floor)
    return gmm


def _speaker_values(batch: Batch, target: str) -> Array:
    """Each speaker's value, or several where it varies by recording."""
    labels = batch.labels[target]
    pairs = np.column_stack([batch.speaker_index, labels])[~np.isnan(labels)]
    return np.unique(pairs, axis=0)[:, 1]


class GmmHdbc(System):
    """An input is the voiced frames' static MFCCs; a variant, a count of classes or 0.

    The extras are the `confidence`, and the `low` and `high` ends of the winning class.
    """

    Options = HdbcOptions
    judged_by = "spk"

    def variants(self, batch: Batch, target: str) -> Sequence[int]:
        values, counts = _speaker_values(batch, target), self.options.class_counts
        if not (asked := self._asked(batch)):
            return [n for n in counts if len(values) // n >= SMALLEST_CLASS] or [min(counts)]
        if (size := feasible_size(values, asked)) < asked:
            log.warning(
                f"{target}, sex {batch.cohort}: {len(values)} speakers are too few for"
                f" {LEAST_CLASSES} classes of {asked}, so a class has at least {size}."
            )
        return [0]

    def _asked(self, batch: Batch) -> int:
        return self.options.least_women if batch.cohort == "f" else self.options.least_men

    def _fit(self, batch: Batch) -> Weights:
        options, weights = self.options, {}
        quota = max(1, options.most_frames // len(batch))
        frames = [x[:: -(-len(x) // quota) or 1, CEPSTRA].copy() for x in batch.arrays()]
        mixture = GmmOptions(options.num_gauss, options.num_iters)
        start = train_gmm(np.vstack(frames), mixture, self.seed)
        for number, (target, count) in enumerate(self.heads):
            values = _speaker_values(batch, target)
            least = len(values) // count if count else self._asked(batch)
            edges = class_edges(values, feasible_size(values, least))
            labelled = np.flatnonzero(~np.isnan(batch.labels[target]))
            of_utt = np.searchsorted(edges[1:-1], batch.labels[target][labelled])
            of_value = np.searchsorted(edges[1:-1], values)
            weights[f"{number}.edges"] = edges
            weights[f"{number}.centres"] = np.bincount(of_value, values) / np.bincount(of_value)
            for index in range(len(edges) - 1):
                own = np.vstack([frames[row] for row in labelled[of_utt == index]])
                gmm = class_mixture(start, own, options)
                weights |= {f"{number}.{index}.{part}": getattr(gmm, part) for part in GMM_PARTS}
        return weights

    def predict(self, batch: Batch) -> Estimates:
        mixtures = [self._mixtures(number) for number in range(len(self.heads))]
        totals: list[list[Array]] = [[] for _ in mixtures]
        counts = []
        for run in runs_of((x[:, CEPSTRA] for x in batch.arrays()), SCORED_AT_ONCE):
            frames, lengths = np.vstack(run), list(map(len, run))
            counts += lengths
            for gmms, parts in zip(mixtures, totals, strict=True):
                scores = np.transpose([gmm.log_likelihoods(frames) for gmm in gmms])
                parts.append(np.add.reduceat(scores, np.cumsum([0, *lengths[:-1]]), dtype=float))
        sizes = np.array(counts, float)[:, None]
        utt, spk = [], []
        for number, total in enumerate(map(np.vstack, totals)):
            utt.append(self._decide(number, total / sizes))
            # A speaker's frames are pooled, so a long utterance counts for more.
            spk.append(
                self._decide(number, batch.speaker_means(total) / batch.speaker_means(sizes))
            )
        centre, *extras = map(Estimates, np.stack(utt, axis=-1), np.stack(spk, axis=-1))
        names = ("confidence", "low", "high")
        return Estimates(centre.utt, centre.spk, dict(zip(names, extras, strict=True)))

    def _mixtures(self, number: int) -> list[DiagGmm]:
        return [
            DiagGmm(*(self.weights[f"{number}.{index}.{part}"] for part in GMM_PARTS))
            for index in range(len(self.weights[f"{number}.centres"]))
        ]

    def _decide(self, number: int, scores: Array) -> Array:
        """(N, classes) -> (4, N): the winning class's mean, the confidence, and its two ends."""
        best, edges = scores.argmax(axis=1), self.weights[f"{number}.edges"]
        sure = confidence(scores, self.options.temperature)
        return np.array(
            [self.weights[f"{number}.centres"][best], sure, edges[best], edges[best + 1]]
        )
