"""A Gaussian kernel on a sample of rows (Nyström), which keeps a kernel model linear in rows."""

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
    def draw(cls, rows: Array, count: int, seed: int) -> "Landmarks":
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
        return np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)

    def _of_scores(self, scores: Array) -> Array:
        # Two rows taken at random lie at a squared distance of about 2 D, which gives 1 / e.
        closeness = scores @ self._points.T
        closeness -= (self._squares + (scores**2).sum(axis=1, keepdims=True)) / 2
        closeness /= scores.shape[1]
        return np.exp(closeness, out=closeness)
