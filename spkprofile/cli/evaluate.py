"""Score a saved model on labelled data directories, with its bias and its intervals' coverage.

Columns that start with mean_ are for the estimate that uses no audio: the mean of the model's own
training speakers of the same sex. Brackets, or _lo and _hi, are 95% intervals over speakers.
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from spkprofile.cli.profiling import add_directory_options, directory_of, model_of
from spkprofile.cli.step import Parser, runner
from spkprofile.errors import UserError
from spkprofile.evaluation.calibration import Assessment
from spkprofile.evaluation.decoding import assessments, decode
from spkprofile.evaluation.tsv import tsv_writer
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.validate import check_data_dir, refuse
from spkprofile.profiler.model import SYNTHETIC
from spkprofile.targets import targets_beside

HEADER = ["set", "target", "level", *Assessment._fields]

log = logging.getLogger(__name__)


def _check_labels(data: DataDir, names: list[str]) -> None:
    if not any(map(data.labels, names)):
        raise UserError(f"{data.path} has no labels for {' or '.join(names)}.")
    refuse(check_data_dir(data.path, targets_beside(data.path, names), False, ["spk2gender"]))


def main(arguments: list[str]) -> None:
    parser = Parser(__doc__, prog="spkprofile evaluate")
    parser.add_argument("data", nargs="+", help="data directories with labels, such as spk2age")
    parser.add_argument("--model", default="base", help="base (the default), large, or a folder")
    add_directory_options(parser)
    parser.add_jobs()
    args = parser.parse_intermixed_args(arguments)
    model, rows = model_of(args), []
    for data in [DataDir(path) for path in args.data]:
        _check_labels(data, model.targets)
        # Jobs on other machines must see their folder.
        with TemporaryDirectory(dir="." if args.cmd else None) as folder:
            jobs, log_path = runner(args), Path(folder, "evaluate.log")
            profiles = decode(lambda d=data: directory_of(args, d), jobs, log_path)  # type: ignore[misc]
        rows += [[str(data.path), *key, *a] for *key, a in assessments(model, data, profiles)]
        if sexes := data.spk2gender:
            known = (r for r in profiles["spk"] if r.id in sexes and r.p_female is not None)
            right = [(row["p_female"] > 0.5) == (sexes[row.id] == "f") for row in known]
            log.info("%s: the voice gives the sex of %d of %d.", data.path, sum(right), len(right))
    if model.manifest.synthetic:
        log.warning("Note: %s.", SYNTHETIC)
    if sys.stdout.isatty():
        print(tabulate(rows, HEADER, "plain", floatfmt=".2f"))
    else:
        tsv_writer(sys.stdout, HEADER)(rows)
