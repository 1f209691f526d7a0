"""One Python for a whole run of the recipe, from which each step is forked with its imports done.

utils/steps.sh is the other side, and names two descriptors, for requests and for replies. Fields
end in NUL. A request is a directory, the environment, an empty field, a count and that many words
of a command. The reply is the exit status, whether work was done, the output and the messages.
"""

import gc
import importlib
import io
import multiprocessing
import os
import re
import runpy
import signal
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from spkprofile.runner import digests, logs
from spkprofile.runner.fingerprints import Step
from spkprofile.runner.jobs import Runner
from spkprofile.runner.processes import end_with_parent, exit_on_sigterm

RESTARTS_WITHIN = 0.5  # seconds of a step's processor time
FIRST_ENVIRONMENT = dict(os.environ)


@dataclass(frozen=True)
class Request:
    directory: str
    environment: dict[str, str]
    command: list[str]


@dataclass(frozen=True)
class Reply:
    worked: bool = False
    output: str = ""
    messages: str = ""
    slow_imports: list[str] = field(default_factory=list)
    restart: bool = False
    listed: dict[str, list[str]] = field(default_factory=dict)  # see `digests.known`


class _Restart(BaseException):
    """Unwinds a step as an interruption does."""


@dataclass
class _SlowImports:
    """A step that has only just begun starts again, so that the server imports once for all."""

    may_restart: bool
    modules: list[str] = field(default_factory=list)

    def __call__(self, module: str) -> None:
        if module not in sys.modules:
            self.modules.append(module)
            if self.may_restart and not Step.commits and sum(os.times()[:4]) < RESTARTS_WITHIN:
                raise _Restart
            importlib.import_module(module)


def _fields(stream: io.BufferedReader) -> Iterator[str]:
    rest = b""
    while chunk := stream.read1():
        *whole, rest = (rest + chunk).split(b"\0")
        yield from map(os.fsdecode, whole)


def _requests(stream: io.BufferedReader) -> Iterator[Request]:
    fields = _fields(stream)
    for directory in fields:
        environment = dict(pair.split("=", 1) for pair in takewhile(bool, fields))
        yield Request(directory, environment, list(islice(fields, int(next(fields)))))


def _imports_of(script: Path) -> list[str]:
    return re.findall(r"^from (spkprofile\.\S+) import", script.read_text("utf-8"), re.MULTILINE)


def _import(modules: list[str]) -> bool:
    try:
        for module in modules:
            importlib.import_module(module)
    except Exception:  # the step will meet the same error, and report it
        return False
    return True


def _run_step(request: Request, may_restart: bool, parent: Connection) -> None:
    """In the child: as if the script had been started, but holding back what it says."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(request.directory)
    # Only the shell's changes are applied, as libraries also set variables when they are imported.
    for name in FIRST_ENVIRONMENT.keys() - request.environment.keys():
        os.environ.pop(name, None)
    os.environ.update(request.environment.items() - FIRST_ENVIRONMENT.items())
    sys.argv = request.command
    sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
    output, messages = io.StringIO(), io.StringIO()
    logs.terminal.setStream(messages)
    imports = Runner.import_module = _SlowImports(may_restart)
    restart = False
    try:
        with redirect_stdout(output):
            runpy.run_path(sys.argv[0], run_name="__main__")
    except _Restart:
        restart = True
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=messages)
            sys.exit(1)
        raise
    finally:
        said = output.getvalue(), messages.getvalue()
        parent.send(Reply(Step.commits > 0, *said, imports.modules, restart, digests.found))


def _serve(request: Request, may_restart: bool) -> tuple[int, Reply]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    step = context.Process(
        target=_run_step, args=(request, may_restart, theirs), name=request.command[0]
    )
    gc.freeze()  # or the child's collector would copy every page
    step.start()
    theirs.close()
    try:
        reply = ours.recv()
    except EOFError:
        reply = Reply(messages=f"{request.command[0]} was killed. Is there enough memory?\n")
    except SystemExit:
        step.terminate()
        with suppress(EOFError):
            ours.recv()
        raise
    finally:
        step.join()
    assert step.exitcode is not None
    return (128 - step.exitcode if step.exitcode < 0 else step.exitcode), reply


def serve(requests: io.BufferedReader, replies: IO[bytes]) -> None:
    slow_imports: list[str] = []  # what the last step's jobs needed, later steps' will too
    shown: set[str] = set()
    _import(["pkgutil", "encodings.utf_8_sig"])  # as runpy and the reading of a table would
    for request in _requests(requests):
        _import([*slow_imports, *_imports_of(Path(request.directory, request.command[0]))])
        status, reply = _serve(request, may_restart=True)
        while reply.restart:
            status, reply = _serve(request, may_restart=_import(reply.slow_imports))
        slow_imports = reply.slow_imports
        digests.known |= reply.listed
        lines = reply.messages.splitlines(keepends=True)
        news = "".join(dict.fromkeys(line for line in lines if status or line not in shown))
        shown.update(line for line in lines if not line.startswith(logs.INDENT + logs.SKIPPED))
        for text in str(status), "1" * reply.worked, reply.output, news:
            replies.write(os.fsencode(text.replace("\0", "")) + b"\0")
        replies.flush()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the step
    exit_on_sigterm()
    end_with_parent()
    incoming, outgoing = map(int, sys.argv[1:])
    for descriptor in incoming, outgoing:
        os.set_inheritable(descriptor, False)
    with suppress(BrokenPipeError, SystemExit), open(incoming, "rb") as requests:
        serve(requests, open(outgoing, "wb"))  # noqa: SIM115
    os._exit(0)  # unloading torch would take a noticeable time
