#!/usr/bin/env python3
"""Write EXP/report.html, and under EXP/report/ its tables (TSV, LaTeX) and figures (PDF, PNG).

  steps/make_report.py data exp

It reads the same tables as steps/score.py. A part that does not apply says why.
"""

import logging

from spkprofile.cli.scoring import add_experiment, experiment_of
from spkprofile.cli.step import Parser, run, runner
from spkprofile.evaluation.report.page import PAGE, report_files, write_report
from spkprofile.evaluation.report.provenance import REPORT_STEP
from spkprofile.runner.fingerprints import Step

log = logging.getLogger("spkprofile")


def main() -> None:
    parser = Parser(__doc__)
    add_experiment(parser)
    parser.add_jobs()
    args = parser.parse_args()
    experiment = experiment_of(args)
    settings = {"targets": list(experiment.targets), "left_out": len(experiment.stale)}
    step = Step(REPORT_STEP, args.exp, report_files(experiment), settings)
    if step.due():
        with step.staging() as out:
            write_report(experiment, out, runner(args), step.log_path)
    log.info("The report is %s", (args.exp / PAGE).absolute())


if __name__ == "__main__":
    run(main)
