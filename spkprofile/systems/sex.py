"""The probability that a voice is female: kernel logistic regression on its statistics.

Where there is an embedding, its leading components join them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.extractors.voice import ChunkRows
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.kernel import Landmarks, UnitVectors, correlations
from spkprofile.models.weights import Weights, nested, within
from spkprofile.settings import require_positive
from spkprofile.systems.base import Batch, Estimates, System

FEMALE = "female"
MOST_CHUNKS = 40_000  # to train on
SAMPLE_UTTS = 3000  # to find the embedding's components in
SURE_LOG_ODDS, LEAST_SECONDS_OF_EACH, LEAST_SHARE_OF_EACH = 1.5, 1.5, 0.1


@dataclass(frozen=True)
class SexOptions:
    landmarks: int = 400
    cost: float = 50  # for each speaker
    copy_weight: float = 0.15
    sources: tuple[str, ...] = ("voice",)  # and perhaps a system on embeddings
    embedding_size: int = 0
    components: int = 32

    def __post_init__(self) -> None:
        require_positive(self, "landmarks", "cost", "copy_weight")


def can_learn_sex(data: DataDir) -> bool:
    """Whether both sexes are left in training, whichever fold is held out."""
    sexes, folds = data.spk2gender, data.table("spk2fold")
    return all(len({folds.get(s) for s in sexes if sexes[s] == sex}) > 1 for sex in "mf")


class Sex(System):
    """An input is from `input_of`, and the one target is FEMALE."""

    Options, by_sex = SexOptions, False
    training_modules = ("sklearn.linear_model",)

    @property
    def sources(self) -> Sequence[str]:
        return self.options.sources

    @staticmethod
    def input_of(outputs: Sequence[Array]) -> Array:
        """`ChunkRows`, each of which ends with the utterance's embedding if there is one."""
        rows, *embeddings = outputs
        return np.hstack([rows, *(np.tile(each, (len(rows), 1)) for each in embeddings)])

    def labels(self, data: DataDir, target: str) -> dict[str, float]:
        sexes = data.spk2gender
        return {utt: float(sexes[spk] == "f") for utt, spk in data.utt2spk.items() if spk in sexes}

    @cached_property
    def _landmarks(self) -> Landmarks:
        return Landmarks(self.weights)

    @cached_property
    def _embedding(self) -> UnitVectors | None:
        return (
            UnitVectors(within(self.weights, "embedding")) if self.options.embedding_size else None
        )

    def _read(self, batch: Batch, embedding: UnitVectors | None) -> tuple[ChunkRows, Array]:
        """With the components of each chunk's embedding."""
        rows, components = [], []
        for array in batch.arrays():
            own, rest = np.hsplit(array, [array.shape[1] - self.options.embedding_size])
            rows.append(own.copy())
            components.append(
                embedding.components(rest[:1].copy()) if embedding else rest[:1, :0].copy()
            )
        chunks = ChunkRows.of(rows)
        return chunks, np.vstack(components)[chunks.utts]

    def _fit_embedding(self, batch: Batch) -> UnitVectors:
        sample, size = batch[:: 1 + len(batch) // SAMPLE_UTTS], self.options.embedding_size
        vectors = np.array([array[0, -size:].copy() for array in sample.arrays()])
        relevance = np.abs(correlations(vectors, sample.labels[FEMALE])) + 0.01
        return UnitVectors.fit(vectors, relevance, 0, self.options.components, 1, self.seed)

    def _fit(self, batch: Batch) -> Weights:
        from sklearn.linear_model import LogisticRegression

        batch = batch.thinned(MOST_CHUNKS)
        embedding = self._fit_embedding(batch) if self.options.embedding_size else None
        chunks, components = self._read(batch, embedding)
        weights = batch.shares(self.options.copy_weight, chunks.utts, chunks.seconds)
        landmarks = Landmarks.draw(chunks.statistics, self.options.landmarks, self.seed)
        whitener = landmarks.whitener()
        model = LogisticRegression(alpha=1 / self.options.cost, solver="newton-cholesky", tol=1e-3)
        features = np.hstack([landmarks.kernel(chunks.statistics) @ whitener, components])
        model.fit(features.astype(float), batch.labels[FEMALE][chunks.utts], weights)
        of_kernel, of_components = np.split(model.coef_[0], [len(whitener)])
        line = {
            "slopes": np.append(whitener @ of_kernel, of_components),
            "offset": model.intercept_,
        }
        return (
            landmarks.weights | line | nested({"embedding": embedding.weights if embedding else {}})
        )

    def predict(self, batch: Batch) -> Estimates:
        """The extra `both` is 1 if a fair share of the chunks is surely of each sex."""
        chunks, components = self._read(batch, self._embedding)
        features = np.hstack([self._landmarks.kernel(chunks.statistics), components])
        odds = features @ self.weights["slopes"] + self.weights["offset"]
        columns = np.column_stack([odds, odds > SURE_LOG_ODDS, odds < -SURE_LOG_ODDS])
        female, both = [], []
        for groups in np.arange(len(batch)), batch.speaker_index:
            # A voice's chunks err together, so their evidence is averaged.
            means = chunks.means(columns, groups)
            seconds = np.bincount(groups[chunks.utts], chunks.seconds)[:, None]
            least = np.maximum(LEAST_SECONDS_OF_EACH / seconds, LEAST_SHARE_OF_EACH)
            female.append((1 + np.tanh(means[:, :1] / 2)) / 2)
            both.append((means[:, 1:] >= least).all(axis=1, keepdims=True).astype(float))
        return Estimates(female[0], female[1], {"both": Estimates(both[0], both[1])})
