"""Scores, recomputed from the tables with scikit-learn and SciPy."""

import numpy as np
import pytest
from references import ROOT, call, rows_of
from scipy import stats
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from spkprofile.evaluation.bootstrap import error_interval, paired_difference
from spkprofile.kaldi.tables import write_table

METRICS = {"rmse": root_mean_squared_error, "mae": mean_absolute_error}


def table(path):
    return dict(line.split() for line in path.read_text().splitlines())


def recomputed(work, name, system, target, sex, level):
    data = work / "data" / {"oof": "train"}.get(name, name)
    sexes, labels = table(data / "spk2gender"), table(data / f"spk2{target}")
    speaker = table(data / "utt2spk") if level == "utt" else {key: key for key in sexes}
    estimates = table(work / "exp" / system / name / f"{level}2{target}")
    keys = [key for key in estimates if key in speaker and sex in ("all", sexes[speaker[key]])]
    pairs = [float(labels[speaker[key]]) for key in keys], [float(estimates[key]) for key in keys]
    if len(set(pairs[0])) > 1 and np.ptp(pairs[1]) > 1e-6:
        r, (ours, theirs) = stats.pearsonr(*pairs).statistic, np.std(pairs, axis=1)
        # Lin's own form: r, times a factor for the shifts of scale and location.
        shift = np.diff(np.mean(pairs, axis=1)).item() / np.sqrt(ours * theirs)
        found = {"r": r, "ccc": r * 2 / (ours / theirs + theirs / ours + shift**2)}
    else:
        found = {}
    return found | {"n": len(keys)} | {name: metric(*pairs) for name, metric in METRICS.items()}


def test_every_row_of_the_results(demo_run):
    rows = rows_of((demo_run / "exp/results.tsv").read_text())
    assert {"test", "test_1s", "oof"} <= {row["set"] for row in rows}
    for row in rows:
        expected = recomputed(
            demo_run, *(row[k] for k in ("set", "system", "target", "sex", "level"))
        )
        assert {key: float(row[key]) for key in expected} == pytest.approx(
            expected, rel=1e-5, abs=1e-6
        )


def test_the_reports_tables(demo_run):
    def check(cell, metric, *key):
        assert float(cell) == pytest.approx(recomputed(demo_run, *key)[metric], rel=1e-5)

    folder, sexes = demo_run / "exp/report", {"men": "m", "women": "f"}
    tables = list(folder.glob("systems_*.tsv"))
    assert len(tables) == 8
    for path in tables:
        _, name, target, level = path.stem.split("_")
        for row in rows_of(path.read_text()):
            for group, sex in (sexes | {"all": "all"}).items():
                for metric in METRICS:
                    key = name, row["system"], target, sex, level
                    check(row[f"{group} {metric.upper()}"], metric, *key)
    for group, sex in sexes.items():
        joint = rows_of((folder / "kalluri_tables_1_2.tsv").read_text())[3]
        check(joint[f"age (years) {group}"], "rmse", "test", "dnn_var_pred", "age", sex, "utt")
        fusion = rows_of((folder / "williams_table_2_height.tsv").read_text())[2]
        check(fusion[f"{group} MAE"], "mae", "test", "fusion", "height", sex, "spk")
        svr = rows_of((folder / "duration_age.tsv").read_text())[1]
        check(svr[f"{group} 1"], "rmse", "test_1s", "gmm_ubm_svr", "age", sex, "utt")
    for row in rows_of((folder / "answer.tsv").read_text()):
        metric, level = ("rmse", "utt") if "RMSE" in row["measure"] else ("mae", "spk")
        for column, system in (("error", row["system"]), ("mean", "mean")):
            check(row[column], metric, "test", system, row["target"].split()[0], "all", level)


def test_intervals_resample_speakers_not_utterances():
    errors = np.random.default_rng(0).normal(0, 5, 80)
    theirs = stats.bootstrap([np.abs(errors)], np.mean, method="percentile", random_state=0)
    ours = error_interval(errors.repeat(10), np.arange(80).repeat(10), "mae")
    assert ours[1:] == pytest.approx(tuple(theirs.confidence_interval), abs=0.06)


@pytest.mark.parametrize(("speakers", "given"), [(2, False), (4, False), (5, True)])
def test_an_interval_needs_five_speakers(speakers, given):
    errors = np.random.default_rng(0).normal(0, 5, 20 * speakers)
    interval = error_interval(errors, np.arange(speakers).repeat(20), "rmse")
    assert (interval.low < interval.value < interval.high) == given


def test_labels_that_are_ranges_are_also_scored_by_containment(tmp_path):
    ages = {"a": 25, "b": 35, "c": 45, "d": 61}
    write_table(tmp_path / "data/test/utt2spk", {name: name for name in ages})
    write_table(tmp_path / "data/test/spk2age", ages)
    ranges = {name: f"{ages[name] - 5} {ages[name] + 5}" for name in "abc"}
    write_table(tmp_path / "data/test/spk2age_range", ranges)
    write_table(tmp_path / "exp/mine/test/utt2age", {"a": 29, "b": 41, "c": 40, "d": 61})
    write_table(tmp_path / "exp/mean/test/utt2age", dict.fromkeys(ages, 36))
    said = call(ROOT / "steps/score.py", "data", "exp", cwd=tmp_path).stdout
    assert "midpoints of ranges" in said and "67%" in said
    mean, _, mine, _ = rows_of((tmp_path / "exp/results.tsv").read_text())
    assert (mine["within_range"], mine["mean_within_range"]) == ("0.666667", "0.333333")
    assert (mean["r"], mean["ccc"]) == ("", "0")


def test_pairing_finds_a_small_steady_gain_and_not_a_chance_one():
    random, speakers = np.random.default_rng(0), np.arange(50)
    errors = random.normal(0, 5, 50)
    assert paired_difference(0.98 * errors, errors, speakers, "rmse").verdict == "better"
    shuffled = random.permutation(errors)
    assert paired_difference(shuffled, errors, speakers, "rmse").verdict == "within chance"


def test_any_two_systems_can_be_compared(demo_run):
    said = call(ROOT / "utils/compare_systems.py", "data", "exp", "combined", "mean", cwd=demo_run)
    assert (
        f"{recomputed(demo_run, 'test', 'combined', 'age', 'f', 'spk')['mae']:.3f}" in said.stdout
    )
