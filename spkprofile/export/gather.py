"""Gathering trained systems into one folder that can be moved."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spkprofile.errors import NotApplicable, UserError
from spkprofile.evaluation.scores import BASELINE
from spkprofile.extractors.supervector import MIXTURES
from spkprofile.extractors.ubm import Ubm
from spkprofile.features.encoder import ENCODER
from spkprofile.features.speech import CONDITIONS
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.tables import read_table
from spkprofile.profiler.manifest import FRONT_END, SEX, Manifest, Rule, checksum
from spkprofile.profiler.part import COMBINED
from spkprofile.runner.fingerprints import currency_check
from spkprofile.systems.base import load_models
from spkprofile.systems.combined import Combined
from spkprofile.systems.members import FROM_MFCC, MEMBERS
from spkprofile.targets import NO_UNIT, targets_beside
from spkprofile.text import read_text

TELEPHONE = CONDITIONS.index("telephone")


@dataclass(frozen=True)
class Trained:
    """A `combined` system, whose members lie beside it, and the directory that it learnt from."""

    system: Path
    train: DataDir

    @cached_property
    def combined(self) -> Combined:
        models = load_models(Combined, self.system)
        if not models or not currency_check()(self.system / "model"):
            raise NotApplicable(f"{self.system} has no current model to export.")
        return models[EVERYONE]

    @property
    def targets(self) -> list[str]:
        return [head.target for head in self.combined.heads]

    @property
    def name(self) -> str:
        return "_".join(self.targets)

    @cached_property
    def about(self) -> dict[str, str]:
        """The corpus, as its preparation described it."""
        path = self.train.path.resolve().parent / "corpus"
        return read_table(path) if path.is_file() else {}

    def files(self, features: Path | None) -> Iterator[tuple[Path, Path]]:
        """Each file's place in the exported model, and its source."""
        exp, members = self.system.parent, self.combined.options.members
        folders = {Path(self.name, name): exp / name for name in (*members, BASELINE)}
        folders[Path(self.name, COMBINED)] = self.system
        if "voice" in members and currency_check()(exp / SEX / "model"):
            folders[Path(SEX)] = exp / SEX
        for place, folder in folders.items():
            yield from ((place / "model" / p.name, p) for p in folder.glob("model/*.safetensors"))
        reads, front_end = {MEMBERS[name].reads for name in members}, []
        if "supervector" in reads:
            front_end.append(exp / "voice" / MIXTURES)
        if "embedding" in reads:
            front_end.append(exp / "encoder" / self.train.name / ENCODER)
        if reads & {*FROM_MFCC}:
            front_end += Ubm.files(exp / "ubm")
            if "voice" in reads:
                front_end += [(features or self.train.path) / n for n in ("mfcc.conf", "vad.conf")]
        yield from ((Path(FRONT_END, path.name), path) for path in front_end)

    def rules(self) -> Iterator[Rule]:
        """An interval that was calibrated on one bandwidth does not hold on the other."""
        for number, target in enumerate(self.targets):
            stand_ins = self.combined.model_of(number)["stand_ins"].tolist()
            if stand_ins[TELEPHONE] != TELEPHONE:
                yield Rule(target, "the audio is telephone-band", [CONDITIONS[TELEPHONE]])
            if wide := [c for c, s in zip(CONDITIONS, stand_ins, strict=True) if s == TELEPHONE][
                1:
            ]:
                yield Rule(target, "the model learnt from telephone-band audio alone", wide)


def read_rules(path: Path, targets: Sequence[str]) -> list[Rule]:
    try:
        rules = [Rule(**rule) for rule in json.loads(read_text(path))]
        for rule in rules:
            float(rule.below)
            known = {rule.target, rule.other or rule.target} <= {*targets}
            if not (known and {*rule.conditions} <= {*CONDITIONS}):
                raise ValueError(f"{rule} names a target or a condition that the model lacks")
    except (TypeError, ValueError) as error:
        raise UserError(f"{path}: not a list of rules: {error}.") from None
    return rules


def export(parts: Sequence[Trained], features: Path | None, rules: list[Rule], out: Path) -> None:
    """All but the card."""
    files = {place: source for part in parts for place, source in part.files(features)}
    for place, source in files.items():
        (out / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, out / place)
    targets = [target for p in parts for target in targets_beside(p.train.path, p.targets)]
    Manifest(
        [part.name for part in parts],
        {target.name: "" if target.unit == NO_UNIT else target.unit for target in targets},
        [*(rule for part in parts for rule in part.rules()), *rules],
        any(part.about.get("synthetic") == "true" for part in parts),
        {place.as_posix(): checksum(out / place) for place in sorted(files)},
    ).write(out)
