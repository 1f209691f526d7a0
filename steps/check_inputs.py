#!/usr/bin/env python3
"""Open the files that later stages will need, so that a fault shows before hours are spent.

steps/check_inputs.py --ubm final.dubm --embeddings xvector.scp data/train data/test

An encoder is fetched and converted, and stage 10 then finds it in the cache.
"""

from dataclasses import asdict
from pathlib import Path

from spkprofile.cli.step import Parser, run, settings
from spkprofile.corpora.inputs import check_embeddings, check_noise
from spkprofile.extractors.embedding import Embedding, EmbeddingOptions, named_table
from spkprofile.features.encoder import EncoderOptions
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("--ubm", type=Path, metavar="FILE")
    parser.add_argument("--encoder", metavar="NAME_OR_DIR")
    parser.add_argument("--embeddings", action="append", default=[], metavar="[NAME=]SCP")
    parser.add_argument("--noise", action="append", default=[], type=Path, metavar="DIR")
    parser.add_argument("data", nargs="+", help="data directories")
    parser.add_device()
    parser.add_settings(EncoderOptions())
    args = parser.parse_args()
    if args.ubm:
        read_diag_gmm(args.ubm)
    if args.encoder:
        options = asdict(settings(args, EncoderOptions()))
        Embedding(EmbeddingOptions(**options, encoder=args.encoder)).pin(args.device)
    for _, scp in map(named_table, args.embeddings):
        check_embeddings(scp, [DataDir(path) for path in args.data])
    for folder in args.noise:
        check_noise(folder)


if __name__ == "__main__":
    run(main)
