"""Every container and codec but PCM and FLAC, through PyAV.

A file is decoded once, from start to end, since neither a stated length nor a seek can be trusted.
Its audio tracks lie side by side, as channels.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording, check_size
from spkprofile.audio.parts import Part, is_cut_short, outruns_its_header
from spkprofile.audio.track import Track
from spkprofile.errors import UserError

# No playlists and no protocols: a file must not make us open another file or a URL.
OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,ircam,loas,"
    "matroska,mov,mp3,mpeg,mpegts,mxf,ogg,rm,tta,voc,w64,wav,wv",
    "protocol_whitelist": "none",
}
STATE_THEIR_LENGTH = ("mov", "matroska", "flv")
TORN_FROM_A_PIPE = ("wav", "caf")  # with no length to go by, FFmpeg marks their last packet
SLACK_SECONDS = 0.5  # less than this, missing or damaged, is not worth a note
SLACK_SHARE = 0.02  # of bad packets: joined MP3s have one at each tag
MOST_ERRORS_IN_A_ROW = 100


class Decoded(Recording):
    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        self.name, self.rate = name, 0
        self._tracks: list[Track] = []
        self._damaged_seconds = 0.0
        is_whole = [self._decode(part) for part in parts]
        self._tracks = [track for track in self._tracks if track.length]
        if not self._tracks:
            raise UserError(f"{name}: holds no samples, or is damaged or cut short.")
        channels = sum(track.channels for track in self._tracks)
        super().__init__(name, self.rate, channels, max(track.length for track in self._tracks))
        if not all(is_whole):
            self.notes.append(f"the file is cut short: {self.seconds:.1f} s of it were read")
        if self._damaged_seconds > max(SLACK_SECONDS, SLACK_SHARE * self.seconds):
            self.notes.append(f"{self._damaged_seconds:.1f} s of the file are damaged")

    def _read(self, start: int, count: int) -> Array:
        samples, first = np.zeros((count, self.channels), np.float32), 0
        for track in self._tracks:
            track.read_into(samples[:, first : first + track.channels], start)
            first += track.channels
        return self._from_unit_scale(samples)

    def _decode(self, part: Part) -> bool:
        """Adds to the tracks. Returns whether the part is whole."""
        with _open(self.name, part) as container:
            tracks, end, is_torn = self._tracks_of(container), 0.0, False
            for packet in _packets(container):
                seconds = 0.0
                if packet.size and packet.pts is not None and (unit := packet.time_base):
                    tick = unit.numerator / unit.denominator
                    seconds = (packet.duration or 0) * tick
                    end, is_torn = max(end, packet.pts * tick + seconds), packet.is_corrupt
                if packet.stream and (track := tracks.get(packet.stream.index)):
                    try:
                        for frame in packet.decode():
                            track.add(frame)
                    except av.FFmpegError:
                        self._damaged_seconds += seconds
            for track in tracks.values():
                track.flush()
            is_torn = is_torn and container.format.name not in TORN_FROM_A_PIPE
            lacks = _stated_seconds(container, part.size) - end
        return not (is_torn or lacks > SLACK_SECONDS or is_cut_short(part))

    def _tracks_of(self, container: InputContainer) -> dict[int, Track]:
        """By the streams' indices. A later part carries on where the earlier ones ended."""
        if not (streams := [stream for stream in container.streams.audio if stream.codec_context]):
            raise UserError(f"{self.name}: has no audio track that can be decoded.")
        self.rate = self.rate or max(stream.codec_context.sample_rate for stream in streams)
        check_size(self.name, self.rate, len(streams), 0)
        self._tracks += [Track(self.name, self.rate) for _ in streams[len(self._tracks) :]]
        earlier = max(track.length for track in self._tracks) / self.rate
        for track in self._tracks:
            track.origin = (container.start_time or 0) / av.time_base - earlier
            if container.format.name == "flac":  # its timestamps count samples
                track.jitter = 1 / self.rate
        return {stream.index: track for stream, track in zip(streams, self._tracks, strict=False)}


def _open(name: str, part: Part) -> InputContainer:
    options = OPTIONS | {"ignore_length": "1"} if outruns_its_header(part) else OPTIONS
    try:
        return av.open(part, "r", container_options=options)
    except av.FFmpegError:
        raise UserError(f"{name}: not audio in a known format, or damaged or cut short.") from None


def _packets(container: InputContainer) -> Iterator[av.Packet]:
    """Past those that cannot be read."""
    errors = 0
    while errors < MOST_ERRORS_IN_A_ROW:
        with suppress(av.FFmpegError):
            for packet in container.demux():
                errors = 0
                yield packet
            return
        errors += 1


def _stated_seconds(container: InputContainer, size: int) -> float:
    """0 where FFmpeg's figure is a guess, such as an MP3's size divided by its bit rate."""
    seconds = (container.duration or 0) / av.time_base
    if container.format.name != "mp3":
        return seconds if container.format.name.startswith(STATE_THEIR_LENGTH) else 0.0
    bit_rate = container.streams.audio[0].codec_context.bit_rate or 0
    return seconds if seconds * bit_rate / 8 > 1.01 * size else 0.0
