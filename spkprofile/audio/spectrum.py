"""Power spectra, and the bandwidth that they show."""

from functools import cache

import numpy as np

from spkprofile.arrays import Array

NARROWBAND_DROP_DB = 30.0
MOST_WINDOWS = 2000


def powers(windows: Array, taper: Array) -> Array:
    """(T, N) in single precision, which are overwritten -> (T, N // 2 + 1)."""
    # Unless it scales by 1 / N, NumPy works in double precision. SciPy's FFT is slow to import.
    windows *= taper * np.float32(windows.shape[1])
    spectra = np.fft.rfft(windows, norm="forward")
    squares = np.square(spectra.view(np.float32), out=spectra.view(np.float32)).ravel()
    return (squares[::2] + squares[1::2]).reshape(spectra.shape)


@cache
def _band_means(rate: int) -> tuple[Array, Array]:
    """A taper, and the weights (bins, 2) that average a band below 4 kHz and one above."""
    size = rate // 32
    hertz = np.fft.rfftfreq(size, 1 / rate)[:, None]
    bands = (hertz > [2000, 4400]) & (hertz < [3400, min(6500, 0.45 * rate)])
    return np.blackman(size).astype(np.float32), (bands / bands.sum(axis=0)).astype(np.float32)


def is_narrowband(samples: Array, rate: int) -> bool:
    """Whether (T,) samples are telephone-band: sampled at about 8 kHz, now or at some time."""
    if rate < 11_000:
        return True
    taper, bands = _band_means(rate)
    windows = samples[: len(samples) // len(taper) * len(taper)].reshape(-1, len(taper))
    windows = windows[:: 1 + len(windows) // MOST_WINDOWS].astype(np.float32)
    below, above = np.einsum("ij->j", powers(windows, taper)) @ bands
    # Speech falls off gently across 4 kHz, and a band limit is a cliff.
    return bool(above * 10 ** (NARROWBAND_DROP_DB / 10) < below)
