"""The networks' training curves, which are saved with their weights."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spkprofile.arrays import Array
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.figures import BY_SEX, SERIES
from spkprofile.evaluation.report.kalluri import JOINT, RANDOM_START
from spkprofile.evaluation.report.parts import SEX_NAMES, Figure, Part, absent
from spkprofile.models.weights import load_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSTERIOR_NET = Path("posterior_net", "final.safetensors")


def section(experiment: Experiment) -> Iterator[Part]:
    path = experiment.exp / POSTERIOR_NET
    if path.is_file() and experiment.is_current(path) and len(curve := _curve(path)):
        caption = "The posterior network learning the mixture's frame posteriors."
        yield Figure("training_posterior_net", caption, partial(_draw_posterior_net, curve))
    else:
        yield absent("The posterior network's curve", "stage 5 has no current model")
    for system in JOINT, RANDOM_START:
        models = experiment.models(system)
        curves = {sex: _curve(models[sex]) for sex in BY_SEX if sex in models}
        if curves and all(map(len, curves.values())):
            units = " + ".join(f"{experiment.unit(t) or t}²" for t in experiment.targets)
            caption = (
                f"{system}'s loss, summed over the targets: on training windows, and on the whole"
                " utterances of the training speakers who are held out to stop it."
            )
            yield Figure(f"training_{system}", caption, partial(_draw_joint_net, curves, units))
        elif system == JOINT:
            yield absent("The joint network's curves", "stage 6 has no current model")


def _curve(path: Path) -> Array:
    """A row an epoch: its number, then the losses."""
    return load_weights(path)[0].get("curve", np.empty(0))


def _draw_posterior_net(curve: Array, axes: Axes) -> None:
    axes.plot(*curve.T, **SERIES[0])
    axes.set(xlabel="epoch", ylabel="cross-entropy (nats a frame)")
    axes.locator_params("x", integer=True, min_n_ticks=1)


def _draw_joint_net(curves: Mapping[str, Array], units: str, axes: Axes) -> None:
    for sex, curve in curves.items():
        (epochs, training, stopping), name = curve.T, SEX_NAMES[sex]
        axes.plot(epochs, training, ":", mfc="white", label=f"{name}, training", **BY_SEX[sex])
        if not np.isnan(stopping).all():
            axes.plot(epochs, stopping, label=f"{name}, held out", **BY_SEX[sex])
    axes.set(xlabel="epoch", ylabel=f"mean squared error ({units})")
    axes.locator_params("x", integer=True, min_n_ticks=1)
