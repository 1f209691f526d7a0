"""One person's speech in one recording: what every extractor is given."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.read import resample
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.features.chunks import RATE, Chunk, ChunkOptions, speech_chunks

# An utterance is in the first of these that describes it.
CONDITIONS = ("telephone", "noisy", "short", "clean")


class Facts(NamedTuple):
    """How much an estimate has to go on."""

    seconds: float  # of speech
    condition: int  # a place in CONDITIONS

    @classmethod
    def of(cls, stored: Array) -> Facts:
        return cls(float(stored[0]), int(stored[1]))


@dataclass(frozen=True)
class Speech:
    samples: Array  # (T,) on the 16-bit scale, pauses and all
    rate: int
    chunks: Sequence[Chunk]
    _shared: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def find(cls, samples: Array, rate: int, options: ChunkOptions) -> Speech:
        """Raises NoSpeech."""
        return cls(samples, rate, speech_chunks(resample(samples, rate, RATE), options))

    @cached_property
    def narrowband(self) -> bool:
        return is_narrowband(np.concatenate([chunk.samples for chunk in self.chunks]), RATE)

    def shared[Result](
        self, compute: Callable[[Speech, Any], Result], settings: Hashable
    ) -> Result:
        """`compute(self, settings)`, once for all the extractors that ask."""
        if (compute, settings) not in self._shared:
            self._shared[compute, settings] = compute(self, settings)
        return self._shared[compute, settings]
