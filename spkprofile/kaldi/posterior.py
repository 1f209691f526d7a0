"""Kaldi's Posterior: for each frame, the likeliest components and their weights."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.kaldi.streams import BINARY, read_exactly, read_token

# Each number is preceded by its size in bytes.
PAIR = np.dtype([("index_size", "i1"), ("index", "<i4"), ("weight_size", "i1"), ("weight", "<f4")])
QUICK_SORT = 128  # NumPy sorts this many in registers, and twice as many at over 3 times the cost
COUNT = struct.Struct("<bi")


@dataclass(frozen=True)
class Posterior:
    indices: Array  # (T, N)
    weights: Array  # (T, N)

    @classmethod
    def top(cls, posteriors: Array, count: int) -> Posterior:
        """The `count` likeliest of each row of (T, M), in falling order, scaled to sum to 1."""
        # Positive floats order as their bits do. With those inverted, and the index in the lowest,
        # a vectorised sort does the work of argpartition and argsort, several times faster.
        frames, size = posteriors.shape
        mask = (1 << (size - 1).bit_length()) - 1
        packed = np.ascontiguousarray(posteriors, np.float32).view(np.int32) | mask
        packed ^= ~np.arange(size, dtype=np.int32)
        width = size if size % QUICK_SORT or count > QUICK_SORT else QUICK_SORT
        parts = packed.reshape(frames, size // width, width)
        parts.sort()
        best, *others = parts[:, :, :count].swapaxes(0, 1)
        for other in others:
            best = np.minimum(best, other[:, ::-1])  # the better half of both: a bitonic merge
            best.sort()
        weights = (~best & ~mask).view(np.float32)
        weights /= np.einsum("ij->i", weights)[:, None]
        return cls(best & mask, weights)

    def dense(self, size: int) -> Array:
        """(T, size), with zeros for what was not kept."""
        matrix = np.zeros((len(self.indices), size), np.float32)
        np.add.at(matrix, (np.arange(len(matrix))[:, None], self.indices), self.weights)
        return matrix

    def write(self, stream: IO[bytes], text: bool = False) -> None:
        frames, count = self.indices.shape
        if text:
            for row in zip(self.indices.tolist(), self.weights.tolist(), strict=True):
                pairs = " ".join(f"{i} {weight:.7g}" for i, weight in zip(*row, strict=True))
                stream.write(f"[ {pairs} ] ".encode())
            stream.write(b"\n")
            return
        rows = np.full((frames, COUNT.size + count * PAIR.itemsize), 4, np.uint8)
        rows[:, : COUNT.size] = np.frombuffer(COUNT.pack(4, count), np.uint8)
        fields = rows[:, COUNT.size :].view(PAIR)
        fields["index"], fields["weight"] = self.indices, self.weights
        stream.write(BINARY + COUNT.pack(4, frames))
        stream.write(rows.data)

    @classmethod
    def read(cls, stream: IO[bytes]) -> Posterior:
        """Binary or text. Frames with fewer pairs than others are padded with zero weights."""
        start = read_exactly(stream, 2)
        if start == BINARY:
            frames = [_read_frame(stream) for _ in range(_read_count(stream))]
        else:
            line = (start + stream.readline()).decode("latin-1")
            if not re.fullmatch(r"(\s*\[[^][]*\])*\s*\n", line):
                raise ValueError("this is not a whole Posterior")
            groups = re.findall(r"\[(.*?)\]", line)
            frames = [np.array(group.split(), float).reshape(-1, 2) for group in groups]
        padded = np.zeros((len(frames), max(map(len, frames), default=0), 2))
        for row, pairs in zip(padded, frames, strict=True):
            row[: len(pairs)] = pairs
        return cls(padded[..., 0].astype(np.int32), padded[..., 1].astype(np.float32))


def _read_count(stream: IO[bytes]) -> int:
    size, count = COUNT.unpack(read_exactly(stream, COUNT.size))
    if size != 4 or count < 0:
        raise ValueError("this is not a Posterior")
    return count


def _read_frame(stream: IO[bytes]) -> Array:
    pairs = np.frombuffer(read_exactly(stream, _read_count(stream) * PAIR.itemsize), PAIR)
    return np.column_stack([pairs["index"], pairs["weight"]])


def read_posteriors(stream: IO[bytes], name: str) -> Iterator[tuple[str, Posterior]]:
    key = ""
    try:
        while key := read_token(stream):
            yield key, Posterior.read(stream)
    except ValueError as error:
        raise UserError(f"{name}: cannot read the entry at {key!r}: {error}.") from None
