#!/usr/bin/env python3
"""Copy a training directory, and add short and degraded copies of some of its speech.

steps/augment_data.py data/train data/train_augmented
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.corpora.copies import AugmentOptions, augment
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", help="the training directory")
    parser.add_argument("out", type=Path, help="the data directory to write")
    parser.add_argument(
        "--noise", type=Path, action="append", default=[], metavar="DIR", help="noises or music"
    )
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(AugmentOptions())
    args = parser.parse_args()
    options = settings(args, AugmentOptions())
    augment(DataDir(args.data), args.out, options, args.noise, args.seed, runner(args))


if __name__ == "__main__":
    run(main)
