"""One channel of a recording, or some spans of it, read in bounded memory."""

from collections.abc import Mapping
from functools import cached_property
from itertools import permutations

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.read import resample
from spkprofile.audio.spans import Joined, read_spans
from spkprofile.features.activity import BLOCK_SECONDS, RATE, Activity
from spkprofile.features.crosstalk import TAPS, leak_filter, leaked
from spkprofile.features.hum import without_hum

SHORT_SECONDS = 150  # a track up to this long is held whole
READ_SECONDS = 8  # of all the channels at once
LEAK_SPANS, LEAK_SPAN_SECONDS = 30, 2  # spread through a recording, to learn its leaks from


class Track:
    """The spans, in the recording's samples, are joined. Places in a track count at RATE."""

    def __init__(
        self,
        recording: Recording,
        channel: int,
        spans: Array,
        leaks: Mapping[int, Array] | None = None,
    ) -> None:
        """`leaks` gives the filters by which other channels leak into this one."""
        self.channel, self.rate, self.leaks = channel, recording.rate, leaks or {}
        self._sources = {number: Track(recording, number, spans) for number in self.leaks}
        self._recording, self._joined = recording, Joined(spans)
        self.length = round(self._joined.length * RATE / self.rate)
        self.is_short = self.length <= SHORT_SECONDS * RATE

    def recorded(self, start: int, stop: int) -> Array:
        """Samples as the recording has them."""
        size = READ_SECONDS * self.rate
        parts = [
            self._recording.read(at, min(at + size, last))[:, self.channel].copy()
            for first, last in self._source(start, stop).tolist()
            for at in range(first, last, size)
        ]
        return np.concatenate([np.empty(0, np.float32), *parts])

    def read(self, start: int, stop: int) -> Array:
        """Samples at RATE, without hum or leaks."""
        samples = self._with_leaks(start, stop)
        for number, taps in self.leaks.items():
            source = self._sources[number].read(start - TAPS // 2, stop + TAPS // 2)
            samples = samples - leaked(source, taps)
        return samples

    def scan(self, start: int, stop: int) -> Array:
        """As `read`, for a pass over all of it. Cancelling a long track's leaks would be slow."""
        return (self.read if self.is_short else self._with_leaks)(start, stop)

    def seconds(self, spans: Array) -> list[tuple[float, float]]:
        """The spans' times in the recording."""
        sources = (self._source(start, stop) / self.rate for start, stop in spans.tolist())
        return [(start, end) for each in sources for start, end in each.tolist()]

    @cached_property
    def whole(self) -> Array:
        return self.recorded(0, self.length)

    @cached_property
    def activity(self) -> Activity:
        size = BLOCK_SECONDS * RATE
        starts = range(0, self.length, size)
        blocks = (self.scan(start, min(start + size, self.length)) for start in starts)
        return Activity.joined([Activity.of(block) for block in blocks])

    @cached_property
    def _prepared_whole(self) -> Array:
        return self._prepared(self.whole)

    def _with_leaks(self, start: int, stop: int) -> Array:
        """Beyond the ends it is 0."""
        first, last = max(start, 0), min(stop, self.length)
        if self.is_short:
            samples = self._prepared_whole[first:last]
        else:
            samples = self._prepared(self.recorded(first, last))[: last - first]
        if len(samples) < stop - start:
            samples = np.pad(samples, (first - start, stop - first - len(samples)))
        return samples

    def _prepared(self, samples: Array) -> Array:
        return without_hum(resample(samples, self.rate, RATE), RATE)

    def _source(self, start: int, stop: int) -> Array:
        last = self._joined.length if stop == self.length else stop * self.rate // RATE
        return self._joined.between(start * self.rate // RATE, last)


def whole_tracks(recording: Recording, channels: list[int]) -> list[Track]:
    """Of channels that differ, each without what the others leak into it."""
    whole = np.array([[0, recording.length]])
    tracks = [Track(recording, channel, whole) for channel in channels]
    if len(tracks) == 1 or not recording.length:
        return tracks
    parts = Joined(np.array([[0, tracks[0].length]])).split(LEAK_SPAN_SECONDS * RATE)
    spans = np.vstack(parts[:: -(-len(parts) // LEAK_SPANS)])
    samples = {track.channel: read_spans(track.read, spans) for track in tracks}
    leaks: dict[int, dict[int, Array]] = {channel: {} for channel in channels}
    for own, other in permutations(channels, 2):
        if (taps := leak_filter(samples[own], samples[other])) is not None:
            leaks[own][other] = taps
    return [Track(recording, channel, whole, leaks[channel]) for channel in channels]
