"""The arguments that the preparation scripts in local/ share."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spkprofile.cli.step import Parser
from spkprofile.cli.values import at_least
from spkprofile.corpora.measures import units_of
from spkprofile.corpora.sheet import USUAL_NAMES, SheetOptions
from spkprofile.corpora.split import FOLDS_FILE, USUAL_FOLDS
from spkprofile.corpora.table import TableOptions
from spkprofile.settings import read_settings
from spkprofile.targets import KNOWN_TARGETS, Target, read_targets


def corpus_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.add_argument("corpus", type=Path, help="the corpus's directory")
    parser.add_argument("out", type=Path, help="where to write the data directories")
    return parser


def add_table_options(parser: Parser) -> None:
    """For a folder of recordings with a sheet. See `table_options`, and `sheet_options`."""
    parser.add_argument("--labels", type=Path, help="the sheet (default: the one in the folder)")
    parser.add_argument(
        "--segment-seconds", type=float, default=0, help="cut recordings into pieces this long"
    )
    parser.add_argument(
        "--channel", type=at_least(0), help="the speaker's channel, from 0, where channels differ"
    )
    parser.add_argument(
        "--match-by",
        default="",
        metavar="name|folder|DEPTH",
        help="where a recording's path has its speaker's id, if that is in doubt",
    )
    add_sheet_options(parser)


def table_options(args: argparse.Namespace) -> TableOptions:
    return TableOptions(*(getattr(args, name) for name in TableOptions._fields))


def borrowed_options(
    arguments: Sequence[str], targets: Sequence[Target]
) -> tuple[SheetOptions, TableOptions]:
    """For a further test set: those of the corpus's own options that may suit it too."""
    parser = Parser(add_help=False, exit_on_error=False)
    add_table_options(parser)
    try:
        args = parser.parse_known_args(arguments)[0]
    except argparse.ArgumentError:  # a script of the user's, whose options mean something else
        args = parser.parse_args([])
    options = replace(sheet_options_for(args, targets), borrowed=True)
    return options, table_options(args)._replace(labels=None, match_by="")


def add_sheet_options(parser: Parser) -> None:
    """See `sheet_options`."""
    parser.add_argument(
        "--columns",
        type=_columns,
        default={},
        metavar="'ROLE=HEADING,...'",
        help=f"unusual headings. A role is a target, or {', '.join(USUAL_NAMES)}",
    )
    parser.add_argument(
        "--unknown",
        type=_entries,
        default=(),
        metavar="'TARGET=VALUE,...'",
        help="values that stand for no value, such as 'age=99'",
    )
    parser.add_argument(
        "--accept",
        type=_entries,
        default=(),
        metavar="'TARGET[=VALUE],...'",
        help="labels that are right, though far from the others: 'age=99', or every 'age'",
    )
    for name, target in KNOWN_TARGETS.items():
        units = [unit for unit in units_of(target) if unit.isalpha()]
        parser.add_argument(
            f"--{name}-unit", choices=units, metavar="UNIT", help=f"one of {', '.join(units)}"
        )


def sheet_options(args: argparse.Namespace) -> SheetOptions:
    """For what steps/prepare_data.py asks for in OUT, or else for the known targets."""
    wanted, asked = args.out / "targets", args.out / FOLDS_FILE
    targets = read_targets(wanted) if wanted.exists() else KNOWN_TARGETS
    folds = read_settings(USUAL_FOLDS, asked) if asked.exists() else USUAL_FOLDS
    return sheet_options_for(args, list(targets.values()), [folds.group] if folds.group else [])


def sheet_options_for(
    args: argparse.Namespace, targets: Sequence[Target], groups: Sequence[str] = ()
) -> SheetOptions:
    units = {name: unit for name in KNOWN_TARGETS if (unit := getattr(args, f"{name}_unit"))}
    # A column may be named for a target that this run leaves out.
    left_out = KNOWN_TARGETS.keys() - {target.name for target in targets}
    columns = {role: heading for role, heading in args.columns.items() if role not in left_out}
    return SheetOptions(targets, columns, units, groups, args.unknown, args.accept)


def _entries(text: str) -> tuple[str, ...]:
    """A comma that no name follows is a decimal one."""
    return tuple(entry.strip() for entry in re.split(r",(?=\s*[^\W\d])", text) if entry.strip())


def _columns(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 'speaker=Code,age=Age at test'")
    return {role.strip(): heading.strip() for role, _, heading in pairs}
