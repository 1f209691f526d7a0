"""Running functions as jobs: on local cores, or through a launcher that follows Kaldi's contract.

Through a launcher, functions travel by cloudpickle, in a private folder that lasts as long as the
call. What a job logs as a warning is repeated by the step that started it.
"""

import importlib
import logging
import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from spkprofile.errors import UserError
from spkprofile.progress import NO_BAR
from spkprofile.runner.logs import collected_notes, end_of, logged_to, package_log
from spkprofile.runner.processes import (
    ForkedPool,
    available_cores,
    end_with_parent,
    keep_freed_memory,
    use_threads,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[], Any]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Needs:
    """What each job asks of its machine."""

    threads: int = 1
    memory: str = "2G"
    gpu: bool = False
    modules: tuple[str, ...] = ()  # slow to import, so local jobs inherit them


MODEST = Needs()


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    notes: Sequence[str] = ()
    error: Exception | None = None


@dataclass(frozen=True)
class Runner:
    nj: int = 1
    cmd: str = ""  # empty: fork on this machine

    def split(self, items: Sequence[Item], block: int = 1) -> list[Sequence[Item]]:
        """At most `nj` runs of items, cut between blocks, so that no block depends on `nj`."""
        blocks = -(-len(items) // block)
        jobs = min(self.nj, blocks)
        cuts = [block * (blocks * job // jobs) for job in range(jobs)] + [len(items)]
        return [items[cuts[job] : cuts[job + 1]] for job in range(jobs)]

    def call(self, function: Callable[[], Result], log_path: Path, needs: Needs = MODEST) -> Result:
        return self.map(lambda _: function(), [None], log_path, needs)[0]

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        log_path: Path,
        needs: Needs = MODEST,
    ) -> list[Result]:
        """One job an item. With `log_path` x.log, job 3 logs to x.3.log."""
        if not items:
            return []
        logs = [log_path.with_suffix(f".{job}.log") for job in range(1, len(items) + 1)]
        log_path.parent.mkdir(parents=True, exist_ok=True)
        if self.cmd:
            outcomes = self._launch(function, items, logs, log_path, needs)
        else:
            outcomes = self._fork([partial(function, item) for item in items], logs, needs)
        for note in dict.fromkeys(note for outcome in outcomes for note in outcome.notes):
            log.warning("%s", note)
        return [outcome.value for outcome in outcomes]

    def _fork(self, tasks: Sequence[Task], logs: list[Path], needs: Needs) -> list[Outcome]:
        for module in needs.modules:
            importlib.import_module(module)
        workers = min(self.nj, len(tasks), max(1, available_cores() // needs.threads))

        def run_job(job: int) -> Outcome | None:
            return _run_forked(tasks[job], needs.threads, logs[job], show_bar=job % workers == 0)

        with ForkedPool(workers, run_job) as pool:
            try:
                futures = {pool.start(job): path for job, path in enumerate(logs)}
                for future in as_completed(futures):
                    try:
                        _check(future.result(), futures[future])
                    except BrokenProcessPool:
                        _check(None, futures[future])
            except BaseException:
                for worker in multiprocessing.active_children():
                    worker.kill()
                raise
        return [_check(future.result(), path) for future, path in futures.items()]

    def _launch(
        self,
        function: Callable[[Item], Any],
        items: Sequence[Item],
        logs: list[Path],
        log_path: Path,
        needs: Needs,
    ) -> list[Outcome]:
        launcher = shlex.split(self.cmd)
        wanted = {"--num-threads": needs.threads, "--mem": needs.memory, "--gpu": int(needs.gpu)}
        for option, value in wanted.items():
            if value and option not in launcher:
                launcher += [option, str(value)]
        # Launchers replace JOB anywhere in a command, so no path outside the work directory is
        # named, and Python is found through PATH, which is all that slurm.pl passes on.
        stem = os.path.relpath(log_path.with_suffix(""))
        if "JOB" in stem:
            raise UserError(f"{stem}: a launcher would replace the JOB in this path. Rename it.")
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        with tempfile.TemporaryDirectory(prefix=".jobs", dir=log_path.parent) as name:
            folder = Path(os.path.relpath(name))
            (folder / "function").write_bytes(cloudpickle.dumps((function, needs.threads)))
            for job, item in enumerate(items, 1):
                (folder / f"{job}.item").write_bytes(cloudpickle.dumps(item))
                logs[job - 1].unlink(missing_ok=True)
            (folder / "job.py").write_text(JOB_SCRIPT.format(root=str(Path(__file__).parents[2])))
            jobs = [f"JOB=1:{len(items)}", f"{stem}.JOB.log", "python3", f"{folder}/job.py", "JOB"]
            status = _run_launcher([*launcher, *jobs], {**os.environ, "PATH": path})
            results = [folder / f"{job}.result" for job in range(1, len(items) + 1)]
            outcomes = [cloudpickle.loads(r.read_bytes()) if r.exists() else None for r in results]
        checked = [_check(*job) for job in zip(outcomes, logs, strict=True)]
        if status:
            raise UserError(f"{launcher[0]} failed with status {status}. {end_of(logs[0])}")
        return checked


JOB_SCRIPT = """import pathlib, sys
sys.path.append({root!r})
from spkprofile.runner.jobs import run_launched
run_launched(pathlib.Path(__file__).with_name(sys.argv[1] + ".item"))
"""


def _run_launcher(command: list[str], environment: dict[str, str]) -> int:
    log.debug("%s", shlex.join(command))
    try:
        launcher = subprocess.Popen(command, env=environment, preexec_fn=end_with_parent)
    except OSError as error:
        raise UserError(f"--cmd: cannot run {command[0]}: {error.strerror}.") from None
    try:
        return launcher.wait()
    finally:
        launcher.terminate()
        launcher.wait()


def _check(outcome: Outcome | None, log_path: Path) -> Outcome:
    if outcome is None:
        raise UserError(f"A job failed or was killed. {end_of(log_path)}")
    if outcome.error:
        raise outcome.error
    return outcome


def _run(task: Task, threads: int) -> Outcome | None:
    use_threads(threads)
    keep_freed_memory()
    try:
        with collected_notes() as notes:
            return Outcome(task(), notes)
    except (UserError, OSError) as error:
        log.error("%s", error)
        return Outcome(error=error)
    except Exception:
        log.exception("The job failed.")
        return None


def _run_forked(task: Task, threads: int, log_path: Path, show_bar: bool) -> Outcome | None:
    package_log.handlers.clear()
    package_log.propagate = False
    os.environ.pop(NO_BAR, None)
    if not show_bar:
        os.environ[NO_BAR] = "1"
    with logged_to(log_path, shlex.join(sys.argv)):
        return _run(task, threads)


def run_launched(item: Path) -> None:
    """The far side of `Runner._launch`. The launcher captures the log."""
    package_log.addHandler(logging.StreamHandler())
    function, threads = cloudpickle.loads(item.with_name("function").read_bytes())
    outcome = _run(partial(function, cloudpickle.loads(item.read_bytes())), threads)
    item.with_suffix(".partial").write_bytes(cloudpickle.dumps(outcome))
    item.with_suffix(".partial").replace(item.with_suffix(".result"))
    sys.exit(outcome is None or outcome.error is not None)
