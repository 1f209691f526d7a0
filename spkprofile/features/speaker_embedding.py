"""A small time-delay network in NumPy, whose outputs tell the voices of one recording apart."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from spkprofile.arrays import Array
from spkprofile.features.activity import FRAME, RATE, nearby_max
from spkprofile.features.mfcc import MfccOptions, mel_bank
from spkprofile.features.windows import fft_size, power_spectra

SHIPPED = Path(__file__).with_name("speaker_embedding.safetensors")
BANDS, SPECTRA_A_FRAME = 64, 2
TAPER = np.hanning(FRAME - 1).astype(np.float32)
LEVEL_SPECTRA = 40  # the level is that of the loudest spectrum this near
FLOOR = 1e-7  # a share of the level
LAYERS = ((3, 1), (3, 1), (3, 2), (1, 1), (1, 1))  # taps and dilation
REACH = sum(taps // 2 * dilation for taps, dilation in LAYERS)


@cache
def _bank() -> Array:
    options = MfccOptions(num_mel_bins=BANDS, low_freq=50, high_freq=7200)
    return mel_bank(options, fft_size(TAPER)).astype(np.float32)


def log_mel(samples: Array) -> Array:
    """Of samples at RATE, whatever their level: (frames, SPECTRA_A_FRAME * BANDS)."""
    count = -(-len(samples) // FRAME) * SPECTRA_A_FRAME
    times = (np.arange(count) + 0.5) * (FRAME / SPECTRA_A_FRAME / RATE)
    bands = power_spectra(samples, RATE, times, TAPER) @ _bank()
    level = nearby_max(bands.sum(axis=1), LEVEL_SPECTRA)
    bands /= np.where(level > 0, level, 1)[:, None]
    return np.log(bands + FLOOR).reshape(-1, SPECTRA_A_FRAME * BANDS)


@cache
def _layers(path: Path) -> list[tuple[Array, Array]]:
    stored = {name: array.astype(np.float32) for name, array in load_file(path).items()}
    return [(stored[f"weight{n}"], stored[f"bias{n}"]) for n in range(len(LAYERS))]


def frame_embeddings(features: Array, path: Path = SHIPPED) -> Array:
    """From `log_mel` of speech: (frames, D). The embedding of any frames is the mean of theirs."""
    hidden = np.pad(features, ((REACH, REACH), (0, 0)), "edge")
    *inner, (last_weight, last_bias) = _layers(path)
    for (weight, bias), (taps, dilation) in zip(inner, LAYERS, strict=False):
        count = len(hidden) - (taps - 1) * dilation
        inputs = [hidden[tap * dilation :][:count] for tap in range(taps)]
        hidden = np.maximum(np.hstack(inputs) @ weight + bias, 0)
        if hidden.shape == inputs[0].shape:
            hidden += inputs[taps // 2]
    return hidden @ last_weight + last_bias
