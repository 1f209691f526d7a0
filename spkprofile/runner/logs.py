"""Log files, and the notes in them.

DEBUG goes to a step's log only, and INFO to the terminal as well. Between them, PROGRESS tells what
ran and why: a step run alone shows it, and a recipe keeps it in its own log. A WARNING is a note:
something left out or scaled down, which is also kept for the report.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PROGRESS = logging.DEBUG + 5
RUN_LOG = "SPKPROFILE_LOG"  # set by run.sh
INDENT, SKIPPED = "  ", "Skipped: "

package_log = logging.getLogger("spkprofile")
package_log.setLevel(logging.DEBUG)
terminal = logging.StreamHandler()


def show_messages() -> None:
    """For a script: on the terminal, and within a recipe, indented and in its log as well."""
    terminal.setLevel(PROGRESS)
    package_log.addHandler(terminal)
    package_log.propagate = False
    logging.raiseExceptions = False
    if RUN_LOG in os.environ:
        journal = logging.FileHandler(os.environ[RUN_LOG], encoding="utf-8")
        for handler, level in (terminal, logging.INFO), (journal, PROGRESS):
            handler.setLevel(level)
            handler.setFormatter(logging.Formatter(INDENT + "%(message)s"))
        package_log.addHandler(journal)


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.lines:
            self.lines.append(record.getMessage())


@contextmanager
def _handled_by(handler: logging.Handler) -> Iterator[None]:
    package_log.addHandler(handler)
    try:
        yield
    finally:
        package_log.removeHandler(handler)
        with suppress(OSError):  # a full disk is reported by whatever writes a result
            handler.close()


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    notes = _Notes()
    with _handled_by(notes):
        yield notes.lines


@contextmanager
def logged_to(path: Path, heading: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {heading}\n", encoding="utf-8")
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    with _handled_by(handler):
        yield


def end_of(path: Path, lines: int = 15) -> str:
    """A log's last lines, for a message about a failed job."""
    if not path.exists():
        return f"It left no log at {path}."
    last = path.read_text(encoding="utf-8", errors="replace").splitlines()[-lines:]
    return "\n    ".join([f"The end of {path}:", *last])
