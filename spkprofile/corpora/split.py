"""Test speakers and folds: by speaker, balanced by sex, and the same every time."""

from collections import defaultdict
from collections.abc import Callable, Collection
from hashlib import sha256

from spkprofile.errors import UserError
from spkprofile.kaldi.copies import Copies
from spkprofile.kaldi.edit import Tables

FOLDS = 5
TEST_SHARE = 0.25
LEAST_TO_TRAIN = 2  # one to fit on and one to hold out


def draw_test(
    tables: Tables, labelled: Collection[str], share: float = TEST_SHARE
) -> tuple[Tables, Tables]:
    """(train, test), with `share` of each sex's labelled people, copies and all, in test."""
    person = Copies(tables).person
    groups = [people for (known, _), people in _groups(tables, person, labelled, "test") if known]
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
    tables: Tables, labelled: Collection[str], note: Callable[[str], None]
) -> dict[str, str]:
    """Each speaker's fold, from 0. A perturbed copy is in its original's."""
    person = Copies(tables).person
    count = min(FOLDS, len({person[speaker] for speaker in labelled}))
    if count < LEAST_TO_TRAIN:
        raise UserError(f"Training takes at least {LEAST_TO_TRAIN} labelled speakers, not {count}.")
    if count < FOLDS:
        note(
            f"Only {count} training speakers have labels, so there are {count} folds, not {FOLDS}."
        )
    dealt = [name for _, people in _groups(tables, person, labelled, "folds") for name in people]
    fold = {name: index % count for index, name in enumerate(dealt)}
    return {speaker: str(fold[name]) for speaker, name in person.items()}


def _test_size(people: int, share: float) -> int:
    return max(0, min(max(1, round(share * people)), people - LEAST_TO_TRAIN))


def _groups(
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
