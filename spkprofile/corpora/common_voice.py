"""Common Voice: volunteers reading in many languages, who give their age in decades."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import (
    About,
    Corpus,
    set_speaker,
    walk,
    without_audio_suffix,
)
from spkprofile.corpora.measures import parse_measure
from spkprofile.corpora.sheet import SheetOptions, stream_sheet
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import Tables
from spkprofile.settings import require
from spkprofile.sexes import parse_sex
from spkprofile.targets import KNOWN_TARGETS, Label, Range

ABOUT = About("common_voice", licence="CC0", credit="Ardila et al. 2020, Mozilla Common Voice")
SHEET, CLIPS = "validated.tsv", "clips"
AGE = KNOWN_TARGETS["age"]
COLUMNS = SheetOptions([AGE], {"speaker": "client_id", "file": "path"}, groups=["locale"])
SUFFIXES = (".mp3", ".wav", ".flac", ".opus", ".ogg", ".mp3.wav")
ID_LENGTH = 16  # of a client id's 128 hexadecimal digits


@dataclass(frozen=True)
class CommonVoiceOptions:
    max_clips: int = 20  # of each speaker; 0 for all
    max_speakers: int = 0  # of each language; 0 for all

    def __post_init__(self) -> None:
        require(self.max_clips >= 0, "--max-clips must not be negative")
        require(self.max_speakers >= 0, "--max-speakers must not be negative")


class Clip(NamedTuple):
    folder: Path
    name: str
    language: str
    sentence: str


@dataclass
class Client:
    """What the rows of one client id say."""

    sexes: Counter[str] = field(default_factory=Counter)
    ages: Counter[Label] = field(default_factory=Counter)
    clips: dict[Label, dict[str, Clip]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def age(self) -> Label:
        return self.ages.most_common(1)[0][0]

    @property
    def language(self) -> str:
        languages = Counter(clip.language for clip in self.clips[self.age].values())
        return languages.most_common(1)[0][0]


def prepare_common_voice(root: Path, options: CommonVoiceOptions | None = None) -> Corpus:
    """From one language's folder, or from any folder above several, of any releases."""
    options, corpus = options or CommonVoiceOptions(), Corpus(ABOUT)
    clients: dict[str, Client] = defaultdict(Client)
    left_out: Counter[str] = Counter()
    folders = list(_language_folders(root))
    for folder in folders:
        for name, sex, age, clip in _labelled_clips(folder, left_out):
            client = clients[name]
            client.ages[age] += 1
            if sex:
                client.sexes[sex] += 1
            if not options.max_clips or len(client.clips[age]) < options.max_clips:
                # Keyed by name, as a later release repeats the clips of an earlier one.
                client.clips[age].setdefault(without_audio_suffix(clip.name), clip)
    if not clients:
        raise UserError(
            f"{root}: no {SHEET} in it or below it has a row with an age, whose clip is in the"
            f" {CLIPS}/ beside it. See egs/common_voice/README.md."
        )
    by_language = defaultdict(list)
    for name in sorted(clients):  # ids are hashes, so the first few are a random sample
        by_language[clients[name].language].append(name)
    tables = corpus.sets["all"]
    kept = [
        n for names in by_language.values() for n in islice(names, options.max_speakers or None)
    ]
    short_ids_differ = len({name[:ID_LENGTH] for name in kept}) == len(kept)
    for name in kept:
        _add_speaker(tables, name[:ID_LENGTH] if short_ids_differ else name, clients[name])
    left_out["beyond --max-clips or --max-speakers, repeated, or of a speaker's other age"] = sum(
        client.ages.total() for client in clients.values()
    ) - len(tables["utt2spk"])
    corpus.about = replace(ABOUT, languages=", ".join(sorted(by_language)))
    corpus.notes.append(
        f"Read {len(folders)} {SHEET}: speaker from 'client_id', age from 'age', sex from 'gender'."
        f" Matched {len(tables['utt2spk'])} clips by 'path', of {len(kept)} speakers of"
        f" {len(by_language)} language(s)."
    )
    corpus.notes += [f"Left out, rows {why}: {count}." for why, count in left_out.items() if count]
    return corpus


def _language_folders(root: Path) -> Iterator[Path]:
    for folder, folders, names in walk(root):
        if SHEET in names:
            folders.clear()
            yield folder


def _labelled_clips(
    folder: Path, left_out: Counter[str]
) -> Iterator[tuple[str, str | None, Label, Clip]]:
    """(client id, sex, age, clip) for each row with an age and a clip. The others are counted."""
    sheet, rows = stream_sheet(folder / SHEET, COLUMNS)
    if "age" not in sheet.headings:
        raise UserError(f"{sheet.path}: has no column 'age'.")
    clips = folder / CLIPS
    present = set(os.listdir(clips)) if clips.is_dir() else set()
    sex_of = cache(parse_sex)
    language = re.sub(r"[-_]v?\d.*", "", folder.resolve().name)  # before there was a column
    for line, row in rows:
        try:
            age = parse_measure(row["age"], AGE)
        except ValueError as error:
            raise UserError(f"{sheet.path} line {line}: {error}") from None
        if age is None or (isinstance(age, Range) and not age.is_closed):
            left_out["with no age"] += 1
        elif not row["speaker"]:
            left_out["with no client id"] += 1
        elif name := _find_clip(row["file"], present):
            clip = Clip(clips, name, row.get("locale") or language, row.get("text", ""))
            yield row["speaker"], sex_of(row.get("sex", "")), age, clip
        else:
            left_out[f"whose clip is not in {CLIPS}/"] += 1


def _find_clip(path: str, present: set[str]) -> str | None:
    """The first releases give no suffix, and users convert the MP3s in place."""
    if (name := path.rpartition("/")[2]) in present:
        return name
    stem = name.removesuffix(".mp3")
    return next((stem + suffix for suffix in SUFFIXES if stem + suffix in present), None)


def _add_speaker(tables: Tables, speaker: str, client: Client) -> None:
    """A speaker has one age, sex and language: those of most of their clips."""
    sex = client.sexes.most_common(1)[0][0] if client.sexes else None
    set_speaker(tables, speaker, sex, {AGE.name: client.age})
    tables["spk2language"][speaker] = client.language
    for stem, clip in client.clips[client.age].items():
        utt = f"{speaker}-{'_'.join(stem.removeprefix('common_voice_').split())}"
        tables["wav.scp"][utt] = file_entry(clip.folder / clip.name)
        tables["utt2spk"][utt], tables["utt2lang"][utt] = speaker, clip.language
        if words := clip.sentence.replace('"', "").split():
            tables["text"][utt] = " ".join(words)
