from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import survbag as sb
from survbag.censoring import bridge
from survbag.inputs.labelled import read_survival
from survbag.parallel import spread

FORMULA = "Surv(time, status) ~ age + marker + centre"


def test_without_r(run_python):
    printed = run_python("""
        import sys, warnings
        import survbag as sb
        from survbag.censoring.models import censoring_model

        y = sb.Surv([1, 2, 3], [1, 0, 1])
        sb.ipcw(y), sb.CoxCensoring(), sb.HareCensoring()
        assert "rpy2" not in sys.modules
        sys.modules["rpy2"] = None
        for name in ("cox", "hare"):
            try:
                sb.ipcw(y, censoring=name)
            except ImportError as error:
                print("conda install" in str(error))
        with warnings.catch_warnings(record=True) as caught:
            print(sb.ipcw(y, censoring="auto").tolist(), len(caught))
            print(censoring_model("auto").describe())
    """)
    assert printed.splitlines() == [
        "True",
        "True",
        "[1.0, 0.0, 2.0] 1",
        'Kaplan-Meier ("auto" would have used hare, but R was not available)',
    ]


@pytest.mark.r
def test_auto_is_hare_where_r_is_present(cohort):
    assert_array_equal(*(sb.ipcw(FORMULA, cohort, censoring=name) for name in ("auto", "hare")))


@pytest.fixture(params=["threading", "loky", "dask"])
def backend(request):
    if request.param == "dask":
        from distributed import Client

        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
        with Client(n_workers=1, threads_per_worker=2, **options), joblib.parallel_config("dask"):
            yield
    else:
        with joblib.parallel_config(request.param):
            yield


@pytest.mark.r
@pytest.mark.usefixtures("backend")
def test_workers_give_the_serial_result(cohort):
    def fit(bounds, seed):
        weights = np.random.default_rng(seed).poisson(1.0, 150).astype(float)
        return [bound.fit(weights).before(np.arange(150), np.array([[2.0]])) for bound in bounds]

    sample = read_survival(FORMULA, cohort)
    bounds = [model.bind(sample) for model in (sb.CoxCensoring(), sb.HareCensoring())]
    expected = [fit(bounds, seed) for seed in range(4)]
    assert_array_equal(list(spread(fit, bounds, range(4), n_jobs=2)), expected)


@pytest.mark.r
def test_ctrl_c_gets_through_every_time(run_python):
    printed = run_python("""
        import os, signal, threading
        import numpy as np
        import survbag as sb
        from survbag.inputs.labelled import read_survival

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sample = read_survival("Surv(time, status) ~ W1 + W2 + W3", sb.datasets.load_dlbcl())
        endless = sb.CustomCensoring("function(...) for (i in 1:1e9) sqrt(i)")
        for model in (sb.HareCensoring(), sb.CoxCensoring(), endless):
            bound, stopped = model.bind(sample), 0
            for delay in np.linspace(0.01, 0.08, 10):
                try:
                    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
                    for _ in range(2000):
                        bound.fit(sample.weight)
                except KeyboardInterrupt:
                    stopped += 1
            print(stopped)
        print(type(sb.CoxCensoring().bind(sample).fit(sample.weight)).__name__)
    """)
    assert printed.split() == ["10", "10", "10", "CoxSurvival"]


@pytest.mark.r
@pytest.mark.filterwarnings("ignore:Censoring model")
def test_cox_and_hare_remove_the_bias_that_kaplan_meier_leaves():
    rng = np.random.default_rng(0)
    means = {"truth": [], "km": [], "cox": [], "hare": []}
    for _ in range(8):
        x = rng.uniform(-1, 1, 800)
        death, exit = rng.exponential(np.exp(1.5 * x)), rng.exponential(2.5 * np.exp(-1.5 * x))
        data = pd.DataFrame({"x": x, "t": np.minimum(death, exit), "d": death <= exit})
        means["truth"].append(np.minimum(death, 1.5).mean())
        for name in ("km", "cox", "hare"):
            weights = sb.ipcw("Surv(t, d) ~ x", data, censoring=name, horizon=1.5)
            means[name].append(np.average(np.minimum(data.t, 1.5), weights=weights))
    bias = {name: np.mean(values) - np.mean(means["truth"]) for name, values in means.items()}
    assert bias["km"] < -0.04
    assert abs(bias["cox"]) < 0.012
    assert abs(bias["hare"]) < 0.012


def test_windows_is_interrupted_through_its_own_flag(monkeypatch):
    for system, flag in [("nt", "UserBreak"), ("posix", "R_interrupts_pending")]:
        session = object.__new__(bridge._Session)
        session.library = SimpleNamespace()
        monkeypatch.setattr(bridge, "os", SimpleNamespace(name=system))
        session._hold_interrupt()
        assert vars(session.library) == {flag: 1}
