import soundfile
from benchmarks.scale import write_copies
from signals import audio_dir

from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import write_table


def test_copies_for_the_scale_run_differ_and_keep_their_labels(tmp_path):
    source = audio_dir(tmp_path / "source")
    write_table(source / "spk2age", {"u00": 30, "u02": 50})
    write_table(source / "spk2gender", {"u00": "f"})
    hours = write_copies([DataDir(source)], 3, "age", tmp_path / "copies")

    copies = DataDir(tmp_path / "copies")
    seconds = [soundfile.info(path).duration for path in copies.table("wav.scp").values()]
    assert len(set(seconds)) == len(set(copies.utt2spk.values())) == 6
    assert abs(sum(seconds) - 3600 * hours) < 1e-6
    assert sorted(copies.labels("age").values()) == [30] * 3 + [50] * 3
    assert list(copies.spk2gender.values()) == ["f"] * 3
