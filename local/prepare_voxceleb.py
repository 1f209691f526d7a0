#!/usr/bin/env python3
"""Prepare VoxCeleb, with HeightCeleb's heights and split, and ages from a table of your own."""

from pathlib import Path

from spkprofile.cli.prepare import add_sheet_options, corpus_parser, sheet_options
from spkprofile.cli.step import run, settings
from spkprofile.corpora.voxceleb import VoxCelebOptions, prepare_voxceleb


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument("--labels", type=Path, help="height_celeb.csv, if it is not in the corpus")
    parser.add_argument("--ages", type=Path, help="ages by speaker, video or segment")
    parser.add_settings(VoxCelebOptions())
    add_sheet_options(parser)
    args = parser.parse_args()
    options = settings(args, VoxCelebOptions()), sheet_options(args)
    prepare_voxceleb(args.corpus, *options, args.labels, args.ages).write(args.out)


if __name__ == "__main__":
    run(main)
