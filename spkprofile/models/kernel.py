"""Gaussian kernels on a sample of rows (Nyström), which keeps a kernel model linear in rows."""

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.weights import Weights

LARGEST_SCORE = 5.0  # standard deviations, so that one wild statistic cannot decide a distance
JITTER = 1e-4


class Landmarks:
    def __init__(self, weights: Weights) -> None:
        self.weights = {name: weights[name] for name in ("centre", "scale", "points")}
        self._points = weights["points"].astype(np.float32)
        self._squares = (self._points**2).sum(axis=1)

    @classmethod
    def draw(cls, rows: Array, count: int, seed: int) -> Landmarks:
        centre, scale = rows.mean(axis=0), np.maximum(rows.std(axis=0), 1e-3)
        chosen = rows[np.random.default_rng(seed).permutation(len(rows))[:count]]
        points = ((chosen - centre) / scale).clip(-LARGEST_SCORE, LARGEST_SCORE)
        return cls({"centre": centre, "scale": scale, "points": points.astype(np.float16)})

    def kernel(self, rows: Array) -> Array:
        """(N, D) -> (N, landmarks)."""
        scores = (rows - self.weights["centre"]) / self.weights["scale"]
        return self._of_scores(scores.clip(-LARGEST_SCORE, LARGEST_SCORE))

    def whitener(self) -> Array:
        """Ridge regression on `kernel(rows) @ whitener()` is kernel ridge regression."""
        gram = self._of_scores(self._points) + JITTER * np.eye(len(self._points))
        return _inverse_root(gram)

    def _of_scores(self, scores: Array) -> Array:
        # Two rows taken at random lie at a squared distance of about 2 D, which gives 1 / e.
        closeness = scores @ self._points.T
        closeness -= (self._squares + (scores**2).sum(axis=1, keepdims=True)) / 2
        closeness /= scores.shape[1]
        return np.exp(closeness, out=closeness)


class UnitVectors:
    """Long vectors, standardised and brought to length 1, as features of a wide Gaussian kernel.

    On the unit sphere that kernel is exp(2 γ cos), which is mostly its linear term. That term keeps
    every dimension. The rest is taken in the leading principal components, at some landmarks, so
    that a model holds a few numbers for each dimension rather than every training vector.
    """

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._axes, self._points = (weights[name].astype(np.float32) for name in ("axes", "points"))

    @classmethod
    def fit(
        cls, rows: Array, relevance: Array, gamma: float, components: int, count: int, seed: int
    ) -> UnitVectors:
        """From (N, D), a sample. Each standard score is multiplied by its `relevance`, (D,)."""
        from sklearn.utils.extmath import randomized_svd

        scale = rows.std(axis=0)
        scale += 0.1 * scale.mean() + 1e-12  # a column that hardly varies holds only noise
        weights = {"centre": rows.mean(axis=0), "scale": scale, "gamma": np.array(gamma)}
        weights["relevance"] = relevance.astype(np.float32)
        units = _to_unit_length(rows.copy(), weights)[0]
        axes = randomized_svd(units, components, n_iter=2, random_state=seed)[2].T
        chosen = units[np.random.default_rng(seed).permutation(len(rows))[:count]]
        halves = {"axes": axes, "points": chosen @ axes}
        return cls(weights | {name: value.astype(np.float16) for name, value in halves.items()})

    def features(self, rows: Array) -> tuple[Array, Array, Array]:
        """The linear term's (N, D), written over `rows`; the rest's (N, landmarks); the lengths."""
        units, lengths = _to_unit_length(rows, self.weights)
        curved = self._curved(units @ self._axes)
        units *= np.sqrt(2 * self.weights["gamma"], dtype=np.float32)
        return units, curved, lengths

    def components(self, rows: Array) -> Array:
        """(N, D), which are overwritten -> their leading principal components."""
        return _to_unit_length(rows, self.weights)[0] @ self._axes

    def whitener(self) -> Array:
        """As that of `Landmarks`, for the second of `features`."""
        gram = self._curved(self._points).astype(float)
        return _inverse_root(
            gram + (10 * JITTER * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
        )

    def _curved(self, components: Array) -> Array:
        exponents = components @ self._points.T * np.float32(2 * self.weights["gamma"])
        return np.expm1(exponents) - exponents


def correlations(rows: Array, labels: Array) -> Array:
    """(D,): each column's with the labels, and 0 for a constant one."""
    centred, wanted = rows - rows.mean(axis=0), (labels - labels.mean()).astype(np.float32)
    squares = np.einsum("ij,ij->j", centred, centred)
    return wanted @ centred / np.sqrt(squares * (wanted @ wanted) + 1e-20)


def _to_unit_length(rows: Array, weights: Weights) -> tuple[Array, Array]:
    """In place. Also returns the root mean square of each row's standard scores."""
    rows -= weights["centre"]
    rows /= weights["scale"]
    np.clip(rows, -LARGEST_SCORE, LARGEST_SCORE, out=rows)
    lengths = np.sqrt(np.vecdot(rows, rows) / rows.shape[1]) + 1e-6
    rows *= weights["relevance"]
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12
    return rows, lengths


def _inverse_root(gram: Array) -> Array:
    from scipy.linalg import solve_triangular

    root = np.linalg.cholesky(gram)
    return solve_triangular(root, np.eye(len(gram)), lower=True).T.astype(np.float32)
