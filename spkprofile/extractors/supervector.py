"""How a speaker's sounds depart from everyone's: the MAP mean offsets of small GMMs.

Unlike Fstat, each offset is divided by its component's count, so that it says how a sound was
made and not how often.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import NotApplicable
from spkprofile.extractors.base import Extractor
from spkprofile.extractors.voice import analyses
from spkprofile.features.frames import add_deltas
from spkprofile.features.speech import Speech
from spkprofile.features.voice import Analysis, BandOptions
from spkprofile.models.gmm import DiagGmm, GmmOptions, train_gmm

CHUNKS_AN_UTT = 3  # to train on


@dataclass(frozen=True)
class SupervectorOptions(GmmOptions, BandOptions):
    num_gauss: int = 128
    num_iters: int = 10
    num_utts: int = 400  # to train on
    frame_cepstra: int = 14
    flatness_groups: tuple[int, ...] = (3, 3, 3, 3)  # of the lower wide bands, summed
    widest_octaves: float = 0.6  # from the chunk's median pitch; further is often a tracking error
    delta_windows: tuple[int, ...] = (2, 4)  # a GMM for each: within a sound, and on to the next
    relevance_factor: float = 4.0


class Supervector(Extractor):
    name, Options, needs_fit = "supervector", SupervectorOptions, True

    def fit(self, speeches: Iterable[Speech], seed: int) -> None:
        sample = (each for s in speeches for each in analyses(s, self.options)[:CHUNKS_AN_UTT])
        if not (chunks := list(map(self._frames, sample))):
            raise NotApplicable("no speech was found to train the supervector's GMMs on.")
        streams = zip(*chunks, strict=True)
        gmms = [asdict(train_gmm(np.vstack(frames), self.options, seed)) for frames in streams]
        self.weights = {part: np.stack([gmm[part] for gmm in gmms]) for part in gmms[0]}

    def extract(self, speech: Speech) -> Array:
        """The mean over the chunks, each weighted by its speech."""
        seconds = np.array([chunk.seconds for chunk in speech.chunks])
        offsets = [
            np.concatenate(
                list(map(self._offsets, self._gmms, self._frames(analysis), strict=True))
            )
            for analysis in analyses(speech, self.options)
        ]
        return (seconds / seconds.sum()).astype(np.float32) @ np.array(offsets)

    @cached_property
    def _gmms(self) -> list[DiagGmm]:
        parameters = (self.weights[name] for name in ("weights", "means", "variances"))
        return list(map(DiagGmm, *parameters, strict=True))

    def _frames(self, analysis: Analysis) -> list[Array]:
        """The chunk's loud frames, as each GMM sees them."""
        chunk, options = analysis.chunk, self.options
        loud, voiced, widest = chunk.loud, np.flatnonzero(chunk.voiced), options.widest_octaves
        octaves = np.log2(chunk.pitch.f0[voiced])
        octaves -= np.sort(octaves)[len(octaves) // 2]
        melody = np.interp(np.arange(len(loud)), voiced, octaves.clip(-widest, widest))
        sizes = options.flatness_groups
        groups = np.eye(len(sizes), dtype=np.float32).repeat(sizes, axis=0)
        cepstra = analysis.cepstra[:, : options.frame_cepstra]
        flatness = analysis.flatness[:, : len(groups)] @ groups
        tracks = np.column_stack([cepstra, flatness, melody, chunk.pitch.strength])
        tracks = tracks.astype(np.float32)
        # Less their means, these say little about the microphone or room. Periodicity keeps its.
        tracks[:, :-2] -= loud @ tracks[:, :-2] / loud.sum()
        return [add_deltas(tracks, 2, window)[loud] for window in options.delta_windows]

    def _offsets(self, gmm: DiagGmm, frames: Array) -> Array:
        """Each component's offset, then how much each was used."""
        posteriors = gmm.posteriors(frames)
        counts = np.ones(len(frames), np.float32) @ posteriors
        offsets = posteriors.T @ frames
        offsets -= counts[:, None] * gmm.means.astype(np.float32)
        offsets /= np.outer(counts + np.float32(self.options.relevance_factor), gmm.usual_spreads)
        return np.concatenate([offsets.ravel(), np.sqrt(counts) / 4])
