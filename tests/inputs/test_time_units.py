"""Times asked in years of data in days, and the reverse."""

import pandas as pd
import pytest

import survbag as sb

FORMULA = "Surv(days, dead) ~ x"
DATA = pd.DataFrame({"days": range(100, 2100, 100), "dead": [1, 0] * 10, "x": [1, 2, 3, 4] * 5})


def test_a_horizon_before_every_event_is_refused():
    with pytest.raises(ValueError, match="No event precedes horizon=5: the first is at 100"):
        sb.SurvivalDSA(horizon=5).fit(FORMULA, DATA)
    with pytest.raises(ValueError, match="times ends at 5, before the first event, at 100"):
        sb.compare(sb.Cox(), FORMULA, DATA, times=[3, 5])


def test_a_horizon_past_follow_up_is_warned_of_unless_all_have_died():
    model = sb.SurvivalDSA(1, horizon=9000, bootstrap=None)
    with pytest.warns(UserWarning, match="Follow-up ends at 2000"):
        model.fit(FORMULA, DATA)
    model.fit(FORMULA, DATA[:-1])
