"""The arguments that the scoring scripts share."""

import argparse
from pathlib import Path

from spkprofile.cli.step import Parser
from spkprofile.cli.values import names
from spkprofile.evaluation.experiment import Experiment


def add_experiment(parser: Parser) -> None:
    """See `experiment_of`."""
    parser.add_argument("data", type=Path, help="the folder of data directories, such as data")
    parser.add_argument("exp", type=Path, help="the folder of systems, such as exp")
    parser.add_argument(
        "--targets",
        type=names,
        help="what to score (default: those in DATA/targets, or else every known one)",
    )


def experiment_of(args: argparse.Namespace) -> Experiment:
    return Experiment(args.data, args.exp, args.targets)
