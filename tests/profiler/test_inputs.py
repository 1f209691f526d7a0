"""What `spkprofile predict` takes: pipes, folders, and several files of one speaker."""

import json
import shlex
import sys

import pytest
import soundfile
from references import call, need
from signals import talk

from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model

PREDICT = f"{shlex.quote(sys.executable)} -m spkprofile predict --model base --format json"
TAKES = {"ann/1.wav": ("f", 1), "bob/1.wav": ("m", 2), "ann/2.wav": ("f", 3)}


@pytest.fixture
def folder(tmp_path):
    for name, (sex, seed) in TAKES.items():
        (tmp_path / "people" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "people" / name, talk(sex, 2, seed), 16000)
    return tmp_path


def predict(folder, arguments, ok=True):
    done = call("bash", "-c", f"{PREDICT} {arguments}", cwd=folder, ok=ok)
    return json.loads(done.stdout or "[]"), done.stderr


def test_pipes_and_video_give_what_the_file_gives_and_other_files_are_counted(folder):
    call(need("ffmpeg"), "-i", "1.wav", "-c:a", "alac", "2.MOV", cwd=folder / "people/bob")
    soundfile.write(folder / "people/bob/3.wav", 1e30 * talk(), 16000, "FLOAT")
    (folder / "people/bob/notes.txt").touch()
    inputs = "--nj 2 people/bob - <(cat people/bob/1.wav) < people/bob/2.MOV"
    (file, video, huge, piped, named), said = predict(folder, inputs, ok=False)
    assert file["age"] and (video["id"], piped["id"]) == ("people/bob/2.MOV", "-")
    assert [x["age"] for x in (video, piped, named)] == pytest.approx([file["age"]] * 3, abs=0.002)
    assert huge["age"] is None and "full scale" in huge["note"]
    assert "passed over 1 of 4 files" in said and "1 .txt" in said


def test_per_speaker_pools_speech_as_the_recipe_does_for_a_speaker(folder):
    (data := folder / "data").mkdir()
    utts = {f"u{n}": name for n, name in enumerate(TAKES)}
    (data / "wav.scp").write_text("".join(f"{u} {folder}/people/{x}\n" for u, x in utts.items()))
    (data / "utt2spk").write_text("".join(f"{u} {x[:3]}\n" for u, x in utts.items()))
    takes, speakers = Directory(Model("base"), DataDir(data)).profiles(list(utts))
    (folder / "people/ann/3.wav").write_text("not audio")
    rows, _ = predict(folder, "--per-speaker --nj 2 people data scp:data/wav.scp")
    assert [row["id"] for row in rows] == ["people/ann", "people/bob", *["ann", "bob"] * 2]
    for row, wanted in zip(rows, speakers * 3, strict=True):
        for name in ("speech_s", "age", "age_lo", "height"):
            assert row[name] == pytest.approx(wanted[name], abs=0.002)
    assert rows[0]["speech_s"] == pytest.approx(takes[0].speech_s + takes[2].speech_s, abs=0.002)
    assert "people/ann/3.wav: not used: not audio" in rows[0]["note"]
