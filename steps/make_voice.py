#!/usr/bin/env python3
"""Measure each utterance's speech, a chunk at a time, into Kaldi archives under OUT/<set>.

steps/make_voice.py exp/voice data/train data/test

facts.scp         seconds of speech, and the recording condition
voice.scp         statistics of pitch, voice quality and the spectrum, a row a chunk
supervector.scp   shifts of the means of small mixtures, which are trained on the first directory
vowels.scp        spotted vowels, unless --no-vowels
"""

import argparse
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner, settings
from spkprofile.extractors.speech import make_voice, train_mixtures
from spkprofile.extractors.supervector import MixtureOptions
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, help="such as exp/voice")
    parser.add_argument("data", nargs="+", help="data directories, the training one first")
    parser.add_argument("--vowels", action=argparse.BooleanOptionalAction, default=True)
    parser.add_jobs()
    parser.add_seed()
    parser.add_settings(MixtureOptions())
    args = parser.parse_args()
    sets, jobs = [DataDir(path) for path in args.data], runner(args)
    train_mixtures(sets[0], args.out, settings(args, MixtureOptions()), args.seed, jobs)
    for data in sets:
        make_voice(data, args.out, args.vowels, jobs)


if __name__ == "__main__":
    run(main)
