"""Checks that a loaded record's arrays fit together, since kernels index them unchecked."""

from typing import Any

import numpy as np

ANY = -1  # in a shape


def require(holds: object, what: str) -> None:
    """Raise a ValueError that names `what`, unless it `holds`."""
    if not holds:
        raise ValueError(f"{what} cannot be right")


def check_arrays(record: Any, names: str, dtype: type, *shape: int) -> None:
    """Check the type and shape of the fields that `names` lists."""
    for name in names.split():
        array = getattr(record, name)
        require(
            np.issubdtype(array.dtype, dtype)
            and array.ndim == len(shape)
            and all(wanted in (ANY, n) for wanted, n in zip(shape, array.shape, strict=True)),
            f"the type or shape of {type(record).__name__}.{name}",
        )


def check_times(record: Any, name: str) -> None:
    """Check that a field holds ascending times."""
    check_arrays(record, name, np.float64, ANY)
    require((np.diff(getattr(record, name)) >= 0).all(), "the order of times")


def within(indices: np.ndarray, stop: Any, low: int = 0) -> bool:
    """Tell whether all `indices` lie from `low` to before `stop`."""
    return bool(((indices >= low) & (indices < stop)).all())
