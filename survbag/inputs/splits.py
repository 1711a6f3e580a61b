"""The user's own cross-validation splits."""

from collections.abc import Collection
from typing import Any

import numpy as np

from survbag.inputs.columns import read_codes
from survbag.inputs.messages import show_rows

Split = tuple[np.ndarray, np.ndarray]
FORMS = "a number of folds, a splitter, one fold label a row, or (train, validation) pairs of rows"


def read_splits(
    cv: Any, strata: np.ndarray, groups: np.ndarray | None, repeats: int = 1
) -> list[Split]:
    """List and check the training and validation rows of each fold.

    Parameters
    ----------
    cv : scikit-learn splitter, fold labels, or list of (train, validation) rows
        Rows are positions from 0, or boolean masks.
    strata : ndarray of shape (n_rows,)
        What a stratified splitter balances.
    groups : ndarray of shape (n_rows,), optional
        Subject codes.
    repeats : int
        Must be 1: given splits cannot be drawn again.
    """
    if repeats != 1:
        raise ValueError("Repeats need cv to be a number of folds; list every split in cv instead.")
    n_rows = len(strata)
    if hasattr(cv, "split"):
        # Splitters that ignore groups warn when they are given any.
        grouped = groups is not None and "Group" in type(cv).__name__
        cv = cv.split(np.zeros((n_rows, 1)), strata, *([groups] if grouped else []))
    if not np.iterable(cv):
        raise TypeError(f"cv must be {FORMS}; got {cv!r}.")
    pairs = list(cv)
    if not pairs:
        raise ValueError("cv holds no splits. A generator can be read only once: pass a list.")
    if not np.iterable(pairs[0]) or isinstance(pairs[0], str):
        pairs = _pairs_from_labels(pairs, n_rows)
    return [_read_pair(pair, fold, n_rows, groups) for fold, pair in enumerate(pairs, 1)]


def _pairs_from_labels(labels: list, n_rows: int) -> list[Split]:
    if len(labels) != n_rows:
        raise ValueError(f"cv has {len(labels)} fold labels, but the data have {n_rows} rows.")
    fold = read_codes(labels, "cv")
    if fold.max() == 0:
        raise ValueError("cv gives every row the same fold label; at least 2 folds are needed.")
    return [(fold != each, fold == each) for each in range(fold.max() + 1)]


def _read_pair(pair: Any, fold: int, n_rows: int, groups: np.ndarray | None) -> Split:
    if not isinstance(pair, Collection) or len(pair) != 2:
        raise ValueError(f"cv must be {FORMS}; split {fold} is not a pair.")
    train, validation = (_read_rows(rows, fold, n_rows) for rows in pair)
    shared = np.bincount(train, minlength=n_rows) * np.bincount(validation, minlength=n_rows) > 0
    if shared.any():
        raise ValueError(
            f"In split {fold} of cv, training and validation overlap in {show_rows(shared)}."
        )
    if groups is not None and np.isin(groups[validation], groups[train]).any():
        raise ValueError(
            f"Split {fold} of cv puts a subject of groups in both training and validation. "
            "Give a number of folds, or a splitter such as GroupKFold."
        )
    return train, validation


def _read_rows(rows: Any, fold: int, n_rows: int) -> np.ndarray:
    rows = np.atleast_1d(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError(f"Split {fold} of cv has no training rows or no validation rows.")
    numeric = rows.ndim == 1 and rows.dtype.kind in "iuf"
    if not numeric or not ((rows >= 0) & (rows < n_rows) & (rows == np.floor(rows))).all():
        raise ValueError(f"Split {fold} of cv must give rows as positions from 0 to {n_rows - 1}.")
    return rows.astype(np.intp)
