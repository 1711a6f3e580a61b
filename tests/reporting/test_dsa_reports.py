import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import survbag as sb


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def years():
    data = pd.DataFrame({"year": np.arange(1970.0, 2010), "noise": np.arange(40) % 3})
    data["y"] = (data.year - 1987.3) ** 2 / 7
    return data, sb.DSARegressor(2, force="year + year^2").fit("y ~ .", data)


def test_the_printed_equation_gives_the_predictions(years):
    data, fit = years
    lines = fit.summary().split("Coefficients:\n")[1].splitlines()[:3]
    printed = [float(line.split()[-1]) for line in lines]
    np.testing.assert_allclose(np.polyval(printed[::-1], data.year), data.y, atol=0.5)


def test_one_term_is_singular(years):
    summary = sb.DSARegressor(1, force="year").fit("y ~ .", years[0]).summary()
    assert "up to 1 term," in summary
    assert " 1 term\n" in summary


def test_variables_that_the_model_lacks_get_no_curve(years):
    panels = years[1].plot_importance_curves().axes
    assert [panel.get_xlabel() for panel in panels] == ["year"]


def test_a_fit_draws_its_censoring_weights():
    data, formula = sb.datasets.load_dlbcl(), "Surv(time, status) ~ W1"
    fit = sb.SurvivalDSA(1, bootstrap=None, horizon=5).fit(formula, data)
    figures = fit.plot_censoring(), sb.censoring_diagnostics(formula, data, horizon=5).plot()
    ours, expected = ([bar.get_height() for bar in each.axes[1].patches] for each in figures)
    assert ours == expected != []
    with pytest.raises(ValueError, match="no censoring model"):
        fit.fit(formula, data, censoring_weights=data.status).plot_censoring()
