"""One channel of a recording, or some spans of it, read in bounded memory."""

from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.base import Recording
from spkprofile.audio.read import resample
from spkprofile.audio.spans import Joined
from spkprofile.features.activity import BLOCK_SECONDS, RATE, Activity
from spkprofile.features.hum import without_hum

SHORT_SECONDS = 150  # a track up to this long is held whole
READ_SECONDS = 8  # of all the channels at once


class Track:
    """The spans, in the recording's samples, are joined. Places in a track count at RATE."""

    def __init__(self, recording: Recording, channel: int, spans: Array) -> None:
        self.channel, self.rate = channel, recording.rate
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
        """Samples at RATE, as speech is sought in them."""
        if self.is_short:
            return self._prepared_whole[start:stop]
        samples = self._prepared(self.recorded(start, stop))[: stop - start]
        return np.pad(samples, (0, stop - start - len(samples)))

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
        blocks = (self.read(start, min(start + size, self.length)) for start in starts)
        return Activity.joined([Activity.of(block) for block in blocks])

    @cached_property
    def _prepared_whole(self) -> Array:
        return self._prepared(self.whole)

    def _prepared(self, samples: Array) -> Array:
        return without_hum(resample(samples, self.rate, RATE), RATE)

    def _source(self, start: int, stop: int) -> Array:
        last = self._joined.length if stop == self.length else stop * self.rate // RATE
        return self._joined.between(start * self.rate // RATE, last)
