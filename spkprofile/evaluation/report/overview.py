"""The opening picture: every system's error and its interval, beside the no-audio estimate's."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from spkprofile.evaluation.bootstrap import Interval
from spkprofile.evaluation.experiment import Experiment
from spkprofile.evaluation.report.figures import BLUE, GREY, INCHES, REFERENCE, VERMILION
from spkprofile.evaluation.report.parts import Figure, set_name
from spkprofile.evaluation.scores import BASELINE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INCHES_A_SYSTEM, LONGEST_NAME = 0.15, 24


def figures(experiment: Experiment) -> Iterator[Figure]:
    name = experiment.main_sets[0]
    for target in experiment.targets:
        errors = {
            system: error
            for system in experiment.systems(name)
            if (error := experiment.completed_rmse(name, system, target))
        }
        if errors:
            label = experiment.label(target)
            caption = (
                f"Every system's RMSE in {label} over the utterances of {set_name(name)}, with 95%"
                f" intervals. {BASELINE} uses no audio, and stands in wherever a system gives no"
                " estimate."
            )
            draw = partial(_draw, errors, experiment.best_system(target), label)
            height = max(INCHES[1], 0.8 + INCHES_A_SYSTEM * len(errors))
            yield Figure(f"overview_{target}", caption, draw, height=height)


def _draw(errors: Mapping[str, Interval], best: str | None, label: str, axes: Axes) -> None:
    for place, (system, error) in enumerate(errors.items()):
        colour = GREY if system == BASELINE else VERMILION if system == best else BLUE
        marker, text = ("D", "best on the training folds") if system == best else ("o", None)
        axes.plot([error.low, error.high], [place, place], color=colour)
        axes.plot(error.value, place, marker, color=colour, label=text)
    if BASELINE in errors:
        axes.axvline(errors[BASELINE].value, label="no audio", zorder=0, **REFERENCE)
    names = [s if len(s) <= LONGEST_NAME else f"{s[: LONGEST_NAME - 1]}…" for s in errors]
    axes.set_yticks(range(len(errors)), names)
    axes.set(xlabel=f"RMSE in {label}", xlim=(0, None), ylim=(len(errors) - 0.4, -0.6))
    axes.grid(axis="y", color="#e8e8e8", linewidth=0.5)
