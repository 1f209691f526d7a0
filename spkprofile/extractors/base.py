"""The interface of every extractor: `fit`, `extract`, `save` and `load`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from spkprofile.arrays import Array
from spkprofile.features.speech import Speech
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.weights import Stored, Weights, load_weights, save_weights
from spkprofile.settings import from_json

SHARED_FOLDER = "voice"  # in exp/: the extractors that steps/make_voice.py runs in one pass


@dataclass(frozen=True)
class NoOptions:
    pass


class Mapped(Mapping[str, Array]):
    """A table whose entries go through a function as they are read."""

    def __init__(self, table: Mapping[str, Array], function: Callable[[Array], Array]) -> None:
        self._table, self._function = table, function

    def __getitem__(self, utt: str) -> Array:
        return self._function(self._table[utt])

    def __contains__(self, utt: object) -> bool:
        return utt in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


class Extractor(ABC):
    """From speech to what a system reads. Its output depends on `options` and `weights` alone."""

    name: str  # of its table and its file
    Options: ClassVar[type] = NoOptions
    has_own_step: ClassVar[bool] = False
    needs_fit: ClassVar[bool] = False

    def __init__(self, options: Any = None, weights: Weights | None = None) -> None:
        self.options = options or self.Options()
        self.weights = weights or {}

    def fit(self, speeches: Iterable[Speech], seed: int) -> None:  # noqa: B027
        """Set `weights`, if `needs_fit`."""

    @abstractmethod
    def extract(self, speech: Speech) -> Array | None:
        """A vector or a matrix, or None if there is nothing to measure. Threads may share it."""

    @property
    def lacks(self) -> str:
        """What it must be given with each utterance, if audio will not do."""
        return ""

    def supplied(self, data: DataDir, embeddings: Mapping[str, Path]) -> Mapping[str, Array]:
        """Its outputs by utterance, if it `lacks` something. A bad entry raises UserError."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        save_weights(folder / f"{self.name}.safetensors", self.weights, asdict(self.options))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        return cls(from_json(cls.Options, stored.description), stored.weights)

    @classmethod
    def files(cls, system: Path, train: DataDir) -> list[Path]:
        """Where a recipe keeps it, given the folder and the data of a system that it fed."""
        return [system.parent / SHARED_FOLDER / f"{cls.name}.safetensors"]

    @classmethod
    def load(cls, system: Path, train: DataDir) -> Self:
        """From its `files`. One that learns nothing need not have been run."""
        (path,) = cls.files(system, train)
        return cls.restore(load_weights(path)) if cls.needs_fit or path.exists() else cls()
