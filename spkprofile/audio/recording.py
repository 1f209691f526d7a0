"""Opening a recording: a file of any format, a stream, an array or a wav.scp entry."""

import os
import re
import shlex
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from spkprofile.arrays import Array
from spkprofile.audio.base import FULL_SCALE, MAX_CHANNELS, Recording, check_size, peak_of
from spkprofile.audio.parts import outruns_its_header, parts_of
from spkprofile.audio.pcm import Pcm, open_pcm
from spkprofile.audio.recent import recent_or
from spkprofile.errors import UserError
from spkprofile.kaldi.streams import read_audio_entry

LOUDEST_FLOAT = 8.0  # an array that goes above this is on the 16-bit scale already


class Samples(Recording):
    """Samples in memory: (T,) or (T, channels), as integers or from -1 to 1."""

    def __init__(self, samples: ArrayLike, rate: float | None) -> None:
        try:
            array = np.asarray(samples)
            if rate is None or array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
                raise TypeError
            check_size("samples", rate, 1, 0)
        except TypeError, ValueError:
            raise UserError(
                "Give a file's path, its bytes, or an array of (T,) or (T, channels) and its rate."
            ) from None
        array = array[:, None] if array.ndim == 1 else array
        # torch and librosa put the channels first.
        self._array = array.T if 0 < len(array) <= MAX_CHANNELS < array.shape[1] else array
        super().__init__("samples", round(rate), self._array.shape[1], len(self._array))
        peak = peak_of(self.name, array)
        self._gain = FULL_SCALE if array.dtype.kind == "f" and peak < LOUDEST_FLOAT else 1.0
        if peak > FULL_SCALE:  # such as 24 or 32 bits
            self._gain = FULL_SCALE / peak

    def _read(self, start: int, count: int) -> Array:
        samples = self._array[start : start + count]
        return np.multiply(samples, self._gain, dtype=np.float32, order="C")


@contextmanager
def _opened(name: str, file: IO[bytes], keep: bool = False) -> Iterator[Recording]:
    """The one rule: PCM and FLAC of a stated length are read in place, and the rest is decoded."""
    if not (parts := parts_of(file)):
        raise UserError(f"{name}: it is empty.")

    def decode() -> Recording:
        from spkprofile.audio.decoder import Decoded  # a corpus of WAV never waits for PyAV

        anew = partial(Decoded, name, parts)
        return recent_or(anew, name, file) if keep else anew()

    with ExitStack() as stack:
        is_as_stated = len(parts) == 1 and not outruns_its_header(parts[0])
        sound = open_pcm(name, file, stack) if is_as_stated else None
        yield Pcm(name, sound, decode) if sound is not None else decode()


@contextmanager
def open_file(path: Path | str, keep: bool = True) -> Iterator[Recording]:
    """A path is only ever a file here, whatever its name looks like. For `keep`, see recent.py."""
    name = os.fspath(path)
    with _open_regular(name) as file, _opened(name, file, keep) as recording:
        yield recording


@contextmanager
def open_stream(name: str, stream: IO[bytes]) -> Iterator[Recording]:
    """What is left of a pipe or an open file."""
    # On disk, not in memory: containers and segments seek in it, and it may be hours long.
    with TemporaryFile(buffering=0) as file:
        shutil.copyfileobj(stream, file)
        with _opened(name, file) as recording:
            yield recording


@contextmanager
def open_named(path: Path | str) -> Iterator[Recording]:
    """A file or a pipe, such as `<(...)`. A pipe that was not named in person could hang a job."""
    name = os.fspath(path)
    with ExitStack() as stack:
        if _is_pipe(name):
            yield stack.enter_context(open_stream(name, stack.enter_context(open(name, "rb"))))
        else:
            yield stack.enter_context(open_file(name, keep=False))


@contextmanager
def open_entry(entry: str) -> Iterator[Recording]:
    """A wav.scp entry: a file, a command that ends in `|`, or `archive:offset`."""
    place = re.fullmatch(r"(.+):(\d+)", entry)
    if not entry.endswith("|") and (not place or os.path.exists(entry)):
        with open_file(entry) as recording:
            yield recording
        return
    with TemporaryFile(buffering=0) as file:
        if place:
            _copy_from_archive(place[1], int(place[2]), file)
        else:
            _run_into(entry, file)
        with _opened(entry, file) as recording:
            yield recording


def file_entry(path: Path) -> str:
    """The wav.scp entry that reads this file and does nothing else, whatever its name."""
    name = str(path.absolute())
    if not name.isprintable():
        escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
        return f"cat \"$(printf '{escaped}')\" |"
    return f"cat {shlex.quote(name)} |" if re.search(r"([| \]]|:\d+)$", name) else name


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and stat.S_ISFIFO(os.stat(name).st_mode)


def _open_regular(name: str) -> IO[bytes]:
    try:
        if not stat.S_ISREG(os.stat(name).st_mode):
            raise UserError(f"{name}: not a regular file.")
        return open(name, "rb", buffering=0)
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}.") from None
    except ValueError:
        raise UserError(f"{name!r}: not a file name.") from None


def _copy_from_archive(archive: str, offset: int, output: IO[bytes]) -> None:
    with _open_regular(archive) as file:
        file.seek(offset)
        try:
            output.write(read_audio_entry(file))
        except ValueError as error:
            raise UserError(f"{archive}:{offset}: {error}.") from None


def _run_into(entry: str, output: IO[bytes]) -> None:
    shell = ["bash", "-o", "pipefail", "-c", entry[:-1]]
    done = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").strip().splitlines()[-3:])
        raise UserError(
            f"{entry}: the command failed (status {done.returncode}): {said or 'no message'}"
        )
