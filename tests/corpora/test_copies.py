import numpy as np
import pytest
import soundfile
from signals import audio_dir

from spkprofile.corpora.conditions import FOR_SCORING, FOR_TRAINING, Condition, noises_in
from spkprofile.corpora.copies import AugmentOptions, DegradeOptions, augment, degrade
from spkprofile.corpora.origins import Origins
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers, write_table
from spkprofile.kaldi.validate import check_data_dir
from spkprofile.runner.jobs import Runner
from spkprofile.systems.base import Mean
from spkprofile.systems.driver import NO_INPUTS, Driver


@pytest.fixture
def train(tmp_path):
    """Three speakers of two utterances. The last was recorded at two ages."""
    folder = audio_dir(tmp_path / "data/train", 6)
    write_table(folder / "utt2spk", {f"u{n:02}": f"s{n // 2}" for n in range(6)})
    write_table(folder / "spk2fold", {f"s{n}": n for n in range(3)})
    write_table(folder / "utt2age", {f"u{n:02}": a for n, a in enumerate([20, 20, 30, 30, 40, 60])})
    return DataDir(folder)


@pytest.fixture
def tones(tmp_path):
    (tmp_path / "tones").mkdir()
    for number, hertz in enumerate([6000, 1000]):
        tone = np.sin(2 * np.pi * hertz * np.arange(44100) / 44100)
        soundfile.write(tmp_path / f"tones/{number}.wav", tone / 2, 44100)
    return tmp_path / "tones"


def samples(data, utt):
    return soundfile.read(data.sources()[utt].entry)[0]


def test_a_copy_has_its_originals_fold_and_label_for_any_number_of_jobs(train, tones, tmp_path):
    for nj in (1, 2):
        augment(
            train, tmp_path / f"{nj}", AugmentOptions(long_seconds=(9,)), [tones], 0, Runner(nj)
        )
    data, again = DataDir(tmp_path / "1"), DataDir(tmp_path / "2")
    origins, folds = Origins.of(data), data.table("spk2fold")
    assert len(origins.copies) == 3 * 2 * len(FOR_TRAINING) and not check_data_dir(
        data.path, tidy=False
    )
    for utt, original in data.table("utt2uniq").items():
        speaker = train.utt2spk[original]
        assert origins.people[data.utt2spk[utt]] == speaker
        assert folds[data.utt2spk[utt]] == train.table("spk2fold")[speaker]
        assert data.labels("age")[utt] == train.labels("age")[original]
        assert np.array_equal(samples(data, utt), samples(again, utt))
        if utt.startswith("room"):  # utterances are joined, unless their labels differ
            assert (len(samples(data, utt)) > 2 * 16000) == (speaker != "s2")


def test_scoring_has_noises_of_its_own_and_a_training_sets_copy_is_out_of_fold(train, tones):
    assert noises_in([tones], held_out=False) == [[tones / "1.wav"]]
    degrade(train, DegradeOptions((10,)), [tones], 0, Runner())
    names = (train.path.parent / "train.degraded").read_text().split()
    copies = {Condition.of(d).kind: d for d in (DataDir(train.path.parent / n) for n in names)}
    assert copies.keys() == FOR_SCORING.keys()
    clean = samples(train, "u00")
    added = samples(copies["recorded_noise"], "u00") - clean
    assert 20 * np.log10(clean.std() / added.std()) == pytest.approx(10, abs=0.1)
    assert np.abs(np.fft.rfft(added)).argmax() == 6000
    out = train.path.parent / "mean"
    Driver(Mean(), NO_INPUTS, out, ["age"], Runner()).run(train.path, [copies["room"].path])
    assert read_numbers(out / "train_room/spk2age") == {"s0": 40, "s1": 35, "s2": 25}
