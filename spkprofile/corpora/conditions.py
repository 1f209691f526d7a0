"""The harder conditions that speech is copied into: for training, and other ones for scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from spkprofile.arrays import Array
from spkprofile.audio import degrade
from spkprofile.audio.read import read_utterances, resample
from spkprofile.audio.recording import open_file
from spkprofile.corpora.corpus import find_files, find_recordings
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir, Source

CONDITION = "condition"
SHORT, NOISE, TELEPHONE = "short", "noise", "telephone"
HELD_OUT_EVERY = 4  # of a folder's noises


@dataclass(frozen=True)
class Condition:
    """What was done to a copy of a set, as its table `condition` records."""

    source: str  # the name of the set that was copied
    kind: str
    amount: float = 0  # seconds of speech, or the signal-to-noise ratio in dB

    @classmethod
    def of(cls, data: DataDir) -> Condition | None:
        """None unless `data` is a copy."""
        table = data.table(CONDITION)
        try:
            return cls(table["source"], table["kind"], float(table["amount"])) if table else None
        except KeyError, ValueError:
            raise UserError(f"{data / CONDITION} needs a source, a kind and an amount.") from None

    @property
    def name(self) -> str:
        suffixes = {SHORT: f"{self.amount:g}s", NOISE: f"snr{self.amount:g}"}
        return f"{self.source}_{suffixes.get(self.kind, self.kind)}"


def original_of(data: DataDir) -> DataDir | None:
    """The set that `data` is a copy of, if that is still beside it."""
    condition = Condition.of(data)
    path = condition and data.path.resolve().with_name(condition.source)
    return DataDir(path) if path and path.is_dir() else None


def noises_in(folders: Sequence[Path], held_out: bool) -> list[list[Path]]:
    """Each folder's recordings: those for training, or else the few that are kept for scoring."""
    lists = []
    for folder in folders:
        if not (files := sorted(find_recordings(find_files(folder)))):
            raise UserError(f"--noise {folder}: it holds no recordings.")
        kept = set(files[::HELD_OUT_EVERY] if len(files) > 1 else [])
        lists.append([path for path in files if (path in kept) == held_out])
    return [files for files in lists if files]


@dataclass(frozen=True)
class Scene:
    """What a degradation has to hand."""

    rate: int
    rng: Generator
    snr: float
    noises: Sequence[Sequence[Path]] = ()  # by folder
    talkers: Sequence[Source] = ()  # for babble

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def microphone(self, samples: Array) -> Array:
        return degrade.equalised(samples, self.rate, self.rng.uniform(0, 4), self.rng)

    def room(self, samples: Array, rt60: float, direct_db: float) -> Array:
        response = degrade.room_response(self.rate, rt60, direct_db, self.rng)
        return degrade.reverberated(samples, response)

    def sometimes_afar(self, samples: Array) -> Array:
        """As through a laptop, in a small room."""
        if not self.chance(0.25):
            return samples
        return self.room(samples, self.rng.uniform(0.15, 0.6), self.rng.uniform(-2, 12))

    def hiss(self, length: int) -> Array:
        """Of any colour but white, which is kept for scoring."""
        noise = degrade.coloured_noise(length, self.rate, self.rng.uniform(-7, 0), self.rng)
        return degrade.equalised(noise, self.rate, 4, self.rng)

    def recorded(self, length: int, speed: float = 1) -> Array:
        files = self.noises[int(self.rng.integers(len(self.noises)))]
        with open_file(files[int(self.rng.integers(len(files)))]) as recording:
            count = int(length * speed * recording.rate / self.rate) + 1
            start = int(self.rng.integers(max(1, recording.length - count)))
            noise = recording.read(start, start + count)[:, 0]
            return resample(noise, speed * recording.rate, self.rate)

    def babble(self, length: int) -> Array:
        chosen = self.rng.choice(len(self.talkers), self.rng.integers(4, 8))
        voices = read_utterances({str(n): self.talkers[n] for n in chosen}, self.rate)
        babble = np.zeros(length, np.float32)
        for _, voice in voices:
            if not isinstance(voice, UserError) and voice.std():
                babble += (
                    np.resize(np.roll(voice, self.rng.integers(len(voice))), length) / voice.std()
                )
        return babble


def _room(samples: Array, scene: Scene) -> Array:
    samples = scene.room(samples, scene.rng.uniform(0.2, 1), scene.rng.uniform(-10, 6))
    samples = scene.microphone(samples)
    return degrade.with_noise(samples, scene.hiss(len(samples)), scene.rng.uniform(18, 65))


def _noise(samples: Array, scene: Scene) -> Array:
    snr, samples = scene.snr, scene.sometimes_afar(samples)
    if scene.noises and scene.chance(0.65):
        # A change of speed makes a few tunes stand for many.
        noise = scene.recorded(len(samples), speed=2 ** scene.rng.uniform(-0.6, 0.6))
    elif scene.talkers and scene.chance(0.35):
        noise, snr = scene.babble(len(samples)), snr + 5  # or it would be as much their voice
    else:
        noise = scene.hiss(len(samples))
    return degrade.with_noise(scene.microphone(samples), noise, snr)


def _telephone(samples: Array, scene: Scene) -> Array:
    rng = scene.rng
    if scene.chance(0.45):  # otherwise it keeps the lowest band, as a plain 8 kHz file does
        low, high = rng.uniform(150, 350), rng.uniform(3200, 3800)
        samples = degrade.band_limited(scene.microphone(samples), scene.rate, low, high)
    if scene.chance(0.25):
        samples = degrade.with_noise(samples, scene.hiss(len(samples)), rng.uniform(12, 35))
    codec = rng.choice(["mu-law", "A-law", "GSM"], p=[0.35, 0.15, 0.5])
    return degrade.through_telephone(samples, scene.rate, codec, rng.uniform(-20, -1))


def _clipping(samples: Array, scene: Scene) -> Array:
    samples = scene.microphone(samples) if scene.chance(0.5) else samples
    return degrade.clipped(samples, scene.rng.uniform(6, 28))


def _media(samples: Array, scene: Scene) -> Array:
    rng, samples = scene.rng, scene.sometimes_afar(samples)
    samples = scene.microphone(samples) if scene.chance(0.5) else samples
    rates = {"MP3": [16, 16, 24, 32], "Opus": [8, 12, 16], "AAC": [16, 24]}  # kbit/s
    codec = rng.choice(list(rates), p=[0.65, 0.25, 0.1])
    return degrade.compressed(samples, scene.rate, codec, int(rng.choice(rates[codec])))


def _white_noise(samples: Array, scene: Scene) -> Array:
    return degrade.with_noise(samples, scene.rng.standard_normal(len(samples)), scene.snr)


def _statistical_room(samples: Array, scene: Scene) -> Array:
    """Polack's model: white noise that falls 60 dB in 0.5 s, as loud as the direct sound."""
    times = np.arange(scene.rate // 2) / scene.rate
    tail = scene.rng.standard_normal(len(times)) * 10 ** (-6 * times)
    return degrade.reverberated(samples, (times == 0) + tail / np.linalg.norm(tail))


Degradation = Callable[[Array, Scene], Array]
FOR_TRAINING: dict[str, Degradation] = {
    SHORT: lambda samples, _: samples,
    "room": _room,
    NOISE: _noise,
    TELEPHONE: _telephone,
    "clipping": _clipping,
    "media": _media,
}
# None of these noises, rooms, codecs or settings is among those above.
RECORDED_NOISE = "recorded_noise"
FOR_SCORING: dict[str, Degradation] = {
    NOISE: _white_noise,
    RECORDED_NOISE: lambda x, scene: degrade.with_noise(x, scene.recorded(len(x)), 10),
    TELEPHONE: lambda x, scene: degrade.through_telephone(
        degrade.band_limited(x, scene.rate, *degrade.TELEPHONE_BAND), scene.rate, "ADPCM"
    ),
    "room": _statistical_room,
    "clipping": lambda x, _: (3 * x.std() * np.tanh(x / (x.std() + 1e-9))).astype(np.float32),
}
