"""Efron's bootstrap as a new sample, on which a whole procedure can be run again."""

from dataclasses import replace

import numpy as np

from survbag.inputs.sample import Sample


def draw_subjects(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Count how often each row is drawn, among as many subjects as have weight.

    A draw without any event, to which no model can be fitted, is made again.
    """
    counted = sample.weight > 0
    subject = np.unique_inverse(sample.subject[counted])[1]
    n_subjects, drawn = subject.max() + 1, np.zeros(len(sample), int)
    while not drawn @ sample.outcome.event:
        tally = np.bincount(rng.integers(n_subjects, size=n_subjects), minlength=n_subjects)
        drawn[counted] = tally[subject]
    return drawn


def repeat_subjects(sample: Sample, drawn: np.ndarray) -> Sample:
    """Repeat each row as often as it was `drawn`.

    Each draw counts as a patient, so that the evidence is the original's. The draws of a subject
    form one group, so that no inner fold is validated on copies of its training rows.
    """
    rows = np.arange(len(sample)).repeat(drawn)
    nth = np.arange(len(rows)) - (drawn.cumsum() - drawn)[rows]

    def by_draw(codes: np.ndarray) -> np.ndarray:
        return np.unique_inverse(codes[rows] * drawn.max() + nth)[1]

    weights = sample.weights[rows]
    if sample.weights.patient is not None:
        weights = replace(weights, patient=by_draw(sample.weights.patient))
    groups = np.unique_inverse(sample.subject[rows])[1]
    return replace(sample.take(rows), weights=weights, groups=groups, draws=by_draw(sample.subject))


def some_of(weight: np.ndarray, most: int) -> np.ndarray:
    """Pick up to `most` rows of positive weight, always the same.

    Even spacing could echo the order of the data, as where arms alternate.
    """
    rows = np.flatnonzero(weight)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
