#!/usr/bin/env python3
"""Fuse the estimates of formant track regression and of the class GMMs. It only reads tables.

steps/run_fusion.py exp/mftr exp/gmm_hdbc exp/fusion data/train data/test
"""

import logging
from collections import Counter
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner
from spkprofile.corpora.conditions import Condition
from spkprofile.features.vowels import PAPER_VOWELS
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_table
from spkprofile.runner.fingerprints import Step
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.fusion import Fusion, FusionOptions, read_parts

log = logging.getLogger("spkprofile.run_fusion")


def count_missing_vowels(data: DataDir, mftr: Path, out: Path) -> None:
    """Say how many estimates rest on fewer vowels than the paper's, or on the class alone."""
    step = Step(f"count_{data.name}", out, [mftr, data / "utt2spk"])
    if not step.due():
        return
    with step.staging():
        levels = (
            ("spk", "speakers", set(data.utt2spk.values())),
            ("utt", "utterances", data.utt2spk),
        )
        for level, noun, keys in levels:
            vowels: Counter[str] = Counter()
            for vowel in PAPER_VOWELS:
                tables = mftr.glob(f"{level}2*_{vowel.lower()}")
                vowels.update({key for table in tables for key in read_table(table)})
            some = sum(0 < vowels[key] < len(PAPER_VOWELS) for key in keys)
            none = sum(not vowels[key] for key in keys)
            # Most single sentences lack a vowel, and so do most shortened copies.
            matters = (none or (some and level == "spk")) and not Condition.of(data)
            (step.note if matters else log.debug)(
                f"{data.path}: of {len(keys)} {noun}, {some} lack a vowel and are estimated from"
                f" the others; {none} have none, and fusion gives them their class."
            )


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("mftr", type=Path, help="the folder of steps/run_mftr.py")
    parser.add_argument("classes", type=Path, help="the folder of steps/run_gmm_hdbc.py")
    parser.add_system()
    args = parser.parse_args()

    def folders(data: DataDir) -> tuple[Path, Path]:
        name = "oof" if data.path == args.train else data.name
        return args.mftr / name, args.classes / name

    inputs = Inputs(folders, lambda data: read_parts(*folders(data), data.utt2spk, args.targets))
    system = Fusion(FusionOptions(tuple(args.targets)))
    Driver(system, inputs, args.out, args.targets, runner(args)).run(args.train, args.tests)
    for data in map(DataDir, args.tests):
        count_missing_vowels(data, folders(data)[0], args.out)


if __name__ == "__main__":
    run(main)
