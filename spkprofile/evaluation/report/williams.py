"""The tables of Williams and Hansen (2013). Their figures are in `tracks` and `classes`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from spkprofile.arrays import Array
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.classes import CLASSES, class_figures, confidence_parts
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
from spkprofile.evaluation.report.published import protocol_of
from spkprofile.evaluation.report.tracks import track_figure
from spkprofile.evaluation.scores import BASELINE, score
from spkprofile.features.vowels import PAPER_VOWELS

MFTR = "mftr"
PAPER_NAMES = {MFTR: "MFTR", CLASSES: "GMM-HDBC", "fusion": "fusion"}
HEADINGS = ("speakers", "MAE", BASELINE)


def section(experiment: Experiment) -> Iterator[Part]:
    name = experiment.main_sets[0]
    for target in experiment.targets:
        yield _vowel_table(experiment, name, target)
    for target in experiment.targets:
        yield _fusion_table(experiment, name, target)
    yield track_figure(experiment.dirs[name], experiment.is_current)
    yield from class_figures(experiment)
    yield from confidence_parts(experiment, name)


def _vowel_table(experiment: Experiment, name: str, target: str) -> Part:
    if not experiment.score(name, MFTR, target, "spk"):
        return absent(f"Table 1 for {target}", f"{MFTR} (stage 7) has no current estimates")
    extras = {vowel: vowel.lower() for vowel in PAPER_VOWELS} | {"all four": ""}
    estimates = {k: experiment.estimates(name, MFTR, target, "spk", x) for k, x in extras.items()}
    caption = (
        f"After Table 1: MFTR's MAE in {experiment.label(target)} over the speakers of"
        f" {set_name(name)}, from each vowel alone and from all four, beside {BASELINE}'s on the"
        " same speakers."
    )
    columns, rows = _by_sex(experiment, name, target, estimates)
    return Table(f"williams_table_1_{target}", caption, [Column("vowel"), *columns], rows)


def _fusion_table(experiment: Experiment, name: str, target: str) -> Part:
    estimates = {
        text: experiment.estimates(name, system, target, "spk")
        for system, text in PAPER_NAMES.items()
        if experiment.score(name, system, target, "spk")
    }
    if not estimates:
        return absent(f"Table 2 for {target}", "no system of stages 7 to 9 has current estimates")
    caption = (
        f"After Table 2: MAE in {experiment.label(target)} over the speakers of {set_name(name)},"
        f" beside {BASELINE}'s on the same speakers."
    )
    published: list[Row] = []
    if protocol := protocol_of(experiment, name, "spk"):
        sexes = experiment.truth(name, target, "spk").sex_groups
        for method, figures in protocol.figures().items():
            cells = [cell for sex in sexes for cell in (None, figures.get((target, sex)), None)]
            published += [[method, *cells]] if any(cells) else []
        caption += f" {protocol.remark}" if published else ""
    columns, rows = _by_sex(experiment, name, target, estimates)
    columns = [Column("system"), *columns]
    return Table(f"williams_table_2_{target}", caption, columns, rows, published)


def _by_sex(
    experiment: Experiment, name: str, target: str, estimates: Mapping[str, Array]
) -> tuple[Sequence[Column], Sequence[Row]]:
    truth = experiment.truth(name, target, "spk")
    baseline = experiment.estimates(name, BASELINE, target, "spk")
    rows = []
    for text, values in estimates.items():
        row: list[Cell] = [text]
        for sex in truth.sex_groups:
            found = score(truth, values, baseline, sex)
            row += [found.n, found.mae, found.mean_mae] if found else [0, None, None]
        rows.append(row)
    return [Column(text, SEX_NAMES[sex]) for sex, text in product(truth.sex_groups, HEADINGS)], rows
