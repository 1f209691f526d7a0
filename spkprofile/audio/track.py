"""One audio stream's decoded samples, at the times where a player has them."""

import os
import weakref
from bisect import bisect_right
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import av
import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import check_size

BLOCK_SAMPLES = 2**16
IN_MEMORY_BYTES = 16 << 20  # the rest of a track goes to a temporary file
STRAY_SECONDS = 0.5


class Block(NamedTuple):
    start: int  # in samples
    length: int
    channels: int
    data: bytes | int  # or its offset in the file


class Track:
    """Blocks of float32 at `rate`, with silence between them. Threads and forks may share it."""

    def __init__(self, name: str, rate: int) -> None:
        self.channels = self.length = 0
        self.origin = 0.0  # the timestamp of the recording's start
        self.jitter = 0.1  # in seconds: a timestamp that is further out than this has jumped
        self._name, self._rate, self._bytes = name, rate, 0
        self._blocks: list[Block] = []
        self._seconds = 0.0  # up to the end of the last frame
        self._last_jump = 0.0, 0  # its seconds, and the first block after it
        self._form: tuple[str, str, int] | None = None
        self._waiting, self._resampler = av.AudioFifo(), av.AudioResampler()

    def add(self, frame: av.AudioFrame) -> None:
        late = 0.0 if frame.time is None else frame.time - self.origin - self._seconds
        form = frame.format.name, frame.layout.name, frame.rate
        if abs(late) > self.jitter or form != self._form:
            self.flush()
            self._form = form
            self._resampler = av.AudioResampler("flt", rate=self._rate)
        if abs(late) > self.jitter:
            self._jump(late)
        self._seconds += frame.samples / frame.rate
        frame.pts = None
        self._waiting.write(frame)
        if self._waiting.samples >= BLOCK_SAMPLES:
            self._keep(self._waiting.read())

    def flush(self) -> None:
        if self._waiting.samples:
            self._keep(self._waiting.read())
        self._keep(None)
        self._form, self._waiting, self._resampler = None, av.AudioFifo(), av.AudioResampler()

    def _jump(self, seconds: float) -> None:
        earlier, first_block = self._last_jump
        self._last_jump = seconds, len(self._blocks)
        if abs(seconds + earlier) < STRAY_SECONDS < abs(seconds):  # one bad timestamp: undo it
            self._last_jump = 0, 0
            if earlier < 0:
                self.origin -= earlier
            else:
                self._move(first_block, -earlier)
        elif seconds > 0:
            self._move(len(self._blocks), seconds)
        else:  # the clock started again, as where files were joined
            self.origin += seconds

    def _move(self, first_block: int, seconds: float) -> None:
        step = round(seconds * self._rate)
        moved = [block._replace(start=block.start + step) for block in self._blocks[first_block:]]
        self._blocks[first_block:] = moved
        self._seconds += seconds
        self.length += step

    def _keep(self, frames: av.AudioFrame | None) -> None:
        for frame in self._resampler.resample(frames):
            data = frame.to_ndarray().tobytes()
            block = Block(self.length, frame.samples, frame.layout.nb_channels, data)
            self.channels = max(self.channels, block.channels)
            self.length += block.length
            self._bytes += len(data)
            check_size(self._name, self._rate, self.channels, self._bytes // (4 * self.channels))
            if self._bytes > IN_MEMORY_BYTES:
                block = block._replace(data=self._file.tell())
                self._file.write(data)
                self._file.flush()
            self._blocks.append(block)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def read_into(self, samples: Array, start: int) -> None:
        """Fills (T, channels), but for the gaps. A mono stretch goes to every channel."""
        stop = start + len(samples)
        first, last = (bisect_right(self._blocks, x, key=lambda b: b.start) for x in (start, stop))
        for block in self._blocks[max(0, first - 1) : last]:
            low, high = max(start, block.start), min(stop, block.start + block.length)
            if low < high:
                skip, size = (4 * block.channels * n for n in (low - block.start, high - low))
                if isinstance(block.data, int):
                    data = os.pread(self._file.fileno(), size, block.data + skip)
                else:
                    data = block.data[skip : skip + size]
                width = block.channels if block.channels > 1 else self.channels
                part = np.frombuffer(data, np.float32).reshape(-1, block.channels)
                samples[low - start : high - start, :width] = part
