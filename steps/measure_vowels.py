#!/usr/bin/env python3
"""Find the vowels, and write their times, f0 and F1 to F4 to vowels.tsv in each directory.

steps/measure_vowels.py data/train data/test

It needs formants.scp. Times come from the first of these that the directory allows: its
phones.ctm; its text, aligned on the vowel spotter's posteriors; the spotter alone.
The spotter also takes any utterance that the others leave out.
"""

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.vowels import VowelOptions, make_vowel_table
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", nargs="+", help="data directories")
    parser.add_jobs()
    parser.add_settings(VowelOptions())
    args = parser.parse_args()
    for path in args.data:
        make_vowel_table(DataDir(path), settings(args, VowelOptions()), runner(args))


if __name__ == "__main__":
    run(main)
