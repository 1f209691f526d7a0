"""What is wrong with a label table, alone or beside the same target's other one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean

from spkprofile.kaldi.tables import Rows, number_or_nan
from spkprofile.targets import Target


def label_faults(path: Path, rows: Rows, target: Target) -> Iterator[str]:
    for line, key, text in rows:
        if not math.isfinite(number_or_nan(text)):
            yield (
                f"{path} line {line}: {text!r} is not a number. Leave out {key} if its"
                f" {target.name} is unknown."
            )
        elif not target.admits(float(text)):
            yield f"{path} line {line}: {text} ({key}) is outside {target.range}."


def agrees(by_speaker: float, by_utt: float) -> bool:
    """To within the rounding that a speaker's label may have had."""
    return not abs(by_speaker - by_utt) >= (1 if by_speaker.is_integer() else 0.051)


def disagreements(
    paths: tuple[Path, Path], by_speaker: Rows, by_utt: Rows, utt2spk: Mapping[str, str]
) -> Iterator[str]:
    """Where spk2<target> gives neither each utterance's label in utt2<target>, nor their mean."""
    spoken = defaultdict(list)
    for line, utt, text in by_utt:
        spoken[utt2spk.get(utt)].append((line, utt, number_or_nan(text)))
    for speaker_line, speaker, text in by_speaker:
        given, rows = number_or_nan(text), spoken[speaker]
        others = [row for row in rows if not agrees(given, row[2])]
        mean = fmean(value for _, _, value in rows) if others else given
        if others and not (agrees(given, mean) and abs(given - mean) <= 0.5):
            line, utt, value = others[0]
            yield (
                f"{paths[1]} line {line}: {utt} is {value:g}, but {paths[0]} line {speaker_line}"
                f" gives its speaker, {speaker}, as {given:g}. Correct one, or delete a table."
            )
