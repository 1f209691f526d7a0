#!/usr/bin/env python3
"""Stack the systems at hand on their out-of-fold estimates, and calibrate 90% intervals.

steps/run_combined.py --augmented data/train_augmented exp/combined data/train data/test

The systems are looked for beside OUT. Intervals go in {utt2,spk2}<target>_lo and _hi.
"""

from dataclasses import asdict
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.kaldi.datadir import DataDir
from spkprofile.systems.combined import Combined, CombinedOptions, StackOptions
from spkprofile.systems.driver import Driver
from spkprofile.systems.members import MemberTables, members_at_hand
from spkprofile.systems.registry import stackable
from spkprofile.targets import targets_beside


def main() -> None:
    parser = Parser(__doc__)
    parser.add_system()
    parser.add_argument("--augmented", type=Path, help="TRAIN with its degraded copies, if any")
    parser.add_argument(
        "--without", action="append", default=[], choices=stackable(), help="a system to leave out"
    )
    parser.add_argument(
        "--also", action="append", default=[], metavar="NAME", help="a system on further embeddings"
    )
    parser.add_settings(StackOptions())
    args = parser.parse_args()
    exp, train, augmented = (
        args.out.parent,
        DataDir(args.train),
        DataDir(args.augmented or args.train),
    )
    wanted = dict.fromkeys(
        [*(name for name in stackable() if name not in args.without), *args.also]
    )
    members = members_at_hand(exp, train, list(wanted))
    targets = targets_beside(train.path, args.targets)
    options = CombinedOptions(
        **asdict(settings(args, StackOptions())),
        members=tuple(members),
        targets=tuple(args.targets),
        lowest=tuple(target.low for target in targets),
        highest=tuple(target.high for target in targets),
    )
    tables = MemberTables(exp, members, args.targets, train, augmented.name)
    Driver(
        Combined(options),
        tables.estimates(),
        args.out,
        args.targets,
        runner(args),
        facts=tables.facts(),
    ).run(augmented.path, args.tests)


if __name__ == "__main__":
    run(main)
