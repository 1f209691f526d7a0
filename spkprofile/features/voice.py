"""Statistics of pitch, voice quality and the spectrum, with no normalisation but of level."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.chunks import RATE, TAPER, Chunk
from spkprofile.features.mfcc import MfccOptions, liftered_dct, mel_bank

# The top of the band is left out: codecs and resamplers each treat it in their own way.
BANDS = MfccOptions(num_mel_bins=48, num_ceps=24, low_freq=40, high_freq=7200, cepstral_lifter=0)
WIDE_BANDS = MfccOptions(num_mel_bins=14, num_ceps=1, low_freq=0, high_freq=7000)
QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
PITCH_BINS = np.linspace(6.2, 8.8, 14, dtype=np.float32)  # log2 Hz: 74 to 446
PITCH_BIN_WIDTH = 0.2
HARMONICS = np.arange(1, 13, dtype=np.float32)
CHANGE_HOPS = (1, 3, 8)
CORRELATED_CEPSTRA = 14
PAIRS = np.tri(CORRELATED_CEPSTRA, k=-1, dtype=bool)


@cache
def _matrices() -> tuple[Array, Array]:
    """The narrow bands beside the wide ones, which are means; and the former's DCT."""
    wide = mel_bank(WIDE_BANDS, len(TAPER))
    banks = np.hstack([mel_bank(BANDS, len(TAPER)), wide / wide.sum(axis=0)], dtype=np.float32)
    used = np.flatnonzero(banks.any(axis=1))[-1] + 1
    return banks[:used], liftered_dct(BANDS).astype(np.float32)


@dataclass(frozen=True)
class Analysis:
    """What several features share: a row for each of the chunk's hops."""

    chunk: Chunk
    bands: Array
    cepstra: Array
    flatness: Array  # of each wide band: in negative logs: high for harmonics, 0 for breath

    @classmethod
    def of(cls, chunk: Chunk) -> "Analysis":
        banks, dct = _matrices()
        power = chunk.power[:, : len(banks)]
        logs = np.log(power @ banks)
        bands = logs[:, : len(dct)]
        flatness = logs[:, len(dct) :] - np.log(power) @ banks[:, len(dct) :]
        return cls(chunk, bands, bands @ dct, flatness)


def voice_statistics(analysis: Analysis) -> Array:
    """The chunk's seconds of speech, then some 400 statistics."""
    chunk = analysis.chunk
    parts = [np.array([chunk.seconds]), *_spectrum(analysis), *_pitch(chunk), *_quality(analysis)]
    return np.concatenate(parts, dtype=np.float32, casting="same_kind")


def _mean(rows: Array) -> Array:
    return np.einsum("ij->j", rows) / max(len(rows), 1)


def _mean_and_log_spread(rows: Array) -> tuple[Array, Array]:
    mean = _mean(rows)
    return mean, np.log(_mean((rows - mean) ** 2) + 1e-3)


def _quantiles(values: Array) -> Array:
    return np.sort(values)[(QUANTILES * len(values)).astype(int)] if len(values) else 0 * QUANTILES


def _spectrum(analysis: Analysis) -> list[Array]:
    """The vocal tract's usual shape, how far and how fast it moves, and what moves together."""
    voiced, loud, cepstra = analysis.chunk.voiced, analysis.chunk.loud, analysis.cepstra
    unvoiced = loud & ~voiced if (loud & ~voiced).sum() > 1 else loud
    mean, log_spread = _mean_and_log_spread(cepstra[voiced])
    scaled = ((cepstra[voiced] - mean) * np.exp(-log_spread / 2))[:, :CORRELATED_CEPSTRA]
    changes = (
        np.abs(cepstra[hops:] - cepstra[:-hops])[voiced[hops:] | voiced[:-hops]]
        for hops in CHANGE_HOPS
    )
    return [
        _mean(analysis.bands[voiced]),
        _mean(analysis.bands[unvoiced]),
        log_spread,
        _mean_and_log_spread(cepstra[unvoiced])[1],
        (scaled.T @ scaled / len(scaled))[PAIRS],
        *(np.log(_mean(change) + 1e-2) for change in changes),
    ]


def _pitch(chunk: Chunk) -> list[Array]:
    """Register, range, slopes, jitter, periodicity, and the rhythm of voicing."""
    voiced = chunk.voiced
    octaves = np.log2(np.maximum(chunk.pitch.f0, 1))
    pairs = voiced[1:] & voiced[:-1]
    steps = np.diff(octaves)
    register = _quantiles(octaves[voiced])
    counts = np.array([voiced.sum(), chunk.loud.sum(), voiced.sum() - pairs.sum()])
    return [
        register,
        np.log(np.diff(register) + 0.01),
        _mean(
            np.exp(
                -0.5 * np.minimum(((octaves[voiced, None] - PITCH_BINS) / PITCH_BIN_WIDTH) ** 2, 50)
            )
        ),
        _quantiles(steps[pairs]).clip(-0.1, 0.1),
        np.log(_quantiles(np.abs(np.diff(steps))[pairs[1:] & pairs[:-1]]) + 1e-3),
        np.log(1.001 - _quantiles(chunk.pitch.strength[voiced])),
        counts / len(voiced),
        counts[::2] / counts[1],
    ]


def _quality(analysis: Analysis) -> list[Array]:
    """The first harmonics' levels, their height above the noise, and each band's flatness."""
    chunk = analysis.chunk
    rows = np.flatnonzero(chunk.voiced)[:, None]
    f0_in_bins = chunk.pitch.f0[rows] * (len(TAPER) / RATE)
    peaks, valleys = (
        np.log(chunk.power[rows, np.rint(f0_in_bins * place).astype(int)])
        for place in (HARMONICS, HARMONICS - 0.5)
    )
    return [
        _mean(peaks),
        _mean_and_log_spread(np.diff(peaks))[1],
        *_mean_and_log_spread(peaks - valleys),
        *_mean_and_log_spread(analysis.flatness[chunk.voiced]),
    ]
