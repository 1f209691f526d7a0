from collections import Counter

import pytest

from spkprofile.corpora.finish import finish, pool
from spkprofile.corpora.split import FoldOptions
from spkprofile.errors import UserError
from spkprofile.kaldi.edit import Tables
from spkprofile.targets import KNOWN_TARGETS

AGE = [KNOWN_TARGETS["age"]]


def people(men, women, age="30"):
    tables = Tables()
    for speaker in [f"m{n}" for n in range(men)] + [f"f{n}" for n in range(women)]:
        tables["utt2spk"][f"{speaker}-1"] = speaker
        tables["spk2gender"][speaker], tables["spk2age"][speaker] = speaker[0], age
    return tables


def test_test_speakers_and_folds_are_balanced_and_ignore_label_values():
    sets = finish({"all": people(40, 20)}, AGE)
    assert Counter(sets["test"]["spk2gender"].values()) == {"m": 10, "f": 5}
    folds = sets["train"]["spk2fold"]
    sizes = Counter((speaker[0], fold) for speaker, fold in folds.items())
    assert sizes == {(sex, fold): {"m": 6, "f": 3}[sex] for sex in "mf" for fold in "01234"}
    assert finish({"all": people(40, 20, age="50")}, AGE)["train"]["spk2fold"] == folds


def test_copies_share_their_original_s_fold_and_stay_out_of_test():
    tables = people(8, 8)
    for utt, speaker in list(tables["utt2spk"].items()):
        tables["utt2spk"] |= {f"sp0.9-{utt}": f"sp0.9-{speaker}", f"rev-{utt}": f"rev-{speaker}"}
        tables["utt2uniq"][f"rev-{utt}"] = utt
    sets = finish({"all": tables}, AGE)
    folds = sets["train"]["spk2fold"]
    assert len(folds) == 3 * 12
    assert all(fold == folds[speaker.split("-")[-1]] for speaker, fold in folds.items())
    assert sets["test"]["utt2spk"] == finish({"all": people(8, 8)}, AGE)["test"]["utt2spk"]


def test_few_speakers_scale_the_split_down_or_are_refused():
    sets = finish({"all": people(3, 1)}, AGE)
    assert sorted(sets["train"]["spk2fold"].values()) == ["0", "1", "2"]
    with pytest.raises(UserError, match="Only 2 speaker"):
        finish({"all": people(1, 1)}, AGE)


def test_a_speaker_s_copy_on_the_other_side_is_refused():
    train = people(6, 0)
    train["utt2spk"]["sp1.1-f0-1"] = "sp1.1-f0"
    with pytest.raises(UserError, match=r"train and test share 1 speaker\(s\): f0"):
        finish({"train": train, "test": people(0, 2)}, AGE)


def grouped(sizes, singles=0):
    tables = people(sum(sizes) + singles // 2, singles - singles // 2)
    names = [f"g{group}" for group, size in enumerate(sizes) for _ in range(size)]
    tables["spk2language"] = {f"m{n}": name for n, name in enumerate(names)}
    return tables


@pytest.mark.parametrize(
    ("sizes", "singles", "folds", "expected"),
    [
        ([3, 3, 2, 2, 2], 0, 2, [6, 6]),  # largest first alone gives 7 and 5
        ([9, 2, 1], 12, 3, [7, 8, 9]),
        ([4, 1], 0, 5, [1, 4]),
    ],
)
def test_a_group_lies_in_one_fold_and_the_folds_are_even(sizes, singles, folds, expected):
    tables = grouped(sizes, singles)
    fold = finish({"all": tables}, AGE, FoldOptions(folds, "language"), True)["train"]["spk2fold"]
    assert len({(group, fold[name]) for name, group in tables["spk2language"].items()}) == len(
        sizes
    )
    assert sorted(Counter(fold.values()).values()) == expected


def test_folds_cannot_be_grouped_by_a_missing_table_or_by_one_group():
    for table, message in ("corpus", "takes a table spk2corpus"), ("language", "at least 2 groups"):
        with pytest.raises(UserError, match=message):
            finish({"all": grouped([6])}, AGE, FoldOptions(group_by=table), True)


def test_cross_validation_puts_the_corpus_s_test_speakers_in_the_folds():
    sets = finish(pool({"train": people(6, 0), "test": people(0, 4)}), AGE, cross_validate=True)
    assert (list(sets), len(sets["train"]["spk2fold"])) == (["train"], 10)
