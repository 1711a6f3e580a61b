"""`validate`, and the formulas and fitted models that `compare` is given."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survbag as sb
from tests.validation.test_compare_outcomes import CAUSES, LATE, LATE_CAUSES, PLAIN, TEST, TRAIN

TIMES = [3.0, 6.0]
FIT = sb.Cox(0).fit(PLAIN, TRAIN)
RISKS = 1 - FIT.predict_survival(TEST, TIMES)
ONLY_X = PLAIN.removesuffix(" + z")


def outcome(data):
    return sb.Surv(data["time"], data["end"] != "alive")


def at_times(result, model):
    """Keep the scores that need no more than the risks at the times."""
    scores = result.scores[result.scores["model"] == model].drop(columns="model")
    return scores[~scores["metric"].str.contains("integrated|concordance")].reset_index(drop=True)


@pytest.mark.parametrize("formula", [PLAIN, LATE, CAUSES, LATE_CAUSES])
def test_a_fit_scores_as_its_procedure_does_on_a_test_set(formula):
    train, test = (d.assign(w=1 + d.index % 3, id=d.index // 2) for d in (TRAIN, TEST))
    options = {"times": TIMES, "given": 1, "sample_weight": "w"}
    result = sb.validate(sb.Cox().fit(formula, train, sample_weight="w"), test, **options)
    expected = sb.compare(sb.Cox(), formula, train, test=test, **options)
    assert_frame_equal(result.scores, expected.scores)
    assert_frame_equal(result.differences, expected.differences)


def test_a_saved_model_of_scrambled_outcomes_is_never_refitted(tmp_path):
    scrambled = TRAIN.assign(x=-TRAIN["x"], z=-TRAIN["z"])
    sb.Cox(0).fit(PLAIN, scrambled).save(path := tmp_path / "model")
    scores = sb.validate({"path": path, "text": str(path)}, TEST).scores
    assert_allclose(scores.query("metric == 'concordance'")["estimate"][:2], 1 - FIT.score(TEST))
    foreign = CoxPHSurvivalAnalysis().fit(TRAIN[["x", "z"]], outcome(TRAIN))
    for model in (sb.load(path), path, RISKS, make_pipeline(foreign), (FIT, ONLY_X)):
        with pytest.raises((ValueError, TypeError), match=r"sb\.validate"):
            sb.compare({"m": model}, PLAIN, TEST, test=TEST)


def test_each_model_keeps_its_formula_in_compare():
    folds = {"cv": 3, "repeats": 1, "random_state": 1, "times": TIMES, "censoring": "km"}
    small = sb.Cox(0).fit(ONLY_X, TRAIN)
    by_columns = sb.Cox(0).fit(TRAIN[["x"]], outcome(TRAIN))
    pairs = {"x": (sb.Cox(0), ONLY_X), "both": (sb.Cox(0), PLAIN)}
    results = [
        sb.compare(pairs, ONLY_X, TEST, **folds),
        sb.compare(pairs, TEST, **folds),
        sb.compare({"x": small, "both": FIT}, PLAIN, TEST, **folds),
        sb.compare({"x": by_columns, "both": clone(FIT)}, PLAIN, TEST, **folds),
    ]
    for name, (model, formula) in pairs.items():
        alone = at_times(sb.compare({name: model}, formula, TEST, **folds), name)
        for result in results:
            assert_frame_equal(at_times(result, name), alone)
    external = sb.compare(pairs, TRAIN, test=TEST, times=TIMES)
    assert_frame_equal(
        external.scores, sb.validate({"x": small, "both": FIT}, TEST, times=TIMES).scores
    )


def test_models_of_different_outcomes_are_refused():
    relapse = 'Surv(time, end == "relapse") ~ x'
    with pytest.raises(ValueError, match=r"'b' is for .*relapse.*not the scored outcome"):
        sb.compare({"a": sb.Cox(), "b": (sb.Cox(), relapse)}, PLAIN, TRAIN)
    with pytest.raises(ValueError, match="not the scored outcome"):
        sb.validate({"a": FIT, "b": sb.Cox().fit(relapse, TRAIN)}, TEST)


@pytest.mark.parametrize("formula", [PLAIN, LATE_CAUSES])
def test_tables_score_as_the_fit_that_made_them(formula):
    fit, causes = sb.Cox().fit(formula, TRAIN), ["death", "relapse"] * (formula != PLAIN)
    tables = {cause: fit.predict_incidence(TEST, TIMES, cause) for cause in causes or [1]}
    unlabelled = {cause: table.to_numpy()[:, ::-1] for cause, table in tables.items()}
    cohort = TEST.assign(n=TEST.index % 3, time=TEST["time"].where(TEST.index % 7 > 0))
    options = {"times": TIMES[::-1], "counts": "n", "na_action": "omit"}
    expected = at_times(sb.validate(fit, cohort, **options), "Cox")
    result = sb.validate({"a": tables, "b": unlabelled}, formula, cohort, **options)
    for name in "ab":
        assert_frame_equal(at_times(result, name), expected)
    assert "integrated_brier" not in result.scores.query("model == 'a'")["metric"].tolist()


def test_a_table_names_its_times_and_needs_only_an_outcome():
    result = sb.validate(RISKS, outcome(TEST))
    assert result.times.tolist() == TIMES
    assert_frame_equal(
        at_times(result, "Predicted"), at_times(sb.validate(FIT, TEST, times=TIMES), "Cox")
    )


def test_counts_are_repeated_rows():
    table = TEST.assign(n=1 + TEST.index % 2)
    rows = table.loc[table.index.repeat(table["n"])].assign(n=1)
    counted, repeated = (sb.validate(FIT, data, counts="n", times=6) for data in (table, rows))
    assert_frame_equal(counted.scores, repeated.scores)
    assert counted.predictions.index.equals(TEST.index)


def test_other_packages_fits_get_the_columns_that_they_know():
    def code(data):
        return data.assign(armb=1.0 * (data["z"] > 0), arm=np.where(data["z"] > 0, "b", "a"))

    columns, y, test = ["armb", "x"], outcome(TRAIN), code(TEST)
    X = code(TRAIN)[columns]
    pipeline = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()).fit(X, y)
    curves = pipeline.predict_survival_function(test[columns])
    risks = 1 - np.array([curve(TIMES) for curve in curves])
    nameless = CoxPHSurvivalAnalysis().fit(X.to_numpy(), y)
    formula, options = PLAIN.replace("x + z", "arm + x"), {"times": TIMES, "censoring": "km"}
    expected = at_times(sb.validate({"m": risks}, formula, test, **options), "m")
    for model, *data in [
        (pipeline, PLAIN, test),
        (pipeline, formula, test.drop(columns="armb")),
        (pipeline, test[columns[::-1]], outcome(test)),
        (nameless, test[columns].to_numpy(), outcome(test)),
        (nameless, formula, test),
    ]:
        found = at_times(sb.validate({"m": model}, *data, **options), "m")
        assert_frame_equal(found, expected, atol=1e-6)
    with pytest.raises(ValueError, match="'armb', which the data lack"):
        sb.validate(pipeline, PLAIN, TEST)
    with pytest.raises(ValueError, match="table of its predicted incidences"):
        sb.validate(pipeline, CAUSES, test)


class ByStratum:
    """A fit in lifelines' manner: curves are columns, and not in the rows' order."""

    fit = None

    def __init__(self):
        self.params_ = FIT.coef_

    def predict_survival_function(self, X, times):
        return FIT.predict_survival(X, times).T.iloc[:, ::-1]


def test_lifelines_curves_are_read_by_their_labels():
    result = sb.validate({"theirs": ByStratum(), "ours": FIT}, TEST, times=TIMES)
    assert_allclose(result.differences.query("reference == 'ours'")["estimate"][:10], 0, atol=1e-12)


def test_a_cohort_may_lack_a_cause():
    fit, cohort = sb.Cox().fit(CAUSES, TRAIN), TEST[TEST["end"] != "death"]
    for data in ([cohort], [CAUSES, cohort]):
        result = sb.validate(fit, *data, cause="relapse", times=6)
        assert_allclose(result.predictions["risk"], fit.predict_incidence(cohort, 6, "relapse")[6])


def test_a_predictor_that_is_always_missing_is_named_and_counted():
    cohort = TEST.assign(z=np.nan, x=TEST["x"].mask(np.arange(len(TEST)) < 7))
    for call in (
        lambda: sb.validate(FIT, cohort),
        lambda: sb.compare(sb.Cox(), PLAIN, TRAIN, test=cohort),
    ):
        with pytest.warns(UserWarning, match="^'z' is missing in every new row"):
            assert f"z in {len(TEST)} rows, x in 7 rows" in str(call())
    assert "z in" not in str(sb.validate(sb.Cox().fit(ONLY_X, TRAIN), cohort))


@pytest.mark.parametrize("method", ["predict", "predict_survival", "score", "recalibrate"])
def test_a_fit_itself_names_a_predictor_that_a_cohort_has_lost(method):
    with pytest.warns(UserWarning, match="^'z' is missing in every new row") as caught:
        getattr(FIT, method)(TEST[:30].assign(z=np.nan))
    assert caught[0].filename == __file__


def test_a_few_patients_or_a_column_that_was_always_empty_are_no_loss():
    FIT.predict(TEST[:3].assign(z=np.nan))
    fit = sb.Cox().fit(PLAIN, TRAIN.assign(z=np.nan))
    fit.predict(TEST.assign(z=np.nan))
    assert "Missing" not in str(sb.validate(fit, TEST.assign(z=np.nan)))


def test_the_training_rows_and_reversed_tables_are_noticed():
    assert "seem to be the training rows" in str(sb.validate(FIT, TRAIN))
    assert "training rows" not in str(sb.validate(FIT, TEST))
    with pytest.warns(UserWarning, match="'s' ranks the patients backwards"):
        sb.validate({"s": 1 - RISKS[6].to_numpy()}, PLAIN, TEST, times=6)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (sb.Cox(), [PLAIN, TEST], {}, "is not fitted"),
        (sb.DSARegressor, [PLAIN, TEST], {}, "is not fitted"),
        (sb.Cox().fit(PLAIN, TRAIN[TRAIN["time"] < 5]), [TEST], {"times": 6}, "'Cox' ended at"),
        (FIT, [TEST.drop(columns="z")], {}, "no column 'z'"),
        (FIT, [TEST], {"by": "x"}, "pd.cut"),
        (FIT, [TEST], {"by": [1, 2]}, "a label for each"),
        (RISKS, [TEST], {}, "Give a formula"),
        (RISKS[6], [PLAIN, TEST], {}, "Give times="),
        (RISKS, [PLAIN, TEST], {"times": 4}, "columns are for the times 3, 6"),
        (RISKS[1:], [PLAIN, TEST], {}, "a row for each row"),
        (RISKS[::-1], [PLAIN, TEST], {}, "different orders"),
        (RISKS.rename(lambda row: row + 1), [PLAIN, TEST], {}, "other row labels"),
        (100 * RISKS, [PLAIN, TEST], {}, "not percentages"),
        (RISKS.mask(TEST["x"] > 2), [PLAIN, TEST], {}, "is missing in"),
        (FIT.predict_survival(TEST, 6), [PLAIN, TEST], {}, "1 - survival"),
        (RISKS, [CAUSES, TEST], {}, "Say which with cause="),
        ({"m": pd.Series(["high"] * len(TEST))}, [PLAIN, TEST], {"times": 6}, "Expected a fitted"),
    ],
)
def test_bad_input_is_explained(model, data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sb.validate(model, *data, **options)
