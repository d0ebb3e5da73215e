"""One look for every figure, set on each axes so that the user's own settings stay untouched."""

import io
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

INK, ACCENT, MUTED = "#1b2a41", "#c8492c", "#8a94a3"
PANEL_SIZE = (4.6, 3.6)
_COLOURS = mpl.colors.LinearSegmentedColormap.from_list(
    "shapezoo", ["#2458a6", "#3d9a9e", "#d9a13b", "#c23b32"]
)


class Exhibit(NamedTuple):
    """A figure for the report. ``name`` becomes its file name."""

    name: str
    caption: str
    figure: Figure


def literal(text: object) -> str:
    """A user's label, kept from being read as Matplotlib's mathematics."""
    return str(text).replace("$", r"\$")


def palette(values: np.ndarray) -> np.ndarray:
    """A colour for each value, by its rank: blue for the least, red for the greatest."""
    return _COLOURS((np.argsort(np.argsort(values)) + 0.5) / len(values))


def ramp(count: int) -> np.ndarray:
    """The most distinct colours for a few things in order, from blue to red."""
    return _COLOURS(np.linspace(0, 1, count))


def _dress(axes: Any) -> Any:
    for ax in np.ravel(axes):
        if ax.name != "3d":
            ax.spines[["top", "right"]].set_visible(False)
            ax.spines[["left", "bottom"]].set_color(MUTED)
        ax.tick_params(color=MUTED, labelsize="small")
    return axes


def _size(rows: int, columns: int, height: float) -> tuple[float, float]:
    return PANEL_SIZE[0] * max(columns, 1.4), height * rows


def new_figure(
    rows: int = 1, columns: int = 1, height: float = PANEL_SIZE[1], **options: Any
) -> tuple[Figure, Any]:
    """A figure that pyplot does not know of, so that making a report never opens a window."""
    figure = Figure(figsize=_size(rows, columns, height), layout="constrained")
    return figure, _dress(figure.subplots(rows, columns, **options))


def axes_or_new(ax: Any, columns: int = 1, **options: Any) -> Any:
    """The user's axes, or new ones that a notebook or ``plt.show()`` will display."""
    if ax is not None:
        if np.size(np.asarray(ax, dtype=object)) != columns:
            raise ValueError(f"this plot needs {columns} axes")
        return ax
    import matplotlib.pyplot as plt

    size = _size(1, columns, PANEL_SIZE[1])
    return _dress(plt.subplots(1, columns, figsize=size, layout="constrained", **options)[1])


def to_svg(figure: Figure) -> bytes:
    """The same figure always gives the same bytes."""
    buffer = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "shapezoo"}):
        figure.savefig(buffer, format="svg", dpi=160, metadata={"Date": None})
    return buffer.getvalue()
