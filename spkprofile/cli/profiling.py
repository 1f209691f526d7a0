"""The options that everything which runs a saved model shares."""

import argparse

from spkprofile.cli.step import Parser
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model


def add_model_options(parser: Parser) -> None:
    """See `model_of`. The parser must also have a `model`."""
    parser.add_device()
    parser.add_argument(
        "--encoder", default="", metavar="DIR", help="a copy of the model's encoder, if it has one"
    )


def model_of(args: argparse.Namespace) -> Model:
    return Model(args.model, args.device, args.encoder)


def add_directory_options(parser: Parser) -> None:
    """See `directory_of`."""
    add_model_options(parser)
    parser.add_argument("--estimate-sex", action="store_true", help="whatever spk2gender says")
    parser.add_argument(
        "--embeddings",
        action="append",
        default=[],
        metavar="[NAME=]SCP",
        help="once for each table of your own vectors that the model was trained on",
    )


def directory_of(args: argparse.Namespace, data: DataDir) -> Directory:
    return Directory(model_of(args), data, args.embeddings, not args.estimate_sex)
