#!/usr/bin/env python3
"""Time every stage on one core, on all cores, and on ten times the speech.

  utils/benchmark_scale.py --target age /scratch/scale data/train data/test

Both corpora are copies of the data directories at slightly changed speeds. Copies of one person
land on both sides of the split, so the runs' scores mean nothing. The last column is what the
further hours of speech cost, from which a larger corpus can be planned. Linux only.
"""

import os
from pathlib import Path

from benchmarks.scale import run_recipe, write_copies
from tabulate import tabulate

from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.extractors.embedding import Embedding, EmbeddingOptions
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("work", type=Path, help="a new folder, with 0.5 GB free an hour of copies")
    parser.add_argument("data", nargs="+", help="data directories with audio and labels")
    parser.add_argument("--target", default="height", help="(default: height)")
    parser.add_argument("--times", type=at_least(2), default=10, help="(default: 10)")
    parser.add_argument("--encoder", default="", help="as run.sh takes it (default: none)")
    args = parser.parse_args()
    if args.work.exists():
        raise UserError(f"{args.work} exists. Give a new folder.")
    if args.encoder:  # its conversion stays off the clock
        Embedding(EmbeddingOptions(encoder=args.encoder)).pin("cpu")
    sources, cores = [DataDir(path) for path in args.data], sorted(os.sched_getaffinity(0))
    small, large = args.work / "small", args.work / "large"
    few = write_copies(sources, 1, args.target, small / "corpus")
    many = write_copies(sources, args.times, args.target, large / "corpus")
    plans = [(small, "one_core", cores[:1]), (small, "work", cores), (large, "work", cores)]
    runs = [
        run_recipe(size / "corpus", args.target, size / name, on, args.encoder)
        for size, name, on in plans
    ]

    rows = []
    times = [{**each.seconds, "all": sum(each.seconds.values())} for each in runs]
    for stage in times[0]:
        alone, usual, longer = (each[stage] for each in times)
        rate = len(cores) * (longer - usual) / (many - few)
        rows.append([stage, alone, usual, alone / usual, longer, longer / usual, rate])
    headings = ["seconds", f"{few:.1f} h, 1 core", f"{len(cores)} cores", "gain", f"{many:.1f} h"]
    formats = ("", ".1f", ".1f", ".2f", ".1f", ".1f", ".1f")
    print(tabulate(rows, [*headings, "growth", "core-seconds an hour"], "github", floatfmt=formats))
    print("Largest process:", ", ".join(f"{each.peak_bytes / 1e9:.2f} GB" for each in runs))


if __name__ == "__main__":
    run(main)
