"""Who speaks when in a TextGrid: one tier may name the speakers, or each may have their own."""

import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.features.textgrid import Interval

Tiers = dict[str, list[Interval]]

NAMES_SPEAKERS = re.compile(r"speakers?([ _-]?(id|name|label|turn)s?)?", re.IGNORECASE)
NAMES_A_PERSON = re.compile(
    r"(speaker|spkr?|talker|participant|subject|s|p)([ _-]?\d+|[ _-][a-z])"
    r"|(interviewer|interviewee|respondent)[ _-]?\d*",
    re.IGNORECASE,
)
NAMES_REMARKS = re.compile(r"(comment|note|noise|event|remark)s?", re.IGNORECASE)
# The Montreal Forced Aligner writes `ann - words`, and ELAN's users `words@ann`.
UNITS = r"(?:word|phone|utterance)s?"
LAYER = re.compile(rf"(.+?)[ _-]+\(?{UNITS}\)?|{UNITS}[ _-]+\(?(.+?)\)?|[^@]+@(.+)", re.IGNORECASE)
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
    tiers = {name: x for name, x in tiers.items() if not NAMES_REMARKS.fullmatch(name)} or tiers
    people: Tiers = defaultdict(list)
    for name, intervals in tiers.items():
        people[_person(name)] += intervals
    are_people = all(
        all(map(NAMES_A_PERSON.fullmatch, (a, b))) or not _coincide(people[a], people[b])
        for a, b in combinations(people, 2)
    )
    of_names = [name for name in tiers if _holds_names(name, tiers[name], is_chosen=bool(tier))]
    plainly = [name for name in of_names if len(tiers) == 1 or NAMES_SPEAKERS.fullmatch(name)]
    # Taking turns with an `Interviewer`, a tier called `Speaker` is a person too.
    if len(plainly) == 1 and not (are_people and any(map(NAMES_A_PERSON.fullmatch, people))):
        return tiers[plainly[0]]
    if are_people:
        return sorted(x._replace(label=name) for name, own in people.items() for x in own)
    if len(named := [name for name in of_names if "speaker" in name.lower()]) != 1:
        raise UserError(ask)
    return tiers[named[0]]


def _person(tier: str) -> str:
    layer = LAYER.fullmatch(tier)
    return "".join(layer.groups("")) if layer else tier


def _holds_names(name: str, intervals: list[Interval], is_chosen: bool) -> bool:
    """Rather than what was said."""
    labels = [interval.label for interval in intervals]
    sentences = sum(len(x.split()) > MOST_WORDS_IN_A_NAME or x[-1] in ".?!,。" for x in labels)
    if sentences > len(labels) / 3 or NAMES_A_PERSON.fullmatch(name):
        return False
    if is_chosen or NAMES_SPEAKERS.fullmatch(name):
        return True
    is_of_speech = HOLDS_SPEECH.fullmatch(name) or LAYER.fullmatch(name)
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
