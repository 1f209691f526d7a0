"""NISP: speakers of five Indian languages and English, with body measures and its own split."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import About, Corpus, find_files, find_recordings
from spkprofile.corpora.labels import attach_labels
from spkprofile.corpora.sheet import AS_PUBLISHED, read_sheet
from spkprofile.errors import UserError
from spkprofile.text import read_lines, some_of

ABOUT = About(
    "nisp",
    licence="CC BY 4.0",
    languages="Hindi, Kannada, Malayalam, Tamil, Telugu, Indian English",
    credit="Kalluri et al. 2021, iiscleap/NISP-Dataset",
    protocol="the corpus's own split",
)
SPEAKER_TABLE = "total_spkrinfo.list"
SPLIT_LISTS = {"train": "train_spkrID", "test": "test_spkrID"}
SPEAKER = r"[A-Z][a-z]{2}_\d{4}"
OPTIONS = replace(AS_PUBLISHED, units={"height": "cm", "shoulder": "cm", "waist": "cm"})


def prepare_nisp(root: Path) -> Corpus:
    files = find_files(root)
    named = {path.name: path for path in files}
    if missing := [name for name in (SPEAKER_TABLE, *SPLIT_LISTS.values()) if name not in named]:
        raise UserError(f"{root}: lacks NISP's {', '.join(missing)}.")
    recordings = [path for path in find_recordings(files) if re.match(SPEAKER + "_", path.name)]
    corpus = Corpus(ABOUT)
    advice = _unpacking_advice(files, recordings)
    if not recordings:
        raise UserError(advice or f"{root}: no recordings such as Hin_0001_Eng_f_0000.wav.")
    corpus.notes += [advice] if advice else []
    sheet = read_sheet(named[SPEAKER_TABLE], OPTIONS)
    corpus.notes.append(sheet.describe())
    rows = defaultdict(list)
    for line, row in sheet.rows.items():
        rows[row["speaker"]].append(line)
    listed = {part: _read_split(named[name]) for part, name in SPLIT_LISTS.items()}
    lines, heard = {}, set()
    for path in recordings:
        utt, speaker = "_".join(path.stem.split()), "_".join(path.stem.split("_")[:2])
        heard.add(speaker)
        for part in (part for part in listed if speaker in listed[part]):
            tables = corpus.sets[part]
            tables["wav.scp"][utt], tables["utt2spk"][utt] = file_entry(path), speaker
            lines[utt] = rows[speaker]
    corpus.notes.append(f"Matched {len(lines)} recordings, each by the start of its name.")
    in_a_list = listed["train"] | listed["test"]
    corpus.count("Left out, speakers in neither split list", heard - in_a_list)
    corpus.count("Left out, listed speakers with no recording", in_a_list - heard)
    attach_labels(corpus, sheet, OPTIONS, lines)
    return corpus


def _read_split(path: Path) -> set[str]:
    speakers = set()
    for number, line in read_lines(path):
        if not (found := re.fullmatch(rf"({SPEAKER})(_+[A-Z]+)?", line)):
            raise UserError(f"{path} line {number}: expected the like of Hin_0002___TRN: {line!r}.")
        speakers.add(found[1])
    return speakers


def _unpacking_advice(files: list[Path], recordings: list[Path]) -> str:
    unpacked = {
        folder for path in {path.parent for path in recordings} for folder in (path, *path.parents)
    }
    packed = {
        str(path.parent / found[1])
        for path in files
        if path.parent not in unpacked
        and (found := re.match(r"(.+?\.(tar|tgz|gz))(\.|$)", path.name))
    }
    if not packed:
        return ""
    return (
        f"Still packed: {some_of(sorted(packed), 10)}. In each folder, join the parts and unpack"
        " them: `cat NAME.tar* | gzip -dc | gzip -dcf | tar x` (some are compressed twice)."
    )
