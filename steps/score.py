#!/usr/bin/env python3
"""Score every system's current estimates, write EXP/results.tsv, and print a summary.

  steps/score.py data exp

A system is any folder that holds EXP/<system>/<set>/utt2<target> or spk2<target>, with labels in
DATA/<set>. The set `oof` is scored against DATA/train.
"""

from spkprofile.cli.scoring import add_experiment, experiment_of
from spkprofile.cli.step import Parser, run
from spkprofile.evaluation.results import COLUMNS, summary, write_results
from spkprofile.evaluation.tsv import read_tsv
from spkprofile.runner.fingerprints import Step
from spkprofile.text import some_of

RESULTS = "results.tsv"


def main() -> None:
    parser = Parser(__doc__)
    add_experiment(parser)
    parser.add_argument("--show", nargs="+", metavar="SET", help="the sets to print, such as oof")
    args = parser.parse_args()
    experiment = experiment_of(args)
    settings = {"targets": list(experiment.targets), "columns": len(COLUMNS)}
    step = Step("score", args.exp, experiment.files(), settings)
    if step.due():
        with step.staging() as out:
            write_results(out / RESULTS, experiment)
            for path, ids in experiment.unused.items():
                step.note(f"{path}: these ids are not in the data, and are unused: {some_of(ids)}.")
    for line in experiment.stale:
        step.note(line)
    print(f"\n{summary(read_tsv(args.exp / RESULTS), args.show or experiment.main_sets)}\n")


if __name__ == "__main__":
    run(main)
