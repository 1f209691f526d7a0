"""Every system, by target and sex, over utterances and over speakers."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from spkprofile.evaluation.bootstrap import POWERS
from spkprofile.evaluation.experiment import OUT_OF_FOLD, Experiment
from spkprofile.evaluation.report.parts import (
    LEVEL_NAMES,
    SEX_NAMES,
    Cell,
    Column,
    Part,
    Row,
    Table,
    absent,
    set_name,
)
from spkprofile.evaluation.report.published import protocol_of
from spkprofile.evaluation.scores import BASELINE
from spkprofile.evaluation.truth import LEVELS
from spkprofile.kaldi.datadir import EVERYONE

SEX_SOURCES = {
    "given": "Sex is as the corpus gives it.",
    "estimated": "Where the corpus does not give sex, it is estimated from the voice.",
    "none": "Sex is not known for everyone.",
}


def section(experiment: Experiment) -> Iterator[Part]:
    names = dict.fromkeys([*experiment.main_sets, OUT_OF_FOLD])
    for name, target, level in product(names, experiment.targets, LEVELS):
        if name in experiment.sets and (table := _table(experiment, name, target, level)):
            yield table
    if not protocol_of(experiment):
        why = "this run's corpus, split and speaker counts match no published protocol on file"
        yield absent("Published figures", why)


def _table(experiment: Experiment, name: str, target: str, level: str) -> Table | None:
    overall = {
        system: score
        for system in experiment.systems(name)
        if (score := experiment.score(name, system, target, level))
    }
    if not overall:
        return None
    truth = experiment.truth(name, target, level)
    cells = list(product(dict.fromkeys([*truth.sex_groups, EVERYONE]), POWERS))
    partial = any(score.n < score.labelled for score in overall.values())
    columns = [Column("system"), Column(LEVEL_NAMES[level])]
    columns += [Column(metric.upper(), SEX_NAMES[sex]) for sex, metric in cells]
    ranged = not np.isnan(truth.ranges).all()
    extras = ["r", "CCC", *["in range"] * ranged]
    columns += [Column(text, SEX_NAMES[EVERYONE]) for text in extras]
    columns += [Column(metric.upper(), f"{BASELINE}, same rows") for metric in POWERS if partial]

    rows: list[Row] = []
    for system, score in overall.items():
        row: list[Cell] = [system, score.n]
        for sex, metric in cells:
            of_sex = experiment.score(name, system, target, level, sex)
            row.append(of_sex.error(metric) if of_sex else None)
        row += [score.r, score.ccc, score.within_range][: len(extras)]
        rows.append(row + [score.baseline(metric) for metric in POWERS if partial])

    caption = (
        f"Error in {experiment.label(target)} on {set_name(name)}, over {len(truth):,}"
        f" {LEVEL_NAMES[level]}, with 95% intervals. {SEX_SOURCES[truth.sex_source]}"
    )
    if ranged:
        caption += (
            " Where a label is a range, errors are against its midpoint, and the share of"
            " estimates inside it is given."
        )
    published: list[Row] = []
    if protocol := protocol_of(experiment, name, level):
        caption += f" {protocol.remark}"
        for method, figures in protocol.figures().items():
            values = [figures.get((target, s)) if m == protocol.metric else None for s, m in cells]
            if any(values):
                published.append([method, None, *values, *[None] * (len(columns) - len(cells) - 2)])
    folded = name not in experiment.main_sets
    return Table(f"systems_{name}_{target}_{level}", caption, columns, rows, published, folded)
