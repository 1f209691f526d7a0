"""All that is taken from an utterance's chunks. Training and `predict` both come through here."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.audio.spectrum import is_narrowband
from spkprofile.features.chunks import HOP, RATE, ChunkOptions, speech_chunks
from spkprofile.features.voice import Analysis, voice_statistics
from spkprofile.features.vowels import measure_vowels

# An utterance is in the first of these that describes it.
CONDITIONS = ("telephone", "noisy", "short", "clean")
NOISY_CONTRAST_DB = 22.0  # white noise at an SNR of about 15 dB
SHORT_SECONDS = 1.2
USUAL_CHUNKS = ChunkOptions()


def facts(seconds: float, noisy: bool = False, telephone: bool = False) -> Array:
    """What an interval depends on: the seconds of speech, and the place in CONDITIONS."""
    condition = [telephone, noisy, seconds < SHORT_SECONDS, True].index(True)
    return np.array([seconds, condition], np.float32)


def facts_of_frames(voiced: Array) -> Array:
    """Where there is no audio, only voice decisions."""
    return facts(float(voiced.sum()) * HOP / RATE)


class Speech:
    """Of samples at RATE. Raises NoSpeech."""

    def __init__(self, samples: Array, options: ChunkOptions = USUAL_CHUNKS) -> None:
        self.chunks = speech_chunks(samples, options)
        self._narrowband = is_narrowband(samples, RATE)

    @cached_property
    def analyses(self) -> Sequence[Analysis]:
        return [Analysis.of(chunk) for chunk in self.chunks]

    def facts(self) -> Array:
        seconds = sum(chunk.seconds for chunk in self.chunks)
        noisy = sum(p.seconds for p in self.chunks if p.contrast_db < NOISY_CONTRAST_DB)
        return facts(seconds, noisy > seconds / 2, self._narrowband)

    def voice(self) -> Array:
        """A row a chunk."""
        return np.array([voice_statistics(analysis) for analysis in self.analyses])

    def vowels(self) -> Array:
        """Spotted vowel tokens. Their times count from the start of their own chunk."""
        tokens = [measure_vowels(p.samples, p.low_band, self._narrowband) for p in self.chunks]
        return np.vstack(tokens)
