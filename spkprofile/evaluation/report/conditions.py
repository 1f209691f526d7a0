"""Error on the harder copies of the test set: less speech, noise, and a telephone band."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.corpora.conditions import NOISE, SHORT, TELEPHONE, Condition
from spkprofile.evaluation.bootstrap import Interval
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.figures import REFERENCE, SERIES
from spkprofile.evaluation.report.parts import SEX_NAMES, Column, Figure, Part, Table, absent
from spkprofile.evaluation.scores import BASELINE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TICKS = {TELEPHONE: "phone", "recorded_noise": "recorded"}
Curves = Mapping[str, Mapping[str, Sequence[Interval | None]]]  # by system, sex, then condition


@dataclass(frozen=True)
class Sweep:
    """A set and its copies, in the order of the horizontal axis."""

    name: str
    about: str
    axis: str
    sets: Mapping[str, str]  # each with its tick
    joined: int  # how many of the first lie on one scale, and are joined by a line


def duration(experiment: Experiment, systems: Sequence[str]) -> Iterator[Part]:
    if not (copies := [copy for copy in _copies(experiment) if copy.kind == SHORT]):
        yield absent("Figs. 2 and 3", "no shortened copy of the test set has current estimates")
        return
    sets = {copy.name: f"{copy.amount:g}" for copy in copies} | {experiment.main_sets[0]: "whole"}
    about = (
        "After Figs. 2 and 3: error against seconds of speech (a shorter utterance stays whole)."
    )
    sweep = Sweep("duration", about, "speech kept (s)", sets, len(sets))
    yield from _parts(experiment, sweep, systems)


def robustness(experiment: Experiment) -> Iterator[Part]:
    copies = [copy for copy in _copies(experiment) if copy.kind != SHORT]
    if not copies:
        why = "it is an option that needs audio: run with --robustness"
        yield absent("Error under noise and through a telephone band", why)
        return
    noisy = {copy.name: f"{copy.amount:g} dB" for copy in copies[::-1] if copy.kind == NOISE}
    others = {copy.name: TICKS.get(copy.kind, copy.kind) for copy in copies if copy.kind != NOISE}
    sets = {experiment.main_sets[0]: "clean"} | noisy | others
    about = (
        "Error with white noise added, through a telephone band (300 to 3,400 Hz), and under other"
        " degradations. Phone times that the corpus supplies are used in every condition."
    )
    sweep = Sweep("robustness", about, "SNR, or condition", sets, 1 + len(noisy))
    yield from _parts(experiment, sweep, ["dnn_var_pred", "mftr", "fusion"])


def _copies(experiment: Experiment) -> list[Condition]:
    made = ((name, Condition.of(experiment.dirs[name])) for name in experiment.sets)
    source = experiment.dirs[experiment.main_sets[0]].name
    copies = [copy for name, copy in made if copy and (copy.source, copy.name) == (source, name)]
    return sorted(copies, key=lambda copy: copy.amount)


def _parts(experiment: Experiment, sweep: Sweep, wanted: Sequence[str]) -> Iterator[Part]:
    figures = []
    for target in experiment.targets:
        if not (curves := _curves(experiment, sweep, target)):
            continue
        label, sexes = experiment.label(target), list(next(iter(curves.values())))
        columns = [
            Column(tick, SEX_NAMES[sex]) for sex, tick in product(sexes, sweep.sets.values())
        ]
        rows = [(s, *(cell for sex in sexes for cell in curves[s][sex])) for s in curves]
        caption = (
            f"{sweep.about} RMSE in {label} over the same utterances in each column. One that a"
            f" system cannot estimate counts with {BASELINE}'s estimate."
        )
        yield Table(f"{sweep.name}_{target}", caption, [Column("system"), *columns], rows)
        chosen = dict.fromkeys([*wanted, experiment.best_system(target) or BASELINE, BASELINE])
        drawn = {system: curves[system] for system in chosen if system in curves}
        draw = partial(_draw, sweep, drawn or dict([*curves.items()][: len(SERIES)]), label)
        caption = f"{sweep.about} The intervals are in the table for {target}."
        figures.append(Figure(f"{sweep.name}_{target}", caption, draw, (1, len(sexes))))
    yield from figures


def _curves(experiment: Experiment, sweep: Sweep, target: str) -> Curves:
    truths = {name: experiment.truth(name, target, "utt") for name in sweep.sets}
    # A copy may hold only a sample of the original.
    shared = set.intersection(*(set(truth.keys.tolist()) for truth in truths.values()))
    kept = {n: np.array([k in shared for k in t.keys.tolist()], bool) for n, t in truths.items()}
    sexes = next(truths[name][kept[name]].sex_groups for name in sweep.sets)

    curves = {
        system: {
            sex: [experiment.completed_rmse(n, system, target, kept[n], sex) for n in kept]
            for sex in sexes
        }
        for system in experiment.systems(experiment.main_sets[0])
    }
    return {
        system: by_sex
        for system, by_sex in curves.items()
        if any(sum(map(bool, points)) > 1 for points in by_sex.values())
    }


def _draw(sweep: Sweep, curves: Curves, label: str, *panels: Axes) -> None:
    places, ticks = np.arange(len(sweep.sets)), [*sweep.sets.values()]
    styles = dict(zip((s for s in curves if s != BASELINE), SERIES, strict=False))
    for axes, sex in zip(panels, next(iter(curves.values())), strict=True):
        for system, by_sex in curves.items():
            values = [point.value if point else np.nan for point in by_sex[sex]]
            if system == BASELINE:
                axes.plot(places, values, label=system, **REFERENCE)
                continue
            axes.plot(
                places[: sweep.joined], values[: sweep.joined], label=system, **styles[system]
            )
            axes.plot(places[sweep.joined :], values[sweep.joined :], ls="", **styles[system])
        axes.set_xticks(places, ticks, rotation=90 if len("".join(ticks)) > 15 else 0)
        axes.set(title=SEX_NAMES[sex], xlabel=sweep.axis)
    panels[0].set_ylabel(f"RMSE in {label}")
