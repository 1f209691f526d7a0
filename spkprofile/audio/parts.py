"""Where files start and end, in the two cases that FFmpeg passes over in silence.

Chained Ogg, and FLAC or WAV joined with `cat`, are several files end to end, of which it may read
only the first. And of an Ogg, AVI or WMA that is cut short, it gives the length of what is left.
"""

import io
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

SCAN_BYTES = 1 << 20
OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)
OGG_HEADER_BYTES, OGG_MAX_PAGE_BYTES = 27, 65_307
FLAC_START = b"fLaC\0\0\0\x22"
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
UNKNOWN_BYTES = 0x7F000000  # programs that write to a pipe claim this much or more, or 0


class Part(io.RawIOBase):
    """A range of a file's bytes, as a file with no name."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self.size, self._file, self._start, self._place = stop - start, file, start, 0

    def at(self, place: int, size: int) -> bytes:
        size = max(0, min(size, self.size - place))
        return os.pread(self._file.fileno(), size, self._start + place)

    def read(self, size: int = -1) -> bytes:
        data = self.at(self._place, self.size if size < 0 else size)
        self._place += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self.size)[whence])
        return self._place

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def parts_of(file: IO[bytes]) -> list[Part]:
    whole = Part(file, 0, os.fstat(file.fileno()).st_size)
    find_starts = {b"OggS": _ogg_starts, b"fLaC": _flac_starts, b"RIFF": _wav_starts}
    find = find_starts.get(whole.at(0, 4))
    starts = sorted({0, whole.size, *(find(whole) if find else ())})
    return [Part(file, start, stop) for start, stop in pairwise(starts)]


def is_cut_short(part: Part) -> bool:
    header, end = part.at(0, 4096), 0
    if header.startswith(b"OggS"):
        # Not whether the last page is marked as the last: phones leave that mark out.
        pages = _places(part, b"OggS\0", max(0, part.size - OGG_MAX_PAGE_BYTES))
        end = _end_of_ogg_page(part, max(pages, default=0))
    elif header[8:12] == b"AVI ":
        end = int.from_bytes(header[4:8], "little")
    elif ASF_FILE_PROPERTIES in header:
        end = int.from_bytes(header.partition(ASF_FILE_PROPERTIES)[2][24:32], "little")
    return part.size < end < UNKNOWN_BYTES


def _ogg_starts(whole: Part) -> Iterator[int]:
    end = None
    for place in _places(whole, OGG_FIRST_PAGE):
        if place != end:  # streams that play together have their first pages in a row
            yield place
        end = _end_of_ogg_page(whole, place)


def _flac_starts(whole: Part) -> Iterator[int]:
    return _places(whole, FLAC_START)


def _wav_starts(whole: Part) -> Iterator[int]:
    place = 0
    while (header := whole.at(place, 12)).startswith(b"RIFF") and header.endswith(b"WAVE"):
        yield place
        place += 8 + int.from_bytes(header[4:8], "little")


def _end_of_ogg_page(part: Part, place: int) -> int:
    table = place + OGG_HEADER_BYTES
    count = sum(part.at(table - 1, 1))
    return table + count + sum(part.at(table, count))


def _places(part: Part, pattern: bytes, start: int = 0) -> Iterator[int]:
    for offset in range(start, part.size, SCAN_BYTES):
        block, place = part.at(offset, SCAN_BYTES + len(pattern) - 1), -1
        while (place := block.find(pattern, place + 1)) >= 0:
            yield offset + place
