"""A censoring model's covariates: the outcome model's, or those of its own formula."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survbag.inputs.design import Design
from survbag.inputs.labelled import read_covariates
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.inputs.table import Table
from survbag.survival.strata import number_rows, stratum_levels


@dataclass(frozen=True)
class Covariates:
    """Dummy-coded columns, and strata."""

    matrix: np.ndarray  # (n_rows, n_columns)
    names: list[str]
    stratum: np.ndarray | None  # (n_rows,) a missing value is a stratum of its own
    complete: bool  # whether `matrix` has no missing value

    @classmethod
    def read(
        cls,
        formula: str | None,
        sample: Sample,
        strata: bool = False,
        data: pd.DataFrame | None = None,
    ) -> Self:
        """Dummy-code what `read_features` gives."""
        design, values = read_features(formula, sample, strata, data)
        design, stratum = design.without_strata()[0], None
        if design.is_stratum.any():
            stratum = number_rows(stratum_levels(design, values))
        matrix = design.expand(values)
        return cls(matrix, list(design.columns), stratum, not np.isnan(matrix).any())

    def check_width(self, most: int, model: str) -> None:
        """Refuse more than `most` columns, and show how `model` is given fewer."""
        if len(self.names) > most:
            raise ValueError(
                f"This censoring model is limited to {most} columns, and would have "
                f"{len(self.names)}. Name the covariates on which censoring may depend, as in "
                f'censoring={model}("~ age + centre").'
            )

    def filled(self, weights: np.ndarray) -> np.ndarray:
        """Give the matrix with each missing value replaced by its column's weighted mean."""
        if self.complete:
            return self.matrix
        return Scaling.learn(self.matrix, weights).fill(self.matrix)


def read_features(
    formula: str | None, sample: Sample, strata: bool = False, data: pd.DataFrame | None = None
) -> tuple[Design, np.ndarray]:
    """Read `formula` on the sample's data, or on `data`; without one, the sample's features."""
    if formula is None:
        return sample.design, sample.values
    table = Table(sample.data if data is None else data)
    design, values = read_covariates(formula, table, sample.design.inputs)
    if design.is_stratum.any() and not strata:
        raise ValueError("Only CoxCensoring takes strata(); here, use the plain column.")
    return design, values


def on_covariates(formula: str | None) -> str:
    """Say which covariates a model uses, for a summary."""
    return "on all covariates" if formula is None else f"on {str(formula).strip().lstrip('~ ')}"
