#!/usr/bin/env python3
"""Voice activity from one table to another, as Kaldi's compute-vad.

steps/compute_vad.py scp:feats.scp ark,scp:vad.ark,vad.scp
"""

from spkprofile.cli.step import Parser, run, settings
from spkprofile.cli.table_to_table import table_to_table
from spkprofile.features.vad import VadOptions, voice_activity


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("features", help="a table of features with log energy in column 0")
    parser.add_argument("vad", help="the table to write")
    parser.add_settings(VadOptions())
    args = parser.parse_args()
    options = settings(args, VadOptions())
    table_to_table(
        [args.features, args.vad], lambda _, x: voice_activity(x, options).astype("float32")
    )


if __name__ == "__main__":
    run(main)
