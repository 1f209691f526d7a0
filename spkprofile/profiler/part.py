"""A `combined` system and its members, run on new speech as the driver runs them on a test set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.scores import BASELINE
from spkprofile.kaldi.datadir import EVERYONE
from spkprofile.profiler.front_end import Measures
from spkprofile.systems.base import Batch, Mean, load_models
from spkprofile.systems.both_sexes import BothSexes, with_sex
from spkprofile.systems.combined import Combined, combined_input
from spkprofile.systems.members import MEMBERS

COMBINED = "combined"


class Part:
    def __init__(self, folder: Path, device: str) -> None:
        self.combined = load_models(Combined, folder / COMBINED)[EVERYONE]
        self.targets = [head.target for head in self.combined.heads]
        self._members = {
            name: load_models(MEMBERS[name].kind, folder / name, device)
            for name in self.combined.options.members
        }
        self.reads = {MEMBERS[name].reads for name in self._members}
        # The estimate that uses no audio, for each cohort that the part was trained on.
        self.means = {
            cohort: dict(zip((h.target for h in mean.heads), mean.weights["means"], strict=True))
            for cohort, mean in load_models(Mean, folder / BASELINE).items()
        }

    def ranges(self, voices: Sequence[Sequence[Measures]], cohorts: Sequence[str]) -> Array:
        """(3, voices, targets): estimates and their intervals, from each voice's stretches."""
        numbers = np.repeat(np.arange(len(voices)), [len(voice) for voice in voices])
        stretches = [measures for voice in voices for measures in voice]
        sexes = [cohorts[number] for number in numbers.tolist()]
        estimates = np.stack([self._estimates(name, stretches, sexes) for name in self._members], 2)
        inputs = [
            with_sex(combined_input(measures["facts"], values), sex)
            for measures, values, sex in zip(stretches, estimates, sexes, strict=True)
        ]
        ranges = self.combined.ranges(np.array(inputs), numbers)
        ranges[:, [[t not in self.means[each] for t in self.targets] for each in cohorts]] = np.nan
        return ranges

    def _estimates(self, member: str, stretches: list[Measures], cohorts: list[str]) -> Array:
        """(stretches, targets), with NaN for none."""
        layout, reads = self.combined.options.targets, MEMBERS[member].reads
        models, estimates = self._members[member], np.full((len(stretches), len(layout)), np.nan)
        served_by = [cohort if cohort in models else EVERYONE for cohort in cohorts]
        for name, model in models.items():
            rows = [r for r, each in enumerate(stretches) if served_by[r] == name and reads in each]
            if not rows:
                continue
            inputs = [stretches[row][reads] for row in rows]
            if isinstance(model, BothSexes):
                inputs = [with_sex(x, cohorts[row]) for x, row in zip(inputs, rows, strict=True)]
            values = model.predict(Batch.of(inputs, name)).utt
            for head, value in zip(model.heads, values.T, strict=True):
                if head.target in layout:
                    estimates[rows, layout.index(head.target)] = value
        return estimates
