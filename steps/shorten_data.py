#!/usr/bin/env python3
"""Make copies of a data directory in which each utterance ends after 1, 2, 3 or 4 s of speech.

  steps/shorten_data.py data/test     writes data/test_1s ... and their list, data/test.shortened

Speech is counted by vad.scp. An utterance with less stays whole. The copies point into the
original's audio and features, so they take no room, and need no steps/make_mfcc.py.
"""

from spkprofile.cli.step import Parser, run, settings
from spkprofile.corpora.copies import ShortenOptions, shorten
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("data", help="a data directory with feats.scp and vad.scp")
    parser.add_settings(ShortenOptions())
    args = parser.parse_args()
    shorten(DataDir(args.data), settings(args, ShortenOptions()))


if __name__ == "__main__":
    run(main)
