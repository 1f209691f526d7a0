#!/usr/bin/env python3
"""Prepare TIMIT: heights, ages from the two dates, transcripts and phone times."""

from pathlib import Path

from spkprofile.cli.prepare import corpus_parser
from spkprofile.cli.step import run
from spkprofile.corpora.timit import convert_sphere, prepare_timit, williams_protocol


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_argument("--labels", type=Path, help="SPKRINFO.TXT, if it is not in the corpus")
    parser.add_argument(
        "--williams",
        action="store_true",
        help="choose and split speakers as Williams and Hansen do",
    )
    args = parser.parse_args()
    corpus = prepare_timit(args.corpus, args.labels)
    corpus = williams_protocol(corpus) if args.williams else corpus
    convert_sphere(corpus, args.out / "audio")
    corpus.write(args.out)


if __name__ == "__main__":
    run(main)
