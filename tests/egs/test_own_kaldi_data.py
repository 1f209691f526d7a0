"""Features and a mixture made by Kaldi's own programs, as its speaker recipes make them."""

import shutil

import pytest
from references import ROOT, call, kaldi, need, scores

from spkprofile.kaldi.tables import read_numbers
from spkprofile.runner.digests import input_digest

RECIPE = ROOT / "egs/kaldi/run.sh"


@pytest.fixture(scope="module")
def corpus(demo_run, tmp_path_factory):
    need("compute-mfcc-feats")
    root = tmp_path_factory.mktemp("kaldi")
    for name in ("train", "test"):
        data, source = root / "data" / name, demo_run / "data" / name
        data.mkdir(parents=True)
        for table in ("utt2spk", "spk2utt", "spk2gender", "spk2age"):
            shutil.copy(source / table, data)
        script = f"""compute-mfcc-feats --snip-edges=false --num-mel-bins=30 --num-ceps=24 \
                'scp:{source}/wav.scp' ark:- |
            copy-feats --compress=true ark:- ark,scp:{name}.ark,data/{name}/feats.scp &&
            compute-vad --vad-energy-threshold=5.5 scp:data/{name}/feats.scp \
                ark,scp:vad_{name}.ark,data/{name}/vad.scp"""
        call("bash", "-c", script, cwd=root)
    (root / "exp/diag_ubm").mkdir(parents=True)
    (root / "exp/diag_ubm/delta_opts").write_text("--delta-window=3 --delta-order=2\n")
    frames = """ark:add-deltas --delta-window=3 scp:data/train/feats.scp ark:- |
        apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:- ark:- |
        select-voiced-frames ark:- scp:data/train/vad.scp ark:- |""".replace("\n", "")
    options = ["--num-gauss=8", "--num-iters=4"]
    call("gmm-global-init-from-feats", *options, frames, "exp/diag_ubm/final.dubm", cwd=root)
    return root


def test_the_recipe_runs_on_kaldis_features_and_mixture_without_audio(corpus, demo_run, tmp_path):
    (tmp_path / "conf").mkdir()
    for conf in ROOT.glob("egs/demo/conf/*_net.conf"):
        shutil.copy(conf, tmp_path / "conf")
    before, mixture = input_digest(corpus), corpus / "exp/diag_ubm/final.dubm"
    done = call(RECIPE, "--corpus", corpus / "data", "--ubm", mixture, "--work", tmp_path)
    assert "window of 3, and sliding" in done.stderr
    assert "Skipped" in done.stderr and "needs audio" in done.stderr
    assert input_digest(corpus) == before
    assert (tmp_path / "exp/ubm/final.dubm").read_bytes() == mixture.read_bytes()
    assert f"{corpus}/train.ark:" in (tmp_path / "data/train/feats.scp").read_text()
    assert {"gmm_ubm_svr", "dnn_var_pred", "combined"} <= {key[1] for key in scores(tmp_path)}

    decode = [ROOT / "steps/decode.py", tmp_path / "exp/model"]
    call(*decode, tmp_path / "data/test", tmp_path / "decoded")
    expected = read_numbers(tmp_path / "exp/combined/test/spk2age")
    assert read_numbers(tmp_path / "decoded/spk2age") == pytest.approx(expected, abs=0.01)
    refused = call(*decode, demo_run / "data/test", tmp_path / "other", ok=False)
    assert "trained on other features" in refused.stderr


def test_a_mixture_from_other_features_stops_the_run(corpus, demo_run, tmp_path):
    audio = f"'scp:{demo_run}/data/test/wav.scp'"
    other = f"ark:compute-fbank-feats --num-mel-bins=24 {audio} ark:- | add-deltas ark:- ark:- |"
    kaldi(
        "gmm-global-init-from-feats",
        "--num-gauss=4",
        "--num-iters=2",
        other,
        tmp_path / "final.dubm",
    )
    options = ["--ubm", tmp_path / "final.dubm", "--work", tmp_path / "work"]
    assert (
        "fits these features poorly"
        in call(RECIPE, "--corpus", corpus / "data", *options, ok=False).stderr
    )
