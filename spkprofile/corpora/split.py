"""Test speakers and folds: by speaker, balanced by sex, and the same every time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from hashlib import sha256
from itertools import permutations, product
from pathlib import Path

from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.edit import Tables
from spkprofile.kaldi.tables import read_table
from spkprofile.settings import require

FOLDS_FILE = "folds.conf"
TEST_SHARE = 0.25
LEAST_TO_TRAIN = 2  # one to fit on and one to hold out


@dataclass(frozen=True)
class FoldOptions:
    folds: int = 5
    group_by: str = ""
    """Such as `language`: those with one value in spk2language share a fold."""

    def __post_init__(self) -> None:
        require(self.folds >= LEAST_TO_TRAIN, f"--folds must be at least {LEAST_TO_TRAIN}")

    @property
    def group(self) -> str:
        """The user may have given the table's whole name."""
        return self.group_by.removeprefix("spk2").removeprefix("utt2")


USUAL_FOLDS = FoldOptions()


def lacks_test_set(data: Path) -> bool:
    """Whether stage 0 prepared this folder of data directories with --cross-validate."""
    return (data / "sets").is_file() and "test" not in read_table(data / "sets")


def draw_test(
    tables: Tables, labelled: Collection[str], share: float = TEST_SHARE
) -> tuple[Tables, Tables]:
    """(train, test), with `share` of each sex's labelled people, copies and all, in test."""
    person = Copies(tables).person
    groups = [people for (known, _), people in _strata(tables, person, labelled, "test") if known]
    everyone = [name for people in groups for name in people]
    if len(everyone) <= LEAST_TO_TRAIN:
        raise UserError(
            f"Only {len(everyone)} speaker(s) have labels. It takes at least {LEAST_TO_TRAIN + 1}"
            " to train and test, and some dozens for a result that means anything."
        )
    drawn = {name for people in groups for name in people[: _test_size(len(people), share)]}
    drawn = drawn or {everyone[0]}
    return (
        tables.of_speakers(speaker for speaker in person if person[speaker] not in drawn),
        tables.of_speakers(speaker for speaker in person if person[speaker] in drawn),
    )


def draw_folds(
    tables: Tables,
    labelled: Collection[str],
    note: Callable[[str], None],
    options: FoldOptions = USUAL_FOLDS,
) -> dict[str, str]:
    """Each speaker's fold, from 0. A perturbed copy is in its original's."""
    person = Copies(tables).person
    known = {person[speaker] for speaker in labelled}
    group = _group_of_each(tables, person, options.group) if options.group else {}
    sizes = Counter(dict.fromkeys(sorted(set(group.values())), 0))
    sizes.update(group[name] for name in known if name in group)
    count = min(options.folds, len(+sizes) + len(known - group.keys()))
    units = f"groups by {options.group}" if group else "training speakers"
    if count < LEAST_TO_TRAIN:
        raise UserError(f"Folds take at least {LEAST_TO_TRAIN} {units} with labels, not {count}.")
    if count < options.folds:
        note(f"Only {count} {units} have labels, so there are {count} folds, not {options.folds}.")
    packed = _pack(sizes, count)
    fold_of_group = {name: index for index, names in enumerate(packed) for name in names}
    strata = _strata(tables, person, labelled, "folds")
    singles = [name for _, people in strata for name in people if name not in group]
    places = _places([sum(sizes[name] for name in names) for names in packed], len(singles))
    fold = dict(zip(singles, places, strict=True)) | {n: fold_of_group[g] for n, g in group.items()}
    if group:
        held = Counter(fold[name] for name in known)
        note(
            f"Each of {len(sizes)} {units} lies in one fold. The folds have"
            f" {', '.join(str(held[index]) for index in range(count))} speakers."
        )
    return {speaker: str(fold[name]) for speaker, name in person.items()}


def _group_of_each(tables: Tables, person: dict[str, str], name: str) -> dict[str, str]:
    """By spk2<name>, or else the value that most of a person's utterances have in utt2<name>."""
    by_speaker, by_utt = tables[f"spk2{name}"], tables[f"utt2{name}"]
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for utt, speaker in sorted(tables["utt2spk"].items()):
        if value := by_speaker.get(speaker) or by_utt.get(utt):
            votes[person[speaker]][value] += 1
    if not votes:
        present = sorted(key for key, table in tables.items() if table and key[3:4] == "2")
        raise UserError(
            f"--group-by {name}: that takes a table spk2{name} or utt2{name}, or such a column of"
            f" the label sheet. The corpus gave {', '.join(present)}."
        )
    return {someone: values.most_common(1)[0][0] for someone, values in votes.items()}


def _pack(sizes: Counter[str], count: int) -> list[list[str]]:
    """The groups in `count` folds: largest first, then exchanged for as long as that evens them."""
    folds: list[list[str]] = [[] for _ in range(count)]
    loads = [0] * count
    for name, size in sizes.most_common():
        lightest = loads.index(min(loads))
        folds[lightest].append(name)
        loads[lightest] += size
    while True:
        offers = [{0: list[str]()} | {sizes[n]: [n] for n in names if sizes[n]} for names in folds]
        exchanges = (
            (heavy, light, given, taken)
            for heavy, light in permutations(range(count), 2)
            for given, taken in product(offers[heavy], offers[light])
            if 0 < given - taken < loads[heavy] - loads[light]
        )
        if not (exchange := next(exchanges, None)):
            return folds
        heavy, light, given, taken = exchange
        for source, sink, size in (heavy, light, given), (light, heavy, taken):
            for name in offers[source][size]:
                folds[source].remove(name)
                folds[sink].append(name)
            loads[source], loads[sink] = loads[source] - size, loads[sink] + size


def _places(loads: list[int], people: int) -> list[int]:
    """A fold for each of `people`: they level the loads, and any run of them is shared out."""
    room = [0] * len(loads)
    for _ in range(people):
        room[min(range(len(loads)), key=lambda fold: loads[fold] + room[fold])] += 1
    turns = sorted((turn / size, fold) for fold, size in enumerate(room) for turn in range(size))
    return [fold for _, fold in turns]


def _test_size(people: int, share: float) -> int:
    return max(0, min(max(1, round(share * people)), people - LEAST_TO_TRAIN))


def _strata(
    tables: Tables, person: dict[str, str], labelled: Collection[str], purpose: str
) -> list[tuple[tuple[bool, str], list[str]]]:
    """People by (has labels, sex), each group shuffled."""
    sex = {person[spk]: value for spk, value in tables["spk2gender"].items() if spk in person}
    known = {person[speaker] for speaker in labelled}
    groups = defaultdict(list)
    # By a hash of the id: it is the same on every machine, and a new speaker moves few others.
    for name in sorted(
        set(person.values()), key=lambda n: sha256(f"{purpose} {n}".encode()).digest()
    ):
        groups[name in known, sex.get(name, "")].append(name)
    return sorted(groups.items())
