"""What all plots share: their axes, and the escaping of users' text."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    # Importing matplotlib takes a third of a second, so it waits for the first plot.
    Axes = Figure = Any


def axes(ax: Axes | None, size: tuple[float, float] = (5.5, 4.0)) -> Axes:
    """Return `ax`, or the axes of a new figure of `size` inches."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    _, new = plt.subplots(figsize=size, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def plain(text: object) -> str:
    """Escape text, so that ``$`` starts no formula and a leading ``_`` hides no legend entry."""
    escaped = str(text).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if escaped.startswith("_") else escaped
