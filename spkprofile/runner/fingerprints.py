"""Whether a step must run, and how its outputs appear only when they are whole.

A step declares its inputs and settings, and writes into a staging folder. Committing moves the
files into the step's home, and leaves a record of them in `<home>/.steps/<name>.json`.
"""

import json
import logging
import os
import shlex
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

from spkprofile import __version__
from spkprofile.errors import NotApplicable, UserError
from spkprofile.runner.digests import (
    ABSENT,
    content_digest,
    input_digest,
    is_lost,
    same_content,
)
from spkprofile.runner.logs import PROGRESS, collected_notes, logged_to
from spkprofile.text import some_of

RECORDS, BACKUP = ".steps", ".backup"
STAGE = "SPKPROFILE_STAGE"
# Set by run.sh. "auto": run if anything changed. "force": run. "keep": run if outputs are
# missing, and stop if they are stale. "check": as "keep", but missing outputs stay missing.
MODE = "SPKPROFILE_MODE"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Record:
    """What a step read and wrote. Paths are relative to `home`."""

    home: Path
    name: str
    stage: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, list[str]] = field(default_factory=dict)  # the digests that are ours
    complete: bool = False
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    damaged: bool = False  # so nothing tells the step's files from a user's

    @classmethod
    def read(cls, path: Path) -> Record:
        try:
            stored = json.loads(path.read_bytes()) if path.exists() else {}
            return cls(path.parent.parent, path.stem, **stored)
        except ValueError, TypeError:
            return cls(path.parent.parent, path.stem, damaged=True)

    def write(self) -> None:
        path = self.home / RECORDS / f"{self.name}.json"
        stored = {key: value for key, value in vars(self).items() if key not in ("home", "name")}
        path.with_suffix(".new").write_text(json.dumps(stored, indent=1))
        path.with_suffix(".new").replace(path)

    def is_foreign(self, output: str) -> bool:
        """Whether the file exists, and is someone's own or has been edited."""
        path, ours = self.home / output, self.outputs.get(output, [])
        differs = content_digest(path) not in [ABSENT, *ours]
        return differs and not self.damaged and not is_lost(str(path), ours)

    def is_whole(self) -> bool:
        lost = (is_lost(f"{self.home}/{output}", ours) for output, ours in self.outputs.items())
        return self.complete and not any(lost)

    def input_path(self, name: str) -> Path:
        return Path(os.path.normpath(self.home.resolve() / name))


class Step:
    commits: ClassVar[int] = 0  # by this process

    def __init__(
        self,
        name: str,
        home: Path,
        inputs: Iterable[Path],
        settings: Mapping[str, Any] | None = None,
        products: Iterable[str] = (),
    ) -> None:
        """`inputs` need not exist. If a user supplies all `products`, the step has no work."""
        self.name, self.home, self.products = name, Path(home), list(products)
        self.record = Record.read(self.home / RECORDS / f"{name}.json")
        self._inputs = list(inputs)
        # An scp holds absolute paths, so outputs do not survive a move of their home.
        settings = {**(settings or {}), "version": __version__, "home": self.home.resolve()}
        self.settings = json.loads(json.dumps(settings, default=_jsonable))

    def __str__(self) -> str:
        return f"{self.home} ({self.name})"

    @cached_property
    def inputs(self) -> dict[str, str]:
        home, paths = self.settings["home"], map(os.path.realpath, self._inputs)
        return {os.path.relpath(path, home): input_digest(path) for path in paths}

    @property
    def log_path(self) -> Path:
        return self.home / "log" / f"{self.name}.log"

    @property
    def scratch(self) -> Path:
        """A folder for checkpoints. It outlives an interruption, but not a change of inputs."""
        return self.home / RECORDS / f"{self.name}.scratch"

    def note(self, text: str) -> None:
        log.warning("%s", text)

    def supplied(self) -> bool:
        return bool(self.products) and all(map(self.record.is_foreign, self.products))

    def is_current(self) -> bool:
        """Whether its own outputs are there, as its inputs and settings would make them now."""
        return self.record.is_whole() and not self._changes() and not self.supplied()

    def due(self) -> bool:
        mode = os.environ.get(MODE, "auto")
        if self.supplied():
            log.info("%s: using %s as supplied.", self.home, some_of(self.products))
            return False
        if mode == "force":
            return True
        if not self.record.is_whole():
            if mode == "check":
                raise NotApplicable(f"{self} has not been run, and scoring does not need it.")
            if self.record.damaged or self.record.complete:
                log.info("%s is damaged or incomplete, so it is made again.", self)
            elif mode == "keep":
                log.log(PROGRESS, "%s is missing, so it is made first.", self)
            return True
        changes = self._changes()
        if changes and mode != "auto":
            raise UserError(
                f"{self} is stale: {some_of(changes)} changed since it was made."
                f" Redo it with --stage {os.environ.get(STAGE)}, or leave --stage out."
            )
        if mode == "auto":
            state = f"{some_of(changes)} changed" if changes else "up to date"
            log.log(PROGRESS, "%s: %s.", self, state)
        return bool(changes)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to write in. If the block ends well, its files are moved into `home`."""
        started = time.monotonic()
        out = self.home / RECORDS / f"{self.name}.staging"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        self._open_scratch()
        try:
            with logged_to(self.log_path, shlex.join(sys.argv)), collected_notes() as notes:
                yield out
                self._commit(out, notes, time.monotonic() - started)
                log.log(PROGRESS, "%s: done in %.1f s.", self, time.monotonic() - started)
            shutil.rmtree(self.scratch)
        finally:
            shutil.rmtree(out, ignore_errors=True)

    def _open_scratch(self) -> None:
        stamp = self.scratch / "fingerprint"
        fingerprint = json.dumps([self.inputs, self.settings])
        if not stamp.exists() or stamp.read_text() != fingerprint:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            stamp.write_text(fingerprint)

    def _changes(self) -> list[str]:
        old = self.record
        files = [os.path.relpath(old.input_path(name)) for name in _differ(old.inputs, self.inputs)]
        return files + [f"the setting {name}" for name in _differ(old.settings, self.settings)]

    def _commit(self, out: Path, notes: list[str], seconds: float) -> None:
        old = self.record
        staged = sorted(str(path.relative_to(out)) for path in out.rglob("*") if path.is_file())
        made = {name: [content_digest(out / name)] for name in staged}
        theirs = {name for name in {*made, *old.outputs} if old.is_foreign(name)}
        for name in sorted(theirs & made.keys()):
            if [content_digest(self.home / name)] == made[name]:
                continue
            if old.outputs.get(name, made[name])[-1] != made[name][0]:
                raise UserError(
                    f"{self.home / name} was edited after it was made, and would now be made"
                    " differently. Move it away or delete it, then run again."
                )
            self.note(f"{self.home / name} was not written by this step, and stays as it is.")
        if old.damaged:
            self._back_up(out, staged)
        # Until every file has moved, both the old and the new versions are ours.
        either = {n: old.outputs.get(n, []) + made.get(n, []) for n in {*made, *old.outputs}}
        replace(old, outputs=either, complete=False).write()
        for name in old.outputs.keys() - made.keys() - theirs:
            (self.home / name).unlink(missing_ok=True)
        for name in sorted(made.keys() - theirs, key=lambda name: name.endswith(".scp")):
            _move(out / name, self.home / name)
        stage = int(os.environ[STAGE]) if STAGE in os.environ else None
        self.record = Record(
            self.home, self.name, stage, self.settings, self.inputs, made, True, notes, seconds
        )
        self.record.write()
        Step.commits += 1

    def _back_up(self, out: Path, names: list[str]) -> None:
        for name in names:
            path = self.home / name
            if path.exists() and not same_content(out / name, path):
                _move(path, self.home / BACKUP / name)
                self.note(f"{path} may have been yours, and is kept in {self.home / BACKUP}.")


def _move(source: Path, target: Path) -> None:
    # An identical file keeps its time, so that nothing downstream looks stale.
    if not (target.exists() and same_content(source, target)):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def _jsonable(value: Any) -> Any:
    return asdict(value) if hasattr(value, "__dataclass_fields__") else str(value)


def _differ(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    names = []
    for name in sorted({*old, *new}):
        before, after = old.get(name, ABSENT), new.get(name, ABSENT)
        if isinstance(before, dict) and isinstance(after, dict):
            names += _differ(before, after)
        elif before != after:
            names.append(name)
    return names


def records(*folders: Path) -> list[Record]:
    """The records of all finished steps under `folders`."""
    paths = sorted(path for folder in folders for path in folder.rglob(f"{RECORDS}/*.json"))
    return [record for record in map(Record.read, paths) if record.complete]


def currency_check() -> Callable[[Path], bool]:
    """A test of whether a file or folder reflects today's inputs, all the way up.

    What no step wrote is someone's own, and counts as current. Answers are remembered.
    """
    # Paths are strings here: a finished run has thousands, and pathlib would treble the time.
    digest = cache(input_digest)

    @cache
    def records_in(home: str) -> dict[str, Record]:
        return {path.stem: Record.read(path) for path in Path(home).glob(f"{RECORDS}/*.json")}

    @cache
    def writers_in(home: str) -> dict[str, set[str]]:
        """The steps that wrote each file under `home`, or wrote into each folder."""
        writers = defaultdict(set)
        for record in records_in(home).values():
            for output in record.outputs:
                while output:
                    writers[output].add(record.name)
                    output = output.rpartition(os.sep)[0]
        return writers

    @cache
    def is_current(path: Path | str) -> bool:
        parts = os.path.realpath(path).split(os.sep)
        if any(record.damaged for record in records_in(os.sep.join(parts[:-1]) or os.sep).values()):
            return False
        for depth in range(1, len(parts)):
            home, name = os.sep.join(parts[:depth]) or os.sep, os.sep.join(parts[depth:])
            if not all(holds(home, step) for step in writers_in(home).get(name, ())):
                return False
        return True

    @cache
    def holds(home: str, step: str) -> bool:
        record = records_in(home)[step]
        paths = {os.path.normpath(os.path.join(home, n)): then for n, then in record.inputs.items()}
        return record.is_whole() and all(
            digest(path) == then and is_current(path) for path, then in paths.items()
        )

    return is_current
