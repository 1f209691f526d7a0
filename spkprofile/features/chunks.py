"""Speech cut into chunks of about three seconds, each trimmed and brought to one level.

Features are computed a chunk at a time and averaged. So a recording of any length is made of
what the models saw in training, needs bounded memory, and gives the same answer at any volume.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.spectrum import powers
from spkprofile.errors import UserError
from spkprofile.features.pitch import LOW_RATE, Pitch, low_band, track_pitch
from spkprofile.features.windows import windows_at
from spkprofile.settings import require_positive

RATE = 16000
HOP = RATE // 100
MARGIN = 10  # hops of background kept on each side of the speech
LEAST_CONTRAST_DB = 6.0  # steady noise and tones vary less than this; speech never does
TAPER = np.hanning(642)[1:-1].astype(np.float32)  # 40 ms, which resolves a low voice's harmonics
POWER_FLOOR = np.float32(1e3)
MOST_HUM, HUM_EDGE_HZ = 0.2, (65, 90)  # a share of the variance; and where the filter rises

LEAST_VOICED_HOPS = 5
LEAST_VOICED_SHARE = 0.1  # of the loud hops
HELD_HOPS = 8
MOST_HELD = 0.9  # the usual likeness of spectra that far apart: notes last, and speech moves on
LEAST_SPEECH_SHARE = 0.25  # of an utterance's sound; less is music that happened to pass


@dataclass(frozen=True)
class ChunkOptions:
    """A saved model holds these, since its estimates depend on them."""

    chunk_seconds: float = 3.0
    level: float = 2000.0  # RMS of the loud hops, on the 16-bit scale
    speech_range_db: float = 30.0  # weak consonants lie about this far below the loudest vowel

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

    def heldness(self) -> float:
        """The median cosine between spectra below 4 kHz that lie HELD_HOPS apart."""
        spectra = np.sqrt(self.power[:, : len(TAPER) // 4])
        spectra /= np.sqrt(np.einsum("ij,ij->i", spectra, spectra))[:, None]
        likeness = np.einsum("ij,ij->i", spectra[HELD_HOPS:], spectra[:-HELD_HOPS])
        pairs = np.sort(likeness[self.loud[HELD_HOPS:] & self.loud[:-HELD_HOPS]])
        return float(pairs[len(pairs) // 2]) if len(pairs) else 1.0

    def is_speech(self) -> bool:
        enough = max(LEAST_VOICED_HOPS, LEAST_VOICED_SHARE * self.loud.sum())
        return bool(self.voiced.sum() >= enough) and self.heldness() < MOST_HELD


def cuts(length: int, size: int) -> list[slice]:
    """Runs of `size`. Less than half of that at the end joins the last."""
    starts = range(0, max(length - size // 2 + 1, 1), size)
    return [slice(*ends) for ends in pairwise([*starts, length])]


def speech_chunks(samples: Array, options: ChunkOptions) -> list[Chunk]:
    """The chunks of an utterance at RATE that hold speech. Raises NoSpeech if there are none."""
    grid = cuts(len(samples), round(options.chunk_seconds * RATE))
    sounds = [chunk for cut in grid if (chunk := trim_and_level(samples[cut], options))]
    speech = [chunk for chunk in sounds if chunk.is_speech()]
    if sum(p.seconds for p in speech) > LEAST_SPEECH_SHARE * sum(p.seconds for p in sounds):
        return speech
    if len(samples) < 3 * MARGIN * HOP:
        raise NoSpeech("too short to hold speech")
    if sounds:
        raise NoSpeech("no speech: it sounds like noise, tones or music")
    raise NoSpeech(f"no speech: {'only a steady sound' if np.ptp(samples) else 'digital silence'}")


def _means_and_variances(hops: Array) -> tuple[Array, Array]:
    means = np.einsum("ij->i", hops) / HOP
    centred = hops - means[:, None]
    return means, np.vecdot(centred, centred) / HOP


def _without_hum(samples: Array) -> Array:
    spectrum, hertz = np.fft.rfft(samples - samples.mean()), np.fft.rfftfreq(len(samples), 1 / RATE)
    kept = np.fft.irfft(spectrum * np.interp(hertz, HUM_EDGE_HZ, [0, 1]), len(samples))
    return kept.astype(np.float32)


def trim_and_level(samples: Array, options: ChunkOptions) -> Chunk | None:
    """None if nothing rises above a steady background."""
    hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    if len(hops) < MARGIN:
        return None
    means, variances = _means_and_variances(hops)
    # Mains hum or rumble that is as strong as the speech would hide its pauses and its pitch.
    slow = means.var()  # the means keep little of a voice
    if slow > MOST_HUM * (slow + variances.mean()):
        hops = _without_hum(hops.ravel()).reshape(hops.shape)
        means, variances = _means_and_variances(hops)
    power = np.convolve(variances, np.ones(3) / 3, "same")
    if not power.max() > 0:
        return None
    decibels = 10 * np.log10(np.maximum(power / power.max(), 1e-8))
    ranks = np.arange(len(hops)) / (len(hops) - 1)
    floor, top = np.interp([0.05, 0.98], ranks, np.sort(decibels))
    if top - floor < LEAST_CONTRAST_DB:
        return None
    loud = decibels > max(top - options.speech_range_db, floor + 0.3 * (top - floor))
    first, last = np.flatnonzero(loud)[[0, -1]]
    kept = slice(max(first - MARGIN, 0), last + 1 + MARGIN)
    speech = hops[kept].ravel() - means[kept].mean()
    gain = np.float32(options.level / np.sqrt(power[loud].mean()))
    return Chunk(speech * gain, loud[kept], float(top - floor), float(gain))
