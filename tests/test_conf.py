"""Each shared conf file names its step on its first line, and shows that step's defaults."""

import re
import runpy
import shlex
import sys

import pytest
from references import ROOT

KALDIS_DEFAULTS = ("mfcc.conf", "vad.conf")  # our own values are in these
TABLES = ("targets.conf",)
CONFS = [path for path in sorted(ROOT.glob("conf/*.conf")) if path.name not in TABLES]


def as_values(text):
    def value(item):
        try:
            return float(item)
        except ValueError:
            return item

    return [value(item) for item in text.split(",")]


@pytest.mark.parametrize("conf", CONFS, ids=lambda path: path.name)
def test_a_conf_file_shows_every_setting_with_its_default(conf, monkeypatch, capsys):
    text = conf.read_text("utf-8")
    named = re.match(r"# (steps/\S+) (--[\w-]+):", text)
    assert named, "the first line should be: # steps/STEP.py --OPTION: what the file is for"
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys, "argv", [named[1], "--help"])
    with pytest.raises(SystemExit):
        runpy.run_path(str(ROOT / named[1]))["main"]()
    group = capsys.readouterr().out.split(f"settings of {named[2]}:\n")[1].split("\n\n")[0]
    defaults = dict(re.findall(r"(--[\w-]+) X\s+\(default: ?(.*)\)", group))
    stated = dict(word.split("=", 1) for word in shlex.split(text, comments=True))
    assert stated.keys() == defaults.keys()
    if conf.name not in KALDIS_DEFAULTS:
        assert {k: as_values(v) for k, v in stated.items()} == {
            k: as_values(v) for k, v in defaults.items()
        }
