"""The estimates that a model gives for a known truth, and how those vary between corpora.

They follow a curve that is flatter than the truth, the more so with little speech. Each corpus
shifts and stretches that curve. All values are measured from the mean of the speaker's sex.
"""

from typing import NamedTuple

import numpy as np

from spkprofile.arrays import Array
from spkprofile.models.ridge import means_by_sex
from spkprofile.models.stack import HALFWAY_SECONDS

KNOTS = (0.1, 0.3, 0.6)  # quantiles of the truth, at which the curve may bend
BEND = 0.2  # the prior's standard deviation, for a change of slope
# The same for a corpus's shift, in standard deviations of the errors, and for its stretch, if the
# model was trained on one corpus. More breadth divides it.
LONE_CORPUS_BIAS = np.array([0.6, 0.35])
SCATTER = 0.15  # the same for the log of the errors' size
NEIGHBOURS = 0.05  # the share of speakers, nearest in truth, whose errors may stand for one's own


class Known(NamedTuple):
    """Labelled speakers, with estimates from a model that did not train on them."""

    truth: Array
    estimate: Array
    seconds: Array
    sign: Array  # of the sex
    corpus: Array
    weight: Array  # in speakers


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array


class Response:
    def __init__(self, known: Known) -> None:
        self.known = known
        self.centres = means_by_sex(known.truth, known.sign, known.weight)
        truths, estimates = self.centred(known)
        self._knots = np.quantile(truths, KNOTS)
        self._seconds = np.quantile(known.seconds, [0.02, 0.98])
        basis = self._basis(truths, known.seconds)
        self._noise = float(np.std(estimates - basis @ np.linalg.lstsq(basis, estimates)[0])) + 1e-6
        prior = np.array([truths.std() + self._noise, 1, self._noise, 1, *[BEND] * len(KNOTS)])
        self._curve = self._regression(basis, estimates, known.weight, prior)
        order = np.argsort(truths, kind="stable")
        self.truths, self._residuals = truths[order], (estimates - basis @ self._curve.mean)[order]

    def bias_of(self, sample: Known) -> Gaussian:
        """Of the corpus that these speakers are from: shift, stretch, and log of errors' size."""
        line, residuals = self._line(sample, at_own_mean=False)
        truths = np.tile(self.centred(sample)[0], 20)
        usual = self._residuals_near(truths, np.random.default_rng(0)).std()
        covariance = np.diag([0, 0, 1 / (2 * len(residuals))])
        covariance[:2, :2] = line.covariance
        scatter = np.log((residuals.std() + 1e-6) / (usual + 1e-6))
        return Gaussian(np.append(line.mean, scatter), covariance)

    def bias_of_new_corpus(self, left_out: Known | None = None) -> Gaussian:
        """From how the corpora differ, and do so again where models left each out in turn.

        Those models had less to learn from, so their corpora are set against their own curve.
        """
        variances = self._between_corpora()
        if left_out is not None:
            variances = (variances + Response(left_out)._between_corpora()) / 2
        return Gaussian(np.zeros(3), np.diag([*variances, SCATTER**2]))

    def draw(
        self, truths: Array, seconds: Array, bias: Gaussian, random: np.random.Generator
    ) -> Array:
        """(collections, speakers) -> estimates, with each collection from a corpus of its own."""
        curves, (shift, stretch, scatter) = (
            random.multivariate_normal(*each, len(truths), method="cholesky").T[..., None]
            for each in (self._curve, bias)
        )
        terms = zip(curves, self._terms(truths, seconds), strict=True)
        fitted = sum(weight * term for weight, term in terms)
        residuals = self._residuals_near(truths, random)
        return shift + (1 + stretch) * fitted + np.exp(scatter) * residuals

    def _residuals_near(self, truths: Array, random: np.random.Generator) -> Array:
        """For each, that of a known speaker with about the same truth."""
        last = len(self.truths) - 1
        ranks = random.normal(np.searchsorted(self.truths, truths), NEIGHBOURS * last + 3)
        ranks = np.abs(last - np.abs(last - np.abs(ranks)))  # reflected at both ends
        return self._residuals.take(ranks.round().astype(int), mode="clip")

    def _line(self, known: Known, at_own_mean: bool) -> tuple[Gaussian, Array]:
        """The shift and the stretch that these speakers show, and the errors that are left."""
        truths, estimates = self.centred(known)
        fitted = self._basis(truths, known.seconds) @ self._curve.mean
        basis = np.column_stack([np.ones(len(fitted)), fitted - fitted.mean() * at_own_mean])
        prior = 2 * LONE_CORPUS_BIAS * [self._noise, 1]
        line = self._regression(basis, estimates - fitted, known.weight, prior)
        return line, estimates - fitted - basis @ line.mean

    def _between_corpora(self) -> Array:
        """Variances of shift and stretch. A few corpora show little, so the prior counts as one."""
        names = np.unique(self.known.corpus)
        corpora = (Known._make(x[self.known.corpus == name] for x in self.known) for name in names)
        seen = sum(self._line(corpus, at_own_mean=True)[0].mean ** 2 for corpus in corpora)
        return (seen + (LONE_CORPUS_BIAS * [self._noise, 1] / len(names)) ** 2) / len(names)

    def centred(self, known: Known) -> tuple[Array, Array]:
        centres = self.centres[known.sign + 1]
        return known.truth - centres, known.estimate - centres

    def _terms(self, truths: Array, seconds: Array) -> list[Array]:
        doubts = HALFWAY_SECONDS / (HALFWAY_SECONDS + seconds.clip(*self._seconds))
        doubts -= np.mean(HALFWAY_SECONDS / (HALFWAY_SECONDS + self._seconds))
        bends = (np.maximum(truths - knot, 0) for knot in self._knots)
        return [np.ones_like(doubts), truths, doubts, doubts * truths, *bends]

    def _basis(self, truths: Array, seconds: Array) -> Array:
        return np.column_stack(self._terms(truths, seconds))

    def _regression(self, basis: Array, values: Array, weights: Array, prior: Array) -> Gaussian:
        """Bayesian, with these standard deviations around zero."""
        weighted = basis.T * weights / self._noise**2
        covariance = np.linalg.inv(weighted @ basis + np.diag(prior**-2.0))
        return Gaussian(covariance @ weighted @ values, covariance)
