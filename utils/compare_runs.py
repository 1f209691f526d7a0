#!/usr/bin/env python3
"""Compare work directories: the settings that differ, and each system's error in each.

  utils/compare_runs.py ~/exp/ubm*
  utils/compare_runs.py ~/exp/ubm* --table seeds --format latex >ubm.tex

Each run is tested against the first, where they share their speakers. Runs that differ only in
seed also give a table of means and spreads.
"""

import sys
from pathlib import Path

from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import names
from spkprofile.errors import UserError
from spkprofile.evaluation.bootstrap import POWERS
from spkprofile.evaluation.report.tables import FORMATS
from spkprofile.evaluation.runs import Study
from spkprofile.evaluation.scores import USUAL_METRIC
from spkprofile.evaluation.truth import LEVELS


def main() -> None:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("work", type=Path, nargs="+", help="work directories, each with data/ and exp/")
    add("--format", choices=FORMATS, default="text", help="(default: text)")
    add("--table", choices=["runs", "seeds"], help="only this one (default: both; as TSV, runs)")
    add("--systems", type=names, default=[], metavar="NAMES", help="(default: all)")
    add("--targets", type=names, default=[], metavar="NAMES", help="(default: all)")
    add("--set", help="a data directory's name, or oof (default: test, or oof if there is none)")
    add("--level", choices=LEVELS, default="utt", help="(default: utt)")
    add("--metric", choices=POWERS, help="(default: rmse for utt, mae for spk)")
    args = parser.parse_args()
    study = Study(args.work, args.set)
    metric = args.metric or USUAL_METRIC[args.level]
    measures = study.measures(args.systems, args.targets, args.level, metric)
    tables = [] if args.table == "seeds" else [study.by_run(measures)]
    has_seeds = len(study.seed_groups()) < len(study.runs)
    if args.table == "seeds" or (has_seeds and not args.table and args.format != "tsv"):
        tables.append(study.over_seeds(measures))
    if not tables[0].rows:
        raise UserError("No run has scores for these systems and targets together.")
    for line in (line for each in study.runs for line in each.experiment.stale):
        print(line, file=sys.stderr)
    print("\n".join(FORMATS[args.format](table, study.synthetic) for table in tables), end="")


if __name__ == "__main__":
    run(main)
