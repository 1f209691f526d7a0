"""Every problem of a data directory, in one pass."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations, islice, pairwise
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import PHONES, Tables, key_kind, table_paths
from spkprofile.kaldi.labels import disagreements, label_faults
from spkprofile.kaldi.tables import Rows, number_or_nan, read_rows
from spkprofile.targets import Target
from spkprofile.text import some_of

MOST_OF_A_KIND = 10
# Labels and transcripts may have gaps. These may not.
COMPLETE = ("segments", "feats.scp", "vad.scp")


def refuse(problems: list[str]) -> None:
    """Raise all of the problems together, if there are any."""
    if len(problems) > 1:
        raise UserError("\n  ".join(["Several things need mending:", *problems]))
    if problems:
        raise UserError(problems[0])


def first_few(problems: Iterable[str], where: Path | str) -> list[str]:
    """Problems of one kind, cut short so that they do not bury the other kinds."""
    remaining = iter(problems)
    shown = list(islice(remaining, MOST_OF_A_KIND))
    more = sum(1 for _ in remaining)
    return [*shown, f"{where}: and {more} more like that."] if more else shown


def check_data_dir(
    directory: Path,
    targets: Collection[Target] = (),
    tidy: bool = True,
    ignore: Collection[str] = (),
) -> list[str]:
    """The directory's problems.

    Without `tidy`, what rewriting the directory would mend is let through: the order of lines,
    exact repeats, `spk2utt`, and entries for utterances or speakers that it does not have.
    """
    DataDir(directory)
    problems: list[str] = []
    rows: dict[str, Rows] = {}
    for path in table_paths(directory, ignore):
        try:
            rows[path.name] = read_rows(path)
        except UserError as error:
            problems.append(str(error))
    if not rows.get("utt2spk"):
        problems.append(f"{directory / 'utt2spk'}: missing or empty. Each line is `UTT SPEAKER`.")
    if not rows.get("wav.scp") and not rows.get("feats.scp"):
        problems.append(f"{directory}: has neither wav.scp nor feats.scp.")
    tables = {name: {key: value for _, key, value in lines} for name, lines in rows.items()}
    for name, lines in rows.items():
        path = directory / name
        faults = ((number, _fault(name, key, value)) for number, key, value in lines)
        problems += first_few((f"{path} line {n}: {fault}" for n, fault in faults if fault), path)
        if name != PHONES:
            problems += first_few(_repeats(path, lines, tidy), path)
        if tidy and name != PHONES:
            problems += islice(_disorder(path, lines), 1)
        if tables.get("utt2spk") and lines:
            problems += _coverage(path, tables, tidy)
    if tidy and tables.get("utt2spk"):
        problems += _speaker_order(directory, tables)
    return problems + [p for target in targets for p in _label_problems(directory, rows, target)]


def _label_problems(directory: Path, rows: Mapping[str, Rows], target: Target) -> list[str]:
    paths = directory / f"spk2{target.name}", directory / f"utt2{target.name}"
    by_speaker, by_utt = (rows.get(path.name, []) for path in paths)
    utt2spk = {utt: speaker for _, utt, speaker in rows.get("utt2spk", [])}
    return [
        *first_few(label_faults(paths[0], by_speaker, target), paths[0]),
        *first_few(label_faults(paths[1], by_utt, target), paths[1]),
        *first_few(disagreements(paths, by_speaker, by_utt, utt2spk), paths[1]),
    ]


def check_split(sets: Mapping[str, Tables]) -> list[str]:
    """The speakers, perturbed copies included, who are in more than one of the sets."""
    people = {name: set(Copies(tables).person.values()) for name, tables in sets.items()}
    return [
        f"{one} and {other} share {len(both)} speaker(s): {some_of(sorted(both))}. Scores would"
        " be too good. Keep each on one side or, if they are different people, rename them."
        for one, other in combinations(people, 2)
        if (both := people[one] & people[other])
    ]


def _fault(table: str, key: str, value: str) -> str | None:
    fields = value.split()
    if not fields:
        return None if table == "text" else f"{key} has no value."
    if table == "utt2spk" and len(fields) > 1:
        return f"expected one speaker id, without spaces, but found {value!r}."
    if table == "spk2gender" and value not in ("m", "f"):
        return f"{key} is {value!r}, not m or f. Leave out a speaker whose sex is unknown."
    if table == "segments" and not _is_segment(fields):
        return (
            f"expected a recording, a start, a later end (or -1) and perhaps a channel: {value!r}."
        )
    if table == PHONES and not (len(fields) >= 4 and sum(map(number_or_nan, fields[1:3])) >= 0):
        return f"expected a channel, a start, a duration and a phone, but found {value!r}."
    return None


def _is_segment(fields: list[str]) -> bool:
    if len(fields) < 3 or not re.fullmatch(r"\d*", " ".join(fields[3:])):
        return False
    start, end = map(number_or_nan, fields[1:3])
    return 0 <= start < math.inf and (start < end < math.inf or end == -1)


def _repeats(path: Path, rows: Rows, tidy: bool) -> Iterator[str]:
    seen: dict[str, tuple[int, str]] = {}
    for number, key, value in rows:
        first, earlier = seen.setdefault(key, (number, value))
        if first != number and (tidy or earlier != value):
            yield f"{path} line {number}: {key} is {value!r} here and {earlier!r} on line {first}."


def _disorder(path: Path, rows: Rows) -> Iterator[str]:
    for (_, earlier, _), (number, key, _) in pairwise(rows):
        if key < earlier:
            yield f"{path} line {number}: {key} comes after {earlier}. Sort with `LC_ALL=C sort`."


def _coverage(path: Path, tables: Mapping[str, dict[str, str]], tidy: bool) -> Iterator[str]:
    kind, keys = key_kind(path.name), tables[path.name].keys()
    source, expected = "utt2spk", set(tables["utt2spk"])
    if kind == "spk":
        expected = set(tables["utt2spk"].values())
    elif kind == "reco" and tables.get("segments"):
        source, expected = "segments", {v.split()[0] for v in tables["segments"].values() if v}
    if path.name in (*COMPLETE, "wav.scp") and (missing := sorted(expected - keys)):
        yield (
            f"{path}: lacks {len(missing)} of the ids in {source}: {some_of(missing)}."
            " Add them here, or remove them there."
        )
    if tidy and (extra := sorted(keys - expected)):
        yield f"{path}: has {len(extra)} id(s) that {source} does not: {some_of(extra)}."


def _speaker_order(directory: Path, tables: Mapping[str, dict[str, str]]) -> Iterator[str]:
    pairs = sorted(tables["utt2spk"].items())
    for (_, earlier), (utt, speaker) in pairwise(pairs):
        if speaker < earlier:
            yield (
                f"{directory / 'utt2spk'}: sorted by utterance it is not sorted by speaker (see"
                f" {utt}), which Kaldi needs. Begin each utterance id with its speaker's."
            )
            break
    listed = {(u, spk) for spk, utts in tables.get("spk2utt", {}).items() for u in utts.split()}
    if "spk2utt" not in tables:
        yield f"{directory / 'spk2utt'}: missing."
    elif wrong := sorted({utt for utt, _ in listed ^ set(pairs)}):
        yield f"{directory / 'spk2utt'}: disagrees with utt2spk about {some_of(wrong)}."
