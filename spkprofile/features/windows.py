"""Short-time spectra at given times, so that every track lies on the MFCC's frames."""

from itertools import pairwise

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.spectrum import powers
from spkprofile.features.mfcc import MfccOptions


def frame_times(options: MfccOptions, count: int) -> Array:
    """The centres of the first `count` frames, in seconds."""
    starts = options.first_sample + options.shift * np.arange(count)
    return (starts + options.length / 2) / options.sample_frequency


def blocks(count: int, size: int) -> list[slice]:
    """Even runs of at most `size` frames, so that the work stays in cache."""
    number = -(-count // size)
    edges = [count * block // number for block in range(number)]
    return [slice(start, stop) for start, stop in pairwise([*edges, count])]


def windows_at(samples: Array, rate: float, times: Array, length: int) -> Array:
    """`length` samples centred on each rising time (s), with zeros past the ends: (T, length)."""
    starts = np.rint(times * rate - length / 2).astype(np.intp)
    first, last = int(starts[0]), int(starts[-1]) + length
    span = np.ascontiguousarray(samples[max(first, 0) : max(last, 0)], np.float32)
    if len(span) < last - first:
        inside, span = span, np.zeros(last - first, np.float32)
        span[max(-first, 0) :][: len(inside)] = inside
    every_window = np.ndarray((len(span) - length + 1, length), np.float32, span, strides=(4, 4))
    return every_window[starts - first]


def fft_size(taper: Array) -> int:
    return 1 << len(taper).bit_length()


def power_spectra(samples: Array, rate: float, times: Array, taper: Array) -> Array:
    """Of tapered windows without their DC offset: (T, fft_size // 2 + 1)."""
    length = len(taper)
    frames = windows_at(samples, rate, times, fft_size(taper))
    window = frames[:, (frames.shape[1] - length) // 2 :][:, :length]
    padded_taper = np.zeros(frames.shape[1], np.float32)
    padded_taper[(frames.shape[1] - length) // 2 :][:length] = taper
    frames -= (np.einsum("ij->i", window) / length)[:, None]
    return powers(frames, padded_taper)
