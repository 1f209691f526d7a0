"""Ridge regression for both sexes at once: slopes that they share, and smaller ones of their own.

Conjugate gradients make it linear in both rows and columns, and all outputs share each pass.
"""

from collections.abc import Callable

import numpy as np

from spkprofile.arrays import Array

SIGNS = np.array([-1, 0, 1])  # male, not known, female
OWN_SHARE = 0.15  # the prior variance of a sex's own slopes, against the shared ones'
TOLERANCE = 1e-2
MOST_ITERATIONS = 200
LABEL_BINS = 12


def means_by_sex(values: Array, signs: Array, weights: Array) -> Array:
    """(N, ...) -> (3, ...), in the order of SIGNS. A sex with no rows gets everyone's mean."""
    members = (signs == SIGNS[:, None]) * weights
    members[members.sum(axis=1) == 0] = weights
    return (members / members.sum(axis=1, keepdims=True)).astype(values.dtype) @ values


def fit_ridge(
    features: Array, signs: Array, labels: Array, weights: Array, penalties: Array, contrasts: Array
) -> tuple[Array, Array]:
    """Slopes (3, D, H) and offsets (3, H) for each of SIGNS. `features`, (N, D), is overwritten.

    `labels` (N, H) are NaN where unknown. `penalties` (H,) are relative to the features' total
    variance. `contrasts` (C, N, H) are weightings of the rows whose fitted sums should be 0.
    """
    centres = means_by_sex(features, signs, weights)
    for sign, centre in zip(SIGNS, centres, strict=True):
        np.subtract(features, centre, out=features, where=(signs == sign)[:, None])
    variance = max(float(np.einsum("ij,ij->i", features, features).mean()), 1e-12)
    penalties = (variance * penalties).astype(np.float32)
    known = np.where(np.isnan(labels), 0, weights[:, None])
    own = OWN_SHARE**0.5 * signs[:, None]

    def offsets(residuals: Array) -> Array:
        columns = zip(np.nan_to_num(residuals).T, known.T, strict=True)
        return np.column_stack([means_by_sex(r, signs, w) for r, w in columns])

    def fitted(slopes: Array) -> Array:
        shared, apart = np.hsplit(features @ np.hstack(np.vsplit(slopes, 2)), 2)
        return shared + own * apart

    def gradient(rows: Array) -> Array:
        both = np.hstack([rows, own * rows], dtype=np.float32).T @ features
        return np.vstack(np.hsplit(both.T, 2))

    def normal_product(slopes: Array) -> Array:
        values = fitted(slopes)
        guarded = (contrasts * (contrasts * values).sum(axis=1, keepdims=True)).sum(axis=0)
        return gradient(known * values + guarded) + penalties * slopes

    centred = np.nan_to_num(labels - offsets(labels)[signs + 1])
    solution = _conjugate_gradients(normal_product, gradient(known * centred))
    shared, apart = np.vsplit(solution, 2)
    slopes = shared + OWN_SHARE**0.5 * SIGNS[:, None, None] * apart
    return slopes, offsets(labels - fitted(solution)) - np.einsum("sd,sdh->sh", centres, slopes)


def _conjugate_gradients(product: Callable[[Array], Array], wanted: Array) -> Array:
    """Solve product(x) = wanted for each column. SciPy's would make a pass for each."""
    solution, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    size = first_size = (residual**2).sum(axis=0)
    for _ in range(MOST_ITERATIONS):
        unfinished = size > TOLERANCE**2 * first_size
        if not unfinished.any():
            break
        pushed = product(direction)
        step = unfinished * size / np.maximum((direction * pushed).sum(axis=0), 1e-30)
        solution += step * direction
        residual -= step * pushed
        size, last_size = (residual**2).sum(axis=0), size
        direction = unfinished * (residual + size / np.maximum(last_size, 1e-30) * direction)
    return solution


def matched_contrasts(labels: Array, signs: Array, corpora: Array, weights: Array) -> Array:
    """(C - 1, N): each weighs a corpus's rows against others' of the same sex and a like label.

    A fit whose weighted sum is 0 has learnt nothing from which corpus a row came.
    """
    known = ~np.isnan(labels)
    edges = np.quantile(labels[known], np.linspace(0, 1, LABEL_BINS + 1)[1:-1])
    cells = np.searchsorted(edges, labels) * len(SIGNS) + signs + 1
    contrasts = np.zeros((len(np.unique(corpora)) - 1, len(labels)))
    for contrast, corpus in zip(contrasts, np.unique(corpora), strict=False):
        sides = known & (corpora == corpus), known & (corpora != corpus)
        counts = [np.bincount(cells[side], weights[side], cells.max() + 1) for side in sides]
        matched = np.minimum(*counts)
        for sign, side, count in zip((1, -1), sides, counts, strict=True):
            contrast[side] = sign * weights[side] * matched[cells[side]] / count[cells[side]]
        contrast /= max(matched.sum(), 1) ** 0.5
    return contrasts
