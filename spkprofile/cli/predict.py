"""Estimate height and age, with 90% intervals. The estimates identify no one.

  spkprofile predict talk.wav recordings/ scp:wav.scp data/test
  spkprofile predict --segments call.rttm call.mp3
  spkprofile predict --per-speaker people/

What cannot be estimated is empty, with the reason in `note`. The exit status is 1 if any row has
no estimate at all.
"""

import argparse
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from spkprofile.cli.inputs import STDIN, Speaker, Task, is_data_directory, list_tasks
from spkprofile.cli.profiling import add_model_options, model_of
from spkprofile.cli.rows import WRITERS
from spkprofile.cli.step import Parser
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.profiler.api import AT_ONCE
from spkprofile.profiler.model import Model, Profile, Voice
from spkprofile.profiler.segments import Segments
from spkprofile.profiler.voices import pooled
from spkprofile.progress import progress
from spkprofile.runner.processes import ForkedPool, available_cores, keep_freed_memory, use_threads
from spkprofile.sexes import parse_sex

Result = TypeVar("Result")


def add_options(parser: Parser) -> None:
    """All that chooses the rows, but not how they are shown. See `predict`."""
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files, folders, scp:wav.scp, data directories, -",
    )
    add("--model", default="base", help="base (the default), large, or a folder such as exp/model")
    add("--sex", type=lambda text: parse_sex(text) or text, choices=["m", "f"], help="if known")
    add("--segments", type=Path, metavar="FILE", help="Kaldi segments, RTTM, TextGrid, or a folder")
    add("--tier", metavar="NAME", help="the TextGrid's tier whose labels are speakers")
    add("--per-speaker", action="store_true", help="a row for each folder, or speaker in utt2spk")
    add("--nj", type=at_least(1), default=available_cores(), help="processes (default: all cores)")
    add_model_options(parser)
    parser.set_defaults(speakers=None)


def predict(args: argparse.Namespace) -> tuple[Model, Iterator[Profile]]:
    """The model, and its rows as they are made."""
    _check(args)
    segments = args.segments and Segments.read(args.segments, args.tier)
    model = model_of(args)
    tasks = list_tasks(model, args.inputs, segments, args.speakers, args.per_speaker)
    # A GPU does not survive a fork.
    nj = min(args.nj, available_cores()) if args.device == "cpu" else 1

    def profiles(voices: list[Voice]) -> list[Profile]:
        return model.profiles([replace(voice, sex=args.sex or voice.sex) for voice in voices])

    if args.per_speaker:
        speakers = _speakers(model, tasks, nj)
        groups = map(profiles, iter(lambda: list(islice(speakers, AT_ONCE)), []))
        return model, chain.from_iterable(groups)
    return model, _run(
        model, tasks, nj, lambda group: profiles([v for t in group for v in t.voices()])
    )


def _check(args: argparse.Namespace) -> None:
    if args.tier and not args.segments:
        raise UserError("--tier needs --segments.")
    if args.inputs.count(STDIN) > 1:
        raise UserError(f"{STDIN} can be read only once.")
    if args.segments and args.per_speaker:
        raise UserError(
            "--per-speaker cannot tell who in one recording's --segments is who in another's."
            " Give it a data directory with segments and utt2spk."
        )
    for text in filter(is_data_directory, args.inputs):
        if args.segments:
            raise UserError(f"{text} is a data directory. With --segments, give its scp:wav.scp.")


def _speakers(model: Model, tasks: Sequence[Task], nj: int) -> Iterator[Voice]:
    """In order of appearance. One speaker's recordings are shared among the processes too."""
    own: dict[Speaker, list[Task]] = {}
    for task in tasks:
        own.setdefault(task.speaker, []).append(task)
    in_order = [task for each in own.values() for task in each]
    results = _run(model, in_order, nj, lambda group: [list(task.voices()) for task in group])
    with closing(results):
        for speaker, each in own.items():
            yield pooled(speaker.name, list(chain.from_iterable(islice(results, len(each)))))


def _run(
    model: Model, tasks: Sequence[Task], nj: int, work: Callable[[Sequence[Task]], list[Result]]
) -> Generator[Result, None, None]:
    """The results of `work` on groups of the tasks, in order."""
    size = max(1, min(AT_ONCE, len(tasks) // (4 * nj)))
    count = -(-len(tasks) // size)

    def run_group(group: int) -> list[Result]:
        return work(tasks[group * size : (group + 1) * size])

    workers = min(nj, count)
    use_threads(nj if workers == 1 and model.front_end.runs_encoder else 1)
    model.front_end.load_encoder()
    keep_freed_memory()
    if workers <= 1:
        yield from (x for n in progress(range(count), count, "predict") for x in run_group(n))
        return
    pool = ForkedPool(workers, run_group)
    try:
        waiting = deque(map(pool.start, range(count)))
        for _ in progress(range(count), count, "predict"):
            yield from waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
