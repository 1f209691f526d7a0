"""Gathering trained systems into one folder that can be moved."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spkprofile.errors import NotApplicable, UserError
from spkprofile.extractors.base import Extractor
from spkprofile.extractors.voice import SpeechFacts, VoiceStatistics
from spkprofile.features.speech import CONDITIONS
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.tables import read_table
from spkprofile.profiler.manifest import FRONT_END, Manifest, Rule, checksum
from spkprofile.runner.fingerprints import currency_check
from spkprofile.systems.base import load_models
from spkprofile.systems.combined import Combined
from spkprofile.systems.registry import BASELINE, COMBINED, SEX, member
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

    def models(self) -> Iterator[tuple[Path, Path]]:
        """Each model's place in the exported folder, and its source."""
        exp, members = self.system.parent, self.combined.options.members
        folders = {Path(self.name, name): exp / name for name in (*members, BASELINE)}
        folders[Path(self.name, COMBINED)] = self.system
        can_run_sex = any(member(name).extractor is VoiceStatistics for name in members)
        if can_run_sex and currency_check()(exp / SEX / "model"):
            folders[Path(SEX)] = exp / SEX
        for place, folder in folders.items():
            yield from ((place / "model" / p.name, p) for p in folder.glob("model/*.safetensors"))

    def extractors(self) -> Iterator[tuple[type[Extractor], Path]]:
        """Each kind, with the folder of the system that it fed."""
        yield SpeechFacts, self.system
        for name in self.combined.options.members:
            yield member(name).extractor, self.system.parent / name

    def files(self, features: DataDir | None) -> Iterator[Path]:
        yield from (source for _, source in self.models())
        for kind, system in self.extractors():
            yield from kind.files(system, features or self.train)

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
        return Rule.read_all(json.loads(read_text(path)), targets)
    except (TypeError, ValueError) as error:
        raise UserError(f"{path}: not a list of rules: {error}.") from None


def export(
    parts: Sequence[Trained], features: DataDir | None, rules: list[Rule], out: Path
) -> None:
    """All but the card."""
    for part in parts:
        for place, source in part.models():
            (out / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, out / place)
        for kind, system in part.extractors():
            kind.load(system, features or part.train).save(out / FRONT_END)
    targets = [target for p in parts for target in targets_beside(p.train.path, p.targets)]
    Manifest(
        [part.name for part in parts],
        {target.name: "" if target.unit == NO_UNIT else target.unit for target in targets},
        [*(rule for part in parts for rule in part.rules()), *rules],
        any(part.about.get("synthetic") == "true" for part in parts),
        {p.relative_to(out).as_posix(): checksum(p) for p in sorted(out.rglob("*.safetensors"))},
    ).write(out)
