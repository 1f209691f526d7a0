import errno
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from references import ROOT, call
from threadpoolctl import threadpool_info

from spkprofile.errors import UserError
from spkprofile.runner.jobs import Needs, Runner
from spkprofile.runner.logs import collected_notes
from spkprofile.runner.processes import available_cores

RUN = ROOT / "utils/run.py"
LOG = Path("log/x.log")


@pytest.fixture(params=["", str(RUN)], ids=["forked", "launched"])
def runner(request, tmp_path, monkeypatch):
    awkward = tmp_path / "my JOB é"
    awkward.mkdir()
    monkeypatch.chdir(awkward)
    return Runner(2, request.param)


def test_results_come_in_order_with_their_notes(runner):
    def square(number):
        logging.getLogger("spkprofile.test").warning("scaled down")
        return number**2

    with collected_notes() as notes:
        assert runner.map(square, [1, 2, 3], LOG.absolute()) == [1, 4, 9]
    assert notes == ["scaled down"]
    assert "scaled down" in Path("log/x.3.log").read_text()


def test_jobs_and_their_threads_fit_the_cores(runner, monkeypatch):
    def threads(_):
        import scipy.linalg  # noqa: F401  (a BLAS that loads after the job has started)

        return max(pool["num_threads"] for pool in threadpool_info())

    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "64")
    assert runner.map(threads, [1, 2], LOG) == [1, 1]
    assert runner.call(lambda: threads(1), LOG, Needs(threads=999)) <= available_cores()


def test_more_jobs_than_cores_share_the_workers(tmp_path):
    count = available_cores() + 3
    workers = Runner(count).map(
        lambda _: time.sleep(0.1) or os.getpid(), range(count), tmp_path / LOG
    )
    assert len(set(workers)) <= available_cores()


def test_a_failed_job_fails_the_step(runner):
    def fail(error):
        raise error

    with pytest.raises(UserError, match=r"(?s)end of log/x.2.log.*ZeroDivisionError"):
        runner.map(lambda number: 1 / number, [1, 0], LOG)
    with pytest.raises(UserError, match="failed or was killed"):
        runner.call(lambda: os.kill(os.getpid(), 9), LOG)
    with pytest.raises(OSError, match="full"):
        runner.map(fail, [OSError(errno.ENOSPC, "full")], LOG)


@pytest.mark.parametrize("memory", ["--mem 9G", "--mem=9G"])
def test_a_sites_launcher_gets_kaldis_arguments(tmp_path, monkeypatch, memory):
    monkeypatch.chdir(tmp_path)
    launcher = tmp_path / "queue.pl"
    launcher.write_text(f'#!/bin/bash\necho "$@" >arguments\nexec {RUN} "$@"\n')
    launcher.chmod(0o755)
    Runner(2, f"./queue.pl {memory}").map(abs, [1, 2], LOG, Needs(3, "4G", gpu=True))
    expected = f"{memory} --num-threads 3 --gpu 1 JOB=1:2 log/x.JOB.log "
    assert Path("arguments").read_text().startswith(expected)


def test_jobs_keep_python_and_the_hub_when_a_launcher_passes_only_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    launcher = tmp_path / "slurm.pl"
    launcher.write_text(
        "#!/bin/bash\nwhile [[ $1 != JOB=* ]]; do shift; done\nshift 2\n"
        'cat "$2" >script\nexec env -i PATH=/usr/bin:/bin "${@/JOB/1}"\n'
    )
    launcher.chmod(0o755)
    wanted = {"HF_HOME": "/it's a cache", "HF_HUB_OFFLINE": "1", "SPKPROFILE_PYTHON": "/a/python3"}
    for name, value in {**wanted, "HF_TOKEN": "private"}.items():
        monkeypatch.setenv(name, value)
    found = Runner(1, "./slurm.pl").call(lambda: (sys.prefix, dict(os.environ)), LOG)
    assert found[0] == sys.prefix
    assert wanted.items() <= found[1].items()
    assert "private" not in Path("script").read_text()


@pytest.mark.parametrize(
    ("visible", "count", "expected"), [(None, 1, {"0"}), ("3,5", 2, {"3", "5"})]
)
def test_each_gpu_gets_one_worker(tmp_path, monkeypatch, visible, count, expected):
    cuda = SimpleNamespace(device_count=lambda: count)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda, set_num_threads=int))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    def place(_):
        time.sleep(0.1)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    places = set(Runner(6).map(place, range(6), tmp_path / LOG, Needs(gpu=True)))
    assert sorted(gpu for _, gpu in places) == sorted(expected)


def test_jobs_are_cut_between_blocks():
    assert Runner(3).split(range(11), 4) == [range(4), range(4, 8), range(8, 11)]
    assert Runner(9).split(range(5), 4) == [range(4), range(4, 5)]
    assert Runner(2).split([]) == []


def test_the_launcher_follows_run_pl(tmp_path):
    command = ["echo", "it's job JOB", "|", "tr", "a-z", "A-Z", ">", "out.JOB"]
    call(RUN, "JOB=2:3", "log/a.JOB.log", *command, cwd=tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("out.*"))] == [
        "IT'S JOB 2\n",
        "IT'S JOB 3\n",
    ]
    assert (tmp_path / "log/a.2.log").read_text().startswith("# echo ")
    said = call(RUN, "b.log", "ls", "absent", "|", "cat", cwd=tmp_path, ok=False).stderr
    assert "1 of 1 jobs failed" in said and "absent" in said


def test_ending_the_launcher_ends_its_jobs(tmp_path):
    os.mkfifo(tmp_path / "alive")
    launcher = subprocess.Popen([RUN, "a.log", "sleep", "600", ">", "alive"], cwd=tmp_path)
    with open(tmp_path / "alive") as pipe:
        time.sleep(0.1)
        launcher.terminate()
        assert pipe.read() == ""  # returns only once the job has closed its end
    assert launcher.wait() == 143
