"""Public data sets."""

import warnings
from pathlib import Path
from typing import Literal

import pandas as pd

from survbag.inputs.arguments import check_choice


def load_dlbcl(genes: Literal["selected", "all"] = "selected") -> pd.DataFrame:
    """Load the survival of 240 patients with diffuse large B-cell lymphoma.

    Parameters
    ----------
    genes : {"selected", "all"}
        The 78 genes ``W1`` to ``W78`` of Table 4 in Sinisi et al. (2005), or all 7,399,
        which need the ``data`` extra. The 78 were selected using every patient's outcome,
        so risks cross-validated on them are optimistic.

    Returns
    -------
    DataFrame
        ``time`` in years, ``status`` (1 for death), and a column for each gene.

    References
    ----------
    Rosenwald A, et al. (2002). The use of molecular profiling to predict survival after
    chemotherapy for diffuse large-B-cell lymphoma. N Engl J Med 346(25). Missing expression
    values were imputed by Bair and Tibshirani (2004), PLoS Biology 2(4).
    """
    check_choice("genes", genes, ("selected", "all"))
    if genes == "selected":
        return pd.read_csv(Path(__file__).with_name("dlbcl78.csv"))
    data = load_survset("DLBCL")
    # SurvSet jitters the times, which were recorded to a tenth of a year.
    return data.assign(time=data["time"].round(1))


def load_survset(name: str) -> pd.DataFrame:
    """Load a data set from SurvSet (Drysdale 2022), which the ``data`` extra installs.

    Parameters
    ----------
    name : str
        A data set without time-dependent covariates, such as ``"GBSG2"`` or ``"veteran"``.

    Returns
    -------
    DataFrame
        ``time``, ``status`` (1 for an event) and the covariates, factors as categories.
    """
    try:
        from SurvSet.data import SurvLoader
    except ImportError as error:
        raise ImportError(
            'These data need SurvSet: run pip install ".[data]" in the survbag folder.'
        ) from error
    loader = SurvLoader()
    check_choice("name", name, tuple(sorted(loader.df_ds.query("~is_td")["ds"])))
    # SurvSet's files were written by an older numpy.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        data = loader.load_dataset(name)["df"].reset_index(drop=True)
    covariates = data.filter(regex="^(num|fac)_")
    # A covariate that comes both as a number and as a factor keeps SurvSet's prefixes.
    short = covariates.columns.str[4:]
    clashing = short.duplicated(keep=False) | short.isin(["time", "status"])
    covariates.columns = covariates.columns.where(clashing, short)
    outcome = pd.DataFrame({"time": data["time"], "status": data["event"].astype(int)})
    return pd.concat([outcome, covariates], axis=1).copy()
