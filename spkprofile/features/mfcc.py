"""MFCCs as Kaldi's compute-mfcc-feats defines them, under its option names."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spkprofile.arrays import Array
from spkprofile.settings import require, require_positive

BLOCK = 1024  # frames at a time: most utterances take one round of calls
BAND = 8  # mel bins in one matrix product
LEAST_ENERGY_SHARE = 0.05  # of a frame's squares; with less, its energy is summed again, centred
EPSILON = float(np.finfo(np.float32).eps)
WINDOWS: dict[str, Callable[[int], Array]] = {
    "povey": lambda size: np.hanning(size) ** 0.85,
    "hanning": np.hanning,
    "hamming": np.hamming,
    "blackman": np.blackman,
    "rectangular": np.ones,
}


@dataclass(frozen=True)
class MfccOptions:
    """The defaults are Kaldi's, except that there is no dither and resampling is allowed."""

    sample_frequency: float = 16000
    frame_length: float = 25  # ms
    frame_shift: float = 10  # ms
    snip_edges: bool = True
    dither: float = 0
    remove_dc_offset: bool = True
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"
    round_to_power_of_two: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20
    high_freq: float = 0  # if not above 0, counted from the Nyquist frequency
    num_ceps: int = 13
    cepstral_lifter: float = 22
    use_energy: bool = True
    raw_energy: bool = True
    energy_floor: float = 0
    allow_downsample: bool = True
    allow_upsample: bool = True

    def __post_init__(self) -> None:
        require_positive(self, "sample_frequency", "frame_length", "frame_shift", "num_ceps")
        require(self.shift > 0 and self.length > 1, "a frame and its shift must span some samples")
        require(self.window_type in WINDOWS, f"--window-type must be one of {', '.join(WINDOWS)}")
        require(self.num_ceps <= self.num_mel_bins, "--num-ceps cannot exceed --num-mel-bins")
        require(
            0 <= self.low_freq < self.top_freq <= self.sample_frequency / 2,
            "--low-freq and --high-freq must be in order, and within half of --sample-frequency",
        )
        require(
            self.allow_downsample and self.allow_upsample,
            "audio is always resampled: --allow-downsample and --allow-upsample cannot be false",
        )

    @property
    def rate(self) -> int:
        return round(self.sample_frequency)

    @property
    def length(self) -> int:
        """Samples in a frame."""
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def shift(self) -> int:
        """Samples between frames."""
        return int(self.sample_frequency * self.frame_shift / 1000)

    @property
    def top_freq(self) -> float:
        return self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq

    @property
    def first_sample(self) -> int:
        """Where frame 0 starts: before the recording does, unless edges are snipped."""
        return 0 if self.snip_edges else self.shift // 2 - self.length // 2

    def num_frames(self, samples: int) -> int:
        if self.snip_edges:
            return max(0, 1 + (samples - self.length) // self.shift)
        return (samples + self.shift // 2) // self.shift


def mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def mel_bank(options: MfccOptions, fft_size: int) -> Array:
    """Triangles that are equal on the mel scale: (fft_size // 2 + 1, bins)."""
    low, high = mel(options.low_freq), mel(options.top_freq)
    edges, width = np.linspace(low, high, options.num_mel_bins + 2, retstep=True)
    mels = mel(np.fft.rfftfreq(fft_size, 1 / options.sample_frequency))
    bank = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / width)
    bank[-1] = 0  # Kaldi leaves out the last bin
    return bank


def liftered_dct(options: MfccOptions) -> Array:
    """(bins, ceps)."""
    bins, orders, lifter = (
        options.num_mel_bins,
        np.arange(options.num_ceps),
        options.cepstral_lifter,
    )
    dct = np.sqrt(2 / bins) * np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, orders))
    dct[:, 0] /= np.sqrt(2)
    return dct * (1 + lifter / 2 * np.sin(np.pi * orders / lifter)) if lifter else dct


class Mfcc:
    """Holds its working arrays between calls, so each thread needs its own."""

    def __init__(self, options: MfccOptions) -> None:
        self.options = options
        length, self._shift = options.length, options.shift
        size = 1 << (length - 1).bit_length() if options.round_to_power_of_two else length
        self._window = WINDOWS[options.window_type](length).astype(np.float32)
        # All zeros if the offset stays, so that every mean is 0.
        self._summing = np.full(length, options.remove_dc_offset, np.float32)
        self._dct = liftered_dct(options).astype(np.float32)
        # Each row twice, so that a product sums the squares of real and imaginary parts. The
        # bank is mostly zeros, so it is applied in bands. Its scale undoes the FFT's.
        bank = (mel_bank(options, size) * size**2).repeat(2, axis=0).astype(np.float32)
        self._bands = []
        for first in range(0, options.num_mel_bins, BAND):
            bins = slice(first, first + BAND)
            used = np.flatnonzero(bank[:, bins].any(axis=1))
            require(
                bool(bank[:, bins].max(axis=0).all()), "--num-mel-bins is too many for the frame"
            )
            rows = slice(used[0], used[-1] + 1)
            self._bands.append((rows, bins, bank[rows, bins].copy()))
        self._emphasised = np.zeros((BLOCK - 1) * self._shift + length, np.float32)
        self._padded_frames = np.zeros((BLOCK, size), np.float32)
        self._spectra: Array = np.empty((BLOCK, size // 2 + 1), np.complex64)

    def __call__(self, samples: Array) -> Array:
        """Samples on the 16-bit scale to (frames, ceps)."""
        return self.with_energy(samples)[0]

    def with_energy(self, samples: Array) -> tuple[Array, Array]:
        """The MFCCs, and (frames, 1) log energies for voice activity, whatever column 0 holds."""
        options = self.options
        count = options.num_frames(len(samples))
        signal = self._padded(np.asarray(samples, np.float32), count)
        mels = np.empty((count, options.num_mel_bins), np.float32)
        energies = np.empty(count, np.float32)
        with np.errstate():  # which restores the buffer size
            np.setbufsize(256)  # NumPy would copy rows shorter than its buffer into it
            for first in range(0, count, BLOCK):
                block, span = slice(first, first + BLOCK), signal[first * self._shift :]
                energies[block] = self._fill(mels[block], span[: len(self._emphasised)])
        ceps = np.log(np.maximum(mels, EPSILON, out=mels), out=mels) @ self._dct
        log_energies = np.log(np.maximum(energies, max(EPSILON, options.energy_floor)))
        if options.use_energy:
            ceps[:, 0] = log_energies
        return ceps, log_energies[:, None]

    def _padded(self, samples: Array, count: int) -> Array:
        options = self.options
        if options.dither:
            # Seeded by the audio itself, so that runs repeat.
            noise = np.random.default_rng(zlib.crc32(samples.tobytes()))
            samples = samples + options.dither * noise.standard_normal(len(samples), np.float32)
        if options.snip_edges or not count:
            return np.ascontiguousarray(samples)
        mirrored = np.pad(samples, options.length, "symmetric")
        return mirrored[options.length + options.first_sample :]

    def _fill(self, mels: Array, span: Array) -> Array:
        """Write the mel energies of the frames that `span` holds, and return their energies."""
        options, count, length = self.options, len(mels), len(self._window)
        raw, kept = self._framed(span, count), np.float32(1 - options.preemphasis_coefficient)
        means = np.vecdot(raw, self._summing) / length

        # Pre-emphasis runs once over the signal, in a form that a large offset cannot blur. That
        # leaves each frame's first sample to mend, which Kaldi takes as its own predecessor.
        emphasised, padded = self._emphasised[: len(span)], self._padded_frames[:count]
        np.subtract(span[1:], span[:-1], out=emphasised[1:])
        emphasised[1:] += kept * span[:-1]
        frames = padded[:, :length]
        np.subtract(self._framed(emphasised, count), kept * means[:, None], out=frames)
        if self._window[0]:
            frames[:, 0] = kept * (raw[:, 0] - means)
        frames *= self._window

        # Unscaled, NumPy would work in double precision, at nearly twice the cost.
        squares = np.fft.rfft(padded, norm="forward", out=self._spectra[:count]).view(np.float32)
        np.square(squares, out=squares)
        for rows, bins, weights in self._bands:
            np.matmul(squares[:, rows], weights, out=mels[:, bins])
        return _energies(raw, means) if options.raw_energy else np.vecdot(frames, frames)

    def _framed(self, span: Array, count: int) -> Array:
        strides = (self._shift * span.itemsize, span.itemsize)
        return np.ndarray((count, len(self._window)), span.dtype, span, strides=strides)


def _energies(frames: Array, means: Array) -> Array:
    """The sum of the squares of each frame less its mean."""
    squares = np.vecdot(frames, frames)
    energies = squares - frames.shape[1] * means**2
    # Where the offset dwarfs the sound, that difference is mostly rounding.
    if len(rows := np.flatnonzero(energies < LEAST_ENERGY_SHARE * squares)):
        centred = frames[rows] - means[rows, None]
        energies[rows] = np.vecdot(centred, centred)
    return energies
