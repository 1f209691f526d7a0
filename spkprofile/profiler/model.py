"""An exported model: from measured voices to a row of estimates for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.extractors.voice import SpeechFacts, SpottedVowels
from spkprofile.features.speech import CONDITIONS, Facts
from spkprofile.kaldi.datadir import EVERYONE
from spkprofile.models.intervals import mixed_ranges
from spkprofile.profiler.fold_errors import ERRORS, LEFT_OUT_ERRORS, FoldErrors
from spkprofile.profiler.front_end import FrontEnd, Measures
from spkprofile.profiler.manifest import ADAPTED_ERRORS, FRONT_END, Manifest, find_model, models_in
from spkprofile.profiler.part import Part, batch_of
from spkprofile.profiler.profile import Profile
from spkprofile.systems.combined import LEAST_SECONDS
from spkprofile.systems.registry import SEX, extractor_of, reads
from spkprofile.systems.sex import Sex

ENDS = ("", "_lo", "_hi")
SYNTHETIC = "the model was trained on synthetic speech, and says nothing about a real voice"
BOTH_SEXES = "it seems to hold both sexes: say who speaks when with --speakers N or --segments"
UNSKILLED = "on its own folds, this model was no better at {} than guessing the mean"
NO_SEX = "this model cannot tell sex from the voice, so both count alike: give it if you know it"


@dataclass(frozen=True)
class Voice:
    """One person's speech, measured an utterance at a time, or why it could not be."""

    id: str
    measures: Sequence[Measures] = ()
    sex: str | None = None  # if it is given
    notes: Sequence[str] = ()
    channel: int = 0
    turns: Sequence[tuple[float, float]] = ()  # in seconds
    unmeasured_seconds: float = 0  # of speech that was found, and left out of a bounded sample

    def noted(self, *notes: str) -> Voice:
        return replace(self, notes=[*self.notes, *notes])

    @property
    def facts(self) -> list[Facts]:
        return [Facts.of(each[SpeechFacts.name]) for each in self.measures]

    @property
    def seconds(self) -> float:
        return sum(facts.seconds for facts in self.facts)

    @property
    def seconds_spoken(self) -> float:
        return self.seconds + self.unmeasured_seconds

    @property
    def condition(self) -> str:
        places, seconds = [f.condition for f in self.facts], [f.seconds for f in self.facts]
        return CONDITIONS[np.bincount(places, seconds).argmax()]


class Model:
    def __init__(self, name: str | Path, device: str = "cpu", encoder: str = "") -> None:
        self.folder = folder = find_model(name)
        self.manifest = Manifest.read(folder)
        files = self.manifest.load(folder)
        self.parts = [Part(files, part, device) for part in self.manifest.parts]
        self.targets = [target for part in self.parts for target in part.targets]
        extractors = {}
        for source in (s for part in self.parts for each in part.sources.values() for s in each):
            extractor = extractor_of(source).restore(files[f"{FRONT_END}/{reads(source)}"])
            extractor.name, extractors[reads(source)] = reads(source), extractor
        facts = SpeechFacts.restore(files[f"{FRONT_END}/{SpeechFacts.name}"])
        self.front_end = FrontEnd(facts, extractors, device, encoder)
        # By target. The second are from models that left out the speaker's whole corpus.
        self.errors, self.left_out_errors, self.adapted_errors = (
            {
                t: FoldErrors(**files[f"{n}/{t}"].weights)
                for t in self.targets
                if f"{n}/{t}" in files
            }
            for n in (ERRORS, LEFT_OUT_ERRORS, ADAPTED_ERRORS)
        )
        self._sex = models_in(files, Sex, SEX).get(EVERYONE)
        estimates = (target + end for target in self.targets for end in ENDS)
        self.columns = ["id", "speech_s", "sex", "p_female", *estimates, "note"]

    def profiles(self, voices: Sequence[Voice]) -> list[Profile]:
        """Many voices at once are quicker than one at a time, and get the same estimates."""
        rows = [Profile(dict.fromkeys(self.columns), note=list(voice.notes)) for voice in voices]
        heard = [index for index, voice in enumerate(voices) if voice.seconds >= LEAST_SECONDS]
        if heard:
            self._fill([voices[index] for index in heard], [rows[index] for index in heard])
        for voice, row in zip(voices, rows, strict=True):
            if voice.measures and voice.seconds < LEAST_SECONDS:
                row["note"].append(f"under {LEAST_SECONDS:g} s of speech")
            notes = dict.fromkeys(row["note"] + [SYNTHETIC] * self.manifest.synthetic)
            seconds = voice.seconds_spoken if voice.measures else None
            row.update(id=voice.id, speech_s=seconds, note="; ".join(notes))
        return rows

    def _fill(self, voices: list[Voice], rows: list[Profile]) -> None:
        female = self._fill_sex(voices, rows)
        for part in self.parts:
            ranges = (
                self._corrected(part, _ranges(part, voices, female)).transpose(1, 2, 0).tolist()
            )
            for row, by_target in zip(rows, ranges, strict=True):
                row["note"].extend([NO_SEX] * (not row.sex and len(part.means) > 1))
                for target, values in zip(part.targets, by_target, strict=True):
                    if np.isnan(values[0]):
                        row["note"].append(f"no {target}: {_why_none(part, target, row.sex)}")
                    else:
                        row.update(zip((target + end for end in ENDS), values, strict=True))
        for voice, row in zip(voices, rows, strict=True):
            self._apply_rules(voice.condition, row)
            unskilled = (t for t in self.manifest.unskilled if row[t] is not None)
            row["note"].extend(UNSKILLED.format(target) for target in unskilled)

    def _corrected(self, part: Part, ranges: Array) -> Array:
        layout = part.combined.options
        for column, target in enumerate(part.targets):
            if correction := self.manifest.corrections.get(target):
                place = layout.targets.index(target)
                corrected = correction.apply(ranges[..., column])
                ranges[..., column] = corrected.clip(layout.lowest[place], layout.highest[place])
        return ranges

    def _fill_sex(self, voices: list[Voice], rows: list[Profile]) -> Array:
        """Returns the weight of the women's model for each."""
        female = np.full(len(voices), 0.5)
        if self._sex:
            batch = batch_of(
                [voice.measures for voice in voices], Sex, list(map(reads, self._sex.sources))
            )
            found = self._sex.predict(batch)
            female, both = (each.by_speaker(batch)[:, 0] for each in (found, found.extras["both"]))
            for row, chance, mixed in zip(rows, female.tolist(), both.tolist(), strict=True):
                row.update(sex="mf"[chance > 0.5], p_female=chance)
                row["note"].extend([BOTH_SEXES] * bool(mixed))
        for number, (voice, row) in enumerate(zip(voices, rows, strict=True)):
            if voice.sex:
                female[number], row["sex"] = voice.sex == "f", voice.sex
        return female

    def _apply_rules(self, condition: str, row: Profile) -> None:
        before = dict(row)
        for rule in self.manifest.rules:
            too_low = before.get(rule.other) is not None and before[rule.other] < rule.below
            if row[rule.target] is not None and (too_low or condition in rule.conditions):
                row.update(dict.fromkeys(rule.target + end for end in ENDS))
                row["note"].append(f"no {rule.target}: {rule.reason}")


def _ranges(part: Part, voices: Sequence[Voice], female: Array) -> Array:
    """(3, voices, targets), with each sex's model weighted by its probability."""
    if len(part.means) > 1:
        sexes, rows = np.argwhere([female < 1, female > 0]).T.tolist()
        both = np.full((3, 2, len(voices), len(part.targets)), np.nan)
        both[:, sexes, rows] = part.ranges(
            [voices[row].measures for row in rows], ["mf"[sex] for sex in sexes]
        )
        return mixed_ranges(both[:, 0], both[:, 1], female[:, None])
    (group,) = part.means
    ranges = part.ranges([voice.measures for voice in voices], [group] * len(voices))
    if group != EVERYONE:
        ranges[:, female > 0.5 if group == "m" else female < 0.5] = np.nan
    return ranges


def _why_none(part: Part, target: str, sex: str | None) -> str:
    means = part.means.get(sex or EVERYONE, part.means.get(EVERYONE, {}))
    if sex and target not in means:
        return "no training speaker of this sex had one"
    return (
        "no vowel was clear enough"
        if part.reads == {SpottedVowels.name}
        else "it could not be measured"
    )
