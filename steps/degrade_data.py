#!/usr/bin/env python3
"""Make copies of a data directory with white noise added, and through a telephone band.

  steps/degrade_data.py data/test     writes data/test_snr20 ... data/test_telephone,
                                      and their list, data/test.degraded

The copies have audio of their own, and need steps/make_mfcc.py.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from spkprofile.arrays import Array
from spkprofile.audio.degrade import add_noise, generator_for, telephone_band
from spkprofile.audio.read import read_utterances
from spkprofile.audio.recording import file_entry
from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.corpora.conditions import MOST_UTTS, NOISE, TELEPHONE, Condition, Copier
from spkprofile.corpora.framing import framing
from spkprofile.errors import NotApplicable, UserError
from spkprofile.kaldi.datadir import DataDir, Source
from spkprofile.kaldi.edit import Tables, key_kind
from spkprofile.runner.extract import BLOCK, account_for
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs
from spkprofile.settings import require_positive

LOUDEST = np.iinfo(np.int16).max


@dataclass(frozen=True)
class DegradeOptions:
    snrs: tuple[float, ...] = (20, 10, 0)  # dB
    most_utts: int = MOST_UTTS

    def __post_init__(self) -> None:
        require_positive(self, "most_utts")


@dataclass(frozen=True)
class Recorder:
    """Writes a block of utterances end to end, as one recording in each condition."""

    conditions: Sequence[Condition]
    rate: int
    seed: int
    out: Path

    def path(self, condition: Condition, recording: str) -> Path:
        return Path(condition.name, "audio", f"{recording}.wav")

    def record(self, recording: str, sources: Mapping[str, Source]) -> dict[str, str | UserError]:
        """Each utterance's line for `segments`, or why it cannot be read."""
        segments: dict[str, str | UserError] = {}
        with ExitStack() as stack:
            files = {c: stack.enter_context(self._open(c, recording)) for c in self.conditions}
            end = 0
            for utt, samples in read_utterances(sources, self.rate):
                if isinstance(samples, UserError):
                    segments[utt] = samples
                    continue
                for condition, file in files.items():
                    file.write(self._degraded(utt, samples, condition))
                start, end = end, end + len(samples)
                segments[utt] = f"{recording} {start / self.rate:.7f} {end / self.rate:.7f}"
        return segments

    def _open(self, condition: Condition, recording: str) -> soundfile.SoundFile:
        path = self.out / self.path(condition, recording)
        path.parent.mkdir(parents=True, exist_ok=True)
        return soundfile.SoundFile(path, "w", self.rate, 1, "PCM_16")

    def _degraded(self, utt: str, samples: Array, condition: Condition) -> Array:
        if condition.kind == NOISE:
            samples = add_noise(samples, condition.amount, generator_for(utt, self.seed))
        else:
            samples = telephone_band(samples, self.rate)
        # Clipping would be a second kind of damage.
        scale = LOUDEST / np.abs(samples).max(initial=LOUDEST)
        return np.rint(samples * scale).astype(np.int16)


def copy_with(tables: Tables, segments: dict[str, str], files: Mapping[str, Path]) -> Tables:
    copy = tables.subset(segments)
    copy.side_files = {}
    for name in [name for name in copy if key_kind(name) == "reco"]:
        del copy[name]
    copy["segments"] = segments
    copy["wav.scp"] = {recording: file_entry(path) for recording, path in files.items()}
    return copy


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", help="a data directory with wav.scp")
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(DegradeOptions())
    args = parser.parse_args()
    data, options, jobs = DataDir(args.data), settings(args, DegradeOptions()), runner(args)
    if Step("mfcc", data.path, [], products=["feats.scp"]).supplied():
        raise NotApplicable(f"{data / 'feats.scp'} is your own, and cannot be made for a copy.")
    sources = data.sources()
    copier = Copier("degraded", data, ["wav.scp"], {"options": options, "seed": args.seed})
    step = copier.step
    if not step.due():
        return
    conditions = [Condition(data.name, NOISE, snr) for snr in dict.fromkeys(options.snrs)]
    conditions.append(Condition(data.name, TELEPHONE))
    with step.staging() as out:
        tables = copier.sample(options.most_utts)
        utts = [utt for utt in tables["utt2spk"] if utt in sources]
        blocks = [
            (
                f"part{first // BLOCK:05d}",
                {utt: sources[utt] for utt in utts[first : first + BLOCK]},
            )
            for first in range(0, len(utts), BLOCK)
        ]
        recorder = Recorder(conditions, framing(data).rate, args.seed, out)
        parts = jobs.map(
            lambda share: {u: x for block in share for u, x in recorder.record(*block).items()},
            jobs.split(blocks),
            step.log_path,
            Needs(modules=("torchaudio",)),
        )
        results = {utt: result for part in parts for utt, result in part.items()}
        segments = {utt: line for utt, line in results.items() if isinstance(line, str)}
        lost = {utt: str(why) for utt, why in results.items() if utt not in segments}
        account_for(lost, len(utts), data.path)
        recordings, home = {line.split()[0] for line in segments.values()}, step.home.resolve()
        files = {c: {r: home / recorder.path(c, r) for r in recordings} for c in conditions}
        copier.write(out, {c: copy_with(tables, segments, files[c]) for c in conditions})


if __name__ == "__main__":
    run(main)
