#!/usr/bin/env python3
"""Gather a combined system, its members and its front end into one folder, with a model card.

  steps/export_model.py --part exp/combined data/train_augmented --features data/train exp/model

Parts that were trained on different data, for different targets, can make one model.
"""

from collections import defaultdict
from pathlib import Path

from spkprofile.cli.step import Parser, run, runner
from spkprofile.corpora.conditions import Condition
from spkprofile.errors import UserError
from spkprofile.evaluation.decoding import assessments, decode
from spkprofile.export.card import LEVEL_NAMES, Card, Scores
from spkprofile.export.gather import Trained, export, read_rules
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.manifest import CARD, Manifest
from spkprofile.profiler.model import Model
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.text import read_text


def bands(text: str) -> tuple[str, list[float]]:
    target, _, edges = text.partition("=")
    return target, sorted(map(float, edges.split(",")))


def check(folder: Path, sets: list[DataDir], jobs: Runner, log_path: Path) -> dict[str, Scores]:
    scores = defaultdict(list)
    for data in sets:
        profiles = decode(lambda d=data: Directory(Model(folder), d, use_sex=False), jobs, log_path)  # type: ignore[misc]
        for target, level, found in assessments(Model(folder), data, profiles):
            scores[target].append(((data.name, LEVEL_NAMES[level]), found))
    return dict(scores)


def main() -> None:
    parser = Parser(__doc__)
    add = parser.add_argument
    add("out", type=Path, help="such as exp/model")
    add(
        "--part",
        type=Path,
        nargs=2,
        action="append",
        required=True,
        metavar=("SYSTEM", "TRAIN"),
        help="a combined system, and the data directory that it was trained on",
    )
    add(
        "--features",
        type=DataDir,
        metavar="DIR",
        help="the directory with the MFCCs (default: TRAIN)",
    )
    add(
        "--left-out",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("SYSTEM", "TRAIN"),
        help="a part trained again with a corpus in each fold, to show how it travels",
    )
    add("--rules", type=Path, metavar="JSON", help="further cases in which to give no estimate")
    add("--remarks", type=Path, metavar="FILE", help="Markdown for the card")
    add(
        "--check",
        type=DataDir,
        action="append",
        default=[],
        metavar="DIR",
        help="data to score on the card",
    )
    add(
        "--bands",
        type=bands,
        action="append",
        default=[],
        metavar="TARGET=X,Y",
        help="where the card divides a target's range (default: its quartiles)",
    )
    parser.add_jobs()
    args = parser.parse_args()
    parts = [
        Trained(system, DataDir(train), args.features or DataDir(train))
        for system, train in args.part
    ]
    left_out = [Trained(system, DataDir(train), DataDir(train)) for system, train in args.left_out]
    # Copies of the training set were decoded by the folds. Other sets go through the model.
    copies = [data for data in args.check if data.has("spk2fold") and Condition.of(data)]
    sets = [data for data in args.check if data not in copies]
    targets = [target for part in parts for target in part.targets]
    if len(set(targets)) < len(targets):
        raise UserError(f"Each target needs exactly one part, and these give {' '.join(targets)}.")
    rules = read_rules(args.rules, targets) if args.rules else []

    files = [source for part in parts for source in part.files()]
    files += [
        path
        for p in parts + left_out
        for path in (p.system / "oof", p.train.path.parent / "corpus")
    ]
    files += [path for data in sets for path in (*data.audio_files(), *data.label_files(targets))]
    files += [part.system / data.name for part in parts for data in copies]
    files += [args.remarks] if args.remarks else []
    # The record and the log stay outside the folder, since they name this machine's paths.
    name = args.out.name
    step = Step(f"export_{name}", args.out.parent, files, {"rules": rules, "bands": args.bands})
    if step.due():
        with step.staging() as staging:
            out = staging / name
            export(parts, left_out, rules, out)
            checks = check(out, sets, runner(args), step.log_path)
            remarks = read_text(args.remarks) if args.remarks else ""
            card = Card(Manifest.read(out), parts, left_out, copies, checks, dict(args.bands))
            (out / CARD).write_text(card.render(name, remarks), encoding="utf-8")


if __name__ == "__main__":
    run(main)
