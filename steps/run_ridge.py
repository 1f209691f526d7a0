#!/usr/bin/env python3
"""Train and decode a ridge regression, for both sexes at once, on one vector an utterance.

steps/run_ridge.py exp/encoder embedding.scp exp/encoder data/train data/test
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.ridge import Ridge, RidgeOptions


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds <set>/TABLE")
    parser.add_argument("table", help="such as embedding.scp")
    parser.add_system()
    parser.add_settings(RidgeOptions())
    args = parser.parse_args()
    system, inputs = Ridge(settings(args, RidgeOptions())), Inputs.scp(args.folder, args.table)
    # Vectors that were supplied have no facts, and do not exist for the copies of a test set.
    tests = [path for path in args.tests if (args.folder / DataDir(path).name).exists()]
    facts = Inputs.scp(args.folder, "facts.scp")
    known = facts if all(path.exists() for path in facts.files(DataDir(args.train))) else None
    Driver(system, inputs, args.out, args.targets, runner(args), facts=known).run(args.train, tests)


if __name__ == "__main__":
    run(main)
