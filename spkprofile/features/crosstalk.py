"""Speech that a microphone picks up from the speaker at another."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkprofile.arrays import Array
from spkprofile.features.activity import SYLLABLE_FRAMES, Activity, nearby_max

LOUDER_DB = 3.0  # at least, on the speaker's own channel
COUPLING_QUANTILE, COUPLING_MARGIN_DB = 0.05, 12.0
TAPS = 1024  # of a leak's filter, which is centred: 32 ms either way
LEAST_WINDOWS, PASSES, CHANCE_SCORE = 15, 3, 3.0


def leak_filter(own: Array, other: Array) -> Array | None:
    """The filter by which `other` leaks into `own`, by weighted least squares. None if it does not.

    Each cell of the spectrogram weighs by how little else is in it. Two voices seldom share a cell,
    so the leak shows even while both speak.
    """
    if len(own) < LEAST_WINDOWS * TAPS:
        return None
    windows = sliding_window_view(np.array([own, other]), TAPS, axis=1)[:, :: TAPS // 2]
    heard, source = np.fft.rfft(windows * np.hanning(TAPS).astype(np.float32))
    source_power, response = np.abs(source) ** 2, np.zeros(heard.shape[1], heard.dtype)
    # Elsewhere, `other` may be hearing `own`.
    used = _around(np.abs(heard) ** 2) * 10 ** (2 * LOUDER_DB / 10) < _around(source_power)
    floor = 1e-9 * source_power.mean() + 1e-20
    for _ in range(PASSES):
        weights = used / (_around(np.abs(heard - response * source) ** 2) + floor)
        precision = (weights * source_power).sum(axis=0) + 1e-9
        response = (weights * heard * source.conj()).sum(axis=0) / precision
        # Squared standard scores. What chance could give is left alone.
        scores = _around((precision * np.abs(response) ** 2)[None])[0]
        response *= np.maximum(1 - CHANCE_SCORE / (scores + 1e-9), 0)
    if scores.mean() < CHANCE_SCORE:
        return None
    return np.fft.fftshift(np.fft.irfft(response)).astype(np.float32)


def _around(cells: Array) -> Array:
    """Each one's mean with its neighbours in frequency."""
    padded = np.pad(cells, ((0, 0), (2, 2)), "edge")
    return np.mean([padded[:, at : at + cells.shape[1]] for at in range(5)], axis=0)


def leaked(padded: Array, taps: Array) -> Array:
    """What the filter lets through of samples that have TAPS / 2 more at each end."""
    size, count = 8 * TAPS, len(padded) - TAPS
    blocks = sliding_window_view(np.pad(padded, (0, size)), size)[: count : size - TAPS]
    # Unless it scales by 1 / N, NumPy works in double precision.
    spectra = np.fft.rfft(blocks, norm="forward") * np.fft.rfft(size * taps, size)
    return np.fft.irfft(spectra)[:, TAPS:].ravel()[:count]


def crosstalk(channels: Sequence[Activity]) -> Array:
    """Whether each frame holds no more than what leaks from a louder channel: (channels, T).

    Levels alone would not do: a whole channel may be far quieter, and still have its own speaker.
    """
    levels = [nearby_max(each.rms, SYLLABLE_FRAMES) for each in channels]
    speech = [each.speech for each in channels]
    masks = np.zeros(np.shape(levels), bool)
    for own, other in permutations(range(len(channels)), 2):
        vowels = speech[other] & (2 * channels[other].rms > levels[other])
        if vowels.any():
            # The ratio is least while only the other speaks.
            ratios = channels[own].rms[vowels] / channels[other].rms[vowels]
            coupling = np.quantile(ratios, COUPLING_QUANTILE) * 10 ** (COUPLING_MARGIN_DB / 20)
            most = levels[other] * min(coupling, 10 ** (-LOUDER_DB / 20))
            masks[own] |= speech[other] & (levels[own] < most)
    return masks
