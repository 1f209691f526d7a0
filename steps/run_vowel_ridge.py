#!/usr/bin/env python3
"""Train and decode a ridge regression on the per-vowel means of vowels.tsv. It needs no audio.

steps/run_vowel_ridge.py exp/vowel_ridge data/train data/test
"""

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.vowels import read_tokens
from spkprofile.features.vowel_table import VOWEL_TABLE
from spkprofile.systems.driver import Driver, Inputs
from spkprofile.systems.vowel_ridge import VowelRidge, VowelRidgeOptions


def main() -> None:
    parser = Parser(__doc__)
    parser.add_system()
    parser.add_settings(VowelRidgeOptions())
    args = parser.parse_args()
    system = VowelRidge(settings(args, VowelRidgeOptions()))
    inputs = Inputs(lambda data: [data / VOWEL_TABLE], read_tokens)
    Driver(system, inputs, args.out, args.targets, runner(args)).run(args.train, args.tests)


if __name__ == "__main__":
    run(main)
