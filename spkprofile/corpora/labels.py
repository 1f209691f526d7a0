"""From a sheet's rows to a data directory's label tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from spkprofile.corpora.corpus import Corpus, without_audio_suffix
from spkprofile.corpora.measures import is_unknown, parse_column
from spkprofile.corpora.sheet import SHEET_SUFFIXES, Sheet
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.sexes import parse_sex
from spkprofile.targets import Target

Item = TypeVar("Item")


class NameIndex(Generic[Item]):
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
    corpus: Corpus, sheet: Sheet, targets: Sequence[Target], lines: Mapping[str, list[int]]
) -> None:
    """Label each utterance from its lines of the sheet. Lines that nothing uses are not read."""
    used = {line for numbers in lines.values() for line in numbers}
    problems: list[str] = []
    if "sex" in sheet.headings:
        cells = {line: sheet.rows[line]["sex"] for line in used}
        sexes = parse_sexes(corpus, cells)
        for tables in corpus.sets.values():
            by_speaker = {
                speaker: [line for utt in utts for line in lines.get(utt, [])]
                for speaker, utts in tables.spk2utt().items()
            }
            tables["spk2gender"] |= _agreed(sheet, "sex", by_speaker, sexes, problems)
    for target in (target for target in targets if target.name in sheet.headings):
        name = target.name
        cells = {line: sheet.rows[line][name] for line in used}
        numbers, faults = parse_column(cells, target, sheet.units.get(name), str(sheet.path))
        problems += faults
        values = {line: f"{number:.7g}" for line, number in numbers.items()}
        for tables in corpus.sets.values():
            by_utt = {utt: lines[utt] for utt in tables["utt2spk"] if utt in lines}
            _store(tables, name, _agreed(sheet, name, by_utt, values, problems))
    refuse(list(dict.fromkeys(problems)))


def parse_sexes(corpus: Corpus, cells: Mapping[Item, str]) -> dict[Item, str]:
    """`m` or `f` for the cells that say so. Other words are noted, and count as unknown."""
    sexes = {key: sex for key, text in cells.items() if (sex := parse_sex(text))}
    strange = {repr(text) for key, text in cells.items() if not (key in sexes or is_unknown(text))}
    corpus.count("Words for sex that were not understood, and taken as unknown", strange)
    return sexes


def _agreed(
    sheet: Sheet,
    role: str,
    lines: Mapping[str, list[int]],
    values: Mapping[int, str],
    problems: list[str],
) -> dict[str, str]:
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


def _store(tables: Tables, target: str, by_utt: Mapping[str, str]) -> None:
    """As spk2<target> if no speaker's value varies, and otherwise as utt2<target>."""
    utt2spk = tables["utt2spk"]
    by_speaker = {utt2spk[utt]: value for utt, value in by_utt.items()}
    if any(by_speaker[utt2spk[utt]] != value for utt, value in by_utt.items()):
        tables[f"spk2{target}"], tables[f"utt2{target}"] = {}, dict(by_utt)
    elif by_speaker:
        tables[f"spk2{target}"], tables[f"utt2{target}"] = by_speaker, {}
