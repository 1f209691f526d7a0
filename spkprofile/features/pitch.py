"""Fundamental frequency and voicing from the autocorrelation, corrected for its window."""

from functools import cache
from typing import NamedTuple

import numpy as np
import soxr

from spkprofile.arrays import Array
from spkprofile.features.windows import blocks, power_spectra

LOW_RATE = 4000  # the lowest few harmonics are enough
TAPER = np.hanning(186)[1:-1].astype(np.float32)  # 46 ms: three periods of the lowest voice
LAG_STEP = 1 / 8000
LAGS = np.arange(12, 125) * LAG_STEP  # 65 to 615 Hz, and a neighbour at each end
OCTAVES = np.log2(LAGS[1:-1]).astype(np.float32)
TOP_HZ = 1400

VOICED_STRENGTH, CLEAR_STRENGTH = 0.65, 0.75
SILENT_POWER = 1e-3  # of the loudest frames'
OCTAVE_COST = 0.06  # a periodic signal repeats at twice its period too
STRAY_COST = 0.35  # an octave, once further than FREE_OCTAVES from the voice's usual period
FREE_OCTAVES = 0.4
BLOCK = 600


class Pitch(NamedTuple):
    f0: Array  # Hz; 0 where unvoiced
    strength: Array  # the normalised autocorrelation at the best period, from 0 to 1


def low_band(samples: Array, rate: int) -> Array:
    """The samples at LOW_RATE, for a caller that will track them more than once."""
    return soxr.resample(np.asarray(samples, np.float32), rate, LOW_RATE, "LQ")


def track_pitch(samples: Array, rate: int, times: Array) -> Pitch:
    """Pitch at each of `times` (s, rising). The level of the recording does not matter."""
    f0, strength, power = np.zeros((3, len(times)), np.float32)
    if len(times):
        low = samples if rate == LOW_RATE else low_band(samples, rate)
        for block in blocks(len(times), BLOCK):
            spectra = power_spectra(low, LOW_RATE, times[block], TAPER)
            correlation, power[block] = _autocorrelation(spectra, LOW_RATE, TAPER)
            f0[block], strength[block] = _best_periods(correlation, power[block])
        loud = np.sort(power)[-1 - len(power) // 50]
        f0[(strength < VOICED_STRENGTH) | (power <= SILENT_POWER * loud)] = 0
    return Pitch(f0, strength)


def usual_pitch(spectra: Array, rate: int, taper: Array) -> float:
    """A rough median f0 from power spectra already at hand, or 0 if none is clearly voiced."""
    correlation, power = _autocorrelation(spectra, rate, taper)
    best = _usual_lag(correlation, _peak_scores(correlation), power)
    return 0.0 if best is None else float(1 / LAGS[best + 1])


@cache
def _to_lags(rate: int, bins: int, taper: bytes) -> Array:
    """The matrix from a spectrum's low bins to lags [0, *LAGS], undoing the taper's decay."""
    hz = np.linspace(0, rate / 2, bins)
    cosines = np.cos(2 * np.pi * np.outer(hz, [0, *LAGS]))
    taper_power = np.abs(np.fft.rfft(np.frombuffer(taper, np.float32), 2 * bins - 2)) ** 2
    taper_power[0] /= 2
    decay = taper_power @ cosines / taper_power.sum()
    decay[decay < 0.3] = np.inf  # such lags are too long for this taper
    # Without the tilt, a strong F1 makes its own period look like the voice's.
    band = np.interp(hz, [30, 70, 1000, TOP_HZ], [0, 1, 1, 0]) / (1 + (hz / 400) ** 2)
    return (band[:, None] * cosines / decay)[hz < TOP_HZ].astype(np.float32)


def _autocorrelation(spectra: Array, rate: int, taper: Array) -> tuple[Array, Array]:
    """The normalised autocorrelation at LAGS, (T, len(LAGS)), and the power, (T,)."""
    to_lags = _to_lags(rate, spectra.shape[1], taper.tobytes())
    lagged = spectra[:, : len(to_lags)] @ to_lags
    return lagged[:, 1:] / np.maximum(lagged[:, :1], 1e-20), lagged[:, 0]


def _peak_scores(correlation: Array) -> Array:
    """How good a period each inner lag is. Any peak beats any slope."""
    # Flat, since NumPy is slow on short rows. What crosses from one row to the next is cut off.
    flat = correlation.ravel()
    scores, inner = np.minimum(flat, 1), flat[1:-1]
    scores[1:-1] += 4 * ((inner > flat[:-2]) & (inner >= flat[2:])).astype(np.float32)
    return scores.reshape(correlation.shape)[:, 1:-1] - OCTAVE_COST * OCTAVES


def _usual_lag(correlation: Array, scores: Array, power: Array) -> int | None:
    """The median of the best inner lags of the loud, clearly voiced frames."""
    best = scores.argmax(axis=1)
    strength = correlation[np.arange(len(best)), best + 1]
    clear = best[(strength > CLEAR_STRENGTH) & (power > 10 * SILENT_POWER * power.max())]
    return int(np.sort(clear)[len(clear) // 2]) if len(clear) else None


def _best_periods(correlation: Array, power: Array) -> tuple[Array, Array]:
    """f0 and strength of each row's best peak, preferring those near the voice's usual one."""
    scores = _peak_scores(correlation)
    if (usual := _usual_lag(correlation, scores, power)) is not None:
        scores -= STRAY_COST * np.maximum(np.abs(OCTAVES - OCTAVES[usual]) - FREE_OCTAVES, 0)
    rows, best = np.arange(len(scores)), scores.argmax(axis=1)
    before, peak, after = (correlation[rows, best + step] for step in range(3))
    shift = ((after - before) / (2 * np.maximum(2 * peak - before - after, 1e-9))).clip(-1, 1)
    height = np.clip(peak + (after - before) * shift / 4, 0, 1)
    return 1 / (LAGS[best + 1] + shift * LAG_STEP), height * ((peak > before) & (peak >= after))
