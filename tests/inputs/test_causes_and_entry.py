"""Reading competing risks, delayed entry and (start, stop] rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import survbag as sb
from survbag.inputs.followup import read_outcome
from survbag.inputs.labelled import read_new_survival, read_survival
from survbag.inputs.status import find_cause

WORDS = ["relapse", "well", "death", "well", "relapse"]
DATA = pd.DataFrame(
    {
        "entry": [0, 1, 0, 2, 3],
        "time": [2, 4, 6, 8, 9],
        "code": [1, 0, 2, 0, 1],
        "words": WORDS,
        "declared": pd.Categorical.from_codes([1, 0, 2, 0, 1], ["censored", "relapse", "death"]),
        "x": [5, 3, 1, 4, 2],
    }
)
HISTORY = pd.DataFrame(
    {
        "id": list("aabbbc"),
        "start": [0, 2, 1, 3, 4, 0],
        "stop": [2, 5, 3, 4, 7, 6],
        "status": [0, 1, 0, 0, 0, 1],
        "x": [1, 2, np.nan, np.nan, 3, 3],
    }
)
EPISODES = "Surv(start, stop, status) ~ ."


def labels(outcome):
    return [("", *outcome.causes)[code] for code in outcome.cause]


@pytest.mark.parametrize("entry", ["", "entry, "])
@pytest.mark.parametrize(
    "status",
    [
        'words, censored = "well"',
        "declared",
        "factor(declared)",
        'relevel(factor(words), "well")',
        'factor(code, 0:2, c("well", "relapse", "death"))',
    ],
)
def test_ways_to_declare_causes(entry, status):
    sample = read_survival(f"Surv({entry}time, {status}) ~ x", DATA)
    expected = [word.replace("well", "") for word in WORDS]
    assert labels(sample.outcome) == expected
    assert sample.design.causes == sample.outcome.causes
    assert_array_equal(sample.outcome.start, DATA.entry if entry else 0)
    # Rows that lack the first cause keep the fitted codes.
    new = read_new_survival(sample.design, DATA[1:3])
    assert (labels(new.outcome), new.outcome.causes) == (expected[1:3], sample.design.causes)


def test_an_array_keeps_its_entry_and_causes():
    y = sb.Surv(DATA.time, DATA.words, entry=DATA.entry, censored="well")
    part = read_outcome(pickle.loads(pickle.dumps(np.concatenate([y[2:3], y[4:]]))))
    assert (labels(part), part.entry.tolist()) == (["death", "relapse"], [0, 3])
    assert part.of_cause(2).event.tolist() == [False, True]
    assert_array_equal(
        sb.Surv([1, 2], event=[0, 1]), sb.Surv([1, 2], [0, 1], entry=[0, 0])[["event", "time"]]
    )
    design = read_survival("Surv(time, declared) ~ x", DATA).design
    assert read_new_survival(design, DATA[["x"]], y).outcome.cause.tolist() == [1, 0, 2, 0, 1]
    with pytest.raises(ValueError, match=r"fitted to the competing risks .* one kind of event"):
        read_new_survival(design, "Surv(time, code == 1) ~ x", DATA)


def test_one_cause_and_no_late_entry_are_the_plain_outcome():
    y = read_survival('Surv(0, time, words, censored = c("well", "death")) ~ x', DATA).outcome
    assert (y.entry, y.causes, y.cause.tolist()) == (None, (), [True, False, False, False, True])


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("time, code", r"0, 1, 2, .* Surv\(time, code, censored = 0\).* factor\(code\)"),
        ("time, words", r"Surv\(time, words, censored = "),
        ("time, factor(words)", "'death', would be taken as censoring"),
        ('time, words, censored = "alive"', "censored names 'alive', but"),
        ("time, entry, code > 0", "at or after the exit 'entry' in 5 rows"),
        ("entry - 1, time, code > 0", "entry 'entry - 1' is negative"),
        ('entry, time, code, type = "interval"', "interval censoring"),
    ],
)
def test_outcomes_that_are_refused(left, message):
    with pytest.raises(ValueError, match=message):
        read_survival(f"Surv({left}) ~ x", DATA)


def test_doubtful_codings_are_pointed_out():
    with pytest.warns(UserWarning, match="1, is taken as censoring"):
        read_survival("Surv(time, factor(code + 1)) ~ x", DATA)
    with pytest.warns(UserWarning, match="'alive' is taken as an event"):
        sb.Surv([1, 2, 3], ["alive", "lost", "dead"], censored="lost")


def test_finding_a_cause():
    assert [find_cause(("pcm", "death"), cause) for cause in ("pcm", "death", 2)] == [1, 2, 2]
    assert [find_cause(("2", "3"), cause) for cause in (2, "3", 3.0)] == [1, 2, 2]
    assert find_cause((), None) == 1
    for causes, cause in ((("2", "3"), 1), (("a", "b"), None), (("a", "b"), 3), ((), "a")):
        with pytest.raises(ValueError, match="cause"):
            find_cause(causes, cause)


def test_rows_that_change_nothing_are_joined():
    sample = read_survival(EPISODES, HISTORY[::-1], groups="id")
    assert sample.outcome.columns().tolist() == [
        [6, 1, 0],
        [7, 0, 4],
        [4, 0, 1],
        [5, 1, 2],
        [2, 0, 0],
    ]
    assert sample.has_episodes
    assert sample.weights.patient is None
    assert len(read_survival(EPISODES, HISTORY, np.arange(1, 7) / 7, "id")) == 6
    whole = read_survival("Surv(start, stop, status) ~ cluster(id)", HISTORY)
    assert whole.outcome.columns().tolist() == [[5, 1, 0], [7, 0, 1], [6, 1, 0]]
    assert not whole.take(np.array([0, 0, 1])).has_episodes


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("stop", 4.5, "rows of subject 'b' overlap"),
        ("stop", 3.5, "rows of subject 'b' leave a gap"),
        ("stop", 3, "at or after the exit 'stop' in row 3, of subject 'b'"),
        ("status", 1, "rows of subject 'b' go on after an event"),
    ],
)
def test_faults_name_the_subject(column, value, message):
    data = HISTORY.assign(**{column: HISTORY[column].mask(HISTORY.index == 3, value)})
    with pytest.raises(ValueError, match=message):
        read_survival(EPISODES, data, groups="id")


def test_episodes_without_groups_are_pointed_out():
    data = pd.DataFrame({"start": [0, 1] * 6, "stop": [1, 2] * 6, "status": [0, 1] * 6})
    with pytest.warns(UserWarning, match="6 rows start where the row above stopped"):
        read_survival(EPISODES, data)


@pytest.mark.parametrize("left", ["entry, time, code > 0", "time, declared"])
def test_survival_dsa_names_the_model_to_use(left):
    with pytest.raises(ValueError, match=r"SurvivalDSA cannot use .* HazardDSA"):
        sb.SurvivalDSA().fit(f"Surv({left}) ~ x", DATA)
