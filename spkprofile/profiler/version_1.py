"""Models of format version 1, which left their extractors' settings to the package."""

import json
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from spkprofile.extractors.mfcc import Frames
from spkprofile.models.weights import Stored, load_weights

# The extractors as the first release had them, with its constants and its spotter.
FIRST_RELEASE = Path(__file__).with_name("version_1_front_end")


def migrate(folder: Path, names: Collection[str], files: dict[str, Stored]) -> None:
    """Make `files` what version 2 would have stored. `names` are all that the manifest lists."""
    front_end = {path.stem: load_weights(path) for path in FIRST_RELEASE.glob("*.safetensors")}
    if gmms := files.pop("front_end/mixtures", None):
        front_end["supervector"] = front_end["supervector"]._replace(weights=gmms.weights)
    if "front_end/final.dubm" in names:
        frames = Frames.read(folder / "front_end", folder / "front_end")
        stored = Stored(frames.weights, asdict(frames.options))
        front_end |= dict.fromkeys(("frames", "static", "fstat"), stored)
    if "front_end/encoder.json" in names:
        about = json.loads((folder / "front_end/encoder.json").read_bytes())
        about |= about.pop("options", {}) | {"encoder": about.pop("name", ""), "quantise": False}
        front_end["encoder"] = Stored({}, about)
    for weights in (stored.weights for name, stored in files.items() if "/combined/" in name):
        for head in [
            name.removesuffix(".reaches") for name in weights if name.endswith(".reaches")
        ]:
            # Its intervals took no account of novelty or spread, and had one scale for both ends.
            weights[f"{head}.widths"] = np.insert(weights.pop(f"{head}.reaches"), [-1, -1], 0, 1)
            weights[f"{head}.halfway"] = np.array(3.0)
            weights[f"{head}.scales"] = np.tile(weights.pop(f"{head}.stretches"), (2, 1))
            weights[f"{head}.width_knots"] = weights.pop(f"{head}.reach_knots")
    files |= {f"front_end/{name}": stored for name, stored in front_end.items()}
