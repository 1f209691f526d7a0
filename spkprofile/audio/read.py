"""Samples from files and data directories, as float32 on the 16-bit integer scale."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import soxr

from spkprofile.arrays import Array
from spkprofile.audio.pcm import read_plain_wav
from spkprofile.audio.recording import Recording, open_entry, open_file
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import Source

AUDIO_SUFFIXES = frozenset(
    {".wav", ".sph", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"}
    | {".w64", ".m4a", ".mp4", ".aac", ".wma", ".webm", ".mka", ".amr", ".3gp"}
    | {".aifc", ".m4b", ".mp2", ".ac3", ".ape", ".wv", ".spx", ".weba", ".awb", ".3ga", ".3gpp"}
    | {".mov", ".mkv", ".m4v", ".avi", ".flv", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".ogv"}
    | {".3g2", ".asf", ".vob", ".mxf", ".ts", ".f4v", ".mpga", ".m4r", ".wave", ".bwf", ".rf64"}
)
MAX_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AudioInfo:
    rate: int
    channels: int
    seconds: float


def audio_info(entry: str) -> AudioInfo:
    """For a wav.scp entry. A command has to be run to find out."""
    with open_entry(entry) as recording:
        return AudioInfo(recording.rate, recording.channels, recording.seconds)


def read_audio(path: Path | str) -> tuple[Array, int]:
    """A whole file: (T, channels), and its rate."""
    with open_file(path) as recording:
        return recording.read(), recording.rate


def stream_audio(path: Path | str, seconds: float) -> Iterator[tuple[Array, int]]:
    """A file in consecutive blocks of (T, channels), each with the rate."""
    with open_file(path) as recording:
        size = max(1, round(seconds * recording.rate))
        for start in range(0, recording.length, size):
            block = recording.read(start, start + size)
            if len(block):
                yield block, recording.rate


def read_utterances(
    sources: Mapping[str, Source], rate: int
) -> Iterator[tuple[str, Array | UserError]]:
    """Each utterance's (T,) samples at `rate`, or why it cannot be read, in the order given."""
    for entry, group in groupby(sources, key=lambda utt: sources[utt].entry):
        utts = list(group)
        whole = len(utts) == 1 and sources[utts[0]] == Source(entry)
        if whole and (samples := read_plain_wav(entry, rate)) is not None:
            yield utts[0], samples
            continue
        try:
            with open_entry(entry) as recording:
                for utt in utts:
                    yield utt, _read_source(recording, sources[utt], rate)
                for note in recording.notes:
                    log.warning("%s: %s.", entry, note)
        except UserError as error:  # only opening raises
            yield from ((utt, error) for utt in utts)


def _read_source(recording: Recording, source: Source, rate: int) -> Array | UserError:
    name, seconds = recording.name, recording.seconds
    end = seconds if source.end is None else source.end
    if source.channel >= recording.channels:
        return UserError(f"{name}: has no channel {source.channel} (the first is 0).")
    if not recording.length:
        return UserError(f"{name}: holds no samples.")
    if source.start >= seconds or end > seconds + MAX_OVERSHOOT_SECONDS:
        return UserError(f"{name}: ends at {seconds:.2f} s, before {source.start:g}-{end:g} s.")
    try:
        samples = recording.read(round(source.start * recording.rate), round(end * recording.rate))
    except UserError as error:
        return error
    return resample(np.ascontiguousarray(samples[:, source.channel]), recording.rate, rate)


def resample(samples: Array, rate: float, new_rate: float) -> Array:
    """Along the first axis of (T,) or (T, channels)."""
    samples = np.asarray(samples, dtype=np.float32)
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)
