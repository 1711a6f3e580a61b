"""Reading the user's labelled rows into a Sample."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.columns import Factor
from survbag.inputs.copies import find_patients
from survbag.inputs.design import Design
from survbag.inputs.episodes import (
    join_episodes,
    order_episodes,
    warn_of_episodes,
    warn_of_landmarks,
)
from survbag.inputs.followup import (
    STATUS_NAMES,
    Followup,
    evaluate_followup,
    read_followup,
    without_zero_entry,
)
from survbag.inputs.formula.coding import learn_design
from survbag.inputs.formula.grammar import Node, parse_expression, parse_formula
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.hints import warn_of_counts
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.r_objects import from_r
from survbag.inputs.reader import Reader
from survbag.inputs.sample import Sample
from survbag.inputs.status import Coding
from survbag.inputs.table import Table, read_table
from survbag.inputs.typical import typical_features
from survbag.inputs.uncensored import UncensoredOutcome
from survbag.inputs.weights import Weights


def read_survival(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    na_action: str = "fail",
    counts: Any = None,
    *,
    typical: bool = True,
) -> Sample:
    """Read covariates and a censored outcome.

    Parameters
    ----------
    X : formula, data frame or array
    y : the data after a formula, or else the outcome
    sample_weight, groups, counts : array-like of shape (n_rows,) or column name, optional
    na_action : {"fail", "omit"}
        What to do with rows whose outcome is missing.
    typical : bool
        Whether to find the typical patient, which only a model that predicts will need.
    """
    reader = Reader(X, y, na_action)
    if reader.left is None:
        followup = read_followup(y)
    else:
        followup = evaluate_followup(reader.left, reader.evaluator)
    outcome = _complete(reader, followup, groups, counts)
    sample = _sample(reader, outcome, sample_weight, groups, counts)
    outcome = sample.outcome
    if groups is None and reader.cluster is None:
        warn_of_landmarks(reader.table)
    if reader.left is None:
        status = outcome.cause.astype(float)
        times = _equal_features(sample, followup.time[reader.rows])
        statuses = (
            _equal_features(sample, status) + _equal_features(sample, status + 1)
            if status.std()
            else []
        )
        _refuse_leak(
            times + statuses, (*followup.names[:2], *STATUS_NAMES), bool(times and statuses)
        )
    if not sample.weight[outcome.event].any():
        raise ValueError(
            f"There are no events: by {followup.names[1]!r}, every row of positive weight is "
            "censored. Check how the status is coded."
        )
    coding = followup.coding
    design = replace(
        sample.design,
        event_code=coding.event_code,
        status_labels=coding.labels,
        causes=coding.causes,
        typical=typical_features(sample) if typical else None,
        subject=groups.strip() if isinstance(groups, str) else reader.cluster,
    )
    return replace(sample, design=design, time_unit=followup.time_unit)


def read_regression(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    na_action: str = "fail",
    counts: Any = None,
) -> Sample:
    """Read covariates and a numeric outcome, as `read_survival` does."""
    reader = Reader(X, y, na_action)
    response = UncensoredOutcome(y, reader.left, reader.evaluator)
    if len(response.columns) > 1:
        raise ValueError(f"The outcome must be one column; got {show(response.names)}.")
    reader.keep_complete(response.missing())
    reader.repeat(counts)
    numbers = response.numbers(reader.rows, reader.kept.index)
    sample = _sample(reader, numbers, sample_weight, groups, counts)
    _refuse_leak(_equal_features(sample, sample.y[:, 0]), response.names)
    return sample


def read_classification(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    na_action: str = "fail",
    counts: Any = None,
) -> Sample:
    """Read covariates and classes, or successes and failures, as `read_survival` does.

    The Sample's `y` holds each row's share of each class, and its weight counts the trials.
    """
    reader = Reader(X, y, na_action)
    response = UncensoredOutcome(y, reader.left, reader.evaluator)
    reader.keep_complete(response.missing())
    reader.repeat(counts)
    classes, tallies = response.classes(reader.rows, reader.kept.index)
    trials = tallies.sum(axis=1, keepdims=True)
    shares = np.divide(tallies, trials, out=np.full_like(tallies, 0.5), where=trials > 0)
    sample = _sample(reader, shares, sample_weight, groups, counts, trials[:, 0])
    if not isinstance(column := response.columns[0], Factor):
        _refuse_leak(_equal_features(sample, column[reader.rows]), response.names)
    if np.count_nonzero(sample.weight @ tallies) < 2:
        raise ValueError(f"The outcome {show(response.names)} has only one class; 2 are needed.")
    return replace(sample, classes=classes)


def read_covariates(formula: Any, table: Table, dot: Sequence[str]) -> tuple[Design, np.ndarray]:
    """Code a one-sided formula, which may use strata(), and in which `.` is the columns `dot`."""
    formula = from_r(formula)
    if not isinstance(formula, str):
        raise TypeError(f"Expected a formula such as '~ age + sex'; got {show([formula])}.")
    left, right = parse_formula(formula)
    if left is not None:
        raise ValueError(f"This formula must have no left side: remove {left.label}.")
    design, values = learn_design(table, right, dot)
    refuse_specials(design, "A censoring model", ["strata"])
    return design, values


def fitted_groups(design: Design, X: Any, y: Any) -> str | None:
    """Name the column that grouped a fit's rows, if it also labels and divides all of these."""
    if name := design.subject or design.cluster:
        table = read_table(y if isinstance(X, str) else X)
        labels = pd.Series(table.raw(name) if name in table else [])
        if labels.notna().all() and labels.nunique() > 1:
            return name
    return None


def read_new_survival(
    design: Design,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    na_action: str = "fail",
    counts: Any = None,
    features: np.ndarray | None = None,
) -> Sample:
    """Read labelled rows with a fitted design; without `y`, by its formula's left side.

    Given `features`, only those are read, as in `Design.encode`.
    """
    reader = Reader(X, y, na_action)
    left = _new_left(design, reader, y)
    fitted = Coding(design.event_code, design.status_labels)
    if left is None:
        followup = read_followup(y)
    else:
        coding = fitted if reader.recall(design, left) and fitted != Coding() else None
        followup = evaluate_followup(left, reader.evaluator, coding)
    outcome = _complete(reader, followup.as_fitted(fitted), groups, counts)
    sample = _sample(reader, outcome, sample_weight, groups, counts, None, design, features)
    table = design.align(reader.table, in_part=features is not None)
    return replace(sample, table=table, time_unit=followup.time_unit)


def read_new_response(
    design: Design, X: Any, y: Any, na_action: str
) -> tuple[Reader, UncensoredOutcome]:
    """Read new rows' uncensored outcome; without `y`, by the fitted formula's left side."""
    reader = Reader(X, y, na_action)
    left = _new_left(design, reader, y)
    reader.recall(design, left)
    response = UncensoredOutcome(y, left, reader.evaluator)
    reader.keep_complete(response.missing())
    return reader, response


def _new_left(design: Design, reader: Reader, y: Any) -> Node | None:
    if reader.left is None and y is None and design.response is not None:
        return parse_expression(design.response)
    return reader.left


def _complete(reader: Reader, followup: Followup, groups: Any, counts: Any) -> Outcome:
    reader.keep_complete(followup.missing())
    reader.repeat(counts)
    has_subjects = groups is not None or reader.cluster is not None
    name = partial(reader.name_subjects, groups) if has_subjects else None
    return followup.complete(reader.kept.index, reader.rows, name)


def _join(
    reader: Reader, y: Outcome, groups: Any, given: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray | None, Outcome]:
    """Check each subject's rows, and join those that change nothing; give any that remain."""
    subjects = reader.groups(groups)
    if subjects is None:
        warn_of_episodes(y)
        return None, y
    if reader.counts is not None:
        if len(np.unique(subjects)) < np.count_nonzero(reader.counts):
            raise ValueError("counts cannot repeat a subject with several (start, stop] rows.")
        return None, y
    order = order_episodes(y, subjects, partial(reader.name_subjects, groups))
    rows, joined = join_episodes(y, order, subjects, given, values)
    return (rows, joined) if len(rows) < len(y) else (None, y)


def _sample(
    reader: Reader,
    y: Any,
    sample_weight: Any,
    groups: Any,
    counts: Any,
    trials: np.ndarray | None = None,
    design: Design | None = None,
    features: np.ndarray | None = None,
) -> Sample:
    given, subjects = reader.weights(sample_weight), reader.groups(groups)
    is_fit = design is None
    if design is None:
        design, values = reader.covariates(sample_weight, groups, counts)
    else:
        values = design.encode(reader.kept, features)
    if isinstance(y, Outcome) and y.entry is not None:
        rows, y = _join(reader, y, groups, given, values)
        y = without_zero_entry(y)
        if rows is not None:
            reader.keep(rows)
            given, subjects, values = given[rows], reader.groups(groups), values[rows]
            # Knots and centres must not depend on how follow-up was cut.
            if is_fit and design.atoms.constants:
                design, values = reader.covariates(sample_weight, groups, counts)
    if isinstance(y, Outcome):
        outcome, telling = y.columns(), y.event & (given > 0)
    else:
        outcome, telling = y if trials is None else y * trials[:, None], given > 0
    if counts is None and is_fit:
        # A class is one column, however it is coded.
        cells = outcome if trials is None else outcome.argmax(axis=1)[:, None]
        warn_of_counts(given, values, cells, reader.kept.source)
    # Rows that `counts` repeats are declared to be different patients.
    patient = find_patients(values, outcome, telling, subjects) if counts is None else None
    if patient is not None and (subjects is None or subjects.max() == patient.max()):
        subjects = patient
    weights = Weights(given, patient, trials)
    sample = Sample(design, values, y, weights, subjects, reader.table, reader.rows)
    return replace(sample, counts=reader.counts, n_dropped=reader.n_dropped)


def _equal_features(sample: Sample, column: np.ndarray) -> list[str]:
    """Name the features that equal `column`."""
    alike = np.flatnonzero(sample.values[0] == column[0])
    return [sample.design.features[i] for i in alike if (sample.values[:, i] == column).all()]


def _refuse_leak(copies: list[str], names: Sequence[str], certain: bool = False) -> None:
    """Refuse copies of the outcome in X. In a tiny sample one may be chance, so names count."""
    if certain or not set(copies).isdisjoint(names):
        raise ValueError(
            f"X holds the outcome itself, in {show(copies)}. Drop it from X, or fit by formula."
        )
