"""Which rows of a sheet describe which recordings."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from spkprofile.corpora.corpus import without_audio_suffix
from spkprofile.corpora.labels import NameIndex
from spkprofile.corpora.sheet import ALIAS, Sheet
from spkprofile.errors import UserError
from spkprofile.kaldi.validate import first_few, refuse
from spkprofile.text import some_of

Matches = dict[Path, list[int]]  # a recording, relative to the corpus -> its lines of the sheet
# Numbered folders that are not people.
OCCASION = re.compile(
    r"(ses|sess|session|day|week|month|year|visit|take|task|trial|block|part|run|round|mic|ch"
    r"|channel|condition|rep|repetition|time|wave|phase)?[\W_]*(?(1)\d+|\d{4}.*)",
    re.IGNORECASE,
)


class Rule(NamedTuple):
    words: str
    option: str  # what --match-by calls it
    names_of: Callable[[Path], list[str]]  # the ids that a recording may go by, best first
    above: Callable[[Path], Path]  # the folder that holds what bears the id


def match_by_file(sheet: Sheet, recordings: list[Path]) -> Matches:
    """For a row a recording. A row may give any end of the path, or a longer one."""
    ends = NameIndex(
        ("/".join(path.parts[start:]), path)
        for path in recordings
        for start in range(len(path.parts))
    )
    whole = NameIndex((path.as_posix(), path) for path in recordings)
    in_folder = NameIndex(
        (f"{folder}/{path.name}", path) for path in recordings for folder in set(path.parent.parts)
    )
    matches, problems = defaultdict(list), []
    for line, row in sheet.rows.items():
        parts = path_parts(row["file"])
        found = whole.find("/".join(parts)) or ends.find("/".join(parts))
        for start in range(1, len(parts)):  # the sheet was made where the corpus lay deeper
            found = found or whole.find("/".join(parts[start:]))
        if len(found) > 1:
            found = in_folder.find(f"{row.get('speaker')}/{parts[-1]}") or found
        if len(found) > 1:
            problems.append(
                f"{sheet.path} line {line}: {row['file']!r} could be any of"
                f" {some_of([str(path) for path in found[:6]])}. Give more of its path."
            )
        elif found:
            matches[found[0]].append(line)
    refuse(first_few(problems, sheet.path))
    return dict(matches)


def match_by_speaker(sheet: Sheet, recordings: list[Path], by: str = "") -> tuple[Matches, str]:
    """For a row a speaker: the matches, and in words the rule that made them.

    One rule serves the whole corpus, or take 2 in speaker 1's folder could pass for speaker 2.
    """
    speakers = NameIndex((row["speaker"], n) for n, row in sheet.rows.items() if row["speaker"])
    depth = max(len(path.parts) for path in recordings) - 1
    # Only on request is P01 speaker 1: it may as well be a session.
    spellings = with_number if by else lambda name: [name]
    rules = [
        *(_folder_rule(level, spellings) for level in range(depth)),
        Rule("the name of its folder", "folder", lambda p: spellings(p.parent.name), _grandparent),
        Rule("the start of its name", "name", _starts, lambda path: path.parent),
    ]
    if not (allowed := [rule for rule in rules if by in ("", rule.option)]):
        raise UserError(f"--match-by {by}: choose from {', '.join(r.option for r in rules)}.")

    def apply(rule: Rule) -> tuple[Matches, Rule]:
        found = (
            (p, next(filter(None, map(speakers.find, rule.names_of(p))), [])) for p in recordings
        )
        return {path: lines for path, lines in found if lines}, rule

    matches, rule = max(map(apply, allowed), key=lambda m: len({n[0] for n in m[0].values()}))
    if not by:
        _check_no_take_is_a_speaker(sheet, speakers, matches, rule)
    return matches, rule.words


def _folder_rule(level: int, spellings: Callable[[str], list[str]]) -> Rule:
    return Rule(
        f"the name of the folder at depth {level + 1}",
        str(level + 1),
        lambda path: spellings("".join(path.parent.parts[level : level + 1])),
        lambda path: Path(*path.parts[:level]),
    )


def _grandparent(path: Path) -> Path:
    return path.parent.parent


def with_number(name: str) -> list[str]:
    """`P01` and `01`."""
    numbers = re.findall(r"\d+", name)
    return [name, *numbers] if len(numbers) == 1 else [name]


def _check_no_take_is_a_speaker(
    sheet: Sheet, speakers: NameIndex[int], matches: Matches, rule: Rule
) -> None:
    """Ids that recur from folder to folder are takes, if those folders could be the people."""
    names = NameIndex((row[ALIAS], line) for line, row in sheet.rows.items() if row.get(ALIAS))
    ids = {sheet.rows[lines[0]]["speaker"] for lines in matches.values()}
    numbered = all(name.isdecimal() for name in ids)
    for level in range(max((len(rule.above(path).parts) for path in matches), default=0)):
        homes: dict[int, set[str]] = defaultdict(set)
        for path, lines in matches.items():
            homes[lines[0]].update(rule.above(path).parts[level : level + 1])
        folders = {name for each in homes.values() for name in each if not OCCASION.fullmatch(name)}
        people = [
            name
            for name in sorted(folders)
            if speakers.find(name) or names.find(name) or (numbered and with_number(name)[1:])
        ]
        recurring = sum(len(each) > 1 for each in homes.values())
        if recurring and (len(people) > 1 or (numbered and len(folders) > len(ids))):
            path = next(path for path, lines in matches.items() if len(homes[lines[0]]) > 1)
            line, column = matches[path][0], sheet.headings.get(ALIAS)
            raise UserError(
                f"{sheet.path} line {line}: by {rule.words}, {path} is speaker"
                f" {sheet.rows[line]['speaker']}'s, but that id recurs from folder to folder, as"
                f" a take's would. If the folders ({some_of(people or sorted(folders), 3)}) are"
                f" the speakers, pass --match-by {level + 1}"
                + (f" or --columns 'speaker={column}'" if column else "")
                + f". If they are not, pass --match-by {rule.option}."
            )


def check_ids_are_people(sheet: Sheet, matches: Matches, targets: Sequence[str]) -> None:
    """An `id` that only counts the rows would put one person in both sets."""
    rows_of = defaultdict(list)
    for line in sorted({line for lines in matches.values() for line in lines}):
        if name := sheet.rows[line].get(ALIAS, "").casefold():
            rows_of[name].append(line)
    shared = [ns for ns in rows_of.values() if len({sheet.rows[n]["speaker"] for n in ns}) > 1]

    def alike(lines: list[int]) -> bool:
        labels = {tuple(sheet.rows[n].get(role) for role in ("sex", *targets)) for n in lines}
        return len(labels) < len(lines)

    # A few people may share a name, but then hardly their measures too.
    if doubtful := shared if 2 * len(shared) > len(rows_of) else list(filter(alike, shared)):
        (first, line, *_), ids, names = (
            doubtful[0],
            sheet.headings["speaker"],
            sheet.headings[ALIAS],
        )
        raise UserError(
            f"{sheet.path} line {line}: {sheet.rows[line][ALIAS]} is also on line {first}, with"
            f" another {ids!r}. If that is one person, pass --columns 'speaker={names}'. If they"
            f" are two, pass --columns 'speaker={ids}'."
        )


def path_parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts or ("",)


def _starts(path: Path) -> list[str]:
    """Longest first: `a_b_c`, `a_b`, `a`."""
    stem = without_audio_suffix(path.name)
    return [stem, *reversed([stem[: gap.start()] for gap in re.finditer(r"[\W_]+", stem)])]
