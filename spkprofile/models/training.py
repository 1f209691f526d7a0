"""What the networks' training shares: the device, Adam, and epochs that resume. Imports torch."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from spkprofile.errors import UserError
from spkprofile.models.weights import Weights


def resolve_device(name: str) -> torch.device:
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise UserError("--device cuda: torch finds no GPU here. Use --device cpu or auto.")
    return torch.device("cuda")


def weights_of(module: nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def set_weights(module: nn.Module, weights: Weights) -> None:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})


class Adam:
    """torch's own update, without its class, which takes seconds to import torch's compiler."""

    def __init__(self, module: nn.Module, rate: float) -> None:
        self.parameters: list[Tensor] = list(module.parameters())
        self.rate = rate
        self.state: dict[str, Any] = {
            "exp_avgs": [torch.zeros_like(each) for each in self.parameters],
            "exp_avg_sqs": [torch.zeros_like(each) for each in self.parameters],
            "state_steps": [each.new_zeros(()) for each in self.parameters],
        }

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Follow the gradients at a share of the full rate, and clear them."""
        fixed: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
        fixed |= {"amsgrad": False, "max_exp_avg_sqs": [], "maximize": False, "fused": True}
        gradients: list[Any] = [each.grad for each in self.parameters]
        adam(self.parameters, gradients, lr=share * self.rate, **fixed, **self.state)
        for each in self.parameters:
            each.grad = None

    def state_dict(self) -> dict[str, list[Tensor]]:
        return self.state

    def load_state_dict(self, saved: Mapping[str, list[Tensor]]) -> None:
        device = self.parameters[0].device
        self.state = {name: [each.to(device) for each in saved[name]] for name in self.state}


def resumable_epochs(
    count: int, parts: Mapping[str, Any], curve: list[list[float]], seed: int, path: Path | None
) -> Iterator[tuple[int, np.random.Generator]]:
    """Each epoch still to run, with its own random numbers, so that resuming changes nothing.

    `parts` (anything with a state_dict) and `curve` are saved to `path` after each.
    """
    done = 0
    if path and path.exists():
        # A GPU may have written it. Each part moves its state to its own device.
        saved = torch.load(path, map_location="cpu", weights_only=True)
        done, curve[:] = saved["epochs"], saved["curve"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    for epoch in range(done, count):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(1 << 62)))
        yield epoch, random
        if path:
            states = {name: part.state_dict() for name, part in parts.items()}
            with open(path.with_suffix(".partial"), "wb") as stream:
                try:
                    torch.save({**states, "epochs": epoch + 1, "curve": curve}, stream)
                except RuntimeError as error:  # torch hides the OSError of a full disk
                    raise error.__context__ or error from None
            path.with_suffix(".partial").replace(path)


def warm_cosine(done: float, warm_up: float = 0.05) -> float:
    """The share of the full learning rate, when a share `done` of training is over."""
    return min(1.0, done / warm_up + 0.01) * (1 + math.cos(math.pi * min(done, 1.0))) / 2
