"""A `combined` system and its members, run on new speech as the driver runs them on a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.origins import Origins
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.features.speech import Facts
from spkprofile.kaldi.datadir import EVERYONE
from spkprofile.profiler.front_end import Measures
from spkprofile.profiler.manifest import Files, models_in
from spkprofile.systems.base import Batch, Mean, System
from spkprofile.systems.combined import Combined, combined_input
from spkprofile.systems.registry import BASELINE, COMBINED, member


def batch_of(voices: Sequence[Sequence[Measures]], reads: str, sexes: Sequence[str] = ()) -> Batch:
    """A speaker a voice, in order. Its inputs are those of the extractor `reads`."""
    names = [f"{number:09}" for number in range(len(voices))]
    speakers = np.repeat(names, [len(voice) for voice in voices])
    utts = {str(row): each for row, each in enumerate(m for voice in voices for m in voice)}
    return Batch(
        np.array(list(utts)),
        speakers,
        {utt: measures[reads] for utt, measures in utts.items() if reads in measures},
        origins=Origins(dict(zip(names, sexes, strict=False))),
        facts={utt: Facts.of(measures[SpeechFacts.name]) for utt, measures in utts.items()},
    )


class Part:
    def __init__(self, files: Files, folder: str, device: str) -> None:
        self.combined = models_in(files, Combined, f"{folder}/{COMBINED}")[EVERYONE]
        self.targets = [head.target for head in self.combined.heads]
        self.members = {
            name: models_in(files, member(name).system, f"{folder}/{name}", device)
            for name in self.combined.options.members
        }
        self.reads = {member(name).reads for name in self.members}
        # The estimate that uses no audio, for each sex that the part was trained on.
        self.means = {
            sex: dict(zip((h.target for h in mean.heads), mean.weights["means"], strict=True))
            for sex, mean in models_in(files, Mean, f"{folder}/{BASELINE}").items()
        }

    def ranges(self, voices: Sequence[Sequence[Measures]], sexes: Sequence[str]) -> Array:
        """(3, voices, targets): estimates and their intervals, from each voice's utterances."""
        estimates = [
            self._estimates(models, batch_of(voices, member(name).reads, sexes))
            for name, models in self.members.items()
        ]
        batch = batch_of(voices, "", sexes)
        inputs = (combined_input(*levels) for levels in np.stack(estimates, axis=-1))
        batch = replace(batch, inputs=dict(zip(batch.utts.tolist(), inputs, strict=True)))
        ranges = self.combined.ranges(batch, by_speaker=True)
        ranges[:, [[t not in self.means[each] for t in self.targets] for each in sexes]] = np.nan
        return ranges

    def _estimates(self, models: Mapping[str, System], batch: Batch) -> Array:
        """(utterances, 2, targets): alone, and with the speaker's others. NaN for none."""
        layout = self.combined.options.targets
        estimates = np.full((len(batch), 2, len(layout)), np.nan)
        measured = np.isin(batch.utts, list(batch.inputs))
        served_by = np.where(np.isin(batch.sexes, list(models)), batch.sexes, EVERYONE)
        for sex, model in models.items():
            if len(rows := np.flatnonzero(measured & (served_by == sex))):
                own = replace(batch[rows], cohort=sex)
                found = model.predict(own)
                together = found.by_speaker(own)[own.speaker_index] if model.pools else found.utt
                for head, values in zip(
                    model.heads, np.stack([found.utt, together]).T, strict=True
                ):
                    if head.target in layout:
                        estimates[rows, :, layout.index(head.target)] = values
        return estimates
