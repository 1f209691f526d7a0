"""Several work directories side by side: what differs between them, and what it does to errors."""

import os
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.split import USUAL_FOLDS
from spkprofile.errors import UserError
from spkprofile.evaluation.bootstrap import POWERS, Difference
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.parts import LEVEL_NAMES, Cell, Column, Row, Table, set_name
from spkprofile.evaluation.report.provenance import REPORT_STEP, current_records, flattened
from spkprofile.evaluation.scores import BASELINE, Score, compare
from spkprofile.evaluation.truth import Truth
from spkprofile.runner.digests import input_digest
from spkprofile.runner.fingerprints import RECORDS, Record, currency_check
from spkprofile.runner.options import SAVED, read_json
from spkprofile.settings import format_value

SEED = "seed"
NAMED_FILES = ("ubm", "encoder", "embeddings", "noise")  # options that no step keeps as a setting
# Stage 0 records these only when they are given.
UNLESS_GIVEN = {
    "prepare.cross-validate": "false",
    "prepare.folds": str(USUAL_FOLDS.folds),
    "prepare.group-by": "none",
}
IN_EVERY_SYSTEM = ("train", "extractor")  # steps that their folder tells apart


def named_settings(step: Record) -> Iterator[tuple[str, str]]:
    """As `ubm.num-gauss`. A step that runs on each set gives the same names for all."""
    own = step.home.name if step.name in IN_EVERY_SYSTEM else step.name.rpartition(".")[2]
    for (*outer, name), value in flattened(step.settings):
        group = outer[-1] if outer and outer[-1] != "options" else own
        if name in (SEED, "version") and not outer:
            yield name, value
        elif name != "home" and "targets" not in (name, group):
            yield f"{group}.{name.replace('_', '-')}", value


def current_or_reported(exp: Path) -> Callable[[Path], bool]:
    """A finished run stands as its report has it, wherever its corpus and checkout are by now."""
    report, is_current = Record.read(exp / RECORDS / f"{REPORT_STEP}.json"), currency_check()
    # An scp names archives, which a copy of the run may lack. No score is read from one.
    read = {report.input_path(n): then for n, then in report.inputs.items() if n[-4:] != ".scp"}
    if any(input_digest(path) != then for path, then in read.items()):
        return is_current
    steps = (Record.read(path) for path in read if path.parent.name == RECORDS)
    reported = {step.home / output for step in steps for output in step.outputs}
    return lambda path: path.resolve() in reported or is_current(path)


class Run:
    def __init__(self, work: Path, name: str, scored_set: str | None) -> None:
        self.work, self.name = work, name
        exp = work / "exp"
        self.experiment = Experiment(work / "data", exp, is_current=current_or_reported(exp))
        self.set = scored_set or self.experiment.main_sets[0]
        if self.set not in self.experiment.sets:
            others = ", ".join(self.experiment.sets)
            raise UserError(f"{work} has no current estimates for {self.set}, only for {others}.")

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those that its results were made with, whatever its conf files say by now."""
        found = defaultdict(set)
        for record in current_records(self.experiment):
            for name, value in named_settings(record):
                found[name].add(value)
        seeds = found.pop(SEED, {"0"})  # a step that draws nothing keeps the default
        saved = read_json(self.work / SAVED)
        return (
            UNLESS_GIVEN
            | {name: " / ".join(sorted(values)) for name, values in found.items()}
            | {name: format_value(saved.get(name, "")) or "none" for name in NAMED_FILES}
            | {"targets": " ".join(self.experiment.targets), "set": self.set}
            | {"synthetic": format_value(self.experiment.synthetic), SEED: max(seeds, key=int)}
        )


@dataclass(frozen=True)
class Measure:
    """One system's error for one target."""

    system: str
    target: str
    level: str
    metric: str

    def score(self, run: Run) -> Score | None:
        return run.experiment.score(run.set, self.system, self.target, self.level)

    def truth(self, run: Run) -> Truth:
        return run.experiment.truth(run.set, self.target, self.level)

    def difference(self, runs: Sequence[Run], others: Sequence[Run]) -> Difference | None:
        """A paired test, if all the runs were scored on the same labelled rows."""
        truth, *rest = map(self.truth, [*runs, *others])
        if all(
            np.array_equal(t.keys, truth.keys) and np.allclose(t.values, truth.values) for t in rest
        ):
            return compare(truth, self._pooled(runs), self._pooled(others), self.metric)
        return None

    def _pooled(self, runs: Sequence[Run]) -> Array:
        """Stand-in estimates, each of which has its row's mean loss over the runs."""
        truth, power = self.truth(runs[0]).values, POWERS[self.metric]
        each = (
            run.experiment.estimates(run.set, self.system, self.target, self.level) for run in runs
        )
        return truth + np.mean([np.abs(x - truth) ** power for x in each], axis=0) ** (1 / power)


class Study:
    def __init__(self, works: Sequence[Path], scored_set: str | None = None) -> None:
        paths = list(dict.fromkeys(Path(os.path.abspath(work)) for work in works))
        parent = os.path.commonpath([path.parent for path in paths])
        self.runs = [Run(path, str(path.relative_to(parent)), scored_set) for path in paths]
        # If only some are, a column says which.
        self.synthetic = all(run.experiment.synthetic for run in self.runs)
        values = defaultdict(set)
        for run in self.runs:
            for name, value in run.settings.items():
                values[name].add(value)
        self.differing = [name for name, each in values.items() if len(each) > 1]

    def measures(
        self, systems: Sequence[str], targets: Sequence[str], level: str, metric: str
    ) -> list[Measure]:
        """By default, of every system and target that some run has."""
        all_systems = dict.fromkeys(s for run in self.runs for s in run.experiment.systems(run.set))
        all_targets = dict.fromkeys(t for run in self.runs for t in run.experiment.targets)
        for wanted, known in (systems, all_systems), (targets, all_targets):
            if missing := [name for name in wanted if name not in known]:
                raise UserError(f"No run has scores for {missing[0]}, only for {', '.join(known)}.")
        systems = systems or [s for s in all_systems if s != BASELINE] or [BASELINE]
        return [Measure(s, t, level, metric) for t in targets or all_targets for s in systems]

    def seed_groups(self) -> list[list[Run]]:
        """The runs that differ only in seed. A second run with one seed starts a group anew."""
        groups, repeats = defaultdict(list), defaultdict[tuple[Cell, ...], int](int)
        for run in self.runs:
            speakers = " ".join(run.experiment.dirs[run.set].spk2cohort)
            key = speakers, *(run.settings.get(name) for name in self.differing if name != SEED)
            repeats[*key, run.settings[SEED]] += 1
            groups[key, repeats[*key, run.settings[SEED]]].append(run)
        return list(groups.values())

    def by_run(self, measures: Sequence[Measure]) -> Table:
        metric = measures[0].metric.upper()
        columns = [*map(Column, ("target", "system", "run", *self.differing, "speakers", metric))]
        columns += [Column(BASELINE), *_PAIRED]
        rows: list[Row] = []
        for measure in measures:
            scored = {run: score for run in self.runs if (score := measure.score(run))}
            for run, score in scored.items():
                rows.append(
                    [
                        *(run.experiment.label(measure.target), measure.system, run.name),
                        *map(run.settings.get, self.differing),
                        *(score.speakers, score.error(measure.metric)),
                        score.baseline(measure.metric),
                        *_paired(measure, [run], [*scored][:1]),
                    ]
                )
        caption = f"{self._what(measures[0])} in each run, with 95% intervals. {_ABOUT_GAIN}"
        return Table("runs", caption, columns, rows)

    def over_seeds(self, measures: Sequence[Measure]) -> Table:
        names = [name for name in self.differing if name != SEED]
        metric = measures[0].metric.upper()
        columns = [*map(Column, ("target", "system", *names, "seeds", metric, "sd", BASELINE))]
        rows = [row for measure in measures for row in self._seed_rows(measure, names)]
        caption = (
            f"{self._what(measures[0])}: its mean and standard deviation over runs that differ"
            f" only in seed. {_ABOUT_GAIN} The test averages over the seeds, and does not resample"
            " them."
        )
        return Table("seeds", caption, [*columns, *_PAIRED], rows)

    def _what(self, measure: Measure) -> str:
        sets = " or ".join(dict.fromkeys(set_name(run.set) for run in self.runs))
        return f"{measure.metric.upper()} over the {LEVEL_NAMES[measure.level]} of {sets}"

    def _seed_rows(self, measure: Measure, names: Sequence[str]) -> Iterator[Row]:
        groups = (
            {run: s for run in group if (s := measure.score(run))} for group in self.seed_groups()
        )
        scored = list(filter(None, groups))
        for group in scored:
            first, score = next(iter(group.items()))
            errors = [each.error(measure.metric).value for each in group.values()]
            yield [
                *(first.experiment.label(measure.target), measure.system),
                *map(first.settings.get, names),
                *(len(errors), statistics.fmean(errors)),
                statistics.stdev(errors) if len(errors) > 1 else None,
                score.baseline(measure.metric),
                *_paired(measure, [*group], [*scored[0]]),
            ]


_PAIRED = (Column("gain"), Column("p", decimals=3), Column("verdict"))
_ABOUT_GAIN = (
    f"The column {BASELINE} uses no audio. The gain is over the first row of the same system, with"
    " a 95% interval and a two-sided p from a paired bootstrap over speakers."
)


def _paired(measure: Measure, runs: Sequence[Run], first: Sequence[Run]) -> Row:
    if runs == first:
        return None, None, None
    if difference := measure.difference(runs, first):
        return difference.gain, difference.p_value, difference.verdict
    return None, None, "other speakers"
