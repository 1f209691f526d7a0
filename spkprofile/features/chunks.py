"""The speech found in an utterance, joined and cut into chunks of about three seconds at one level.

Features are computed a chunk at a time and averaged. So a recording of any length is made of
what the models saw in training, needs bounded memory, and gives the same answer at any volume.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.spans import Joined, Reader, read_spans
from spkprofile.audio.spectrum import powers
from spkprofile.errors import UserError
from spkprofile.features.activity import FRAME, RATE, Activity, spans_of
from spkprofile.features.hum import hop_moments, without_hum
from spkprofile.features.pitch import LOW_RATE, Pitch, low_band, track_pitch
from spkprofile.features.windows import windows_at
from spkprofile.settings import require_positive

HOP = RATE // 100
MARGIN = 10  # hops of background kept on each side of the speech
TAPER = np.hanning(642)[1:-1].astype(np.float32)  # 40 ms, which resolves a low voice's harmonics
POWER_FLOOR = np.float32(1e3)
LEAST_VOICED_HOPS = 5  # the statistics of a voice need some


@dataclass(frozen=True)
class ChunkOptions:
    """A saved model holds these, since its estimates depend on them."""

    chunk_seconds: float = 3.0
    level: float = 2000.0  # RMS of the loud hops, on the 16-bit scale
    speech_range_db: float = 30.0  # weak consonants lie about this far below the loudest vowel
    pause_seconds: float = 1.0  # a longer pause is left out

    def __post_init__(self) -> None:
        require_positive(self, "chunk_seconds", "level", "speech_range_db")


class NoSpeech(UserError):
    """The audio can be read, but nobody speaks in it."""


@dataclass(frozen=True)
class Chunk:
    samples: Array
    loud: Array  # (T,): for each 10 ms, whether it stands out from the background
    contrast_db: float  # between the speech and the background
    gain: float  # that brought it to the level
    start: float  # in the input, in seconds. Long pauses between these two are left out.
    end: float

    @cached_property
    def seconds(self) -> float:
        return float(self.loud.sum()) * HOP / RATE

    @cached_property
    def times(self) -> Array:
        return (np.arange(len(self.loud)) + 0.5) * HOP / RATE

    @cached_property
    def power(self) -> Array:
        """(T, bins)."""
        power = powers(windows_at(self.samples, RATE, self.times, len(TAPER)), TAPER)
        return np.add(power, POWER_FLOOR, out=power)

    @cached_property
    def low_band(self) -> Array:
        return low_band(self.samples, RATE)

    @cached_property
    def pitch(self) -> Pitch:
        """(T,) each, and 0 outside the loud hops."""
        whole = np.zeros((2, len(self.loud)), np.float32)
        whole[:, self.loud] = track_pitch(self.low_band, LOW_RATE, self.times[self.loud])
        return Pitch(*whole)

    @cached_property
    def voiced(self) -> Array:
        return self.pitch.f0 > 0


def speech_chunks(samples: Array, options: ChunkOptions) -> list[Chunk]:
    """The chunks of an utterance at RATE that hold speech. Raises NoSpeech if there are none."""
    samples = without_hum(samples, RATE)  # before any cut, where its phase would jump
    activity = Activity.of(samples)
    spans = spans_of(activity.main_speech(options.pause_seconds), len(samples))
    if not len(spans):
        raise no_speech(activity)
    groups = Joined(spans).split(options.chunk_seconds * RATE)
    return cut_chunks(lambda start, stop: samples[start:stop], groups, options)


def no_speech(activity: Activity) -> NoSpeech:
    if len(activity.rms) * FRAME < 3 * MARGIN * HOP:
        return NoSpeech("too short to hold speech")
    sound = "it sounds like noise, tones or music" if activity.rms.any() else "digital silence"
    return NoSpeech(f"no speech: {sound}")


def cut_chunks(read: Reader, groups: Iterable[Array], options: ChunkOptions) -> list[Chunk]:
    """One from each group of spans that has a voice in it. Raises NoSpeech if none has."""
    chunks = []
    for spans in groups:
        start, end = int(spans[0, 0]) / RATE, int(spans[-1, 1]) / RATE
        if chunk := voiced_chunk(read_spans(read, spans), start, end, options):
            chunks.append(chunk)
    if not chunks:
        raise NoSpeech("no voiced speech: it is whispered, or drowned by noise")
    return chunks


def voiced_chunk(samples: Array, start: float, end: float, options: ChunkOptions) -> Chunk | None:
    """Speech trimmed and brought to the level. None if too little of it is voiced."""
    hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    if len(hops) < MARGIN:
        return None
    hops = without_hum(hops.ravel(), RATE).reshape(hops.shape)
    means, variances = hop_moments(hops)
    power = np.convolve(variances, np.ones(3) / 3, "same")
    if not power.max() > 0:
        return None
    decibels = 10 * np.log10(np.maximum(power / power.max(), 1e-8))
    ranks = np.arange(len(hops)) / (len(hops) - 1)
    floor, top = np.interp([0.05, 0.98], ranks, np.sort(decibels))
    loud = decibels >= max(top - options.speech_range_db, floor + 0.3 * (top - floor))
    first, last = np.flatnonzero(loud)[[0, -1]]
    kept = slice(max(first - MARGIN, 0), last + 1 + MARGIN)
    speech = hops[kept].ravel() - means[kept].mean()
    gain = np.float32(options.level / np.sqrt(power[loud].mean()))
    chunk = Chunk(speech * gain, loud[kept], float(top - floor), float(gain), start, end)
    return chunk if chunk.voiced.sum() >= LEAST_VOICED_HOPS else None
