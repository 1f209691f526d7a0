"""One ordinal kernel regression on what several extractors measure in each speaker's speech.

Fitted together, each kind of vector need only supply what the others lack. On the folds, that is
better than stacking a regression on each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.extractors.voice import ChunkRows
from spkprofile.models.kernel import UnitVectors
from spkprofile.models.ordinal import climbed, log_spread, shares_passed, step_edges
from spkprofile.models.ridge import fit_ridge, matched_contrasts
from spkprofile.models.stack import scarcity
from spkprofile.models.weights import Weights, nested, within
from spkprofile.settings import require, require_positive
from spkprofile.systems.base import NOVELTY, SPREAD, Batch, Estimates, System
from spkprofile.systems.ridge import MOST_VALUES

SAMPLE_ROWS = 2500  # for the scales, components and landmarks
HALF_WEIGHT_SECONDS = 8.0  # of speech, at which a row counts half as much as it could
USUAL_SCORE = 2.0  # standard deviations of length, within which a vector is not novel


@dataclass(frozen=True)
class KernelOptions:
    penalties: tuple[float, ...] = (0.15,)  # in speakers; of several, the folds choose
    steps: int = 12  # of each target's range
    sharpness: float = 3  # from 1.5, which aims near the mean, toward the median
    gamma: float = 0.3
    components: int = 64
    landmarks: int = 400
    embedding_share: float = 16  # of the kernel, against 1 for each other kind of vector
    copy_weight: float = 0.15  # of each degraded copy, against the original speech
    utts_a_speaker: int = 5  # learnt from alone, as well as pooled
    corpus_guard: float = 0  # the weight of a gap between corpora, against that of an error

    def __post_init__(self) -> None:
        require_positive(
            self, "penalties", "steps", "sharpness", "gamma", "components", "landmarks"
        )
        require_positive(self, "embedding_share", "copy_weight")
        require(self.utts_a_speaker >= 0, "--utts-a-speaker cannot be negative")
        require(self.corpus_guard >= 0, "--corpus-guard cannot be negative")


@dataclass(frozen=True)
class KernelLayout(KernelOptions):
    sources: tuple[str, ...] = ()  # the systems whose inputs it shares
    sizes: tuple[int, ...] = ()  # of their vectors
    embeddings: tuple[bool, ...] = ()  # which of them are


class Shard(NamedTuple):
    """Rows to learn from, each of which pools some of one speaker's utterances."""

    about: Batch  # the first of each row's
    features: Array  # the vectors, then room for the curved features
    weights: Array


class Kernel(System):
    """An input is from `input_of`. A variant is a penalty. It has both extras for intervals."""

    Options, judged_by, by_sex, pools = KernelLayout, "spk", False, True
    training_modules = ("sklearn.utils.extmath",)

    @property
    def sources(self) -> Sequence[str]:
        return self.options.sources

    @staticmethod
    def input_of(outputs: Sequence[Array]) -> Array:
        """The vectors end to end. A matrix of chunks is averaged first."""
        means = [x if x.ndim == 1 else ChunkRows.of([x]).mean() for x in outputs]
        return np.concatenate(means, dtype=np.float32)

    def variants(self, batch: Batch, target: str) -> Sequence[float]:
        return self.options.penalties

    @cached_property
    def _blocks(self) -> list[UnitVectors]:
        return [UnitVectors(within(self.weights, name)) for name in self.sources]

    @cached_property
    def _slopes(self) -> Array:
        return self.weights["slopes"].astype(np.float32)

    def _split(self, vectors: Array) -> list[Array]:
        return np.hsplit(vectors, np.cumsum(self.options.sizes))[:-1]

    def _rows(self, batch: Batch) -> Iterator[tuple[Array, float]]:
        """Each speaker's speech together, and some utterances alone, with their weights."""
        labels = np.nan_to_num(np.column_stack(list(batch.labels.values())), nan=np.inf)
        # Someone recorded at several ages has a row for each.
        groups = np.unique(
            np.column_stack([batch.speaker_index, labels]), axis=0, return_inverse=True
        )
        sessions = np.bincount(groups[0][:, 0].astype(int))[batch.speaker_index]
        weights = np.where(batch.are_copies, self.options.copy_weight, 1) / sessions
        order = np.argsort(groups[1], kind="stable")
        for utts in np.split(order, np.cumsum(np.bincount(groups[1]))[:-1]):
            yield utts, weights[utts[0]]
            alone = utts[: self.options.utts_a_speaker * (len(utts) > 1)]
            yield from ((np.array([utt]), weights[utt] / len(alone) / 2) for utt in alone)

    def _pooled(self, batch: Batch, groups: Sequence[Array], spare: int = 0) -> tuple[Array, Array]:
        """Each group of utterances' mean vector, then `spare` zeros; and its seconds of speech."""
        seconds, size = batch.seconds, sum(self.options.sizes)
        vectors = np.zeros((len(groups), size + spare), np.float32)
        for vector, utts in zip(vectors[:, :size], groups, strict=True):
            for utt, share in zip(
                batch.utts[utts].tolist(), seconds[utts] / seconds[utts].sum(), strict=True
            ):
                vector += np.float32(share) * batch.inputs[utt]
        return vectors, np.array([seconds[utts].sum() for utts in groups])

    def _features(self, blocks: Sequence[UnitVectors], vectors: Array) -> tuple[list[Array], Array]:
        """Each block's linear and curved features, and the (N, blocks) log lengths."""
        parts = [
            block.features(own) for block, own in zip(blocks, self._split(vectors), strict=True)
        ]
        lengths = np.log(np.column_stack([part[2] for part in parts]))
        return [features for part in parts for features in part[:2]], lengths

    def _fit(self, batch: Batch) -> Weights:
        rows = list(self._rows(batch))
        order = np.random.default_rng(self.seed).permutation(len(rows))
        # What does not fit in memory is fitted in shards, whose lines are averaged.
        spare = len(self.sources) * self.options.landmarks
        count = 1 + len(rows) * (sum(self.options.sizes) + spare) // MOST_VALUES
        firsts, steps = batch[np.array([utts[0] for utts, _ in rows])], self.options.steps
        edges = np.array([step_edges(firsts.labels[head.target], steps) for head in self.heads])
        blocks, weights, fits = list[UnitVectors](), Weights(), []
        for first in range(count):
            groups, shares = zip(*(rows[row] for row in order[first::count]), strict=True)
            vectors, seconds = self._pooled(batch, groups, spare)
            by_speech = 2 * seconds / (seconds + HALF_WEIGHT_SECONDS)
            shard = Shard(firsts[order[first::count]], vectors, shares * by_speech)
            if not blocks:
                blocks = self._fit_blocks(vectors[:SAMPLE_ROWS])
                weights = self._usual_lengths(blocks, vectors[:SAMPLE_ROWS], seconds[:SAMPLE_ROWS])
            fits.append(self._fit_shard(shard, blocks, edges, count))
            del vectors, shard  # before the next is made
        weights |= {name: np.nanmean([fit[name] for fit in fits], axis=0) for name in fits[0]}
        weights |= {"edges": edges, "slopes": weights["slopes"].astype(np.float16)}
        return weights | nested({n: b.weights for n, b in zip(self.sources, blocks, strict=True)})

    def _fit_blocks(self, vectors: Array) -> list[UnitVectors]:
        settings = self.options.gamma, self.options.components, self.options.landmarks, self.seed
        return [UnitVectors.fit(own, np.ones(1), *settings) for own in self._split(vectors)]

    def _usual_lengths(self, blocks: list[UnitVectors], vectors: Array, seconds: Array) -> Weights:
        """Pooling shortens a vector, so its length is judged against those of as much speech."""
        lengths, design = self._features(blocks, vectors.copy())[1], _length_design(seconds)
        usual = np.linalg.lstsq(design, lengths)[0]
        return {"usual_lengths": usual, "length_spreads": (lengths - design @ usual).std(0) + 0.01}

    def _fit_shard(
        self, shard: Shard, blocks: list[UnitVectors], edges: Array, shards: int
    ) -> Weights:
        options, (about, features, weights) = self.options, shard
        shares = np.where(options.embeddings, options.embedding_share, 1)
        parts, scales = self._features(blocks, features)[0], np.sqrt(shares).astype(np.float32)
        whiteners = [scale * block.whitener() for scale, block in zip(scales, blocks, strict=True)]
        for linear, scale in zip(parts[::2], scales, strict=True):
            linear *= scale
        curved = [part @ whitener for part, whitener in zip(parts[1::2], whiteners, strict=True)]
        ends = np.cumsum([*options.sizes, *map(len, whiteners)])
        features = features[:, : ends[-1]]
        features[:, sum(options.sizes) :] = np.hstack(curved)

        signs = about.signs
        plain = [about.labels[head.target] for head in self.heads]
        labels = np.hstack(list(map(shares_passed, plain, edges, strict=True)))
        penalties = np.repeat([head.variant for head in self.heads], options.steps)
        contrasts = [matched_contrasts(y, signs, about.corpora, weights) for y in plain]
        guards = options.corpus_guard**0.5 * np.stack(contrasts, axis=-1).repeat(options.steps, -1)
        slopes, offsets = fit_ridge(features, signs, labels, weights, penalties / shards, guards)

        own = np.split(slopes, ends[:-1], axis=1)
        pairs = zip(own, own[len(blocks) :], scales, whiteners, strict=False)
        unfolded = [part for a, b, scale, whitener in pairs for part in (scale * a, whitener @ b)]
        return {"slopes": np.hstack(unfolded, dtype=np.float32), "offsets": offsets}

    def predict(self, batch: Batch) -> Estimates:
        everyone = np.arange(len(batch))
        speakers = [everyone[batch.speaker_index == each] for each in range(len(batch.speaker_ids))]
        utt = self._estimates(batch, list(everyone[:, None]))
        is_one_each = len(speakers) == len(batch)
        spk = utt[:, np.concatenate(speakers)] if is_one_each else self._estimates(batch, speakers)
        estimates, novelty, spread = map(Estimates, utt, spk, strict=True)
        return replace(estimates, extras={NOVELTY: novelty, SPREAD: spread})

    def _estimates(self, batch: Batch, groups: Sequence[Array]) -> Array:
        """(3, groups, heads): the estimates, their novelty and their spread."""
        vectors, seconds = self._pooled(batch, groups)
        parts, lengths = self._features(self._blocks, vectors)
        by_sex = np.hstack(parts) @ self._slopes + self.weights["offsets"][:, None]
        values = by_sex[batch.signs[[utts[0] for utts in groups]] + 1, np.arange(len(groups))]
        shares, edges = values.reshape(len(groups), len(self.heads), -1), self.weights["edges"]
        estimates = climbed(shares, edges, self.options.sharpness)
        excess = lengths - _length_design(seconds) @ self.weights["usual_lengths"]
        scores = (excess / self.weights["length_spreads"]).max(axis=1, keepdims=True)
        novelty, spread = np.maximum(scores - USUAL_SCORE, 0), log_spread(shares, edges)
        return np.array(np.broadcast_arrays(estimates, novelty, spread))


def _length_design(seconds: Array) -> Array:
    return np.column_stack([np.ones(len(seconds)), scarcity(seconds)])
