"""Data directories that Kaldi made. They are read, and never written to."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

from spkprofile.corpora.corpus import About, Corpus, corpus_name, phones_within, set_phones
from spkprofile.corpora.labels import (
    NameIndex,
    attach_labels,
    first_lines,
    parse_sexes,
    read_column,
    sheets_among,
)
from spkprofile.corpora.paths import make_absolute
from spkprofile.corpora.plausibility import Column, doubts
from spkprofile.corpora.sheet import SheetOptions, read_sheet
from spkprofile.corpora.survey import sample_recordings
from spkprofile.errors import UserError
from spkprofile.features.phones import read_ctm
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import PHONES, Tables, key_kind
from spkprofile.kaldi.labels import disagreements
from spkprofile.kaldi.tables import read_ranges, read_rows, read_table
from spkprofile.kaldi.validate import check_data_dir, first_few, refuse
from spkprofile.targets import RANGE_SUFFIX, as_range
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
    corpus = Corpus(About(corpus_name(root)))
    if labels and not labels.exists():
        raise UserError(f"{labels}: no such file or directory.")
    add_data_dirs(corpus, folders, options, labels or root)
    return corpus


def add_data_dirs(
    corpus: Corpus, folders: dict[str, Path], options: SheetOptions, labels: Path
) -> None:
    """Add each directory to `corpus` as a set, with absolute paths and clean labels."""
    names = [target.name + suffix for target in options.targets for suffix in ("", RANGE_SUFFIX)]
    label_tables = [
        "spk2gender",
        *(f"{level}2{name}" for name in names for level in ("spk", "utt")),
    ]
    problems = [
        problem
        for folder in folders.values()
        for problem in check_data_dir(folder, tidy=False, ignore=[*label_tables, PHONES])
    ]
    shared = sorted(labels.iterdir()) if labels.is_dir() else [labels]
    read = {}
    for part, folder in folders.items():
        paths = {path.name: path for path in [*shared, *sorted(folder.iterdir())]}
        paths = {name: path for name, path in paths.items() if name in label_tables}
        read[part] = _read_labels(corpus, folder, paths, options, problems)
    refuse(list(dict.fromkeys(problems)))
    for part, folder in folders.items():
        tables = corpus.sets[part] = Tables.read(folder, ignore=[*label_tables, PHONES])
        tables.update(read[part])
        make_absolute(tables, folder)
        _add_phones(corpus, tables, folder)
        _drop_lost_audio(corpus, tables, folder)
    sheets = sheets_among(shared) if labels.is_dir() else [labels] * (not key_kind(labels.name))
    if len(sheets) == 1 and (labels.is_file() or not any(map(_has_measures, read.values()))):
        _label_from_sheet(corpus, sheets[0], options)
    for part in folders:
        copies = Copies(corpus.sets[part])
        for name in ("gender", *names):
            copies.share(corpus.sets[part], name)
        corpus.sets[part] = corpus.sets[part].subset(corpus.sets[part]["utt2spk"])


def _has_measures(tables: Tables) -> bool:
    return any(not name.endswith("2gender") for name in tables)


def _read_labels(
    corpus: Corpus, folder: Path, paths: dict[str, Path], options: SheetOptions, problems: list[str]
) -> Tables:
    """Label tables, in any spelling that a sheet may have."""
    tables = Tables()
    if path := paths.get("spk2gender"):
        rows = read_rows(path)
        sexes = parse_sexes(corpus, {line: text for line, _, text in rows})
        lines = first_lines(path, rows, sexes, problems)
        tables["spk2gender"] = {speaker: sexes[line] for speaker, line in lines.items()}
    columns: dict[str, dict[str, Column]] = {"spk": {}, "utt": {}}
    for level, target in product(columns, options.targets):
        name, unit = f"{level}2{target.name}", options.units.get(target.name)
        if path := paths.get(name):
            column = read_column(corpus, path, read_rows(path), target, unit, options, problems)
            ranges = read_ranges(paths[name + RANGE_SUFFIX]) if name + RANGE_SUFFIX in paths else {}
            labels = {key: as_range(x, ranges.get(key)) or x for key, x in column.labels.items()}
            columns[level][target.name], tables[name] = replace(column, labels=labels), {}
            for key, label in labels.items():
                tables.set_label(name, key, label)
    for of_one_level in columns.values():
        problems += doubts(of_one_level, options.accept)
    for name in columns["spk"].keys() & columns["utt"].keys() if not problems else []:
        by_speaker, by_utt = (
            [(column.lines[key], str(key), str(value)) for key, value in column.values().items()]
            for column in (columns["spk"][name], columns["utt"][name])
        )
        places, utt2spk = (paths[f"spk2{name}"], paths[f"utt2{name}"]), DataDir(folder).utt2spk
        problems += first_few(disagreements(places, by_speaker, by_utt, utt2spk), places[1])
    return tables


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
            attach_labels(corpus, sheet, options, lines)
            return
    speakers = [speaker for tables in corpus.sets.values() for speaker in tables.spk2utt()]
    raise UserError(f"{path}: no row matches an utterance, or a speaker ({some_of(speakers, 3)}).")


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
