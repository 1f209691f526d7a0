"""Kaldi's launcher contract, `launcher [options] [JOB=1:N] LOG command...`, here or on Slurm."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.runner.logs import end_of
from spkprofile.runner.processes import available_cores

ENDED = "# Ended with status"
LOG_DELAY = 10  # seconds, for which a network file system may hide another machine's new file


@dataclass(frozen=True)
class JobArray:
    log: str
    words: tuple[str, ...]
    variable: str = ""  # replaced by the job's number, in the log's name and the command
    first: int = 1
    last: int = 1

    @classmethod
    def parse(cls, arguments: list[str]) -> JobArray:
        array = re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", arguments[0]) if arguments else None
        if len(arguments) < (3 if array else 2):
            raise UserError("Give [JOB=1:N], a log file and a command.")
        if not array:
            return cls(arguments[0], tuple(arguments[1:]))
        first, last = int(array[2]), int(array[3] or array[2])
        if not 0 < first <= last:
            raise UserError(f"{array[0]}: jobs are numbered upwards from 1 or more.")
        if last > first and array[1] not in arguments[1]:
            raise UserError(f"{arguments[1]}: each job needs its own log, so put {array[1]} in it.")
        return cls(arguments[1], tuple(arguments[2:]), array[1], first, last)

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)

    def _numbered(self, text: str, number: int) -> str:
        return text.replace(self.variable, str(number)) if self.variable else text

    def log_of(self, number: int) -> Path:
        return Path(self._numbered(self.log, number))

    def script(self, number: int) -> str:
        """Bash for one job. As in Kaldi, a word without white space is shell syntax: `|`, `>`."""
        words = (self._numbered(word, number) for word in self.words)
        command = " ".join(
            word if re.fullmatch(r"\S+", word) else shlex.quote(word) for word in words
        )
        return f"""{{
printf '# %s\\n' {shlex.quote(command)} "Started on $(uname -n), $(date)"
(set -o pipefail; {command})
status=$?
echo "{ENDED} $status, $(date)"
exit $status
}} >{shlex.quote(str(self.log_of(number)))} 2>&1"""

    def clear_logs(self) -> None:
        for path in map(self.log_of, self.numbers):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)

    def succeeded(self, number: int) -> bool:
        return f"{ENDED} 0," in end_of(self.log_of(number), 1)

    def failure(self, failed: list[int]) -> UserError:
        count = f"{len(failed)} of {len(self.numbers)} jobs failed."
        return UserError(f"{count} {end_of(self.log_of(failed[0]))}")


def run_locally(jobs: JobArray, threads: int, most_at_once: int | None) -> None:
    jobs.clear_logs()
    running: list[subprocess.Popen[bytes]] = []

    def run_job(number: int) -> int:
        # In a process group of its own, so that the whole of a pipeline can be ended.
        process = subprocess.Popen(
            ["bash", "-c", jobs.script(number)], process_group=0, stdin=subprocess.DEVNULL
        )
        running.append(process)
        return process.wait()

    pool = ThreadPoolExecutor(most_at_once or max(1, available_cores() // threads))
    try:
        statuses = list(pool.map(run_job, jobs.numbers))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for process in running:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
    if failed := [number for number, status in zip(jobs.numbers, statuses, strict=True) if status]:
        raise jobs.failure(failed)


def run_on_slurm(jobs: JobArray, sbatch_options: list[str], most_at_once: int | None) -> None:
    """One job array. Jobs inherit the environment, and source ./path.sh if there is one."""
    jobs.clear_logs()
    cases = "".join(f"{number}) {jobs.script(number)} ;;\n" for number in jobs.numbers)
    preamble = "#!/usr/bin/env bash\n[ -f path.sh ] && . ./path.sh\n"
    script = f"{preamble}case $SLURM_ARRAY_TASK_ID in\n{cases}esac\n"
    first_log = jobs.log_of(jobs.first)
    array = f"{jobs.first}-{jobs.last}" + (f"%{most_at_once}" if most_at_once else "")
    # What Slurm itself says, such as that a job ran out of time.
    slurm_log = first_log.with_name(f"{first_log.stem}.slurm")
    slurm_log.unlink(missing_ok=True)
    command = [
        *("sbatch", "--wait", "--parsable", f"--array={array}", f"--job-name={first_log.stem}"),
        *(f"--output={str(slurm_log).replace('%', '%%')}", "--open-mode=append", *sbatch_options),
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".sh") as file:
        file.write(script)
        file.flush()
        status = _submit([*command, file.name], lambda: all(map(jobs.succeeded, jobs.numbers)))
    # sbatch also exits 0 for jobs cancelled before they start, so only their logs can be trusted.
    deadline = time.monotonic() + (0 if status else LOG_DELAY)
    while not all(map(jobs.succeeded, jobs.numbers)) and time.monotonic() < deadline:
        time.sleep(0.2)
    failed = [number for number in jobs.numbers if not jobs.succeeded(number)]
    if not (status or failed):
        return
    said = f"\n{end_of(slurm_log)}" if slurm_log.exists() and slurm_log.stat().st_size else ""
    raise UserError(f"{jobs.failure(failed or [jobs.first])}{said}")


def _submit(command: list[str], all_succeeded: Callable[[], bool]) -> int:
    # Line buffering, or the job's id would come only when the job ends: too late to cancel it.
    with subprocess.Popen(["stdbuf", "-oL", *command], stdout=subprocess.PIPE, text=True) as sbatch:
        assert sbatch.stdout
        job_id = ""
        try:
            job_id = sbatch.stdout.readline().strip().partition(";")[0]
            # sbatch asks only every 2, 8, then 32 s, and the logs tell of success much sooner.
            started = time.monotonic()
            while (status := sbatch.poll()) is None and not all_succeeded():
                time.sleep(min(0.05 + (time.monotonic() - started) / 20, 5))
            sbatch.terminate()
        except BaseException:
            if job_id:
                subprocess.run(["scancel", job_id], check=False)
            sbatch.terminate()
            raise
    if not job_id:
        raise UserError("sbatch did not accept the jobs. Its own message is above.")
    return status or 0
