"""Sheets with a row for each session, whose recordings are in a folder of their own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from spkprofile.corpora.labels import NameIndex
from spkprofile.corpora.matching import Matches, path_parts, with_number
from spkprofile.corpora.sheet import Sheet, SheetOptions, read_sheet

MOST_TRIED = 12  # columns, as the one that names sessions


def match_by_folder(sheet: Sheet, recordings: list[Path]) -> Matches:
    """For a row a session, where the file column names a folder of the row's speaker."""
    held, matches = defaultdict(list), defaultdict(list)
    for path in recordings:
        held[path.parent].append(path)
    folders = NameIndex(
        ("/".join(folder.parts[start:]), folder)
        for folder in held
        for start in range(len(folder.parts))
    )
    for line, row in sheet.rows.items():
        name = "/".join(path_parts(row["file"]))
        found = folders.find(f"{row['speaker']}/{name}") or folders.find(name)
        for path in held[found[0]] if len(found) == 1 else []:
            matches[path].append(line)
    return dict(matches)


def match_by_session(
    sheet: Sheet, options: SheetOptions, matches: Matches
) -> tuple[Sheet, Matches] | None:
    """By the session column, or else by the one that names the folders of most recordings."""
    sheets = [sheet]
    if "session" not in sheet.headings and "session" not in options.columns:
        named = ({**options.columns, "session": name} for name in sheet.unused[:MOST_TRIED])
        sheets = [read_sheet(sheet.path, replace(options, columns=columns)) for columns in named]
    found = [(s, _narrowed(s, matches)) for s in sheets if "session" in s.headings]
    # A guess has to reach most of them, as a column of numbers may match a few by chance.
    enough = [(s, m) for s, m in found if len(m) > (0 if s is sheet else len(matches) / 2)]
    return max(enough, key=lambda pair: len(pair[1]), default=None)


def rows_differ(sheet: Sheet, matches: Matches, targets: Sequence[str]) -> bool:
    """Whether any recording has two rows with different labels."""
    return any(
        len({sheet.rows[line].get(target, "") for line in lines} - {""}) > 1
        for lines in set(map(tuple, matches.values()))
        for target in targets
    )


def _narrowed(sheet: Sheet, matches: Matches) -> Matches:
    """Of each recording's rows, those of its own folder. Empty if no row names a folder."""

    @cache
    def own_rows(folder: Path, lines: tuple[int, ...]) -> list[int]:
        cells = {line: sheet.rows[line]["session"] for line in lines}
        sessions = NameIndex((path_parts(cell)[-1], line) for line, cell in cells.items() if cell)
        speaker = NameIndex([(sheet.rows[lines[0]]["speaker"], True)])
        names = list(folder.parts)
        # Session 1 is not speaker 1's own folder.
        for own in [name for name in names if any(map(speaker.find, with_number(name)))][:1]:
            names.remove(own)
        names = [*reversed(names), *(n for name in reversed(names) for n in with_number(name))]
        return next(filter(None, map(sessions.find, names)), [])

    found = {path: own_rows(path.parent, tuple(lines)) for path, lines in matches.items()}
    if not any(found.values()):
        return {}
    # A row that names no session is for all of its speaker's.
    for path, lines in matches.items():
        found[path] = found[path] + [line for line in lines if not sheet.rows[line]["session"]]
    return {path: lines for path, lines in found.items() if lines}
