"""What a Kaldi user hands to run.sh beside a corpus: further sets, features and vectors."""

import os
import shutil

import numpy as np
import pytest
import soundfile
from corpus_files import write_files
from references import ROOT, call, kaldi, need_module, scores
from signals import bursts

from spkprofile.kaldi.archives import ScpTable, write_entry
from spkprofile.kaldi.tables import write_table

SPEAKERS = {"train": range(10), "test": range(10, 13), "more": range(13, 15)}


@pytest.fixture
def recipe(tmp_path):
    """A Kaldi recipe's directory: data/*, and x-vectors that name their archive from there."""
    root, entries = tmp_path / "s5", {}
    (root / "exp/xvectors").mkdir(parents=True)
    with open(root / "exp/xvectors/1.ark", "wb") as archive:
        for name, numbers in SPEAKERS.items():
            ages = {f"s{number:02}": 20 + 3 * (number % 10) for number in numbers}
            write_table(root / "data" / name / "spk2age", ages)
            write_table(root / "data" / name / "utt2spk", {utt: utt for utt in ages})
            write_table(root / "data" / name / "wav.scp", {u: f"{root}/{u}.wav" for u in ages})
            for number, (utt, age) in zip(numbers, ages.items(), strict=True):
                soundfile.write(root / f"{utt}.wav", bursts(number).astype("i2"), 16000)
                offset = write_entry(archive, utt, np.array([age, -age], "f4"))
                entries[utt] = f"exp/xvectors/1.ark:{offset}"
    write_table(root / "exp/xvectors/xvector.scp", entries)
    return root


def run(recipe, *options, **more):
    corpus = "--corpus", recipe / "data", "--targets=age", "--nj=1"
    return call(ROOT / "egs/kaldi/run.sh", *corpus, "--work", recipe / "../work", *options, **more)


def test_a_further_set_with_only_audio_gets_the_supplied_features_settings(recipe):
    settings = "--num-ceps=20\n--snip-edges=false\n"  # of our dimension, and otherwise not ours
    for data in (recipe / "data" / name for name in SPEAKERS):
        conf = write_files(data, {"conf/mfcc.conf": settings}) / "conf/mfcc.conf"
        tables = f"scp:{data}/wav.scp", f"ark,scp:{data}/feats.ark,{data}/feats.scp"
        kaldi("compute-mfcc-feats", f"--config={conf}", "--dither=0", *tables)
    theirs = ScpTable((recipe / "data/more/feats.scp").rename(recipe / "kaldi.scp"))
    shutil.rmtree(recipe / "data/more/conf")
    run(recipe, "--test-sets", recipe / "data/more", "--stop-stage=1")
    ours = ScpTable(recipe / "../work/data/more/feats.scp")
    assert list(ours) == ["s13", "s14"]
    for utt in ours:
        np.testing.assert_allclose(ours[utt], theirs[utt], atol=0.01)


def test_vectors_are_read_from_where_kaldi_wrote_them_and_scored_under_their_names(recipe):
    scp = recipe / "exp/xvectors/xvector.scp"
    options = "--systems=xvector ecapa", "--set=augment.most-utts=1"
    run(recipe, "--embeddings", scp, f"ecapa={scp}", *options)
    errors = {k[1]: x for k, x in scores(recipe / "../work").items() if k[0] == "test"}
    assert errors.keys() == {"mean", "xvector", "ecapa"}
    assert errors["xvector"] == errors["ecapa"] < errors["mean"] / 2


def test_vectors_that_are_cut_short_stop_stage_0(recipe):
    os.truncate(recipe / "exp/xvectors/1.ark", 200)
    done = run(recipe, "--embeddings", recipe / "exp/xvectors/xvector.scp", ok=False)
    assert f"{recipe}/exp/xvectors/1.ark" in done.stderr and "Stage 1" not in done.stdout


def test_vectors_for_too_few_utterances_stop_stage_0(recipe):
    scp = recipe / "exp/xvectors/xvector.scp"
    scp.write_text("".join(scp.read_text().splitlines(keepends=True)[4:]))
    done = run(recipe, "--embeddings", scp, "--stop-stage=1", ok=False)
    assert "4 of 10 utterances" in done.stderr and "Stage 1" not in done.stdout


@pytest.mark.parametrize(
    ("option", "given", "message"),
    [
        ("--ubm", "s00.wav", "s00.wav"),
        ("--noise", "exp", "no audio that can be read"),
        ("--encoder", "exp", "Cannot load the encoder"),
    ],
)
def test_another_input_that_cannot_be_used_stops_stage_0(
    recipe, monkeypatch, option, given, message
):
    monkeypatch.setenv("SPKPROFILE_CACHE", str(recipe / "cache"))
    done = run(recipe, option, recipe / given, "--stop-stage=1", ok=False)
    assert message in done.stderr and "Stage 1" not in done.stdout


@pytest.mark.slow
def test_an_encoder_is_ready_before_any_job_starts(recipe, monkeypatch):
    transformers = need_module("transformers")
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.Wav2Vec2Config(num_hidden_layers=3, conv_dim=[8] * 7, **sizes)
    transformers.Wav2Vec2Model(config).save_pretrained(recipe / "encoder")
    monkeypatch.setenv("SPKPROFILE_CACHE", str(recipe / "cache"))
    script = f'#!/bin/bash\nls {recipe}/cache/*.onnx && exec {ROOT}/utils/run.py "$@"\n'
    (launcher := write_files(recipe, {"queue.pl": script}) / "queue.pl").chmod(0o755)
    run(recipe, "--encoder", recipe / "encoder", "--cmd", launcher, "--stop-stage=1")
