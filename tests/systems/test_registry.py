import os
import re
import shutil
import sys

import pytest
from references import ROOT, call, rows_of

from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.tables import read_numbers


def test_a_system_with_its_own_extractor_is_added_by_following_the_docs(demo_run, tmp_path):
    page = (ROOT / "docs/adding-a-system.md").read_text("utf-8")
    package = shutil.copytree(
        ROOT / "spkprofile", tmp_path / "spkprofile", copy_function=os.symlink
    )
    code = re.findall("```python\n(.*?)```", page, re.DOTALL)[1]
    (package / "systems/periodicity.py").write_text(code)
    registry = (package / "systems/registry.py").read_text()
    for kept, added in re.findall(r"```diff\n (.*\n)\+(.*\n)```", page):
        registry = registry.replace(kept, kept + added)
    (package / "systems/registry.py").unlink()
    (package / "systems/registry.py").write_text(registry)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return call(sys.executable, *command, cwd=tmp_path, env=environment)

    sets, steps = [demo_run / "data/train", demo_run / "data/test"], ROOT / "steps"
    fewer, age = ["--without=supervector", "--without=spotted_vowels"], ["--nj=1", "--targets=age"]
    run(steps / "run_mean.py", *age, "exp/mean", sets[0])
    run(steps / "make_voice.py", "--nj=1", *fewer, "exp/voice", *sets)
    run(steps / "run_voice.py", *age, *fewer, "--without=voice", "exp/voice", "exp", *sets)
    run(steps / "run_combined.py", *age, "exp/combined", *sets)
    run(steps / "export_model.py", "--part", "exp/combined", sets[0], "exp/model")
    assert "Systems stacked: periodicity\n" in (tmp_path / "exp/model/README.md").read_text()
    expected = read_numbers(tmp_path / "exp/combined/test/utt2age")
    rows = rows_of(run("-m", "spkprofile", "predict", "--model=exp/model", sets[1]).stdout)
    assert {row["id"]: float(row["age"]) for row in rows} == pytest.approx(expected, abs=0.01)
    assert expected.keys() == DataDir(sets[1]).utt2spk.keys()
    assert max(expected.values()) - min(expected.values()) > 10
