"""Williams and Hansen's Figs. 3 and 4: the classes, and accuracy against confidence."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.bootstrap import mean_interval
from spkprofile.evaluation.experiment import TRAIN, Experiment
from spkprofile.evaluation.report.figures import BY_SEX, GREY, REFERENCE
from spkprofile.evaluation.report.parts import (
    SEX_NAMES,
    Column,
    Figure,
    Part,
    Row,
    Table,
    absent,
    set_name,
)
from spkprofile.evaluation.report.published import NEAR_ENOUGH
from spkprofile.evaluation.scores import BASELINE
from spkprofile.evaluation.truth import SEXES
from spkprofile.systems.gmm_hdbc import GmmHdbc

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLASSES = "gmm_hdbc"
MARKED = {25: "D", 50: "s"}  # per cent of speakers dropped, and its marker
MOST_DROPPED = 0.8  # beyond this, too few speakers are left for a share to mean much
COLUMNS = (
    *map(Column, ("sex", "dropped (%)")),
    Column("threshold", decimals=3),
    Column("speakers"),
    Column(CLASSES, "near enough (%)", 1),
    Column(BASELINE, "near enough (%)", 1),
)


def class_figures(experiment: Experiment) -> Iterator[Part]:
    paths = experiment.models(CLASSES)
    if not paths or TRAIN not in experiment.dirs:
        yield absent("Fig. 3", f"{CLASSES} (stage 8) has no current model")
        return
    models = {sex: GmmHdbc.load(paths[sex]) for sex in SEXES if sex in paths}
    for target in experiment.targets:
        truth = experiment.truth(TRAIN, target, "spk")
        classes = {
            sex: (
                truth.values[truth.rows(sex)],
                *(model.weights[f"{number}.{part}"] for part in ("edges", "centres")),
            )
            for sex, model in models.items()
            for number, head in enumerate(model.heads)
            if head.target == target
        }
        if classes:
            caption = f"After Fig. 3: the training speakers by {target}, and GMM-HDBC's classes."
            draw = partial(_draw_classes, classes, experiment.label(target))
            yield Figure(f"williams_fig_3_{target}", caption, draw, (len(classes), 1))


def _draw_classes(classes: Mapping[str, tuple[Array, ...]], label: str, *panels: Axes) -> None:
    bins = np.histogram_bin_edges(np.concatenate([values for values, *_ in classes.values()]), 40)
    for axes, (sex, (values, edges, centres)) in zip(panels, classes.items(), strict=True):
        counts = np.histogram(values, bins)[0]
        top = counts.max(initial=1)
        axes.stairs(counts, bins, fill=True, color=BY_SEX[sex]["color"])
        axes.vlines(edges, 0, 1.25 * top, label="class boundary", **REFERENCE)
        axes.plot(centres, np.full(len(centres), 1.15 * top), "kv", ms=3, label="class centroid")
        axes.set(ylabel=f"{SEX_NAMES[sex]} (count)")
        axes.locator_params("y", integer=True, nbins=4)
    panels[-1].set_xlabel(label)


def confidence_parts(experiment: Experiment, name: str) -> Iterator[Part]:
    tables = []
    for target in experiment.targets:
        truth = experiment.truth(name, target, "spk")
        sure = experiment.estimates(name, CLASSES, target, "spk", "confidence")
        ours, baseline = (experiment.estimates(name, s, target, "spk") for s in (CLASSES, BASELINE))
        if not truth.rows("all", sure, ours).any():
            yield absent(f"Fig. 4 for {target}", f"{CLASSES} (stage 8) has no current estimates")
            continue
        # Where the paper gives no tolerance, half of the spread keeps the share far from 0 and 1.
        within = NEAR_ENOUGH.get(target) or float(f"{truth.values.std() / 2:.1g}")
        near, baseline_near = (
            np.where(np.isnan(each), np.nan, 100.0 * (np.abs(each - truth.values) <= within))
            for each in (ours, baseline)
        )
        rows: list[Row] = []
        curves = {}
        for sex in truth.sex_groups:
            if not len(own := np.flatnonzero(truth.rows(sex, sure, ours))):
                continue
            order = own[np.argsort(sure[own], kind="stable")]
            curves[sex] = sure[order], near[order]
            for dropped in (0, *MARKED):
                kept = order[len(order) * dropped // 100 :]
                shares = mean_interval(near[kept], truth.people[kept]), baseline_near[kept].mean()
                rows.append([SEX_NAMES[sex], dropped, sure[kept[0]], len(kept), *shares])
        limit = f"{within:g} {experiment.unit(target)}".strip()
        caption = (
            f"After Fig. 4: the share of the speakers of {set_name(name)} whose class is within"
            f" {limit} of their {target}, as the least confident are dropped."
        )
        yield Figure(f"williams_fig_4_{target}", caption, partial(_draw_confidence, curves, limit))
        tables.append(Table(f"williams_fig_4_{target}", caption, COLUMNS, rows, folded=True))
    yield from tables


def _draw_confidence(curves: Mapping[str, tuple[Array, Array]], limit: str, axes: Axes) -> None:
    for sex, (thresholds, near) in curves.items():
        shares = (np.cumsum(near[::-1]) / np.arange(1, len(near) + 1))[::-1]
        drawn, colour = slice(int(MOST_DROPPED * len(near)) + 1), BY_SEX[sex]["color"]
        line = "--" if sex == "f" else "-"
        axes.plot(thresholds[drawn], shares[drawn], line, color=colour, label=SEX_NAMES[sex])
        for dropped, marker in MARKED.items():
            first = len(near) * dropped // 100
            axes.plot(thresholds[first], shares[first], marker, color=colour, mfc="white", ms=5)
    for dropped, marker in MARKED.items():
        axes.plot([], [], marker, color=GREY, mfc="white", ms=5, label=f"{dropped}% dropped")
    axes.set(xlabel="confidence threshold (0 to 1)", ylabel=f"speakers within {limit} (%)")
    axes.locator_params("x", nbins=5)
