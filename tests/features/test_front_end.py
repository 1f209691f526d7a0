import numpy as np
import pytest
import soundfile
from references import ROOT, call, kaldi, need, need_module
from signals import audio_dir, bursts, write_arrays

from spkprofile.features.frames import FrameOptions, add_deltas, has_deltas, prepare_frames
from spkprofile.features.mfcc import Mfcc, MfccOptions
from spkprofile.features.vad import VadOptions, has_log_energy, voice_activity
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.specifiers import read_arrays

MAKE_MFCC = ROOT / "steps/make_mfcc.py"
MFCC_CONF, VAD_CONF = (f"--config={ROOT}/conf/{name}.conf" for name in ("mfcc", "vad"))


def from_kaldi(program, *arguments, folder):
    kaldi(program, *arguments, f"ark:{folder}/kaldi.ark")
    return dict(read_arrays(f"ark:{folder}/kaldi.ark"))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--snip-edges=false --num-ceps=30 --energy-floor=1",
        "--window-type=hamming --raw-energy=false --remove-dc-offset=false --cepstral-lifter=0",
        "--use-energy=false --frame-length=20 --frame-shift=8 --high-freq=3700 --low-freq=100",
        "--round-to-power-of-two=false --window-type=blackman --preemphasis-coefficient=0.5",
    ],
)
def test_mfccs_agree_with_kaldi(tmp_path, options):
    data = audio_dir(tmp_path)
    soundfile.write(
        data / "u00.wav", np.concatenate([bursts(0), np.zeros(900, "i2"), bursts(1, 3)]), 16000
    )
    soundfile.write(data / "u01.wav", bursts(2, 12), 16000)  # more than one block
    arguments = [MFCC_CONF, *options.split(), f"scp:{data}/wav.scp"]
    call(MAKE_MFCC, *arguments, f"ark:{tmp_path}/ours.ark")
    ours = dict(read_arrays(f"ark:{tmp_path}/ours.ark"))
    for key, theirs in from_kaldi("compute-mfcc-feats", *arguments, folder=tmp_path).items():
        np.testing.assert_allclose(ours[key], theirs, atol=0.01)


def test_an_offset_far_above_the_sound_changes_no_mfcc():
    samples = np.concatenate([bursts(0), np.zeros(2000), bursts(1) // 200])
    mfcc = Mfcc(MfccOptions())
    np.testing.assert_allclose(mfcc(samples + 9000), mfcc(samples), atol=0.03)


@pytest.mark.parametrize("frames", [1, 2, 4, 5, 60])
def test_voice_activity_of_short_utterances_agrees_with_kaldi(tmp_path, frames):
    random, options = np.random.default_rng(frames), VadOptions(5.5, 0.5, 2, 0.6)
    features = {f"u{n}": random.normal(11, 4, (frames, 2)).astype("f4") for n in range(20)}
    scp = write_arrays(tmp_path / "feats.scp", features)
    arguments = [VAD_CONF, "--vad-proportion-threshold=0.6", f"scp:{scp}"]
    theirs = from_kaldi("compute-vad", *arguments, folder=tmp_path)
    assert all(np.array_equal(voice_activity(x, options), theirs[u]) for u, x in features.items())


def test_mfccs_agree_with_torchaudio():
    torch, torchaudio = need_module("torch"), need_module("torchaudio")
    samples = bursts(0).astype("f4")
    options = {"num_ceps": 20, "num_mel_bins": 30, "high_freq": -400, "use_energy": True}
    theirs = torchaudio.compliance.kaldi.mfcc(torch.tensor(samples)[None], **options)
    np.testing.assert_allclose(Mfcc(MfccOptions(**options))(samples), theirs, atol=0.01)


def test_a_data_directory_gets_kaldis_voice_activity(tmp_path):
    data = audio_dir(tmp_path)
    call(MAKE_MFCC, "--vad-config", ROOT / "conf/vad.conf", data)
    theirs = from_kaldi("compute-vad", VAD_CONF, f"scp:{data}/feats.scp", folder=tmp_path)
    ours = from_kaldi("copy-vector", f"scp:{data}/vad.scp", folder=tmp_path)
    assert 0.2 < ours["u00"].mean() < 0.8
    assert all(np.array_equal(ours[key], theirs[key]) for key in theirs)


def test_steps_sit_between_kaldis_programs(tmp_path):
    need("wav-copy")
    data = audio_dir(tmp_path)
    ours = f"{MAKE_MFCC} ark:- ark,t:- | copy-feats ark:- ark:- | {ROOT}/steps/compute_vad.py"
    theirs = "compute-mfcc-feats --dither=0 ark:- ark:- | compute-vad"
    first, second = (
        dict(read_arrays(f"ark:wav-copy scp:{data}/wav.scp ark:- | {middle} ark:- ark:- |"))
        for middle in (ours, theirs)
    )
    assert len(first) == 4
    assert all(np.array_equal(first[key], second[key]) for key in second)


def test_an_option_that_is_not_implemented_is_refused(tmp_path):
    (tmp_path / "mfcc.conf").write_text("--num-ceps=13\r\n--htk-compat=true\r\n")
    done = call(MAKE_MFCC, "--config", tmp_path / "mfcc.conf", tmp_path, ok=False)
    assert "line 2: --htk-compat is not implemented" in done.stderr


def test_one_bad_recording_is_named_and_many_stop_the_step(tmp_path):
    data = audio_dir(tmp_path)
    (data / "u01.wav").write_text("not audio")
    said = call(MAKE_MFCC, data).stderr
    assert "Left out u01" in said and "1 of 4" in said
    (data / "u02.wav").unlink()
    assert "2 of 4" in call(MAKE_MFCC, data, ok=False).stderr
    assert list(ScpTable(data / "feats.scp")) == ["u00", "u02", "u03"]


def test_features_without_energy_keep_every_frame_and_say_so(tmp_path):
    features = Mfcc(MfccOptions())(bursts(0))
    scp = write_arrays(tmp_path / "feats.scp", {"u": features - features.mean(axis=0)})
    before = scp.read_text()
    assert "every frame is kept" in call(MAKE_MFCC, tmp_path).stderr
    assert ScpTable(tmp_path / "vad.scp")["u"].all()
    assert scp.read_text() == before


def test_log_energy_is_told_from_other_first_columns(tmp_path):
    source = f"scp:{audio_dir(tmp_path)}/wav.scp"

    def judged(*command):
        return has_log_energy(
            np.vstack(list(from_kaldi(*command, source, folder=tmp_path).values()))
        )

    assert judged("compute-mfcc-feats")
    assert not judged("compute-mfcc-feats", "--use-energy=false")
    assert not judged("compute-fbank-feats")


@pytest.mark.parametrize("frames", [2, 150, 700])
@pytest.mark.parametrize("norm_vars", [False, True])
def test_frames_agree_with_kaldis_pipes(tmp_path, frames, norm_vars):
    features = np.random.default_rng(0).normal(5, 3, (frames, 4)).astype("f4")
    source = f"scp:{write_arrays(tmp_path / 'a.scp', {'u': features})}"
    voiced, flag = np.arange(frames) % 3 > 0, f"--norm-vars={str(norm_vars).lower()}"

    deltas = f"ark:{need('add-deltas')} --delta-window=3 {source} ark:- |"
    window = ["--center=true", "--cmn-window=300", flag]
    theirs = from_kaldi("apply-cmvn-sliding", *window, deltas, folder=tmp_path)["u"][voiced]
    ours = prepare_frames(features, voiced, FrameOptions(2, 3, "sliding", norm_vars))
    if frames > 2 or not norm_vars:  # two frames have equal differences, and no variance
        np.testing.assert_allclose(ours, theirs, atol=1e-4)

    stats = from_kaldi("compute-cmvn-stats", source, folder=tmp_path)["u"]
    normalised = f"ark:apply-cmvn {flag} ark:{tmp_path}/stats.ark {source} ark:- |"
    (tmp_path / "kaldi.ark").rename(tmp_path / "stats.ark")
    theirs = from_kaldi("add-deltas", normalised, folder=tmp_path)["u"][voiced]
    ours = prepare_frames(features, voiced, FrameOptions(2, 2, "speaker", norm_vars), stats)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_voiced_frames_are_normalised_and_constant_ones_give_no_nan():
    features = np.column_stack([np.arange(50.0) ** 2, np.full(50, 7.0)])
    frames = prepare_frames(features, np.arange(50) > 9, FrameOptions())
    assert frames.shape == (40, 6)
    np.testing.assert_allclose(frames.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(frames.std(axis=0), [1, 0, 1, 0, 1, 0], atol=1e-3)


def test_existing_differences_are_noticed():
    static = Mfcc(MfccOptions(num_ceps=24, num_mel_bins=30))(bursts(0))
    assert not has_deltas(static)
    assert has_deltas(add_deltas(static, 1, 2))
    assert has_deltas(add_deltas(static, 2, 3))
