"""The other systems, stacked on their out-of-fold estimates, with an interval for each estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.intervals import fit_intervals, interval
from spkprofile.models.stack import Evidence, fit_stack, stack
from spkprofile.models.weights import Weights
from spkprofile.settings import require_positive
from spkprofile.systems.base import Batch, Estimates, System

LEAST_SECONDS = 0.3  # of speech, for an estimate
POOLED_UTTS = (1, 3, 10**9)  # how many of a speaker's make up a training example
INNER_FOLDS = 5


@dataclass(frozen=True)
class StackOptions:
    curve_penalties: tuple[float, ...] = (3, 30, 10000)  # in speakers; chosen on the folds
    median: bool = False  # aim at the least absolute error, not the least squared one

    def __post_init__(self) -> None:
        require_positive(self, "curve_penalties")


@dataclass(frozen=True)
class CombinedOptions(StackOptions):
    """With the layout of the inputs."""

    members: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    lowest: tuple[float, ...] = ()  # each target's plausible range
    highest: tuple[float, ...] = ()


def combined_input(alone: Array, together: Array) -> Array:
    """From the (targets, members) estimates for an utterance, and for it with its speaker's."""
    return np.array([alone, together], np.float32)


class Combined(System):
    """An input is from `combined_input`. The extras `lo` and `hi` are the interval's ends."""

    Options = CombinedOptions
    judged_by, by_sex = "spk", False
    training_modules = ("sklearn.linear_model",)

    def variants(self, batch: Batch, target: str) -> Sequence[float]:
        return self.options.curve_penalties

    def _fit(self, batch: Batch) -> Weights:
        weights = Weights()
        corpora = np.zeros(len(batch.speaker_ids), int)
        corpora[batch.speaker_index] = np.unique(batch.corpora, return_inverse=True)[1]
        for number, (target, penalty) in enumerate(self.heads):
            utts = self._evidence(batch, target, together=False)
            examples, labels, shares = _examples(utts, batch.labels[target])
            fit = partial(fit_stack, curve_penalty=penalty, median=self.options.median)
            model, rows = fit(examples, labels, shares)
            examples, labels, shares = examples[rows], labels[rows], shares[rows]
            unseen = _cross_fitted(fit, examples, labels, shares)
            examples = replace(examples, conditions=model["stand_ins"][examples.conditions])
            model |= fit_intervals(examples, unseen, labels, shares, corpora[examples.speakers])
            weights |= {f"{number}.{name}": value for name, value in model.items()}
        return weights

    def predict(self, batch: Batch) -> Estimates:
        utt, spk = self.ranges(batch, by_speaker=False), self.ranges(batch, by_speaker=True)
        estimates, low, high = map(Estimates, utt, spk)
        return replace(estimates, extras={"lo": low, "hi": high})

    def ranges(self, batch: Batch, by_speaker: bool) -> Array:
        """(3, utterances or speakers, heads): the estimate and its interval."""
        columns, groups = [], batch.speaker_index if by_speaker else np.arange(len(batch))
        for number, (target, _) in enumerate(self.heads):
            model, place = self.model_of(number), self.options.targets.index(target)
            evidence = self._evidence(batch, target, by_speaker).pooled(groups)
            unheard = (evidence.seconds < LEAST_SECONDS) | np.isnan(evidence.values).all(axis=1)
            evidence = replace(evidence, conditions=model["stand_ins"][evidence.conditions])
            estimates = stack(model, evidence)
            ends = np.array([estimates, *interval(model, evidence, estimates)])
            ends = ends.clip(self.options.lowest[place], self.options.highest[place])
            columns.append(np.where(unheard, np.nan, ends))
        return np.stack(columns, axis=-1)

    def model_of(self, head: int) -> Weights:
        prefix = f"{head}."
        return {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}

    def _evidence(self, batch: Batch, target: str, together: bool) -> Evidence:
        values = np.array(list(batch.arrays()), float)[:, int(together)]
        facts = [batch.facts[utt] for utt in batch.utts.tolist()]
        return Evidence(
            batch.speaker_index,
            batch.signs,
            np.array([each.seconds for each in facts]),
            np.array([each.condition for each in facts]),
            values[:, self.options.targets.index(target)],
        )


def _examples(utts: Evidence, labels: Array) -> tuple[Evidence, Array, Array]:
    """Utterances alone, in threes and all together; their labels; and their weights in speakers."""
    usable = ~np.isnan(labels) & (utts.seconds > 0)
    order = np.flatnonzero(usable)[np.argsort(utts.speakers[usable], kind="stable")]
    utts = replace(utts, values=np.column_stack([utts.values, labels]))[order]
    place = np.arange(len(utts)) - np.searchsorted(utts.speakers, utts.speakers)
    sizes = np.bincount(utts.speakers)[utts.speakers]
    levels, shares = [], []
    for smaller, size in zip((0, *POOLED_UTTS), POOLED_UTTS, strict=False):
        if (rows := sizes > smaller).any():
            level = utts[rows].pooled(np.cumsum(place[rows] % size == 0) - 1)
            levels.append(vars(level).values())
            shares.append(1 / np.bincount(level.speakers)[level.speakers] / len(POOLED_UTTS))
    whole = Evidence(*map(np.concatenate, zip(*levels, strict=True)))
    return replace(whole, values=whole.values[:, :-1]), whole.values[:, -1], np.concatenate(shares)


def _cross_fitted(
    fit: Callable[..., tuple[Weights, Array]], examples: Evidence, labels: Array, shares: Array
) -> Array:
    """Estimates from stacks that did not see the speaker, so that their errors are honest."""
    folds = np.unique(examples.speakers, return_inverse=True)[1] % INNER_FOLDS
    estimates = np.empty(len(labels))
    for fold in np.unique(folds):
        rest = folds != fold if folds.any() else folds == fold
        model, _ = fit(examples[rest], labels[rest], shares[rest])
        estimates[folds == fold] = stack(model, examples[folds == fold])
    return estimates
