"""results.tsv, and its summary for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, product
from pathlib import Path

from tabulate import tabulate

from spkprofile.evaluation.experiment import OUT_OF_FOLD, Experiment
from spkprofile.evaluation.scores import USUAL_METRIC
from spkprofile.evaluation.truth import LEVELS, SEXES
from spkprofile.evaluation.tsv import write_tsv
from spkprofile.kaldi.datadir import EVERYONE

COLUMNS = (
    *("set", "system", "target", "sex", "level", "n", "rmse", "mae"),
    *("rmse_lo", "rmse_hi", "mae_lo", "mae_hi", "mean_rmse", "mean_mae"),
    *("labelled", "speakers", "unit", "sex_source", "synthetic"),
    *("r", "ccc", "within_range", "mean_within_range"),
)
MIDPOINTS = "errors are against the midpoints of ranges"
Row = Mapping[str, str]


def write_results(path: Path, experiment: Experiment) -> None:
    write_tsv(path, COLUMNS, _rows(experiment))


def _rows(experiment: Experiment) -> Iterator[Sequence[object]]:
    synthetic = str(experiment.synthetic).lower()
    for name in experiment.sets:
        keys = product(experiment.systems(name), experiment.targets, SEXES, LEVELS)
        for system, target, sex, level in keys:
            if s := experiment.score(name, system, target, level, sex):
                yield (
                    *(name, system, target, sex, level, s.n, s.rmse.value, s.mae.value),
                    *(s.rmse.low, s.rmse.high, s.mae.low, s.mae.high, s.mean_rmse, s.mean_mae),
                    *(s.labelled, s.speakers, experiment.unit(target), s.sex_source, synthetic),
                    *(s.r, s.ccc, s.within_range, s.mean_within_range),
                )


def summary(rows: Sequence[Row], sets: Iterable[str]) -> str:
    """A block for each of `sets` and each target, with a line a system."""
    blocks = []
    for name, target in product(sets, dict.fromkeys(row["target"] for row in rows)):
        if block := [row for row in rows if (row["set"], row["target"]) == (name, target)]:
            blocks.append(f"{_heading(block)}\n{_table(block)}")
    return "\n\n".join(blocks)


def _heading(rows: Sequence[Row]) -> str:
    first, sources = rows[0], {row["sex_source"] for row in rows}
    name = (
        "oof (each speaker by models of other folds)"
        if first["set"] == OUT_OF_FOLD
        else first["set"]
    )
    parts = [name, first["target"] + (f" in {first['unit']}" if first["unit"] else "")]
    parts += ["sex estimated from the voice"] * ("estimated" in sources)
    parts += [MIDPOINTS] * any(row.get("within_range") for row in rows)
    parts += ["SYNTHETIC speech: this shows only that the code works"] * (
        first["synthetic"] == "true"
    )
    return ", ".join(parts)


def _table(rows: Sequence[Row]) -> str:
    found = {(row["system"], row["level"], row["sex"]): row for row in rows}
    lines = []
    for system in dict.fromkeys(row["system"] for row in rows):
        line, partial = [system], []
        for level, metric in USUAL_METRIC.items():
            men, women, everyone = (found.get((system, level, sex), {}) for sex in SEXES)
            line += [_number(men, metric), _number(women, metric), _with_interval(everyone, metric)]
            if everyone and everyone["n"] != everyone["labelled"]:
                baseline = _number(everyone, f"mean_{metric}")
                partial += [f"{everyone['n']}/{everyone['labelled']} {level} (mean {baseline})"]
        share = found.get((system, "utt", EVERYONE), {}).get("within_range")
        lines.append([*line, f"{float(share):.0%}" if share else "", ", ".join(partial)])
    header = [
        *("", "utt RMSE: m", "f", f"{EVERYONE} [95%]"),
        *("spk MAE: m", "f", f"{EVERYONE} [95%]", "utt in range", "covers only"),
    ]
    align = ["left", "right", "right", "left", "right", "right", "left", "right", "left"]
    used = [any(column) for column in zip(*lines, strict=True)]
    header, align, *lines = (list(compress(row, used)) for row in (header, align, *lines))
    return tabulate(lines, header, "plain", colalign=align, disable_numparse=True)


def _number(row: Row, column: str) -> str:
    return f"{float(row[column]):.2f}" if row.get(column) else "-"


def _with_interval(row: Row, metric: str) -> str:
    value, low, high = (_number(row, metric + end) for end in ("", "_lo", "_hi"))
    return f"{value:>5} [{low}, {high}]" if row.get(f"{metric}_lo") else f"{value:>5}"
