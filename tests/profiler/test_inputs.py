"""What `spkprofile predict` takes: pipes, folders, and several files of one speaker."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from references import call, need
from signals import talk

from spkprofile import Profiler
from spkprofile.cli.predict import main
from spkprofile.errors import UserError
from spkprofile.kaldi.datadir import DataDir
from spkprofile.profiler.directory import Directory
from spkprofile.profiler.model import Model

PREDICT = f"{shlex.quote(sys.executable)} -m spkprofile predict --model base --format json"
TAKES = {"ann/1.wav": ("f", 1), "bob/1.wav": ("m", 2), "ann/2.wav": ("f", 3)}

RTTM = "SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n"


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


def test_written_turns_are_where_the_speech_is_and_give_the_same_rows_again(folder):
    man, woman, sides = talk("m", 3), talk("f", 3, seed=1), np.zeros((9 * 16000, 2))
    sides[: len(man), 0], sides[5 * 16000 :][: len(woman), 1] = man, woman
    soundfile.write(folder / "my call.wav", sides, 16000)
    inputs = "--nj 2 'my call.wav' people"
    rows, _ = predict(folder, f"--speakers 1 --write-rttm a.rttm {inputs}")
    lines = [line.split() for line in (folder / "a.rttm").read_text().splitlines()]
    assert {len(line) for line in lines} == {10}
    assert {line[1] for line in lines} == {"my_call", "people/ann/1.wav", "2", "people/bob/1.wav"}
    for _, _, channel, start, seconds, *_, name, _, _ in (x for x in lines if x[1] == "my_call"):
        low, high = {("1", "ch0"): (0, 3.5), ("2", "ch1"): (4.8, 8.5)}[channel, name]
        assert low <= float(start) < float(start) + float(seconds) < high
    again, _ = predict(folder, f"--segments a.rttm {inputs}")
    assert [row["id"].removesuffix("#1") for row in again] == [row["id"] for row in rows]
    assert [row["age"] for row in again] == pytest.approx([row["age"] for row in rows], abs=2)


@pytest.mark.parametrize(
    ("file", "recording", "segments"),
    [("people/ann/1.rttm", "1", "people"), ("all.rttm", "people/ann/1.wav", "all.rttm")],
)
def test_a_recording_with_no_turns_does_not_take_its_namesakes(
    folder, monkeypatch, capsys, file, recording, segments
):
    monkeypatch.chdir(folder)
    (folder / file).write_text(RTTM.format(recording, 0, 2, "ann"))
    main(f"--model base --nj 1 --format json --segments {segments} people".split())
    ann, _, bob = json.loads(capsys.readouterr().out)
    assert ann["id"] == "people/ann/1.wav#ann" and ann["age"]
    assert bob["age"] is None and "those of people/ann/1.wav" in bob["note"]


def test_every_table_and_every_utterance_gets_a_row(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder / "people")
    for name in (".", "ann"):
        Path(name, "wav.scp").write_text("a ann/1.wav\nb bob/1.wav\n")
    Path("utt2spk").write_text("a ann\n")
    Path("ann/segments").write_text("u a 2 1\n")
    assert main(["--model=base", "--nj=1", "--format=json", "ann", "wav.scp", "", "."]) == 1
    broken, bare, empty, listed, unlisted = json.loads(capsys.readouterr().out)
    assert "segments line 1" in broken["note"] and "scp:wav.scp" in bare["note"]
    assert empty["age"] is None and listed["age"] and unlisted["age"]


def test_turns_fall_where_a_player_has_them_after_a_jump_in_timestamps(folder):
    jump = "[0]apad=whole_dur=3[a];[a][1]concat=2:0:1,asetpts=PTS+gte(T\\,3)*10/TB"
    inputs = ["-i", "people/bob/1.wav", "-i", "people/ann/1.wav"]
    call(need("ffmpeg"), *inputs, "-filter_complex", jump, "a.webm", cwd=folder)
    turns = [(0, 3, "bob"), (4, 12, "nobody"), (13, 15, "ann")]
    profiler = Profiler.load("base")
    bob, nobody, ann = profiler.predict_each(folder / "a.webm", segments=turns)
    assert nobody.note == "no speech: digital silence"
    for row, name in ((bob, "bob"), (ann, "ann")):
        alone = profiler.predict(folder / f"people/{name}/1.wav")
        assert (row.speech_s, row.p_female) == pytest.approx(
            (alone.speech_s, alone.p_female), abs=0.25
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--write-rttm ann/1.wav ann/2.wav", "a file of its own"),
        ("--write-rttm wav.scp --segments wav.scp ann", "a file of its own"),
        ("--write-rttm wav.scp scp:wav.scp", "a file of its own"),
        ("--write-rttm ann/1.rttm --segments ann ann", "a file of its own"),
        ("--write-rttm absent/a.rttm ann", "no folder absent"),
        ("--speakers 2 --segments a.rttm ann", "not both"),
        ("--speakers 2 .", "an utterance is one speaker"),
        ("--per-speaker --segments a.rttm ann", "who is who"),
        ("- -", "only once"),
    ],
)
def test_options_that_would_mislead_or_overwrite_are_refused(
    folder, monkeypatch, arguments, message
):
    monkeypatch.chdir(folder / "people")
    (folder / "people/wav.scp").write_text("a ann/1.wav\n")
    (folder / "people/ann/1.rttm").write_text(RTTM.format(1, 0, 2, "ann"))
    with pytest.raises(UserError, match=message):
        main(["--model", "base", *arguments.split()])
