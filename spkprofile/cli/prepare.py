"""The arguments that the preparation scripts in local/ share."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from spkprofile.cli.step import Parser
from spkprofile.corpora.measures import units_of
from spkprofile.corpora.sheet import USUAL_NAMES, SheetOptions
from spkprofile.corpora.split import FOLDS_FILE, USUAL_FOLDS
from spkprofile.settings import read_settings
from spkprofile.targets import KNOWN_TARGETS, Target, read_targets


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
