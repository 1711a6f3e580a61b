"""Forced terms, which may name any column that a search could have chosen."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survbag.dsa.basis import PMAX, PMIN, STRAIGHT
from survbag.inputs.design import Design
from survbag.inputs.dsa_arguments import MOST_FORCED, read_forced
from survbag.inputs.lines import IS_MISSING, NUMBER, Lines, design_lines

HINGE = re.compile(r"(pmin|pmax)\((.+),\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*\)")


@dataclass(frozen=True)
class Forced:
    """The forced terms' columns: `Lines`, some of them bent."""

    feature: np.ndarray  # (n_columns,)
    level: np.ndarray  # (n_columns,)
    hinge: np.ndarray  # (n_columns,)
    knot: np.ndarray  # (n_columns,) 0 where there is no hinge
    terms: list[list[int]]

    @classmethod
    def read(cls, force: Any, design: Design, maxsize: int = MOST_FORCED) -> Self:
        """Read the argument `force`."""
        own = design_lines(design)
        more: dict[tuple[int, int, int, float], int] = {}

        def derive(name: str) -> int | None:
            column = _derived(name, design, own)
            return None if column is None else more.setdefault(column, len(own) + len(more))

        terms = read_forced(force, design, maxsize, derive)
        used = np.array(sorted({j for term in terms for j in term}), dtype=int)
        plain = np.c_[own.feature, own.level, np.zeros((len(own), 2))]
        table = np.r_[plain, np.reshape(list(more), (-1, 4))][used]
        feature, level, hinge = table[:, :3].T.astype(np.int64)
        return cls(
            feature, level, hinge, table[:, 3], [used.searchsorted(t).tolist() for t in terms]
        )

    def straight(self) -> set[tuple[int, int]]:
        """Give the feature and level of each column that is a whole line."""
        whole = self.hinge == STRAIGHT
        return set(zip(self.feature[whole].tolist(), self.level[whole].tolist(), strict=True))


def _derived(name: str, design: Design, own: Lines) -> tuple[int, int, int, float] | None:
    """Read a hinge, an indicator of missingness or a reference level, as `terms_` names them."""
    if (match := HINGE.fullmatch(name)) and (inner := match[2].strip(" `")) in design.columns:
        column, hinge = design.columns.index(inner), PMIN if match[1] == "pmin" else PMAX
        if own.level[column] == NUMBER:
            return own.feature[column], NUMBER, hinge, float(match[3])
    for feature, text in enumerate(design.features):
        if name == f"is.na({text})":
            return feature, IS_MISSING, STRAIGHT, 0
        if design.n_levels[feature] and name == text + design.levels(feature)[0]:
            return feature, 0, STRAIGHT, 0
    return None
