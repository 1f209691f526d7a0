"""The recipe as users run it."""

import fcntl
import os
import re
import shutil
import subprocess
import sys

import pytest
from references import ROOT, SMALL_DEMO, call, kaldi, scores, steps_done

from spkprofile.extractors.run import speech_in
from spkprofile.extractors.voice import FactsOptions, VoiceStatistics
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm

TINY = ("--speakers=24", "--utterances=2", "--stop-stage=4")
SYSTEMS = """mean gmm_ubm_svr dnn_postr_svr dnn_var_pred dnn_seg_pred
    mftr vowel_ridge gmm_hdbc fusion combined"""


def test_the_demo_scores_every_system(demo_run):
    results = scores(demo_run)
    for system in SYSTEMS.split():
        for target in ("height", "age"):
            assert results["test", system, target, "all", "utt"] > 0
    assert (
        results["test", "combined", "age", "all", "utt"]
        < results["test", "mean", "age", "all", "utt"]
    )


def test_kaldi_reads_every_table_of_a_run(demo_run):
    programs = {"post": "copy-post", "feats": "copy-feats", "formants": "copy-feats"}
    tables = [*demo_run.glob("data/test/*.scp"), *demo_run.glob("exp/*/test/*.scp")]
    assert {"feats", "vad", "post", "stats", "formants"} <= {table.stem for table in tables}
    for table in tables:
        if table.stem != "wav":
            archive = table.read_text().split("\n")[0].split(" ", 1)[1].rpartition(":")[0]
            with open(archive, "rb") as stream:
                is_matrix = b"\0BFM" in stream.read(100)
            program = programs.get(table.stem, "copy-feats" if is_matrix else "copy-vector")
            said = kaldi(program, f"scp:{table}", "ark:/dev/null").stderr
            assert f" {len(table.read_text().splitlines())} " in said.splitlines()[-1]
    assert "gaussians 32" in kaldi("gmm-global-info", demo_run / "exp/ubm/final.dubm").stdout


def test_a_copy_reuses_the_statistics_of_whole_utterances_alone(demo_run, tmp_path):
    copy = shutil.copytree(demo_run / "data/test_3s", tmp_path / "alone")
    (copy / "condition").unlink()
    for name in ("final.dubm", "frames.conf"):
        shutil.copy(demo_run / "exp/ubm" / name, tmp_path)
    call(ROOT / "steps/make_posteriors.py", "--nj=1", tmp_path / "final.dubm", copy)
    ours, afresh = ScpTable(demo_run / "exp/ubm/test_3s/stats.scp"), ScpTable(copy / "stats.scp")
    assert 0 < sum("/ubm/test/" in entry for entry in ours.entries.values()) < len(afresh)
    assert all((ours[utt] == afresh[utt]).all() for utt in afresh)


def test_a_copy_reuses_the_voice_statistics_of_whole_utterances_alone(demo_run):
    ours, voice = ScpTable(demo_run / "exp/voice/test_3s/voice.scp"), VoiceStatistics()
    assert 0 < sum("/voice/test/" in entry for entry in ours.entries.values()) < len(ours)
    for utt, speech in speech_in(DataDir(demo_run / "data/test_3s").sources(), FactsOptions()):
        assert ours[utt] == pytest.approx(voice.extract(speech), abs=1e-3)


def test_a_second_run_computes_nothing(demo_run):
    assert steps_done(call(SMALL_DEMO[0], "--work", demo_run)) == set()


@pytest.fixture
def checkout(tmp_path):
    """A copy of the recipe, since the top-level run.sh remembers its last run."""
    left_out = shutil.ignore_patterns(
        ".*", "data", "exp", "log", "options.json", "tests", "docs", "setup.py", "build"
    )
    return shutil.copytree(ROOT, tmp_path / "checkout", symlinks=True, ignore=left_out)


def test_stages_options_and_staleness(checkout):
    run, work = checkout / "run.sh", checkout / "egs/demo"
    first = call(run, *TINY, "--stage", "3")
    assert first.stdout.startswith("Recipe demo")
    assert "exp/ubm (train)" in steps_done(first)

    def redone(*options):
        """The folders whose steps run again."""
        return {step.split()[0] for step in steps_done(call(run, "--stop-stage=4", *options))}

    assert redone("--stage=4") == {"exp/gmm_ubm_svr"}
    assert len((work / "data/train/utt2spk").read_text().splitlines()) < 48  # the saved size

    ages = work / "data/train/spk2age"
    ages.write_text(ages.read_text().replace("\n", "1\n", 1))
    assert redone() == {"exp/mean", "exp/gmm_ubm_svr"}

    said = call(run, "--stage", "4", "--set", "ubm.num-gauss=8", ok=False).stderr
    assert "stale" in said and "num_gauss" in said and "--stage 2" in said
    again = redone()
    assert {"exp/ubm", "exp/ubm/train", "exp/gmm_ubm_svr"} <= again
    assert not any(folder.startswith(("data", "exp/mean")) for folder in again)

    assert len(read_diag_gmm(work / "exp/ubm/final.dubm")[0]) == 8
    assert "=32" in (work / "conf/ubm.conf").read_text()

    call(run, "--stage=12")
    assert {key[1] for key in scores(work)} == {"mean", "gmm_ubm_svr"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--stage abc", "invalid int value"),
        ("--stage", "expected one argument"),
        ("--stage 5 --stop-stage 2", "is after"),
        ("--nj 0", "1 or more"),
        ("--egs nowhere", "The recipes are: accent_archive"),
        ("--egs timit", "needs --corpus"),
        ("--corpus /no/such/folder", "does not exist"),
        ("--set ubm.gauss=8", "ubm.num-gauss"),
        ("--set num-gauss=8", "expected FILE.OPTION=VALUE"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, options, message):
    said = call(SMALL_DEMO[0], "--work", tmp_path / "work", *options.split(), ok=False).stderr
    assert message in said
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--systems=svr", "svr is not one of mean, gmm_ubm_svr"),
        ("--set=svr.costs=1,many", "'many' is not a number"),
        (f"--embeddings=voice={ROOT}/run.sh", "'voice' is taken"),
    ],
)
def test_a_wrong_name_or_value_stops_the_run_before_any_work(tmp_path, options, message):
    assert message in call(*SMALL_DEMO, "--work", tmp_path, options, ok=False).stderr
    assert not (tmp_path / "data").exists()


def test_an_empty_value_clears_a_saved_option(tmp_path):
    script = tmp_path / "run.sh"
    script.write_text(
        f"needs_corpus=false targets=age\n. '{ROOT}/utils/recipe.sh'\n"
        'echo "$nj/$folds/$seed/$device/$targets"\n'
    )
    given = {"nj": "3", "folds": "4", "seed": "5", "device": "auto", "targets": "height"}
    call("bash", script, *(f"--{name}={value}" for name, value in given.items()))
    assert call("bash", script).stdout.endswith("\n3/4/5/auto/height\n")
    assert call("bash", script, *(f"--{name}=" for name in given)).stdout.endswith(
        "\n//0/cpu/age\n"
    )


def test_a_slip_in_an_edited_file_stops_the_run_before_any_work(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/joint_net.conf").write_text("--epoch=3\n")
    said = call(*SMALL_DEMO, "--work", tmp_path, "--stop-stage=0", ok=False).stderr
    assert "joint_net.conf line 1: --epoch is not implemented" in said
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("damage", ["", "[]", '{"egs": "de'])
def test_damaged_options_are_named(tmp_path, damage):
    (tmp_path / "options.json").write_text(damage)
    assert "options.json is damaged" in call(*SMALL_DEMO, "--work", tmp_path, ok=False).stderr


def test_the_terminal_gets_a_line_a_stage(demo_run):
    said = (demo_run.parent / "demo.out").read_text()
    timed = re.findall(r"^Stage (\d+): .* \.\.\. \d+\.\d s$", said, re.MULTILINE)
    assert timed == [str(stage) for stage in range(13)]
    assert "done in" not in said and "done in" in (demo_run / "log/run.log").read_text()


def test_a_second_run_in_one_directory_is_refused(tmp_path):
    with open(tmp_path / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Another run" in call(*SMALL_DEMO, "--work", tmp_path, ok=False).stderr


def test_every_script_has_help():
    scripts = [
        path
        for folder in ("steps", "local", "utils")
        for path in ROOT.glob(f"{folder}/*.py")
        if path.read_text("utf-8").startswith("#!")
    ]
    for script in [
        *scripts,
        *ROOT.glob("egs/*/run.sh"),
        ROOT / "run.sh",
        ROOT / "utils/setup_env.sh",
    ]:
        assert "usage" in call(script, "--help", cwd="/").stdout.lower(), script


def test_a_full_disk_leaves_earlier_results_whole(tmp_path):
    in_namespace = ["unshare", "--map-root-user", "--mount"]
    if not os.environ.get("CI") and subprocess.run(["env", *in_namespace, "true"]).returncode:
        pytest.skip("cannot mount a small disk here")
    run = f"{SMALL_DEMO[0]} --work . {' '.join(TINY)}"
    script = f"""mount -t tmpfs -o size=60m none . && cd "$PWD" || exit 0
        {run} >/dev/null 2>&1 || exit 0
        results() {{ cat exp/ubm/train/archives/* exp/gmm_ubm_svr/test/* | cksum; }}
        before=$(results)
        head -c 300k /dev/zero >spare; cat /dev/zero >filler 2>/dev/null; rm spare
        {run} --stage 3 && exit 0
        [[ $before == "$(results)" ]] && echo whole
        exit 1"""
    done = call(*in_namespace, "bash", "-c", script, cwd=tmp_path, ok=False)
    assert "The disk is full" in done.stderr
    assert done.stdout.endswith("whole\n")


def test_a_system_is_added_by_following_the_docs(demo_run, tmp_path):
    page = (ROOT / "docs/adding-a-system.md").read_text("utf-8")
    (tmp_path / "neighbours.py").write_text(re.search("```python\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "exp").mkdir()
    for name in ("data", "exp/ubm"):
        (tmp_path / name).symlink_to(demo_run / name)
    call(sys.executable, "neighbours.py", "exp/neighbours", "data/train", "data/test", cwd=tmp_path)
    call(ROOT / "steps/score.py", "data", "exp", cwd=tmp_path)
    no_audio = scores(demo_run)["test", "mean", "age", "all", "utt"]
    assert 0 < scores(tmp_path)["test", "neighbours", "age", "all", "utt"] < no_audio
