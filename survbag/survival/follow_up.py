"""What may be predicted past the last time to which anyone was followed: nothing but a 0."""

import numpy as np

from survbag.inputs.followup import TIE_TOLERANCE
from survbag.inputs.messages import warn_user


def is_past(times: np.ndarray | float, last_time: np.ndarray | float) -> np.ndarray:
    """Mark the times that are later than `last_time` by more than rounding."""
    return np.asarray(times) > last_time * (1 + TIE_TOLERANCE)


def warn_of_unknown(predicted: np.ndarray, ends: list[float], time_unit: str | None) -> None:
    """Explain any NaN among the predictions that a public method is about to return.

    Follow-up `ends` at one time, or at one for each stratum.
    """
    if np.isnan(predicted).any():
        span = f"{min(ends):g} to {max(ends):g}" if min(ends) < max(ends) else f"{ends[0]:g}"
        warn_user(
            f"Follow-up in the training data{', by stratum,' * (len(ends) > 1)} ends at {span}"
            f"{f' {time_unit}' if time_unit else ''}, so later predictions are NaN. Check the unit "
            "of the times, or give extend=True to carry each curve's last value forward."
        )
