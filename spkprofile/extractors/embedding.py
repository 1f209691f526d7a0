"""One vector an utterance: from a pretrained encoder, or someone's own, such as x-vectors."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.paths import read_absolute
from spkprofile.errors import UserError
from spkprofile.extractors.base import Extractor, Mapped
from spkprofile.features.encoder import Encoder, EncoderOptions, uses_gpu
from spkprofile.features.encoder_cache import cached_graph, revision_of
from spkprofile.features.speech import Speech
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.weights import load_weights

PROBE_TOLERANCE = 0.01
_loading = threading.Lock()


@dataclass(frozen=True)
class EmbeddingOptions(EncoderOptions):
    encoder: str = ""  # a name on the hub, or a folder
    revision: str = ""  # the commit on the hub
    probe: tuple[float, ...] = ()
    size: int = 0  # of someone's own vectors


class Embedding(Extractor):
    """It is named after the system that it feeds, so a model can have several."""

    name, Options, has_own_step = "encoder", EmbeddingOptions, True
    device = "cpu"
    moved_to = ""  # a folder that holds the encoder
    _encoder: Encoder | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_encoder": None}  # a job on another machine loads its own

    def pin(self, device: str) -> None:
        """Settle the encoder's revision and weights, and have it ready in the cache."""
        name, _, revision = self.options.encoder.partition("@")
        if Path(self.options.encoder).is_dir():
            name, revision = self.options.encoder, ""
        self.options = replace(self.options, encoder=name, revision=revision_of(name, revision))
        probe = Encoder(self._graph(device)).probe
        self.options, self.device = replace(self.options, probe=tuple(probe)), device

    def _graph(self, device: str) -> Path:
        options, gpu = self.options, uses_gpu(device)
        name, quantise = self.moved_to or options.encoder, options.quantise and not gpu
        return cached_graph(name, options.revision, options.layers, quantise)

    def encoder(self) -> Encoder:
        """Only the first call is slow."""
        with _loading:
            if not self._encoder:
                wanted = self.options.encoder
                encoder = Encoder(self._graph(self.device), self.device)
                if not np.allclose(encoder.probe, self.options.probe, atol=PROBE_TOLERANCE):
                    raise UserError(f"{self.moved_to or wanted} is not the {wanted} that it needs.")
                self._encoder = encoder
            return self._encoder

    def extract(self, speech: Speech) -> Array:
        return self.encoder().embedding(speech.chunks, self.options.pooled_layers)

    @property
    def lacks(self) -> str:
        return "" if self.options.encoder else "embeddings"

    def supplied(self, data: DataDir, embeddings: Mapping[str, Path]) -> Mapping[str, Array]:
        if self.name not in embeddings:
            raise UserError(
                f"This model needs --embeddings {self.name}=SCP, with vectors of"
                f" {self.options.size}, as it was trained on."
            )
        return Mapped(vectors_in(embeddings[self.name]), lambda x: as_vector(x, self.options.size))

    @classmethod
    def files(cls, system: Path, train: DataDir) -> list[Path]:
        return [system / f"{system.name}.safetensors"]

    @classmethod
    def load(cls, system: Path, train: DataDir) -> Self:
        embedding = cls.restore(load_weights(*cls.files(system, train)))
        embedding.name = system.name
        return embedding


def vectors_in(scp: Path) -> ScpTable:
    """Kaldi's scripts name archives from the recipe's directory."""
    table = ScpTable(scp)
    table.entries = read_absolute(scp)
    return table


def as_vector(stored: Array, size: int = 0) -> Array:
    """Some programs store a vector as a matrix of one row."""
    vector = stored[0] if stored.shape[:-1] == (1,) else stored
    if vector.shape != (size or len(vector),):
        wanted = f"a vector of {size}" if size else "a vector"
        raise UserError(f"its embedding has the shape {vector.shape}, and should be {wanted}.")
    if not np.isfinite(vector).all():
        raise UserError("its embedding holds NaN or infinity.")
    return vector.astype(np.float32)


def named_table(text: str) -> tuple[str, Path]:
    """`NAME=SCP`, or an scp alone, which is named after its file."""
    name, equals, path = text.partition("=")
    if not equals or Path(text).exists():
        name, path = Path(text).stem, text
    return "_".join(name.split()), Path(path)
