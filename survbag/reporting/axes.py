"""What all plots share: their axes, and the escaping of users' text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    # Importing matplotlib takes a third of a second, so it waits for the first plot.
    Axes = Figure = Any

# What fits side by side under a small panel.
MOST_LETTERS = 28
DECILES = "Ticks mark the deciles of the training data."


def axes(ax: Axes | None, size: tuple[float, float] = (5.5, 4.0)) -> Axes:
    """Return `ax`, or the axes of a new figure of `size` inches."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    _, new = plt.subplots(figsize=size, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def caption(ax: Axes, text: str) -> None:
    """Say above a plot what its marks mean."""
    ax.set_title(text, loc="right", fontsize="small", color="0.4")


def footnote(figure: Figure, text: str) -> None:
    """Say under several panels what their marks mean."""
    figure.supxlabel(text, fontsize="small", color="0.4")


def legend_above(ax: Axes) -> None:
    """Put a panel's legend where it can hide no point, and be taken for none."""
    style: dict[str, Any] = {"frameon": False, "fontsize": "small", "columnspacing": 1}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, handletextpad=0.4, **style)


def cause_name(cause: str) -> str:
    """Name a cause in a sentence, where a bare number would read as an amount."""
    return f"cause {cause}" if cause.replace(".", "").isdigit() else cause


def time_name(time: float, time_unit: str | None) -> str:
    """Name a time in a sentence."""
    return f"{time:g} {time_unit}" if time_unit else f"time {time:g}"


def of_cause(preposition: str, causes: Sequence[str], code: int) -> str:
    """Give the words to add for one of competing `causes`; none if there is one kind of event."""
    return f" {preposition} {cause_name(causes[code - 1])}" if causes else ""


def dodge(series: int, n_series: int) -> float:
    """Set one of several series of points a little to the side of its place."""
    return 0.5 * ((series + 0.5) / n_series - 0.5)


def rug(ax: Axes, values: Any) -> None:
    """Mark where the data lie along the bottom, without widening the axis."""
    limits, alpha = ax.get_xlim(), min(1.0, 6 / max(len(values), 1) ** 0.5)
    ax.vlines(values, 0, 0.03, transform=ax.get_xaxis_transform(), color="0.2", lw=0.8, alpha=alpha)
    ax.set_xlim(limits)


def label_places(ax: Axes, values: Any) -> None:
    """Label the places 0, 1, ... with the few `values` of a variable, slanted if they are long."""
    labels = [value_label(value) for value in values]
    is_long = len(labels) * max(map(len, labels), default=0) > MOST_LETTERS
    style: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_long else {}
    )
    ax.set_xticks(range(len(labels)), labels, **style)
    ax.set_xlim(-0.5, len(labels) - 0.5)


def is_continuous(values: Any) -> bool:
    """Tell whether a line may join a variable's `values`: not if they are levels, or only two."""
    return values.dtype.kind in "iuf" and len(values) > 2


def value_label(value: object) -> str:
    """Write a level, or a number in a few digits."""
    return f"{float(f'{value:.4g}'):g}" if isinstance(value, float) else plain(value)


def time_label(time_unit: str | None) -> str:
    """Name an axis of time."""
    return f"Time ({time_unit})" if time_unit else "Time"


def plain(text: object) -> str:
    """Escape text, so that ``$`` starts no formula and a leading ``_`` hides no legend entry."""
    escaped = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped
