from dataclasses import replace

import numpy as np
import pytest
from signals import write_arrays
from sklearn.svm import SVR

from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers, write_table
from spkprofile.runner.jobs import Runner
from spkprofile.systems.base import Batch, Estimates, Head, Mean, System
from spkprofile.systems.driver import NO_INPUTS, Driver, Inputs, load_models
from spkprofile.systems.sex_groups import assign_sex_groups
from spkprofile.systems.svr import Svr, SvrOptions


def linear_batch(count, seed=0):
    random = np.random.default_rng(seed)
    vectors = random.normal(1, 0.2, (count, 8)).astype("f4")
    labels = 100 + 30 * vectors @ np.linspace(-1, 1, 8) + random.normal(size=count)
    return replace(Batch.of(list(vectors)), labels={"y": labels})


def test_the_svr_is_scikit_learns():
    batch = linear_batch(80)
    vectors, labels = batch.matrix(), batch.labels["y"]
    cost, epsilon = 2 * labels.std() / vectors.var(axis=0).sum(), 0.1 * labels.std()
    theirs = SVR(kernel="linear", C=cost, epsilon=epsilon).fit(vectors, labels)
    ours = Svr(SvrOptions(epsilon=0.1)).fit(batch, [Head("y", 2)])
    np.testing.assert_allclose(ours.predict(batch).utt[:, 0], theirs.predict(vectors), atol=0.05)


def test_shards_come_close_to_the_exact_solution():
    batch, unseen = linear_batch(900), linear_batch(50, seed=1)
    exact, sharded = (
        Svr(SvrOptions(most_utts=most)).fit(batch, [Head("y", 0.1)]).predict(unseen).utt
        for most in (900, 300)
    )
    assert np.abs(exact - sharded).max() < 0.1 * exact.std()


@pytest.fixture
def data(tmp_path):
    """Twenty speakers, men and women by turns, whose vectors give away their weight."""
    speakers = {f"s{number:02}": number for number in range(20)}
    utt2spk = {f"{speaker}-{take}": speaker for speaker in speakers for take in "ab"}
    folder = tmp_path / "train"
    write_table(folder / "utt2spk", utt2spk)
    write_table(folder / "spk2gender", {s: "mf"[n % 2] for s, n in speakers.items()})
    write_table(folder / "spk2fold", {s: n % 5 for s, n in speakers.items()})
    write_table(folder / "spk2weight", {s: 50 + n for s, n in speakers.items() if n})
    vectors = {utt: np.array([speakers[s], 1.0]) for utt, s in utt2spk.items()}
    write_arrays(tmp_path / "x/train/stats.scp", vectors)
    return folder


def test_out_of_fold_estimates_never_see_their_speaker(tmp_path, data):
    Driver(Mean(), NO_INPUTS, tmp_path / "mean", ["weight"], Runner(2)).run(data, [data])
    women = 50 + np.arange(1, 20, 2)
    assert read_numbers(tmp_path / "mean/train/spk2weight")["s01"] == women.mean()
    others = women[(women - 50) % 5 != 1].mean()
    assert read_numbers(tmp_path / "mean/oof/utt2weight")["s01-a"] == pytest.approx(others)
    # A speaker without a label is not trained on, but is decoded.
    assert read_numbers(tmp_path / "mean/train/utt2weight")["s00-a"] == 60


def test_the_best_variant_is_chosen_on_the_folds(tmp_path, data):
    system, inputs = Svr(SvrOptions((1e-4, 10, 1e-3))), Inputs.scp(tmp_path / "x", "stats.scp")
    Driver(system, inputs, tmp_path / "svr", ["weight"], Runner()).run(data, [data])
    assert [model.heads for model in load_models(Svr, tmp_path / "svr").values()] == [
        [("weight", 10)]
    ] * 2
    assert read_numbers(tmp_path / "svr/train/spk2weight")["s00"] == pytest.approx(50, abs=1.5)


class Guess(System):
    def variants(self, batch, target):
        return [50, 70]

    def _fit(self, batch):
        return {}

    def predict(self, batch):
        return Estimates(np.tile([float(head.variant) for head in self.heads], (len(batch), 1)))


@pytest.mark.parametrize(("sets", "expected"), [("train\ntest\n", [70, 70]), ("train\n", [70, 50])])
def test_with_no_test_set_a_fold_does_not_choose_its_own_variant(tmp_path, data, sets, expected):
    (tmp_path / "sets").write_text(sets)
    write_table(data / "spk2fold", {f"s{n:02}": int(n >= 8) for n in range(20)})
    write_table(data / "spk2weight", {f"s{n:02}": 50 + 20 * (n >= 8) for n in range(20)})
    Driver(Guess(), NO_INPUTS, tmp_path / "guess", ["weight"], Runner()).run(data, [data])
    for table, keys in ("spk2weight", ["s00", "s19"]), ("utt2weight", ["s00-a", "s19-b"]):
        assert list(map(read_numbers(tmp_path / "guess/oof" / table).get, keys)) == expected
    assert read_numbers(tmp_path / "guess/train/spk2weight")["s19"] == 70


def test_missing_sex_is_estimated_or_everyone_shares_a_model(data):
    sexes, random = DataDir(data).table("spk2gender"), np.random.default_rng(0)
    utt2spk = DataDir(data).utt2spk
    features = {u: random.normal(2.0 * (sexes[s] == "f"), 1, (30, 3)) for u, s in utt2spk.items()}
    write_arrays(data / "feats.scp", features)
    write_arrays(data / "vad.scp", {utt: np.ones(30) for utt in utt2spk})
    write_table(data / "spk2gender", dict(list(sexes.items())[:8]))
    assert assign_sex_groups(DataDir(data), DataDir(data)) == sexes
    write_table(data / "spk2gender", dict(list(sexes.items())[:2]))
    assert assign_sex_groups(DataDir(data), DataDir(data)) == dict.fromkeys(sexes, "all")


def test_a_batch_is_thinned_evenly_to_a_bounded_number_of_rows():
    batch = Batch.of([np.zeros((10, 2))] * 1000)
    assert len(batch.thinned(20_000)) == 1000
    assert batch.thinned(3000).utts.tolist() == [str(number) for number in range(0, 1000, 4)]
