"""The probability that a voice is female: kernel logistic regression on its statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.kernel import Landmarks
from spkprofile.models.weights import Weights
from spkprofile.settings import require_positive
from spkprofile.systems.base import Batch, Estimates
from spkprofile.systems.both_sexes import BothSexes, OneCohort

FEMALE = "female"
SURE_LOG_ODDS, LEAST_SECONDS_OF_EACH, LEAST_SHARE_OF_EACH = 1.5, 1.5, 0.1


@dataclass(frozen=True)
class SexOptions:
    landmarks: int = 400
    cost: float = 50  # for each speaker
    copy_weight: float = 0.15

    def __post_init__(self) -> None:
        require_positive(self, "landmarks", "cost", "copy_weight")


class SexLabelled(OneCohort):
    """A data directory whose one target is spk2gender, as 0 or 1."""

    def labels(self, target: str) -> dict[str, float]:
        sexes = self.spk2gender
        return {utt: float(sexes[spk] == "f") for utt, spk in self.utt2spk.items() if spk in sexes}


def can_learn_sex(data: DataDir) -> bool:
    """Whether both sexes are left in training, whichever fold is held out."""
    sexes, folds = data.spk2gender, data.table("spk2fold")
    return all(len({folds.get(s) for s in sexes if sexes[s] == sex}) > 1 for sex in "mf")


def probability(log_odds: Array, seconds: Array) -> float:
    """For several chunks of one voice. They err together, so their evidence is averaged."""
    return float(1 + np.tanh(log_odds @ seconds / seconds.sum() / 2)) / 2


def holds_both_sexes(log_odds: Array, seconds: Array) -> bool:
    """Whether a fair share of the chunks is surely of each."""
    least = max(LEAST_SECONDS_OF_EACH, LEAST_SHARE_OF_EACH * seconds.sum())
    return all(seconds[sign * log_odds > SURE_LOG_ODDS].sum() >= least for sign in (-1, 1))


class Sex(BothSexes):
    """An input is `voice_statistics` for each chunk."""

    Options = SexOptions
    training_modules = ("sklearn.linear_model",)

    @cached_property
    def _landmarks(self) -> Landmarks:
        return Landmarks(self.weights)

    def _fit(self, batch: Batch) -> Weights:
        from sklearn.linear_model import LogisticRegression

        parts = list(batch.arrays())
        rows, utts = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(p) for p in parts])
        weights = self.origins.weights(batch.speakers[utts], rows[:, 0], self.options.copy_weight)
        landmarks = Landmarks.draw(rows[:, 1:], self.options.landmarks, self.seed)
        whitener = landmarks.whitener()
        model = LogisticRegression(C=self.options.cost, solver="newton-cholesky", tol=1e-3)
        features = landmarks.likeness(rows[:, 1:]) @ whitener
        model.fit(features.astype(float), batch.labels[FEMALE][utts], weights)
        return landmarks.weights | {"slopes": whitener @ model.coef_[0], "offset": model.intercept_}

    def log_odds(self, rows: Array) -> Array:
        """For each chunk."""
        likeness = self._landmarks.likeness(rows[:, 1:])
        return likeness @ self.weights["slopes"] + self.weights["offset"]

    def predict(self, batch: Batch) -> Estimates:
        utts = [(self.log_odds(rows), rows[:, 0]) for rows in batch.arrays()]
        speakers = (
            np.hstack([utts[row] for row in np.flatnonzero(batch.speaker_index == speaker)])
            for speaker in range(len(batch.speaker_ids))
        )
        utt, spk = (np.array([[probability(*e)] for e in level]) for level in (utts, speakers))
        return Estimates(utt, spk)
