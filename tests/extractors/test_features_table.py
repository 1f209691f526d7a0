"""Stage 1 beside Kaldi's programs, with conf files and data directories as Kaldi leaves them."""

import shutil

import numpy as np
import pytest
import soundfile
from references import ROOT, call, kaldi
from signals import audio_dir, bursts

from spkprofile.errors import UserError
from spkprofile.extractors.features_table import Features
from spkprofile.features.mfcc import MfccOptions
from spkprofile.features.vad import VadOptions
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.runner.jobs import Runner
from spkprofile.settings import read_settings

OURS = Features(read_settings(MfccOptions(), ROOT / "conf/mfcc.conf"), VadOptions(), Runner())
THEIRS = "--num-ceps=20\n--snip-edges=false\n"  # of our dimension, and otherwise not ours


def by_kaldi(data, conf, folder=None, vad=None, dither=0):
    """Writes feats.scp, and with `vad` vad.scp, in `folder`. Its conf/ gets the settings."""
    folder = folder or data
    (folder / "conf").mkdir(parents=True)
    (folder / "conf/mfcc.conf").write_text(conf)
    options = [f"--config={folder}/conf/mfcc.conf", f"--dither={dither}"]
    feats = f"ark,scp:{folder}/feats.ark,{folder}/feats.scp"
    kaldi("compute-mfcc-feats", *options, f"scp:{data}/wav.scp", feats)
    if vad is not None:
        (folder / "conf/vad.conf").write_text(vad)
        tables = f"scp:{folder}/feats.scp", f"ark,scp:{folder}/vad.ark,{folder}/vad.scp"
        kaldi("compute-vad", f"--config={folder}/conf/vad.conf", *tables)
    return folder


def assert_same(first, second, table):
    ours, theirs = ScpTable(first / table), ScpTable(second / table)
    assert list(ours) == list(theirs)
    for utt in theirs:
        np.testing.assert_allclose(ours[utt], theirs[utt], atol=0.01)


@pytest.fixture
def sets(tmp_path):
    for name in ("train", "test"):
        (tmp_path / name).mkdir()
    return audio_dir(tmp_path / "train"), audio_dir(tmp_path / "test")


@pytest.mark.parametrize(
    ("rate", "mfcc", "vad"),
    [
        (16000, "", ""),
        (16000, "--num-mel-bins=40\n--low-freq=40\n", "--vad-frames-context=2\n"),
        (8000, "--sample-frequency=8000\n", ""),
        (
            8000,
            "--sample-frequency=8000\n--high-freq=3700\n--num-ceps=20\n--snip-edges=false\n",
            "--vad-energy-threshold=5.5\n--vad-energy-mean-scale=0.5\n",
        ),
    ],
)
def test_options_left_out_have_kaldis_defaults(tmp_path, rate, mfcc, vad):
    data = audio_dir(tmp_path)
    for number, path in enumerate(sorted(data.glob("*.wav"))):
        fading = bursts(number) * np.geomspace(1, 0.02, len(bursts(number)))
        soundfile.write(path, fading.astype("i2"), rate)
    theirs = by_kaldi(data, mfcc, tmp_path / "kaldi", vad)
    confs = "--config", theirs / "conf/mfcc.conf", "--vad-config", theirs / "conf/vad.conf"
    call(ROOT / "steps/make_mfcc.py", *confs, data)
    assert_same(data, theirs, "feats.scp")
    assert_same(data, theirs, "vad.scp")


@pytest.mark.parametrize("supplied", [False, True])
def test_without_energy_in_the_features_voice_activity_comes_from_the_audio(tmp_path, supplied):
    data = audio_dir(tmp_path)
    theirs = by_kaldi(data, "", tmp_path / "kaldi", vad="")
    if supplied:
        by_kaldi(data, "--use-energy=false\n")
    Features(MfccOptions(use_energy=False), VadOptions(), Runner()).make(DataDir(data))
    assert_same(data, theirs, "vad.scp")
    assert_same(data, by_kaldi(data, "--use-energy=false\n", tmp_path / "c0"), "feats.scp")


@pytest.mark.parametrize("has_audio", [True, False])
def test_a_set_with_only_audio_gets_the_supplied_features_settings(sets, tmp_path, has_audio):
    train, test = sets
    by_kaldi(train, THEIRS, vad="--vad-energy-threshold=7\n", dither=1)
    if not has_audio:
        (train / "wav.scp").unlink()
    OURS.make_like(DataDir(train), DataDir(test))
    theirs = by_kaldi(test, THEIRS, tmp_path / "kaldi", "--vad-energy-threshold=7\n")
    assert_same(test, theirs, "feats.scp")
    assert_same(test, theirs, "vad.scp")


def test_supplied_features_that_nothing_explains_stop_a_set_with_only_audio(sets):
    train, test = sets
    by_kaldi(train, "--num-ceps=20\n--num-mel-bins=30\n", vad="")  # ours, but for --high-freq
    (train / "conf/mfcc.conf").write_text("--num-ceps=20\n")
    with pytest.raises(UserError, match=r"mfcc\.conf does not give the features"):
        OURS.make_like(DataDir(train), DataDir(test))
    shutil.rmtree(train / "conf")
    with pytest.raises(UserError, match="nothing says how to make"):
        OURS.make_like(DataDir(train), DataDir(test))
    assert not (test / "feats.scp").exists()


def test_supplied_test_features_must_be_made_as_the_training_ones(sets):
    train, test = sets
    by_kaldi(test, THEIRS)
    with pytest.raises(UserError, match="not known to be made as"):
        OURS.make_like(DataDir(train), DataDir(test))
    shutil.rmtree(test / "conf")
    by_kaldi(test, (ROOT / "conf/mfcc.conf").read_text(), dither=1)
    OURS.make_like(DataDir(train), DataDir(test))
    assert (test / "vad.scp").exists()


def test_a_truncated_archive_stops_the_ubm_and_is_made_again(sets, tmp_path):
    train = sets[0]
    OURS.make(DataDir(train))
    archive = train / "archives/feats.1.ark"
    whole = archive.read_bytes()
    archive.write_bytes(whole[: len(whole) // 3])
    said = call(ROOT / "steps/train_ubm.py", "--num-gauss=2", train, tmp_path / "ubm", ok=False)
    assert "3 of 4 utterances are unusable" in said.stderr
    OURS.make(DataDir(train))
    assert archive.read_bytes() == whole
