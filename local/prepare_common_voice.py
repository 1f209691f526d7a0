#!/usr/bin/env python3
"""Prepare Common Voice: one language's folder, or a folder of them."""

from spkprofile.cli.prepare import corpus_parser
from spkprofile.cli.step import run, settings
from spkprofile.corpora.common_voice import CommonVoiceOptions, prepare_common_voice


def main() -> None:
    parser = corpus_parser(__doc__)
    parser.add_settings(CommonVoiceOptions())
    args = parser.parse_args()
    prepare_common_voice(args.corpus, settings(args, CommonVoiceOptions())).write(args.out)


if __name__ == "__main__":
    run(main)
