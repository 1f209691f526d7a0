"""Where speech is, by Silero's network. Kaldi's energy rule is in vad.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spkprofile.arrays import Array
from spkprofile.audio.spans import runs
from spkprofile.errors import UserError
from spkprofile.features.hum import without_hum
from spkprofile.features.runtime import onnx_session

RATE = 16000
FRAME, CONTEXT = 512, 64  # samples: the network sees each frame after the end of the last
BLOCK_SECONDS = 32  # whole frames. The network starts afresh in each block.
NETWORK = "data/silero_vad_16k_sequence.onnx"
STATE = np.zeros((1, 1, 128), np.float32)

NEARBY_FRAMES = 64  # 2 s either way
LOUDEST_RMS = 0.07  # of the frames nearby, as the network gets them
LIKELY = 0.35
# A run's evidence is the sum of its frames' log odds. A clear syllable has about 40.
LEAST_EVIDENCE, SURE_EVIDENCE = 6.0, 24.0
MARGIN_FRAMES = 3
SYLLABLE_FRAMES = 6  # a weak consonant is no further than this from its vowel
MAIN_QUANTILE = 0.9  # of the syllables' levels: the main voice's
FAINT_DB, BANG_DB = 17.0, 12.0  # below it, and above it
ROUNDING = 1e-6  # of the loudest frame
DOUBT_DB = 3.5  # the most that the less sure half of the speech may raise it


@cache
def _network() -> Any:
    package = find_spec("silero_vad")  # importing it would import torch
    if not (
        package and package.origin and (path := Path(package.origin).parent / NETWORK).exists()
    ):
        raise UserError("Finding speech needs Silero: pip install --no-deps 'silero-vad>=6.3'")
    return onnx_session(path)


def nearby_max(values: Array, reach: int) -> Array:
    """The greatest of (T,) values, none negative, within `reach` places of each."""
    edge, width = np.zeros(reach, values.dtype), 1
    greatest = np.concatenate([edge, values, edge])  # of `width` values from each place on
    while step := min(width, 2 * reach + 1 - width):
        greatest, width = np.maximum(greatest[:-step], greatest[step:]), width + step
    return greatest


@dataclass(frozen=True)
class Activity:
    """A value for each frame."""

    probability: Array  # of speech
    rms: Array

    @classmethod
    def of(cls, samples: Array) -> Activity:
        """Of (T,) samples at RATE, on any scale."""
        size = BLOCK_SECONDS * RATE
        blocks = (samples[start : start + size] for start in range(0, len(samples), size))
        return cls.joined([cls._of_block(block) for block in blocks])

    @classmethod
    def joined(cls, parts: Sequence[Activity]) -> Activity:
        values = [(part.probability, part.rms) for part in parts]
        return cls(*np.hstack([np.zeros((2, 0), np.float32), *values]))

    @classmethod
    def _of_block(cls, samples: Array) -> Activity:
        samples = without_hum(np.asarray(samples, np.float32), RATE)
        padded = np.pad(samples, (CONTEXT, -len(samples) % FRAME), "edge")
        frames = sliding_window_view(padded, CONTEXT + FRAME)[::FRAME]
        frames = frames - frames.mean(axis=1, keepdims=True)
        rms = np.sqrt(np.vecdot(frames, frames) / frames.shape[1])
        # The network's answer depends on the level. One gain for all would let loud music hide
        # the speech after it.
        loudest = nearby_max(rms, NEARBY_FRAMES)
        frames *= (LOUDEST_RMS / np.where(loudest > 0, loudest, 1))[:, None]
        inputs = {"input": frames, "h": STATE, "c": STATE}
        return cls(_network().run(["speech_probs"], inputs)[0].ravel(), rms)

    @cached_property
    def speech(self) -> Array:
        """Whether each frame is anyone's speech: in a likely run, with enough evidence nearby."""
        likely, power = self.probability > LIKELY, np.square(self.rms, dtype=np.float64)
        probability = self.probability.clip(1e-4, 1 - 1e-4)
        log_odds = np.log(probability / (1 - probability))
        candidates, sureness = [], np.zeros(len(likely))
        for start, stop in runs(likely):
            if (evidence := log_odds[start:stop].sum()) > LEAST_EVIDENCE:
                nearby = slice(max(start - NEARBY_FRAMES, 0), stop + NEARBY_FRAMES)
                candidates.append((slice(start, stop), nearby))
                # A note may pass for a syllable, but then the music around it is as loud.
                share = power[nearby] @ likely[nearby] / (power[nearby].sum() + 1e-300)
                sureness[start:stop] = evidence * share / (stop - start)
        speech = np.zeros(len(likely), bool)
        for run, nearby in candidates:
            speech[run] = sureness[nearby].sum() > SURE_EVIDENCE
        return speech

    def main_speech(self, pause_seconds: float, others: Array | None = None) -> Array:
        """Speech that is not far below the main voice, with its margins and its short pauses.

        `others` marks frames that are known to be someone else's.
        """
        free = np.ones(len(self.rms), bool) if others is None else ~others
        # At any level, the network hears speech even in the rounding errors of a cancelled leak.
        own = self.speech & free & (self.rms > ROUNDING * self.rms.max(initial=0))
        if not own.any():
            return own
        level, main = self._levels(own)
        # The network is slow to let go of a loud noise that follows speech, but less sure of it.
        surer = own & (self.probability >= np.median(self.probability[own]))
        if main > (surer_main := self._levels(surer)[1]) * 10 ** (DOUBT_DB / 20):
            main = surer_main
        faint = main * 10 ** (-FAINT_DB / 20)
        # A bang, or the edge of loud music, would set the level of its chunk.
        calm = ~nearby_max(self.rms > main * np.where(own, 10 ** (BANG_DB / 20), 1), 1)
        kept = nearby_max(own, MARGIN_FRAMES) & (level > faint) & free & calm
        # Pauses tell of age, so one stays even if a little of someone else leaks into it.
        empty = ~own & (self.rms < faint) & calm
        for start, stop in runs(kept).ravel()[1:-1].reshape(-1, 2):
            if (stop - start) * FRAME < pause_seconds * RATE:
                kept[start:stop] = empty[start:stop].all()
        return kept

    def _levels(self, speech: Array) -> tuple[Array, float]:
        """Of each frame's syllable, and of the main voice."""
        level = nearby_max(self.rms * speech, SYLLABLE_FRAMES)
        return level, np.quantile(level[speech], MAIN_QUANTILE)


def spans_of(mask: Array, length: int) -> Array:
    """The runs of true frames, in samples, of which there are `length`."""
    return np.minimum(runs(mask) * FRAME, length)
