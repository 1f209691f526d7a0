#!/usr/bin/env python3
"""Time this package beside its peers, turn about, and check that the answers agree.

  utils/benchmark.py egs/speechocean762/data/train
  utils/benchmark.py egs/speechocean762/data/train --parts decoding medium --cores 1

The data directory needs 16 kHz recordings, speakers and ages, and is not changed. Kaldi's programs
and ffmpeg must be on the PATH, and the other peers are in the [benchmark] extra. Linux only.
"""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import collection, decoding, encoders, in_process, pipeline, predict, speech
from benchmarks.bench import Bench
from benchmarks.race import Result

from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.processes import use_threads

Parts = dict[str, Callable[[Bench], Iterator[Result]]]

ON_ANY_CORES: Parts = {
    "kaldi": pipeline.steps,
    "scikit-learn": pipeline.scikit_learn,
    "run.sh": pipeline.stages,
    **{name: partial(predict.model, name) for name in ("base", "medium", "large")},
}
ON_ONE_CORE: Parts = {
    "decoding": decoding.results,
    "speech": speech.results,
    "voices": predict.voices,
    "turns": predict.turns,
    "collection": collection.results,
    "encoders": encoders.results,
    "mfcc": in_process.mfcc,
    "formants": in_process.formants,
    "joint": in_process.joint_network,
}
PARTS = ON_ANY_CORES | ON_ONE_CORE


def main() -> bool:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("data", help="a data directory")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(default: all)")
    add("--cores", nargs="+", type=at_least(1), default=[1, 2], help="(default: 1 2)")
    add("--rounds", type=at_least(1), default=3, help="the best counts (default: 3)")
    add(
        "--seconds",
        nargs=2,
        type=at_least(1),
        default=[5, 180],
        metavar=("SHORT", "LONG"),
        help="of the recordings that are made from the data (default: 5 180)",
    )
    add(
        "--recipe",
        type=shlex.split,
        default=[],
        metavar="OPTIONS",
        help="for the part run.sh, such as '--egs nisp --corpus DIR' (default: the data, split)",
    )
    args = parser.parse_args()
    data, available = DataDir(args.data), sorted(os.sched_getaffinity(0))
    print("| cores | work | peer | ours | theirs | ratio | answers |\n" + "|---" * 7 + "|")
    disagreed = False
    for cores in (count for count in args.cores if count <= len(available)):
        os.sched_setaffinity(0, available[-cores:])  # every process started from here inherits it
        use_threads(1)  # a job a core; a library's own threads would fight with them
        for part in (part for part in args.parts if cores == 1 or part in ON_ANY_CORES):
            with tempfile.TemporaryDirectory() as folder:
                bench = Bench(data, Path(folder), cores, args.rounds, args.seconds, args.recipe)
                try:
                    for result in PARTS[part](bench):
                        print(f"| {cores} | {result} |", flush=True)
                        disagreed |= not result.agrees
                except ModuleNotFoundError as error:
                    raise UserError(
                        f"{error.name} is missing: pip install '.[benchmark]'."
                    ) from None
    return disagreed


if __name__ == "__main__":
    run(main)
