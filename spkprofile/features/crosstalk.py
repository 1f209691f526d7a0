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
LEAST_WINDOWS, LEAST_COHERENCE = 15, 0.2


def leak_filter(own: Array, other: Array) -> Array | None:
    """The filter by which `other` leaks into `own`, by weighted least squares. None if it does not.

    A window weighs by how quiet `own` is in it, so that its own speaker hardly counts.
    """
    windows = np.array([own, other])[:, : len(own) // TAPS * TAPS].reshape(2, -1, TAPS)
    own_power, other_power = windows.var(axis=2)
    used = (own_power > 0) & (own_power * 10 ** (2 * LOUDER_DB / 10) < other_power)
    if used.sum() < LEAST_WINDOWS:
        return None
    weighted = windows[:, used] / np.sqrt(own_power[used, None]) * np.hanning(TAPS)
    heard, source = np.fft.rfft(weighted)
    cross, power = np.vecdot(source.T, heard.T), np.vecdot(source.T, source.T).real
    response = cross / (power + 1e-9 * power.mean())
    if np.vdot(response, cross).real < LEAST_COHERENCE * np.vdot(heard, heard).real:
        return None
    return np.fft.fftshift(np.fft.irfft(response)).astype(np.float32)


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
