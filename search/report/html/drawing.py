"""The look that all of the report's pictures share."""

import io

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

INK, GREY, BLUE = "#1f2328", "#8a8f98", "#0b62b8"
WIDTH = 10  # inches
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # a label may hold a folder's name
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
styled = mpl.rc_context(_STYLE)  # type: ignore[arg-type]


def canvas(height: float, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height))
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid(axis="y")
    return figure, axes


def log_across(axes: Axes) -> None:
    """A log scale with plain numbers at 1, 2 and 5."""
    if not axes.dataLim.x1 > 0:  # nothing is drawn yet but level lines
        axes.set_xlim(0.1, 1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def within_100(axes: Axes) -> None:
    """For an axis of scores, once they are drawn. Markers on its edge stay whole."""
    low, high = axes.get_ylim()
    axes.set_ylim(max(0, low), min(100, high))
    for line in axes.lines:
        line.set_clip_on(False)


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
