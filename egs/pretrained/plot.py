#!/usr/bin/env python3
"""Draw the README's picture: a shipped model's out-of-fold estimates for the accent archive."""

from pathlib import Path

from matplotlib.figure import Figure

from spkprofile.cli.step import Parser, run
from spkprofile.profiler.manifest import DEFAULT_MODEL
from spkprofile.profiler.model import Model

ARCHIVE = 0  # corpora are numbered in the order of their names


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("out", type=Path, help="such as docs/estimates_age.png")
    errors, figure = Model(DEFAULT_MODEL).errors["age"], Figure((5.2, 4.4), layout="constrained")
    axes, own = figure.add_subplot(), (errors.corpus == ARCHIVE) & ~errors.is_copy
    axes.axline((0, 0), slope=1, color="grey", linestyle="--", linewidth=1)
    for sign, name, marker in ((-1, "men", "o"), (1, "women", "^")):
        rows = own & (errors.sign == sign)
        axes.plot(errors.truth[rows], errors.estimate[rows], marker, ms=4, alpha=0.6, label=name)
    axes.set(xlabel="true age (years)", ylabel="estimate (years)", xlim=(0, 85), ylim=(0, 85))
    axes.set_title(f"{DEFAULT_MODEL}, on {own.sum()} speakers, each left out of training")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(parser.parse_args().out, dpi=110)


if __name__ == "__main__":
    run(main)
