"""Weights as numbers of rows, for models that count rows or take no weights."""

import numpy as np

from survbag.survival.risk_sets import row_unit


def repeated_rows(weights: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """List rows, each as often as its weight says.

    Fractional weights, and counts that total over `most`, are scaled to a mean of 1. Their
    running total along `order` is then rounded, so no run of rows is out by a whole row.
    """
    unit = row_unit(weights)
    if weights.sum() > most * unit:
        unit = weights.sum() / np.count_nonzero(weights)
    counts = np.empty(len(weights), dtype=int)
    counts[order] = np.diff(np.floor(weights[order].cumsum() / unit + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts)
