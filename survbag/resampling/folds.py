"""Cross-validation folds: stratified, grouped, repeated, or the user's own."""

from typing import Any

import numpy as np

from survbag.inputs.arguments import check_integer
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split, read_splits

N_FOLDS = 5
# Risks on so many events differ from those on endless rows by too little to change a prediction.
ENOUGH_VALIDATED = 5000


def automatic_splits(
    cv: Any, sample: Sample, strata: np.ndarray, rng: np.random.Generator, repeats: int = 1
) -> list[Split]:
    """As `splits_for`. For "auto", draw five folds and keep as many as validation needs."""
    if not (isinstance(cv, str) and cv == "auto"):
        return splits_for(cv, sample, strata, rng, repeats)
    splits = splits_for(N_FOLDS, sample, strata, rng, repeats)
    # Count the subjects of the rarest cause or class. A numeric outcome keeps every fold.
    kinds = np.unique(strata[strata > 0] if isinstance(sample.y, Outcome) else strata)
    masses = (np.bincount(sample.subject, sample.weight * (strata == kind)) for kind in kinds)
    # Kish's count: a few heavy subjects would dominate a lone fold.
    fewest = min((round(own.sum() ** 2 / (own @ own or 1)) for own in masses), default=0)
    is_counted = len(kinds) > 1 or isinstance(sample.y, Outcome)
    n_kept = -(-N_FOLDS * ENOUGH_VALIDATED // max(fewest * is_counted, 1))
    return [split for i, split in enumerate(splits) if i % N_FOLDS < n_kept]


def splits_for(
    cv: Any, sample: Sample, strata: np.ndarray, rng: np.random.Generator, repeats: int = 1
) -> list[Split]:
    """Draw `cv` folds of the sample, or read the user's own."""
    if np.isscalar(cv):
        return make_splits(check_integer("cv", cv, low=2), strata, sample.groups, rng, repeats)
    return read_splits(cv, sample, strata, repeats)


def make_splits(
    n_folds: int,
    strata: np.ndarray,
    groups: np.ndarray | None,
    rng: np.random.Generator,
    repeats: int = 1,
) -> list[Split]:
    """List the training and validation rows of each fold, one repeat after another.

    Parameters
    ----------
    n_folds : int
        With fewer subjects than folds, each subject is a fold.
    strata : ndarray of shape (n_rows,)
        What to balance over folds: the status, the cause, or the class.
    groups : ndarray of shape (n_rows,), optional
        Subject codes. A subject's rows stay together.
    rng : numpy.random.Generator
    repeats : int
        How many times to draw the folds.
    """
    subject = np.arange(len(strata)) if groups is None else np.unique_inverse(groups)[1]
    subject_strata = np.bincount(subject, strata) / np.bincount(subject)
    n_subjects = len(subject_strata)
    # A subject's cause is in only one of its (start, stop] rows.
    highest = np.full(n_subjects, -np.inf)
    np.maximum.at(highest, subject, strata.astype(float))
    n_folds = min(n_folds, n_subjects)
    if n_folds < 2:
        raise ValueError(
            "Cross-validation needs at least 2 subjects; the data have 1 (n_samples = 1)."
        )
    splits = []
    for _ in range(repeats):
        # Dealing subjects out in order of stratum balances both sizes and strata.
        fold = np.empty(n_subjects, dtype=int)
        order = np.lexsort((rng.random(n_subjects), subject_strata, highest))
        fold[order] = np.arange(n_subjects) % n_folds
        for held_out in fold[subject] == np.arange(n_folds)[:, None]:
            splits.append((np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return splits
