"""Kaldi's extended file names (a path, `-`, `command |`, `| command`), and its tokens."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from spkprofile.errors import UserError

BINARY = b"\0B"
LONGEST_TOKEN = 4096
CHUNK = 1 << 24


@contextmanager
def opened(name: str) -> Iterator[IO[bytes]]:
    """For reading. A command that fails is an error, whatever it wrote first."""
    if name == "-":
        yield sys.stdin.buffer
    elif name.rstrip().endswith("|"):
        with _command(name.rstrip()[:-1], stdout=subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout
    else:
        with open(name, "rb") as stream:
            yield stream


@contextmanager
def created(name: str) -> Iterator[IO[bytes]]:
    """For writing. A regular file appears only when it is whole."""
    path = Path(name)
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif name.lstrip().startswith("|"):
        with _command(name.lstrip()[1:], stdin=subprocess.PIPE) as process:
            assert process.stdin
            yield process.stdin
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        with open(path, "wb") as stream:
            yield stream
    else:
        partial = path.with_name(f".{path.name}.partial")
        try:
            with open(partial, "wb") as stream:
                yield stream
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _command(
    command: str, stdin: int | None = None, stdout: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    shell = ["bash", "-o", "pipefail", "-c", command]
    process = subprocess.Popen(shell, stdin=stdin, stdout=stdout)
    try:
        with process:
            yield process
    except BrokenPipeError:
        if not process.wait():
            raise
    if process.returncode:
        raise UserError(f"The command {command.strip()!r} failed, status {process.returncode}.")


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    # In chunks, so that a false size costs no more memory than the data that is there.
    chunks = []
    while size:
        chunks.append(stream.read(min(size, CHUNK)))
        if not chunks[-1]:
            raise ValueError("it ends too soon")
        size -= len(chunks[-1])
    return b"".join(chunks)


def read_token(stream: IO[bytes]) -> str:
    """The next word, and one white space after it. Empty at the end of the stream."""
    token = b""
    while byte := stream.read(1):
        if not byte.isspace():
            token += byte
        elif token:
            break
        if len(token) > LONGEST_TOKEN:
            raise ValueError("this is not in Kaldi's format")
    return token.decode(errors="replace")


def read_audio_entry(stream: IO[bytes]) -> bytes:
    """The audio file that starts here in an archive: Kaldi's WAV, or any that kaldiio wrote."""
    start = read_exactly(stream, 5)
    if start == b"AUDIO":
        size = read_exactly(stream, read_exactly(stream, 1)[0])
        return read_exactly(stream, int.from_bytes(size, "little"))
    if not start.startswith(b"RIFF"):
        raise ValueError("it is not audio")
    start += read_exactly(stream, 3)
    return start + read_exactly(stream, int.from_bytes(start[4:], "little"))
