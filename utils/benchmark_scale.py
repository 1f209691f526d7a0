#!/usr/bin/env python3
"""Time every stage on a corpus and on ten times as much, and print the growth.

  utils/benchmark_scale.py --target age /scratch/scale data/train data/test

Both corpora are copies of the data directories at slightly changed speeds. Copies of one person
land on both sides of the split, so the runs' scores mean nothing. Linux only.
"""

from pathlib import Path

from spkprofile.benchmark.scale import run_recipe, write_copies
from spkprofile.cli.step import Parser, run
from spkprofile.cli.values import at_least
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("work", type=Path, help="a new folder, with 0.5 GB free an hour of copies")
    parser.add_argument("data", nargs="+", help="data directories with audio and labels")
    parser.add_argument("--target", default="height", help="(default: height)")
    parser.add_argument("--times", type=at_least(2), default=10, help="(default: 10)")
    args = parser.parse_args()
    if args.work.exists():
        raise UserError(f"{args.work} exists. Give a new folder.")
    sources, hours, runs = [DataDir(path) for path in args.data], [], []
    for copies in (1, args.times):
        folder = args.work / f"x{copies}"
        hours.append(write_copies(sources, copies, args.target, folder / "corpus"))
        runs.append(run_recipe(folder / "corpus", args.target, folder / "work"))

    small, large = ({**each.seconds, "all": sum(each.seconds.values())} for each in runs)
    print(f"| stage | {hours[0]:.1f} hours | {hours[1]:.1f} hours | growth |\n|---|---|---|---|")
    for stage, seconds in small.items():
        print(
            f"| {stage} | {seconds:.1f} s | {large[stage]:.1f} s | {large[stage] / seconds:.1f}x |"
        )
    least, most = (each.peak_bytes / 1e9 for each in runs)
    print(f"| largest process | {least:.2f} GB | {most:.2f} GB | {most / least:.1f}x |")


if __name__ == "__main__":
    run(main)
