"""An exported model's inputs, measured by the code that measured them for training."""

import json
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import resample
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable, sample_of
from spkprofile.extractors.supervector import MIXTURES, Mixtures
from spkprofile.extractors.ubm import Ubm
from spkprofile.features.chunks import RATE
from spkprofile.features.encoder import ENCODER, Encoder, EncoderOptions, vector_of
from spkprofile.features.frames import STATIC, prepare_frames
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.speech import Speech, facts_of_frames
from spkprofile.features.vad import VadOptions, voice_activity
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.settings import from_json, read_settings
from spkprofile.systems.members import FROM_MFCC

Measures = dict[str, Array]  # "facts", and the input of each member that can have one
PROBE_TOLERANCE = 0.01
# Kaldi's voice activity depends on the level, so audio far from any usual one is levelled first.
USUAL_GAINS = (0.1, 20.0)


class FrontEnd:
    """`reads` names the inputs. Those that audio cannot give come from a directory's tables."""

    def __init__(self, folder: Path, reads: Collection[str], device: str, encoder: str) -> None:
        self.reads, self._device, self._encoder_name = set(reads), device, encoder
        self._encoder: Encoder | None = None
        self.hears = bool(self.reads - {*FROM_MFCC, "embedding"})
        if "supervector" in reads:
            self._mixtures = Mixtures.load(folder / MIXTURES)
        self._ubm = Ubm.load(folder) if self.reads & {*FROM_MFCC} else None
        if self._ubm and self.hears:
            self._mfcc = read_settings(MfccOptions(), folder / "mfcc.conf")
            self._vad = read_settings(VadOptions(), folder / "vad.conf")
        self._about = json.loads((folder / ENCODER).read_bytes()) if "embedding" in reads else {}

    @property
    def runs_encoder(self) -> bool:
        return "name" in self._about

    def require_only_audio(self) -> None:
        if not self.hears or "size" in self._about:
            wanted = "embeddings" if self.hears else "Kaldi features"
            raise UserError(
                f"This model was trained on your own {wanted}, which it cannot make from audio."
                " Give steps/decode.py a data directory that has them."
            )

    def load_encoder(self) -> Encoder | None:
        """The model's encoder, if it runs one. Only the first call is slow."""
        if self.runs_encoder and not self._encoder:
            name, options = self._encoder_name or self._about["name"], self._about["options"]
            encoder = Encoder(name, from_json(EncoderOptions, options), self._device)
            if not np.allclose(encoder.probe(), self._about["probe"], atol=PROBE_TOLERANCE):
                raise UserError(f"{name} is not the {self._about['name']} that the model needs.")
            self._encoder = encoder
        return self._encoder

    def measure(self, samples: Array, rate: int) -> Measures:
        """Of (T,) samples on the 16-bit scale. Raises NoSpeech."""
        speech = Speech(resample(samples, rate, RATE))
        measures = {"facts": speech.facts()}
        if "voice" in self.reads:
            measures["voice"] = speech.voice()
        if "supervector" in self.reads:
            measures["supervector"] = self._mixtures.supervector(speech.analyses)
        if "vowels" in self.reads:
            measures["vowels"] = speech.vowels()
        if encoder := self.load_encoder():
            measures["embedding"] = encoder(speech.chunks)
        if self._ubm:
            gain = min(chunk.gain for chunk in speech.chunks)
            if not USUAL_GAINS[0] < gain < USUAL_GAINS[1]:
                samples = samples * np.float32(gain)
            features = Mfcc(self._mfcc)(resample(samples, rate, self._mfcc.rate))
            if (voiced := voice_activity(features, self._vad)).any():
                frames = prepare_frames(features, voiced, self._ubm.frame_options)
                measures |= self._of_frames(frames, prepare_frames(features, voiced, STATIC))
        return measures

    def _of_frames(self, frames: Array, static: Array) -> Measures:
        assert self._ubm
        every = {
            "fstat": self._ubm.gmm.first_order_stats(frames),
            "frames": frames,
            "static": static,
        }
        return {name: value for name, value in every.items() if name in self.reads}

    def stored(self, data: DataDir, embeddings: Path | None) -> Callable[[str], Measures]:
        """A reader of the measures that are not made from audio. Other features are refused."""
        size = self._about.get("size")
        if bool(size) != bool(embeddings):
            raise UserError(
                f"This model needs --embeddings SCP, with vectors of {size}, as it was trained on."
                if size
                else "This model was not trained on supplied vectors. Drop --embeddings."
            )
        vectors = ScpTable(embeddings) if embeddings else {}
        tables = []
        if self._ubm and not self.hears:
            tables = [FrameTable(data, options) for options in (self._ubm.frame_options, STATIC)]
            self._ubm.require_fit(np.vstack(sample_of(tables[0])), data / "feats.scp")
        vad = {} if self.hears else ScpTable(data / "vad.scp")

        def read(utt: str) -> Measures:
            measures = {"embedding": vector_of(vectors, utt, size)} if size else {}
            if not self.hears:
                if utt not in vad or (tables and utt not in tables[0]):
                    raise UserError("it is not in both feats.scp and vad.scp.")
                measures["facts"] = facts_of_frames(vad[utt])
            return measures | (self._of_frames(*(each[utt] for each in tables)) if tables else {})

        return read
