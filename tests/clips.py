"""Clips that never change, made from one stored synthetic sentence, on the 16-bit scale."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from spkprofile.audio.read import resample
from spkprofile.features.chunks import voiced_chunk

FIXTURES = Path(__file__).with_name("profiler") / "fixtures"
SENTENCE = 32768 * soundfile.read(FIXTURES / "synthetic.flac", dtype="float32")[0]
_SPEEDS = (1, 0.95, 1.06, 0.98, 1.03)
_LONG = np.concatenate(
    [np.pad(soxr.resample(SENTENCE, 16000 * s, 16000), (0, 12000)) for s in _SPEEDS]
)
_NOISE = np.random.RandomState(0).normal(0, SENTENCE.std() / 3, len(SENTENCE))
CLIPS = {
    "long": (_LONG, 16000),
    "noisy": ((SENTENCE + _NOISE).astype(np.float32), 16000),
    "telephone": (soxr.resample(SENTENCE, 16000, 8000), 8000),
}


def chunks_on_a_grid(samples, rate, options):
    """As the first release cut them, so that they do not depend on how speech is found."""
    wide, size = resample(samples, rate, 16000), round(16000 * options.chunk_seconds)
    parts = np.split(wide, range(size, len(wide) - size // 2 + 1, size))
    return [voiced_chunk(part, 0, 0, options) for part in parts]


def digest(array):
    """An output's shape, size and a few fixed projections: any change to it shows."""
    values = np.asarray(array, float).ravel()
    directions = np.random.RandomState(0).normal(0, 1, (4, len(values)))
    size = np.linalg.norm(values)
    return [*np.shape(array), np.log(size), *(directions @ values / size)]
