"""Log files, and the notes in them.

DEBUG goes to log files only, and INFO to the terminal as well. A WARNING is a note: something
left out or scaled down, which is also kept for the report.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

package_log = logging.getLogger("spkprofile")
package_log.setLevel(logging.DEBUG)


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
