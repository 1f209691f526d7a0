"""What every part of the benchmark is given: the speech, a folder, and how to time."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.race import Side, race
from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE
from spkprofile.audio.read import read_utterances
from spkprofile.errors import UserError
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.datadir import DataDir

CLIPS = 100
SPKPROFILE = (sys.executable, "-m", "spkprofile")


@dataclass(frozen=True)
class Bench:
    data: DataDir
    folder: Path
    cores: int
    rounds: int
    lengths: tuple[int, int]  # of the short and the long recording, in seconds
    recipe: tuple[str, ...] = ()  # options of run.sh that name a recipe and its corpus

    def race(self, *sides: Callable[[], object]) -> list[Side]:
        return race(*sides, rounds=self.rounds)

    def read(self, utts: list[str]) -> list[Array]:
        sources = self.data.sources()
        read = read_utterances({utt: sources[utt] for utt in utts}, RATE)
        return [samples for _, samples in read if isinstance(samples, np.ndarray)]

    @cached_property
    def clips(self) -> list[Array]:
        """Utterances spread evenly over the data."""
        utts = list(self.data.sources())
        return self.read(utts[:: -(-len(utts) // CLIPS)])

    @cached_property
    def clip_folder(self) -> Path:
        (self.folder / "clips").mkdir()
        for number, clip in enumerate(self.clips):
            self.wav(f"clips/{number}", clip)
        return self.folder / "clips"

    def speech(self, seconds: int, voices: int = 1) -> Array:
        """So many speakers, taking turns of an utterance each. Too little speech is repeated."""
        utt2spk = self.data.utt2spk
        speakers = sorted(set(utt2spk.values()))
        chosen = speakers[:: max(1, len(speakers) // voices)][:voices]
        own = [self.read([utt for utt in utt2spk if utt2spk[utt] == name]) for name in chosen]
        turns = [clip for each in zip(*own, strict=False) for clip in each]
        return np.resize(np.concatenate(turns), seconds * RATE)

    def wav(self, name: str, samples: Array) -> Path:
        soundfile.write(self.folder / f"{name}.wav", samples / FULL_SCALE, RATE, "PCM_16")
        return self.folder / f"{name}.wav"

    def spkprofile(self, command: str, *arguments: object) -> str:
        """What it prints. Its status is 1 if a row is empty, which callers judge themselves."""
        return output(*SPKPROFILE, command, f"--nj={self.cores}", *arguments, worst=1).decode()


def output(*command: object, worst: int = 0) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True, stdin=subprocess.DEVNULL)
    if not 0 <= done.returncode <= (worst if done.stdout else 0):
        said = done.stderr.decode(errors="replace")[-2000:]
        raise UserError(f"{' '.join(map(str, command))} failed:\n{said}")
    return done.stdout


def over(clips: list[Array], function: Callable[[Array], object]) -> Callable[[], object]:
    return lambda: [function(clip) for clip in clips]
