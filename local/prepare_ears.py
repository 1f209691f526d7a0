#!/usr/bin/env python3
"""Prepare EARS, from its folders p001 to p107 and speaker_statistics.json."""

from pathlib import Path

from spkprofile.cli.prepare import corpus_parser
from spkprofile.cli.step import run, settings
from spkprofile.corpora.ears import EarsOptions, prepare_ears


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument("--labels", type=Path, help="the JSON file, if it is not in the corpus")
    parser.add_settings(EarsOptions())
    args = parser.parse_args()
    prepare_ears(args.corpus, settings(args, EarsOptions()), args.labels).write(args.out)


if __name__ == "__main__":
    run(main)
