"""Estimate height and age, with 90% intervals. The estimates identify no one.

  spkprofile predict talk.wav recordings/ scp:wav.scp data/test
  spkprofile predict --speakers 2 --write-rttm talk.rttm talk.wav
  spkprofile predict --segments call.rttm call.mp3
  spkprofile predict --per-speaker people/

What cannot be estimated is empty, with the reason in `note`. The exit status is 1 if any row has
no estimate at all.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from spkprofile.cli.batch import Batch
from spkprofile.cli.inputs import STDIN, is_data_directory, list_tasks
from spkprofile.cli.profiling import add_model_options, model_of
from spkprofile.cli.rows import WRITERS
from spkprofile.cli.rttm import check_rttm_path, rttm_writer
from spkprofile.cli.step import Parser
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.profiler.manifest import DEFAULT_MODEL
from spkprofile.profiler.model import Model
from spkprofile.profiler.profile import Profile
from spkprofile.profiler.segments import Segments
from spkprofile.runner.processes import available_cores
from spkprofile.sexes import parse_sex


def add_options(parser: Parser) -> None:
    """All that chooses the rows, but not how they are shown. See `predict`."""
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files, folders, scp:wav.scp, data directories, -",
    )
    add(
        "--model",
        default=DEFAULT_MODEL,
        help="base, medium, large, or a folder such as exp/model (default: %(default)s)",
    )
    add("--sex", type=lambda text: parse_sex(text) or text, choices=["m", "f"], help="if known")
    add("--speakers", type=_count, metavar="auto|N", help="voices in a recording (default: auto)")
    add("--write-rttm", type=Path, metavar="FILE", help="write who speaks when")
    add("--segments", type=Path, metavar="FILE", help="Kaldi segments, RTTM, TextGrid, or a folder")
    add("--tier", metavar="NAME", help="the TextGrid's tier whose labels are speakers")
    add("--per-speaker", action="store_true", help="a row for each folder, or speaker in utt2spk")
    add("--nj", type=at_least(1), default=available_cores(), help="processes (default: all cores)")
    add_model_options(parser)


def _count(text: str) -> int | None:
    return None if text.lower() == "auto" else at_least(1)(text)


def predict(args: argparse.Namespace) -> tuple[Model, Iterator[Profile]]:
    """The model, and its rows as they are made."""
    _check(args)
    segments = args.segments and Segments.read(args.segments, args.tier)
    model = model_of(args)
    tasks = list_tasks(model, args.inputs, segments, args.speakers, args.per_speaker)
    # A GPU does not survive a fork.
    nj = min(args.nj, available_cores()) if args.device == "cpu" else 1

    def rows() -> Iterator[Profile]:
        with rttm_writer(args.write_rttm, [task.name for task in tasks]) as write_turns:
            batch = Batch(model, nj, args.sex, write_turns)
            yield from batch.by_speaker(tasks) if args.per_speaker else batch.by_voice(tasks)

    return model, rows()


def _check(args: argparse.Namespace) -> None:
    if args.tier and not args.segments:
        raise UserError("--tier needs --segments.")
    if args.inputs.count(STDIN) > 1:
        raise UserError(f"{STDIN} can be read only once.")
    if args.segments and args.speakers:
        raise UserError("Give --segments or --speakers, not both.")
    if args.segments and args.per_speaker:
        raise UserError(
            "--per-speaker cannot tell who is who from one recording's --segments to another's."
            " Give it a data directory with segments and utt2spk."
        )
    for text in filter(is_data_directory, args.inputs):
        if args.segments:
            raise UserError(f"{text} is a data directory. With --segments, give its scp:wav.scp.")
        if args.write_rttm or (args.speakers or 1) > 1:
            raise UserError(
                f"{text} is a data directory, where an utterance is one speaker. To tell voices"
                " apart, give its scp:wav.scp."
            )
    if args.write_rttm:
        check_rttm_path(args.write_rttm, args.segments)


def main(arguments: list[str]) -> int:
    parser = Parser(__doc__, prog="spkprofile predict")
    add_options(parser)
    parser.add_argument(
        "--format", type=str.lower, choices=WRITERS, help="(default: tsv, or a table on a terminal)"
    )
    args = parser.parse_intermixed_args(arguments)
    model, rows = predict(args)
    failures = []

    def watched() -> Iterator[Profile]:
        for row in rows:
            failures.extend([row.id] * all(row[target] is None for target in model.targets))
            yield row

    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    WRITERS[args.format or ("table" if sys.stdout.isatty() else "tsv")](model, watched())
    return int(bool(failures))
