"""What tests compare with. A missing one skips for users, and fails in CI."""

import csv
import importlib
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SMALL_DEMO = (ROOT / "egs/demo/run.sh", "--speakers=48", "--utterances=3")


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed, and CI must have every reference")
    pytest.skip(f"{what} is not installed")


def need(program):
    """The program's path."""
    return shutil.which(program) or missing(program)


def need_module(name):
    return importlib.import_module(name) if importlib.util.find_spec(name) else missing(name)


def call(*command, ok=True, **options):
    """Run a command, check that it succeeds (or with ok=False, fails), and return the result."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def kaldi(program, *arguments):
    return call(need(program), *arguments)


def scores(work):
    """RMSE by (set, system, target, sex, level), from a run's results.tsv."""
    rows = rows_of((work / "exp/results.tsv").read_text("utf-8"))
    keys = ("set", "system", "target", "sex", "level")
    return {tuple(row[key] for key in keys): float(row["rmse"]) for row in rows if row["rmse"]}


def steps_done(done):
    """The steps that the latest run of a recipe computed, such as `exp/ubm (train)`."""
    work = re.match(r"Recipe \S+, in (.*)", done.stdout)[1]
    last_run = Path(work, "log/run.log").read_text("utf-8").rpartition("\n# ")[2]
    return set(re.findall(r"^ *(.+): done in", last_run, re.MULTILINE))


def spkprofile(*arguments, **options):
    return call(sys.executable, "-m", "spkprofile", *arguments, **options)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))
