"""Who speaks when, and in which recording: from a file of turns, a folder of them or a list."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkprofile.audio.read import AUDIO_SUFFIXES
from spkprofile.errors import UserError
from spkprofile.profiler.speakers import Turns
from spkprofile.profiler.turn_files import Turn, one_word, read_turns
from spkprofile.text import some_of

Key = str | tuple[str, ...]  # an id, or the end of a path
SUFFIXES = (".rttm", ".textgrid")  # of the files that are read in a folder


@dataclass(frozen=True, eq=False)
class Annotation:
    """What one file says of one recording."""

    path: Path
    recording: str
    turns: list[Turn]

    def speakers(self, name: str) -> list[Turns]:
        times = defaultdict(list)
        for turn in self.turns:
            times[turn.speaker, turn.channel].append((turn.start, turn.end))
        shared = len({speaker for speaker, _ in times}) < len(times)
        return [
            Turns(f"{name}#{speaker}{f'#ch{channel}' * shared}", own, channel)
            for (speaker, channel), own in times.items()
        ]

    def notes(self, name: str) -> list[str]:
        if not self.recording or stem_of(self.recording) == stem_of(name):
            return []
        return [f"the turns in {self.path.name} are said to be of {self.recording}"]


class Segments:
    def __init__(self, path: Path, files: Mapping[Path, Iterable[Turn]]) -> None:
        self._path = path
        self._all: list[Annotation] = []
        self._by_key: dict[Key, list[Annotation]] = {}
        self._owners: dict[Annotation, tuple[int, str]] = {}  # the input that matches each best
        for file, turns in files.items():
            recordings = defaultdict(list)
            for turn in turns:
                recordings[turn.recording].append(turn)
            for recording, own in recordings.items():
                self._add(Annotation(file, recording, own), is_alone=len(recordings) == 1)
        if not self._all:
            raise UserError(f"{path} holds no segments.")
        self._known = some_of([each.recording or each.path.stem for each in self._all])

    @classmethod
    def read(cls, path: Path, tier: str | None = None) -> Segments:
        if not path.exists():
            raise UserError(f"{path}: no such file or folder.")
        files = [path]
        if path.is_dir():
            files = [
                file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() in SUFFIXES
            ]
        return cls(path, {file: read_turns(file, tier) for file in files})

    @classmethod
    def of(cls, turns: Iterable[Any]) -> Segments:
        """From (start, end, speaker), or from mappings with those keys."""
        return cls(Path("segments"), {Path("segments"): map(_given_turn, turns)})

    def share_out(self, names: Iterable[str]) -> None:
        """Given all the inputs first, `find` keeps `ann/1.rttm` from `bob/1.wav`."""
        for name in names:
            closeness, found = self._matches(name)
            for each in found:
                # One file of turns under bare names may serve several copies of a recording.
                if each.path != self._path or "/" in each.recording:
                    self._owners[each] = max(self._owners.get(each, (0, "")), (closeness, name))

    def find(self, name: str, is_only_input: bool) -> Annotation:
        """A recording goes by its id, its file name or its stem."""
        closeness, found = self._matches(name)
        if not found and is_only_input and len(self._all) == 1 and self._all[0].path == self._path:
            found = self._all
        if not found:
            raise UserError(f"{self._path} has no segments of it, only of {self._known}.")
        if len(found) > 1:
            rivals = some_of([f"{x.recording or x.path.stem} in {x.path}" for x in found])
            raise UserError(f"its turns could be those of {rivals}.")
        best, owner = self._owners.get(found[0], (0, ""))
        if best > closeness:
            raise UserError(f"it has no segments: in {found[0].path} are those of {owner}.")
        return found[0]

    def _matches(self, name: str) -> tuple[int, list[Annotation]]:
        """How many parts of the path match, and the annotations that they match."""
        keys: list[tuple[Key, int]] = [(one_word(name), name.count("/") + 1)]
        keys += [(ending, len(ending)) for ending in _endings(os.path.abspath(name))]
        for key, closeness in keys:
            if found := self._by_key.get(key):
                named = [x for x in found if stem_of(x.path.stem) == stem_of(name)]
                return closeness, named or found
        return 0, []

    def _add(self, annotation: Annotation, is_alone: bool) -> None:
        self._all.append(annotation)
        keys: set[Key] = {one_word(annotation.recording), *_endings(annotation.recording)}
        if is_alone:  # diarisers often call every recording `waveform`
            keys.update(_endings(os.path.splitext(annotation.path.absolute())[0]))
        for key in keys:
            self._by_key.setdefault(key, []).append(annotation)


def _given_turn(turn: Any) -> Turn:
    try:
        fields = ("start", "end", "speaker")
        start, end, speaker = [turn[key] for key in fields] if isinstance(turn, Mapping) else turn
        return Turn("", str(speaker), float(start), None if end is None else float(end)).checked()
    except KeyError, TypeError, ValueError:
        raise UserError(
            f"segments: expected (start, end, speaker), in seconds, but found {turn!r}."
        ) from None


def _endings(name: str) -> list[tuple[str, ...]]:
    """(calls, my_call) and (my_call,) for `calls/my call.wav`: the longest that matches wins."""
    stem, suffix = os.path.splitext(name := one_word(unicodedata.normalize("NFC", name)))
    parts = (stem if suffix.lower() in AUDIO_SUFFIXES else name).split("/")
    return [tuple(parts[first:]) for first in range(len(parts))]


def stem_of(name: str) -> str:
    return _endings(name)[-1][0]
