"""The tables of Kalluri, Vijayasenan and Ganapathy (2019). Their figures are in `conditions`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.experiment import TRAIN, Experiment
from spkprofile.evaluation.report.conditions import duration
from spkprofile.evaluation.report.parts import (
    SEX_NAMES,
    Cell,
    Column,
    Part,
    Row,
    Table,
    absent,
    set_name,
)
from spkprofile.evaluation.report.published import RANGE_EDGES, protocol_of
from spkprofile.evaluation.scores import BASELINE, score

SVR, JOINT, RANDOM_START = "gmm_ubm_svr", "dnn_var_pred", "dnn_random_start"
PAPER_NAMES = {
    BASELINE: "training mean",
    SVR: "GMM-UBM-SVR",
    "dnn_postr_svr": "DNN-postr-SVR",
    JOINT: "DNN-var-pred",
    "dnn_seg_pred": "DNN-seg-pred",
    RANDOM_START: "DNN-var-pred, random start",
}
RANGES = 6


def section(experiment: Experiment) -> Iterator[Part]:
    name = experiment.main_sets[0]
    systems = [system for system in PAPER_NAMES if system in experiment.systems(name)]
    if set(systems) - {BASELINE}:
        yield _main_table(experiment, name, systems)
    else:
        yield absent("Tables 1 and 2", "no system of stages 4 to 6 has current estimates")
    if RANDOM_START not in systems:
        yield absent("The random-start ablation", "it is an option: run with --random-start")
    for target in experiment.targets:
        system = JOINT if JOINT in systems else experiment.best_system(target)
        if system and TRAIN in experiment.dirs and experiment.score(name, system, target, "utt"):
            yield _range_table(experiment, name, system, target)
        else:
            yield absent(f"Table 3 for {target}", f"{JOINT} has no current estimates for it")
    yield from duration(experiment, [SVR, JOINT])


def _main_table(experiment: Experiment, name: str, systems: Sequence[str]) -> Table:
    cells = [
        (target, sex)
        for target in experiment.targets
        for sex in experiment.truth(name, target, "utt").sex_groups
    ]
    columns = [Column(SEX_NAMES[sex], experiment.label(target)) for target, sex in cells]
    rows: list[Row] = []
    for system in systems:
        scores = (experiment.score(name, system, target, "utt", sex) for target, sex in cells)
        rows.append([PAPER_NAMES[system], *(each.rmse if each else None for each in scores)])
    protocol = protocol_of(experiment, name, "utt")
    figures = protocol.figures("Kalluri et al. 2019") if protocol else {}
    published = [(method, *map(values.get, cells)) for method, values in figures.items()]
    caption = (
        f"After Tables 1 and 2: RMSE over the utterances of {set_name(name)}, with 95% intervals."
    )
    return Table("kalluri_tables_1_2", caption, [Column("system"), *columns], rows, published)


def range_edges(target: str, values: Array) -> list[float]:
    """The paper's, unless they put most `values` in one range. Then round numbers at quantiles."""
    edges = list(RANGE_EDGES.get(target, ()))
    if edges and np.bincount(np.digitize(values, edges), minlength=1).max() <= len(values) / 2:
        return edges
    quantiles = np.quantile(values, np.arange(1, RANGES) / RANGES)
    decimals = -int(np.floor(np.log10(values.std() / 2))) if values.std() else 0
    return np.unique(quantiles.round(decimals)).tolist()


def _range_table(experiment: Experiment, name: str, system: str, target: str) -> Table:
    truth, training = experiment.truth(name, target, "utt"), experiment.truth(TRAIN, target, "spk")
    ours, baseline = (experiment.estimates(name, s, target, "utt") for s in (system, BASELINE))
    edges = range_edges(target, training.values if len(training) else truth.values)
    protocol = protocol_of(experiment, name, "utt")
    theirs = protocol.by_range.get(target, {}) if protocol and system == JOINT else {}
    headings = ["train speakers", "utterances", "RMSE", BASELINE, *(["published"] * bool(theirs))]
    columns = [Column(text, SEX_NAMES[sex]) for sex, text in product(truth.sex_groups, headings)]
    ranges = [
        f"under {edges[0]:g}",
        *(f"{low:g} to {high:g}" for low, high in pairwise(edges)),
        f"{edges[-1]:g} or more",
    ]
    rows = []
    for index, text in enumerate(ranges):
        inside = np.digitize(truth.values, edges) == index
        taught = np.digitize(training.values, edges) == index
        row: list[Cell] = [text]
        for sex in truth.sex_groups:
            found = score(truth[inside], ours[inside], baseline[inside], sex)
            row.append(int((taught & training.rows(sex)).sum()))
            row += [found.n, found.rmse, found.mean_rmse] if found else [0, None, None]
            row += [theirs[sex][index]] if theirs else []
        rows.append(row)
    caption = (
        f"After Table 3: the RMSE of {system} over the utterances of {set_name(name)}, by true"
        f" {target}. A range includes its lower end."
    )
    if theirs:
        caption += " The columns marked published are Kalluri et al.'s, not measured here."
    return Table(
        f"kalluri_table_3_{target}", caption, [Column(experiment.label(target)), *columns], rows
    )
