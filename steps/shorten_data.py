#!/usr/bin/env python3
"""Make copies of a data directory in which each utterance ends after 1, 2, 3 or 4 s of speech.

  steps/shorten_data.py data/test     writes data/test_1s ... and their list, data/test.shortened

Speech is counted by vad.scp. An utterance with less stays whole. The copies point into the
original's audio and features, so they take no room, and need no steps/make_mfcc.py.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spkprofile.arrays import Array
from spkprofile.cli.step import Parser, run, settings
from spkprofile.corpora.conditions import MOST_UTTS, SHORT, Condition, Copier
from spkprofile.corpora.framing import framing
from spkprofile.errors import NotApplicable, UserError
from spkprofile.kaldi.archives import ScpTable, load, write_entry
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.shorten import cmvn_stats, frames_holding, shortened
from spkprofile.settings import require_positive


@dataclass(frozen=True)
class ShortenOptions:
    seconds: tuple[float, ...] = (1, 2, 3, 4)
    most_utts: int = MOST_UTTS

    def __post_init__(self) -> None:
        require_positive(self, "seconds", "most_utts")


def voice_decisions(data: DataDir, utts: Sequence[str]) -> dict[str, Array]:
    """Those that can be read. The steps that use the original name the others."""
    vad, found = ScpTable(data / "vad.scp"), {}
    for utt in utts:
        with suppress(KeyError, UserError):
            if (voiced := vad[utt]).any():
                found[utt] = voiced
    return found


def write_cmvn(tables: Tables, ark: Path, final: Path) -> None:
    """The original's statistics would let in the speech that was cut off."""
    ark.parent.mkdir()
    with open(ark, "wb") as stream:
        for speaker, utts in tables.spk2utt().items():
            stats = []
            for utt in utts:
                with suppress(KeyError, UserError):
                    stats.append(cmvn_stats(load(tables["feats.scp"][utt])))
            if stats:
                offset = write_entry(stream, speaker, sum(stats[1:], stats[0]))
                tables["cmvn.scp"][speaker] = f"{final}:{offset}"


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", help="a data directory with feats.scp and vad.scp")
    parser.add_settings(ShortenOptions())
    args = parser.parse_args()
    data, options = DataDir(args.data), settings(args, ShortenOptions())
    if not data.has("vad.scp"):
        raise NotApplicable(f"{data / 'vad.scp'} is missing. Make it with steps/make_mfcc.py.")
    scps = ["wav.scp", "feats.scp", "vad.scp", "cmvn.scp"]
    copier = Copier("shortened", data, scps, {"options": options})
    if not copier.step.due():
        return
    with copier.step.staging() as out:
        tables, frames = copier.sample(options.most_utts), framing(data)
        shift = float(tables.side_files.get("frame_shift", frames.shift / frames.rate))
        overlap = (frames.length - frames.shift) / frames.rate if frames.snip_edges else 0
        voiced, copies = voice_decisions(data, list(tables["utt2spk"])), {}
        for seconds in sorted(set(options.seconds)):
            condition, count = Condition(data.name, SHORT, seconds), max(1, round(seconds / shift))
            kept = {utt: frames_holding(decisions, count) for utt, decisions in voiced.items()}
            if all(kept[utt] == len(voiced[utt]) for utt in kept):
                copier.step.note(f"{data.path}: no utterance has over {seconds:g} s of speech.")
                break
            copies[condition] = shortened(tables, kept, shift, overlap)
            if data.has("cmvn.scp"):
                ark = Path(condition.name, "cmvn.ark")
                write_cmvn(copies[condition], out / ark, copier.step.home.resolve() / ark)
        copier.write(out, copies)


if __name__ == "__main__":
    run(main)
