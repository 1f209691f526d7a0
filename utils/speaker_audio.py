"""Speakers' audio, for training the speaker embedding and for judging what finds them."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import read_utterances
from spkprofile.errors import UserError
from spkprofile.features.activity import RATE
from spkprofile.kaldi.datadir import DataDir


def tenth_of(speaker: str) -> int:
    return zlib.crc32(speaker.encode()) % 10


def is_held_out(speaker: str) -> bool:
    """From the embedding's training. Tenth 0 chose the clustering's settings; 1 chose nothing."""
    return tenth_of(speaker) < 2


def speakers_audio(
    data: DataDir, wanted: Callable[[str], bool], most_seconds: float
) -> Iterator[tuple[str, Array]]:
    """Each speaker's utterances at RATE, joined."""
    sources, spk2utt = data.sources(), defaultdict(list)
    for utt, speaker in data.utt2spk.items():
        spk2utt[speaker].append(utt)
    for speaker in filter(wanted, spk2utt):
        parts = []
        for _, samples in read_utterances({utt: sources[utt] for utt in spk2utt[speaker]}, RATE):
            if not isinstance(samples, UserError):
                parts.append(samples)
            if sum(map(len, parts)) > most_seconds * RATE:
                break
        if parts:
            yield speaker, np.concatenate(parts)[: round(most_seconds * RATE)]
