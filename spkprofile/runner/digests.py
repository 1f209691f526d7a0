"""Short strings that change when a file, or anything that it points at, changes."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from spkprofile.kaldi.tables import rows_of
from spkprofile.text import read_text

ABSENT = "absent"
LARGEST_HASHED = 64 << 20  # bytes
MOST_REMEMBERED = 20_000  # files of one table
BLOCK = 96 << 10  # bytes: two fit the cache, and neither is mapped afresh by malloc
PLACE = r":\d+(?:\[.*\])?$"  # in an archive: an offset, and perhaps a range
# A run of lines that point into one archive, for which the first can stand.
SAME_ARCHIVE = re.compile(rf"(?m)(\n\S++ ([^:\n]++){PLACE})(?:\n\S++ \2{PLACE}){{1,999}}")
BULK_SUFFIXES = (".ark", ".wav")

# The files that scp tables list, by the tables' content. A recipe's server hands what one step has
# `found` to the later ones as `known`. Each still looks at the files themselves.
known: dict[str, list[str]] = {}
found: dict[str, list[str]] = {}


def content_digest(path: Path) -> str:
    """Tells our own output from someone else's file. Bulk data goes by its size alone."""
    if not path.is_file():
        return ABSENT
    if _is_bulk(str(path)):
        return f"{path.stat().st_size} bytes"
    return _hash(path.read_bytes())


def is_lost(path: str, digests: Sequence[str]) -> bool:
    """Whether a file that we wrote is gone or damaged, not edited: emptied, or bulk data cut."""
    try:
        size = os.stat(path).st_size
    except FileNotFoundError, NotADirectoryError:
        return True
    if path.endswith(BULK_SUFFIXES):
        return size < min([int(each.split()[0]) for each in digests if " " in each], default=0)
    return not size and bool(Path(path).suffix and digests) and _hash(b"") not in digests


def same_content(first: Path, second: Path) -> bool:
    """As filecmp.cmp, which reads in blocks too small for archives."""
    if first.stat().st_size != second.stat().st_size:
        return False
    with open(first, "rb", 0) as one, open(second, "rb", 0) as other:
        return all(block == other.read(BLOCK) for block in iter(lambda: one.read(BLOCK), b""))


def input_digest(path: Path | str) -> str:
    """Small files go by content; folders, bulk data and what an scp lists, by size and time."""
    path = os.fspath(path)
    if not os.path.isfile(path):
        return _hash(_stamps(_walk(path, set()))) if os.path.isdir(path) else ABSENT
    if _is_bulk(path):
        return _hash(_stamps([path]))
    with open(path, "rb", 0) as file:
        digest = _hash(content := file.read())
    if not path.endswith(".scp"):
        return digest
    listed = known.get(digest) or found.get(digest) or _listed_files(path)
    if digest not in known and len(listed) <= MOST_REMEMBERED:
        found[digest] = listed
    return _hash(content, _stamps(listed)) if listed else digest


def _is_bulk(path: str) -> bool:
    return path.endswith(BULK_SUFFIXES) or os.path.getsize(path) > LARGEST_HASHED


def _hash(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


def _stamps(paths: Iterable[str]) -> bytes:
    return os.fsencode("\0".join(map(_stamp, paths)))


def _stamp(path: str) -> str:
    name = path.rpartition(os.sep)[2]
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return name
    return f"{name} {status.st_size} {status.st_mtime_ns}" if stat.S_ISREG(status.st_mode) else name


def _listed_files(scp: str) -> list[str]:
    files: list[str] = []
    for _, _, entry in rows_of(SAME_ARCHIVE.sub(r"\1", read_text(scp))):
        if entry.endswith("|"):
            files.extend(word.strip("'\"") for word in re.findall(r"'[^']*'|\"[^\"]*\"|\S+", entry))
        else:
            files.append(re.sub(PLACE, "", entry) if ":" in entry else entry)
    return sorted(dict.fromkeys(files))  # unlike a set, it leaves them nearly in order


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    seen.add(os.path.realpath(folder))
    for entry in sorted(os.scandir(folder), key=attrgetter("name")):
        if entry.name.startswith(".") or entry.name == "log":
            continue
        if not entry.is_dir():
            yield entry.path
            continue
        is_work_dir = os.path.exists(os.path.join(entry.path, ".lock"))
        if not is_work_dir and os.path.realpath(entry.path) not in seen:
            yield from _walk(entry.path, seen)
