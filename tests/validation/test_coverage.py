import survbag as sb
from benchmarks.coverage import Scenario, coverage, study


def test_intervals_cover_where_training_matters_most():
    """With no signal, intervals that ignore training are too narrow."""
    results = study({"cox": sb.Cox(0)}, Scenario(60, 0.0, repeats=2), 120, fitted_model=False)
    covered = coverage(results, "procedure")["cox"]
    assert covered[["concordance", "uno_concordance", "auc", "integrated_brier"]].min() >= 0.9
    # Coverage must not come from needless width.
    concordance = results.xs("concordance", level="metric")
    assert concordance["se"].mean() < 1.4 * concordance["estimate"].std()
