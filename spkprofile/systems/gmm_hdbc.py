"""One GMM for each class of neighbouring values (Williams and Hansen 2013)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.frames import runs_of
from spkprofile.models.gmm import DiagGmm, GmmOptions, Moments, train_gmm
from spkprofile.models.weights import Weights
from spkprofile.settings import require, require_positive
from spkprofile.systems.base import Batch, Estimates, Head, System

CEPSTRA = slice(1, 20)  # column 0 is the energy, which only serves to drop silence
LEAST_CLASSES = 3
SMALLEST_CLASS = 3  # worth trying: a GMM of fewer speakers learns only who they are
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
    # Centroids fix the classes of one target, in its unit, whatever the training set.
    centroids_of: str = ""
    centroids_men: tuple[float, ...] = ()
    centroids_women: tuple[float, ...] = ()
    num_gauss: int = 64
    num_iters: int = 10  # of EM for the UBM, from which each class's GMM starts
    class_iters: int = 3
    prior_frames: float = 16.0  # the relevance factor of MAP adaptation from the UBM
    temperature: float = 1.0
    most_frames: int = 150_000  # to train on, for each sex; more are thinned evenly

    def __post_init__(self) -> None:
        require(min(self.least_men, self.least_women) >= 0, "a class size cannot be negative")
        require_positive(
            self, "class_counts", "num_gauss", "num_iters", "class_iters", "prior_frames"
        )
        require_positive(self, "temperature", "most_frames")
        require(
            bool(self.centroids_of) or not (self.centroids_men or self.centroids_women),
            "--centroids-of must name the target that the centroids are of",
        )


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


def centroid_classes(values: Array, centroids: Sequence[float]) -> tuple[Array, Array]:
    """The limits, (classes + 1,), and the centroids of the classes that hold any of `values`."""
    centres = np.unique(centroids)
    inner = (centres[1:] + centres[:-1]) / 2
    if len(inner) > 2:
        # The outer classes are the tails, whose centroids lie far out. Their neighbours reach no
        # further outward than inward.
        inner[0] = max(inner[0], 2 * centres[1] - inner[1])
        inner[-1] = min(inner[-1], 2 * centres[-2] - inner[-2])
    used = np.unique(np.searchsorted(inner, values))
    centres = centres[used]
    low, high = min(values.min(), centres[0]), max(values.max(), centres[-1])
    return np.array([low, *inner[used[:-1]], high]), centres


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


def class_gmm(ubm: DiagGmm, frames: Array, options: HdbcOptions) -> DiagGmm:
    """MAP adaptation of every parameter. A component that the class hardly uses stays as it was."""
    squares, ones = ubm.variances + ubm.means**2, np.ones_like(ubm.weights)
    prior = Moments(options.prior_frames * np.column_stack([ubm.means, squares, ones]), 0.0)
    gmm = ubm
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
        if centroids := self._centroids(batch, target):
            if (filled := len(centroid_classes(values, centroids)[1])) < len(centroids):
                log.warning(
                    f"{target}, sex {batch.sex_group}: only {filled} of the {len(centroids)}"
                    " centroids have a training speaker, so the other classes are left out."
                )
            return [0]
        if not (asked := self._asked(batch)):
            return [n for n in counts if len(values) // n >= SMALLEST_CLASS] or [min(counts)]
        if (size := feasible_size(values, asked)) < asked:
            log.warning(
                f"{target}, sex {batch.sex_group}: {len(values)} speakers are too few for"
                f" {LEAST_CLASSES} classes of {asked}, so a class has at least {size}."
            )
        return [0]

    def _asked(self, batch: Batch) -> int:
        return self.options.least_women if batch.sex_group == "f" else self.options.least_men

    def _centroids(self, batch: Batch, target: str) -> tuple[float, ...]:
        by_sex = {"m": self.options.centroids_men, "f": self.options.centroids_women}
        return by_sex.get(batch.sex_group, ()) if target == self.options.centroids_of else ()

    def _classes(self, batch: Batch, head: Head) -> tuple[Array, Array]:
        """Their limits, and the estimate that each gives."""
        values = _speaker_values(batch, head.target)
        if centroids := self._centroids(batch, head.target):
            return centroid_classes(values, centroids)
        least = len(values) // head.variant if head.variant else self._asked(batch)
        edges = class_edges(values, feasible_size(values, least))
        classes = np.searchsorted(edges[1:-1], values)
        return edges, np.bincount(classes, values) / np.bincount(classes)

    def _fit(self, batch: Batch) -> Weights:
        options = self.options
        weights: Weights = {}
        quota = max(1, options.most_frames // len(batch))
        frames = [x[:: -(-len(x) // quota) or 1, CEPSTRA].copy() for x in batch.arrays()]
        sizes = GmmOptions(options.num_gauss, options.num_iters)
        ubm = train_gmm(np.vstack(frames), sizes, self.seed)
        for number, head in enumerate(self.heads):
            edges, centres = self._classes(batch, head)
            labelled = np.flatnonzero(~np.isnan(batch.labels[head.target]))
            of_utt = np.searchsorted(edges[1:-1], batch.labels[head.target][labelled])
            weights |= {f"{number}.edges": edges, f"{number}.centres": centres}
            for index in range(len(centres)):
                own = np.vstack([frames[row] for row in labelled[of_utt == index]])
                gmm = class_gmm(ubm, own, options)
                weights |= {f"{number}.{index}.{part}": getattr(gmm, part) for part in GMM_PARTS}
        return weights

    def predict(self, batch: Batch) -> Estimates:
        by_head = [self._gmms(number) for number in range(len(self.heads))]
        totals: list[list[Array]] = [[] for _ in by_head]
        counts = []
        for run in runs_of((x[:, CEPSTRA] for x in batch.arrays()), SCORED_AT_ONCE):
            frames, lengths = np.vstack(run), list(map(len, run))
            counts += lengths
            for gmms, parts in zip(by_head, totals, strict=True):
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
        centre, *extras = map(
            Estimates, np.stack(utt, axis=-1), np.stack(spk, axis=-1), strict=True
        )
        names = ("confidence", "low", "high")
        return Estimates(centre.utt, centre.spk, dict(zip(names, extras, strict=True)))

    def _gmms(self, number: int) -> list[DiagGmm]:
        return [
            DiagGmm(*(self.weights[f"{number}.{index}.{part}"] for part in GMM_PARTS))
            for index in range(len(self.weights[f"{number}.centres"]))
        ]

    def _decide(self, number: int, scores: Array) -> Array:
        """(N, classes) -> (4, N): the winning class's centroid, the confidence, and its ends."""
        best, edges = scores.argmax(axis=1), self.weights[f"{number}.edges"]
        sure = confidence(scores, self.options.temperature)
        return np.array(
            [self.weights[f"{number}.centres"][best], sure, edges[best], edges[best + 1]]
        )
