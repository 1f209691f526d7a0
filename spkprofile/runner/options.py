"""What a work directory remembers: the options of run.sh, and the settings changed by --set.

Only the standard library is used: this runs before the environment is set up.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from spkprofile.errors import UserError
from spkprofile.text import read_text

SAVED, FORMAT = "options.json", 2
OVERRIDDEN = "conf/.set"
# What the first release took for an option that these files left out. Now it is Kaldi's default.
FIRST_DEFAULTS: dict[str, dict[str, float]] = {
    "mfcc": {"num-ceps": 20, "num-mel-bins": 30, "high-freq": -400},
    "vad": {"vad-energy-threshold": 5.5, "vad-frames-context": 2, "vad-proportion-threshold": 0.12},
}


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        values = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise UserError(f"{path} is damaged. Delete it, and give the run's options again.")
    return values


def write_json(path: Path, values: Mapping[str, Any]) -> None:
    _write(path, json.dumps(values, indent=1) + "\n")


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _text_of(conf: Path) -> str:
    return re.sub(r"\r\n?", "\n", read_text(conf))


def _normal(option: str) -> str:
    return option.lower().replace("_", "-")


def _options_in(conf: Path) -> list[str]:
    return list(map(_normal, re.findall(r"(?<!\S)--([\w-]+)", re.sub("#.*", "", _text_of(conf)))))


def upgraded(saved: dict[str, Any], work: Path, shared: Path) -> dict[str, Any]:
    """`saved` in today's format. A first-release directory keeps the values it was made with."""
    if saved and "format" not in saved:
        scp = saved.get("embeddings")
        saved = saved | {"embeddings": [f"encoder={scp}"] if scp else []}
        for name, defaults in FIRST_DEFAULTS.items():
            own = work / "conf" / f"{name}.conf"
            conf = own if own.exists() else shared / own.name
            stated = _options_in(conf)
            if lines := [f"--{key}={x}\n" for key, x in defaults.items() if key not in stated]:
                heading = "\n# Once defaults, which this directory was made with:\n"
                own.parent.mkdir(exist_ok=True)
                _write(own, "".join([_text_of(conf).rstrip("\n"), heading, *lines]))
    return saved | {"format": FORMAT}


def with_settings(settings: Mapping[str, str], given: list[str], *confs: Path) -> dict[str, str]:
    """`settings` after each FILE.OPTION=VALUE, whose option a FILE.conf in `confs` must show.

    No value clears that setting, and an empty word clears them all.
    """
    known = sorted(
        {
            f"{conf.stem}.{o}"
            for folder in confs
            for conf in folder.glob("*.conf")
            for o in _options_in(conf)
        }
    )
    settings = dict(settings)
    for word in given:
        name, equals, value = word.partition("=")
        file, _, option = name.partition(".")
        name = f"{file}.{_normal(option)}"
        if not word:
            settings.clear()
        elif not (equals and option):
            raise UserError(f"--set {word}: expected FILE.OPTION=VALUE, as in ubm.num-gauss=512.")
        elif not value and name in settings:
            del settings[name]
        elif name not in known:
            near = [each for each in known if each.startswith(f"{file}.")]
            near = near or get_close_matches(name, known, cutoff=0)
            raise UserError(f"--set: there is no {name}. Did you mean one of {', '.join(near)}?")
        elif value:
            settings[name] = value
    return settings


def write_overridden(settings: Mapping[str, str], work: Path, shared: Path) -> None:
    """A copy of each file that `settings` changes, with lines at its end, since the last wins."""
    shutil.rmtree(work / OVERRIDDEN, ignore_errors=True)
    for name, value in sorted(settings.items()):
        file, _, option = name.partition(".")
        target = work / OVERRIDDEN / f"{file}.conf"
        bases = (folder / target.name for folder in (target.parent, work / "conf", shared))
        text = _text_of(next(filter(Path.exists, bases))).rstrip("\n")
        target.parent.mkdir(parents=True, exist_ok=True)
        _write(target, f"{text}\n--{option}={shlex.quote(value)}  # from --set\n")
