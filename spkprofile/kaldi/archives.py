"""Kaldi's matrices and vectors, in archives and behind scp tables. Only this module uses kaldiio.

kaldiio decodes an entry only once its header has been checked and all of its bytes are here. On
its own it would unpickle an entry so tagged, and return a truncated vector short. It is
imported on first use, so that predicting from audio works without it.
"""

import io
import math
import os
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.kaldi.posterior import Posterior
from spkprofile.kaldi.streams import BINARY, CHUNK, opened, read_exactly, read_token
from spkprofile.kaldi.tables import read_table

Entry = Array | Posterior
MOST_VALUES = 1 << 28  # in one entry: over a day of 20 MFCCs
BYTES_A_VALUE = {"FM": 4, "DM": 8, "FV": 4, "DV": 8, "CM": 1, "CM2": 2, "CM3": 1}
PLAIN_HEADERS = {b"\0BFM \4": struct.Struct("<6xixi"), b"\0BFV \4": struct.Struct("<6xi")}


def read_array(stream: IO[bytes]) -> Array:
    """One matrix or vector, binary or text. Raises ValueError."""
    start = read_exactly(stream, 2)
    return read_binary_array(stream) if start == BINARY else _read_text_array(stream, start)


def read_binary_array(stream: IO[bytes]) -> Array:
    from kaldiio.matio import read_matrix_or_vector

    kind = read_token(stream)
    if kind not in BYTES_A_VALUE:
        raise ValueError("this is not a Kaldi matrix or vector")
    layout = "<8xii" if kind.startswith("C") else "<xixi" if kind.endswith("M") else "<xi"
    header = read_exactly(stream, struct.calcsize(layout))
    shape = struct.unpack(layout, header)
    values = shape[0] * shape[1] if len(shape) == 2 else shape[0]
    if min(shape) < 0 or max(values, *shape) > MOST_VALUES:
        raise ValueError(f"it claims a size of {shape}, and the limit is {MOST_VALUES:,} values")
    if not kind.startswith("C") and set(header[::5]) != {4}:
        raise ValueError("its header is damaged")
    size = values * BYTES_A_VALUE[kind] + (8 * shape[1] if kind == "CM" else 0)
    whole = b"".join([BINARY, kind.encode(), b" ", header, read_exactly(stream, size)])
    array = read_matrix_or_vector(io.BytesIO(whole))
    return np.ascontiguousarray(array, np.float32) if kind.startswith("C") else array


def _read_text_array(stream: IO[bytes], start: bytes) -> Array:
    lines = [start + stream.readline()]
    if not lines[0].lstrip().startswith(b"["):
        raise ValueError("this is not a Kaldi matrix or vector")
    while b"]" not in lines[-1]:
        lines.append(stream.readline())
        if not lines[-1]:
            raise ValueError("it ends too soon")
    return parse_text_array(b"".join(lines).decode("latin-1"))


def parse_text_array(text: str) -> Array:
    """A vector is on one line; a matrix starts a new line for each row."""
    body = text.strip().removeprefix("[").removesuffix("]")
    if "\n" not in body:
        return np.array(body.split(), np.float32)
    return np.array([row.split() for row in body.splitlines() if row.strip()], np.float32, ndmin=2)


def write_value(stream: IO[bytes], value: Entry, text: bool = False) -> None:
    from kaldiio.matio import write_array, write_array_ascii

    if isinstance(value, Posterior):
        value.write(stream, text)
    elif text:
        write_array_ascii(stream, value, ".8g")
    else:
        # Kaldi refuses a matrix that has columns but no rows.
        value = value if len(value) else value.reshape((0,) * value.ndim)
        write_array(stream, np.asarray(value, np.float32))


def write_entry(stream: IO[bytes], key: str, value: Entry, text: bool = False) -> int | None:
    """Append to an archive, and return the offset that an scp would give, if it has offsets."""
    stream.write(key.encode() + b" ")
    offset = stream.tell() if stream.seekable() else None
    write_value(stream, value, text)
    return offset


def read_archive(stream: IO[bytes], name: str) -> Iterator[tuple[str, Array]]:
    key = ""
    try:
        while key := read_token(stream):
            yield key, read_array(stream)
    except ValueError as error:
        raise UserError(f"{name}: cannot read the entry at {key!r}: {error}.") from None


def load(entry: str) -> Array:
    """What an scp line points at: `file`, `file:offset` or `command |`, then perhaps a [range]."""
    ranged = re.fullmatch(r"(.*)\[([\d:,]*)\]", entry) if entry.endswith("]") else None
    whole, ranges = ranged.groups() if ranged else (entry, "")
    place, colon, offset = whole.rpartition(":")
    if not (colon and offset.isdecimal()):
        place, offset = whole, ""
    try:
        if not offset or (array := _read_plain(place, int(offset))) is None:
            with opened(place) as stream:
                if offset:
                    stream.seek(int(offset))
                array = read_array(stream)
        return array[_slices(ranges, array.shape)] if ranges else array
    except OSError as error:
        raise UserError(f"{entry}: {error.strerror}.") from None
    except (ValueError, OverflowError) as error:
        raise UserError(f"{entry}: {error}.") from None


def _read_plain(path: str, offset: int) -> Array | None:
    """A whole entry of the kind that we write, at a third of the cost. None for any other."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        header = os.pread(descriptor, 15, offset)
        layout = PLAIN_HEADERS.get(header[:6])
        if not layout or len(header) < layout.size or set(header[5 : layout.size : 5]) != {4}:
            return None
        shape = layout.unpack_from(header)
        if min(shape) < 1 or (size := 4 * math.prod(shape)) > CHUNK:
            return None
        data = os.pread(descriptor, size, offset + layout.size)
    finally:
        os.close(descriptor)
    return np.frombuffer(data, "<f4").reshape(shape) if len(data) == size else None


def _slices(ranges: str, shape: tuple[int, ...]) -> tuple[slice, ...]:
    slices = []
    # Kaldi's ranges include their ends, and rows may overshoot by a few, as segment times do.
    for text, size, slack in zip(ranges.split(","), shape, (3, 0), strict=False):
        first, last = (0, size - 1) if text in ("", ":") else map(int, text.split(":"))
        if not first <= min(last, size - 1) or last >= size + slack:
            raise ValueError(f"the range is outside its shape, {shape}")
        slices.append(slice(first, last + 1))
    return tuple(slices)


class ScpTable(Mapping[str, Array]):
    """An scp table whose entries are read when asked for."""

    def __init__(self, path: Path | str) -> None:
        self.entries = read_table(path)

    def __getitem__(self, key: str) -> Array:
        return load(self.entries[key])

    def __contains__(self, key: object) -> bool:
        return key in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)
