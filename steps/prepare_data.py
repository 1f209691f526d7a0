#!/usr/bin/env python3
"""Run a corpus's preparation script, validate what it writes, and split it by speaker.

    steps/prepare_data.py --corpus ~/TIMIT data local/prepare_timit.py

The script is run as `SCRIPT [options] [CORPUS] OUT`, and writes Kaldi data directories: OUT/all,
or OUT/train and OUT/test. This step writes DATA/{train,test}, DATA/train/spk2fold, and the
lists DATA/{sets,targets,corpus}. Its own options come before DATA.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spkprofile.cli.step import Parser, run, settings
from spkprofile.corpora.split import FOLDS_FILE, FoldOptions
from spkprofile.errors import UserError
from spkprofile.kaldi.tables import read_table, write_table
from spkprofile.runner.fingerprints import Step
from spkprofile.settings import read_settings, write_settings
from spkprofile.targets import KNOWN_TARGETS, Target, read_targets, write_targets

SCRIPT_OUT = "local"  # what a script writes besides data directories, such as audio, stays here
# A set's name is a folder's in data/, and in each system's.
NOT_SET_NAMES = ["all", "train", "test", "log", "sets", "targets", "corpus", SCRIPT_OUT]
NOT_SET_NAMES += ["train_augmented", "oof", "model", "folds"]


@contextmanager
def script_notes(step: Step, command: list[str]) -> Iterator[None]:
    """Run the script. What it printed is noted last, so that the step ends with it."""
    interpreter = [sys.executable] if command[0].endswith(".py") else []
    done = subprocess.run(
        [*interpreter, *command], capture_output=True, text=True, errors="replace"
    )
    try:
        if done.returncode:
            name = Path(command[0]).name
            said = done.stderr.strip().removeprefix(f"{name}: error: ")
            raise UserError(
                f"{name} failed: {said or f'status {done.returncode}, and no message.'}"
            )
        sys.stderr.write(done.stderr)
        yield
    finally:
        for line in filter(str.strip, done.stdout.splitlines()):
            step.note(line)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_targets()
    parser.add_argument("--config", type=Path, help="further targets, as in conf/targets.conf")
    parser.add_argument("--corpus", type=Path, help="the corpus's directory")
    parser.add_argument(
        "--test-sets",
        type=Path,
        nargs="*",
        action="extend",
        default=[],
        metavar="DIR",
        help="more to score: data directories, or folders with a label sheet",
    )
    parser.add_argument(
        "--cross-validate", action="store_true", help="no test set: everyone is in the folds"
    )
    parser.add_settings(FoldOptions(), "folds_config")
    parser.add_argument("data", type=Path, help="where to write, such as data")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="the script and its options")
    args = parser.parse_args()
    # Which `--` argparse removes depends on the version of Python.
    if not (script := args.script[args.script[:1] == ["--"] :]):
        parser.error("give the preparation script after the data directory")
    if args.corpus and not args.corpus.is_dir():
        raise UserError(f"--corpus {args.corpus}: no such directory.")

    known = KNOWN_TARGETS | (read_targets(args.config) if args.config else {})
    wanted = [known.get(name, Target(name)) for name in args.targets or known]
    command = [*script, *([str(args.corpus.absolute())] if args.corpus else [])]
    named = (word.partition("=")[2] if word.startswith("--") else word for word in command)
    inputs = [*(Path(word) for word in named if os.path.exists(word)), *args.test_sets]
    inputs += [args.folds_config] if args.folds_config else []
    chosen = ["test_sets", *(n for n in ("cross_validate", "folds", "group_by") if vars(args)[n])]
    described = {"options": command[1:], "targets": wanted, "all_needed": bool(args.targets)}
    step = Step("prepare", args.data, inputs, described | {n: vars(args)[n] for n in chosen})
    if not step.due():
        return

    from spkprofile.cli.prepare import borrowed_options
    from spkprofile.corpora import finish

    with step.staging() as out:
        prepared = out.absolute() / SCRIPT_OUT
        prepared.mkdir()
        write_targets(prepared / "targets", wanted)
        write_settings(prepared / FOLDS_FILE, settings(args, FoldOptions(), "folds_config"))
        with script_notes(step, [*command, str(prepared)]):
            asked = read_settings(FoldOptions(), prepared / FOLDS_FILE)
            folds = settings(args, asked, "folds_config")
            sets = finish.read_sets(prepared, wanted)
            sets = finish.pool(sets) if args.cross_validate else sets
            targets = finish.labelled_targets(sets, wanted, required=bool(args.targets))
            options = borrowed_options(script[1:], targets)
            sets |= finish.read_test_sets(args.test_sets, [*NOT_SET_NAMES, *sets], *options)
            sets = finish.finish(sets, targets, folds, args.cross_validate)
        for line in finish.summarise_labels(sets, targets):
            step.note(line)
        for name, tables in sets.items():
            tables.move_files(prepared, args.data.resolve() / SCRIPT_OUT)
            tables.write(out / name)
        (out / "sets").write_text("".join(f"{name}\n" for name in sets), encoding="utf-8")
        write_targets(out / "targets", targets)
        about = {"name": (args.corpus or Path(command[0])).resolve().name, "synthetic": "false"}
        given = prepared / "corpus"
        write_table(out / "corpus", about | (read_table(given) if given.is_file() else {}))


if __name__ == "__main__":
    run(main)
