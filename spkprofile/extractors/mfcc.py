"""What the papers' systems read: stages 1 to 3, for one utterance."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import resample
from spkprofile.extractors.base import Extractor, Mapped
from spkprofile.extractors.frame_table import FrameTable, sample_of
from spkprofile.extractors.ubm import Ubm
from spkprofile.features.frames import STATIC, FrameOptions, prepare_frames
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.speech import Speech
from spkprofile.features.vad import VadOptions, voice_activity
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.gmm import DiagGmm
from spkprofile.runner.fingerprints import Step
from spkprofile.settings import read_settings


@dataclass(frozen=True)
class KaldiOptions(MfccOptions, VadOptions, FrameOptions):
    from_audio: bool = True  # or the features were someone's own
    # Kaldi's voice activity depends on the level, so audio far from any usual one is levelled.
    usual_gains: tuple[float, ...] = (0.1, 20.0)


def _features(speech: Speech, options: KaldiOptions) -> tuple[Array, Array]:
    samples, gain = speech.samples, min(chunk.gain for chunk in speech.chunks)
    if not options.usual_gains[0] < gain < options.usual_gains[1]:
        samples = samples * np.float32(gain)
    features, energy = Mfcc(options).with_energy(resample(samples, speech.rate, options.rate))
    return features, voice_activity(energy, options)


class Frames(Extractor):
    """The voiced frames, as the UBM takes them. The weights are the UBM's."""

    name, Options, has_own_step = "frames", KaldiOptions, True

    @cached_property
    def ubm(self) -> Ubm:
        return Ubm(DiagGmm(**self.weights), self.options)

    def frame_options(self) -> FrameOptions:
        return self.options

    def of_frames(self, frames: Array) -> Array:
        return frames

    def extract(self, speech: Speech) -> Array | None:
        features, voiced = speech.shared(_features, self.options)
        frames = prepare_frames(features, voiced, self.frame_options())
        return self.of_frames(frames) if len(frames) else None

    @property
    def lacks(self) -> str:
        return "" if self.options.from_audio else "Kaldi features"

    def supplied(self, data: DataDir, embeddings: Mapping[str, Path]) -> Mapping[str, Array]:
        self.ubm.require_fit(
            np.vstack(sample_of(FrameTable(data, self.options))), data / "feats.scp"
        )
        return Mapped(FrameTable(data, self.frame_options()), self.of_frames)

    @classmethod
    def files(cls, system: Path, train: DataDir) -> list[Path]:
        return [*Ubm.files(system.parent / "ubm"), train / "mfcc.conf", train / "vad.conf"]

    @classmethod
    def load(cls, system: Path, train: DataDir) -> Self:
        supplied = any(
            Step("mfcc", train.path, [], products=[table]).supplied()
            for table in ("feats.scp", "vad.scp")
        )
        return cls.read(system.parent / "ubm", None if supplied else train.path)

    @classmethod
    def read(cls, ubm_folder: Path, conf_folder: Path | None) -> Self:
        ubm = Ubm.load(ubm_folder)
        settings: dict[str, Any] = asdict(ubm.frame_options) | {"from_audio": False}
        # A speaker's statistics cannot be had from one utterance.
        by_speaker = ubm.frame_options.normalise == "speaker"
        if conf_folder and (conf_folder / "mfcc.conf").exists() and not by_speaker:
            settings |= asdict(read_settings(MfccOptions(), conf_folder / "mfcc.conf"))
            settings |= asdict(read_settings(VadOptions(), conf_folder / "vad.conf"))
            settings["from_audio"] = True
        return cls(KaldiOptions(**settings), asdict(ubm.gmm))


class StaticFrames(Frames):
    name = "static"

    def frame_options(self) -> FrameOptions:
        return STATIC


class FirstOrderStats(Frames):
    name = "fstat"

    def of_frames(self, frames: Array) -> Array:
        return self.ubm.gmm.first_order_stats(frames)
