"""Recordings that are in two sets, under whatever names."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import combinations, islice
from typing import NamedTuple

from spkprofile.kaldi.edit import Tables
from spkprofile.text import some_of

SAMPLED_BYTES = 4096
ENOUGH = 3  # speakers who share a file, to tell that it is nobody's voice


class Use(NamedTuple):
    part: str  # the set
    utt: str
    speaker: str
    entry: str
    channel: int = 0
    times: tuple[float, float] | None = None  # None for the whole recording


def shared_recordings(sets: Mapping[str, Tables], note: Callable[[str], None]) -> Iterator[str]:
    """A message for each. Two speakers' channels or segments of one recording are not shared."""
    uses = defaultdict(list)
    for part, tables in sets.items():
        for use in _uses(part, tables):
            uses[use.entry].append(use)
    groups = [list(uses)]
    # Each test is dearer than the last, and is made only of what the last could not tell apart.
    for identify in (_size, _middle, _digest):
        groups = [
            entries
            for group in groups
            for entries in _grouped(group, identify)
            if len({use.part for entry in entries for use in uses[entry]}) > 1
        ]
    for entries in groups:
        pairs = _same_audio(use for entry in entries for use in uses[entry])
        if len(speakers := sorted({use.speaker for pair in pairs for use in pair})) >= ENOUGH:
            note(f"One file, perhaps a blank, stands for {some_of(speakers)}: {entries[0]}.")
        elif pair := next((pair for pair in pairs if pair[0].part != pair[1].part), None):
            first, second = (
                f"{use.utt} in {use.part} ({use.entry})"
                for use in sorted(pair, key=lambda use: list(sets).index(use.part))
            )
            yield f"{first} and {second} are the same recording. Scores would be too good."


def _uses(part: str, tables: Tables) -> Iterator[Use]:
    for utt, speaker in tables["utt2spk"].items():
        recording, start, end, *channel = tables["segments"].get(utt, "").split() or (
            utt,
            "0",
            "-1",
        )
        if entry := tables["wav.scp"].get(recording):
            times = float(start), float(end)
            side = int(channel[0]) if channel else 0
            yield Use(part, utt, speaker, entry, side, None if times == (0, -1) else times)


def _same_audio(uses: Iterable[Use]) -> list[tuple[Use, Use]]:
    """Pairs of different speakers' uses of the same audio, up to a few for each span of time."""
    spans: dict[tuple[int, object], dict[str, Use]] = defaultdict(dict)
    for use in uses:
        spans[use.channel, use.times].setdefault(use.speaker, use)
    pairs: list[tuple[Use, Use]] = []
    for (channel, _), sharing in spans.items():
        wholes = dict(islice(spans.get((channel, None), {}).items(), ENOUGH))
        pairs += combinations(islice((wholes | sharing).values(), 2 * ENOUGH), 2)
    return pairs


def _grouped(entries: Iterable[str], identify: Callable[[str], Hashable]) -> list[list[str]]:
    groups = defaultdict(list)
    for entry in entries:
        try:
            groups[identify(entry)].append(entry)
        except OSError, ValueError:  # a command, or a place in an archive: it is only itself
            groups[entry].append(entry)
    return list(groups.values())


def _size(path: str) -> Hashable:
    return os.path.getsize(path) if os.path.isfile(path) else path


def _middle(path: str) -> Hashable:
    with open(path, "rb") as file:
        file.seek(os.path.getsize(path) // 2)
        return hash(file.read(SAMPLED_BYTES))


def _digest(path: str) -> Hashable:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
