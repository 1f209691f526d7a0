"""Every other container and codec, through PyAV.

A file is decoded once, from start to end, since neither a stated length nor a seek can be trusted.
Samples lie at the times where a player has them, and audio tracks lie side by side as channels.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording, check_size
from spkprofile.errors import UserError

# No playlists and no protocols: a file must not make us open another file or a URL.
OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,ircam,loas,"
    "matroska,mov,mp3,mpeg,mpegts,mxf,ogg,rm,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
}
BLOCK_SAMPLES = 2**16
IN_MEMORY_BYTES = 16 << 20  # of each track; a longer one goes to a temporary file
JITTER_SECONDS = 0.1  # a timestamp that is further out than this has jumped


class Block(NamedTuple):
    start: int  # in samples
    length: int
    channels: int
    offset: int  # in bytes


class Track:
    """One audio stream's samples at `rate`, in blocks with silence between them."""

    def __init__(self, name: str, rate: int, origin: float, store: IO[bytes]) -> None:
        self.channels = self.length = 0
        self._name, self._rate, self._store = name, rate, store
        self._blocks: list[Block] = []
        self._origin = origin  # the timestamp that a player shows as 0
        self._seconds = 0.0  # up to the end of the last frame
        self._form: tuple[str, str, int] | None = None
        self._waiting, self._resampler = av.AudioFifo(), av.AudioResampler()

    def add(self, frame: av.AudioFrame) -> None:
        late = 0.0 if frame.time is None else frame.time - self._origin - self._seconds
        form = frame.format.name, frame.layout.name, frame.rate
        if late > JITTER_SECONDS or form != self._form:
            self.flush()
            self._form = form
            self._resampler = av.AudioResampler("flt", rate=self._rate)
        if late > JITTER_SECONDS:
            self._seconds += late
            self.length = round(self._seconds * self._rate)
        elif late < -JITTER_SECONDS:  # the clock started again, as where files were joined
            self._origin += late
        self._seconds += frame.samples / frame.rate
        frame.pts = None
        self._waiting.write(frame)
        if self._waiting.samples >= BLOCK_SAMPLES:
            self._keep(self._waiting.read())

    def flush(self) -> None:
        if self._waiting.samples:
            self._keep(self._waiting.read())
        self._keep(None)
        self._waiting = av.AudioFifo()

    def _keep(self, frames: av.AudioFrame | None) -> None:
        for frame in self._resampler.resample(frames):
            block = Block(self.length, frame.samples, frame.layout.nb_channels, self._store.tell())
            self.channels = max(self.channels, block.channels)
            self.length += block.length
            check_size(self._name, self._rate, self.channels, self.length)
            self._store.write(frame.to_ndarray().data)
            self._blocks.append(block)

    def read_into(self, samples: Array, start: int) -> None:
        """Fills (T, channels), but for the gaps. A mono stretch goes to every channel."""
        stop = start + len(samples)
        first, last = (bisect_right(self._blocks, x, key=lambda b: b.start) for x in (start, stop))
        for block in self._blocks[max(0, first - 1) : last]:
            low, high = max(start, block.start), min(stop, block.start + block.length)
            if low < high:
                self._store.seek(block.offset + 4 * block.channels * (low - block.start))
                data = self._store.read(4 * block.channels * (high - low))
                width = block.channels if block.channels > 1 else self.channels
                part = np.frombuffer(data, np.float32).reshape(-1, block.channels)
                samples[low - start : high - start, :width] = part


class Decoded(Recording):
    def __init__(self, name: str, rate: int, tracks: list[Track]) -> None:
        channels = sum(track.channels for track in tracks)
        super().__init__(name, rate, channels, max(track.length for track in tracks))
        self._tracks = tracks

    def _read(self, start: int, count: int) -> Array:
        samples, first = np.zeros((count, self.channels), np.float32), 0
        for track in self._tracks:
            track.read_into(samples[:, first : first + track.channels], start)
            first += track.channels
        return self._from_unit_scale(samples)


def decode(name: str, file: IO[bytes], stack: ExitStack) -> Decoded:
    with _open(name, file) as container:
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        if not streams:
            raise UserError(f"{name}: has no audio track that can be decoded.")
        rate = max(stream.codec_context.sample_rate for stream in streams)
        check_size(name, rate, 1, 0)
        origin = (container.start_time or 0) / av.time_base
        tracks = {stream.index: Track(name, rate, origin, _store(stack)) for stream in streams}
        for packet in _packets(container):
            if packet.stream and (track := tracks.get(packet.stream.index)):
                try:
                    frames = cast("list[av.AudioFrame]", packet.decode())
                except av.FFmpegError:
                    continue
                for frame in frames:
                    track.add(frame)
    for track in tracks.values():
        track.flush()
    if not (heard := [track for track in tracks.values() if track.length]):
        raise UserError(f"{name}: holds no samples.")
    return Decoded(name, rate, heard)


def _store(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))


def _open(name: str, file: IO[bytes]) -> InputContainer:
    file.seek(0)
    try:
        return av.open(file, "r", container_options=OPTIONS)
    except (av.FFmpegError, OSError):
        raise UserError(f"{name}: not audio in a known format, or damaged or cut short.") from None


def _packets(container: InputContainer) -> Iterator[av.Packet]:
    try:
        yield from container.demux()
    except av.FFmpegError:
        return
