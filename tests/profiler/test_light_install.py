"""The light install, exactly as docs/predict.md gives it."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest
import soundfile
from references import ROOT, call
from signals import talk

from spkprofile import Profiler


@pytest.mark.slow
def test_the_pages_commands_install_enough_to_predict_and_nothing_heavy(tmp_path):
    page = (ROOT / "docs/predict.md").read_text("utf-8").partition("## A light install")[2]
    commands = re.search(r"```bash\n(.*?)```", page, re.DOTALL)[1]
    shutil.copytree(ROOT / "spkprofile", tmp_path / "checkout/spkprofile")
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "checkout")
    call(sys.executable, "-m", "venv", tmp_path / "env")
    clean = {name: value for name, value in os.environ.items() if "PYTHON" not in name}

    def shell(script, folder=tmp_path):
        script = f". {tmp_path}/env/bin/activate\n{script}"
        return call("bash", "-ec", script, cwd=folder, env=clean).stdout

    shell(commands, tmp_path / "checkout")
    assert not re.search("(?i)torch|kaldiio|scikit|transformers", shell("pip freeze"))
    samples = np.concatenate([talk("m", 8), talk("f", 8, seed=1)])
    soundfile.write(tmp_path / "a.mp3", samples, 16000)
    predict = "spkprofile predict --model base --speakers 2 a.mp3 --format"
    wanted = Profiler.load("base").predict_each(tmp_path / "a.mp3", speakers=2)
    ages = [row["age"] for row in json.loads(shell(f"{predict} json"))]
    assert ages == pytest.approx([profile.age for profile in wanted], abs=0.05)
    assert "a.mp3#2" in shell(f"{predict} table")
