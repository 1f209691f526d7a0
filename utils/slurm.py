#!/usr/bin/env python3
"""Run jobs as one Slurm job array, and wait for them. Interrupting this cancels them.

./run.sh --nj 20 --cmd "utils/slurm.py --sbatch=--partition=short --sbatch=--time=60"
"""

import os

from spkprofile.cli.launcher import launcher_parser
from spkprofile.cli.step import run
from spkprofile.runner.launch import JobArray, run_on_slurm

# The other ways of asking sbatch for the same thing. It rejects two at once.
MEMORY = {
    "--mem-per-cpu",
    "--mem-per-gpu",
    *(f"SBATCH_MEM_PER_{x}" for x in ("CPU", "GPU", "NODE")),
}
GPUS = {"--gpus", "--gpus-per-node", "--gpus-per-task"}


def main() -> None:
    parser = launcher_parser(__doc__)
    parser.add_argument("--sbatch", action="append", default=[], help="an option for sbatch")
    args = parser.parse_args()
    names = {word.partition("=")[0] for word in args.sbatch} | os.environ.keys()
    options = [f"--cpus-per-task={args.num_threads}"]
    options += [f"--mem={args.mem}"] if args.mem and not names & MEMORY else []
    options += [f"--gres=gpu:{args.gpu}"] if args.gpu and not names & GPUS else []
    run_on_slurm(JobArray.parse(args.job), options + args.sbatch, args.max_jobs_run)


if __name__ == "__main__":
    run(main)
