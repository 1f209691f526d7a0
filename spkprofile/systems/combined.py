"""The other systems, stacked on their out-of-fold estimates, with an interval for each estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.features.speech import CONDITIONS
from spkprofile.models.intervals import fit_intervals, interval
from spkprofile.models.stack import Evidence, fit_stack, stack, stand_ins_for
from spkprofile.models.weights import Weights, nested, within
from spkprofile.settings import require_positive
from spkprofile.systems.base import NOVELTY, SPREAD, Batch, Estimates, System

LEAST_SECONDS = 0.3  # of speech, for an estimate
INNER_FOLDS = 5
COPY_WEIGHT = 0.5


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


class Opinions(NamedTuple):
    """What the members make of some speech. Each is (targets, members), with NaN for none."""

    estimates: Array
    novelty: Array
    spread: Array


EXTRAS = (NOVELTY, SPREAD)  # the members' names for the last two


class Combined(System):
    """The extras `lo` and `hi` are the interval's ends.

    An input is two `Opinions`, as one array: of the utterance alone, and with the rest of its
    speaker's speech. They differ only for a member that pools.
    """

    Options = CombinedOptions
    judged_by, by_sex = "spk", False
    training_modules = ("sklearn.linear_model",)

    def variants(self, batch: Batch, target: str) -> Sequence[float]:
        return self.options.curve_penalties

    def _fit(self, batch: Batch) -> Weights:
        examples = {target: self._examples(batch, target) for target, _ in self.heads}
        models = (self._fit_head(*examples[target], penalty) for target, penalty in self.heads)
        return nested({str(number): model for number, model in enumerate(models)})

    def _fit_head(
        self, examples: Evidence, labels: Array, shares: Array, penalty: float
    ) -> Weights:
        stand_ins = stand_ins_for(examples, len(CONDITIONS))
        examples = replace(examples, conditions=stand_ins[examples.conditions])
        settings = len(CONDITIONS), penalty, self.options.median
        model, rows = fit_stack(examples, labels, shares, *settings)
        examples, labels, shares = examples[rows], labels[rows], shares[rows]
        # Intervals rest on stacks that did not see the speaker, so that their errors are honest.
        folds = np.unique(examples.people, return_inverse=True)[1] % INNER_FOLDS
        unseen = np.empty(len(labels))
        for own in (folds == fold for fold in np.unique(folds)):
            rest = ~own if folds.any() else own
            inner, _ = fit_stack(examples[rest], labels[rest], shares[rest], *settings)
            unseen[own] = stack(inner, examples[own])
        intervals = fit_intervals(examples, unseen, labels, shares, folds, len(CONDITIONS))
        return model | intervals | {"stand_ins": stand_ins}

    def _examples(self, batch: Batch, target: str) -> tuple[Evidence, Array, Array]:
        """Utterances alone, and each speaker's together; their labels; and their weights."""
        batch = batch[~np.isnan(batch.labels[target]) & (batch.seconds > 0)]
        utts, speakers = (self._evidence(batch, target, together) for together in (False, True))
        sizes, labels = np.bincount(batch.speaker_index), batch.labels[target]
        examples = utts + speakers[sizes > 1]
        shares = np.append(
            1 / sizes[batch.speaker_index] / np.minimum(sizes, 2)[batch.speaker_index],
            np.full((sizes > 1).sum(), 0.5),
        )
        labels = np.append(labels, batch.speaker_means(labels)[sizes > 1])
        return examples, labels, shares * np.where(examples.are_copies, COPY_WEIGHT, 1)

    def predict(self, batch: Batch) -> Estimates:
        utt, spk = self.ranges(batch, by_speaker=False), self.ranges(batch, by_speaker=True)
        estimates, low, high = map(Estimates, utt, spk, strict=True)
        return replace(estimates, extras={"lo": low, "hi": high})

    def ranges(self, batch: Batch, by_speaker: bool) -> Array:
        """(3, utterances or speakers, heads): the estimate and its interval."""
        columns = []
        for number, (target, _) in enumerate(self.heads):
            model, place = self.model_of(number), self.options.targets.index(target)
            evidence = self._evidence(batch, target, by_speaker)
            unusable = (evidence.seconds < LEAST_SECONDS) | np.isnan(evidence.values).all(axis=1)
            evidence = replace(evidence, conditions=model["stand_ins"][evidence.conditions])
            estimates = stack(model, evidence)
            ends = np.array([estimates, *interval(model, evidence, estimates)])
            ends = ends.clip(self.options.lowest[place], self.options.highest[place])
            columns.append(np.where(unusable, np.nan, ends))
        return np.stack(columns, axis=-1)

    def model_of(self, head: int) -> Weights:
        return within(self.weights, str(head))

    def _evidence(self, batch: Batch, target: str, by_speaker: bool) -> Evidence:
        inputs = np.array(list(batch.arrays()), float)[:, int(by_speaker)]
        opinions = Opinions(*inputs[:, :, self.options.targets.index(target)].swapaxes(0, 1))
        utts = Evidence(
            np.unique(batch.people, return_inverse=True)[1],
            np.unique(batch.corpora, return_inverse=True)[1],
            batch.are_copies,
            batch.signs,
            batch.seconds,
            np.array([batch.facts[utt].condition for utt in batch.utts.tolist()]),
            np.nan_to_num(opinions.novelty).max(axis=1),
            np.nansum(opinions.spread, axis=1),
            opinions.estimates,
        )
        return utts.pooled(batch.speaker_index) if by_speaker else utts
