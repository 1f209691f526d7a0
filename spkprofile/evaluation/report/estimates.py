"""The estimates themselves: against the truth, and inside their intervals."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.bootstrap import mean_interval
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.figures import BY_SEX, REFERENCE
from spkprofile.evaluation.report.parts import (
    LEVEL_NAMES,
    SEX_NAMES,
    Cell,
    Column,
    Figure,
    Part,
    Row,
    Table,
    absent,
    set_name,
)
from spkprofile.evaluation.scores import BASELINE
from spkprofile.evaluation.truth import LEVELS, Truth
from spkprofile.kaldi.datadir import EVERYONE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INTERVAL_ENDS = ("lo", "hi")
WORST_SHOWN = 5
MOST_VECTOR_POINTS = 2000


def section(experiment: Experiment) -> Iterator[Part]:
    name = experiment.main_sets[0]
    worst: list[Row] = []
    for target in experiment.targets:
        scored = [s for s in experiment.systems(name) if experiment.score(name, s, target, "spk")]
        if not scored:
            yield absent(f"Estimate against truth for {target}", f"{name} has no scores for it")
            continue
        best = experiment.best_system(target)
        system = best if best and best in scored else scored[-1]
        truth, label = experiment.truth(name, target, "spk"), experiment.label(target)
        ours, baseline = (experiment.estimates(name, s, target, "spk") for s in (system, BASELINE))
        caption = (
            f"The {target} that {system} gives each speaker of {set_name(name)}. A slope under 1"
            " is the pull toward the mean: low values are overestimated, and high ones"
            " underestimated."
        )
        yield Figure(f"estimates_{target}", caption, partial(_draw, truth, ours, label))
        for row in np.argsort(-np.abs(ours - truth.values), kind="stable")[:WORST_SHOWN]:
            values = truth.values[row], ours[row], baseline[row]
            worst += [] if np.isnan(ours[row]) else [[label, system, str(truth.keys[row]), *values]]
    if worst:
        caption = f"The speakers of {set_name(name)} with the largest errors."
        caption += " A wrong label often shows here."
        columns = map(Column, ("target", "system", "speaker", "truth", "estimate", BASELINE))
        yield Table("largest_errors", caption, list(columns), worst, folded=True)
    yield _coverage(experiment)


def _draw(truth: Truth, estimates: Array, label: str, axes: Axes) -> None:
    for sex in truth.sex_groups:
        rows = truth.rows(sex, estimates)
        x, y, text, style = truth.values[rows], estimates[rows], SEX_NAMES[sex], BY_SEX[sex]
        if len(np.unique(x)) > 2:
            line, ends = np.polyfit(x, y, 1), np.array([x.min(), x.max()])
            axes.plot(ends, np.polyval(line, ends), color=style["color"], lw=0.9)
            text += f", slope {line[0]:z.2f}"
        crowded = len(x) > MOST_VECTOR_POINTS
        axes.plot(x, y, ls="", ms=3, mew=0, alpha=0.65, label=text, rasterized=crowded, **style)
    ends = np.array([truth.values.min(), truth.values.max()])
    axes.plot(ends, ends, label="no error", **REFERENCE)
    axes.set(xlabel=f"true {label}", ylabel=f"estimated {label}")


def _coverage(experiment: Experiment) -> Part:
    rows: list[Row] = []
    for target, name in product(experiment.targets, experiment.sets):
        for system in experiment.systems(name):
            cells = [
                c for level in LEVELS for c in _covered(experiment, name, system, target, level)
            ]
            rows += [[experiment.label(target), system, name, *cells]] if any(cells) else []
    if not rows:
        return absent("Interval coverage", "no system has current intervals (stage 11 makes them)")
    columns = [Column("target"), Column("system"), Column("set")]
    for group in LEVEL_NAMES.values():
        columns += [Column("n", group), Column("covered (%)", group, 1), Column("width", group, 1)]
    caption = (
        "How often the truth lies inside an estimate's own interval, and the intervals' mean width"
        " in the target's unit. Those of stage 11 aim at 90%."
    )
    return Table("coverage", caption, columns, rows)


def _covered(experiment: Experiment, name: str, system: str, target: str, level: str) -> list[Cell]:
    # The mean of a speaker's utterances' intervals is not that speaker's interval.
    paths = (experiment.table_path(name, system, f"{target}_{e}", level) for e in INTERVAL_ENDS)
    if not all(path.is_file() for path in paths):
        return [None] * 3
    truth = experiment.truth(name, target, level)
    low, high = (experiment.estimates(name, system, target, level, end) for end in INTERVAL_ENDS)
    if not (rows := truth.rows(EVERYONE, low, high)).any():
        return [None] * 3
    inside = 100.0 * ((low <= truth.values) & (truth.values <= high))[rows]
    return [int(rows.sum()), mean_interval(inside, truth.people[rows]), (high - low)[rows].mean()]
