"""Ridge regression on one vector an utterance, and kernel ridge regression on voice statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from spkprofile.arrays import Array
from spkprofile.extractors.voice import ChunkRows
from spkprofile.models.kernel import Landmarks
from spkprofile.models.ridge import fit_ridge, matched_contrasts
from spkprofile.models.weights import Weights
from spkprofile.settings import require, require_positive
from spkprofile.systems.base import Batch, Estimates, System

MOST_VALUES = 1 << 28  # in memory at once


@dataclass(frozen=True)
class RidgeOptions:
    penalties: tuple[float, ...] = (0.1, 0.3, 1)  # in speakers; chosen on the folds
    copy_weight: float = 0.075  # of each kind of degraded copy, against the original speech
    corpus_guard: float = 3  # the weight of a gap between corpora, against that of an error

    def __post_init__(self) -> None:
        require_positive(self, "penalties", "copy_weight")
        require(self.corpus_guard >= 0, "--corpus-guard cannot be negative")


@dataclass(frozen=True)
class VoiceOptions(RidgeOptions):
    penalties: tuple[float, ...] = (0.02, 0.06, 0.2, 0.6)
    landmarks: int = 1500
    most_chunks: int = 40_000  # to train on, which bounds the memory: some 30 hours

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "landmarks", "most_chunks")


class Ridge(System):
    """An input is a vector: an embedding, a supervector, an x-vector."""

    Options: ClassVar[type] = RidgeOptions
    judged_by = "spk"
    by_sex = False  # with a few hundred speakers, what the sexes share is worth more

    def variants(self, batch: Batch, target: str) -> Sequence[float]:
        return self.options.penalties

    def _fit(self, batch: Batch) -> Weights:
        # What does not fit in memory is fitted in interleaved shards, whose lines are averaged.
        count = 1 + len(batch) * len(next(batch.arrays())) // MOST_VALUES
        shards = [batch[first::count] for first in range(count)]
        fits = [self._fit_shard(shard) for shard in shards]
        return {name: np.nanmean([fit[name] for fit in fits], axis=0) for name in fits[0]}

    def _fit_shard(self, batch: Batch) -> Weights:
        features = batch.matrix()
        centre = features.mean(axis=0)
        features -= centre
        spread = np.sqrt(np.einsum("ij,ij->j", features, features) / len(batch))
        spread += 0.1 * spread.mean() + 1e-12  # a column that hardly varies holds only noise
        features /= spread
        everyone = np.arange(len(batch))
        slopes, offsets = self._solve(batch, everyone, features, np.ones(len(batch)))
        slopes /= spread[:, None]
        return {"slopes": slopes.astype(np.float32), "offsets": offsets - centre @ slopes}

    def predict(self, batch: Batch) -> Estimates:
        return Estimates(self._lines(batch.matrix(), batch.signs))

    def _solve(
        self, batch: Batch, utts: Array, features: Array, seconds: Array
    ) -> tuple[Array, Array]:
        """`utts` gives each row's place in the batch."""
        labels = np.column_stack([batch.labels[head.target][utts] for head in self.heads])
        signs, corpora, options = batch.signs[utts], batch.corpora[utts], self.options
        weights = batch.shares(options.copy_weight, utts, seconds)
        contrasts = [matched_contrasts(each, signs, corpora, weights) for each in labels.T]
        penalties = np.array([head.variant for head in self.heads])
        guards = options.corpus_guard**0.5 * np.stack(contrasts, axis=-1)
        return fit_ridge(features, signs, labels, weights, penalties, guards)

    def _lines(self, features: Array, signs: Array) -> Array:
        by_sex = features @ self.weights["slopes"] + self.weights["offsets"][:, None]
        return by_sex[signs + 1, np.arange(len(features))]


class Voice(Ridge):
    """An input holds `ChunkRows`. Their relation to age is far from a line."""

    Options = VoiceOptions

    @cached_property
    def _landmarks(self) -> Landmarks:
        return Landmarks(self.weights)

    def _fit(self, batch: Batch) -> Weights:
        batch = batch.thinned(self.options.most_chunks)
        chunks = ChunkRows.of(batch.arrays())
        landmarks = Landmarks.draw(chunks.statistics, self.options.landmarks, self.seed)
        whitener = landmarks.whitener()
        features = landmarks.kernel(chunks.statistics) @ whitener
        slopes, offsets = self._solve(batch, chunks.utts, features, chunks.seconds)
        slopes = (whitener @ slopes).astype(np.float32)
        return landmarks.weights | {"slopes": slopes, "offsets": offsets}

    def predict(self, batch: Batch) -> Estimates:
        chunks = ChunkRows.of(batch.arrays())
        values = self._lines(self._landmarks.kernel(chunks.statistics), batch.signs[chunks.utts])
        return Estimates(chunks.means(values, np.arange(len(batch))))
