"""Relative paths in scp tables. Kaldi's start from the recipe directory, somewhere above."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from spkprofile.audio.recording import file_entry
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.tables import read_table


def read_absolute(scp: Path) -> dict[str, str]:
    """The table's entries, in a form that can be opened from any directory."""
    return _absolute(read_table(scp), _roots(scp.parent), is_audio=scp.name == "wav.scp")


def make_absolute(tables: Tables, folder: Path) -> None:
    """The same for each scp table that was read from `folder`."""
    roots = _roots(folder)
    for name in (name for name in tables if name.endswith(".scp")):
        tables[name] = _absolute(tables[name], roots, is_audio=name == "wav.scp")


def _roots(folder: Path) -> list[Path]:
    above = (place for f in (folder.absolute(), folder.resolve()) for place in (f, *f.parents))
    return list(dict.fromkeys([*above, Path.cwd()]))


def _absolute(table: Mapping[str, str], roots: list[Path], is_audio: bool) -> dict[str, str]:
    entries = dict(table)
    for key, entry in table.items():
        if entry.endswith("|"):
            words = (word.rpartition("=")[2] for word in re.findall(r"[^\s'\"|]+", entry))
            files = (re.sub(r"^(ark|scp)[\w,]*:|:\d+$", "", word) for word in words)
            if root := _root_of(files, roots):
                entries[key] = f"cd {shlex.quote(str(root))} && {entry}"
        elif root := _root_of([re.sub(r":\d+(\[.*\])?$", "", entry)], roots):
            is_file = is_audio and os.path.isfile(root / entry)
            entries[key] = file_entry(root / entry) if is_file else f"{root}/{entry}"
    return entries


def _root_of(files: Iterable[str], roots: list[Path]) -> Path | None:
    for file in (file for file in files if not file.startswith(("/", "-"))):
        for root in roots:
            if os.path.isfile(f"{root}/{file}"):
                # First from now on: one recipe's paths all start from one place.
                roots.insert(0, roots.pop(roots.index(root)))
                return root
    return None
