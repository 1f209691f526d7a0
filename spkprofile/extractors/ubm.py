"""The universal background model: a mixture, tied to the way that its frames are prepared."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spkprofile.arrays import Array
from spkprofile.errors import UserError
from spkprofile.extractors.frame_table import FrameTable, sample_of
from spkprofile.features.frames import STATIC, FrameOptions, has_deltas
from spkprofile.kaldi.archives import ScpTable
from spkprofile.kaldi.datadir import DataDir
from spkprofile.kaldi.diag_gmm import read_diag_gmm, write_diag_gmm
from spkprofile.models.gmm import DiagGmm, GmmOptions
from spkprofile.settings import read_settings, require_positive, write_settings

MIXTURE, FRAME_OPTIONS = "final.dubm", "frames.conf"
# What Kaldi's sid/train_diag_ubm.sh does. It saves only the differences' options, in delta_opts.
KALDI_SID = FrameOptions(delta_window=3, normalise="sliding", norm_vars=False, cmn_window=300)
LARGEST_SCALE_MISMATCH = 0.5  # mean absolute log ratio of the frames' and the mixture's variances

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UbmOptions(GmmOptions):
    num_iters: int = 30  # on samples; one more then takes every frame
    num_frames: int = 500_000  # held in memory, to draw the samples from

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "num_frames")


@dataclass(frozen=True)
class Ubm:
    gmm: DiagGmm
    frame_options: FrameOptions

    @staticmethod
    def files(folder: Path) -> list[Path]:
        return [folder / MIXTURE, folder / FRAME_OPTIONS]

    @classmethod
    def load(cls, folder: Path) -> Ubm:
        gmm = DiagGmm(*read_diag_gmm(folder / MIXTURE))
        return cls(gmm, read_settings(FrameOptions(), folder / FRAME_OPTIONS))

    def save(self, folder: Path) -> None:
        write_diag_gmm(folder / MIXTURE, self.gmm.weights, self.gmm.means, self.gmm.variances)
        write_settings(folder / FRAME_OPTIONS, self.frame_options)

    def require_fit(self, frames: Array, source: Path) -> None:
        misfit = f"it takes frames of {self.gmm.means.shape[1]} values, not {frames.shape[1]}"
        if frames.shape[1] != self.gmm.means.shape[1] or (
            misfit := _misfit(*_fit_of(self.gmm, frames))
        ):
            raise UserError(
                f"{source}: the model's mixture was trained on other features: {misfit}."
            )


def suited_to(data: DataDir, options: FrameOptions) -> FrameOptions:
    """`options`, less what someone's own features have had done to them already."""
    if options.delta_order and has_deltas(np.vstack(sample_of(ScpTable(data / "feats.scp"), 20))):
        log.warning("%s: the features hold differences already, so none are added.", data.path)
        options = replace(options, delta_order=0)
    if options.normalise == "utterance" and data.has("cmvn.scp"):
        log.warning("%s: normalising by speaker, with the statistics in cmvn.scp.", data.path)
        options = replace(options, normalise="speaker")
    return options


def sample_frames(table: FrameTable, count: int, seed: int) -> Array:
    """Up to `count` frames, of utterances taken at random."""
    utts = list(table)
    frames, filled = np.empty((count, sample_of(table, 10)[0].shape[1]), np.float32), 0
    for index in np.random.default_rng(seed).permutation(len(utts)):
        more = table.attempt(utts[index])
        if isinstance(more, UserError):
            continue
        check_dimension(more, frames.shape[1], utts[index])
        taken = more[: count - filled]
        frames[filled : filled + len(taken)] = taken
        filled += len(taken)
        if filled == count:
            break
    return frames[:filled]


def check_dimension(frames: Array, dim: int, utt: str) -> None:
    if frames.ndim != 2 or frames.shape[1] != dim:
        raise UserError(f"{utt}: its frames have the shape {frames.shape}, not (frames, {dim}).")


def borrow(path: Path, frames_for: Callable[[FrameOptions], Mapping[str, Array]]) -> Ubm:
    """Someone else's mixture, with the preparation that it was trained on.

    On any other features of its dimension a mixture scores nonsense, so a poor fit is an error.
    """
    gmm = DiagGmm(*read_diag_gmm(path))
    static = frames_for(STATIC)
    dim, wanted = sample_of(static, 10)[0].shape[1], gmm.means.shape[1]
    if wanted % dim:
        raise UserError(
            f"{path} is of dimension {wanted}, which features of dimension {dim} do not give,"
            " with or without differences."
        )
    order = wanted // dim - 1
    candidates = [replace(KALDI_SID, delta_window=window) for window in (3, 2)]
    if (path.parent / "delta_opts").exists():
        candidates = [read_settings(candidates[1], path.parent / "delta_opts")]
    if (path.parent / FRAME_OPTIONS).exists():
        candidates.append(read_settings(FrameOptions(), path.parent / FRAME_OPTIONS))
    fits = {}
    for candidate in (replace(each, delta_order=order) for each in candidates):
        fits[candidate] = _fit_of(gmm, np.vstack(sample_of(frames_for(candidate))))
    best = max(fits, key=lambda candidate: fits[candidate][0])
    if misfit := _misfit(*fits[best]):
        raise UserError(
            f"{path} fits these features poorly: {misfit}. Give it the features that it was trained"
            f" on, describe their preparation in {path.parent / FRAME_OPTIONS}, or train a new one."
        )
    log.warning(
        "Using the mixture %s, with differences of order %d over a window of %d, and %s"
        " normalisation.", path, best.delta_order, best.delta_window, best.normalise,
    )  # fmt: skip
    return Ubm(gmm, best)


def _misfit(gain: float, mismatch: float) -> str:
    if gain > 0 and mismatch <= LARGEST_SCALE_MISMATCH:
        return ""
    return (
        f"its log-likelihood a frame is {gain:+.1f} against one Gaussian's, and its variances are"
        f" out by a factor of {np.exp(mismatch):.1f}"
    )


def _fit_of(gmm: DiagGmm, frames: Array) -> tuple[float, float]:
    """The gain a frame over the best single Gaussian, and the mismatch of overall variances."""
    single = DiagGmm.single(frames)
    gain = gmm.log_likelihoods(frames).mean() - single.log_likelihoods(frames).mean()
    overall = gmm.weights @ (gmm.variances + gmm.means**2) - (gmm.weights @ gmm.means) ** 2
    return float(gain), float(np.abs(np.log(overall / single.variances[0])).mean())
