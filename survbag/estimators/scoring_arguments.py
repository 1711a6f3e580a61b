"""The arguments that `compare`, `validate`, `instability` and `explain` share."""

from typing import Any

import numpy as np

from survbag.inputs.arguments import read_times
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.inputs.status import find_cause
from survbag.metrics.scorer import check_followed, check_in_view
from survbag.survival.horizon import automatic_horizon

MOST_TIMES = 100


def read_causes(labels: tuple[str, ...], cause: Any) -> list[int]:
    """List the codes of the causes to score: by default all."""
    every = labels and cause is None
    return list(range(1, len(labels) + 1)) if every else [find_cause(labels, cause)]


def check_same_outcome(name: str, own: Sample, shared: Sample) -> None:
    """Refuse a model whose formula reads another outcome than the one that is scored."""
    first, second = own.outcome, shared.outcome
    if not (
        np.array_equal(own.rows, shared.rows)
        and first.causes == second.causes
        and np.array_equal(first.columns(), second.columns())
    ):
        raise ValueError(
            f"Model {name!r} is for {_describe(own, first)}, which is not the scored outcome, "
            f"{_describe(shared, second)}. Score each outcome's models in a call of their own."
        )


def _describe(sample: Sample, outcome: Outcome) -> str:
    causes = f" with the causes {', '.join(outcome.causes)}" if outcome.causes else ""
    return f"{sample.design.response or 'y'}{causes}"


def keep_scored(splits: list[Split], sample: Sample, given: float | None) -> list[Split]:
    """Validate on the rows of positive weight that outlive `given`."""
    kept = (sample.weight > 0) & (given is None or sample.outcome.time > given)
    scored = [(train, rows[kept[rows]]) for train, rows in splits if kept[rows].any()]
    if given is not None and not any(sample.outcome.event[rows].any() for _, rows in scored):
        raise ValueError(f"given is {given:g}, and no scored row has an event after that.")
    return scored


def read_one_time(name: str, value: Any, time_unit: str | None) -> float:
    """Read an argument that is a single time."""
    times = read_times(value, time_unit, name)
    if len(times) != 1:
        raise ValueError(f"{name} must be one time, not {len(times)}.")
    return float(times[0])


def read_given(given: Any, time_unit: str | None) -> float | None:
    """Read the time that the rows must outlive."""
    return None if given is None else read_one_time("given", given, time_unit)


def refuse_episodes(sample: Sample) -> None:
    """Refuse subjects with several (start, stop] rows."""
    if sample.has_episodes:
        raise ValueError(
            "Subjects have several (start, stop] rows. To score those as patients would look into "
            "the future, since a later row's covariates are not known at the start. Compare "
            "models on the table that sb.landmarks makes of them."
        )


def read_scored_times(times: Any, scored: Sample, end: float, given: float | None) -> np.ndarray:
    """Check the times at which to score, or choose some that are not past `end`."""
    if times is None:
        times = np.unique(_default_times(scored, end))
    else:
        times = np.unique(read_times(times, scored.time_unit))
        check_in_view(times, scored.outcome)
    if given is not None and times[0] <= given:
        raise ValueError(
            f"times holds {times[0]:g}, but must be after given, {given:g}. Both are on the "
            "outcome's own scale."
        )
    if len(times) > MOST_TIMES:
        raise ValueError(
            f"times holds {len(times)} times, and the limit is {MOST_TIMES}. "
            "The result's prediction_error has the whole curve."
        )
    if times[-1] == 0:
        raise ValueError("The last of times must be above 0.")
    if scored.outcome.event.any() and times[-1] < (
        first := scored.outcome.time[scored.outcome.event].min()
    ):
        raise ValueError(
            f"times ends at {times[-1]:g}, before the first event, at {first:g}. Give times in "
            "the outcome's unit."
        )
    check_followed(times, scored.outcome)
    return times


def _default_times(sample: Sample, end: float) -> np.ndarray:
    """Choose the automatic horizon, but not past `end`, and the median death before it."""
    time, died = sample.outcome.time, sample.outcome.event & (sample.outcome.time > 0)
    if not died.any():
        raise ValueError(
            "The scored rows have no event after time 0, so there is nothing to score."
        )
    first = time[died].min()
    horizon = max(min(automatic_horizon(sample.outcome, sample.weight), end), first)
    deaths = sample.weight * (died & (time <= horizon))
    times = np.array([np.quantile(time, 0.5, weights=deaths, method="inverted_cdf"), horizon])
    # Rounding down to three digits reads well and stays within follow-up.
    unit = 10 ** (np.floor(np.log10(times)) - 2)
    rounded = np.array([float(f"{at:.3g}") for at in np.floor(times / unit + 1e-9) * unit])
    return np.clip(rounded, first, horizon)
