"""`spkprofile predict`."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from references import call, rows_of, spkprofile
from signals import talk

NAMES = ["$(touch ran).wav", "=1+1.wav", "touch ran; x.wav |", "é b.wav"]


@pytest.fixture
def folder(tmp_path):
    for name in NAMES:
        soundfile.write(tmp_path / name, talk(), 16000, format="WAV")
    return tmp_path


def test_every_input_gets_a_row_and_a_bad_one_does_not_stop_the_rest(folder):
    (folder / "bad.wav").write_text("not audio")
    (folder / "empty").mkdir()
    inputs = ["bad.wav", *NAMES, "absent.wav", "empty", "scp:absent.scp"]
    rows = rows_of(spkprofile("predict", "--model=base", *inputs, cwd=folder, ok=False).stdout)
    assert [row["id"].removeprefix("'") for row in rows] == inputs
    assert rows[2]["id"] == "'=1+1.wav" and not (folder / "ran").exists()
    alone = rows_of(spkprofile("predict", "--model=base", NAMES[0], cwd=folder).stdout)[0]
    for row, name in zip(rows, inputs, strict=True):
        if name in NAMES:
            assert float(row["age"]) == pytest.approx(float(alone["age"]), abs=0.002)
        else:
            assert row["note"] and not row["age"] and not row["height_lo"]


def test_folders_scripts_data_directories_and_channels(folder):
    soundfile.write(
        folder / "two.flac", np.column_stack([talk()[:60000], talk("f", seed=1)[:60000]]), 16000
    )
    (folder / "data").mkdir()
    (folder / "data/wav.scp").write_text("a cat 'é b.wav' |\n", encoding="utf-8")
    done = spkprofile(
        "predict", "--model=base", ".", "scp:data/wav.scp", "--format", "json", "data", cwd=folder
    )
    rows = json.loads(done.stdout)
    two = ["./two.flac#ch0", "./two.flac#ch1"]
    assert [row["id"] for row in rows] == [
        *(f"./{n}" for n in NAMES[:2]),
        *two,
        "./é b.wav",
        "a",
        "a",
    ]
    assert rows[2]["p_female"] < rows[3]["p_female"]
    assert [row["age"] for row in rows[-2:]] == pytest.approx([rows[0]["age"]] * 2, abs=0.002)


def test_a_terminal_gets_a_table(folder):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "spkprofile", "predict", "--model=base", NAMES[-1]]
    subprocess.run(command, stdout=terminal, cwd=folder, check=True)
    shown = os.read(screen, 4096).decode()
    assert "age (years) [90%]" in shown and "\t" not in shown


def test_base_imports_no_heavy_library(folder):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "spkprofile",
        "predict",
        "--model=base",
        folder / NAMES[0],
    ]
    imported = {line.split()[-1].split(".")[0] for line in call(*command).stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "kaldiio", "sklearn", "matplotlib", "transformers"}
