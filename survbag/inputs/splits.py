"""The user's own cross-validation splits."""

from collections.abc import Collection
from typing import Any

import numpy as np

from survbag.inputs.columns import read_codes
from survbag.inputs.messages import show_rows
from survbag.inputs.sample import Sample

Split = tuple[np.ndarray, np.ndarray]
FORMS = "a number of folds, a splitter, one fold label a row, or (train, validation) pairs of rows"


def read_splits(cv: Any, sample: Sample, strata: np.ndarray, repeats: int = 1) -> list[Split]:
    """List and check the training and validation rows of each fold.

    Parameters
    ----------
    cv : scikit-learn splitter, fold labels, or list of (train, validation) rows
        Rows are positions from 0, or boolean masks. Labels and rows are those of the user's
        table, whereas a splitter divides the patients that `counts` made of it.
    sample : Sample
    strata : ndarray of shape (n_rows,)
        What a stratified splitter balances.
    repeats : int
        Must be 1: given splits cannot be drawn again.
    """
    from sklearn.model_selection import PredefinedSplit

    if repeats != 1:
        raise ValueError("Repeats need cv to be a number of folds; list every split in cv instead.")
    groups, source = sample.groups, sample.repeat(np.arange(sample.n_given))
    n_rows = sample.n_given
    if isinstance(cv, PredefinedSplit):
        cv = cv.split()
    elif hasattr(cv, "split"):
        n_rows, source = len(sample), np.arange(len(sample))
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
    splits = [_read_pair(pair, fold, n_rows) for fold, pair in enumerate(pairs, 1)]
    if sample.counts is not None:
        splits = _follow(splits, source, n_rows)
    patient = sample.weights.patient
    if patient is not None and any(_share(split, patient) for split in splits):
        splits = _follow(splits, _leaders(patient), len(sample))
    for fold, split in enumerate(splits, 1):
        if not all(map(len, split)):
            raise ValueError(f"Split {fold} of cv has no training or no validation patients.")
        if groups is not None and _share(split, groups):
            raise ValueError(
                f"Split {fold} of cv puts a subject of groups in both training and validation. "
                "Give a number of folds, or a splitter such as GroupKFold."
            )
    return splits


def _share(split: Split, codes: np.ndarray) -> bool:
    return bool(np.isin(codes[split[1]], codes[split[0]]).any())


def _follow(splits: list[Split], leader: np.ndarray, n_leaders: int) -> list[Split]:
    """Put each row wherever its leader is."""

    def followers(rows: np.ndarray) -> np.ndarray:
        return np.arange(len(leader)).repeat(np.bincount(rows, minlength=n_leaders)[leader])

    return [(followers(train), followers(validation)) for train, validation in splits]


def _leaders(patient: np.ndarray) -> np.ndarray:
    """Choose a copy to lead each patient's rows: not always the first, which would crowd a fold."""
    code = np.unique_inverse(patient)[1]
    sizes = np.bincount(code)
    chosen = sizes.cumsum() - sizes + np.arange(len(sizes)) % sizes
    return code.argsort(kind="stable")[chosen][code]


def _pairs_from_labels(labels: list, n_rows: int) -> list[Split]:
    if len(labels) != n_rows:
        raise ValueError(f"cv has {len(labels)} fold labels, but the data have {n_rows} rows.")
    fold = read_codes(labels, "cv")
    if fold.max() == 0:
        raise ValueError("cv gives every row the same fold label; at least 2 folds are needed.")
    return [(fold != each, fold == each) for each in range(fold.max() + 1)]


def _read_pair(pair: Any, fold: int, n_rows: int) -> Split:
    if not isinstance(pair, Collection) or len(pair) != 2:
        raise ValueError(f"cv must be {FORMS}; split {fold} is not a pair.")
    train, validation = (_read_rows(rows, fold, n_rows) for rows in pair)
    shared = np.bincount(train, minlength=n_rows) * np.bincount(validation, minlength=n_rows) > 0
    if shared.any():
        raise ValueError(
            f"In split {fold} of cv, training and validation overlap in {show_rows(shared)}."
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
