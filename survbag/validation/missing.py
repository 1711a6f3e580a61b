"""What the models had to do without in a new cohort."""

from collections.abc import Iterable

import numpy as np

from survbag.inputs.design import Design
from survbag.inputs.messages import MOST_SHOWN, show, warn_user
from survbag.inputs.sample import Sample

# A few patients may all lack a measurement; a cohort that does has lost the column.
LEAST_COHORT = 10


def describe_missing(
    readings: Iterable[tuple[Sample, np.ndarray | None]], rows: np.ndarray
) -> dict[str, object]:
    """Count the `rows` that lack each variable, and warn of any that all of them lack.

    Each reading is the cohort as one model sees it, and the features that it uses; None is all.
    """
    counts: dict[str, int] = {}
    for sample, features in readings:
        design, lacking = sample.design, np.isnan(sample.values)[rows].sum(axis=0)
        if design.typical is not None:
            lacking[np.isnan(design.typical)] = 0  # the training rows had none either
        for feature in _among(lacking > 0, features):
            counts[design.variables[design.feature_variable[feature]]] = int(lacking[feature])
    _warn([name for name, count in counts.items() if count == len(rows)])
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    listed = [f"{name} in {count} rows" for name, count in ranked[:MOST_SHOWN]]
    listed += [f"and {len(ranked) - MOST_SHOWN} more variables"] * (len(ranked) > MOST_SHOWN)
    return {"Missing values": ", ".join(listed)} if listed else {}


def warn_of_lost(design: Design, values: np.ndarray, features: np.ndarray | None) -> None:
    """Warn of `features` that every training row had, and that every new row lacks."""
    if design.complete is not None and len(values) >= LEAST_COHORT:
        suspects = _among(design.complete & np.isnan(values[0]), features)
        lost = suspects[np.isnan(values[:, suspects]).all(axis=0)]
        _warn([design.variables[each] for each in np.unique(design.feature_variable[lost])])


def _among(marked: np.ndarray, features: np.ndarray | None) -> np.ndarray:
    return np.flatnonzero(marked) if features is None else features[marked[features]]


def _warn(names: list[str]) -> None:
    if names:
        warn_user(
            f"{show(names)} is missing in every new row, so the model fills it in for everybody, "
            "and does not predict as it was built to. Check the column, or fit a model without it."
        )
