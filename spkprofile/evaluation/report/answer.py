"""The answer: each target's best system, and whether it beats the estimate that uses no audio."""

from collections.abc import Iterator
from itertools import product

from spkprofile.evaluation.experiment import OUT_OF_FOLD, Experiment
from spkprofile.evaluation.report import overview
from spkprofile.evaluation.report.parts import (
    LEVEL_NAMES,
    Column,
    Part,
    Row,
    Table,
    Text,
    absent,
    set_name,
)
from spkprofile.evaluation.scores import BASELINE, USUAL_METRIC
from spkprofile.kaldi.datadir import EVERYONE
from spkprofile.runner.fingerprints import records
from spkprofile.systems.registry import COMBINED
from spkprofile.text import some_of

EXPORTED, MANIFEST = "model", "model.json"
VERDICTS = {
    "better": "That is more than chance",
    "worse": "That is worse than using no audio, by more than chance",
    "within chance": "The difference could be chance",
    "too few speakers to tell": "There are too few speakers to tell that from chance",
}
COLUMNS = (
    *map(Column, ("target", "set", "system", "measure", "speakers", "error", BASELINE, "gain")),
    Column("p", decimals=3),
    Column("verdict"),
)


def section(experiment: Experiment) -> Iterator[Part]:
    yield from overview.figures(experiment)
    rows: list[Row] = []
    for target in experiment.targets:
        if not (system := experiment.best_system(target)):
            why = (
                f"no system but {BASELINE} has current estimates both out of fold and on a test set"
            )
            yield absent(f"The best system for {target}", why)
            continue
        sentences = []
        for name, level in product(experiment.main_sets, USUAL_METRIC):
            if compared := _compared(experiment, name, system, target, level):
                rows.append(compared[0])
                sentences.append(compared[1])
        opening = f"For {target}, the best system on the training folds is {system}."
        yield Text(" ".join([opening, *sentences[:1]]), "answer")
    yield _exported(experiment)
    if rows:
        caption = (
            f"The chosen systems beside {BASELINE}, which is the training mean of the speaker's sex"
            f" and uses no audio. The gain is {BASELINE}'s error less the system's, on the same"
            " rows. Brackets hold 95% intervals, and p is two-sided, from a paired bootstrap over"
            " speakers."
        )
        yield Table("answer", caption, COLUMNS, rows)
        yield Text(_how_chosen(experiment))


def _compared(
    experiment: Experiment, name: str, system: str, target: str, level: str
) -> tuple[Row, str] | None:
    metric, unit = USUAL_METRIC[level], f" {experiment.unit(target)}".rstrip()
    score = experiment.score(name, system, target, level)
    difference = experiment.compare(name, (system, BASELINE), target, level, metric, EVERYONE)
    if not (score and difference):
        return None
    measure = f"{metric.upper()} over {LEVEL_NAMES[level]}"
    row = (
        *(experiment.label(target), name, system, measure, score.speakers, score.error(metric)),
        *(difference.second, difference.gain, difference.p_value, difference.verdict),
    )
    covered = f" ({score.n:,} of {score.labelled:,})" if score.n < score.labelled else ""
    sentence = (
        f"On {set_name(name)}, its {measure}{covered} is {difference.first:.2f}{unit},"
        f" against {difference.second:.2f}{unit} for {BASELINE}. {VERDICTS[difference.verdict]}."
    )
    return row, sentence


def _exported(experiment: Experiment) -> Text:
    folder = (experiment.exp / EXPORTED).resolve()
    if not ((folder / MANIFEST).exists() and experiment.is_current(folder / MANIFEST)):
        return Text("No model was exported: that is the work of stage 11.")
    exports = (r for r in records(experiment.exp) if f"{EXPORTED}/{MANIFEST}" in r.outputs)
    read = {record.input_path(name) for record in exports for name in record.inputs}
    members = [
        system
        for system in experiment.systems(OUT_OF_FOLD)
        if system not in (COMBINED, BASELINE)
        and any(path.is_relative_to(folder.with_name(system) / "model") for path in read)
    ]
    text = f"The exported model, {experiment.exp.name}/{EXPORTED}, is the system {COMBINED}"
    text += f", which stacks {', '.join(members)}." if members else "."
    best = {target: experiment.best_system(target) for target in experiment.targets}
    if others := [
        f"{system} for {t}" for t, system in best.items() if system not in (COMBINED, None)
    ]:
        text += f" Its errors are not those of {' or '.join(others)}."
    return Text(text, "answer")


def _how_chosen(experiment: Experiment) -> str:
    text = (
        "The choice is by RMSE over the training utterances, each estimated by models that did not"
        " see its speaker."
    )
    if experiment.main_sets[0] == OUT_OF_FOLD:
        text += (
            " There is no test set, so the same folds chose this system among the others, and its"
            " score flatters it a little."
        )
    else:
        text += " No test speaker plays a part in it."
    tested = experiment.systems(experiment.main_sets[0])
    if others := [each for each in tested if each not in experiment.systems(OUT_OF_FOLD)]:
        text += f" Not eligible, having no out-of-fold estimates: {some_of(others, 10)}."
    return text
