"""Turns from Kaldi's segments, RTTM and TextGrids, and to RTTM."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spkprofile.errors import UserError
from spkprofile.features.textgrid import is_textgrid, parse_tiers
from spkprofile.kaldi.tables import read_table
from spkprofile.profiler.tiers import speakers_of
from spkprofile.text import read_text

OTHER_RTTM_TYPES = (
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
# Names may hold spaces, so the times are found by the two words that follow them. The channel is
# not used: diarisers write 1, or 0, whichever the speaker is on.
RTTM_LINE = re.compile(
    r"SPEAKER (?P<recording>.+?) \S+ (?P<start>[-+.\d]\S*) (?P<seconds>[-+.\d]\S*)"
    r"(?: [^.\d ]\S*){2} (?P<speaker>.+?)(?: (?:<NA>|NA|[01][.,]\d+)(?: .*)?)?",
    re.IGNORECASE,
)
LONGEST_LINE = 5000


class Turn(NamedTuple):
    recording: str  # empty where it is not stated
    speaker: str
    start: float
    end: float | None  # None for the recording's end
    channel: int | None = None

    def checked(self) -> Turn:
        """Raises ValueError."""
        end = self.start if self.end is None else self.end
        if not 0 <= self.start <= end < math.inf or (self.channel or 0) < 0:
            raise ValueError
        return self


def read_turns(path: Path, tier: str | None) -> list[Turn]:
    text = read_text(path)
    if is_textgrid(text):
        intervals = speakers_of(parse_tiers(text, path), tier, path)
        return [Turn("", label, max(0, start), max(0, end)) for start, end, label in intervals]
    if tier:
        raise UserError(f"{path} is not a TextGrid, so it has no tier {tier!r}.")
    return list(_table_turns(path, text))


def rttm_line(turn: Turn) -> str:
    assert turn.end is not None
    times = f"{(turn.channel or 0) + 1} {turn.start:.3f} {turn.end - turn.start:.3f}"
    return (
        f"SPEAKER {one_word(turn.recording)} {times} <NA> <NA> {one_word(turn.speaker)} <NA> <NA>\n"
    )


def one_word(name: str) -> str:
    return "_".join(name.split())


def _table_turns(path: Path, text: str) -> Iterator[Turn]:
    lines = enumerate(map(str.split, io.StringIO(text, newline=None)), 1)
    rows = [(n, fields) for n, fields in lines if fields and not fields[0].startswith((";;", "#"))]
    is_rttm = any(len(fields) > 5 and fields[0].upper() == "SPEAKER" for _, fields in rows)
    beside = path.with_name("utt2spk")
    utt2spk = read_table(beside) if beside.is_file() and not is_rttm else {}
    for number, fields in rows:
        if is_rttm and fields[0].upper() in OTHER_RTTM_TYPES:
            continue
        try:
            yield (_rttm_turn(fields) if is_rttm else _kaldi_turn(fields, utt2spk)).checked()
        except ValueError:
            form = "SPEAKER RECORDING 1 START DURATION <NA> <NA> NAME"
            form = form if is_rttm else "SEGMENT RECORDING START END [CHANNEL]"
            found = " ".join(fields)[:200]
            raise UserError(
                f"{path} line {number}: expected {form}, but found {found!r}."
            ) from None


def _seconds(text: str) -> float:
    return float(text.replace(",", "."))


def _rttm_turn(fields: list[str]) -> Turn:
    line = " ".join(fields)
    if len(line) > LONGEST_LINE or not (match := RTTM_LINE.fullmatch(line)):
        raise ValueError
    recording, start = match["recording"].removeprefix("<NA>"), _seconds(match["start"])
    return Turn(recording, match["speaker"], start, start + _seconds(match["seconds"]))


def _kaldi_turn(fields: list[str], utt2spk: dict[str, str]) -> Turn:
    segment, recording, start, end, *channel = fields
    return Turn(
        recording,
        utt2spk.get(segment, segment),
        _seconds(start),
        None if _seconds(end) == -1 else _seconds(end),
        int(" ".join(channel)) if channel else None,
    )
