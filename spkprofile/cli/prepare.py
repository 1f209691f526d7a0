"""The arguments that the preparation scripts in local/ share."""

import argparse
from pathlib import Path

from spkprofile.cli.step import Parser
from spkprofile.corpora.measures import units_of
from spkprofile.corpora.sheet import USUAL_NAMES, SheetOptions
from spkprofile.targets import KNOWN_TARGETS, read_targets


def corpus_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("corpus", type=Path, help="the corpus's directory")
    parser.add_argument("out", type=Path, help="where to write the data directories")
    return parser


def add_sheet_options(parser: Parser) -> None:
    """See `sheet_options`."""
    parser.add_argument(
        "--columns",
        type=_columns,
        default={},
        metavar="'ROLE=HEADING,...'",
        help=f"unusual headings. A role is a target, or {', '.join(USUAL_NAMES)}",
    )
    for name, target in KNOWN_TARGETS.items():
        units = [unit for unit in units_of(target) if unit.isalpha()]
        parser.add_argument(
            f"--{name}-unit", choices=units, metavar="UNIT", help=f"one of {', '.join(units)}"
        )


def sheet_options(args: argparse.Namespace) -> SheetOptions:
    """For the targets that steps/prepare_data.py lists in OUT/targets, or else the known ones."""
    wanted = args.out / "targets"
    targets = read_targets(wanted) if wanted.exists() else KNOWN_TARGETS
    units = {name: unit for name in KNOWN_TARGETS if (unit := getattr(args, f"{name}_unit"))}
    # A column may be named for a target that this run leaves out.
    left_out = KNOWN_TARGETS.keys() - targets.keys()
    columns = {role: heading for role, heading in args.columns.items() if role not in left_out}
    return SheetOptions(list(targets.values()), columns, units)


def _columns(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 'speaker=Code,age=Age at test'")
    return {role.strip(): heading.strip() for role, _, heading in pairs}
