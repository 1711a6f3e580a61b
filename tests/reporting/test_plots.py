"""Each plot says what it shows, and where the data lie."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from tests.explaining.cases import DATA, fitted


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def ticks(ax):
    return [segment[0, 0] for segment in ax.collections[-1].get_segments()]


@pytest.mark.parametrize(
    ("name", "options", "measure", "lines"),
    [
        ("cox", {}, "log hazard ratio", ""),
        ("dsa", {}, "of the prediction", "resamples"),
        ("trees", {}, "gain", "trees"),
        ("stack", {}, "over the models", ""),
        ("cox of causes", {}, "over the causes", ""),
        ("hazard of causes", {"cause": "death"}, "for death", "resamples"),
    ],
)
def test_an_importance_names_its_measure_and_its_lines(name, options, measure, lines):
    ax = fitted(name).plot_importance(**options)
    assert measure in ax.get_xlabel()
    assert ax.get_title("right").split()[-1:] == lines.split()


def test_a_loaded_models_curves_mark_the_deciles(tmp_path):
    fitted("hazard").save(tmp_path / "model")
    fit = sb.load(tmp_path / "model")
    number, binary = fit.plot_importance_curves(["age", "male"]).axes
    for ax in (number, fit.plot_hazard_ratios("age").axes[0]):
        below = [(DATA["age"].dropna() < tick).mean() for tick in ticks(ax)]
        assert_allclose(below, np.arange(1, 10) / 10, atol=0.01)
    assert binary.lines[1].get_linestyle() == "None"
    assert [label.get_text() for label in binary.get_xticklabels()] == ["0", "1"]


def test_partial_dependence_has_a_rug_or_points():
    ax = fitted("cox").plot_partial_dependence(DATA, "marker", times=2)
    assert_allclose(ticks(ax), np.sort(DATA["marker"]))
    assert ax.get_xlim()[1] < 20  # the outlier does not squeeze the curve
    assert ax.get_ylabel() == "Mean predicted survival at time 2"
    assert fitted("cox").plot_partial_dependence(DATA, "male").lines[0].get_linestyle() == "None"


def test_a_band_says_what_it_is():
    assert "approximate 80%" in fitted("trees").plot_survival_band(DATA[:2], 0.8).get_title("right")
    plain = fitted("stack").estimators_["trees"]
    assert "90% of single trees" in plain.plot_survival_band(DATA[:2]).get_title("right")
