"""--systems, --set and --cross-validate, and work directories from the first release."""

import json
import re
import shutil
import subprocess

import pytest
from references import ROOT, call, missing, need, rows_of, scores, steps_done

from spkprofile.kaldi.tables import read_table, write_table
from spkprofile.runner.options import upgraded

DEMO = ROOT / "egs/demo/run.sh"
TINY = ("--speakers=24", "--utterances=2", "--nj=1")
FIRST_RELEASE = "c03985b"


@pytest.mark.slow
def test_a_study_is_run_by_following_the_docs(tmp_path):
    loop = re.findall("```bash\n(.*?)```", (ROOT / "docs/experiments.md").read_text(), re.S)[1]
    for name in ("path.sh", "utils"):
        (tmp_path / name).symlink_to(ROOT / name)
    # The checkout's own run.sh would remember this run as its last.
    (tmp_path / "run.sh").write_text(f'#!/bin/bash\nexec "{DEMO}" "$@"\n')
    (tmp_path / "run.sh").chmod(0o755)
    setting = f"set -e\nrecipe=(--egs demo {' '.join(TINY)})\nstudy=$PWD/study\nsizes='2 4 8'\n"
    said = call("bash", "-c", setting + loop, cwd=tmp_path).stdout
    assert "ubm.num-gauss" in said and "Stage 5" not in said
    table = (tmp_path / "study/table.tex").read_text()
    rows = [line.split(" & ") for line in table.splitlines() if line.startswith("age (years)")]
    assert [row[1:4] for row in rows] == [[r"gmm\_ubm\_svr", size, "2"] for size in "248"]
    key = "test", "gmm_ubm_svr", "age", "all", "utt"
    errors = [scores(tmp_path / f"study/ubm8_seed{seed}")[key] for seed in (0, 1)]
    assert errors[0] != errors[1]
    assert float(rows[2][4]) == pytest.approx(sum(errors) / 2, abs=0.006)


@pytest.mark.parametrize(
    ("asked", "made"),
    [
        ("spotted_vowels", "spotted_vowels voice"),
        ("kernel", "kernel supervector voice"),
        ("xvector mftr", "xvector mftr"),
        (
            "combined",
            "combined kernel gmm_ubm_svr gmm_hdbc voice supervector spotted_vowels xvector",
        ),
    ],
)
def test_a_system_brings_those_that_it_stacks(asked, made):
    def left_out(names):
        script = ROOT / "utils/choose_systems.py"
        return set(call(script, "--vectors=xvector", *names.split()).stdout.split())

    assert (left_out("mean") - left_out(asked)) == set(made.split())


def test_cross_validation_scores_everyone_by_models_that_did_not_see_them(tmp_path):
    options = "--systems=gmm_ubm_svr", "--cross-validate", "--set", "shorten.seconds=1"
    call(DEMO, "--work", tmp_path, *TINY, *options, "svr.costs=1", "--stop-stage=4")
    call(ROOT / "steps/score.py", "data", "exp", cwd=tmp_path)
    rows = rows_of((tmp_path / "exp/results.tsv").read_text())
    assert {(r["set"], r["system"], r["speakers"]) for r in rows if r["sex"] == "all"} == {
        (name, system, "24") for name in ("oof", "train_1s") for system in ("mean", "gmm_ubm_svr")
    }
    tables = [tmp_path / f"exp/gmm_ubm_svr/{name}/spk2age" for name in ("oof", "train_1s")]
    before, ages = list(map(read_table, tables)), read_table(tmp_path / "data/train/spk2age")
    speaker = next(iter(ages))
    write_table(tmp_path / "data/train/spk2age", ages | {speaker: 99})
    call(DEMO, "--work", tmp_path, "--stop-stage=4")
    for old, new in zip(before, map(read_table, tables), strict=True):
        assert old != new and old[speaker] == new[speaker]


@pytest.mark.slow
def test_robustness_and_the_joint_networks_folds_reach_the_report(tmp_path):
    options = "--systems=dnn_var_pred", "--robustness", "--joint-folds", "--folds=2"
    call(DEMO, "--work", tmp_path, *TINY, *options)
    assert scores(tmp_path)["oof", "dnn_var_pred", "age", "all", "utt"] > 0
    rows = rows_of((tmp_path / "exp/report/robustness_age.tsv").read_text())
    (joint,) = (row for row in rows if row["system"] == "dnn_var_pred")
    ticks = ("clean", "20 dB", "0 dB", "phone", "room", "clipping")
    assert len({float(joint[f"women {tick}"]) for tick in ticks}) == len(ticks)


def test_a_first_release_directory_keeps_the_defaults_that_it_was_made_with(tmp_path):
    (tmp_path / "conf").mkdir()
    conf = tmp_path / "conf/mfcc.conf"
    conf.write_bytes("--num_ceps=16  # not --high-freq=0\r\n".encode("utf-16"))
    assert upgraded({}, tmp_path, ROOT / "conf") and "--num-mel" not in conf.read_text("utf-16")
    saved = upgraded({"egs": "demo", "embeddings": "/a.scp"}, tmp_path, ROOT / "conf")
    assert saved["embeddings"] == ["encoder=/a.scp"]
    options = re.findall(r"^--\S+", conf.read_text(), re.M)
    assert options == ["--num_ceps=16", "--num-mel-bins=30", "--high-freq=-400"]
    assert upgraded(json.loads(json.dumps(saved)), tmp_path, ROOT / "conf") == saved


@pytest.mark.slow
def test_a_work_directory_of_the_first_release_opens_and_runs(tmp_path, monkeypatch):
    checkout, work = tmp_path / "checkout", tmp_path / "work"
    archive = ["git", "-C", ROOT, "archive", "-o", tmp_path / "old.tar", FIRST_RELEASE]
    if need("git") and subprocess.run(archive, capture_output=True).returncode:
        missing("the first release's commit")
    shutil.unpack_archive(tmp_path / "old.tar", checkout)
    (checkout / "setup.py").unlink()  # or it would install itself
    (work / "conf").mkdir(parents=True)
    (work / "conf/mfcc.conf").write_text("--low-freq=40\n")
    (work / "conf/shorten.conf").write_text("--most-utts=3000\n")  # today's demo asks for fewer
    monkeypatch.setenv("PYTHONPATH", str(checkout))
    demo = [checkout / "egs/demo/run.sh", "--work", work]
    call(*demo, *TINY)
    before = scores(work)

    shutil.rmtree(checkout)  # and upgrade it in place, as `git pull` does
    for name in call("git", "-C", ROOT, "ls-files", ":!setup.py").stdout.splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name, follow_symlinks=False)
    assert steps_done(call(*demo, "--stage=4", "--stop-stage=4"))
    redone = {step.split()[0] for step in steps_done(call(*demo))}
    assert not redone & {"data", "data/test_1s", "exp/ubm", "exp/ubm/train"}
    assert "--num-ceps=20" in (work / "data/train/mfcc.conf").read_text()
    after = scores(work)
    assert before.keys() <= after.keys()
    unchanged = {key: x for key, x in before.items() if key[1] in ("mean", "gmm_ubm_svr")}
    assert {key: after[key] for key in unchanged} == pytest.approx(unchanged, abs=0.01)
