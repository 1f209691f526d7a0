"""What every preparation builds: data directories, a description and notes for the user."""

import math
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from spkprofile.audio.read import AUDIO_SUFFIXES
from spkprofile.corpora.measures import parse_measure
from spkprofile.corpora.split import FOLDS_FILE, FoldOptions
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import PHONES, Tables
from spkprofile.kaldi.tables import write_table
from spkprofile.settings import format_value, write_settings
from spkprofile.sexes import parse_sex
from spkprofile.targets import KNOWN_TARGETS, Label, Target
from spkprofile.text import some_of

Phone = tuple[float, float, str]  # start and end in seconds, label
PLAIN_NAMES = ("data", "train", "all", "wav", "wavs", "audio", "recordings", "s5", "v1", "v2")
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
    folds: FoldOptions | None = None
    """If the usual ones do not suit. The user's --folds and --group-by come first."""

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
        if self.folds:
            write_settings(out / FOLDS_FILE, self.folds)
        for note in self.notes:
            print(note)


def set_speaker(
    tables: Tables, speaker: str, sex: str | None, labels: Mapping[str, Label | str]
) -> None:
    """A label is a number, a range (low, high), or text as a sheet may have it: `20-29`."""
    if sex := parse_sex(sex or ""):
        tables["spk2gender"][speaker] = sex
    for name, given in labels.items():
        target = KNOWN_TARGETS.get(name, Target(name))
        try:
            label = parse_measure(given, target) if isinstance(given, str) else given
        except ValueError as error:
            raise UserError(f"Speaker {speaker}: {error}") from None
        if label is not None:
            tables.set_label(f"spk2{name}", speaker, label)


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


def cut(name: str, seconds: float, size: float) -> list[tuple[str, float, float]]:
    """(id, start, end) of each piece. A remainder under half a piece is dropped."""
    count = math.floor(seconds / size + 0.5) if size else 0
    if not size or seconds <= size:
        return [(name, 0, seconds)]
    return [(f"{name}+{k:04d}", k * size, min(seconds, (k + 1) * size)) for k in range(count)]


def corpus_name(root: Path) -> str:
    """Its folder's or, where that is the like of `data`, the nearest above that says more."""
    names = (name for name in reversed(root.resolve().parts[1:]) if name.lower() not in PLAIN_NAMES)
    return next(names, root.resolve().name)


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As os.walk, sorted and through links, without what is hidden and a recipe's outputs."""
    if not root.is_dir():
        raise UserError(f"{root}: no such directory. Pass the corpus's directory with --corpus.")
    seen: set[str] = set()
    for folder, folders, names in os.walk(root.absolute(), followlinks=True):
        real = os.path.realpath(folder)
        is_work_dir = bool(seen) and ".lock" in names
        if real in seen or is_work_dir:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield Path(folder), folders, sorted(n for n in names if not n.startswith((".", "~$")))


def find_files(root: Path) -> list[Path]:
    return [folder / name for folder, _, names in walk(root) for name in names]


def without_audio_suffix(name: str) -> str:
    """`SA1` for both `SA1.WAV` and `SA1.WAV.wav`."""
    stem, suffix = os.path.splitext(name)
    return without_audio_suffix(stem) if suffix.lower() in AUDIO_SUFFIXES else name


def find_recordings[File: (Path, str)](files: Iterable[File]) -> list[File]:
    """The audio files, with one of each that is there in several formats."""
    best: dict[str, File] = {}
    for path in files:
        if (stem := without_audio_suffix(str(path))) != str(path):
            best[stem] = min(best[stem], path, key=_preference) if stem in best else path
    return list(best.values())


def _preference(path: Path | str) -> tuple[int, int]:
    # A converted copy (SA1.WAV.wav) comes first: the original may be shorten-compressed.
    suffix = os.path.splitext(path)[1].lower()
    return (*LOSSLESS_FIRST, suffix).index(suffix), -len(str(path))
