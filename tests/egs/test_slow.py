"""Clusters, installation and interruptions."""

import os
import random
import signal
import site
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from references import ROOT, SMALL_DEMO, call, need, rows_of, scores

pytestmark = pytest.mark.slow


def on_slurm(*command, **options):
    need("slurmctld")
    if os.geteuid() and not os.environ.get("CI"):
        pytest.skip("the test cluster needs root")
    cluster = ("unshare", "--net", "--uts", ROOT / "tests/egs/one_node_slurm.sh")
    return call(*cluster, *command, timeout=900, **options)


def test_slurm_and_any_number_of_jobs_give_the_same_results(demo_run, tmp_path):
    expected = pytest.approx(scores(demo_run), abs=0.01)
    call(*SMALL_DEMO, "--work", tmp_path / "four", "--nj", 4)
    assert scores(tmp_path / "four") == expected
    work = tmp_path / "on slurm JOB"
    on_slurm(*SMALL_DEMO, "--work", work, "--nj", 2, "--cmd", "utils/slurm.py")
    assert scores(work) == expected
    assert list(work.glob("exp/dnn_var_pred/log/*.slurm"))


def test_a_failed_slurm_job_shows_its_log_and_an_interrupted_one_is_cancelled(tmp_path):
    script = f"""timeout 5 {ROOT}/utils/slurm.py a.log sleep 600; sleep 2
        echo "left: $(squeue --noheader --states=running,pending)."
        {ROOT}/utils/slurm.py JOB=1:2 b.JOB.log test JOB = 1 '||' ls absent.JOB"""
    done = on_slurm("bash", "-c", script, cwd=tmp_path, ok=False)
    assert "left: ." in done.stdout
    assert "sleep 600" in (tmp_path / "a.log").read_text()
    assert "1 of 2 jobs failed" in done.stderr and "cannot access 'absent.2'" in done.stderr


def test_slurm_gets_the_memory_asked_for_and_a_cancelled_job_fails(tmp_path):
    slurm = ROOT / "utils/slurm.py"
    script = f"""{slurm} --mem=3G a.log printenv SLURM_MEM_PER_NODE || exit 0
        {slurm} --sbatch=--mem-per-cpu=1G --mem 2G b.log printenv SLURM_MEM_PER_CPU || exit 0
        {slurm} --sbatch=--hold JOB=1:2 c.JOB.log true &
        until squeue --noheader --states=pending | grep -q .; do sleep 0.2; done
        scancel --state=pending --partition=all
        wait $!"""
    done = on_slurm("bash", "-c", script, cwd=tmp_path, ok=False)
    assert "\n3072\n" in (tmp_path / "a.log").read_text()
    assert "\n1024\n" in (tmp_path / "b.log").read_text()
    assert "2 of 2 jobs failed" in done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_writes_a_recipe_that_runs(tmp_path, source):
    need("git")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call("git", "clone", ROOT, tmp_path / "clone")
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone", cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    # The new environment borrows this one's libraries, to save installing torch again. A path
    # file does not run the path files of the folder it names, so the checkout stays hidden.
    call(sys.executable, "-m", "venv", tmp_path / "env")
    clean = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    call(tmp_path / "env/bin/pip", "install", "--no-deps", package, env=clean)
    (libraries,) = tmp_path.glob("env/lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(site.getsitepackages()[0])

    call(tmp_path / "env/bin/spkprofile", "init", "my recipe", cwd=tmp_path, env=clean)
    call("my recipe/run.sh", "--speakers=24", "--utterances=2", cwd=tmp_path, env=clean)
    assert scores(tmp_path / "my recipe")["test", "dnn_var_pred", "age", "all", "utt"] > 0
    recording = next(tmp_path.glob("my recipe/data/**/*.wav"))
    for model in ("base", "medium", "large"):
        predict = tmp_path / "env/bin/spkprofile", "predict", "--model", model, recording
        assert float(rows_of(call(*predict, cwd="/", env=clean).stdout)[0]["age"]) > 0


def start(work):
    command = [*SMALL_DEMO, "--work", work]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True
    )


def processes_in(work):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link.parent.name] if link.readlink() == work else []
    return found


def test_twenty_kills_end_with_the_uninterrupted_results(demo_run, tmp_path):
    moments = random.Random(0)
    for attempt in range(20):
        run = start(tmp_path)
        # Later attempts get longer, as they have more finished steps to pass.
        try:
            run.wait(moments.uniform(0.3, 3 + attempt / 2))
        except subprocess.TimeoutExpired:
            (os.killpg if attempt % 2 else os.kill)(run.pid, signal.SIGKILL)
        said = run.communicate()[1].decode()
        assert run.returncode in (0, -signal.SIGKILL), said
    call(*SMALL_DEMO, "--work", tmp_path)
    assert scores(tmp_path) == scores(demo_run)


def test_ctrl_c_leaves_no_job_running(tmp_path):
    run = start(tmp_path)
    while not (tmp_path / "exp/posterior_net/log/train.1.log").exists():
        assert run.poll() is None
        time.sleep(0.05)
    os.killpg(run.pid, signal.SIGINT)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert processes_in(tmp_path) == []
