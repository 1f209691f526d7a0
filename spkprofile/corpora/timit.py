"""TIMIT, in the LDC's layout or any of those that copies have."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import soundfile

from spkprofile.audio.recording import file_entry, open_entry
from spkprofile.corpora.corpus import (
    About,
    Corpus,
    Phone,
    find_files,
    find_recordings,
    set_phones,
    set_speaker,
    without_audio_suffix,
)
from spkprofile.corpora.measures import parse_measure
from spkprofile.corpora.split import draw_test
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import PHONES, Tables, combine
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.targets import KNOWN_TARGETS, midpoint
from spkprofile.text import read_lines, read_text

ABOUT = About(
    "timit",
    licence="LDC User Agreement (the 16-speaker sample: CC BY-NC-SA)",
    languages="American English",
    credit="Garofolo et al. 1993, Linguistic Data Consortium, LDC93S1",
)
SYNTHETIC_MARK = "SYNTHETIC.TXT"  # left by utils/make_timit_like.py
SPHERE_MARK = b"NIST_1A"
RATE = 16_000  # the clock of the .PHN files
SETS = {"TRN": "train", "TST": "test"}
WILLIAMS_VOWELS = {"aa", "ae", "ao", "iy"}
DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Speaker:
    sex: str
    region: str
    part: str  # train or test
    labels: dict[str, float]


def prepare_timit(root: Path, table: Path | None = None) -> Corpus:
    files = find_files(root)
    table = table or next((path for path in files if path.name.lower() == "spkrinfo.txt"), None)
    if not table:
        raise UserError(
            f"{root}: no SPKRINFO.TXT, which has the heights and dates. It is in TIMIT's DOC"
            " folder: pass the folder above that, or name the file with --labels."
        )
    speakers = read_speakers(table)
    recordings = {utt: path for path in find_recordings(files) if (utt := _utt(path, path.name))}
    if not recordings:
        raise UserError(
            f"{root}: no recordings such as TRAIN/DR1/FCJF0/SA1.WAV or dr1-fcjf0/sa1.wav."
        )
    beside = {(_utt(path, path.stem), path.suffix.lower()): path for path in files}
    synthetic = any(path.name == SYNTHETIC_MARK for path in files)
    corpus, strangers = Corpus(About("timit_like", synthetic=True) if synthetic else ABOUT), set()
    for utt, path in recordings.items():
        name = utt.partition("_")[0]
        if not (speaker := speakers.get(name)):
            strangers.add(name)
            continue
        tables = corpus.sets[speaker.part]
        tables["wav.scp"][utt], tables["utt2spk"][utt] = file_entry(path), name
        set_speaker(tables, name, speaker.sex, speaker.labels)
        if phones := beside.get((utt, ".phn")):
            set_phones(tables, utt, _read_phones(phones))
        if text := beside.get((utt, ".txt")):
            tables["text"][utt] = " ".join(read_text(text).split()[2:])
    if not corpus.sets:
        raise UserError(f"{table}: lists none of the speakers under {root}.")
    corpus.count(f"Left out, speakers who are not in {table.name}", strangers)
    if len(corpus.sets) == 1:
        corpus.sets = {"all": combine(corpus.sets)}
    else:
        corpus.about = replace(corpus.about, protocol="the standard split, with all ten sentences")
    return corpus


def williams_protocol(corpus: Corpus) -> Corpus:
    """Speakers with all four vowels in SA1, their sentences with any, and half to train."""
    everyone = combine(corpus.sets)
    vowels = {
        utt: WILLIAMS_VOWELS.intersection(lines.lower().split())
        for utt, lines in everyone[PHONES].items()
    }
    speakers = everyone.spk2utt()
    chosen = [name for name in speakers if vowels.get(f"{name}_SA1") == WILLIAMS_VOWELS]
    if not chosen:
        raise UserError("No speaker has AA, AE, AO and IY in SA1.PHN. Are the .PHN files there?")
    kept: Tables = everyone.subset(u for name in chosen for u in speakers[name] if vowels.get(u))
    train, test = draw_test(kept, chosen, share=0.5)
    protocol = "Williams and Hansen 2013: speakers with AA, AE, AO and IY in SA1; half to train"
    note = f"{len(chosen)} of {len(speakers)} speakers say AA, AE, AO and IY in SA1, and are kept."
    about = replace(corpus.about, protocol=protocol)
    return Corpus(about, {"train": train, "test": test}, [*corpus.notes, note])


def convert_sphere(corpus: Corpus, audio_dir: Path) -> None:
    """Point wav.scp at RIFF copies of the SPHERE files, which Kaldi's programs cannot read."""
    converted = 0
    for entries in (tables["wav.scp"] for tables in corpus.sets.values()):
        for utt, entry in entries.items():
            # Stage 1 names and counts what cannot be read.
            with suppress(UserError), open_entry(entry) as recording:
                if entry.endswith("|") or _is_sphere(entry):
                    audio_dir.mkdir(parents=True, exist_ok=True)
                    samples = recording.read().astype(np.int16)
                    soundfile.write(path := audio_dir / f"{utt}.wav", samples, recording.rate)
                    entries[utt], converted = file_entry(path), converted + 1
    if converted:
        corpus.notes.append(f"{converted} SPHERE files were copied as WAV, which Kaldi can read.")


def _is_sphere(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(SPHERE_MARK)) == SPHERE_MARK


def read_speakers(path: Path) -> dict[str, Speaker]:
    """SPKRINFO.TXT, keyed as the folders are: by sex and initials, such as FCJF0."""
    speakers: dict[str, Speaker] = {}
    problems = []
    for number, line in read_lines(path):
        if line.startswith(";"):
            continue
        try:
            name, speaker = _parse_speaker(line.upper().split())
            if speakers.setdefault(name, speaker) != speaker:
                raise ValueError(f"{name} is given twice, differently.")
        except ValueError as error:
            problems.append(f"{path} line {number}: {error}")
    refuse(first_few(problems, path))
    return speakers


def _parse_speaker(fields: list[str]) -> tuple[str, Speaker]:
    if len(fields) < 7 or fields[1] not in ("M", "F") or fields[3] not in SETS:
        raise ValueError(
            "expected ID Sex DR Use RecDate BirthDate Ht, as in"
            f" `ABC0 M 6 TRN 03/03/86 06/17/60 5'11\"`, but found {' '.join(fields)!r}."
        )
    initials, sex, region, use, recorded, born, height = fields[:7]
    labels = {"height": parse_measure(height, KNOWN_TARGETS["height"]), "age": None}
    if "?" not in recorded + born:
        labels["age"] = (_date(recorded) - _date(born)).days / DAYS_A_YEAR
    known = {target: midpoint(value) for target, value in labels.items() if value is not None}
    return sex + initials, Speaker(sex.lower(), region, SETS[use], known)


def _date(text: str) -> date:
    try:
        month, day, year = map(int, text.split("/"))
        # Not strptime, which puts the year 60 in 2060.
        return date(year + 1900 if year < 100 else year, month, day)
    except ValueError, OverflowError:
        raise ValueError(f"{text!r} is not a date of the form MM/DD/YY, or ??/??/??.") from None


def _utt(path: Path, name: str) -> str | None:
    """FCJF0_SA1, for SA1 in a folder such as FCJF0 or dr1-fcjf0."""
    place = f"{path.parent.name}/{without_audio_suffix(name)}".upper()
    found = re.fullmatch(r"(?:DR\d[-_])?([MF][A-Z]{3}\d)/(S[AIX]\d+)", place)
    return f"{found[1]}_{found[2]}" if found else None


def _read_phones(path: Path) -> list[Phone]:
    phones = []
    for number, line in read_lines(path):
        if not (found := re.fullmatch(r"(\d+)\s+(\d+)\s+(\S+)", line)):
            raise UserError(f"{path} line {number}: expected two sample numbers and a phone.")
        phones.append((int(found[1]) / RATE, int(found[2]) / RATE, found[3]))
    return phones
