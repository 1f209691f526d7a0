"""Text files as people save them."""

import io
from pathlib import Path

from charset_normalizer import from_bytes

from spkprofile.errors import UserError

ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def read_text(path: Path | str) -> str:
    """The file's text, without a byte order mark."""
    # Ids and paths look like noise to the detector, so no amount of "mess" may reject a file.
    text = from_bytes(Path(path).read_bytes(), cp_isolation=ENCODINGS, threshold=100).best()
    if text is None or "\0" in str(text):
        raise UserError(f"{path}: not a text file. Save it as UTF-8.")
    return str(text).removeprefix("\ufeff")


def read_lines(path: Path | str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    # Not splitlines, which also breaks at characters that may be in a transcript.
    lines = (line.strip() for line in io.StringIO(read_text(path), newline=None))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def some_of(names: list[str], most: int = 5) -> str:
    """A list short enough for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
