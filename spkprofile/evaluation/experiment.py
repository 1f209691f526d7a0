"""A work directory as scoring sees it: labels in data/, and current estimates in exp/."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.conditions import CONDITION
from spkprofile.corpora.split import lacks_test_set
from spkprofile.errors import NotApplicable, UserError
from spkprofile.evaluation.bootstrap import Difference, Interval, error_interval
from spkprofile.evaluation.scores import BASELINE, Score, compare, score
from spkprofile.evaluation.truth import LEVELS, Truth, speaker_means
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.tables import read_numbers, read_table
from spkprofile.runner.fingerprints import currency_check
from spkprofile.systems.registry import SYSTEMS
from spkprofile.targets import KNOWN_TARGETS, NO_UNIT, Target, read_targets, with_unit
from spkprofile.text import some_of

TRAIN, TEST, OUT_OF_FOLD = "train", "test", "oof"


class Experiment:
    """Each table is read once, when it is first needed."""

    def __init__(
        self,
        data: Path,
        exp: Path,
        targets: list[str] | None = None,
        is_current: Callable[[Path], bool] | None = None,
    ) -> None:
        for folder in data, exp:
            if not folder.is_dir():
                raise UserError(f"{folder}: no such directory.")
        self.data, self.exp = data, exp
        self.corpus = read_table(data / "corpus") if (data / "corpus").is_file() else {}
        self.synthetic = self.corpus.get("synthetic") == "true"
        declared = read_targets(data / "targets") if (data / "targets").is_file() else {}
        self.dirs = {path.parent.name: DataDir(path.parent) for path in data.glob("*/utt2spk")}
        if TRAIN in self.dirs:
            self.dirs[OUT_OF_FOLD] = self.dirs[TRAIN]
        self.targets = {
            name: (KNOWN_TARGETS | declared).get(name, Target(name))
            for name in targets or declared or KNOWN_TARGETS
            if any(path.exists() for d in self.dirs.values() for path in d.label_files([name]))
        }
        self.is_current = is_current or currency_check()
        self.unused: dict[Path, list[str]] = {}  # in the tables read so far: ids not in the data
        self.best_system = cache(self._best_system)
        self.truth, self.estimates, self.score = (
            cache(self._truth),
            cache(self._estimates),
            cache(self._score),
        )

    def table_path(self, name: str, system: str, table: str, level: str) -> Path:
        return self.exp / system / name / f"{level}2{table}"

    @cached_property
    def _found(self) -> dict[Path, bool]:
        """Every table of estimates, and whether it is current."""
        systems = [path.name for path in self.exp.iterdir() if path.is_dir()]
        keys = product(self.dirs, systems, self.targets, LEVELS)
        paths = (self.table_path(*key) for key in keys)
        return {path: self.is_current(path) for path in sorted(paths) if path.is_file()}

    @cached_property
    def tables(self) -> list[Path]:
        current = [path for path, is_current in self._found.items() if is_current]
        if not current:
            wanted = f"{self.exp}/<system>/<set>/utt2<target>"
            reason = " ".join(self.stale) or f"No table {wanted} has labels in {self.data}/<set>."
            raise NotApplicable(f"There is nothing to score. {reason}")
        return current

    @cached_property
    def stale(self) -> list[str]:
        """A line for each system with tables that are left out."""
        sets = defaultdict(set)
        for path, is_current in self._found.items():
            if not is_current:
                sets[path.parent.parent].add(path.parent.name)
        return [
            f"{system} ({some_of(sorted(names))}) is left out: what it was made from has changed."
            for system, names in sets.items()
        ]

    @cached_property
    def sets(self) -> list[str]:
        """Those with estimates: `test` first, and the training folds last."""
        names = {path.parent.name for path in self.tables}
        return sorted(names, key=lambda name: (name == OUT_OF_FOLD, name != TEST, name))

    @cached_property
    def main_sets(self) -> list[str]:
        """The test sets, without their copies. Cross-validated, the training folds lead."""
        tests = [n for n in self.sets if n != OUT_OF_FOLD and not self.dirs[n].has(CONDITION)]
        if OUT_OF_FOLD in self.sets and (lacks_test_set(self.data) or not tests):
            return [OUT_OF_FOLD, *tests]
        return tests or self.sets

    def systems(self, name: str) -> list[str]:
        """Those with estimates for a set."""
        found = {path.parent.parent.name for path in self.tables if path.parent.name == name}
        return [each for each in SYSTEMS if each in found] + sorted(found - {*SYSTEMS})

    def models(self, system: str) -> dict[str, Path]:
        """The system's current model for each sex group."""
        paths = sorted((self.exp / system / "model").glob("*.safetensors"))
        return {path.stem: path for path in paths if self.is_current(path)}

    def files(self) -> list[Path]:
        """All that the scores depend on, for a step to declare."""
        files = [self.data / "corpus", self.data / "targets", *self.tables]
        for data in (self.dirs[name] for name in self.sets):
            files += [*data.speaker_files(), *data.label_files([*self.targets]), data / "utt2uniq"]
            files += [path for path in data.range_files([*self.targets]) if path.exists()]
        return files

    def unit(self, target: str) -> str:
        return "" if self.targets[target].unit == NO_UNIT else self.targets[target].unit

    def label(self, target: str) -> str:
        return with_unit(target, self.unit(target))

    def _truth(self, name: str, target: str, level: str) -> Truth:
        return Truth.of(self.dirs[name], target, level)

    def _estimates(self, name: str, system: str, target: str, level: str, extra: str = "") -> Array:
        """Lined up with `truth`. Without a spk2 table, a speaker has its utterances' mean.

        `extra` names a table beside the estimates, such as `lo` for utt2age_lo.
        """
        truth, utt2spk = self.truth(name, target, level), self.dirs[name].utt2spk
        table = f"{target}_{extra}" if extra else target
        for stored in dict.fromkeys([level, "utt"]):
            path = self.table_path(name, system, table, stored)
            if path.is_file() and self.is_current(path):
                values = read_numbers(path)
                known = utt2spk.keys() if stored == "utt" else self.dirs[name].spk2cohort.keys()
                # Out of fold, degraded copies of the training set have estimates too.
                if name != OUT_OF_FOLD and (strangers := sorted(values.keys() - known)):
                    self.unused[path] = strangers
                return truth.line_up(values if stored == level else speaker_means(values, utt2spk))
        return np.full(len(truth), np.nan)

    def _score(
        self, name: str, system: str, target: str, level: str, sex: str = EVERYONE
    ) -> Score | None:
        ours, baseline = (self.estimates(name, each, target, level) for each in (system, BASELINE))
        return score(self.truth(name, target, level), ours, baseline, sex)

    def completed(self, name: str, system: str, target: str) -> Array:
        """Its estimates by utterance, with the baseline's in any gaps: skipping gains nothing."""
        ours, baseline = (self.estimates(name, each, target, "utt") for each in (system, BASELINE))
        gaps = np.isnan(ours)
        return ours if gaps.all() else np.where(gaps, baseline, ours)

    def completed_rmse(
        self, name: str, system: str, target: str, among: Array | bool = True, sex: str = EVERYONE
    ) -> Interval | None:
        """Of the `completed` estimates, over the utterances that (N,) `among` marks."""
        truth, estimates = self.truth(name, target, "utt"), self.completed(name, system, target)
        rows = among & truth.rows(sex, estimates)
        errors = (estimates - truth.values)[rows]
        return error_interval(errors, truth.people[rows], "rmse") if rows.any() else None

    def _best_system(self, target: str) -> str | None:
        """The tested one with the least RMSE over utterances on the training folds, bar `mean`."""
        errors = {
            system: error.value
            for system in self.systems(OUT_OF_FOLD)
            if system != BASELINE
            and any(self.score(name, system, target, "utt") for name in self.main_sets)
            and (error := self.completed_rmse(OUT_OF_FOLD, system, target))
        }
        return min(errors, key=errors.__getitem__, default=None)

    def compare(
        self, name: str, systems: tuple[str, str], target: str, level: str, metric: str, sex: str
    ) -> Difference | None:
        first, second = (self.estimates(name, system, target, level) for system in systems)
        return compare(self.truth(name, target, level), first, second, metric, sex)
