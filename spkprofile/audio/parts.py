"""Where files start and end, in the cases that FFmpeg and libsndfile pass over in silence.

Of chained Ogg, or files joined with `cat`, they may read only the first. Of an Ogg, AVI, CAF or WMA
that is cut short, they give the length of what is left. And they trust a WAV's stale header.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO

SCAN_BYTES = 1 << 20
OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)
OGG_HEADER_BYTES, OGG_MAX_PAGE_BYTES = 27, 65_307
FLAC_START = b"fLaC\0\0\0\x22"
ASF_START = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
PADDING_BYTES = 4096  # so little after a WAV's samples need not be explained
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
    starts = sorted({0, whole.size, *_starts(whole)})
    return [Part(file, start, stop) for start, stop in pairwise(starts)]


def is_cut_short(part: Part) -> bool:
    header, end = part.at(0, 4096), 0
    if header.startswith(b"OggS"):
        # Not whether the last page is marked as the last: phones leave that mark out.
        pages = _places(part, b"OggS\0", max(0, part.size - OGG_MAX_PAGE_BYTES))
        end = _end_of_ogg_page(part, max(pages, default=0))
    elif header[8:12] == b"AVI ":
        end = int.from_bytes(header[4:8], "little")
    elif header.startswith(b"caff"):
        end = int.from_bytes(header.partition(b"data")[2][:8], "big")
    elif ASF_FILE_PROPERTIES in header:
        end = int.from_bytes(header.partition(ASF_FILE_PROPERTIES)[2][24:32], "little")
    return part.size < end < UNKNOWN_BYTES


def outruns_its_header(part: Part) -> bool:
    """Whether a WAV's samples go on past their stated size, as when a recorder was interrupted."""
    if not re.match(rb"(?s)RIFF....WAVE", part.at(0, 12)):
        return False
    place, is_past_samples = 12, False
    while place + PADDING_BYTES < part.size:
        header = part.at(place, 8)
        size = int.from_bytes(header[4:], "little")
        if not re.match(rb"[ -~]{4}", header) or place + size > part.size:
            return is_past_samples and not header.startswith((b"ID3", b"APETAGEX"))
        place, is_past_samples = place + 8 + size + size % 2, header.startswith(b"data")
    return False


def _starts(whole: Part) -> Iterable[int]:
    header = whole.at(0, len(ASF_START))
    if header.startswith(b"OggS"):
        return _ogg_starts(whole)
    if header[4:8] == b"ftyp":
        return _mp4_starts(whole)
    for signature in (FLAC_START, ASF_START):
        if header.startswith(signature):
            return _places(whole, signature)
    return _wav_or_aiff_starts(whole)


def _ogg_starts(whole: Part) -> Iterator[int]:
    end = None
    for place in _places(whole, OGG_FIRST_PAGE):
        if place != end:  # streams that play together have their first pages in a row
            yield place
        end = _end_of_ogg_page(whole, place)


def _mp4_starts(whole: Part) -> Iterator[int]:
    place, size = 0, 8
    while size >= 8:  # a box of size 0 runs to the end
        header = whole.at(place, 16) if place < whole.size else b""
        if header[4:8] == b"ftyp":
            yield place
        size = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4], "big")
        place += size


def _wav_or_aiff_starts(whole: Part) -> Iterator[int]:
    place = 0
    while re.match(rb"(?s)RIFF....WAVE|FORM....AIF", header := whole.at(place, 12)):
        yield place
        place += 8 + int.from_bytes(header[4:8], "little" if header[:4] == b"RIFF" else "big")


def _end_of_ogg_page(part: Part, place: int) -> int:
    table = place + OGG_HEADER_BYTES
    count = sum(part.at(table - 1, 1))
    return table + count + sum(part.at(table, count))


def _places(part: Part, pattern: bytes, start: int = 0) -> Iterator[int]:
    for offset in range(start, part.size, SCAN_BYTES):
        block, place = part.at(offset, SCAN_BYTES + len(pattern) - 1), -1
        while (place := block.find(pattern, place + 1)) >= 0:
            yield offset + place
