#!/usr/bin/env python3
"""Time this package beside its peers, turn about, and check that the answers agree.

  utils/benchmark.py egs/speechocean762/data/train

The data directory needs a wav.scp of 16 kHz recordings, and is not changed. `kaldi` needs Kaldi's
programs on the PATH, and the in-process parts need the [benchmark] extra. Linux only.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmarks import in_process, predict
from benchmarks.pipeline import Pipeline
from benchmarks.race import Result

from spkprofile.audio.read import read_utterances
from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.processes import use_threads

IN_PROCESS = {
    "mfcc": in_process.mfcc,
    "formants": in_process.formants,
    "joint": in_process.joint_network,
    "whisper": in_process.whisper,
    "profiler": in_process.profiler,
}
PARTS = ["kaldi", "scikit-learn", "predict", *IN_PROCESS]
CLIPS = 100


def results(data: DataDir, parts: list[str], cores: int, rounds: int) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        if "kaldi" in parts or "scikit-learn" in parts:
            yield from Pipeline(data, Path(name), cores, rounds, "scikit-learn" in parts).results()
        if "predict" in parts:
            yield from predict.results(data, Path(name), cores, rounds)
    if cores == 1:
        sources = list(data.sources().items())
        read = read_utterances(dict(sources[:: 1 + len(sources) // CLIPS]), in_process.RATE)
        clips = [samples for _, samples in read if isinstance(samples, np.ndarray)]
        for name in filter(parts.__contains__, IN_PROCESS):
            yield from IN_PROCESS[name](clips, rounds)


def main() -> bool:
    parser = Parser(__doc__)
    parser.add_argument("data", help="a data directory")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="(default: all)")
    parser.add_argument(
        "--cores", nargs="+", type=at_least(1), default=[1, 2], help="(default: 1 2)"
    )
    parser.add_argument(
        "--rounds", type=at_least(1), default=3, help="the best counts (default: 3)"
    )
    args = parser.parse_args()
    data, available = DataDir(args.data), sorted(os.sched_getaffinity(0))
    print("| cores | work | peer | ours | theirs | ratio | answers |\n" + "|---" * 7 + "|")
    disagreed = False
    for cores in (count for count in args.cores if count <= len(available)):
        os.sched_setaffinity(0, available[-cores:])  # every process started from here inherits it
        use_threads(1)  # a job a core; a library's own threads would fight with them
        try:
            for result in results(data, args.parts, cores, args.rounds):
                print(f"| {cores} | {result} |", flush=True)
                disagreed |= not result.agrees
        except ModuleNotFoundError as error:
            raise UserError(f"{error.name} is missing: pip install '.[benchmark]'.") from None
    return disagreed


if __name__ == "__main__":
    run(main)
