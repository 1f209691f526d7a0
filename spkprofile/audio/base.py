"""What every recording offers, wherever its samples are kept."""

from abc import ABC, abstractmethod

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError

FULL_SCALE = 32768.0
MAX_HOURS = 24
MIN_RATE, MAX_RATE, MAX_CHANNELS = 4_000, 384_000, 64
MAX_SAMPLES_AT_ONCE = 2**29  # 2 GB as float32: nine hours of mono at 16 kHz
MAX_FLOAT = 2.0**31  # some programs save 32-bit integers as floats, unscaled


class Recording(ABC):
    """An open recording, read as float32 on the 16-bit integer scale."""

    def __init__(self, name: str, rate: int, channels: int, length: int) -> None:
        check_size(name, rate, channels, length)
        self.name, self.rate, self.channels, self.length = name, rate, channels, length
        self.notes: list[str] = []  # such as that the file is cut short

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        """(T, channels): the samples from `start` up to `stop` or the end."""
        count = min(self.length, self.length if stop is None else stop) - start
        if count * self.channels > MAX_SAMPLES_AT_ONCE:
            raise UserError(
                f"{self.name}: {count / self.rate / 3600:.1f} hours is too long for one utterance."
                " Cut it into segments."
            )
        return self._read(start, count) if count > 0 else np.empty((0, self.channels), np.float32)

    @abstractmethod
    def _read(self, start: int, count: int) -> Array: ...

    def _from_unit_scale(self, samples: Array) -> Array:
        """In place."""
        if (peak := peak_of(self.name, samples)) > MAX_FLOAT:
            raise UserError(f"{self.name}: its samples reach {peak:.0e}, where full scale is 1.")
        samples *= FULL_SCALE
        return samples


def peak_of(name: str, samples: Array) -> float:
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not np.isfinite(peak):
        raise UserError(f"{name}: holds NaN or infinite samples.")
    return peak


def check_size(name: str, rate: float, channels: int, length: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UserError(f"{name}: {rate} Hz is outside {MIN_RATE}-{MAX_RATE} Hz.")
    if not 0 < channels <= MAX_CHANNELS:
        raise UserError(f"{name}: has {channels} channels, not 1 to {MAX_CHANNELS}.")
    if length > MAX_HOURS * 3600 * rate:
        raise UserError(f"{name}: claims to be longer than {MAX_HOURS} hours. Cut it up.")
