import shutil

import pytest
from corpus_files import contents, write_audio, write_files
from references import kaldi

from spkprofile.corpora.kaldi import prepare_kaldi
from spkprofile.corpora.sheet import SheetOptions
from spkprofile.corpora.speechocean762 import prepare_speechocean762
from spkprofile.errors import UserError


@pytest.fixture
def data(tmp_path):
    """A data directory in a recipe, with paths that start from the recipe."""
    write_audio(tmp_path, "wav/r.wav", seconds=2)
    tables = {
        "wav.scp": "r cat wav/r.wav |\nq wav/r.wav\n",
        "segments": "a-1 r 0 1\nb-1 r 1 -1\nsp0.9-a-1 q 0 1\n",
        "utt2spk": "a-1 a\nb-1 b\nsp0.9-a-1 sp0.9-a\n",
    }
    return write_files(tmp_path / "data/mine", tables)


def prepare(data, labels=None, **options):
    return prepare_kaldi(data, SheetOptions(**options), labels).sets["all"]


def test_kaldi_reads_the_relative_paths_from_anywhere_and_nothing_is_written(data, tmp_path):
    before = contents(data)
    prepare(data).write(out := tmp_path / "out")
    assert contents(data) == before
    said = kaldi("extract-segments", f"scp:{out}/wav.scp", out / "segments", "ark:/dev/null")
    assert "processed 3 lines out of 3" in said.stderr


def test_features_outlive_their_audio(data, tmp_path):
    write_files(tmp_path, {"mfcc/raw.ark": "x"})
    write_files(data, {"feats.scp": "a-1 mfcc/raw.ark:4[0:9]\nb-1 /b.ark:4\nsp0.9-a-1 /b.ark:9\n"})
    assert prepare(data)["feats.scp"]["a-1"] == f"{tmp_path}/mfcc/raw.ark:4[0:9]"
    assert prepare(data)["wav.scp"]
    shutil.rmtree(tmp_path / "wav")
    assert not prepare(data)["wav.scp"]
    assert not prepare(data)["segments"]


def test_labels_come_from_tables_or_a_sheet_and_reach_the_copies(data, tmp_path):
    write_files(
        data, {"spk2height": "b\tNA\r\na 70\r\n", "utt2age": "a-1 30,5\n", "spk2gender": "a M\n"}
    )
    tables = prepare(data, units={"height": "in"})
    assert tables["spk2height"] == {"a": "177.8", "sp0.9-a": "177.8"}
    assert tables["utt2age"] == {"a-1": "30.5", "sp0.9-a-1": "30.5"}
    assert tables["spk2gender"] == {"a": "m", "sp0.9-a": "m"}
    (data / "spk2height").unlink()
    write_files(tmp_path, {"sheet.csv": "speaker,weight\na,70\n", "spk2weight": "a 70\n"})
    for labels in ("sheet.csv", "spk2weight"):
        assert prepare(data, tmp_path / labels)["spk2weight"] == {"a": "70", "sp0.9-a": "70"}


def test_a_ctm_by_recording_with_integer_phones_is_cut_to_segments(data):
    ctm = "r 1 0.2 0.1 1\nr 1 1.5 0.25 2\n"
    write_files(data, {"ali.ctm": ctm, "../lang/phones.txt": "<eps> 0\nAA1_B 1\nS_E 2\n"})
    assert prepare(data)["phones.ctm"] == {
        "a-1": "1 0.2000 0.1000 AA1_B",
        "b-1": "1 0.5000 0.2500 S_E",
    }


def test_faults_are_reported_together_in_the_user_s_own_files(data):
    write_files(data, {"segments": "a-1 r 1 0\n", "spk2age": "a 30\nb 300\na 31\n"})
    with pytest.raises(UserError) as caught:
        prepare(data)
    for fault in ("segments line 1", "segments: lacks 2", "spk2age line 2", "spk2age line 3"):
        assert f"{data}/{fault}" in str(caught.value)


def test_speechocean762_keeps_its_split(tmp_path):
    for part, speaker in (("train", "0001"), ("test", "0002")):
        utt = f"0{speaker}0011"
        write_audio(tmp_path, path := f"WAVE/SPEAKER{speaker}/{utt}.WAV")
        tables = {
            "wav.scp": f"{utt}\t{path}",
            "utt2spk": f"{utt} {speaker}",
            "spk2age": f"{speaker}\t9",
        }
        write_files(tmp_path / part, tables)
    test = prepare_speechocean762(tmp_path).sets["test"]
    assert (test["spk2age"], test["wav.scp"]) == ({"0002": "9"}, {utt: str(tmp_path / path)})


def test_ranges_in_tables_reach_the_copies_and_outlive_a_second_reading(data, tmp_path):
    prepare(write_files(data, {"spk2age": "a twenties\nb 30 - 39\n"})).write(tmp_path / "out")
    assert prepare(tmp_path / "out")["spk2age_range"] == {
        "a": "20 30",
        "b": "30 40",
        "sp0.9-a": "20 30",
    }


def test_labels_by_utterance_and_by_speaker_must_agree(data):
    write_files(data, {"spk2age": "a 30\nb 40\n", "utt2age": "a-1 30.6\nb-1 45\n"})
    with pytest.raises(UserError, match=r"^\S+utt2age line 2: b-1 is 45, but \S+spk2age line 2"):
        prepare(data)


def test_the_settings_of_supplied_features_are_carried(data, tmp_path):
    write_files(data, {"conf/mfcc.conf": "--num-ceps=23\n"})
    prepare(data).of_speakers(["a"]).write(tmp_path / "out")
    assert (tmp_path / "out/conf/mfcc.conf").read_text() == "--num-ceps=23\n"
