"""What the models had to do without in a new cohort."""

import warnings
from collections.abc import Iterable

import numpy as np

from survbag.inputs.messages import MOST_SHOWN, show
from survbag.inputs.sample import Sample


def describe_missing(
    readings: Iterable[tuple[Sample, np.ndarray | None]], rows: np.ndarray, stacklevel: int = 3
) -> dict[str, object]:
    """Count the `rows` that lack each variable, and warn of any that all of them lack.

    Each reading is the cohort as one model sees it, and the features that it uses; None is all.
    """
    counts: dict[str, int] = {}
    for sample, features in readings:
        design, lacking = sample.design, np.isnan(sample.values)[rows].sum(axis=0)
        used = np.arange(len(lacking)) if features is None else features
        for feature in used[lacking[used] > 0]:
            counts[design.variables[design.feature_variable[feature]]] = int(lacking[feature])
    if empty := [name for name, count in counts.items() if count == len(rows)]:
        warnings.warn(
            f"{show(empty)} is missing in every new row, so the model fills it in for everybody, "
            "and is not scored as it was built. Check the column, or fit a model without it.",
            stacklevel=stacklevel,
        )
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    listed = [f"{name} in {count} rows" for name, count in ranked[:MOST_SHOWN]]
    listed += [f"and {len(ranked) - MOST_SHOWN} more variables"] * (len(ranked) > MOST_SHOWN)
    return {"Missing values": ", ".join(listed)} if listed else {}
