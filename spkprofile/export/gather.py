"""Gathering trained systems into one folder that can be moved."""

import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.corpora.origins import Origins
from spkprofile.errors import NotApplicable, UserError
from spkprofile.evaluation.experiment import OUT_OF_FOLD
from spkprofile.evaluation.scores import compare
from spkprofile.evaluation.truth import Truth
from spkprofile.extractors.base import Extractor
from spkprofile.extractors.voice import SpeechFacts
from spkprofile.features.speech import CONDITIONS, Facts
from spkprofile.kaldi.datadir import EVERYONE, DataDir
from spkprofile.kaldi.tables import read_numbers, read_table
from spkprofile.models.weights import save_weights
from spkprofile.profiler.fold_errors import ERRORS, LEFT_OUT_ERRORS, FoldErrors
from spkprofile.profiler.manifest import FRONT_END, Manifest, Rule, checksum
from spkprofile.profiler.model import ENDS, UNSKILLED
from spkprofile.runner.fingerprints import currency_check
from spkprofile.systems.base import load_models
from spkprofile.systems.combined import Combined
from spkprofile.systems.members import MemberTables
from spkprofile.systems.registry import BASELINE, COMBINED, SEX, extractor_of, sources_of, system_of
from spkprofile.systems.sex import Sex
from spkprofile.targets import NO_UNIT, targets_beside
from spkprofile.text import read_text

TELEPHONE = CONDITIONS.index("telephone")
CHANCE = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    """A `combined` system, whose members lie beside it, and the directory that it learnt from."""

    system: Path
    train: DataDir
    features: DataDir  # the same without its copies, which holds the MFCCs

    @cached_property
    def _is_current(self) -> Callable[[Path], bool]:
        return currency_check()

    @cached_property
    def combined(self) -> Combined:
        models = load_models(Combined, self.system)
        if not models or not self._is_current(self.system / "model"):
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
        shared = {system.name for _, system in self.extractors()}
        sexes = load_models(Sex, exp / SEX) if self._is_current(exp / SEX / "model") else {}
        if sexes and shared >= {*sexes[EVERYONE].sources}:
            folders[Path(SEX)] = exp / SEX
        for place, folder in folders.items():
            yield from ((place / "model" / p.name, p) for p in folder.glob("model/*.safetensors"))

    def extractors(self) -> Iterator[tuple[type[Extractor], Path]]:
        """Each kind, with the folder of the system that it fed."""
        yield SpeechFacts, self.system
        exp = self.system.parent
        for name in self.combined.options.members:
            sources = sources_of(name, load_models(system_of(name), exp / name))
            yield from ((extractor_of(source), exp / source) for source in sources)

    def files(self) -> Iterator[Path]:
        yield from (source for _, source in self.models())
        for kind, system in self.extractors():
            yield from kind.files(system, self.features)

    def ranges(self, truth: Truth, target: str, level: str, folder: str = OUT_OF_FOLD) -> Array:
        """(3, N): its estimates and their intervals for a set that was decoded out of fold."""
        tables = (self.system / folder / f"{level}2{target}{end}" for end in ENDS)
        return np.array([truth.line_up(read_numbers(t) if t.exists() else {}) for t in tables])

    def errors(self, target: str) -> FoldErrors:
        truth, origins = Truth.of(self.train, target, "spk"), Origins.of(self.train)
        members, seconds = self.combined.options.members, defaultdict[str, float](float)
        tables = MemberTables(self.system.parent, members, [target], self.features, self.train.name)
        for utt, facts in tables.facts().read(self.train).items():
            seconds[self.train.utt2spk.get(utt, "")] += Facts.of(facts).seconds
        corpora = [origins.corpora.get(speaker, "") for speaker in truth.keys.tolist()]
        ranges = self.ranges(truth, target, "spk")
        order = np.argsort(ranges[0])[: (~np.isnan(ranges[0])).sum()]
        numbers = np.array([truth.values, *ranges, truth.line_up(seconds)], np.float32)
        return FoldErrors._make(
            column[order]
            for column in (
                *numbers,
                np.unique(corpora, return_inverse=True)[1].astype(np.int16),
                np.isin(truth.keys, list(origins.copies)),
                (truth.sexes == "f").astype(np.int8) - (truth.sexes == "m"),
            )
        )

    def originals(self, target: str) -> Truth:
        """The training speakers, without their copies."""
        truth = Truth.of(self.train, target, "spk")
        return truth[~np.isin(truth.keys, list(Origins.of(self.train).copies))]

    def beats_mean(self, target: str) -> bool:
        """Over its training speakers, out of fold, by more than CHANCE allows."""
        truth = self.originals(target)
        table = self.system.parent / BASELINE / OUT_OF_FOLD / f"spk2{target}"
        baseline = truth.line_up(read_numbers(table) if table.exists() else {})
        found = compare(truth, self.ranges(truth, target, "spk")[0], baseline, "rmse")
        return bool(found and found.gain.value > 0 and found.p_value < 2 * CHANCE)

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
    parts: Sequence[Trained], left_out: Sequence[Trained], rules: list[Rule], out: Path
) -> None:
    """All but the card. `left_out` were trained again, with a whole corpus in each fold."""
    for folder, trained in ((ERRORS, parts), (LEFT_OUT_ERRORS, left_out)):
        for part in trained:
            for target in part.targets:
                save_weights(
                    out / folder / f"{target}.safetensors", part.errors(target)._asdict(), {}
                )
    unskilled = [target for part in parts for target in part.targets if not part.beats_mean(target)]
    for target in unskilled:
        log.warning("%s: %s.", out.name, UNSKILLED.format(target))
    for part in parts:
        for place, source in part.models():
            (out / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, out / place)
        for kind, system in part.extractors():
            kind.load(system, part.features).save(out / FRONT_END)
    targets = [target for p in parts for target in targets_beside(p.train.path, p.targets)]
    Manifest(
        [part.name for part in parts],
        {target.name: "" if target.unit == NO_UNIT else target.unit for target in targets},
        [*(rule for part in parts for rule in part.rules()), *rules],
        any(part.about.get("synthetic") == "true" for part in parts),
        {p.relative_to(out).as_posix(): checksum(p) for p in sorted(out.rglob("*.safetensors"))},
        unskilled,
    ).write(out)
