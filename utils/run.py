#!/usr/bin/env python3
"""Run jobs on this machine, as Kaldi's run.pl does, but failing if any part of a pipe fails.

  utils/run.py JOB=1:4 exp/log/copy.JOB.log copy-feats scp:feats.JOB.scp ark:feats.JOB.ark

--mem and --gpu are accepted, and have no effect here.
"""

from spkprofile.cli.launcher import launcher_parser
from spkprofile.cli.step import run
from spkprofile.runner.launch import JobArray, run_locally


def main() -> None:
    args = launcher_parser(__doc__).parse_args()
    run_locally(JobArray.parse(args.job), args.num_threads, args.max_jobs_run)


if __name__ == "__main__":
    run(main)
