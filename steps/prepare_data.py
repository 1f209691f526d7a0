#!/usr/bin/env python3
"""Run a corpus's preparation script, validate what it writes, and split it by speaker.

    steps/prepare_data.py --corpus ~/TIMIT data -- local/prepare_timit.py

The script is run as `SCRIPT [options] [CORPUS] OUT`, and writes Kaldi data directories: OUT/all,
or OUT/train and OUT/test. This step writes DATA/{train,test}, DATA/train/spk2fold, and the
lists DATA/{sets,targets,corpus}.
"""

import os
import subprocess
import sys
from pathlib import Path

from spkprofile.cli.step import Parser, run
from spkprofile.errors import UserError
from spkprofile.kaldi.tables import read_table, write_table
from spkprofile.runner.fingerprints import Step
from spkprofile.targets import KNOWN_TARGETS, Target, read_targets, write_targets

SCRIPT_OUT = "local"  # what a script writes besides data directories, such as audio, stays here
NOT_SET_NAMES = ["all", "train", "test", "log", "sets", "targets", "corpus", SCRIPT_OUT]


def run_script(step: Step, command: list[str]) -> None:
    interpreter = [sys.executable] if command[0].endswith(".py") else []
    done = subprocess.run(
        [*interpreter, *command], capture_output=True, text=True, errors="replace"
    )
    for line in filter(str.strip, done.stdout.splitlines()):
        step.note(line)
    if done.returncode:
        name = Path(command[0]).name
        said = done.stderr.strip().removeprefix(f"{name}: error: ")
        raise UserError(f"{name} failed: {said or f'status {done.returncode}, and no message.'}")
    sys.stderr.write(done.stderr)


def main() -> None:
    parser = Parser(__doc__)
    parser.add_targets()
    parser.add_argument("--config", type=Path, help="further targets, as in conf/targets.conf")
    parser.add_argument("--corpus", type=Path, help="the corpus's directory")
    parser.add_argument(
        "--test-sets", type=Path, nargs="*", default=[], metavar="DIR", help="more data to score"
    )
    parser.add_argument("data", type=Path, help="where to write, such as data")
    parser.add_argument("script", nargs="+", help="after --: the script and its options")
    args = parser.parse_args()
    if args.corpus and not args.corpus.is_dir():
        raise UserError(f"--corpus {args.corpus}: no such directory.")

    known = KNOWN_TARGETS | (read_targets(args.config) if args.config else {})
    wanted = [known.get(name, Target(name)) for name in args.targets or known]
    command = [*args.script, *([str(args.corpus.absolute())] if args.corpus else [])]
    named = (word.partition("=")[2] if word.startswith("--") else word for word in command)
    inputs = [*(Path(word) for word in named if os.path.exists(word)), *args.test_sets]
    settings = {"options": command[1:], "targets": wanted, "all_needed": bool(args.targets)}
    step = Step("prepare", args.data, inputs, settings | {"test_sets": args.test_sets})
    if not step.due():
        return

    from spkprofile.corpora.finish import finish, labelled_targets, read_sets, read_test_sets

    with step.staging() as out:
        prepared = out.absolute() / SCRIPT_OUT
        prepared.mkdir()
        write_targets(prepared / "targets", wanted)
        run_script(step, [*command, str(prepared)])
        sets = read_sets(prepared, wanted)
        targets = labelled_targets(sets, wanted, required=bool(args.targets))
        sets |= read_test_sets(args.test_sets, [*NOT_SET_NAMES, *sets], targets)
        sets = finish(sets, targets)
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
