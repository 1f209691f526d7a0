"""The look of every figure, and its two files."""

import io
from typing import Any

from spkprofile.evaluation.report.parts import Figure

MODULES = (
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
)
INCHES = (3.5, 2.8)  # one column of a two-column paper
DOTS_AN_INCH = 240
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers differ too, for print.
BLUE, VERMILION, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#666666"
SERIES: list[dict[str, Any]] = [
    {"color": BLUE, "marker": "o"},
    {"color": VERMILION, "marker": "^"},
    {"color": GREEN, "marker": "s"},
    {"color": PURPLE, "marker": "D"},
]
BY_SEX = dict(zip(("m", "f", "all"), SERIES, strict=False))
REFERENCE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.9}
STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "text.parse_math": False,  # a system's name may hold a $
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def _add_legend(canvas: Any) -> None:
    """Under the panels, where it covers no data, in as few rows as fit the width."""
    entries = {
        label: handle
        for axes in canvas.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for rows in range(1, len(entries) + 1):
        columns = -(-len(entries) // rows)
        legend = canvas.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
        if columns == 1 or legend.get_window_extent().width <= canvas.bbox.width:
            return
        legend.remove()


def drawn(figure: Figure, synthetic: bool) -> Any:
    """A matplotlib figure, in whatever style is in force."""
    import matplotlib.figure
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    size, (rows, columns) = (INCHES[0], figure.height or INCHES[1]), figure.panels
    canvas = matplotlib.figure.Figure(size, DOTS_AN_INCH, layout="constrained")
    FigureCanvasAgg(canvas)
    figure.draw(
        *canvas.subplots(rows, columns, sharex=True, sharey=columns > 1, squeeze=False).flat
    )
    if synthetic:
        canvas.suptitle("synthetic speech", x=0.99, ha="right", size=7, color=GREY)
    _add_legend(canvas)
    return canvas


def rendered(figure: Figure, synthetic: bool) -> dict[str, bytes]:
    """By suffix."""
    import matplotlib.style

    with matplotlib.style.context(["default", STYLE]):
        canvas = drawn(figure, synthetic)
        png, pdf = io.BytesIO(), io.BytesIO()
        canvas.savefig(png, format="png")
        canvas.set_layout_engine(None)  # laying out is half of the time, and is done
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}
