#!/usr/bin/env python3
"""Make copies of a data directory in noise, in a room, clipped, and through a telephone.

  steps/degrade_data.py data/test     writes data/test_snr20 ... data/test_telephone,
                                      and their list, data/test.degraded

No model trains on these noises, rooms or settings. The copies need steps/make_mfcc.py.
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.corpora.copies import DegradeOptions, degrade
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", type=DataDir, help="a data directory with wav.scp")
    parser.add_argument(
        "--noise", type=Path, action="append", default=[], metavar="DIR", help="as for training"
    )
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(DegradeOptions())
    args = parser.parse_args()
    degrade(args.data, settings(args, DegradeOptions()), args.noise, args.seed, runner(args))


if __name__ == "__main__":
    run(main)
