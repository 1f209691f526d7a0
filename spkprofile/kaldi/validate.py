"""Every problem of a data directory, in one pass."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import combinations, islice, pairwise
from pathlib import Path
from statistics import fmean

from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.edit import PHONES, Tables, key_kind, table_paths
from spkprofile.kaldi.tables import read_rows
from spkprofile.targets import Target
from spkprofile.text import some_of

Rows = list[tuple[int, str, str]]
Numbers = list[tuple[int, str, float]]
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
        problems += _faults(path, lines, targets)
        if name != PHONES:
            problems += first_few(_repeats(path, lines, tidy), path)
        if tidy and name != PHONES:
            problems += islice(_disorder(path, lines), 1)
        if tables.get("utt2spk") and lines:
            problems += _coverage(path, tables, tidy)
    if tidy and tables.get("utt2spk"):
        problems += _speaker_order(directory, tables)
    return problems + _disagreements(directory, rows, targets)


def check_labels(directory: Path, targets: Collection[Target]) -> list[str]:
    """The problems of the label tables alone, which someone may have edited since stage 0."""
    paths = [directory / "utt2spk", *DataDir(directory).label_files([t.name for t in targets])]
    rows = {path.name: read_rows(path) for path in paths if path.exists()}
    # Elsewhere, a label of `nan` is taken as unknown.
    rows = {name: [row for row in lines if row[2].lower() != "nan"] for name, lines in rows.items()}
    faults = [fault for name in rows for fault in _faults(directory / name, rows[name], targets)]
    return faults + _disagreements(directory, rows, targets)


def check_levels(
    paths: tuple[Path, Path], by_speaker: Numbers, by_utt: Numbers, utt2spk: Mapping[str, str]
) -> list[str]:
    """Where spk2<target> is neither each utterance's label, nor their mean, to within rounding."""
    labels = defaultdict(list)
    for line, utt, value in by_utt:
        labels[utt2spk.get(utt)].append((line, utt, value))
    problems = []
    for speaker_line, speaker, given in by_speaker:
        slack = 1 if given.is_integer() else 0.051
        others = [row for row in labels[speaker] if abs(row[2] - given) >= slack]
        if others and abs(fmean(row[2] for row in labels[speaker]) - given) > min(slack, 0.5):
            line, utt, value = others[0]
            problems.append(
                f"{paths[1]} line {line}: {utt} is {value:g}, but {paths[0]} line {speaker_line}"
                f" gives its speaker, {speaker}, as {given:g}. Correct one, or delete a table."
            )
    return first_few(problems, paths[1])


def _disagreements(
    directory: Path, rows: Mapping[str, Rows], targets: Collection[Target]
) -> list[str]:
    problems = []
    for names in ((f"spk2{target.name}", f"utt2{target.name}") for target in targets):
        if all(name in rows for name in (*names, "utt2spk")):
            by_speaker, by_utt = ([(n, k, _number(x)) for n, k, x in rows[name]] for name in names)
            paths = directory / names[0], directory / names[1]
            utt2spk = {utt: speaker for _, utt, speaker in rows["utt2spk"]}
            problems += check_levels(paths, by_speaker, by_utt, utt2spk)
    return problems


def _faults(path: Path, rows: Rows, targets: Collection[Target]) -> list[str]:
    target = next((t for t in targets if path.name in (f"spk2{t.name}", f"utt2{t.name}")), None)
    faults = ((number, _fault(path.name, key, value, target)) for number, key, value in rows)
    return first_few((f"{path} line {number}: {fault}" for number, fault in faults if fault), path)


def check_split(sets: Mapping[str, Tables]) -> list[str]:
    """The speakers, perturbed copies included, who are in more than one of the sets."""
    people = {name: set(Copies(tables).person.values()) for name, tables in sets.items()}
    return [
        f"{one} and {other} share {len(both)} speaker(s): {some_of(sorted(both))}. Scores would"
        " be too good. Keep each on one side or, if they are different people, rename them."
        for one, other in combinations(people, 2)
        if (both := people[one] & people[other])
    ]


def _fault(table: str, key: str, value: str, target: Target | None) -> str | None:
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
    if table == PHONES and not (len(fields) >= 4 and _number(fields[1]) + _number(fields[2]) >= 0):
        return f"expected a channel, a start, a duration and a phone, but found {value!r}."
    if target and not target.admits(_number(value)):
        if not math.isfinite(_number(value)):
            return f"{value!r} is not a number. Leave out {key} if its {target.name} is unknown."
        return f"{value} ({key}) is outside {target.range}."
    return None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _is_segment(fields: list[str]) -> bool:
    if len(fields) < 3 or not re.fullmatch(r"\d*", " ".join(fields[3:])):
        return False
    start, end = _number(fields[1]), _number(fields[2])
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
