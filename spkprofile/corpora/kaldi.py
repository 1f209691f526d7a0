"""Data directories that Kaldi made. They are read, and never written to."""

import math
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from spkprofile.audio.recording import file_entry
from spkprofile.corpora.corpus import About, Corpus, phones_within, set_phones
from spkprofile.corpora.labels import NameIndex, attach_labels, parse_sexes, sheets_among
from spkprofile.corpora.measures import parse_column
from spkprofile.corpora.sheet import SheetOptions, read_sheet
from spkprofile.corpora.survey import sample_recordings
from spkprofile.errors import UserError
from spkprofile.features.phones import read_ctm
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.edit import PHONES, Tables, key_kind
from spkprofile.kaldi.tables import read_rows, read_table
from spkprofile.kaldi.validate import check_data_dir, first_few, refuse
from spkprofile.text import some_of

AUDIO_TABLES = ("wav.scp", "segments")


def prepare_kaldi(root: Path, options: SheetOptions, labels: Path | None = None) -> Corpus:
    """From `root` itself, or root/train and root/test.

    `labels` is a sheet, a label table or a folder of label tables; by default, those in `root`.
    """
    folders = {part: root / part for part in ("train", "test") if (root / part).is_dir()}
    if (root / "utt2spk").exists():
        folders = {"all": root}
    elif "train" not in folders:
        raise UserError(f"{root}: expected a data directory (with utt2spk), or train/ and test/.")
    corpus = Corpus(About(root.resolve().name))
    if labels and not labels.exists():
        raise UserError(f"{labels}: no such file or directory.")
    add_data_dirs(corpus, folders, options, labels or root)
    return corpus


def add_data_dirs(
    corpus: Corpus, folders: dict[str, Path], options: SheetOptions, labels: Path
) -> None:
    """Add each directory to `corpus` as a set, with absolute paths and clean labels."""
    names = ["gender", *(target.name for target in options.targets)]
    label_tables = [f"{level}2{name}" for name in names for level in ("spk", "utt")]
    label_tables.remove("utt2gender")  # sex is read by speaker only
    problems = [
        problem
        for folder in folders.values()
        for problem in check_data_dir(folder, tidy=False, ignore=[*label_tables, PHONES])
    ]
    shared = sorted(labels.iterdir()) if labels.is_dir() else [labels]
    read = {}
    for part, folder in folders.items():
        paths = {path.name: path for path in [*shared, *sorted(folder.iterdir())]}
        read[part] = {
            name: _read_labels(corpus, paths[name], options, problems)
            for name in label_tables
            if name in paths
        }
    refuse(list(dict.fromkeys(problems)))
    for part, folder in folders.items():
        tables = corpus.sets[part] = Tables.read(folder, ignore=[*label_tables, PHONES])
        tables.update(read[part])
        _make_absolute(tables, folder)
        _add_phones(corpus, tables, folder)
        _drop_lost_audio(corpus, tables, folder)
    sheets = sheets_among(shared) if labels.is_dir() else [labels] * (not key_kind(labels.name))
    if len(sheets) == 1 and (labels.is_file() or not any(map(_has_measures, read.values()))):
        _label_from_sheet(corpus, sheets[0], options)
    for part in folders:
        copies = Copies(corpus.sets[part])
        for name in names:
            copies.share(corpus.sets[part], name)
        corpus.sets[part] = corpus.sets[part].subset(corpus.sets[part]["utt2spk"])


def _has_measures(tables: dict[str, dict[str, str]]) -> bool:
    return any(not name.endswith("2gender") for name in tables)


def _read_labels(
    corpus: Corpus, path: Path, options: SheetOptions, problems: list[str]
) -> dict[str, str]:
    """A label table in any spelling that a sheet may have."""
    rows = read_rows(path)
    cells = {line: value for line, _, value in rows}
    target = next((t for t in options.targets if t.name == path.name[len("spk2") :]), None)
    if target:
        numbers, faults = parse_column(cells, target, options.units.get(target.name), str(path))
        problems += faults
        values = {line: f"{number:.7g}" for line, number in numbers.items()}
    else:
        values = parse_sexes(corpus, cells)
    first: dict[str, int] = {}
    clashes = [
        f"{path} line {line}: {key} is {cells[line]!r} here and {cells[at]!r} on line {at}."
        for line, key, _ in rows
        if line in values and values[at := first.setdefault(key, line)] != values[line]
    ]
    problems += first_few(clashes, path)
    return {key: values[line] for key, line in first.items()}


def _label_from_sheet(corpus: Corpus, path: Path, options: SheetOptions) -> None:
    """Rows name utterances or recordings, or else speakers."""
    sheet = read_sheet(path, options)
    corpus.notes.append(sheet.describe())
    for role in (role for role in ("file", "speaker") if role in sheet.headings):
        index = NameIndex((row[role], line) for line, row in sheet.rows.items() if row[role])
        lines = {}
        for tables in corpus.sets.values():
            copies = Copies(tables)
            for utt, speaker in tables["utt2spk"].items():
                recording = tables["segments"].get(utt, utt).split()[0]
                names = [utt, copies.source[utt], recording]
                names = names if role == "file" else [speaker, copies.person[speaker]]
                if found := next(filter(None, map(index.find, names)), None):
                    lines[utt] = found
        if lines:
            used = {line for numbers in lines.values() for line in numbers}
            spare = (row[role] for line, row in sheet.rows.items() if line not in used)
            corpus.count("Left out, rows that match no id", spare)
            attach_labels(corpus, sheet, options.targets, lines)
            return
    speakers = [speaker for tables in corpus.sets.values() for speaker in tables.spk2utt()]
    raise UserError(f"{path}: no row matches an utterance, or a speaker ({some_of(speakers, 3)}).")


def _make_absolute(tables: Tables, folder: Path) -> None:
    """Relative paths start from the recipe directory, which is somewhere above the data."""
    above = (place for f in (folder.absolute(), folder.resolve()) for place in (f, *f.parents))
    roots = list(dict.fromkeys([*above, Path.cwd()]))
    for name in (name for name in tables if name.endswith(".scp")):
        for key, entry in tables[name].items():
            if entry.endswith("|"):
                words = (word.rpartition("=")[2] for word in re.findall(r"[^\s'\"|]+", entry))
                files = (re.sub(r"^(ark|scp)[\w,]*:|:\d+$", "", word) for word in words)
                if root := _root_of(files, roots):
                    tables[name][key] = f"cd {shlex.quote(str(root))} && {entry}"
            elif root := _root_of([re.sub(r":\d+(\[.*\])?$", "", entry)], roots):
                is_file = name == "wav.scp" and os.path.isfile(root / entry)
                tables[name][key] = file_entry(root / entry) if is_file else f"{root}/{entry}"


def _root_of(files: Iterable[str], roots: list[Path]) -> Path | None:
    for file in (file for file in files if not file.startswith(("/", "-"))):
        for root in roots:
            if os.path.isfile(f"{root}/{file}"):
                # First from now on: one recipe's paths all start from one place.
                roots.insert(0, roots.pop(roots.index(root)))
                return root
    return None


def _add_phones(corpus: Corpus, tables: Tables, folder: Path) -> None:
    """From a CTM whose times are by utterance, or by recording."""
    ctms = [path for path in sorted(folder.iterdir()) if path.name.split(".")[-1] == "ctm"]
    ctms = [path for path in ctms if path.name == PHONES] or ctms
    if len(ctms) != 1:
        corpus.count(f"CTM files left unused, as none is named {PHONES}", map(str, ctms))
        return
    places = [place / "phones.txt" for place in (folder, folder.parent, folder.parent / "lang")]
    names = next((read_table(path) for path in places if path.is_file()), {})
    phones = read_ctm(ctms[0], {number: label for label, number in names.items()})
    for utt in tables["utt2spk"]:
        if utt in phones:
            set_phones(tables, utt, phones[utt])
        elif utt in tables["segments"]:
            recording, start, end = tables["segments"][utt].split()[:3]
            last = math.inf if float(end) == -1 else float(end)
            set_phones(tables, utt, phones_within(phones.get(recording, []), float(start), last))
    if not tables[PHONES]:
        corpus.notes.append(
            f"{ctms[0]} names no utterance or recording of {folder}, and is unused."
        )


def _drop_lost_audio(corpus: Corpus, tables: Tables, folder: Path) -> None:
    """Kaldi users often keep the features and lose the audio, or the programs that read it."""
    if not tables["feats.scp"]:
        return
    sample = sample_recordings(tables["wav.scp"].values(), 5)
    failures = [result for result in sample if isinstance(result, UserError)]
    if 2 * len(failures) > len(sample):
        corpus.notes.append(
            f"{folder}: only the features are used, as the audio is gone. {failures[0]}"
        )
        tables["wav.scp"] = {}
    if not tables["wav.scp"]:
        for name in [name for name in tables if name in AUDIO_TABLES or key_kind(name) == "reco"]:
            del tables[name]
