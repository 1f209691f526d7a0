"""Cutting a data directory's utterances short, by tables alone: no audio or features are copied.

Only ends are cut, so times within an utterance stay as they were.
"""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from spkprofile.arrays import Array
from spkprofile.kaldi.edit import PHONES, Tables

# These would be false of a cut utterance.
UNCUT_ONLY = ("text", "utt2dur", "utt2num_frames", "cmvn.scp")


def frames_holding(voiced: Array, count: int) -> int:
    """How many opening frames hold `count` voiced ones; all of them, if there are no more."""
    places = np.flatnonzero(voiced)
    return int(places[count - 1]) + 1 if len(places) > count else len(voiced)


def first_rows(entry: str, count: int) -> str:
    """The scp entry for the first `count` rows of another, which may have a range of its own."""
    place, first, columns = re.findall(r"^(.*?)(?:\[(\d*):?\d*(,[\d:]*)?\])?$", entry)[0]
    return f"{place}[{int(first or 0)}:{int(first or 0) + count - 1}{columns}]"


def shortened(
    tables: Tables, frames: Mapping[str, int], whole: Iterable[str], shift: float, overlap: float
) -> Tables:
    """The first `frames[utt]` of some utterances. A frame lasts `shift + overlap` seconds.

    Those that stay `whole` keep their entries, so what was computed from them can be used again.
    """
    short = tables.subset([*frames, *whole])
    for name in UNCUT_ONLY:
        short[name] = {}
    short["segments"] = short["segments"] or {utt: f"{utt} 0 -1" for utt in short["wav.scp"]}
    for utt, count in frames.items():
        seconds = count * shift + overlap
        for name in "feats.scp", "vad.scp":
            if utt in short[name]:
                short[name][utt] = first_rows(short[name][utt], count)
        if utt in short["segments"]:
            short["segments"][utt] = _cut_segment(short["segments"][utt], seconds)
        if utt in short[PHONES] and (lines := _cut_phones(short[PHONES].pop(utt), seconds)):
            short[PHONES][utt] = lines
    return short


def _cut_segment(segment: str, seconds: float) -> str:
    recording, start, end, *channel = segment.split()
    if float(end) == -1 or float(start) + seconds < float(end):
        end = f"{float(start) + seconds:.10g}"
    return " ".join([recording, start, end, *channel])


def _cut_phones(lines: str, seconds: float) -> str:
    kept = []
    for channel, start, duration, *rest in map(str.split, lines.split("\n")):
        if (left := min(float(duration), seconds - float(start))) > 0:
            kept.append(" ".join([channel, start, f"{left:.4f}", *rest]))
    return "\n".join(kept)


def cmvn_stats(features: Array) -> Array:
    """(T, D) -> (2, D + 1), as Kaldi's compute-cmvn-stats: sums and the count, then squares."""
    values = features.astype(float)
    return np.array([[*values.sum(axis=0), len(values)], [*(values**2).sum(axis=0), 0]])
