"""The interface that every system implements: `fit`, `predict`, `save` and `load`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.origins import Origins
from spkprofile.extractors.base import NoOptions
from spkprofile.features.speech import Facts
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.models.weights import Stored, Weights, load_weights, save_weights
from spkprofile.settings import from_json

# Extras that widen intervals. Each is about 0 for usual speech.
NOVELTY = "novelty"  # how unlike the training set's it is
SPREAD = "spread"  # the log of how many values it leaves open


@dataclass(frozen=True)
class Batch:
    """Some utterances. `inputs` may hold others too, and may read from disk."""

    utts: Array  # (N,) ids
    speakers: Array  # (N,) ids
    inputs: Mapping[str, Array]
    labels: Mapping[str, Array] = field(default_factory=dict)  # (N,) a target; NaN if unknown
    sex_group: str = EVERYONE  # the sex group whose model it is for
    origins: Origins = field(default_factory=Origins)
    facts: Mapping[str, Facts] = field(default_factory=dict)  # if the driver was given them

    @classmethod
    def of(cls, inputs: Sequence[Array], sex_group: str = EVERYONE) -> Batch:
        """One speaker's unlabelled utterances, in memory."""
        named = {str(number): array for number, array in enumerate(inputs)}
        return cls(
            np.array(list(named)), np.full(len(named), "speaker"), named, sex_group=sex_group
        )

    def __len__(self) -> int:
        return len(self.utts)

    def __getitem__(self, rows: Array | slice) -> Batch:
        labels = {target: values[rows] for target, values in self.labels.items()}
        return replace(self, utts=self.utts[rows], speakers=self.speakers[rows], labels=labels)

    def arrays(self) -> Iterator[Array]:
        return (self.inputs[utt] for utt in self.utts.tolist())

    def thinned(self, most_rows: int) -> Batch:
        """Every so many utterances, so that their matrices have at most about `most_rows` rows."""
        usual = np.mean([len(array) for array in self[:: 1 + len(self) // 100].arrays()])
        return self[:: 1 + int(usual * len(self)) // most_rows]

    def matrix(self) -> Array:
        """Inputs that are vectors, as (N, D)."""
        row = np.dtype((np.float32, len(self.inputs[str(self.utts[0])])))
        return np.fromiter(self.arrays(), row, len(self))

    @cached_property
    def speaker_ids(self) -> Array:
        """(S,), sorted: the order of all speaker-level rows."""
        return np.unique(self.speakers)

    @cached_property
    def speaker_index(self) -> Array:
        """(N,): each utterance's row in `speaker_ids`."""
        return np.searchsorted(self.speaker_ids, self.speakers)

    @property
    def sexes(self) -> Array:
        """(N,): `m`, `f`, or `all` where it is not known."""
        return np.array([self.origins.sexes.get(s, self.sex_group) for s in self.speakers.tolist()])

    @property
    def signs(self) -> Array:
        """(N,): -1 for a man, 1 for a woman, and otherwise 0."""
        sexes = self.sexes
        return (sexes == "f").astype(int) - (sexes == "m")

    @property
    def seconds(self) -> Array:
        return np.array([self.facts[utt].seconds for utt in self.utts.tolist()])

    @property
    def people(self) -> Array:
        """(N,): as `speakers`, but a degraded copy is its original."""
        return np.array([self.origins.people.get(s, s) for s in self.speakers.tolist()])

    @property
    def corpora(self) -> Array:
        return np.array([self.origins.corpora.get(s, "") for s in self.speakers.tolist()])

    @property
    def are_copies(self) -> Array:
        return np.array([s in self.origins.copies for s in self.speakers.tolist()], bool)

    def shares(self, copy_weight: float, utts: Array, seconds: Array) -> Array:
        """Weights for rows of speech, each from one of `utts`. A speaker's add up to 1."""
        index = self.speaker_index[utts]
        shares = seconds / np.bincount(index, seconds)[index]
        return shares * np.where(self.are_copies[utts], copy_weight, 1)

    def speaker_means(self, values: Array) -> Array:
        """(N, ...) -> (S, ...), over the values that are not NaN."""
        known = ~np.isnan(values)
        sums, counts = np.zeros((2, len(self.speaker_ids), *values.shape[1:]))
        np.add.at(sums, self.speaker_index, np.where(known, values, 0))
        np.add.at(counts, self.speaker_index, known)
        return sums / np.where(counts > 0, counts, np.nan)


class Head(NamedTuple):
    """One output of a system: a target, and one of the system's variants."""

    target: str
    variant: Any = None  # any JSON value, such as the SVR's C


@dataclass(frozen=True)
class Estimates:
    """One column a head, with NaN where there is no estimate."""

    utt: Array  # (N, H)
    spk: Array | None = None  # (S, H); by default, the mean of the speaker's utterances
    extras: Mapping[str, Estimates] = field(default_factory=dict)  # such as a confidence

    def by_speaker(self, batch: Batch) -> Array:
        return batch.speaker_means(self.utt) if self.spk is None else self.spk


class System(ABC):
    """A method, and once fitted a model. All that it learns is in `weights`."""

    Options: ClassVar[type] = NoOptions
    by_sex: ClassVar[bool] = True  # a model for each sex; or one for both, told `batch.signs`
    pools: ClassVar[bool] = False  # whether `combined` should take its `spk`, not average its `utt`
    # The driver keeps the variant with the least out-of-fold error: "utt" RMSE or "spk" MAE.
    judged_by: ClassVar[str] = "utt"
    # Slow imports, which local jobs then share.
    training_modules: ClassVar[tuple[str, ...]] = ()
    decoding_modules: ClassVar[tuple[str, ...]] = ()

    def __init__(self, options: Any = None, seed: int = 0) -> None:
        self.options = options or self.Options()
        self.seed = seed
        self.heads: list[Head] = []
        self.weights: Weights = {}
        # Set by the driver, and not saved.
        self.device = "cpu"
        self.scratch: Path | None = None  # for checkpoints

    @property
    def sources(self) -> Sequence[str]:
        """If it has no extractor of its own, the systems whose extractors it shares."""
        return ()

    @staticmethod
    def input_of(outputs: Sequence[Array]) -> Array:
        """From those of its extractors, for one utterance."""
        return outputs[0]

    def labels(self, data: DataDir, target: str) -> dict[str, float]:
        """By utterance."""
        return data.labels(target)

    def variants(self, batch: Batch, target: str) -> Sequence[Any]:
        """The settings to choose among. They are fitted together, so they can share work."""
        return [None]

    def fit(self, batch: Batch, heads: Sequence[Head]) -> Self:
        """Each head's target must have a label somewhere in `batch`."""
        self.heads = list(heads)
        self.weights = self._fit(batch)
        return self

    @abstractmethod
    def _fit(self, batch: Batch) -> Weights:
        """The weights for `self.heads`."""

    @abstractmethod
    def predict(self, batch: Batch) -> Estimates:
        """A speaker's utterances are always in one batch."""

    def save(self, path: Path) -> None:
        save_weights(path, self.weights, {"options": asdict(self.options), "heads": self.heads})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.restore(load_weights(path))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        weights, description = stored
        system = cls(from_json(cls.Options, description["options"]))
        system.heads = [Head(*head) for head in description["heads"]]
        system.weights = weights
        return system


def load_models[Kind: System](
    kind: type[Kind], folder: Path, device: str = "cpu"
) -> dict[str, Kind]:
    """The models that the driver trained in `folder`, by sex group."""
    models = {path.stem: kind.load(path) for path in sorted(folder.glob("model/*.safetensors"))}
    for model in models.values():
        model.device = device
    return models


class Mean(System):
    """The estimate that uses no audio: the mean over the training speakers of one sex."""

    def _fit(self, batch: Batch) -> Weights:
        speakers = (batch.speaker_means(batch.labels[head.target]) for head in self.heads)
        return {"means": np.array([np.nanmean(values) for values in speakers])}

    def predict(self, batch: Batch) -> Estimates:
        return Estimates(np.tile(self.weights["means"], (len(batch), 1)))
