"""Weights as numbers of rows, for models that count rows or take no weights."""

import numpy as np


def weight_of_one_row(weights: np.ndarray) -> float:
    """Give 1 if the weights are whole numbers, which count rows; otherwise their positive mean."""
    if np.count_nonzero(np.rint(weights) - weights):
        return float(weights.sum() / np.count_nonzero(weights))
    return 1.0


def repeated_rows(weights: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """List rows, each as often as its weight says.

    Fractional weights, and counts that total over `most`, are scaled to a mean of 1. Their
    running total along `order` is then rounded, so no run of rows is out by a whole row.
    """
    unit = weight_of_one_row(weights)
    if weights.sum() > most * unit:
        unit = weights.sum() / np.count_nonzero(weights)
    counts = np.empty(len(weights), dtype=int)
    counts[order] = np.diff(np.floor(weights[order].cumsum() / unit + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts)
