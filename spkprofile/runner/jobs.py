"""Running functions as jobs: on local cores, or through a launcher that follows Kaldi's contract.

Through a launcher, functions travel by cloudpickle, in a private folder that lasts as long as the
call. What a job logs as a warning is repeated by the step that started it.
"""

import importlib
import logging
import multiprocessing
import os
import re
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
from typing import Any, ClassVar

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
    visible_gpus,
)

Task = Callable[[], Any]
# Where Python, the hub's cache and shared libraries are. No token is written to disk.
CARRIED = re.compile(
    r"(?!.*TOKEN)(SPKPROFILE_|PYTHON|HF_|HUGGINGFACE_|TRANSFORMERS_)\w+"
    r"|XDG_CACHE_HOME|LD_LIBRARY_PATH|OMP_WAIT_POLICY"
)
JOB_CODE = """import pathlib, sys
sys.path.append({root!r})
from spkprofile.runner.jobs import run_launched
run_launched(pathlib.Path(sys.argv[1]))
"""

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
    import_module: ClassVar[Callable[[str], object]] = importlib.import_module  # see `server`

    def split[Item](self, items: Sequence[Item], block: int = 1) -> list[Sequence[Item]]:
        """At most `nj` runs of items, cut between blocks, so that no block depends on `nj`."""
        blocks = -(-len(items) // block)
        jobs = min(self.nj, blocks)
        cuts = [block * (blocks * job // jobs) for job in range(jobs)] + [len(items)]
        return [items[cuts[job] : cuts[job + 1]] for job in range(jobs)]

    def call[Result](
        self, function: Callable[[], Result], log_path: Path, needs: Needs = MODEST
    ) -> Result:
        return self.map(lambda _: function(), [None], log_path, needs)[0]

    def map[Item, Result](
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
            Runner.import_module(module)
        gpus = visible_gpus() if needs.gpu else []
        workers = min(self.nj, len(tasks), len(gpus) or max(1, available_cores() // needs.threads))

        def run_job(job: int) -> Outcome | None:
            return _run_forked(tasks[job], needs.threads, logs[job], show_bar=job % workers == 0)

        with ForkedPool(workers, run_job, gpus) as pool:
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

    def _launch[Item](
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
            if value and not any(word.partition("=")[0] == option for word in launcher):
                launcher += [option, str(value)]
        # Launchers replace JOB anywhere in a command, so no path outside the work directory is
        # named. The job's script names Python.
        stem = os.path.relpath(log_path.with_suffix(""))
        if "JOB" in stem:
            raise UserError(f"{stem}: a launcher would replace the JOB in this path. Rename it.")
        with tempfile.TemporaryDirectory(prefix=".jobs", dir=log_path.parent) as name:
            folder = Path(os.path.relpath(name))
            (folder / "function").write_bytes(cloudpickle.dumps((function, needs.threads)))
            for job, item in enumerate(items, 1):
                (folder / f"{job}.item").write_bytes(cloudpickle.dumps(item))
                logs[job - 1].unlink(missing_ok=True)
            (folder / "job.sh").write_bytes(os.fsencode(_job_script()))
            jobs = [f"JOB=1:{len(items)}", f"{stem}.JOB.log", "bash", f"{folder}/job.sh", "JOB"]
            status = _run_launcher([*launcher, *jobs])
            results = [folder / f"{job}.result" for job in range(1, len(items) + 1)]
            outcomes = [cloudpickle.loads(r.read_bytes()) if r.exists() else None for r in results]
        checked = [_check(*job) for job in zip(outcomes, logs, strict=True)]
        if status:
            raise UserError(f"{launcher[0]} failed with status {status}. {end_of(logs[0])}")
        return checked


def _job_script() -> str:
    """Kaldi's slurm.pl and queue.pl pass on only PATH, so this restores what a job relies on."""
    kept = {name: value for name, value in os.environ.items() if CARRIED.fullmatch(name)}
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in kept.items())
    code = JOB_CODE.format(root=str(Path(__file__).parents[2]))
    return f'{exports}exec {shlex.join([sys.executable, "-Pc", code])} "${{0%/*}}/$1.item"\n'


def _run_launcher(command: list[str]) -> int:
    log.debug("%s", shlex.join(command))
    try:
        launcher = subprocess.Popen(command, preexec_fn=end_with_parent)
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
