"""VoxCeleb: interviews from YouTube, with HeightCeleb's heights and ages from the user's table."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import (
    About,
    Corpus,
    find_files,
    find_recordings,
    set_speaker,
    without_audio_suffix,
)
from spkprofile.corpora.labels import read_column
from spkprofile.corpora.plausibility import doubts
from spkprofile.corpora.sheet import Row, Sheet, SheetOptions, read_sheet
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import combine
from spkprofile.kaldi.tables import read_rows
from spkprofile.kaldi.validate import refuse
from spkprofile.settings import require
from spkprofile.targets import KNOWN_TARGETS, Label

ABOUT = About(
    "voxceleb",
    licence="VoxCeleb's own terms; HeightCeleb: CC BY 4.0",
    languages="mostly English",
    credit="Nagrani et al. 2017; heights by Kacprzak and Kowalczyk 2024, stachu86/HeightCeleb",
)
HEIGHTS, METADATA = "height_celeb.csv", ("vox1_meta.csv", "vox2_meta.csv")
SPEAKER = re.compile(r"id\d{5}")
HEADINGS = {"speaker": "voxceleb1id voxceleb2id voxcelebid", "file": "segment segmentid"}
SETS = {"train": "train", "dev": "train", "test": "test"}  # VoxCeleb trains on its `dev`


@dataclass(frozen=True)
class VoxCelebOptions:
    max_clips: int = 20  # of each speaker, from as many videos as there are; 0 for all

    def __post_init__(self) -> None:
        require(self.max_clips >= 0, "--max-clips must not be negative")


class Clip(NamedTuple):
    speaker: str
    video: str
    segment: str
    path: Path

    def label_in(self, table: dict[str, Label]) -> Label | None:
        """By its segment, else its video, else its speaker."""
        names = (self[:3], self[:2], self[1:2], self[:1])
        return next((table[key] for name in names if (key := _key(name)) in table), None)


def prepare_voxceleb(
    root: Path,
    options: VoxCelebOptions,
    sheets: SheetOptions,
    labels: Path | None = None,
    ages: Path | None = None,
) -> Corpus:
    files, corpus = find_files(root), Corpus(ABOUT)
    named = {path.name: path for path in files if path.suffix == ".csv"}
    if not (labels := labels or named.get(HEIGHTS)) and not ages:
        raise UserError(
            f"{root}: no {HEIGHTS}, and VoxCeleb has no labels of its own. Put it here or name it"
            " with --labels, or name a table of ages with --ages."
        )
    sheets = replace(sheets, headings=HEADINGS)
    published = replace(sheets, targets=[KNOWN_TARGETS["height"]], columns={}, accept=("height",))
    speakers: dict[str, Row] = defaultdict(dict)
    heights: dict[str, Label] = {}
    for path in filter(None, [*map(named.get, METADATA), labels]):
        sheet = _read_sheet(corpus, path, published)
        for row in sheet.rows.values():
            speakers[_key([row.get("speaker", "")])] |= row
        if path == labels:
            heights = _labels(corpus, path, _cells(sheet, "height"), "height", sheet, published)
    years = _read_ages(corpus, ages, sheets) if ages else {}
    clips = _clips(root, files)
    by_speaker = all(SPEAKER.fullmatch(key) for key in years)
    for speaker, own in clips.items():
        own = [clip for clip in own if speaker in heights or clip.label_in(years) is not None]
        if not own:
            continue
        row = speakers[speaker]
        tables = corpus.sets[_set_of(speaker, row)]
        height = {"height": heights[speaker]} if speaker in heights else {}
        set_speaker(tables, speaker, row.get("sex"), height)
        for group in filter(row.get, sheets.groups):  # such as nationality
            tables[f"spk2{group}"][speaker] = row[group]
        for clip in _spread(own, years, options.max_clips):
            utt = "_".join("-".join(clip[:3]).split())
            tables["wav.scp"][utt], tables["utt2spk"][utt] = file_entry(clip.path), speaker
            if (age := clip.label_in(years)) is not None:
                tables.set_label(*(("spk2age", speaker) if by_speaker else ("utt2age", utt)), age)
    if not corpus.sets:
        raise UserError(f"{ages or labels}: names none of the speakers or videos under {root}.")
    everyone = combine(corpus.sets)
    if ages and not everyone.labelled("age"):
        raise UserError(f"{ages}: names no speaker, video or segment under {root}.")
    corpus.notes.append(
        f"Matched {len(everyone['utt2spk'])} of {sum(map(len, clips.values()))} recordings, each by"
        " its path, SPEAKER/VIDEO/SEGMENT. The rest have no label, or are beyond --max-clips."
    )
    corpus.count("Left out, speakers with no label", clips.keys() - everyone.spk2utt().keys())
    corpus.count("Left out, listed speakers with no recording", heights.keys() - clips.keys())
    if len(corpus.sets) == 1:
        corpus.sets = {"all": everyone}
    else:
        corpus.about = replace(ABOUT, protocol="VoxCeleb's own split, as HeightCeleb has it")
    return corpus


def _set_of(speaker: str, row: Row) -> str:
    word = row.get("split") or "train"
    if word.casefold() not in SETS:
        raise UserError(f"The split of {speaker} is {word!r}, not train or test.")
    return SETS[word.casefold()]


def _key(parts: Iterable[str]) -> str:
    """The same for `id10001-1zcIwhmdeo4-00001` and `wav/id10001/1zcIwhmdeo4/1.wav`."""
    key = re.sub(r"[\\/_-]", "/", without_audio_suffix("/".join(filter(None, parts))))
    starts = [found.start() for found in SPEAKER.finditer(key)]
    return re.sub(r"/0+(\d+)$", r"/\1", key[max(starts, default=0) :]).removesuffix("/")


def _clips(root: Path, files: list[Path]) -> dict[str, list[Clip]]:
    """By speaker. Of a clip that is there as both M4A and WAV, the WAV."""
    paths = {
        "/".join(path.parts[-3:]): path for path in files if SPEAKER.fullmatch(path.parts[-3:][0])
    }
    clips = defaultdict(list)
    for name in sorted(find_recordings(paths)):
        speaker, video, segment = without_audio_suffix(name).split("/")
        clips[speaker].append(Clip(speaker, video, segment, paths[name]))
    if not clips:
        raise UserError(f"{root}: no recordings such as id10001/1zcIwhmdeo4/00001.wav or .m4a.")
    return clips


def _spread(clips: list[Clip], ages: dict[str, Label], most: int) -> Iterable[Clip]:
    """From each video in turn, those with an age first."""
    videos = defaultdict(list)
    for clip in clips:
        videos[clip.video].append(clip)
    turns = filter(None, chain.from_iterable(zip_longest(*videos.values())))
    return islice(sorted(turns, key=lambda clip: clip.label_in(ages) is None), most or None)


def _read_sheet(corpus: Corpus, path: Path, options: SheetOptions) -> Sheet:
    sheet = read_sheet(path, options)
    corpus.notes.append(sheet.describe())
    return sheet


def _cells(sheet: Sheet, target: str) -> list[tuple[int, str, str]]:
    if target not in sheet.headings:
        raise UserError(f"{sheet.path}: has no column for {target}.")
    roles = ("speaker", "session", "file")
    keys = {line: _key(row.get(role, "") for role in roles) for line, row in sheet.rows.items()}
    return [(line, key, sheet.rows[line][target]) for line, key in keys.items() if key]


def _read_ages(corpus: Corpus, path: Path, options: SheetOptions) -> dict[str, Label]:
    """From a sheet, or from a table with no header such as AgeVoxCeleb's utt2age."""
    options = replace(options, targets=[KNOWN_TARGETS["age"]])
    rows = [] if path.suffix.lower() == ".xlsx" else read_rows(path)
    if rows and SPEAKER.search(rows[0][1]):
        corpus.notes.append(f"{path.name} has {len(rows)} rows: an id and an age.")
        split = ((n, re.split(r"[\s,;]+", f"{key} {age}", maxsplit=1)) for n, key, age in rows)
        cells = [(line, _key([key]), age.strip()) for line, (key, age) in split]
        return _labels(corpus, path, cells, "age", None, options)
    sheet = _read_sheet(corpus, path, options)
    return _labels(corpus, path, _cells(sheet, "age"), "age", sheet, options)


def _labels(
    corpus: Corpus,
    path: Path,
    cells: list[tuple[int, str, str]],
    target: str,
    sheet: Sheet | None,
    options: SheetOptions,
) -> dict[str, Label]:
    problems: list[str] = []
    unit = (sheet or options).units.get(target)
    column = read_column(corpus, path, cells, KNOWN_TARGETS[target], unit, options, problems)
    refuse(problems + doubts({target: column}, options.accept))
    return dict(column.labels)
