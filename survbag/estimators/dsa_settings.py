"""From a D/S/A estimator's arguments to the grid of searches."""

from math import ceil, sqrt
from typing import Any

import numpy as np

from survbag.dsa.forced import Forced
from survbag.dsa.grid import Grid, Search
from survbag.dsa.search.terms import pack
from survbag.inputs.arguments import (
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    check_number,
    read_seed,
)
from survbag.inputs.design import Design
from survbag.inputs.dsa_arguments import MOST_POWER, read_ranks
from survbag.inputs.lines import IS_MISSING, Lines, offered_lines
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.resampling.bootstraps import KINDS, Proper
from survbag.resampling.folds import N_FOLDS, automatic_splits

MOST_TERMS = 100
MOST_REPEATS = 1000
MOST_RESAMPLES = 100_000
MOST_SEARCHES = 200
MOST_VALUES = 250_000_000  # in any one working array: 2 GB
# With more columns than rows: how many the full searches get, and the random subsets' pool.
WIDE_SCREENED = 30
WIDE_POOL = 1000
# maxsize="auto" grows as the root of the events. Past 20 terms, time grows and accuracy hardly.
SIZE_RATE, SIZES = 0.6, (10, 20)
# A search of cross-products takes no longer for more rows. One of the rows themselves does, but
# then resamples differ little, so fewer are needed.
RESAMPLED_ROWS, RESAMPLES = 80_000, (20, 100)
# A fold's average only has to rank models, and the folds' noise averages out.
FOLD_SHARE = 0.4


def read_limits(maxsize: Any, maxorderint: Any, maxsumofpow: Any) -> tuple[int, int, int]:
    """Check the limits on size, order and degree."""
    return (
        check_integer("maxsize", maxsize, low=0, high=MOST_TERMS),
        check_integer("maxorderint", maxorderint, low=1, high=MOST_POWER),
        check_integer("maxsumofpow", maxsumofpow, low=1, high=MOST_POWER),
    )


def read_folds(
    settings: dict[str, Any], sample: Sample, strata: np.ndarray
) -> tuple[list[Split], int, np.random.SeedSequence, int | None]:
    """Give the fields of a `Plan` that follow its problem."""
    n_repeats = check_integer("nsplits", settings["nsplits"], low=1, high=MOST_REPEATS)
    fold_seed, seed = read_seed(settings["random_state"]).spawn(2)
    rng = np.random.default_rng(fold_seed)
    # A blend hardly notices a noisy risk, but the single best model gains needless terms from it.
    cv, kinds = settings["cv"], _listed("bootstrap", settings["bootstrap"])
    takes_one = None in kinds or settings.get("selection") == "best"
    if takes_one and isinstance(cv, str) and cv == "auto":
        cv = N_FOLDS
    pairs = automatic_splits(cv, sample, strata, rng, n_repeats)
    return pairs, n_repeats, seed, check_jobs(settings["n_jobs"])


def refits_censoring(settings: dict[str, Any]) -> bool:
    """By default refit G only for inverse weights: its error barely moves the other loss."""
    refit = settings.get("refit_censoring", False)
    if not isinstance(refit, str):
        return check_flag("refit_censoring", refit)
    check_choice("refit_censoring, if not True or False,", refit, ("auto",))
    return settings["loss"] == "ipcw"


def check_search_memory(n_rows: int, n_columns: int, size: int, order: int) -> None:
    """Refuse a search whose cross-products would not fit in memory."""
    if (size + 1) * (order + 1) * ((size + 2) * n_columns + 3 * n_rows) > MOST_VALUES:
        raise ValueError(
            f"A search of {n_rows:,} rows x {n_columns:,} columns with maxsize={size} and "
            f"maxorderint={order} is over the memory limit of 2 GB. Lower them, or screen."
        )


def read_grid(settings: dict[str, Any], sample: Sample, n_outputs: int) -> Grid:
    """Check an estimator's arguments, and list the searches that they ask for."""
    spline = check_choice("basis", settings["basis"], ("spline", "polynomial")) == "spline"
    maxsize = settings["maxsize"]
    if isinstance(maxsize, str):
        check_choice("maxsize, if not a number,", maxsize, ("auto",))
        n_forced = len(Forced.read(settings["force"], sample.design).terms)
        maxsize = min(_automatic_size(sample) + n_forced, MOST_TERMS)
    maxsize, maxorder, degree = read_limits(
        maxsize, settings["maxorderint"], settings["maxsumofpow"]
    )
    own = Forced.read(settings["force"], sample.design, maxsize)
    offered, taken = offered_lines(sample, spline), own.straight()
    pairs = zip(offered.feature.tolist(), offered.level.tolist(), strict=True)
    offered = offered.take(np.flatnonzero([pair not in taken for pair in pairs]))
    screening, candidates, counts, pool = _screening(settings, sample, offered)
    others = offered.take(candidates)
    selection = check_choice("selection", settings["selection"], ("auto", "best", "blend"))

    # The prior draws survival times, so only an estimator of those takes one.
    kinds = [kind for kind in KINDS if kind != "proper" or "prior" in settings]
    searches = []
    for kind in _listed("bootstrap", settings["bootstrap"]):
        check_choice("bootstrap", kind, kinds)
        searches += [
            Search(kind, n, n, order + 1, degree) for n in counts for order in range(maxorder)
        ]
        n_tried = _n_tried(settings["max_features"], pool, selection)
        if spline and degree > 1 and kind is not None and selection != "best":
            searches.append(Search(kind, max(counts), max(counts), 1, 1))
        if kind is not None and n_tried < pool:
            searches += [Search(kind, pool, n_tried, 1, power) for power in sorted({1, degree})]
    if (
        len(searches) > MOST_SEARCHES
        or len(searches) * (maxsize + 1) * n_outputs * len(sample) > MOST_VALUES
    ):
        raise ValueError(
            f"A grid of {len(searches)} searches x {maxsize + 1} sizes on {len(sample):,} rows is "
            f"over the limit of {MOST_SEARCHES} searches or 2 GB of predictions. Lower maxsize or "
            "maxorderint, or list fewer n_screened."
        )
    if not (has_products := spline and screening != "pca" and sample.classes is None):
        check_search_memory(len(sample), max(counts), maxsize, maxorder)
    n_estimators, n_in_folds = _n_resamples(settings, sample, has_products)
    prior = [settings[n] for n in ("prior", "prior_weight", "resample_size") if n in settings]
    return Grid(
        searches=searches,
        n_free=maxsize - len(own.terms),
        deletion=check_flag("deletion", settings["deletion"]),
        substitution=check_flag("substitution", settings["substitution"]),
        forced=pack(own.terms, degree),
        forced_hinge=own.hinge,
        forced_knot=own.knot,
        spline=spline,
        lines=Lines(np.append(own.feature, others.feature), np.append(own.level, others.level)),
        screening=screening,
        center=check_flag("center", settings["center"]),
        extrapolate=check_flag("extrapolate", settings["extrapolate"]),
        blend=None if selection == "auto" else selection == "blend",
        n_estimators=n_estimators,
        n_in_folds=n_in_folds,
        proper=Proper.read(
            sample.design, *prior, kinds=_listed("bootstrap", settings["bootstrap"])
        ),
    )


def _screening(
    settings: dict[str, Any], sample: Sample, offered: Lines
) -> tuple[str | None, np.ndarray, list[int], int]:
    """Give the method, the candidates, how many to try, and the random subsets' pool."""
    method, cutoffs = settings["screening"], settings["n_screened"]
    candidates = np.arange(len(offered))
    n_rows = int(np.count_nonzero(sample.weight))
    if not (method is None or isinstance(method, str)):
        ranks = _ranks(read_ranks(method, sample.design), offered, sample.design)
        order = np.argsort(ranks, kind="stable")[: np.isfinite(ranks).sum()]
        cuts = [np.inf] if cutoffs is None else _listed("n_screened", cutoffs)
        counts = {
            int((ranks[order] <= check_number("n_screened", c, high=np.inf)).sum()) for c in cuts
        }
        return None, candidates[order], sorted(counts), max(counts)
    check_choice("screening", method, ("auto", "t", "pca", None))
    available = min(len(candidates), n_rows) if method == "pca" else len(candidates)
    if cutoffs is not None:
        if method is None:
            raise ValueError(
                "n_screened needs a screening method; screening=None keeps all columns."
            )
        listed = _listed("n_screened", cutoffs)
        counts = {min(check_integer("n_screened", n, low=1), available) for n in listed}
        return method.replace("auto", "t"), candidates, sorted(counts), max(counts)
    if method is None or (method == "auto" and len(candidates) <= n_rows):
        return None, candidates, [available], available
    count = min(WIDE_SCREENED, available)
    pool = min(WIDE_POOL, available) if method == "auto" else count
    return method.replace("auto", "t"), candidates, [count], pool


def _ranks(by_column: np.ndarray, lines: Lines, design: Design) -> np.ndarray:
    """Rank lines as the design's columns; one that is none of those, as its feature's last."""
    by_feature = np.full(len(design.features), -np.inf)
    np.maximum.at(by_feature, design.column_feature, by_column)
    column = design.column_feature.searchsorted(lines.feature) + np.maximum(lines.level - 1, 0)
    return np.where(
        np.isin(lines.level, (0, IS_MISSING)), by_feature[lines.feature], by_column[column]
    )


def _automatic_size(sample: Sample) -> int:
    evidence = sample.n_events if isinstance(sample.y, Outcome) else sample.weight.sum()
    return int(np.clip(sqrt(evidence) * SIZE_RATE, *SIZES))


def _n_resamples(settings: dict[str, Any], sample: Sample, has_products: bool) -> tuple[int, int]:
    """Count the resamples of the final fit, and of each fold."""
    if not isinstance(n_estimators := settings["n_estimators"], str):
        count = check_integer("n_estimators", n_estimators, 1, MOST_RESAMPLES)
        return count, count
    check_choice("n_estimators, if not a number,", n_estimators, ("auto",))
    count = int(np.clip(RESAMPLED_ROWS / np.count_nonzero(sample.weight), *RESAMPLES))
    is_new = "proper" in _listed("bootstrap", settings["bootstrap"]) or refits_censoring(settings)
    if has_products and not is_new:
        count = RESAMPLES[1]
    return count, ceil(FOLD_SHARE * count)


def _n_tried(max_features: Any, pool: int, selection: str) -> int:
    if max_features is None:
        return pool
    if not isinstance(max_features, str):
        return check_integer("max_features", max_features, low=1)
    check_choice("max_features", max_features, ("auto",))
    return pool if selection == "best" else min(ceil(pool / 2), int(3 * sqrt(pool)))


def _listed(name: str, value: Any) -> list[Any]:
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if not values:
        raise ValueError(f"{name} is an empty list: give at least one value.")
    return [value for i, value in enumerate(values) if value not in values[:i]]
