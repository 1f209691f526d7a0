"""A copy of a model, corrected on a user's labelled speakers."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tabulate import tabulate

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.evaluation.collection import SIGN_OF_SEX
from spkprofile.evaluation.decoding import Profiles
from spkprofile.evaluation.truth import Truth
from spkprofile.export.card import plain
from spkprofile.kaldi.datadir import DataDir
from spkprofile.models.correction import Correction, Labelled, choose_correction
from spkprofile.models.weights import save_weights
from spkprofile.profiler.fold_errors import ERRORS, LEFT_OUT_ERRORS, FoldErrors
from spkprofile.profiler.manifest import ADAPTED_ERRORS, CARD, checksum
from spkprofile.profiler.model import ENDS, Model
from spkprofile.text import read_text

FEWEST_SPEAKERS, ENOUGH_SPEAKERS = 10, 30
HEADINGS = ("target", "speech", "n", "", "MAE", "RMSE", "bias", "covered", "width")


class TooFewSpeakers(UserError):
    pass


@dataclass(frozen=True)
class Adaptation:
    """Of one target."""

    target: str
    rows: Labelled  # each speaker's whole speech, and then their utterances
    speakers: FoldErrors  # the first of those, before the correction
    correction: Correction
    after: Array  # (3, rows), cross-validated

    @classmethod
    def of(cls, target: str, data: DataDir, profiles: Profiles) -> Adaptation:
        levels = [_estimated(data, target, level, profiles) for level in ("spk", "utt")]
        (whole, people), (utts, _) = levels
        if (count := len(np.unique(people))) < FEWEST_SPEAKERS:
            raise TooFewSpeakers(
                f"{target}: too few speakers. {count} have a label and an estimate; it takes"
                f" {FEWEST_SPEAKERS}, and {ENOUGH_SPEAKERS} or more are better."
            )
        # `predict` may be asked about either, so a speaker's weight is shared between the two.
        levels = levels if len(utts.truth) > len(whole.truth) else levels[:1]
        speakers = np.unique(np.hstack([who for _, who in levels]), return_inverse=True)[1]
        weights = np.hstack([1 / np.bincount(who)[who] for _, who in levels])
        rows = Labelled(
            np.hstack([errors.truth for errors, _ in levels]),
            np.hstack([_ranges(errors) for errors, _ in levels]),
            speakers,
            weights / np.bincount(speakers, weights)[speakers],
        )
        return cls(target, rows, whole, *choose_correction(rows))

    @property
    def count(self) -> int:
        return int(self.rows.speakers.max()) + 1

    def verdict(self) -> str:
        change = self.correction
        moved = change.offset + (change.slope - 1) * self.speakers.estimate.mean()
        if change == Correction():
            text = "unchanged, since no correction helped."
        else:
            text = f"estimates move by {moved:+.1f} on average" if moved else "estimates stay"
            text += f", and intervals are {change.widening:.2f} times as wide."
        if self.count < ENOUGH_SPEAKERS:
            text += f" {self.count} speakers are too few to be sure: give {ENOUGH_SPEAKERS}."
        return f"{self.target}: {text}"

    def scores(self) -> Iterator[list[str]]:
        """Under HEADINGS."""
        is_whole = np.arange(len(self.rows.truth)) < len(self.speakers.truth)
        for level, chosen in (("speakers", is_whole), ("utterances", ~is_whole)):
            if not chosen.any():
                continue
            rows = self.rows.where(chosen)
            sums, totals = (np.bincount(rows.speakers, w * rows.weights) for w in (rows.truth, 1))
            others = ((sums.sum() - sums) / (totals.sum() - totals))[rows.speakers]
            for name, ranges in (
                ("before", rows.ranges),
                ("after", self.after[:, chosen]),
                ("mean", others[None]),
            ):
                errors = ranges[0] - rows.truth
                cells = [f"{rows.mean(abs(errors)):.2f}", f"{rows.mean(errors**2) ** 0.5:.2f}"]
                if len(ranges) > 1:
                    cells += [f"{rows.mean(errors):+.1f}", f"{rows.covered(ranges):.0%}"]
                    cells += [f"{rows.mean(ranges[2] - ranges[1]):.1f}"]
                yield [self.target, level, str(chosen.sum()), name, *cells]


def _estimated(
    data: DataDir, target: str, level: str, profiles: Profiles
) -> tuple[FoldErrors, Array]:
    """The labelled rows that have an estimate, and each one's person."""
    truth, rows = Truth.of(data, target, level), profiles[level]
    truth = truth[~np.isnan(truth.line_up({row.id: row[target] for row in rows}))]
    columns = [*(target + end for end in ENDS), "speech_s"]
    numbers = [truth.line_up({row.id: row[name] for row in rows}) for name in columns]
    signs = truth.line_up({row.id: SIGN_OF_SEX[row.sex] for row in rows}).astype(np.int8)
    corpus, is_copy = np.zeros(len(truth), np.int16), np.zeros(len(truth), bool)
    return FoldErrors._make([truth.values, *numbers, corpus, is_copy, signs]), truth.people


def _ranges(errors: FoldErrors) -> Array:
    return np.array([errors.estimate, errors.low, errors.high])


def report(adaptations: Sequence[Adaptation], style: str = "plain") -> str:
    lines = [line for each in adaptations for line in each.scores()]
    table = tabulate(lines, HEADINGS, style, disable_numparse=True)
    legend = "`after` is cross-validated by speaker. `mean` is the other speakers', with no audio."
    return "\n\n".join([table, legend, *(each.verdict() for each in adaptations)])


def require_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} already exists. Name a new folder for the adapted model.")


def write_adapted(model: Model, adaptations: Sequence[Adaptation], corpus: str, out: Path) -> None:
    """`out` appears whole, or not at all."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".adapting") as temporary:
        folder = Path(temporary, "model")
        for name in model.manifest.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, folder / name)
        names, corrections = set(model.manifest.files), dict(model.manifest.corrections)
        for each in adaptations:
            names |= set(_write_errors(model, each, folder))
            if each.correction != Correction():
                earlier = corrections.get(each.target, Correction())
                corrections[each.target] = earlier.then(each.correction)
        files = {name: checksum(folder / name) for name in sorted(names)}
        replace(model.manifest, files=files, corrections=corrections).write(folder)
        (folder / CARD).write_text(_card(model, adaptations, corpus, out.name), "utf-8", "replace")
        folder.rename(out)


def _write_errors(model: Model, adaptation: Adaptation, folder: Path) -> Iterator[str]:
    """As the corrected model would have made them. Yields the files' names."""
    target = adaptation.target
    tables: Mapping[str, FoldErrors | None] = {
        ERRORS: model.errors.get(target),
        LEFT_OUT_ERRORS: model.left_out_errors.get(target),
        ADAPTED_ERRORS: adaptation.speakers,
    }
    for kind, errors in tables.items():
        if errors:
            estimate, low, high = adaptation.correction.apply(_ranges(errors))
            errors = errors._replace(estimate=estimate, low=low, high=high)
            order = np.argsort(estimate)  # which also parts the labels from the speakers' ids
            name = f"{kind}/{target}.safetensors"
            save_weights(folder / name, {k: v[order] for k, v in errors._asdict().items()}, {})
            yield name


def _card(model: Model, adaptations: Sequence[Adaptation], corpus: str, name: str) -> str:
    populations = (
        f"- {plain(each.target)}: {each.count} speakers, from {each.speakers.truth.min():.4g} to"
        f" {each.speakers.truth.max():.4g} {plain(model.manifest.units[each.target])}".rstrip()
        for each in adaptations
    )
    earlier = model.folder / CARD
    paragraphs = [
        f"# Model card: {plain(name)}",
        f"This is {plain(model.folder.resolve().name)}, adapted on the labelled recordings in"
        f" {plain(corpus)}. Use it for people and recordings like those. It holds their labels and"
        " estimates, with no ids and no audio.",
        "\n".join(populations),
        report(adaptations, "github"),
    ]
    if earlier.is_file():
        paragraphs += ["What follows describes the model before this.", "---", read_text(earlier)]
    return "\n\n".join(paragraphs).rstrip() + "\n"
