"""Statistics of pitch, voice quality and the spectrum, with no normalisation but of level."""

from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.chunks import RATE, TAPER, Chunk
from spkprofile.features.mfcc import MfccOptions, liftered_dct, mel_bank


@dataclass(frozen=True)
class BandOptions:
    """The top of the spectrum is left out: codecs and resamplers each treat it in their own way."""

    num_bands: int = 48
    num_cepstra: int = 24
    band_hz: tuple[float, ...] = (40, 7200)
    num_wide_bands: int = 14
    wide_band_hz: tuple[float, ...] = (0, 7000)


@dataclass(frozen=True)
class StatisticsOptions(BandOptions):
    quantiles: tuple[float, ...] = (0.1, 0.25, 0.5, 0.75, 0.9)
    num_pitch_bins: int = 14
    pitch_octaves: tuple[float, ...] = (6.2, 8.8)  # log2 Hz: 74 to 446
    pitch_bin_width: float = 0.2
    num_harmonics: int = 12
    delta_hops: tuple[int, ...] = (1, 3, 8)
    correlated_cepstra: int = 14


@cache
def _matrices(options: BandOptions) -> tuple[Array, Array]:
    """The narrow bands beside the wide ones, which are means; and the former's DCT."""

    def bands(count: int, hertz: tuple[float, ...], cepstra: int) -> MfccOptions:
        edges: dict[str, Any] = {"low_freq": hertz[0], "high_freq": hertz[1]}
        return MfccOptions(num_mel_bins=count, num_ceps=cepstra, cepstral_lifter=0, **edges)

    narrow = bands(options.num_bands, options.band_hz, options.num_cepstra)
    wide = mel_bank(bands(options.num_wide_bands, options.wide_band_hz, 1), len(TAPER))
    banks = np.hstack([mel_bank(narrow, len(TAPER)), wide / wide.sum(axis=0)], dtype=np.float32)
    used = np.flatnonzero(banks.any(axis=1))[-1] + 1
    return banks[:used], liftered_dct(narrow).astype(np.float32)


@dataclass(frozen=True)
class Analysis:
    """What several features share: a row for each of the chunk's hops."""

    chunk: Chunk
    bands: Array
    cepstra: Array
    flatness: Array  # of each wide band, in negative logs: high for harmonics, low for breath

    @classmethod
    def of(cls, chunk: Chunk, options: BandOptions) -> Analysis:
        banks, dct = _matrices(options)
        power = chunk.power[:, : len(banks)]
        logs = np.log(power @ banks)
        bands = logs[:, : len(dct)]
        flatness = logs[:, len(dct) :] - np.log(power) @ banks[:, len(dct) :]
        return cls(chunk, bands, bands @ dct, flatness)


def voice_statistics(analysis: Analysis, options: StatisticsOptions) -> Array:
    """Some 400 of them."""
    parts = (
        _spectrum(analysis, options),
        _pitch(analysis.chunk, options),
        _quality(analysis, options),
    )
    return np.concatenate([*chain(*parts)], dtype=np.float32, casting="same_kind")


def _mean(rows: Array) -> Array:
    return np.einsum("ij->j", rows) / max(len(rows), 1)


def _mean_and_log_spread(rows: Array) -> tuple[Array, Array]:
    mean = _mean(rows)
    return mean, np.log(_mean((rows - mean) ** 2) + 1e-3)


def _spectrum(analysis: Analysis, options: StatisticsOptions) -> list[Array]:
    """The vocal tract's usual shape, how far and how fast it moves, and what moves together."""
    voiced, loud, cepstra = analysis.chunk.voiced, analysis.chunk.loud, analysis.cepstra
    unvoiced = loud & ~voiced if (loud & ~voiced).sum() > 1 else loud
    mean, log_spread = _mean_and_log_spread(cepstra[voiced])
    scaled = ((cepstra[voiced] - mean) * np.exp(-log_spread / 2))[:, : options.correlated_cepstra]
    deltas = (
        np.abs(cepstra[hops:] - cepstra[:-hops])[voiced[hops:] | voiced[:-hops]]
        for hops in options.delta_hops
    )
    return [
        _mean(analysis.bands[voiced]),
        _mean(analysis.bands[unvoiced]),
        log_spread,
        _mean_and_log_spread(cepstra[unvoiced])[1],
        (scaled.T @ scaled / len(scaled))[np.tri(scaled.shape[1], k=-1, dtype=bool)],
        *(np.log(_mean(delta) + 1e-2) for delta in deltas),
    ]


def _pitch(chunk: Chunk, options: StatisticsOptions) -> list[Array]:
    """Register, range, slopes, jitter, periodicity, and the rhythm of voicing."""
    voiced, shares = chunk.voiced, np.array(options.quantiles)

    def quantiles(values: Array) -> Array:
        return np.sort(values)[(shares * len(values)).astype(int)] if len(values) else 0 * shares

    low, high = options.pitch_octaves
    bins = np.linspace(low, high, options.num_pitch_bins, dtype=np.float32)
    octaves = np.log2(np.maximum(chunk.pitch.f0, 1))
    pairs = voiced[1:] & voiced[:-1]
    steps = np.diff(octaves)
    register = quantiles(octaves[voiced])
    distances = (octaves[voiced, None] - bins) / options.pitch_bin_width
    counts = np.array([voiced.sum(), chunk.loud.sum(), voiced.sum() - pairs.sum()])
    return [
        register,
        np.log(np.diff(register) + 0.01),
        _mean(np.exp(-0.5 * np.minimum(distances**2, 50))),
        quantiles(steps[pairs]).clip(-0.1, 0.1),
        np.log(quantiles(np.abs(np.diff(steps))[pairs[1:] & pairs[:-1]]) + 1e-3),
        np.log(1.001 - quantiles(chunk.pitch.strength[voiced])),
        counts / len(voiced),
        counts[::2] / counts[1],
    ]


def _quality(analysis: Analysis, options: StatisticsOptions) -> list[Array]:
    """The first harmonics' levels, their height above the noise, and each band's flatness."""
    chunk = analysis.chunk
    rows = np.flatnonzero(chunk.voiced)[:, None]
    f0_in_bins = chunk.pitch.f0[rows] * (len(TAPER) / RATE)
    harmonics = np.arange(1, options.num_harmonics + 1, dtype=np.float32)
    peaks, valleys = (
        np.log(chunk.power[rows, np.rint(f0_in_bins * place).astype(int)])
        for place in (harmonics, harmonics - 0.5)
    )
    return [
        _mean(peaks),
        _mean_and_log_spread(np.diff(peaks))[1],
        *_mean_and_log_spread(peaks - valleys),
        *_mean_and_log_spread(analysis.flatness[chunk.voiced]),
    ]
