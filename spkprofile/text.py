"""Text files as people save them."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from spkprofile.errors import UserError

OTHER_ENCODINGS = ["utf_16", "cp1252"]
JUDGED_BYTES = 1 << 18


def read_text(path: Path | str) -> str:
    """The file's text, without a byte order mark."""
    data = Path(path).read_bytes()
    return data.decode(_encoding(path, data)).removeprefix("\ufeff")


def stream_lines(path: Path | str) -> Iterator[str]:
    """The lines of a file that may not fit in memory, which is judged by its start."""
    with open(path, "rb") as file:
        start = file.read(JUDGED_BYTES)
    if len(start) == JUDGED_BYTES:
        end = start.rfind(b"\n")
        start = start[: end + end % 2]  # whole characters, in UTF-16 too
    encoding = _encoding(path, start)
    # Text that starts as ASCII may go on as anything, so what is not UTF-8 is Windows-1252.
    with open(path, encoding=encoding, errors="cp1252") as text:
        yield from text


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cp1252", _as_cp1252)


def _encoding(path: Path | str, data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf_8_sig"
    from charset_normalizer import from_bytes  # slow to import, and every step reads text

    # Ids and paths look like noise to the detector, so no amount of "mess" may reject a file.
    text = from_bytes(data, cp_isolation=OTHER_ENCODINGS, threshold=100).best()
    if text is None or "\0" in str(text):
        raise UserError(f"{path}: not a text file. Save it as UTF-8.")
    return text.encoding


def read_lines(path: Path | str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    # Not splitlines, which also breaks at characters that may be in a transcript.
    lines = (line.strip() for line in io.StringIO(read_text(path), newline=None))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def some_of(names: list[str], most: int = 5) -> str:
    """A list short enough for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
