"""Cores, threads, and processes that end with their parent."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, ClassVar

from threadpoolctl import threadpool_limits

GPUS = "CUDA_VISIBLE_DEVICES"
PR_SET_PDEATHSIG = 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def available_cores() -> int:
    return os.process_cpu_count() or 1


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. Counting does not start CUDA, so a fork stays safe."""
    import torch

    count, named = torch.cuda.device_count(), os.environ.get(GPUS)
    return named.split(",")[:count] if named else [str(number) for number in range(count)]


def use_threads(count: int) -> None:
    """Limit the numerical libraries, both those loaded already and those yet to load."""
    count = min(count, available_cores())
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(count)
    threadpool_limits(count)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)


def keep_freed_memory() -> None:
    """By default glibc hands large arrays back, and each utterance pays to fault them in again."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 128 << 20)


def end_with_parent() -> None:
    """Get SIGTERM when the parent dies, so that even `kill -9` leaves nothing running."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


class ForkedPool(ProcessPoolExecutor):
    """Runs `task` on numbers. The workers inherit it, so nothing that it holds is copied."""

    task: ClassVar[Callable[[int], Any]]  # set in the workers only

    def __init__(self, workers: int, task: Callable[[int], Any], gpus: Sequence[str] = ()) -> None:
        """With `gpus`, each worker sees one of them, and no two the same."""
        context = multiprocessing.get_context("fork")
        free = context.SimpleQueue() if gpus else None
        for gpu in gpus:
            free.put(gpu)  # type: ignore[union-attr]
        super().__init__(workers, context, _become_worker, (task, free))

    def start(self, number: int) -> Future[Any]:
        return self.submit(_run_task, number)


def _become_worker(task: Callable[[int], Any], free_gpus: Any) -> None:
    """Ctrl-C, a kill or the parent's death ends a worker at once, and quietly."""
    ForkedPool.task = task
    if free_gpus:
        os.environ[GPUS] = free_gpus.get()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end_with_parent()


def _run_task(number: int) -> Any:
    return ForkedPool.task(number)


def exit_on_sigterm() -> None:
    """Unwind on SIGTERM as on Ctrl-C, so that jobs are cancelled and staging is cleared."""

    def unwind(number: int, _: object) -> None:
        # Ctrl-C also ends the parent, whose SIGTERM must not cut the cleaning up short.
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    signal.signal(signal.SIGTERM, unwind)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, unwind)
