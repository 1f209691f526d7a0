"""Estimate height and age, with 90% intervals. The estimates identify no one.

  spkprofile predict talk.wav recordings/ scp:wav.scp data/test
  spkprofile predict --segments call.rttm call.mp3

What cannot be estimated is empty, with the reason in `note`. The exit status is 1 if any row has
no estimate at all.
"""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spkprofile.cli.inputs import Hearing, hearings
from spkprofile.cli.profiling import add_model_options, model_of
from spkprofile.cli.rows import WRITERS
from spkprofile.cli.step import Parser
from spkprofile.cli.values import at_least
from spkprofile.profiler.model import Model, Profile
from spkprofile.profiler.segments import Segments
from spkprofile.progress import progress
from spkprofile.runner.processes import ForkedPool, available_cores, keep_freed_memory, use_threads
from spkprofile.sexes import parse_sex

MOST_AT_ONCE = 32  # recordings


def _profiles(model: Model, work: Sequence[Hearing], sex: str | None, nj: int) -> Iterator[Profile]:
    size = max(1, min(MOST_AT_ONCE, len(work) // (4 * nj)))
    count = -(-len(work) // size)

    def run_group(group: int) -> list[Profile]:
        voices = (voice for hearing in work[group * size :][:size] for voice in hearing())
        return model.profiles([replace(voice, sex=sex or voice.sex) for voice in voices])

    workers = min(nj, count)
    use_threads(nj if workers == 1 and model.front_end.runs_encoder else 1)
    model.front_end.load_encoder()
    keep_freed_memory()
    if workers == 1:
        yield from (row for n in progress(range(count), count, "predict") for row in run_group(n))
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
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="files, folders, scp:wav.scp, data directories")
    add("--model", default="base", help="base (the default), large, or a folder such as exp/model")
    add("--sex", type=lambda text: parse_sex(text) or text, choices=["m", "f"], help="if known")
    add(
        "--format", type=str.lower, choices=WRITERS, help="(default: tsv, or a table on a terminal)"
    )
    add("--segments", type=Path, metavar="FILE", help="Kaldi segments, RTTM or a TextGrid")
    add("--tier", metavar="NAME", help="the TextGrid's tier whose labels are speakers")
    add("--nj", type=at_least(1), default=available_cores(), help="processes (default: all cores)")
    add_model_options(parser)
    args = parser.parse_intermixed_args(arguments)
    if args.tier and not args.segments:
        parser.error("--tier needs --segments")
    model = model_of(args)
    work = hearings(model, args.inputs, args.segments and Segments.read(args.segments, args.tier))
    # A GPU does not survive a fork.
    nj = min(args.nj, available_cores()) if args.device == "cpu" else 1
    failures = []

    def watched() -> Iterator[Profile]:
        for row in _profiles(model, work, args.sex, nj):
            failures.extend([row.id] * all(row[target] is None for target in model.targets))
            yield row

    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    WRITERS[args.format or ("table" if sys.stdout.isatty() else "tsv")](model, watched())
    return int(bool(failures))
