"""A collection's distribution as a figure."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spkprofile.evaluation.collection import Summary
from spkprofile.evaluation.report.figures import BLUE, DOTS_AN_INCH, GREY, INCHES, STYLE, VERMILION

SUFFIXES = (".png", ".pdf", ".svg")


def plot(summaries: Mapping[str, Summary], path: Path, synthetic: bool) -> None:
    """A panel for each, under its title."""
    import matplotlib.figure
    import matplotlib.style

    with matplotlib.style.context(["default", STYLE]):
        size = INCHES[0] * len(summaries), INCHES[1]
        canvas = matplotlib.figure.Figure(size, DOTS_AN_INCH, layout="constrained")
        panels = canvas.subplots(1, len(summaries), squeeze=False)[0]
        for axes, (title, summary) in zip(panels, summaries.items(), strict=True):
            places = np.arange(len(summary.bands))
            shares, low, high = 100 * np.array([band.share for band in summary.bands]).T
            counted = [100 * band.share_of_rows for band in summary.bands]
            errors = {"yerr": [shares - low, high - shares], "ecolor": GREY}
            axes.bar(places, shares, color=BLUE, alpha=0.6, label="corrected [90%]", **errors)
            axes.plot(places, counted, "^", color=VERMILION, label="counting rows")
            axes.set_xticks(places, [band.name for band in summary.bands], rotation=45, ha="right")
            mean = "mean {:.1f} [{:.1f}, {:.1f}]".format(*summary.mean)
            axes.set(title=f"{title}: {mean}, n = {summary.n}", ylabel="share (%)", ylim=(0, None))
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        if synthetic:
            canvas.suptitle("synthetic speech", x=0.99, ha="right", size=7, color=GREY)
        canvas.savefig(path)
