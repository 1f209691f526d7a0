"""The networks' settings, apart from the networks so that reading them does not import torch."""

from dataclasses import dataclass

from spkprofile.settings import require, require_positive


@dataclass(frozen=True)
class PosteriorNetOptions:
    hidden_sizes: tuple[int, ...] = (256, 512)
    dropout: float = 0.3
    epochs: int = 5
    epoch_frames: int = 140_000  # an epoch is a fresh sample of utterances, about this long in all
    batch_frames: int = 512
    learning_rate: float = 0.015
    num_threads: int = 2

    def __post_init__(self) -> None:
        require_positive(self, "hidden_sizes", "epochs", "batch_frames", "learning_rate")
        require_positive(self, "epoch_frames", "num_threads")
        require(0 <= self.dropout < 1, "--dropout must be at least 0, and below 1")


@dataclass(frozen=True)
class JointNetOptions:
    window: int = 100  # voiced frames; an utterance with fewer is one window
    shift: int = 10
    frame_stride: int = 5  # an update sees every so many frames, from a random one
    stop_share: float = 0.1  # of the training speakers; with 0, the last epoch is kept
    epochs: int = 6
    batch_utts: int = 8
    learning_rate: float = 0.002
    output_learning_rate: float = 0.01  # as a share of the size of the SVR's weights
    dropout: float = 0.3
    average_epochs: float = 1.0  # the span of the moving average of weights that is kept
    random_start: bool = False  # the paper's ablation
    # None of these is in the paper.
    shared_epochs: int = 0  # the first so many also learn from the other sex
    start_share: float = 0.0  # of the starting weights, in the mean that is kept
    rescale: bool = False  # undo the pull toward the mean that suits windows, but not utterances

    def __post_init__(self) -> None:
        require_positive(self, "window", "shift", "epochs", "batch_utts", "learning_rate")
        require_positive(self, "output_learning_rate", "average_epochs")
        require(
            0 < self.frame_stride <= min(self.shift, self.window),
            "--frame-stride must be from 1 to --shift",
        )
        require(0 <= self.shared_epochs <= self.epochs, "--shared-epochs is from 0 to --epochs")
        require(0 <= self.start_share < 1, "--start-share must be at least 0, and below 1")
        require(0 <= self.stop_share < 1, "--stop-share must be at least 0, and below 1")
        require(0 <= self.dropout < 1, "--dropout must be at least 0, and below 1")
