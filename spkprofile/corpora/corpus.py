"""What every preparation builds: data directories, a description and notes for the user."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from spkprofile.audio.read import AUDIO_SUFFIXES
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import PHONES, Tables
from spkprofile.kaldi.tables import write_table
from spkprofile.settings import format_value
from spkprofile.text import some_of

Phone = tuple[float, float, str]  # start and end in seconds, label
LOSSLESS_FIRST = (".wav", ".sph", ".flac")


@dataclass(frozen=True)
class About:
    """For the report and the model card."""

    name: str
    synthetic: bool = False
    licence: str = ""
    languages: str = ""
    credit: str = ""
    protocol: str = ""


@dataclass
class Corpus:
    about: About
    sets: dict[str, Tables] = field(default_factory=lambda: defaultdict(Tables))
    """`train` and `test`, or `all` to have test speakers drawn."""
    notes: list[str] = field(default_factory=list)

    def count(self, what: str, names: Iterable[str]) -> None:
        """Note how many there are of something, if any, with examples."""
        if names := sorted(names):
            self.notes.append(f"{what}: {len(names)} ({some_of(names)}).")

    def write(self, out: Path) -> None:
        """Write the data directories and print the notes."""
        for name, tables in self.sets.items():
            tables.write(out / name)
        about = asdict(self.about).items()
        write_table(
            out / "corpus", {key: format_value(value) for key, value in about if value != ""}
        )
        for note in self.notes:
            print(note)


def set_speaker(tables: Tables, speaker: str, sex: str | None, labels: Mapping[str, float]) -> None:
    if sex:
        tables["spk2gender"][speaker] = sex
    for target, value in labels.items():
        tables[f"spk2{target}"][speaker] = f"{value:.7g}"


def set_phones(tables: Tables, utt: str, phones: Iterable[Phone]) -> None:
    lines = [f"1 {a:.4f} {b - a:.4f} {'_'.join(label.split())}" for a, b, label in phones]
    if lines:
        tables[PHONES][utt] = "\n".join(lines)


def phones_within(phones: Sequence[Phone], start: float, end: float) -> list[Phone]:
    """Of phones in time order, those whose middle is in a segment, on the segment's clock."""
    first, last = (bisect_left(phones, 2 * t, key=lambda p: p[0] + p[1]) for t in (start, end))
    return [
        (max(a, start) - start, min(b, end) - start, label) for a, b, label in phones[first:last]
    ]


def find_files(root: Path) -> list[Path]:
    """Every file under a corpus, through links, except hidden ones and a recipe's outputs."""
    if not root.is_dir():
        raise UserError(f"{root}: no such directory. Pass the corpus's directory with --corpus.")
    files: list[Path] = []
    seen: set[str] = set()
    for folder, folders, names in os.walk(root.absolute(), followlinks=True):
        real = os.path.realpath(folder)
        is_work_dir = bool(seen) and ".lock" in names
        if real in seen or is_work_dir:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    return files


def without_audio_suffix(name: str) -> str:
    """`SA1` for both `SA1.WAV` and `SA1.WAV.wav`."""
    stem, suffix = os.path.splitext(name)
    return without_audio_suffix(stem) if suffix.lower() in AUDIO_SUFFIXES else name


def find_recordings(files: Iterable[Path]) -> list[Path]:
    """The audio files, with one of each that is there in several formats."""
    versions = defaultdict(list)
    for path in files:
        if path.suffix.lower() in AUDIO_SUFFIXES:
            versions[without_audio_suffix(str(path))].append(path)
    return [min(paths, key=_preference) for paths in versions.values()]


def _preference(path: Path) -> tuple[int, int]:
    # A converted copy (SA1.WAV.wav) comes first: the original may be shorten-compressed.
    order = (*LOSSLESS_FIRST, path.suffix.lower())
    return order.index(path.suffix.lower()), -len(path.name)
