"""Estimate a speaker's height and age from a few seconds of speech."""

import os
import sys
from importlib import import_module
from typing import NoReturn

from spkprofile import __version__

COMMANDS = {
    "predict": "estimates, with 90%% intervals, for recordings",
    "summarise": "a collection's mean and distribution, with intervals",
    "adapt": "correct a model on your own labelled recordings",
    "evaluate": "score a saved model on labelled data directories",
    "init": "write a recipe directory that runs anywhere",
}


def _dispatch() -> int | None:
    from spkprofile.cli.step import Parser

    parser = Parser(__doc__, prog="spkprofile")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        parser.parse_args()  # which exits
    # Only the chosen command is imported, so that none waits for another's libraries.
    return import_module(f"spkprofile.cli.{sys.argv[1]}").main(sys.argv[2:])


def main() -> NoReturn:
    # Files are shared among processes. The matrices are too small for threads, which cost start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from spkprofile.cli.step import run

    run(_dispatch)
