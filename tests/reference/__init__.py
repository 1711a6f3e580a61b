"""R's frozen results, which the scripts in r/reference make, and public data."""

import json
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent


def from_r(name):
    return json.loads((HERE / f"{name}.json").read_text())


def public_data(name):
    folder = HERE if name == "pbc" else HERE.parents[1] / "vignettes" / "data"
    return pd.read_csv(folder / f"{name}.csv", comment="#")
