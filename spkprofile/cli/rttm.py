"""`--write-rttm`: who speaks when, in a form that `--segments` reads back."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spkprofile.audio.read import AUDIO_SUFFIXES
from spkprofile.errors import UserError
from spkprofile.kaldi.streams import created
from spkprofile.profiler.model import Voice
from spkprofile.profiler.segments import stem_of
from spkprofile.profiler.turn_files import Turn, rttm_line


def check_rttm_path(path: Path, others: Sequence[str | Path]) -> None:
    """`--write-rttm *.wav` must not cost the first recording."""
    is_read = path.exists() and any(os.path.exists(x) and path.samefile(x) for x in others)
    if is_read or path.suffix.lower() in AUDIO_SUFFIXES or path.is_dir() or str(path) == "-":
        raise UserError(f"--write-rttm needs a file of its own, such as turns.rttm, not {path}.")
    if not path.parent.is_dir():
        raise UserError(f"--write-rttm {path}: there is no folder {path.parent}.")


def turns_of(name: str, voices: Sequence[Voice]) -> list[Turn]:
    """In time order. A recording's only voice is speaker 1."""
    turns = (
        Turn(name, voice.id.removeprefix(name).removeprefix("#") or "1", *times, voice.channel)
        for voice in voices
        for times in voice.turns
    )
    return sorted(turns, key=lambda turn: turn.start)


@contextmanager
def rttm_writer(path: Path | None, names: Sequence[str]) -> Iterator[Callable[[list[Turn]], None]]:
    """A recording goes by its stem, as scoring tools expect, unless another has the same."""
    if not path:
        yield lambda _: None
        return
    stems = Counter(map(stem_of, names))

    def write(turns: list[Turn]) -> None:
        for turn in turns:
            if stems[stem := stem_of(turn.recording)] == 1:
                turn = turn._replace(recording=stem)
            file.write(rttm_line(turn).encode(errors="surrogateescape"))

    with created(str(path.absolute())) as file:
        yield write
