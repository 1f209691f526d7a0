"""How a speaker's sounds depart from everyone's: the shifts of small mixtures' means.

Unlike Fstat, each shift is divided by its component's count, so that it says how a sound was
made and not how often.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.frames import add_deltas
from spkprofile.features.voice import Analysis
from spkprofile.models.gmm import DiagGmm, GmmOptions, train_gmm
from spkprofile.models.weights import load_weights, save_weights

MIXTURES = "mixtures.safetensors"
CEPSTRA = 14
GROUPS = np.eye(4, dtype=np.float32).repeat(3, axis=0)  # of the lower wide bands
WIDEST_OCTAVES = 0.6  # from the chunk's median pitch; further is more often a tracking error
DELTA_WINDOWS = (2, 4)  # one mixture for each: within a sound, and from one to the next
RELEVANCE = 4.0  # frames' worth of belief that the speaker is like everyone


@dataclass(frozen=True)
class MixtureOptions(GmmOptions):
    num_gauss: int = 128
    num_iters: int = 10
    num_utts: int = 1000  # to train on


def views(analysis: Analysis) -> list[Array]:
    """The chunk's loud frames, as each mixture sees them."""
    chunk = analysis.chunk
    loud, voiced = chunk.loud, np.flatnonzero(chunk.voiced)
    octaves = np.log2(chunk.pitch.f0[voiced])
    octaves -= np.sort(octaves)[len(octaves) // 2]
    melody = np.interp(np.arange(len(loud)), voiced, octaves.clip(-WIDEST_OCTAVES, WIDEST_OCTAVES))
    parts = analysis.cepstra[:, :CEPSTRA], analysis.flatness[:, : len(GROUPS)] @ GROUPS
    tracks = np.column_stack([*parts, melody, chunk.pitch.strength]).astype(np.float32)
    # Less their means, these say little about the microphone or the room. Periodicity keeps its.
    tracks[:, :-2] -= loud @ tracks[:, :-2] / loud.sum()
    return [add_deltas(tracks, 2, window)[loud] for window in DELTA_WINDOWS]


@dataclass(frozen=True)
class Mixtures:
    gmms: Sequence[DiagGmm]

    @classmethod
    def train(cls, chunks: Sequence[list[Array]], options: GmmOptions, seed: int) -> "Mixtures":
        """From the `views` of each chunk."""
        return cls([train_gmm(np.vstack(v), options, seed) for v in zip(*chunks, strict=True)])

    def supervector(self, analyses: Sequence[Analysis]) -> Array:
        """The mean over an utterance's chunks, each weighted by its speech."""
        seconds = np.array([analysis.chunk.seconds for analysis in analyses])
        shifts = [np.concatenate(list(map(_shifts, self.gmms, views(a)))) for a in analyses]
        return (seconds / seconds.sum()).astype(np.float32) @ np.array(shifts)

    def save(self, path: Path) -> None:
        parts = [asdict(gmm) for gmm in self.gmms]
        save_weights(path, {name: np.stack([p[name] for p in parts]) for name in parts[0]}, {})

    @classmethod
    def load(cls, path: Path) -> "Mixtures":
        stored, _ = load_weights(path)
        return cls(list(map(DiagGmm, stored["weights"], stored["means"], stored["variances"])))


def _shifts(gmm: DiagGmm, frames: Array) -> Array:
    """Each component's shift, then how much each was used."""
    posteriors = gmm.posteriors(frames)
    counts = np.ones(len(frames), np.float32) @ posteriors
    shifts = posteriors.T @ frames
    shifts -= counts[:, None] * gmm.means.astype(np.float32)
    shifts /= np.outer(counts + np.float32(RELEVANCE), gmm.usual_spreads)
    return np.concatenate([shifts.ravel(), np.sqrt(counts) / 4])
