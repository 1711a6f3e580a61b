"""The R package: R CMD check, which runs its own tests, and agreement with Python."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import survbag as sb

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.r
# What --as-cran would ask the internet, and its limit on the time of an example that starts Python.
OFFLINE = {
    "_R_CHECK_CRAN_INCOMING_REMOTE_": "false",
    "_R_CHECK_SYSTEM_CLOCK_": "false",
    "_R_CHECK_EXAMPLE_TIMING_THRESHOLD_": "600",
}


def run(*command, folder, **variables):
    variables |= {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    result = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def r_blocks():
    """Every block of R in the manual. The vignettes' pages show code that their own test runs."""
    for page in [*sorted((ROOT / "docs").glob("*.md")), ROOT / "README.md"]:
        yield from re.findall(r"^```r\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def test_r_cmd_check_is_clean(tmp_path):
    run("R", "CMD", "build", ROOT / "r/survbag", folder=tmp_path)
    (archive,) = tmp_path.glob("survbag_*.tar.gz")
    # An empty repository of its own keeps the check from asking CRAN for its list of packages.
    (tmp_path / "src/contrib").mkdir(parents=True)
    (tmp_path / "src/contrib/PACKAGES").touch()
    (profile := tmp_path / "profile.R").write_text(f'options(repos = "{tmp_path.as_uri()}")')
    # Building has just run the vignette, and the manual would need LaTeX.
    check = ("R", "CMD", "check", "--as-cran", "--no-manual", "--no-vignettes", archive)
    report = run(*check, folder=tmp_path, R_PROFILE_USER=str(profile), **OFFLINE)
    assert "Status: OK" in report, report
    tests = (tmp_path / "survbag.Rcheck/tests/testthat.Rout").read_text()
    assert re.search(r"FAIL 0 \| WARN 0 \| SKIP 0 \| PASS [1-9]", tests), tests


def test_r_gives_pythons_fit_shares_its_file_and_runs_the_manual(tmp_path):
    """All in one R process, since starting R and Python costs more than the fits."""
    data = sb.datasets.load_dlbcl()[["time", "status", "W1", "W2", "W3"]].round(3)
    data.loc[::9, "W2"] = np.nan
    data["site"] = np.resize(["a", "b", "c"], len(data))
    data.to_csv(tmp_path / "data.csv", index=False)
    options = {"maxsize": 3, "n_estimators": 5, "random_state": 7}
    dsa = sb.SurvivalDSA(censoring=sb.CoxCensoring("~ W1 + strata(site)"), **options)
    dsa.fit("Surv(time, status) ~ .", data).save(tmp_path / "python.survbag")
    trees = sb.BaggedSurvivalTrees(n_estimators=10, random_state=7)
    trees.fit("Surv(time, status) ~ .", data)
    hazard = sb.HazardDSA(maxsize=2, n_estimators=3, cv=2, random_state=7)
    hazard.fit("Surv(time, status) ~ .", data)
    scores = sb.compare(sb.Cox(), "Surv(time, status) ~ .", data, repeats=1, random_state=7).scores

    fit_in_r = """
        library(survbag)
        data <- read.csv("data.csv", stringsAsFactors = TRUE)
        dsa <- survival_dsa(Surv(time, status) ~ ., data, maxsize = 3, n_estimators = 5,
          censoring = cox_censoring(~ W1 + strata(site)), random_state = 7)
        trees <- bagged_survival_trees(Surv(time, status) ~ ., data, n_estimators = 10,
          random_state = 7)
        hazard <- hazard_dsa(Surv(time, status) ~ ., data, maxsize = 2, n_estimators = 3, cv = 2,
          random_state = 7)
        result <- compare_models(ridge_cox(), Surv(time, status) ~ ., data, repeats = 1,
          random_state = 7)
        save_survbag(dsa, "r.survbag")
        score <- as_r_function(load_survbag("python.survbag"))
        dump("score", "exported.R", control = "exact")
        jsonlite::write_json(list(coef = coef(dsa), trees = predict(trees, data),
          hazard = predict(hazard, data), lower = result$scores$lower), "fit.json", digits = NA,
          na = "null")
    """
    (tmp_path / "fit.R").write_text("\n".join(["options(warn = 2)", fit_in_r, *r_blocks()]))
    install = ("R", "CMD", "INSTALL", "--no-docs", "--no-test-load", "--no-byte-compile")
    run(*install, "-l", tmp_path, ROOT / "r/survbag", folder=tmp_path)
    assert "Brier" in run("Rscript", "fit.R", folder=tmp_path, R_LIBS=str(tmp_path))
    from_r = json.loads((tmp_path / "fit.json").read_text())
    np.testing.assert_allclose(from_r["coef"], dsa.coef_, rtol=1e-10)
    np.testing.assert_allclose(from_r["trees"], trees.predict(data), rtol=1e-10)
    np.testing.assert_allclose(from_r["hazard"], hazard.predict(data), rtol=1e-10)
    np.testing.assert_allclose(np.array(from_r["lower"], float), scores["lower"], rtol=1e-10)
    np.testing.assert_allclose(sb.load(tmp_path / "r.survbag").predict(data), dsa.predict(data))

    base_r = 'source("exported.R"); cat(sprintf("%.17g", score(utils::read.csv("data.csv"))))'
    printed = run("Rscript", "--vanilla", "--default-packages=NULL", "-e", base_r, folder=tmp_path)
    np.testing.assert_allclose(np.array(printed.split(), float), dsa.predict_response(data))
