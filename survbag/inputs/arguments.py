"""Checks of the arguments that estimators and metrics share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from survbag.inputs.columns import as_numbers, is_duration, read_column
from survbag.inputs.messages import show, show_rows
from survbag.inputs.precision import as_typed

Choice = TypeVar("Choice")


def check_number(
    name: str, value: Any, low: float | None = None, high: float | None = None
) -> float:
    """Return a number from `low` to `high`, both included; infinite only if a bound is."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {show([value])}.")
    number: Any = value
    if low is not None and number < low:
        raise ValueError(f"{name} must be at least {low}; got {value}.")
    if high is not None and number > high:
        raise ValueError(f"{name} must be at most {high} (the limit); got {value}.")
    if not math.isfinite(number) and number not in (low, high):
        raise ValueError(f"{name} must be a finite number; got {value}.")
    return float(number)


def check_integer(
    name: str, value: Any, low: float | None = None, high: float | None = None
) -> int:
    """Return a whole number from `low` to `high`. R passes doubles, so 3.0 is one."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number; got {show([value])}.")
    if not check_number(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number; got {value}.")
    return int(value) if isinstance(value, Integral) else int(float(value))


def check_choice(name: str, value: Choice, choices: Collection[Any]) -> Choice:
    """Return `value` if it is one of `choices`."""
    if not (value is None or np.isscalar(value)) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}; got {show([value])}.")
    return value


def check_automatic(name: str, value: Any, low: float, high: float | None = None) -> float | None:
    """Return a number from `low` to `high`, or None for "auto"."""
    if not isinstance(value, str):
        return check_number(name, value, low, high)
    check_choice(f"{name}, if not a number,", value, ("auto",))
    return None


def check_flag(name: str, value: Any) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {show([value])}.")
    return bool(value)


def check_jobs(n_jobs: Any) -> int | None:
    """Return a number of workers, in joblib's convention, or None."""
    if n_jobs is None:
        return None
    if check_integer("n_jobs", n_jobs) == 0:
        raise ValueError("n_jobs cannot be 0: give a number of workers, or -1 for all cores.")
    return int(n_jobs)


def read_seed(random_state: Any) -> np.random.SeedSequence:
    """Make a new seed sequence from None, a whole number, or one of numpy's random objects."""
    if random_state is None:
        return np.random.SeedSequence()
    if isinstance(random_state, np.random.SeedSequence):
        # Spawning changes a sequence, and a second fit must repeat the first.
        return np.random.SeedSequence(random_state.entropy, spawn_key=random_state.spawn_key)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return np.random.SeedSequence(int.from_bytes(random_state.bytes(16)))
    return np.random.SeedSequence(check_integer("random_state", random_state, low=0))


def read_times(times: Any, time_unit: str | None = None, name: str = "times") -> np.ndarray:
    """Return the times at which a result is asked for, in the order given."""
    column = read_column(times if np.iterable(times) else [times], name)
    if is_duration(column) and time_unit is None:
        raise ValueError(
            f"{name} holds timedeltas, but the outcome's unit is not known. "
            "Give numbers in that unit."
        )
    numbers = as_numbers(as_typed(column), name)
    if len(numbers) == 0:
        raise ValueError(f"{name} is empty: give at least one time.")
    wrong = ~(np.isfinite(numbers) & (numbers >= 0))
    if wrong.any():
        raise ValueError(f"{name} must be finite and not negative; got {show(numbers[wrong])}.")
    return np.array(numbers)


def read_weights(name: str, weights: Any, n_rows: int, index: pd.Index | None = None) -> np.ndarray:
    """Return one finite, non-negative weight for each row; all 1 for None."""
    if weights is None:
        return np.ones(n_rows)
    numbers = as_numbers(read_column(weights, name), name)
    if len(numbers) != n_rows:
        raise ValueError(f"{name} has {len(numbers)} values, but the data have {n_rows} rows.")
    wrong = ~(np.isfinite(numbers) & (numbers >= 0))
    if wrong.any():
        raise ValueError(f"{name} is missing, negative or infinite in {show_rows(wrong, index)}.")
    if not numbers.any():
        raise ValueError(f"{name} is zero in every row: at least one weight must be positive.")
    return np.array(numbers)


def read_counts(counts: Any, n_rows: int, index: pd.Index | None = None) -> np.ndarray:
    """Return how many patients each row stands for; all 1 for None."""
    numbers = read_weights("counts", counts, n_rows, index)
    if (fractional := numbers != np.rint(numbers)).any():
        raise ValueError(
            f"counts is not a whole number in {show_rows(fractional, index)}. For relative "
            "weights, use sample_weight."
        )
    return numbers


def read_horizon(horizon: Any) -> float | None:
    """Turn the ``horizon`` argument into a time, infinite for None; "auto" becomes None."""
    if isinstance(horizon, str):
        check_choice("horizon", horizon, ("auto",))
        return None
    if horizon is not None and check_number("horizon", horizon, low=0, high=np.inf) == 0:
        raise ValueError("horizon must be above 0; use None for no horizon.")
    return np.inf if horizon is None else float(horizon)
