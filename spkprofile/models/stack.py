"""Several systems' estimates of one target, made into one.

A blend for each recording condition comes first. A curve then corrects it, by its value and by
the amount of speech: the pull toward the mean that suits three seconds is too strong for thirty.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.ridge import means_by_sex
from spkprofile.models.weights import Weights

HALFWAY_SECONDS = 3.0  # of speech, at which `scarcity` is a half
CURVE_HALFWAY_SECONDS = 12.0  # estimates go on gaining long after their errors stop falling fast
KNOTS = (0.002, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.998)  # quantiles
FEWEST_PEOPLE = 5  # for a condition to have its own blend
MEDIAN_PASSES = 12
BLEND_PENALTY = 1.0  # in speakers


def scarcity(seconds: Array, halfway: Array | float = HALFWAY_SECONDS) -> Array:
    """From 0, for endless speech, to 1, for none."""
    return halfway / (halfway + seconds)


@dataclass(frozen=True)
class Evidence:
    """A row for some of one person's speech: an utterance, or several."""

    people: Array  # numbers, as are corpora and conditions
    corpora: Array
    are_copies: Array
    signs: Array  # of the sex
    seconds: Array
    conditions: Array
    novelty: Array
    spread: Array
    values: Array  # (N, K), NaN where missing

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, rows: Array) -> Evidence:
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Evidence) -> Evidence:
        return Evidence(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def pooled(self, groups: Array) -> Evidence:
        """One row for each group, which are numbered from 0. Rows count by their speech."""
        firsts = self[np.unique(groups, return_index=True)[1]]
        columns = np.column_stack([self.novelty, self.spread, self.values])
        shares = self.seconds[:, None] * ~np.isnan(columns)
        sums, totals = np.zeros((2, len(firsts), columns.shape[1]))
        np.add.at(sums, groups, shares * np.where(shares > 0, columns, 0))
        np.add.at(totals, groups, shares)
        votes = np.zeros((len(firsts), self.conditions.max() + 1))
        np.add.at(votes, (groups, self.conditions), self.seconds)
        means = sums / np.where(totals > 0, totals, np.nan)
        speech = {"seconds": votes.sum(axis=1), "conditions": votes.argmax(axis=1)}
        return replace(
            firsts, **speech, novelty=means[:, 0], spread=means[:, 1], values=means[:, 2:]
        )

    def count_people(self, rows: Array) -> int:
        return len(np.unique(self.people[rows]))


def spline_basis(values: Array, knots: Array) -> Array:
    """(N,) -> (N, knots): for a curve that is straight between knots, and flat beyond."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])


def knots_of(values: Array) -> Array:
    return np.unique(np.quantile(values, KNOTS))


def stand_ins_for(evidence: Evidence, count: int) -> Array:
    """For each of `count` conditions, itself; or if it is rare, that of most original speech."""
    sizes = np.array([evidence.count_people(evidence.conditions == c) for c in range(count)])
    usual = np.bincount(evidence.conditions, evidence.seconds * ~evidence.are_copies).argmax()
    return np.where(sizes >= FEWEST_PEOPLE, np.arange(count), usual)


def fit_stack(
    evidence: Evidence,
    labels: Array,
    weights: Array,
    conditions: int,
    curve_penalty: float,
    median: bool,
) -> tuple[Weights, Array]:
    """The model, and which rows had all the systems that their condition uses."""
    from scipy.optimize import nnls

    means = means_by_sex(labels, evidence.signs, weights)
    wanted = labels - means[evidence.signs + 1]
    offered = evidence.values - means[evidence.signs + 1, None]
    blends, complete = np.zeros((conditions, offered.shape[1] + 1)), np.zeros(len(labels), bool)
    for condition in np.unique(evidence.conditions):
        rows = evidence.conditions == condition
        # Only some systems were run on the degraded copies, so only they are trusted there.
        totals = weights[rows] @ ~np.isnan(offered[rows])
        used = np.flatnonzero(2 * totals > totals.max())
        rows &= ~np.isnan(offered[:, used]).any(axis=1)
        complete |= rows
        if len(used) and rows.any():
            table = np.column_stack([offered[rows][:, used], wanted[rows]])
            centre = np.average(table, axis=0, weights=weights[rows])
            penalty = np.eye(len(used), len(used) + 1) * wanted.std() * BLEND_PENALTY**0.5
            table = np.vstack([(table - centre) * np.sqrt(weights[rows, None]), penalty])
            blends[condition, used] = shares = nnls(table[:, :-1], table[:, -1])[0]
            blends[condition, -1] = centre[-1] - centre[:-1] @ shares
    complete |= ~complete.any()
    # A fold of a small corpus may lack a condition.
    commonest = np.bincount(evidence.conditions).argmax()
    blends[~np.isin(np.arange(conditions), evidence.conditions)] = blends[commonest]
    model = {"means": means, "blends": blends, "halfway": np.array(CURVE_HALFWAY_SECONDS)}
    blend = _blend(model, evidence[complete])
    model["knots"] = knots_of(blend)
    basis = _curve_basis(model, blend, evidence.seconds[complete])
    curve = _fit_curve(basis, labels[complete] - blend, weights[complete], curve_penalty, median)
    return model | {"curve": curve}, complete


def _fit_curve(basis: Array, errors: Array, weights: Array, penalty: float, median: bool) -> Array:
    """Ridge regression, reweighted toward least absolute error if `median`."""
    usual, factors = np.abs(errors).mean() + 1e-9, np.ones(len(errors))
    for _ in range(MEDIAN_PASSES if median else 1):
        weighted = basis.T * (weights * factors)
        curve = np.linalg.solve(
            weighted @ basis + penalty * np.eye(len(weighted)), weighted @ errors
        )
        factors = usual / np.maximum(np.abs(errors - basis @ curve), usual / 6)
    return curve


def stack(model: Weights, evidence: Evidence) -> Array:
    """(N,). With no system's estimate to go on, it is near the mean of the speaker's sex."""
    blend = _blend(model, evidence)
    return blend + _curve_basis(model, blend, evidence.seconds) @ model["curve"]


def _blend(model: Weights, evidence: Evidence) -> Array:
    means, blends = model["means"][evidence.signs + 1], model["blends"][evidence.conditions]
    missing = np.isnan(evidence.values)
    # A missing system's share goes to the others.
    shares = np.where(missing, 0, blends[:, :-1])
    shares *= (blends[:, :-1].sum(axis=1) / np.maximum(shares.sum(axis=1), 1e-12))[:, None]
    offered = np.where(missing, 0, evidence.values - means[:, None])
    return means + blends[:, -1] + (shares * offered).sum(axis=1)


def _curve_basis(model: Weights, blend: Array, seconds: Array) -> Array:
    basis = spline_basis(blend, model["knots"])
    return np.hstack([basis, basis * (2 * scarcity(seconds, model["halfway"])[:, None] - 1)])
