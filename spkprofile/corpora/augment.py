"""A training directory with worse copies of some utterances: short, noisy and telephone-band.

A copy poses as another speaker, as in Kaldi, and is in its original's fold. So systems learn
from the copies, and their out-of-fold errors on them calibrate the intervals.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from spkprofile.arrays import Array
from spkprofile.audio.degrade import add_noise, generator_for, telephone_band
from spkprofile.audio.read import read_utterances
from spkprofile.audio.recording import FULL_SCALE, file_entry
from spkprofile.errors import UserError
from spkprofile.features.chunks import RATE
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import Tables, combine, key_kind, table_paths
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Runner
from spkprofile.settings import require, require_positive
from spkprofile.systems.both_sexes import COPIES

KINDS = {"short": "{:g} s clips", "noisy": "{:g} dB SNR", "telephone": "telephone band"}
NOT_COPIED = ("spk2utt", "utt2spk", "utt2uniq", "utt2dur", "utt2num_frames")


@dataclass(frozen=True)
class AugmentOptions:
    utts_a_speaker: int = 4  # of each kind
    most_utts: int = 3000  # of each kind
    # A speaker's copies take these values in turn.
    seconds: tuple[float, ...] = (1, 0.6, 1.5, 0.8)
    snr: tuple[float, ...] = (10, 5, 16, 10)  # dB

    def __post_init__(self) -> None:
        require_positive(self, "utts_a_speaker", "most_utts", "seconds")
        require(bool(self.snr), "--snr needs a value")

    def amount(self, kind: str, rank: int) -> float:
        values = self.snr if kind == "noisy" else self.seconds
        return values[(rank - 1) % len(values)]


@dataclass(frozen=True)
class Copy:
    kind: str
    source: str
    rank: int

    @property
    def utt(self) -> str:
        return f"{self.kind}-{self.source}"


def choose_copies(spk2utt: dict[str, list[str]], options: AugmentOptions) -> list[Copy]:
    """By a hash of the id, so that the choice moves with neither the seed nor other speakers."""
    copies = []
    for kind in KINDS:

        def lot(utt: str, kind: str = kind) -> int:
            return zlib.crc32(f"{utt} {kind}".encode())

        ranked = [
            Copy(kind, utt, rank)
            for utts in spk2utt.values()
            for rank, utt in enumerate(sorted(utts, key=lot)[: options.utts_a_speaker], 1)
        ]
        copies += sorted(ranked, key=lambda c: (c.rank, lot(c.source)))[: options.most_utts]
    return sorted(copies, key=lambda copy: copy.source)


def degraded(copy: Copy, samples: Array, options: AugmentOptions, seed: int) -> Array:
    random, amount = generator_for(copy.utt, seed), options.amount(copy.kind, copy.rank)
    if copy.kind == "telephone":
        return telephone_band(samples, RATE)
    if copy.kind == "noisy":
        return add_noise(samples, amount, random)
    length = int(amount * RATE)
    # From the middle third: recordings often start and end in silence.
    start = max(0, int(random.uniform(1 / 3, 2 / 3) * len(samples)) - length // 2)
    return samples[start : start + length]


def _tables_of(copies: dict[Copy, Path], original: Tables, options: AugmentOptions) -> Tables:
    tables = Tables()
    for copy, path in copies.items():
        speaker = original["utt2spk"][copy.source]
        posing_as = f"{copy.kind}-{speaker}"
        tables["utt2spk"][copy.utt], tables["wav.scp"][copy.utt] = posing_as, file_entry(path)
        words = KINDS[copy.kind].format(options.amount(copy.kind, copy.rank))
        tables[COPIES][copy.utt] = f"{copy.rank} {words}"
        for name, table in original.items():
            old, new = (speaker, posing_as) if key_kind(name) == "spk" else (copy.source, copy.utt)
            if name.startswith(("spk2", "utt2")) and name not in NOT_COPIED and old in table:
                tables[name][new] = table[old]
    return tables


def ranks_of(data: DataDir) -> dict[str, int]:
    return {utt: int(text.split()[0]) for utt, text in data.table(COPIES).items()}


def first_copies(data: DataDir) -> dict[str, str]:
    """Each speaker's first copy of each kind, which every system hears, in words."""
    return {utt: text[2:] for utt, text in data.table(COPIES).items() if text.startswith("1 ")}


def _is_kept(table: str) -> bool:
    """Features and transcripts stay behind, so that they cannot make the copies stale."""
    about_speech = table.startswith(("spk2", "utt2")) and table not in NOT_COPIED
    return about_speech or table in ("utt2spk", "wav.scp", "segments")


def augment(data: DataDir, home: Path, options: AugmentOptions, seed: int, jobs: Runner) -> None:
    """With no audio there are no copies, and `home` holds the original's speakers and labels."""
    files = [path for path in table_paths(data.path) if _is_kept(path.name)]
    step = Step("augment", home, files, {"options": options, "seed": seed})
    if not step.due():
        return
    original = Tables()
    original.update({path.name: data.table(path.name) for path in files})
    sources = data.sources() if data.has("wav.scp") else {}
    audible = original.subset(sources).spk2utt()
    with step.staging() as out:
        (out / "audio").mkdir()

        def record(share: Sequence[tuple[int, Copy]]) -> dict[Copy, Path]:
            paths = {}
            audio = read_utterances({c.source: sources[c.source] for _, c in share}, RATE)
            runs = groupby(share, lambda numbered: numbered[1].source)
            for (_, samples), (_, run) in zip(audio, runs, strict=True):
                if isinstance(samples, UserError):
                    continue  # it is named when features are made
                for number, copy in run:
                    wave = degraded(copy, samples, options, seed)
                    wave = wave * (FULL_SCALE / 2 / np.abs(wave).max(initial=1e-9))
                    name = Path("audio", f"{number}.wav")
                    soundfile.write(out / name, np.rint(wave).astype(np.int16), RATE)
                    paths[copy] = home.resolve() / name
            return paths

        shares = jobs.split(list(enumerate(choose_copies(audible, options))))
        parts = jobs.map(record, shares, step.log_path, Needs(modules=("torchaudio",)))
        paths = {copy: path for part in parts for copy, path in part.items()}
        copies = _tables_of(paths, original, options)
        combine({str(data.path): original, "the copies": copies}).write(out)
