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
from spkprofile.systems.combined import EXTRAS, Combined, Opinions
from spkprofile.systems.registry import BASELINE, COMBINED, reads, sources_of, system_of


def batch_of(
    voices: Sequence[Sequence[Measures]],
    kind: type[System],
    extractors: Sequence[str],
    sexes: Sequence[str] = (),
) -> Batch:
    """A speaker a voice, in order, with the inputs that those extractors give such a system."""
    names = [f"{number:09}" for number in range(len(voices))]
    speakers = np.repeat(names, [len(voice) for voice in voices])
    utts = {str(row): each for row, each in enumerate(m for voice in voices for m in voice)}
    return Batch(
        np.array(list(utts)),
        speakers,
        {
            utt: kind.input_of([each[name] for name in extractors])
            for utt, each in utts.items()
            if each.keys() >= {*extractors}
        },
        origins=Origins(dict(zip(names, sexes, strict=False))),
        facts={utt: Facts.of(measures[SpeechFacts.name]) for utt, measures in utts.items()},
    )


class Part:
    def __init__(self, files: Files, folder: str, device: str) -> None:
        self.combined = models_in(files, Combined, f"{folder}/{COMBINED}")[EVERYONE]
        self.targets = [head.target for head in self.combined.heads]
        self.members = {
            name: models_in(files, system_of(name), f"{folder}/{name}", device)
            for name in self.combined.options.members
        }
        self.sources = {name: sources_of(name, models) for name, models in self.members.items()}
        self.reads = {reads(source) for sources in self.sources.values() for source in sources}
        # The estimate that uses no audio, for each sex that the part was trained on.
        self.means = {
            sex: dict(zip((h.target for h in mean.heads), mean.weights["means"], strict=True))
            for sex, mean in models_in(files, Mean, f"{folder}/{BASELINE}").items()
        }

    def ranges(self, voices: Sequence[Sequence[Measures]], sexes: Sequence[str]) -> Array:
        """(3, voices, targets): estimates and their intervals, from each voice's utterances."""
        estimates = [
            self._estimates(
                models,
                batch_of(voices, system_of(name), list(map(reads, self.sources[name])), sexes),
            )
            for name, models in self.members.items()
        ]
        batch = batch_of(voices, Combined, [SpeechFacts.name], sexes)
        inputs = np.stack(estimates, axis=-1).astype(np.float32)
        batch = replace(batch, inputs=dict(zip(batch.utts.tolist(), inputs, strict=True)))
        ranges = self.combined.ranges(batch, by_speaker=True)
        ranges[:, [[t not in self.means[each] for t in self.targets] for each in sexes]] = np.nan
        return ranges

    def _estimates(self, models: Mapping[str, System], batch: Batch) -> Array:
        """(utterances, 2, fields of `Opinions`, targets), with NaN for none."""
        layout = self.combined.options.targets
        estimates = np.full((len(batch), 2, len(Opinions._fields), len(layout)), np.nan)
        measured = np.isin(batch.utts, list(batch.inputs))
        served_by = np.where(np.isin(batch.sexes, list(models)), batch.sexes, EVERYONE)
        for sex, model in models.items():
            if len(rows := np.flatnonzero(measured & (served_by == sex))):
                own = replace(batch[rows], sex_group=sex)
                found = model.predict(own)
                opinions = np.full((2, len(Opinions._fields), *found.utt.shape), np.nan)
                for field, each in enumerate([found, *map(found.extras.get, EXTRAS)]):
                    if each:
                        pooled = (
                            each.by_speaker(own)[own.speaker_index] if model.pools else each.utt
                        )
                        opinions[:, field] = each.utt, pooled
                for head, values in zip(model.heads, opinions.transpose(3, 2, 0, 1), strict=True):
                    if head.target in layout:
                        estimates[rows, :, :, layout.index(head.target)] = values
        return estimates
