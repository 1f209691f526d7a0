import sys
from types import SimpleNamespace

import pytest
import soundfile
from benchmarks import race
from benchmarks.scale import write_copies
from references import ROOT, call, need
from signals import audio_dir, talk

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


def test_a_race_takes_turns_and_keeps_each_sides_best_time(monkeypatch):
    clock, turns = [0.0], []
    monkeypatch.setattr(race, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def side(name, costs):
        def work():
            clock[0] += costs.pop(0)
            turns.append(name)
            return name

        return work

    sides = side("a", [3, 1, 2]), side("b", [race.LONG + 1])
    assert race.race(*sides, rounds=3) == [(1, "a"), (race.LONG + 1, "b")]
    assert turns == ["a", "b", "a", "a"]


@pytest.mark.slow
def test_the_chosen_parts_run_and_agree_with_their_peers(tmp_path):
    need("ffmpeg")
    for number in range(2):
        soundfile.write(tmp_path / f"{number}.wav", talk(seed=number), 16000)
    write_table(tmp_path / "wav.scp", {n: tmp_path / f"{n}.wav" for n in "01"})
    write_table(tmp_path / "utt2spk", {"0": "a", "1": "b"})
    options = "--parts decoding speech base --cores 1 --rounds 1 --seconds 3 4"
    printed = call(sys.executable, ROOT / "utils/benchmark.py", tmp_path, *options.split()).stdout
    for work in ("read_audio, 4 s of .mp3", "speech detection, 2 clips", "predict, base, 3 s"):
        assert work in printed
    assert "stage" not in printed
