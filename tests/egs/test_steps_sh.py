"""A step forked from the waiting Python behaves as one that bash starts."""

import os
import signal

import pytest
from references import ROOT, call

STEP = """#!/usr/bin/env python3
import logging, os, signal, sys
from spkprofile.cli.step import run
from spkprofile.errors import UserError
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Needs, Path, Runner

def main():
    logging.getLogger("spkprofile").warning("a note")
    print(ascii([sys.argv[1:], os.environ.get("LATE"), os.path.basename(os.getcwd())]))
    if "locked" in sys.argv:
        assert any(os.path.realpath(f"/dev/fd/{n}").endswith(".lock") for n in range(99))
    if "imports" in sys.argv:
        Runner().call(lambda: 0, Path("log/x.log"), Needs(modules=("slow",)))
    if "signal" in sys.argv:
        shell, number = map(int, sys.argv[2:])
        send = os.killpg if number == signal.SIGINT else os.kill
        Runner().call(lambda: send(shell, number) or signal.pause(), Path("log/x.log"))
    if "reads" in sys.argv and (step := Step("read", Path(), [Path("wav.scp")])).due():
        with step.staging():
            print("was due")
    if "fail" in sys.argv:
        raise UserError("it failed.")
    if "die" in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)

if __name__ == "__main__":
    run(main)
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps/say.py").write_text(STEP)
    (tmp_path / "steps/say.py").chmod(0o755)

    def run(body, **options):
        head = f"set -euo pipefail\nneeds_corpus=false\n. '{ROOT}/utils/recipe.sh'\nstage 0 Test\n"
        (tmp_path / "run.sh").write_text(head + body)
        return call("bash", tmp_path / "run.sh", **options)

    return run


def test_arguments_the_environment_and_redirections_arrive(recipe, tmp_path):
    step = """steps/say.py '' 'a b' $'\\n' '$(é)*'"""
    done = recipe(f"export LATE=$'x=\\n'\n{step}\n{step} >file\n{step} | cat >piped\n")
    expected = ascii([["", "a b", "\n", "$(é)*"], "x=\n", tmp_path.name]) + "\n"
    assert done.stdout.endswith(" s\n" + expected)
    assert (tmp_path / "file").read_text() == (tmp_path / "piped").read_text() == expected


@pytest.mark.parametrize(
    ("word", "status", "message"),
    [("fail", 1, "say.py: error: it failed."), ("die", 137, "killed")],
)
def test_a_failed_step_stops_the_run_and_says_why(recipe, tmp_path, word, status, message):
    done = recipe(f"steps/say.py {word}\ntouch later\n", ok=False)
    assert (done.returncode, "Stage 0: Test ... stopped" in done.stdout) == (status, True)
    assert message in done.stderr
    assert not (tmp_path / "later").exists()


def test_a_step_holds_the_lock_so_that_no_new_run_starts_until_it_ends(recipe):
    recipe("steps/say.py locked\n")


def test_what_the_shell_changes_between_steps_is_seen(recipe):
    changes = ["echo a a.wav >wav.scp", "echo >a.wav", "echo b b.wav >>wav.scp", "echo >b.wav"]
    done = recipe("".join(f"{change}\n" + "steps/say.py reads\n" * 2 for change in changes))
    assert done.stdout.count("was due") == len(changes)


def test_a_slow_module_is_imported_once_for_all_steps(recipe, tmp_path):
    (tmp_path / "slow.py").write_text("open('imported', 'a').write('x')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = recipe("steps/say.py imports\nsteps/say.py imports\n", env=environment)
    assert (tmp_path / "imported").read_text() == "x"
    assert done.stdout.count("imports") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_step_and_its_jobs(recipe, number):
    # Any process left running would hold the pipes open, and the call would time out.
    body = f"steps/say.py signal $$ {number:d}\n"
    recipe(body, ok=False, start_new_session=True, timeout=120)


def test_a_run_ends_even_if_the_waiting_python_misses_its_signal(recipe):
    assert "a note" in recipe("kill() { :; }\nsteps/say.py\n", timeout=60).stderr
