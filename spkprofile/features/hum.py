"""Mains hum or rumble as strong as the speech would hide its pauses and its pitch."""

import numpy as np

from spkprofile.arrays import Array

MOST_HUM = 0.2  # a share of the variance
EDGE_HZ = 65, 90  # where the filter rises


def hop_moments(hops: Array) -> tuple[Array, Array]:
    """The mean and the variance of each row."""
    means = np.einsum("ij->i", hops) / hops.shape[1]
    centred = hops - means[:, None]
    return means, np.vecdot(centred, centred) / hops.shape[1]


def without_hum(samples: Array, rate: int) -> Array:
    """(T,) samples, high-pass filtered only if they need it."""
    hop = rate // 100
    # Where hops start decides whether their means show 50 Hz, so two starts are tried.
    if len(samples) < 2 * hop or not any(_hums(samples[at:], hop) for at in (0, hop // 2)):
        return samples
    spectrum, hertz = np.fft.rfft(samples - samples.mean()), np.fft.rfftfreq(len(samples), 1 / rate)
    kept = np.fft.irfft(spectrum * np.interp(hertz, EDGE_HZ, [0, 1]), len(samples))
    return kept.astype(np.float32)


def _hums(samples: Array, hop: int) -> bool:
    means, variances = hop_moments(samples[: len(samples) // hop * hop].reshape(-1, hop))
    slow = means.var()  # means over 10 ms keep little of a voice
    return bool(slow > MOST_HUM * (slow + variances.mean()))
