"""utils/compare_runs.py, on runs whose errors are known."""

import shutil

import numpy as np
import pytest
from references import ROOT, call, rows_of

from spkprofile.kaldi.tables import read_table, write_table
from spkprofile.runner.fingerprints import Step

ERRORS = np.random.default_rng(0).normal(0, 1, 30)
ERRORS /= np.sqrt(np.mean(ERRORS**2))


def make_run(work, rmse, size, seed, prefix="s", inputs=()):
    ages = {f"{prefix}{n:02}": 20 + n for n in range(len(ERRORS))}
    write_table(work / "data/test/utt2spk", {name: name for name in ages})
    write_table(work / "data/test/spk2age", ages)
    settings = {"ubm": {"num_gauss": size, "num_iters": 3}, "seed": seed}
    with Step("train", work / "exp/svr", inputs, settings).staging() as out:
        estimates = dict(zip(ages, [*ages.values()] + rmse * ERRORS, strict=True))
        write_table(out / "test/utt2age", estimates)
    return work


def compared(*arguments, **options):
    return call(ROOT / "utils/compare_runs.py", *arguments, **options)


@pytest.fixture
def runs(tmp_path):
    plan = {"a_0": (6, 8, 0), "a_1": (8, 8, 1), "b_0": (3, 16, 0), "b_1": (3, 16, 1)}
    return [make_run(tmp_path / name, *each) for name, each in plan.items()]


def test_each_run_is_paired_with_the_first_where_they_share_speakers(runs, tmp_path):
    other = make_run(tmp_path / "=other", 1, 8, 0, prefix="t")
    rows = rows_of(compared(*runs, other, "--format=tsv").stdout)
    assert [name for name in rows[0] if "." in name] == ["ubm.num-gauss"]
    assert [
        (row["run"], row["seed"], row["RMSE"], row["gain"], row["verdict"]) for row in rows
    ] == [
        ("a_0", "0", "6", "", ""),
        ("a_1", "1", "8", "-2", "worse"),
        ("b_0", "0", "3", "3", "better"),
        ("b_1", "1", "3", "3", "better"),
        ("'=other", "0", "1", "", "other speakers"),
    ]


def test_runs_that_differ_only_in_seed_give_a_mean_and_a_spread(runs, tmp_path):
    other = make_run(tmp_path / "other", 1, 8, 2, prefix="t")
    rows = rows_of(compared(*runs, other, "--table=seeds", "--format=tsv").stdout)
    assert [(row["ubm.num-gauss"], row["seeds"], row["RMSE"]) for row in rows] == [
        ("8", "2", "7"),
        ("16", "2", "3"),
        ("8", "1", "1"),
    ]
    assert float(rows[0]["sd"]) == pytest.approx(2**0.5, abs=1e-4)
    assert float(rows[1]["gain"]) == pytest.approx(50**0.5 - 3, abs=1e-4)
    assert compared(*runs, "--format=latex").stdout.count(r"\begin{table*}") == 2
    assert "a_1" in compared(*runs).stdout


def record(home, step, **settings):
    with Step(step, home, [], settings).staging():
        pass


def test_a_setting_that_only_one_run_gives_tells_the_runs_apart(runs):
    record(runs[0] / "data", "prepare")
    record(runs[1] / "data", "prepare", folds=3)
    rows = rows_of(compared(*runs[:2], "--table=seeds", "--format=tsv").stdout)
    assert [(row["prepare.folds"], row["seeds"]) for row in rows] == [("5", "1"), ("3", "1")]


def test_a_setting_has_one_column_and_a_further_system_changes_none(runs):
    for run, tracker in zip(runs, ("paper", "adaptive"), strict=False):
        record(run / "exp/mean", "train", targets=["age"])
        for name in ("train", "test"):
            record(run / "data" / name, "formants", options={"tracker": tracker})
    record(runs[1] / "exp/sex", "train", targets=["female"], options={"cost": 1})
    columns = list(rows_of(compared(*runs[:2], "--format=tsv").stdout)[0])
    assert columns[3 : columns.index("speakers")] == ["formants.tracker", "seed"]


def test_a_reported_run_is_compared_from_a_copy_without_its_corpus(runs, tmp_path):
    (corpus := tmp_path / "corpus.csv").write_text("labels")
    work = make_run(tmp_path / "far/away", 2, 32, 0, inputs=[corpus])
    call(ROOT / "steps/make_report.py", "--nj=1", work / "data", work / "exp")
    work = shutil.copytree(work, tmp_path / "copy")
    corpus.unlink()
    row = rows_of(compared(runs[0], work, "--format=tsv").stdout)[1]
    assert (row["ubm.num-gauss"], row["RMSE"]) == ("32", "2")

    ages = work / "data/test/spk2age"
    write_table(ages, read_table(ages) | {"s00": 21})
    assert "has changed" in compared(runs[0], work, ok=False).stderr


def test_only_the_synthetic_runs_are_marked_as_such(runs):
    write_table(runs[1] / "data/corpus", {"synthetic": "true"})
    rows = rows_of(compared(*runs[:2], "--format=tsv").stdout)
    assert [(row["synthetic"], row.get("origin")) for row in rows] == [
        ("false", None),
        ("true", None),
    ]
    assert "Synthetic speech" in compared(runs[1]).stdout


def test_what_cannot_be_compared_is_named(runs, tmp_path):
    assert "only for svr" in compared(*runs, "--systems=svm", ok=False).stderr
    assert "no such directory" in compared(runs[0], tmp_path, ok=False).stderr
