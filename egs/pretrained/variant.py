#!/usr/bin/env python3
"""Write data directories again under OUT. They keep their names, and so share their features."""

import shutil
import zlib
from pathlib import Path

from spkprofile.cli.step import Parser, run
from spkprofile.corpora.conditions import CONDITION, Condition
from spkprofile.corpora.origins import Origins
from spkprofile.evaluation.experiment import OUT_OF_FOLD
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import Tables, table_paths
from spkprofile.kaldi.tables import read_numbers
from spkprofile.runner.fingerprints import Step
from spkprofile.systems.sex import FEMALE


def main() -> None:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("--copies-of", type=float, default=1, metavar="SHARE", help="keep so many people's copies")
    add("--sex", type=Path, metavar="SYSTEM", help="take sex from its out-of-fold estimates")
    add("--fold-by", metavar="NAME", help="make a fold of each value in spk2NAME")
    add("out", type=Path, help="such as data/unsexed")
    add("data", type=DataDir, nargs="+", help="the training directory, and copies of it")
    args = parser.parse_args()
    for data in args.data:
        folder = data.name if Condition.of(data) else OUT_OF_FOLD
        sexes = [args.sex / folder / f"spk2{FEMALE}"] if args.sex else []
        step = Step(
            data.name, args.out, [*table_paths(data.path), *sexes], {"share": args.copies_of}
        )
        if not step.due():
            continue
        origins, tables = Origins.of(data), Tables.read(data.path)
        lots = {s: zlib.crc32(origins.people[s].encode()) / 2**32 for s in origins.copies}
        tables = tables.of_speakers(s for s in origins.people if lots.get(s, 0) < args.copies_of)
        for path in sexes:
            tables["spk2cohort"] = {s: "mf"[p > 0.5] for s, p in read_numbers(path).items()}
        if args.fold_by:
            tables["spk2fold"] = tables[f"spk2{args.fold_by}"]
        with step.staging() as out:
            tables.write(out / data.name)
            # What is not a table: a copy's condition, and the description of the corpus.
            others = [f"{data.name}/{CONDITION}"] if Condition.of(data) else ["corpus", "targets"]
            for name in others:
                shutil.copyfile(data.path.parent / name, out / name)


if __name__ == "__main__":
    run(main)
