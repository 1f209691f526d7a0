"""From a sheet's rows to a data directory's label tables."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

from spkprofile.corpora.corpus import Corpus, without_audio_suffix
from spkprofile.corpora.measures import is_listed, is_unknown, parse_column
from spkprofile.corpora.plausibility import Column, doubts
from spkprofile.corpora.sheet import SHEET_SUFFIXES, Sheet, SheetOptions
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.sexes import parse_sex
from spkprofile.targets import RANGE_SUFFIX, Label, Target, midpoint


class NameIndex[Item]:
    """Look-up by a name that a spreadsheet or a file system may have respelled."""

    def __init__(self, named: Iterable[tuple[str, Item]]) -> None:
        self._levels: list[dict[str, list[Item]]] = [defaultdict(list) for _ in _spellings("")]
        for name, item in named:
            for level, spelling in zip(self._levels, _spellings(name), strict=True):
                level[spelling].append(item)

    def find(self, name: str) -> list[Item]:
        """The items under the strictest spelling that has any."""
        pairs = zip(self._levels, _spellings(name), strict=True)
        return next((level[spelling] for level, spelling in pairs if spelling in level), [])


def _spellings(name: str) -> tuple[str, str]:
    """As it is; then regardless of case, of a space for `_`, and of leading zeros."""
    exact = unicodedata.normalize("NFC", without_audio_suffix(name.strip()))
    loose = re.sub(r"\s+", "_", exact.casefold())
    return exact, re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", loose)


def sheets_among(files: Iterable[Path]) -> list[Path]:
    return sorted(path for path in files if path.suffix.lower() in SHEET_SUFFIXES)


def attach_labels(
    corpus: Corpus, sheet: Sheet, options: SheetOptions, lines: Mapping[str, list[int]]
) -> None:
    """Label each utterance from its lines of the sheet. Lines that nothing uses are not read."""
    used = sorted({line for numbers in lines.values() for line in numbers})
    problems: list[str] = []
    if "sex" in sheet.headings:
        sexes = parse_sexes(corpus, {line: sheet.rows[line]["sex"] for line in used})
        for tables in corpus.sets.values():
            by_speaker = {
                speaker: [line for utt in utts for line in lines.get(utt, [])]
                for speaker, utts in tables.spk2utt().items()
            }
            tables["spk2gender"] |= _agreed(sheet, "sex", by_speaker, sexes, problems)
    for group, tables in product(sheet.headings.keys() & options.groups, corpus.sets.values()):
        # By utterance, as some people read in several languages.
        cells = ((u, sheet.rows[n][group]) for u in tables["utt2spk"] for n in lines.get(u, []))
        tables[f"utt2{group}"] |= {
            utt: "_".join(text.casefold().split()) for utt, text in cells if not is_unknown(text)
        }
    columns = {}
    for target in (target for target in options.targets if target.name in sheet.headings):
        name = target.name
        rows = [(line, line, sheet.rows[line][name]) for line in used]
        unit = sheet.units.get(name)
        columns[name] = read_column(corpus, sheet.path, rows, target, unit, options, problems)
        for tables in corpus.sets.values():
            by_utt = {utt: lines[utt] for utt in tables["utt2spk"] if utt in lines}
            _store(tables, name, _agreed(sheet, name, by_utt, columns[name].labels, problems))
    refuse(list(dict.fromkeys(problems + doubts(columns, options.accept))))


def read_column(
    corpus: Corpus,
    path: Path,
    rows: Iterable[tuple[int, object, str]],
    target: Target,
    unit: str | None,
    options: SheetOptions,
    problems: list[str],
) -> Column:
    """From (line, key, cell). A key that comes twice has to agree with itself."""
    rows = [row for row in rows if not is_listed(options.unknown, target.name, row[2])]
    texts = {line: text for line, _, text in rows}
    labels, faults = parse_column(texts, target, unit, str(path))
    unbounded = {line for line, label in labels.items() if not math.isfinite(midpoint(label))}
    corpus.count(
        f"Open ranges of {target.name}, which have no midpoint and are taken as unknown",
        (f"{texts[line]} on line {line}" for line in unbounded),
    )
    labels = {line: label for line, label in labels.items() if line not in unbounded}
    problems += faults
    lines = first_lines(path, rows, labels, problems)
    cells = {key: texts[line] for key, line in lines.items()}
    return Column(target, str(path), unit, lines, cells, {k: labels[n] for k, n in lines.items()})


def first_lines[Item](
    path: Path,
    rows: Sequence[tuple[int, Item, str]],
    values: Mapping[int, object],
    problems: list[str],
) -> dict[Item, int]:
    """Each key's first line that has a value. A later one with another value is a problem."""
    first: dict[Item, int] = {}
    texts = {line: text for line, _, text in rows}
    clashes = [
        f"{path} line {line}: {key} is {text!r} here and {texts[at]!r} on line {at}."
        for line, key, text in rows
        if line in values and values[at := first.setdefault(key, line)] != values[line]
    ]
    problems += first_few(clashes, path)
    return first


def parse_sexes[Item](corpus: Corpus, cells: Mapping[Item, str]) -> dict[Item, str]:
    """`m` or `f` for the cells that say so. Other words are noted, and count as unknown."""
    sexes = {key: sex for key, text in cells.items() if (sex := parse_sex(text))}
    strange = {repr(text) for key, text in cells.items() if not (key in sexes or is_unknown(text))}
    corpus.count("Words for sex that were not understood, and taken as unknown", strange)
    return sexes


def _agreed[Item](
    sheet: Sheet,
    role: str,
    lines: Mapping[str, list[int]],
    values: Mapping[int, Item],
    problems: list[str],
) -> dict[str, Item]:
    """Each key's one value. A blank does not disagree with anything."""
    agreed, clashes = {}, {}
    for key, numbers in lines.items():
        first, *others = sorted({n for n in numbers if n in values}) or [0]
        if first:
            agreed[key] = values[first]
        for line in (line for line in others if values[line] != values[first]):
            row = sheet.rows[line]
            clashes[line] = (
                f"{sheet.path} line {line}: the {role} of {row.get('speaker') or row['file']} is"
                f" {row[role]!r} here and {sheet.rows[first][role]!r} on line {first}."
            )
    problems += first_few((clashes[line] for line in sorted(clashes)), sheet.path)
    return agreed


def _store(tables: Tables, target: str, by_utt: Mapping[str, Label]) -> None:
    """As spk2<target> if no speaker's label varies, and otherwise as utt2<target>."""
    utt2spk = tables["utt2spk"]
    by_speaker = {utt2spk[utt]: label for utt, label in by_utt.items()}
    varies = any(by_speaker[utt2spk[utt]] != label for utt, label in by_utt.items())
    for level, suffix in product(("spk", "utt"), ("", RANGE_SUFFIX)) if by_utt else []:
        tables.pop(f"{level}2{target}{suffix}", None)
    for key, label in (by_utt if varies else by_speaker).items():
        tables.set_label(f"utt2{target}" if varies else f"spk2{target}", key, label)
