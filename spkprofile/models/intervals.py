"""Cross-conformal intervals, from the errors made on speakers that no model had seen.

The usual error below and above an estimate is modelled from its value, the amount of speech, its
condition, its novelty and its spread. Those two half-widths are then scaled until they hold enough
speakers.
"""

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.stack import Evidence, knots_of, scarcity, spline_basis
from spkprofile.models.weights import Weights

COVERAGE = 0.9
# Pooled corpora differ in how hard they are. The hardest may widen everyone's intervals, a little.
LEAST_IN_A_CORPUS, MOST_FOR_A_CORPUS = 0.87, 1.1
WIDTH_PENALTY = 3.0  # in speakers
# Less speech, stranger speech or more spread never narrows an interval, whatever a sample says.
LEAST_SLOPES = (0.1, 0.15, 0)  # of the log variance
MOST_NOVELTY = 10.0
LONG_SECONDS = 8.0
MIXTURE_STEPS = 201
GROUP_PEOPLE = 60  # the fewest for a group to be scaled on its own errors
TAIL, LEAST_IN_TAIL, LEAST_SKEW = 0.08, 0.72, 0.4
LEANS = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)  # shares of the misses that are moved


def fit_intervals(
    evidence: Evidence,
    estimates: Array,
    labels: Array,
    weights: Array,
    folds: Array,
    conditions: int,
) -> Weights:
    errors, knots = labels - estimates, knots_of(estimates)
    basis, scores = _basis(knots, conditions, evidence, estimates), np.empty((2, len(errors)))
    for fold in np.unique(folds):
        own = folds == fold
        rest = ~own if folds.any() else own
        unseen = _half_widths(_fit_widths(basis[rest], errors[rest], weights[rest]), basis[own])
        scores[:, own] = [-errors[own], errors[own]] / unseen

    # An estimate is pulled toward the bulk of the labels, so those in a long tail, such as the
    # old, get nearly all of the misses on their side. Misses move to the other until they are few.
    centred = labels - np.average(labels, weights=weights)
    variance, third = (np.average(centred**power, weights=weights) for power in (2, 3))
    skew = third / (variance + 1e-12) ** 1.5
    leaning = np.sign(skew) * centred
    tail = leaning >= np.quantile(leaning, 1 - TAIL, weights=weights, method="inverted_cdf")
    for lean in np.sign(skew) * np.array(LEANS if abs(skew) > LEAST_SKEW else LEANS[:1]):
        scales = _group_scales(evidence, scores, 0.5 + np.array([lean, -lean]), conditions)
        covered = np.logical_and(*(scores <= scales[:, _groups(evidence)]))
        parts = _large_corpora(evidence, tail & ~evidence.are_copies, TAIL * GROUP_PEOPLE)
        if all(np.average(covered[own], weights=weights[own]) >= LEAST_IN_TAIL for own in parts):
            break
    return {"width_knots": knots, "widths": _fit_widths(basis, errors, weights), "scales": scales}


def interval(model: Weights, evidence: Evidence, estimates: Array) -> tuple[Array, Array]:
    basis = _basis(model["width_knots"], model["scales"].shape[1] // 2, evidence, estimates)
    below, above = _half_widths(model["widths"], basis) * model["scales"][:, _groups(evidence)]
    return estimates - below, estimates + above


def mixed_ranges(first: Array, second: Array, share: Array) -> Array:
    """Two models' (estimate, low, high), (3, ...), when the second applies with this probability.

    Each stands for a distribution with logistic tails. The ends are their mixture's quantiles, so
    not knowing which model applies widens the interval.
    """
    first, second = np.where(share == 1, second, first), np.where(share == 0, first, second)
    tails = np.reshape([(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], (2,) + (1,) * (first.ndim - 1))

    def share_below(points: Array, model: Array) -> Array:
        half_width = np.where(points < model[0], model[0] - model[1], model[2] - model[0]) + 1e-9
        return (1 + np.tanh(np.arctanh(COVERAGE) * (points - model[0]) / half_width)) / 2

    # The quantile lies between the two models' own, and one grid there finds it.
    steps = np.linspace(0, 1, MIXTURE_STEPS).reshape((-1,) + (1,) * first.ndim)
    grid = first[1:] + steps * (second[1:] - first[1:])
    mixture = (1 - share) * share_below(grid, first) + share * share_below(grid, second)
    ends = np.take_along_axis(grid, np.abs(mixture - tails).argmin(axis=0)[None], axis=0)[0]
    estimates = first[0] + share * (second[0] - first[0])
    return np.array([estimates, np.minimum(ends[0], estimates), np.maximum(ends[1], estimates)])


def _fit_widths(basis: Array, errors: Array, weights: Array) -> Array:
    """(2, columns + 1): lines for the log variance below and above."""
    from sklearn.linear_model import PoissonRegressor

    variance, sides = max(float(np.average(errors**2, weights=weights)), 1e-12), []
    for side in (-errors, errors):
        fit = PoissonRegressor(alpha=WIDTH_PENALTY / weights.sum(), solver="newton-cholesky")
        fit.fit(basis, np.maximum(side, 0) ** 2 / variance + 0.01, weights)
        fit.coef_[-3:] = np.maximum(fit.coef_[-3:], LEAST_SLOPES)
        sides.append(np.append(fit.coef_, fit.intercept_ + np.log(variance)))
    return np.array(sides)


def _group_scales(evidence: Evidence, scores: Array, misses: Array, conditions: int) -> Array:
    """(2, groups), where `misses` are the shares of them that should fall below and above."""
    groups, tails = _groups(evidence), (1 - COVERAGE) * misses
    scales = np.repeat(_scales(evidence, scores, tails)[:, None], 2 * conditions, axis=1)
    for group in np.unique(groups):
        if evidence.count_people(rows := groups == group) >= GROUP_PEOPLE:
            scales[:, group] = _scales(evidence[rows], scores[:, rows], tails)
    return scales


def _scales(evidence: Evidence, scores: Array, tails: Array) -> Array:
    """(2,): what puts `tails` of the people below and above, and holds in each corpus."""
    _, people, counts = np.unique(evidence.people, return_inverse=True, return_counts=True)
    everyone = np.ones(len(evidence), bool)

    def quantile(values: Array, level: float, own: Array = everyone) -> float:
        shares = 1 / counts[people[own]]
        return float(np.quantile(values[own], level, weights=shares, method="inverted_cdf"))

    # Few people cannot show each tail, so then the two scales stay nearly alike.
    sides = np.maximum([quantile(*each) for each in zip(scores, 1 - tails, strict=True)], 0.1)
    sides **= len(counts) / (len(counts) + GROUP_PEOPLE)
    outer = (scores / sides[:, None]).max(axis=0)
    level = COVERAGE * (len(counts) + 1) / len(counts)
    # Under nine people cannot show a tenth's tail, so their worst error is enlarged by a guess.
    scale = quantile(outer, min(level, 1)) * max(level, 1) ** 3
    parts = _large_corpora(evidence, everyone, GROUP_PEOPLE)
    hardest = max([scale, *(quantile(outer, LEAST_IN_A_CORPUS, own) for own in parts)])
    return sides * min(hardest, MOST_FOR_A_CORPUS * scale)


def _large_corpora(evidence: Evidence, rows: Array, least: float) -> list[Array]:
    parts = (rows & (evidence.corpora == corpus) for corpus in np.unique(evidence.corpora))
    return [own for own in parts if evidence.count_people(own) >= least]


def _groups(evidence: Evidence) -> Array:
    return 2 * evidence.conditions + (evidence.seconds >= LONG_SECONDS)


def _basis(knots: Array, conditions: int, evidence: Evidence, estimates: Array) -> Array:
    columns = spline_basis(estimates, knots), np.eye(conditions)[evidence.conditions]
    novelty = np.minimum(evidence.novelty, MOST_NOVELTY)
    return np.column_stack([*columns, 4 * scarcity(evidence.seconds), novelty, 4 * evidence.spread])


def _half_widths(widths: Array, basis: Array) -> Array:
    """(2, N): below and above."""
    return np.exp((widths[:, :-1] @ basis.T + widths[:, -1:]) / 2)
