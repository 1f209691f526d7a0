"""An exported model's extractors: the same objects that made its training data."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.extractors.base import Extractor
from spkprofile.extractors.embedding import Embedding
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.features.chunks import Chunk, ChunkOptions
from spkprofile.features.speech import Speech
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir

Measures = dict[str, Array]  # of one utterance, by extractor


class FrontEnd:
    def __init__(
        self, facts: SpeechFacts, extractors: Mapping[str, Extractor], device: str, encoder: str
    ) -> None:
        self._facts, self.chunk_options = facts, facts.options
        self._of_audio = {name: each for name, each in extractors.items() if not each.lacks}
        self._supplied = {name: each for name, each in extractors.items() if each.lacks}
        self._encoders = [each for each in self._of_audio.values() if isinstance(each, Embedding)]
        self.takes_audio, self.runs_encoder = bool(self._of_audio), bool(self._encoders)
        for embedding in self._encoders:
            embedding.device, embedding.moved_to = device, encoder

    def require_only_audio(self) -> None:
        for extractor in self._supplied.values():
            raise UserError(
                f"This model was trained on your own {extractor.lacks}, which it cannot make from"
                " audio. Give steps/decode.py a data directory that has them."
            )

    def load_encoder(self) -> None:
        """Now, rather than for the first utterance."""
        for embedding in self._encoders:
            embedding.encoder()

    def measure(self, samples: Array, rate: int, chunks: Sequence[Chunk] | None = None) -> Measures:
        """Of (T,) samples on the 16-bit scale, whose chunks may be known. Raises NoSpeech."""
        options: ChunkOptions = self.chunk_options
        speech = Speech(samples, rate, chunks) if chunks else Speech.find(samples, rate, options)
        extractors = {self._facts.name: self._facts, **self._of_audio}
        outputs = {name: extractor.extract(speech) for name, extractor in extractors.items()}
        return {name: output for name, output in outputs.items() if output is not None}

    def stored(self, data: DataDir, embeddings: Mapping[str, Path]) -> Callable[[str], Measures]:
        """A reader of the measures that are not made from audio. Other features are refused."""
        wanted = [name for name, each in self._supplied.items() if isinstance(each, Embedding)]
        if embeddings and not wanted:
            raise UserError("This model was not trained on supplied vectors. Drop --embeddings.")
        if len(wanted) == len(embeddings) == 1:
            embeddings = dict(zip(wanted, embeddings.values(), strict=True))
        tables = {name: each.supplied(data, embeddings) for name, each in self._supplied.items()}
        vad = {} if self.takes_audio else ScpTable(data / "vad.scp")

        def read(utt: str) -> Measures:
            for name, table in tables.items():
                if utt not in table:
                    raise UserError(f"it is not among the {self._supplied[name].lacks}.")
            measures = {name: table[utt] for name, table in tables.items()}
            if not self.takes_audio:
                if utt not in vad:
                    raise UserError("it is not in vad.scp.")
                measures[self._facts.name] = np.array(self._facts.of_frames(vad[utt]))
            return measures

        return read
