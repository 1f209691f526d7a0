#!/usr/bin/env python3
"""Train and decode one GMM for each class of neighbouring values.

steps/run_gmm_hdbc.py exp/gmm_hdbc data/train data/test

The confidence and the winning class's ends are written too, as spk2<target>_confidence, _low
and _high.
"""

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable
from spkprofile.features.frames import STATIC
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.extract import account_for
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.gmm_hdbc import GmmHdbc, HdbcOptions


def usable_frames(data: DataDir) -> FrameTable:
    table = FrameTable(data, STATIC)
    lost = {utt: str(why) for utt in table if isinstance(why := table.attempt(utt), UserError)}
    account_for(lost, len(table), data.path)
    return table.restricted_to(table.keys() - lost.keys())


def main() -> None:
    parser = Parser(__doc__)
    parser.add_system()
    parser.add_settings(HdbcOptions())
    args = parser.parse_args()
    system = GmmHdbc(settings(args, HdbcOptions()), args.seed)
    inputs = Inputs(FrameTable.files, usable_frames)
    Driver(system, inputs, args.out, args.targets, runner(args)).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
