"""A folder of recordings and a label sheet."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from spkprofile.audio.channels import distinct_channels
from spkprofile.audio.read import stream_audio
from spkprofile.audio.recording import file_entry, open_file
from spkprofile.corpora.corpus import (
    About,
    Corpus,
    corpus_name,
    cut,
    find_files,
    find_recordings,
    phones_within,
    set_phones,
    without_audio_suffix,
)
from spkprofile.corpora.labels import attach_labels, sheets_among
from spkprofile.corpora.matching import (
    Matches,
    check_ids_are_people,
    match_by_file,
    match_by_speaker,
)
from spkprofile.corpora.sessions import match_by_folder, match_by_session, rows_differ
from spkprofile.corpora.sheet import Sheet, SheetOptions, read_sheet, stream_sheet
from spkprofile.errors import UserError
from spkprofile.features.phones import read_textgrid
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.text import read_text, some_of

SETS = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("test", "testing", "tst", "eval", "evaluation"), "test"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
}
CHANNELS = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
SHORTEST_SEGMENT = 0.5  # seconds
MOST_LEFT_OUT = 0.1  # of the recordings that have a row
BLOCK_SECONDS = 30


class TableOptions(NamedTuple):
    """The arguments of `prepare_table` that a user chooses, in its order."""

    labels: Path | None = None
    segment_seconds: float = 0
    channel: int | None = None
    match_by: str = ""


@dataclass(frozen=True)
class Take:
    """One speaker's side of one recording."""

    path: Path  # relative to the corpus
    speaker: str
    channel: int
    seconds: float
    lines: list[int]


def prepare_table(
    root: Path,
    options: SheetOptions,
    labels: Path | None = None,
    segment_seconds: float = 0,
    channel: int | None = None,
    match_by: str = "",
    about: About | None = None,
) -> Corpus:
    if segment_seconds and not SHORTEST_SEGMENT <= segment_seconds < math.inf:
        raise UserError(f"--segment-seconds must be at least {SHORTEST_SEGMENT}, or 0 for no cuts.")
    root = root.absolute()
    corpus = Corpus(about or About(corpus_name(root)))
    files = find_files(root)
    sheet = read_sheet(labels or _only_sheet(root, files, options), options)
    if not (recordings := [path.relative_to(root) for path in find_recordings(files)]):
        raise UserError(f"{root}: no audio files in it or below it.")
    matches = _match(corpus, sheet, recordings, options, match_by)
    takes = _takes(corpus, sheet, root, matches, channel)
    beside = {(without_audio_suffix(str(p.with_suffix(""))), p.suffix.lower()): p for p in files}
    in_segments = bool(segment_seconds) or any(take.channel for take in takes)
    lines = {}
    for take, name, part in zip(takes, _ids(takes), _parts(corpus, sheet, takes), strict=True):
        tables, stem = corpus.sets[part], without_audio_suffix(str(root / take.path))
        tables["wav.scp"][name] = file_entry(root / take.path)
        grid = beside.get((stem, ".textgrid"))
        phones = read_textgrid(grid) if grid else []
        for utt, start, end in cut(name, take.seconds, segment_seconds):
            tables["utt2spk"][utt], lines[utt] = take.speaker, take.lines
            set_phones(tables, utt, phones_within(phones, start, end))
            if in_segments:
                side = f" {take.channel}" if take.channel else ""
                tables["segments"][utt] = f"{name} {start:.4f} {end:.4f}{side}"
        transcript = beside.get((stem, ".lab")) or beside.get((stem, ".txt"))
        _set_text(tables, name, sheet.rows[take.lines[0]].get("text", ""), transcript)
    attach_labels(corpus, sheet, options, lines)
    return corpus


def _only_sheet(root: Path, files: list[Path], options: SheetOptions) -> Path:
    sheets = sheets_among(files)
    sheets = [path for path in sheets if path.parent == root] or sheets
    texts = (path for path in files if path.parent == root and path.suffix.lower() == ".txt")
    sheets = sheets or [path for path in texts if _is_sheet(path, options)]
    if len(sheets) != 1:
        found = some_of([str(path.relative_to(root)) for path in sheets]) or "none"
        raise UserError(
            f"{root}: expected one label sheet (.csv, .tsv or .xlsx), and found {found}."
            " Name it with --labels FILE."
        )
    return sheets[0]


def _is_sheet(path: Path, options: SheetOptions) -> bool:
    try:
        headings = stream_sheet(path, options)[0].headings
    except UserError:
        return False
    return any(target.name in headings for target in options.targets)


def _match(
    corpus: Corpus, sheet: Sheet, recordings: list[Path], options: SheetOptions, match_by: str
) -> Matches:
    role = "file" if "file" in sheet.headings else "speaker"
    names = [target.name for target in options.targets]
    if role == "file":
        matches, rule = match_by_file(sheet, recordings), "its name"
        if not matches and "speaker" in sheet.headings:
            matches, rule = match_by_folder(sheet, recordings), "its folder"
    else:
        matches, rule = match_by_speaker(sheet, recordings, match_by)
        if rows_differ(sheet, matches, names) and (
            found := match_by_session(sheet, options, matches)
        ):
            sheet, matches = found
            rule += f", and by the folder that {sheet.headings['session']!r} names"
    corpus.notes.append(sheet.describe())
    check_ids_are_people(sheet, matches, names)
    used = {line for lines in matches.values() for line in lines}
    spare = [row[role] or f"line {line}" for line, row in sheet.rows.items() if line not in used]
    if not matches:
        raise UserError(
            f"{sheet.path}: no row matches a recording. Its {sheet.headings[role]!r} column has"
            f" {some_of(spare, 3) or 'nothing'}; the recordings are"
            f" {some_of([str(path) for path in recordings], 3)}. A speaker id must be a folder's"
            " name or the start of a file's. Or name a column with --columns 'file=HEADING'. If"
            " a folder such as P01 is speaker 1's, pass --match-by folder."
        )
    corpus.notes.append(f"Matched {len(matches)} of {len(recordings)} recordings, each by {rule}.")
    corpus.count(
        "Left out, recordings with no row", (str(p) for p in recordings if p not in matches)
    )
    corpus.count("Left out, rows with no recording", spare)
    speakers = {sheet.rows[lines[0]].get("speaker", path) for path, lines in matches.items()}
    counts_rows = sheet.headings.get("speaker", "id").casefold() == "id" and role == "file"
    if counts_rows and len(speakers) == len(matches):
        corpus.notes.append(
            "With no column of speakers, each recording counts as a different person. If anyone is"
            " in two, scores will be too good: name it with --columns 'speaker=HEADING'."
        )
    return matches


def _takes(
    corpus: Corpus, sheet: Sheet, root: Path, matches: Matches, channel: int | None
) -> list[Take]:
    takes, left_out = [], []
    problems: list[str] = []
    for path, lines in sorted(matches.items()):
        sides = defaultdict(list)
        for line in lines:
            sides[_channel(sheet, line, channel)].append(line)
        try:
            with open_file(root / path) as recording:
                count, seconds = recording.channels, recording.seconds
            voiced = [0]
            if None in sides and count > 1:
                voiced = distinct_channels(stream_audio(root / path, BLOCK_SECONDS))
            if not seconds:
                raise UserError(f"{root / path}: holds no samples.")
            if len(voiced) > 1:
                raise UserError(
                    f"{root / path}: its channels differ. Say which is the speaker's, in a"
                    " `channel` column (a row for each) or with --channel N."
                )
        except UserError as error:
            left_out.append(str(error))
            continue
        for side, numbers in sides.items():
            where = f"{sheet.path} line {numbers[-1]}"
            own_name = without_audio_suffix(str(path)) + (f"_{side}" if len(sides) > 1 else "")
            names = sorted({sheet.rows[line].get("speaker", own_name) for line in numbers})
            if len(names) > 1 or not names[0]:
                problems.append(f"{where}: {path} needs one speaker, and has {names}.")
            elif count > 1 and (side or 0) >= count:
                problems.append(f"{where}: {path} has no channel {side}. The first is 0.")
            else:
                chosen = voiced[0] if side is None or count == 1 else side
                takes.append(Take(path, _kaldi_id(names[0]), chosen, seconds, numbers))
    refuse(first_few(problems, sheet.path))
    if len(left_out) > max(1, MOST_LEFT_OUT * len(matches)) or not takes:
        heading = f"{len(left_out)} of {len(matches)} recordings cannot be used:"
        raise UserError("\n  ".join([heading, *first_few(left_out, root)]))
    corpus.notes += [f"Left out, {reason}" for reason in first_few(left_out, root)]
    _check_ids_stay_apart(sheet, takes)
    return takes


def _channel(sheet: Sheet, line: int, default: int | None) -> int | None:
    text = sheet.rows[line].get("channel", "").casefold()
    if text and not text.isdecimal() and text not in CHANNELS:
        raise UserError(
            f"{sheet.path} line {line}: channel {text!r} is not left, right or a number from 0."
            " If the column means something else, pass --columns 'channel='."
        )
    return int(text) if text.isdecimal() else CHANNELS.get(text, default)


def _kaldi_id(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", without_audio_suffix(name)))


def _check_ids_stay_apart(sheet: Sheet, takes: list[Take]) -> None:
    """`Ann B` and `ann_b`, or `7` and `007`, are one person misspelt or two who would merge."""
    first: dict[str, tuple[int, str]] = {}
    problems = []
    for take in takes if "speaker" in sheet.headings else []:
        line, name = take.lines[0], sheet.rows[take.lines[0]]["speaker"]
        earlier, spelling = first.setdefault(take.speaker.casefold().lstrip("0"), (line, name))
        if spelling != name:
            problems.append(
                f"{sheet.path} line {line}: speaker {name!r} is nearly {spelling!r} of line"
                f" {earlier}. Spell them the same or, if they are two people, more differently."
            )
    refuse(first_few(dict.fromkeys(problems), sheet.path))


def _ids(takes: list[Take]) -> list[str]:
    """Unique ids that begin with the speaker's, and so sort by speaker as Kaldi needs."""
    speakers = sorted({take.speaker for take in takes})
    joint = "+" if any(b.startswith(a + "-") for a, b in pairwise(speakers)) else "-"
    ids, seen = [], Counter[str]()
    for take in takes:
        rest = re.sub(rf"^{re.escape(take.speaker)}([_.-]+|$)", "", _kaldi_id(take.path.name))
        name = take.speaker + (joint + rest if rest else "")
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name}+{seen[name]}")
    return ids


def _parts(corpus: Corpus, sheet: Sheet, takes: list[Take]) -> list[str]:
    """Each take's set: from the split column, else from folders named train and test."""
    if "split" in sheet.headings:
        words = {n: sheet.rows[n]["split"].casefold() for take in takes for n in take.lines}
        if "train" in map(SETS.get, words.values()):
            strange = (
                f"{sheet.path} line {line}: the split is {word!r}, not train, test or dev."
                for line, word in sorted(words.items())
                if word not in SETS
            )
            refuse(first_few(strange, sheet.path))
            return [SETS[words[take.lines[0]]] for take in takes]
        corpus.notes.append(
            f"No row has `train` under {sheet.headings['split']!r}: it is no split."
        )
    folders = [SETS.get(take.path.parts[0].casefold(), "all") for take in takes]
    return folders if "train" in folders and "all" not in folders else ["all"] * len(takes)


def _set_text(tables: Tables, name: str, text: str, transcript: Path | None) -> None:
    """Only a recording that was left whole has a transcript."""
    if name in tables["utt2spk"]:
        words = (text or (read_text(transcript) if transcript else "")).split()
        if words:
            tables["text"][name] = " ".join(words)
