"""Tables for dynamic prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb

HISTORY = pd.DataFrame(
    {
        "id": list("aabbbc"),
        "start": [0, 2, 1, 3, 4, 0],
        "stop": [2, 5, 3, 4, 7, 2],
        "end": ["well", "relapse", "well", "well", "death", "death"],
        "x": [1, 2, 3, 4, 5, 6],
    }
)
CAUSES = 'Surv(start, stop, end, censored = "well")'


def test_a_table_by_hand():
    table = sb.landmarks(HISTORY[::-1], CAUSES, [4, 0, 2], groups="id", horizon=3)
    assert table.columns.tolist() == ["id", "landmark", "time", "status", "x"]
    assert table.to_numpy().tolist() == [
        ["a", 0, 3, "(censored)", 1],
        ["a", 2, 3, "relapse", 2],
        ["a", 4, 1, "relapse", 2],
        ["b", 2, 3, "(censored)", 3],
        ["b", 4, 3, "death", 5],
        ["c", 0, 2, "death", 6],
    ]
    fit = sb.KaplanMeier().fit("Surv(time, status) ~ .", table, groups="id")
    assert (fit.design_.causes, fit.design_.variables) == (("death", "relapse"), ["landmark", "x"])
    with pytest.warns(UserWarning, match="Give groups='id'"):
        sb.KaplanMeier().fit("Surv(time, status) ~ x", table)


def test_later_visits_change_no_covariate(pbcseq):
    def make(history):
        return sb.landmarks(history, "Surv(day, stop, status == 2)", [365, 730], groups="id")

    rewritten = pbcseq.assign(bili=pbcseq["bili"].mask(pbcseq["day"] > 730, 0.5))
    pd.testing.assert_frame_equal(make(rewritten), make(pbcseq))


def test_a_landmarks_curve_is_the_whole_curve_given_that_time(pbcseq):
    outcome, new = "Surv(day, stop, factor(status))", pbcseq[:1]
    table = sb.landmarks(pbcseq, outcome, 1000, groups="id")
    whole = sb.KaplanMeier().fit(f"{outcome} ~ 1", pbcseq, groups="id")
    later = sb.KaplanMeier().fit("Surv(time, status) ~ 1", table)
    times = np.array([500, 2000])
    assert_allclose(
        later.predict_incidence(new, times, 2),
        whole.predict_incidence(new, 1000 + times, 2, given=1000),
    )


def test_columns_that_hold_the_outcome_are_left_out(pbcseq):
    last = pbcseq.groupby("id").transform("last")
    history = pbcseq.assign(futime=last["stop"], fate=np.where(last["status"] == 2, "dead", "not"))
    with pytest.warns(UserWarning, match="Left out 'futime', 'fate'"):
        table = sb.landmarks(history, "Surv(day, stop, status == 2)", 0, groups="id")
    assert table.columns[4:].tolist() == ["age", "edema", "bili", "albumin", "protime"]


@pytest.mark.parametrize(
    ("history", "outcome", "times", "message"),
    [
        (HISTORY.drop(3), CAUSES, 1, "subject 'b' leave a gap"),
        (HISTORY, CAUSES, 365, "Nobody is at risk"),
        (HISTORY, 'Surv(stop, end == "death")', 1, r"must be Surv\(start, stop, status\)"),
        (HISTORY.assign(time=0), CAUSES, 1, "own column 'time'"),
    ],
)
def test_what_is_refused(history, outcome, times, message):
    with pytest.raises(ValueError, match=message):
        sb.landmarks(history, outcome, times, groups="id")
