"""Vowels and their times without a transcript, from a small convolutional network in NumPy."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from spkprofile.arrays import Array
from spkprofile.features.mfcc import MfccOptions, mel_bank
from spkprofile.features.phones import VOWELS, Phone
from spkprofile.features.windows import blocks, fft_size, power_spectra

SHIPPED = Path(__file__).with_name("spotter.safetensors")
RATE = 16000
SHIFT = 0.02  # seconds
BANDS = 32
TAPER = np.hanning(400).astype(np.float32)
FLOOR, LOUD = 1e-6, 0.02  # shares of the power of the loudest frames
LAYERS = ((5, 1), (3, 1), (3, 2), (3, 2), (1, 1))  # taps and dilation: 140 ms to each side
REACH = sum(taps // 2 * dilation for taps, dilation in LAYERS)
LEAST_FRAMES = 2
LEAST_CONFIDENCE = 0.44  # the best F0.5 on 36 readers of the accent archive whom it had not heard
BLOCK = 400


@cache
def _bank() -> Array:
    size = fft_size(TAPER)
    bank = mel_bank(MfccOptions(num_mel_bins=BANDS, low_freq=80, high_freq=-400), size)
    emphasis = 1.9 - 1.89 * np.cos(np.linspace(0, np.pi, size // 2 + 1))
    return (bank * np.sqrt(emphasis)[:, None]).astype(np.float32)


def band_powers(samples: Array, times: Array) -> Array:
    """Mel band powers of 16 kHz samples at each time: (T, BANDS)."""
    parts = (power_spectra(samples, RATE, times[b], TAPER) for b in blocks(len(times), BLOCK))
    return np.concatenate([spectra @ _bank() for spectra in parts])


def normalised(bands: Array) -> Array:
    """Log powers, less their mean over the loud frames: neither level nor channel matters."""
    power = np.einsum("ij->i", bands)
    loudest = np.sort(power)[-1 - len(power) // 50]
    logs = np.log(bands + (FLOOR / BANDS * loudest + 1e-30))
    loud = (power >= LOUD * loudest).astype(np.float32)
    logs -= loud @ logs / loud.sum()
    return logs


class Spotter:
    def __init__(self, weights: Mapping[str, Array], least: float = LEAST_CONFIDENCE) -> None:
        stored = {name: array.astype(np.float32) for name, array in weights.items()}
        self.least = least
        self.layers = [(stored[f"weight{n}"], stored[f"bias{n}"]) for n in range(len(LAYERS))]

    def __call__(self, samples: Array) -> list[Phone]:
        """The vowels of 16 kHz samples that the network is sure enough of."""
        times = (np.arange(int(len(samples) / RATE / SHIFT)) + 0.5) * SHIFT
        if not (len(times) and samples.any()):
            return []
        return confident_runs(self.posteriors(normalised(band_powers(samples, times))), self.least)

    def posteriors(self, features: Array) -> Array:
        """(T, BANDS) -> (T, classes), of which the first are VOWELS."""
        padded = features.take(np.arange(-REACH, len(features) + REACH), axis=0, mode="clip")
        spans = (padded[b.start : b.stop + 2 * REACH] for b in blocks(len(features), BLOCK))
        logits = np.concatenate([self._logits(span) for span in spans])
        scores = np.exp(np.clip(logits, -40, 40))
        return scores / np.einsum("ij->i", scores)[:, None]

    def _logits(self, hidden: Array) -> Array:
        """Every layer but the last has a ReLU, and those between add their input back."""
        for index, (weight, bias) in enumerate(self.layers):
            taps, dilation = LAYERS[index]
            count = len(hidden) - (taps - 1) * dilation
            output = np.hstack([hidden[tap * dilation :][:count] for tap in range(taps)]) @ weight
            output += bias
            if index < len(LAYERS) - 1:
                np.maximum(output, 0, out=output)
                if index:
                    output += hidden[taps // 2 * dilation :][:count]
            hidden = output
        return hidden


def confident_runs(posteriors: Array, least: float = LEAST_CONFIDENCE) -> list[Phone]:
    """The runs of frames whose likeliest class is one vowel, with a mean posterior of `least`."""
    best = posteriors.argmax(axis=1)
    edges = np.concatenate([[0], np.flatnonzero(best[1:] != best[:-1]) + 1, [len(best)]])
    starts, lengths = edges[:-1], edges[1:] - edges[:-1]
    confidence = np.add.reduceat(posteriors[np.arange(len(best)), best], starts) / lengths
    keep = (best[starts] < len(VOWELS)) & (lengths >= LEAST_FRAMES) & (confidence >= least)
    return [
        Phone(start * SHIFT, (start + length) * SHIFT, VOWELS[best[start]])
        for start, length in zip(starts[keep].tolist(), lengths[keep].tolist(), strict=True)
    ]


@cache
def shipped_spotter() -> Spotter:
    return Spotter(load_file(SHIPPED))
