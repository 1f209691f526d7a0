"""Who speaks when in a TextGrid: one tier may name the speakers, or each may have their own."""

import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.features.textgrid import Interval

Tiers = dict[str, list[Interval]]

NAMES_SPEAKERS = re.compile(r"speakers?([ _-]?(id|name|label|turn)s?)?", re.IGNORECASE)
# The Montreal Forced Aligner writes `ann - words`, and ELAN's users `words@ann`.
LAYER = re.compile(r" - (words|phones|utterances)$|^[^@]+@")
HOLDS_SPEECH = re.compile(r"(word|phone|text|transcript|utterance|sentence|ort)\w*", re.IGNORECASE)
PAUSE = re.compile(r"[<\[({]?(sil|silence|silent|sp|pause|p:|eps|[#_-])[>\])}]?", re.IGNORECASE)
MOST_NAMES, MOST_WORDS_IN_A_NAME = 12, 3


def speakers_of(tiers: Tiers, tier: str | None, path: Path) -> list[Interval]:
    """Intervals whose labels are speakers."""
    ask = f"{path}: give --tier, the one whose labels are speakers. It has: {', '.join(tiers)}."
    if tier is not None and tier not in tiers:
        raise UserError(ask)
    tiers = {
        name: spoken
        for name, intervals in tiers.items()
        if tier in (None, name)
        and (spoken := [x for x in intervals if not PAUSE.fullmatch(x.label)])
    }
    of_names = [name for name in tiers if _holds_names(name, tiers[name], is_chosen=bool(tier))]
    plainly = [name for name in of_names if len(tiers) == 1 or NAMES_SPEAKERS.fullmatch(name)]
    if len(plainly) == 1:
        return tiers[plainly[0]]
    people: Tiers = defaultdict(list)
    for name, intervals in tiers.items():
        people[LAYER.sub("", name)] += intervals
    if not any(_coincide(*pair) for pair in combinations(people.values(), 2)):
        return sorted(x._replace(label=name) for name, own in people.items() for x in own)
    if len(named := [name for name in of_names if "speaker" in name.lower()]) != 1:
        raise UserError(ask)
    return tiers[named[0]]


def _holds_names(name: str, intervals: list[Interval], is_chosen: bool) -> bool:
    """Rather than what was said."""
    labels = [interval.label for interval in intervals]
    sentences = sum(len(x.split()) > MOST_WORDS_IN_A_NAME or x[-1] in ".?!,。" for x in labels)
    if sentences > len(labels) / 3:
        return False
    if is_chosen or NAMES_SPEAKERS.fullmatch(name):
        return True
    is_of_speech = HOLDS_SPEECH.fullmatch(name) or LAYER.search(name)
    return not is_of_speech and len(set(labels)) <= max(MOST_NAMES, len(labels) / 10)


def _coincide(first: list[Interval], second: list[Interval]) -> bool:
    """Layers of one annotation cover the same times, whereas people take turns."""
    either = _seconds_covered(first + second)
    return _seconds_covered(first) + _seconds_covered(second) - either > either / 2


def _seconds_covered(intervals: list[Interval]) -> float:
    seconds, reached = 0.0, float("-inf")
    for start, end, _ in sorted(intervals):
        seconds += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return seconds
