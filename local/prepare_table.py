#!/usr/bin/env python3
"""Prepare a folder of recordings and a label sheet, with a row a speaker or a row a recording."""

from spkprofile.cli.prepare import add_table_options, corpus_parser, sheet_options, table_options
from spkprofile.cli.step import run
from spkprofile.corpora.table import prepare_table


def main() -> None:
    parser = corpus_parser(__doc__)
    add_table_options(parser)
    args = parser.parse_args()
    prepare_table(args.corpus, sheet_options(args), *table_options(args)).write(args.out)


if __name__ == "__main__":
    run(main)
