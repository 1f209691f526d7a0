"""Score a saved model on labelled speech, with its bias and its intervals' coverage.

Columns that start with mean_ are for the estimate that uses no audio: the mean of the model's own
training speakers of the same sex. Brackets, or _lo and _hi, are 95% intervals over speakers.
"""

import argparse
import logging
import sys
from pathlib import Path

from tabulate import tabulate

from spkprofile.cli.prepare import add_table_options, sheet_options_for, table_options
from spkprofile.cli.profiling import add_directory_options, directory_of, model_of
from spkprofile.cli.step import Parser, runner
from spkprofile.corpora.labelled import labelled_data
from spkprofile.evaluation.calibration import Assessment
from spkprofile.evaluation.decoding import assessments, decode
from spkprofile.evaluation.tsv import tsv_writer
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.manifest import DEFAULT_MODEL
from spkprofile.profiler.model import SYNTHETIC, Model
from spkprofile.targets import targets_beside

HEADER = ["set", "target", "level", *Assessment._fields]

log = logging.getLogger(__name__)


def _assess(args: argparse.Namespace, model: Model, data: DataDir) -> list[list[object]]:
    profiles = decode(lambda: directory_of(args, data), runner(args), data / "evaluate.log")
    if sexes := data.spk2gender:
        known = (row for row in profiles["spk"] if row.id in sexes and row.p_female is not None)
        right = [(row["p_female"] > 0.5) == (sexes[row.id] == "f") for row in known]
        log.info("%s: the voice gives the sex of %d of %d.", data.name, sum(right), len(right))
    for target in filter(data.ranges, model.targets):
        log.info("%s: errors in %s are against the midpoints of ranges.", data.name, target)
    return [[*key, *assessment] for *key, assessment in assessments(model, data, profiles)]


def main(arguments: list[str]) -> None:
    parser = Parser(__doc__, prog="spkprofile evaluate")
    parser.add_argument(
        "data", nargs="+", type=Path, help="data directories, or folders with a label sheet"
    )
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a name or a folder (default: %(default)s)"
    )
    add_directory_options(parser)
    add_table_options(parser)
    parser.add_jobs()
    args = parser.parse_intermixed_args(arguments)
    model, rows = model_of(args), []
    for folder in args.data:
        options = sheet_options_for(args, targets_beside(folder, model.targets))
        # Jobs on other machines must see the folder.
        scratch = Path() if args.cmd else None
        with labelled_data(folder, options, table_options(args), scratch) as data:
            rows += [[str(folder), *row] for row in _assess(args, model, data)]
    if model.manifest.synthetic:
        log.warning("Note: %s.", SYNTHETIC)
    if sys.stdout.isatty():
        print(tabulate(rows, HEADER, "plain", floatfmt=".2f"))
    else:
        tsv_writer(sys.stdout, HEADER)(rows)
