import pytest

from tests.reference import public_data


@pytest.fixture(scope="session")
def pbcseq():
    """Give a (start, stop] row for each visit. Status 1 is a transplant, and 2 a death."""
    visits = public_data("pbcseq")
    following = visits.groupby("id")["day"].shift(-1)
    return visits.assign(
        stop=following.fillna(visits["futime"]), status=visits["status"].where(following.isna(), 0)
    ).drop(columns="futime")
