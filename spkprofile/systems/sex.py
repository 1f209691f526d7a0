"""The probability that a voice is female: kernel logistic regression on its statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.extractors.voice import ChunkRows
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.kernel import Landmarks
from spkprofile.models.weights import Weights
from spkprofile.settings import require_positive
from spkprofile.systems.base import Batch, Estimates, System

FEMALE = "female"
SURE_LOG_ODDS, LEAST_SECONDS_OF_EACH, LEAST_SHARE_OF_EACH = 1.5, 1.5, 0.1


@dataclass(frozen=True)
class SexOptions:
    landmarks: int = 400
    cost: float = 50  # for each speaker
    copy_weight: float = 0.15

    def __post_init__(self) -> None:
        require_positive(self, "landmarks", "cost", "copy_weight")


def can_learn_sex(data: DataDir) -> bool:
    """Whether both sexes are left in training, whichever fold is held out."""
    sexes, folds = data.spk2gender, data.table("spk2fold")
    return all(len({folds.get(s) for s in sexes if sexes[s] == sex}) > 1 for sex in "mf")


class Sex(System):
    """An input holds `ChunkRows`, and the one target is FEMALE."""

    Options, by_sex = SexOptions, False
    training_modules = ("sklearn.linear_model",)

    def labels(self, data: DataDir, target: str) -> dict[str, float]:
        sexes = data.spk2gender
        return {utt: float(sexes[spk] == "f") for utt, spk in data.utt2spk.items() if spk in sexes}

    @cached_property
    def _landmarks(self) -> Landmarks:
        return Landmarks(self.weights)

    def _fit(self, batch: Batch) -> Weights:
        from sklearn.linear_model import LogisticRegression

        chunks = ChunkRows.of(batch.arrays())
        weights = batch.shares(self.options.copy_weight, chunks.utts, chunks.seconds)
        landmarks = Landmarks.draw(chunks.statistics, self.options.landmarks, self.seed)
        whitener = landmarks.whitener()
        model = LogisticRegression(C=self.options.cost, solver="newton-cholesky", tol=1e-3)
        features = landmarks.kernel(chunks.statistics) @ whitener
        model.fit(features.astype(float), batch.labels[FEMALE][chunks.utts], weights)
        return landmarks.weights | {"slopes": whitener @ model.coef_[0], "offset": model.intercept_}

    def _log_odds(self, chunks: ChunkRows) -> Array:
        kernel = self._landmarks.kernel(chunks.statistics)
        return kernel @ self.weights["slopes"] + self.weights["offset"]

    def predict(self, batch: Batch) -> Estimates:
        """The extra `both` is 1 if a fair share of the chunks is surely of each sex."""
        chunks = ChunkRows.of(batch.arrays())
        odds = self._log_odds(chunks)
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
