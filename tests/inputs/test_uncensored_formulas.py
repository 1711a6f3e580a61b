"""What users of R's DSA and glm write: forced terms, factors as outcomes, scores by formula."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb
from survbag.inputs.dsa_arguments import read_forced
from survbag.inputs.labelled import read_regression


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "b", "ER+"])
    frame["g"] = np.resize(["p", "q", "r"], 80)
    frame["y"] = np.exp(frame.a + rng.normal(size=80))
    frame["ill"] = np.where(frame.y > 1, "case", "healthy")
    return frame


@pytest.mark.parametrize(
    ("written", "listed"),
    [
        ("a + g", ["a", "g"]),
        ("~ a + g", ["a", "g"]),
        ("a*b + b^2", ["a*b", "b^2"]),
        ("~ a*g + I(b^2)", ["a", "g", "b^2", "a*g"]),
        ("a + `ER+` + I(a + b)", ["a", "ER+", "I(a + b)"]),
        ("ER+*a", ["a*ER+"]),
        ("~ 1", []),
    ],
)
def test_forced_terms_as_a_sum_or_a_formula(data, written, listed):
    design = read_regression("y ~ a + b + `ER+` + g + I(a + b)", data).design
    assert read_forced(written, design) == read_forced(listed, design)


@pytest.mark.parametrize(("force", "message"), [("y ~ a", "no left side"), ("a + z", "names 'z'")])
def test_wrong_forced_terms_are_named(data, force, message):
    with pytest.raises(ValueError, match=message):
        sb.DSARegressor(force=force).fit("y ~ a + b", data)


def test_a_regressor_scores_by_its_formula(data):
    fit = sb.DSARegressor(maxsize=1, force="a").fit("log(y) ~ a", data)
    expected = np.corrcoef(np.log(data.y), data.a)[0, 1] ** 2
    assert fit.score(data) == pytest.approx(expected)
    assert fit.score(data[["a"]], np.log(data.y)) == pytest.approx(expected)
    first = np.arange(80) < 30
    assert fit.score(data, sample_weight=first) == pytest.approx(fit.score(data[first]))


def test_a_classifier_scores_rows_or_trials_by_its_formula(data):
    fit = sb.DSAClassifier(maxsize=1, force="a").fit("ill ~ a", data)
    right = fit.predict(data) == data.ill
    assert fit.score(data) == fit.score(data, data.ill) == right.mean()
    assert fit.score(data[data.y > 1]) == right[data.y > 1].mean()
    counts = pd.DataFrame({"x": [0, 1] * 5, "yes": [1, 6] * 5, "no": [3, 0] * 5})
    fit.set_params(force="x").fit("cbind(yes, no) ~ x", counts)
    assert fit.score(counts) == pytest.approx(9 / 10)


def test_a_formulas_factor_keeps_its_reference_level(data):
    model = sb.DSAClassifier(maxsize=1, force="a")
    declared = data.assign(ill=pd.Categorical(data.ill, ["healthy", "case"]))
    slope = model.fit("ill ~ a", declared).coef_["a"]
    assert slope > 0
    assert model.levels_.tolist() == ["healthy", "case"]
    assert "of 'case' against 'healthy'" in model.summary()
    predicted = model.predict(data)
    assert model.fit(declared[["a"]], declared.ill).coef_["a"] == pytest.approx(-slope)
    assert model.levels_.tolist() == ["case", "healthy"]
    assert (model.predict(data) == predicted).all()


def test_labels_of_another_kind_are_not_scored_as_all_wrong(data):
    fit = sb.DSAClassifier(maxsize=1).fit("ill ~ a", data)
    with pytest.raises(ValueError, match="classes are 'case', 'healthy'"):
        fit.score(data, data.y > 1)


def test_the_formula_of_an_old_dsa_script_is_warned_of(data):
    with pytest.warns(UserWarning, match=r"write ~ \. instead"):
        sb.DSARegressor().fit("y ~ 1", data)


def test_misplaced_formulas_and_dollars_are_explained(data):
    with pytest.raises(TypeError, match="formula first"):
        sb.DSARegressor().fit(data, "y ~ a")
    with pytest.raises(ValueError, match=r"not df\$age"):
        sb.DSARegressor().fit("data$y ~ a", data)
