#!/usr/bin/env python3
"""Open the files that later stages will need, so that a fault shows before hours are spent.

steps/check_inputs.py --ubm final.dubm --embeddings xvector.scp data/train data/test
"""

from pathlib import Path

from spkprofile.cli.step import Parser, run
from spkprofile.corpora.inputs import check_embeddings, check_noise
from spkprofile.features.encoder_cache import revision_of
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--ubm", type=Path, metavar="FILE")
    parser.add_argument("--encoder", metavar="NAME_OR_DIR")
    parser.add_argument("--embeddings", action="append", default=[], metavar="[NAME=]SCP")
    parser.add_argument("--noise", action="append", default=[], type=Path, metavar="DIR")
    parser.add_argument("data", nargs="+", help="data directories")
    args = parser.parse_args()
    if args.ubm:
        read_diag_gmm(args.ubm)
    if args.encoder:
        revision_of(
            *([args.encoder] if Path(args.encoder).is_dir() else args.encoder.split("@", 1))
        )
    for named in args.embeddings:
        scp = named if Path(named).exists() else named.partition("=")[2] or named
        check_embeddings(Path(scp), [DataDir(path) for path in args.data])
    for folder in args.noise:
        check_noise(folder)


if __name__ == "__main__":
    run(main)
