from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def public():
    return lambda name: pd.read_csv(
        Path(__file__).parents[2] / "vignettes" / "data" / f"{name}.csv", comment="#"
    )


@pytest.fixture(scope="session")
def pbcseq(public):
    """Give a (start, stop] row for each visit. Status 1 is a transplant, and 2 a death."""
    visits = public("pbcseq")
    following = visits.groupby("id")["day"].shift(-1)
    return visits.assign(
        stop=following.fillna(visits["futime"]), status=visits["status"].where(following.isna(), 0)
    ).drop(columns="futime")
