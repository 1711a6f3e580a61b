"""Row labels, which are kept only to refuse inputs that hold the same rows in different orders."""

from typing import Any, Self, SupportsIndex

import numpy as np
import pandas as pd


class LabelledArray(np.ndarray):
    """A structured array that remembers the pandas index that its rows came with.

    Indexing, copying and pickling keep the labels. Anything else drops them, as it may move rows.
    """

    row_labels: pd.Index | None = None

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self.row_labels is None or np.ndim(part) != 1 or part.dtype != self.dtype:
            return part
        return label_rows(part, self.row_labels[np.arange(len(self))[key]])

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple:
        return label_rows, (np.asarray(self), self.row_labels)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __setitem__(self, key: Any, value: Any) -> None:
        if not isinstance(key, str):
            self.row_labels = None
        super().__setitem__(key, value)

    def copy(self, order: Any = "C") -> Self:
        """Copy the rows, with their labels."""
        copied = super().copy(order)
        copied.row_labels = self.row_labels
        return copied

    def sort(self, *args: Any, **options: Any) -> None:
        """Sort in place, after which the labels no longer hold."""
        self.row_labels = None
        super().sort(*args, **options)


def label_rows(array: np.ndarray, index: pd.Index | None) -> np.ndarray:
    """Attach row labels, if there are any, to a structured array."""
    if index is None:
        return array
    labelled = array.view(LabelledArray)
    labelled.row_labels = index
    return labelled


def index_of(values: Any) -> pd.Index | None:
    """Return the row labels of a pandas object, or of an outcome made from one."""
    if isinstance(values, LabelledArray):
        return values.row_labels
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def check_same_rows(first: Any, second: Any, names: tuple[str, str]) -> None:
    """Refuse two labelled objects that hold the same rows in different orders."""
    left, right = index_of(first), index_of(second)
    if left is None or right is None or len(left) != len(right) or left.equals(right):
        return
    if left.isin(right).all() and right.isin(left).all():
        raise ValueError(
            f"{names[0]} and {names[1]} have the same index labels in different orders, and rows "
            "are matched by position. Take both from the same table, or, if the positions are "
            "right, drop one's labels with np.asarray()."
        )
