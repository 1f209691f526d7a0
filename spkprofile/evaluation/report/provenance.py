"""What produced the results: the corpus, what was left out, settings, versions and times."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from typing import Any

from spkprofile import __version__
from spkprofile.evaluation.experiment import OUT_OF_FOLD, TRAIN, Experiment
from spkprofile.evaluation.report.parts import Cell, Column, Part, Row, Table, Text, absent
from spkprofile.runner.fingerprints import Record, records
from spkprofile.settings import format_value
from spkprofile.text import some_of

REPORT_STEP = "report"
LIBRARIES = (
    *("numpy", "scipy", "scikit-learn", "torch", "soundfile", "av", "soxr", "kaldiio"),
    *("onnxruntime", "silero-vad", "pocketsphinx", "transformers", "matplotlib"),
)
BOOKKEEPING = ("home", "version")


def current_records(experiment: Experiment) -> list[Record]:
    """In order of stage. The report's own is not among them."""

    def is_current(record: Record) -> bool:
        # A step's outputs are current or stale together.
        witnesses = [record.home / output for output in record.outputs][:1]
        return all(map(experiment.is_current, witnesses or map(record.input_path, record.inputs)))

    found = (r for r in records(experiment.data, experiment.exp) if r.name != REPORT_STEP)
    return sorted(filter(is_current, found), key=lambda r: (r.stage is None, r.stage or 0))


def section(experiment: Experiment) -> Iterator[Part]:
    steps = current_records(experiment)
    if about := [f"{key.capitalize()}: {value}." for key, value in _about(experiment)]:
        yield Text(" ".join(about))
    yield _counts(experiment)
    yield _notes(experiment, steps)
    if not steps:
        yield absent("Settings and times", "no step has left a record in this directory")
        return
    seeds = sorted({str(step.settings["seed"]) for step in steps if "seed" in step.settings})
    yield Text(f"Seed: {', '.join(seeds) or 'none was needed'}.")
    yield _times(experiment, steps)
    yield _settings(experiment, steps)
    yield _versions(steps)


def _about(experiment: Experiment) -> list[tuple[str, str]]:
    keys = ("name", "protocol", "languages", "credit", "licence")
    return [(key, experiment.corpus[key]) for key in keys if key in experiment.corpus]


def _place(experiment: Experiment, step: Record) -> str:
    """The same from whichever directory the report is made."""
    root = experiment.exp if step.home.is_relative_to(experiment.exp) else experiment.data
    return str(root.resolve().name / step.home.relative_to(root))


def _counts(experiment: Experiment) -> Table:
    columns = [Column("set"), Column("utterances")]
    columns += [Column(text, "speakers") for text in ("men", "women", "sex not given")]
    for target in experiment.targets:
        group = experiment.label(target)
        columns += [
            Column("labelled", group),
            *(Column(t, group, 1) for t in ("min", "mean", "max")),
        ]
    rows = []
    for name in dict.fromkeys([TRAIN, *experiment.main_sets]):
        if name == OUT_OF_FOLD or not (data := experiment.dirs.get(name)):
            continue
        sexes = Counter(map(data.spk2gender.get, data.spk2cohort))
        row: list[Cell] = [name, len(data.utt2spk), sexes["m"], sexes["f"], sexes[None]]
        for target in experiment.targets:
            x = experiment.truth(name, target, "spk").values
            row += [len(x), x.min(), x.mean(), x.max()] if len(x) else [0, None, None, None]
        rows.append(row)
    return Table("corpus", "The corpus. Labels are counted and averaged by speaker.", columns, rows)


def _notes(experiment: Experiment, steps: Sequence[Record]) -> Part:
    places = defaultdict(list)
    for step in steps:
        for note in step.notes:
            places[note].append(_place(experiment, step))
    rows: list[Row] = [["scoring", line] for line in experiment.stale]
    rows += [[some_of(list(dict.fromkeys(where)), 2), note] for note, where in places.items()]
    if not rows:
        return Text("No step noted anything left out or scaled down.")
    caption = "What the steps noted: anything left out, estimated or scaled down, and why."
    return Table("notes", caption, [Column("where"), Column("note")], rows)


def _times(experiment: Experiment, steps: Sequence[Record]) -> Table:
    stages = defaultdict(list)
    for step in steps:
        stages["by hand" if step.stage is None else str(step.stage)].append(step)
    rows: list[Row] = []
    for stage, own in stages.items():
        places = dict.fromkeys("/".join(_place(experiment, s).split("/")[:2]) for s in own)
        rows.append([stage, some_of(list(places), 3), len(own), sum(s.seconds for s in own)])
    rows.append(["all", "", len(steps), sum(step.seconds for step in steps)])
    caption = (
        "Each stage's wall-clock time, summed over its steps as each last ran. Starting Python and"
        " making this report are not counted."
    )
    columns = [*map(Column, ("stage", "writes in", "steps")), Column("seconds", decimals=1)]
    return Table("times", caption, columns, rows)


def _settings(experiment: Experiment, steps: Sequence[Record]) -> Table:
    places = defaultdict(list)
    for step in steps:
        pairs = ((path[-1], value) for path, value in flattened(step.settings))
        if text := " ".join(f"{name}={x}" for name, x in pairs if name not in BOOKKEEPING):
            places[step.name, text].append(_place(experiment, step))
    rows = [[f"{name} in {some_of(where, 1)}", text] for (name, text), where in places.items()]
    columns = [Column("step"), Column("settings")]
    return Table("settings", "The settings of every step.", columns, rows, folded=True)


def flattened(settings: Mapping[str, Any], *outer: str) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, *outer, name)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from (pair for each in value for pair in flattened(each, *outer, name))
        else:
            yield (*outer, name), format_value(value)


def _versions(steps: Sequence[Record]) -> Table:
    ours = sorted({__version__, *(str(step.settings["version"]) for step in steps)})
    rows = [["spkprofile", ", ".join(ours)], ["Python", platform.python_version()]]
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            rows.append([library, metadata.version(library)])
    rows.append(["system", f"{platform.system()} {platform.machine()}"])
    caption = "The software installed when this report was made."
    return Table("versions", caption, [Column("package"), Column("version")], rows, folded=True)
