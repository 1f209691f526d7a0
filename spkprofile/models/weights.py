"""Named arrays and a JSON description in one safetensors file, which cannot hold code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from spkprofile.arrays import Array
from spkprofile.errors import UserError

Weights = dict[str, Array]


class Stored(NamedTuple):
    weights: Weights
    description: Any  # from JSON


def nested(parts: Mapping[str, Weights]) -> Weights:
    return {f"{part}.{name}": x for part, weights in parts.items() for name, x in weights.items()}


def within(weights: Weights, part: str) -> Weights:
    """The inverse of `nested`."""
    prefix = f"{part}."
    return {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}


def save_weights(path: Path, weights: Mapping[str, Array], description: Any) -> None:
    arrays = {name: np.array(value, order="C") for name, value in weights.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(arrays, {"spkprofile": json.dumps(description)}))


def load_weights(path: Path) -> Stored:
    if not path.is_file():
        raise UserError(f"{path}: no such file. Run the stage that makes it.")
    try:
        with safe_open(path, "numpy") as stored:
            names = stored.keys()
            description = json.loads((stored.metadata() or {})["spkprofile"])
            return Stored({name: stored.get_tensor(name) for name in names}, description)
    except (SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path}: damaged, or not one of our models ({error}).") from None
