"""Short strings that change when a file, or anything that it points at, changes."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spkprofile.kaldi.tables import read_rows

ABSENT = "absent"
LARGEST_HASHED = 64 << 20  # bytes
BLOCK = 96 << 10  # bytes: two fit the cache, and neither is mapped afresh by malloc
PLACE_IN_ARCHIVE = re.compile(r":\d+(\[.*\])?$")
BULK_SUFFIXES = {".ark", ".wav"}


def content_digest(path: Path) -> str:
    """Tells our own output from someone else's file. Bulk data goes by its size alone."""
    if not path.is_file():
        return ABSENT
    if _is_bulk(path):
        return f"{path.stat().st_size} bytes"
    return _hash([path.read_bytes()])


def is_cut_short(path: Path, digests: Sequence[str]) -> bool:
    """Whether a file that we wrote is damaged, not edited: emptied, or bulk data made smaller."""
    size = path.stat().st_size
    if path.suffix in BULK_SUFFIXES:
        return size < min((int(each.split()[0]) for each in digests if " " in each), default=0)
    return not size and bool(path.suffix and digests) and _hash([]) not in digests


def same_content(first: Path, second: Path) -> bool:
    """As filecmp.cmp, which reads in blocks too small for archives."""
    if first.stat().st_size != second.stat().st_size:
        return False
    with open(first, "rb", 0) as one, open(second, "rb", 0) as other:
        return all(block == other.read(BLOCK) for block in iter(lambda: one.read(BLOCK), b""))


def input_digest(path: Path) -> str:
    """Small files go by content; folders, bulk data and what an scp lists, by size and time."""
    if path.is_dir():
        return _hash(map(_stamp, _walk(str(path), set())))
    if not path.is_file():
        return ABSENT
    if _is_bulk(path):
        return _hash([_stamp(str(path))])
    listed = _listed_files(path) if path.suffix == ".scp" else []
    return _hash([path.read_bytes(), *map(_stamp, listed)])


def _is_bulk(path: Path) -> bool:
    return path.suffix in BULK_SUFFIXES or path.stat().st_size > LARGEST_HASHED


def _hash(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


def _stamp(path: str) -> bytes:
    name = os.fsencode(path.rpartition(os.sep)[2])
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return name
    is_file = stat.S_ISREG(status.st_mode)
    return b"%s %d %d" % (name, status.st_size, status.st_mtime_ns) if is_file else name


def _listed_files(scp: Path) -> list[str]:
    files: set[str] = set()
    for _, _, entry in read_rows(scp):
        if entry.endswith("|"):
            files.update(word.strip("'\"") for word in re.findall(r"'[^']*'|\"[^\"]*\"|\S+", entry))
        else:
            files.add(PLACE_IN_ARCHIVE.sub("", entry) if ":" in entry else entry)
    return sorted(files)


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name == "log":
            continue
        if not entry.is_dir():
            yield entry.path
            continue
        is_work_dir = os.path.exists(os.path.join(entry.path, ".lock"))
        if not is_work_dir and os.path.realpath(entry.path) not in seen:
            yield from _walk(entry.path, seen)
