"""`--write-rttm`: who speaks when, in a form that `--segments` reads back."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.kaldi.streams import created
from spkprofile.profiler.model import Voice
from spkprofile.profiler.segments import stem_of
from spkprofile.profiler.turn_files import Turn, rttm_line

RTTM_START = b"SPEAKER "


def check_rttm_path(path: Path, segments: Path | None) -> None:
    """Only an RTTM that is not being read is replaced: `--write-rttm *.wav` costs no recording."""
    is_precious = False
    if path.is_file():
        with open(path, "rb") as file:
            is_precious = file.read(len(RTTM_START)) not in (b"", RTTM_START)
        is_precious |= segments is not None and path.resolve().is_relative_to(segments.resolve())
    if is_precious or path.is_dir() or str(path) == "-":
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
