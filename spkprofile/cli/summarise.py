"""A collection's mean, and its share in each band, with 90% intervals.

  spkprofile summarise interviews/ --plot ages.png
  spkprofile summarise --per-speaker people/ --bands age=18,50 --format json

Estimates are pulled toward the middle, so counting rows understates the young and the old. These
figures are corrected by the errors that the model made on speakers it had not trained on.
Each of predict's rows counts as a person, but data directories are read by speaker.
"""

import argparse
import json
import logging
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.cli.inputs import is_data_directory
from spkprofile.cli.predict import add_options, predict
from spkprofile.cli.step import Parser
from spkprofile.cli.values import names
from spkprofile.errors import UserError
from spkprofile.evaluation.collection import SIGN_OF_SEX, Summariser, Summary
from spkprofile.evaluation.collection_plot import SUFFIXES, plot
from spkprofile.evaluation.tsv import tsv_writer
from spkprofile.models.population import Estimate
from spkprofile.profiler.model import ENDS, SYNTHETIC, UNSKILLED, Model, Profile
from spkprofile.targets import with_unit
from spkprofile.text import some_of

MOST_EDGES = 100

log = logging.getLogger(__name__)


def _bands(text: str) -> tuple[str, list[float]]:
    target, _, numbers = text.partition("=")
    try:
        edges = sorted({float(edge) for edge in names(numbers)})
    except ValueError:
        edges = []
    if not 0 < len(edges) <= MOST_EDGES or not all(map(math.isfinite, edges)):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a target and up to {MOST_EDGES} edges, such as age=18,30,50"
        )
    return target.strip(), edges


def _plot_path(text: str) -> Path:
    path = Path(text).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text} must end in one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path


def _gather(model: Model, rows: Iterable[Profile]) -> tuple[dict[str, Array], dict[str, str]]:
    """By target: (N, 3) estimates, seconds and signs, and a note on the rows that have none."""
    found: dict[str, list[tuple[float, ...]]] = {target: [] for target in model.targets}
    reasons = {target: Counter[str]() for target in model.targets}
    for row in rows:
        for target in model.targets:
            if row[target] is None:
                reasons[target][row.note or "no speech"] += 1
            else:
                found[target].append((row[target], row["speech_s"], SIGN_OF_SEX[row.sex]))
    notes = {
        target: f"{lost.total()} of {lost.total() + len(found[target])} rows have none: "
        + some_of([f"{reason} ({count})" for reason, count in lost.most_common()], 3)
        for target, lost in reasons.items()
        if lost
    }
    return {target: np.array(each) for target, each in found.items() if each}, notes


def _columns(name: str, estimate: Iterable[float | None]) -> dict[str, float | None]:
    values = (None if value is None else round(value, 4) for value in estimate)
    return dict(zip((name + end for end in (*ENDS, "_of_rows")), values, strict=True))


def _as_json(summary: Summary | None) -> dict[str, object]:
    if not summary:
        return {"n": 0, **_columns("mean", [None] * 4), "bands": []}
    bands = [
        {"from": band.start, "to": band.end} | _columns("share", [*band.share, band.share_of_rows])
        for band in summary.bands
    ]
    mean = _columns("mean", [*summary.mean, summary.mean_of_rows])
    return {"n": summary.n, **mean, "bands": bands}


def _lines(summary: Summary) -> Iterator[tuple[str, Estimate, float]]:
    yield "mean", summary.mean, summary.mean_of_rows
    yield from ((band.name, band.share, band.share_of_rows) for band in summary.bands)


def _table(title: str, summary: Summary) -> str:
    lines = []
    for name, estimate, of_rows in _lines(summary):
        shown = ("{:.1f}" if name == "mean" else "{:.0%}").format
        value, low, high = map(shown, estimate)
        lines.append([name, f"{value} [{low}, {high}]", shown(of_rows)])
    header = [f"{title}, n = {summary.n}", "corrected [90%]", "from rows"]
    return tabulate(lines, header, "plain", disable_numparse=True)


def _summaries(
    model: Model, rows: Iterable[Profile], bands: Mapping[str, list[float]]
) -> tuple[dict[str, Summary], dict[str, list[str]]]:
    """Of the targets that have estimates, and every target's notes."""
    if set(model.targets) - set(model.errors):
        raise UserError(
            f"{model.folder} does not hold its out-of-fold errors, as models of the first release"
            " do not. Run its recipe again to export it anew, or use a shipped model."
        )
    if unknown := set(bands) - set(model.targets):
        raise UserError(
            f"--bands: the model estimates {some_of(model.targets)}, not {min(unknown)}."
        )
    found, lost = _gather(model, rows)
    if not found:
        raise UserError(f"There is no estimate to summarise. {next(iter(lost.values()), '')}")
    summaries, notes = {}, {t: [lost[t]] if t in lost else [] for t in model.targets}
    for target, columns in found.items():
        errors = model.errors, model.left_out_errors, model.adapted_errors
        summariser = Summariser(errors[0][target], *(each.get(target) for each in errors[1:]))
        edges, (estimates, seconds, signs) = bands.get(target), columns.T
        summaries[target] = summariser.summary(
            estimates, seconds, signs.astype(int), edges or summariser.usual_edges()
        )
        notes[target] += summaries[target].notes
        notes[target] += [UNSKILLED.format(target)] * (target in model.manifest.unskilled)
        notes[target] += [SYNTHETIC] * model.manifest.synthetic
    return summaries, notes


def main(arguments: list[str]) -> None:
    parser = Parser(__doc__, prog="spkprofile summarise")
    add_options(parser)
    add = parser.add_argument
    add(
        "--bands",
        type=_bands,
        action="append",
        default=[],
        metavar="TARGET=EDGE,...",
        help="such as age=18,30,50 (default: round numbers)",
    )
    add("--plot", type=_plot_path, metavar="FILE", help=f"a figure: {', '.join(SUFFIXES)}")
    add("--format", type=str.lower, choices=["table", "tsv", "json"], default="table")
    args = parser.parse_intermixed_args(arguments)
    # A speaker's utterances would otherwise pass for so many people.
    args.per_speaker |= not args.segments and all(map(is_data_directory, args.inputs))
    model, rows = predict(args)
    summaries, notes = _summaries(model, rows, dict(args.bands))
    units = model.manifest.units
    titled = {with_unit(target, units[target]): each for target, each in summaries.items()}
    if args.format == "json":
        by_target = {
            target: _as_json(summaries.get(target))
            | {"unit": units[target], "note": "; ".join(own)}
            for target, own in notes.items()
        }
        print(json.dumps(by_target, indent=1))
    elif args.format == "tsv":
        tsv_writer(sys.stdout, ["target", "n", "of", "value", "lo", "hi", "from_rows"])(
            [target, summary.n, name, *estimate, of_rows]
            for target, summary in summaries.items()
            for name, estimate, of_rows in _lines(summary)
        )
    else:
        print("\n\n".join(_table(*each) for each in titled.items()), flush=True)
    for target, own in notes.items():
        for note in own:
            log.warning("%s: %s.", target, note.rstrip("."))
    if args.plot:
        plot(titled, args.plot, model.manifest.synthetic)
