"""EARS: studio speech in many styles, with each speaker's age, height and weight as ranges."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spkprofile.audio.read import audio_info
from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import About, Corpus, cut, find_files, find_recordings
from spkprofile.corpora.labels import attach_labels
from spkprofile.corpora.sheet import AS_PUBLISHED, Sheet
from spkprofile.errors import UserError
from spkprofile.settings import require
from spkprofile.text import read_text, some_of

ABOUT = About(
    "ears",
    licence="CC BY-NC 4.0",
    languages="English",
    credit="Richter et al. 2024, facebookresearch/ears_dataset",
)
SPEAKER_TABLE, TRANSCRIPTS = "speaker_statistics.json", "transcripts.json"
FIELDS = {"sex": "gender", "age": "age", "height": "height", "weight": "weight"}
# rainbow_01_whisper, emo_anger_sentences, freeform_speech_01. The other files are not speech.
STYLE = re.compile(r"(?:rainbow|sentences)_\d+_([a-z]+)|emo_([a-z]+)_[a-z]+|(freeform)_speech_\d+")
LONGEST_WHOLE, SEGMENT_SECONDS = 30.0, 10.0  # a monologue lasts minutes


@dataclass(frozen=True)
class EarsOptions:
    styles: tuple[str, ...] = ("regular", "freeform", "neutral")  # or `all`

    def __post_init__(self) -> None:
        require(bool(self.styles), "--styles must name at least one")


def prepare_ears(root: Path, options: EarsOptions, labels: Path | None = None) -> Corpus:
    files = find_files(root)
    named = {path.name: path for path in files}
    if not (labels := labels or named.get(SPEAKER_TABLE)):
        raise UserError(
            f"{root}: no {SPEAKER_TABLE}, which has the labels. It is in EARS's repository, not"
            " in its archives: put it here, or name it with --labels."
        )
    sheet = _speaker_sheet(labels)
    line_of = {row["speaker"]: line for line, row in sheet.rows.items()}
    texts = _read_json(named[TRANSCRIPTS]) if TRANSCRIPTS in named else {}
    corpus = Corpus(ABOUT, notes=[sheet.describe()])
    recordings = _in_styles(corpus, root, find_recordings(files), options.styles)
    tables, lines = corpus.sets["all"], {}
    for path in (path for path in recordings if path.parent.name in line_of):
        speaker, name = path.parent.name, f"{path.parent.name}-{path.stem}"
        tables["wav.scp"][name], pieces = file_entry(path), [(name, 0.0, -1.0)]
        with suppress(UserError):  # stage 1 names and counts what cannot be read
            if (seconds := audio_info(file_entry(path)).seconds) > LONGEST_WHOLE:
                pieces = cut(name, seconds, SEGMENT_SECONDS)
        for utt, start, end in pieces:
            tables["utt2spk"][utt], lines[utt] = speaker, [line_of[speaker]]
            tables["segments"][utt] = f"{name} {start:g} {end:g}"
        if name in lines and (words := str(texts.get(path.stem, "")).split()):
            tables["text"][name] = " ".join(words)
    if not lines:
        raise UserError(f"{labels}: lists none of the speakers under {root}.")
    if tables["utt2spk"].keys() == tables["wav.scp"].keys():
        del tables["segments"]
    heard = {path.parent.name for path in recordings}
    corpus.count(f"Left out, speakers who are not in {labels.name}", heard - line_of.keys())
    corpus.count("Left out, listed speakers with no recording", line_of.keys() - heard)
    attach_labels(corpus, sheet, AS_PUBLISHED, lines)
    return corpus


def _in_styles(
    corpus: Corpus, root: Path, recordings: list[Path], styles: Collection[str]
) -> list[Path]:
    style_of = {
        path: "".join(found.groups(""))
        for path in recordings
        if re.fullmatch(r"p\d{3}", path.parent.name) and (found := STYLE.fullmatch(path.stem))
    }
    if not style_of:
        raise UserError(f"{root}: no recordings such as p001/rainbow_01_regular.wav.")
    present = sorted(set(style_of.values()))
    chosen = [path for path, style in style_of.items() if style in styles or "all" in styles]
    absent = sorted(set(styles) - {"all", *present, *EarsOptions().styles})
    if absent or not chosen:
        raise UserError(
            f"--styles: no recording is {some_of(absent or list(styles))}. Choose all, or from"
            f" {', '.join(present)}."
        )
    corpus.notes.append(
        f"Matched {len(chosen)} of {len(recordings)} recordings, each by the name of its folder."
        f" Their styles: {', '.join(sorted({style_of[path] for path in chosen}))}."
    )
    return chosen


def _read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path} line {error.lineno}: not JSON ({error.msg}).") from None
    if not isinstance(found, dict):
        raise UserError(f"{path}: not EARS's table, which is one object.")
    return found


def _speaker_sheet(path: Path) -> Sheet:
    """A row a speaker, under the line where their entry starts."""
    sheet, text, line = Sheet(path, {"speaker": "keys", **FIELDS}, [], {}), read_text(path), 0
    for speaker, entry in _read_json(path).items():
        if not isinstance(entry, dict):
            raise UserError(f"{path}: expected age, gender, height and weight under {speaker}.")
        line = max(line + 1, text.count("\n", 0, max(0, text.find(f'"{speaker}"'))) + 1)
        cells = {role: str(entry.get(field) or "") for role, field in FIELDS.items()}
        sheet.rows[line] = {"speaker": speaker, **cells}
    return sheet
