import io
import os
import signal
import sys
import textwrap
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_client
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from threadpoolctl import threadpool_info, threadpool_limits

import survbag as sb
from survbag import parallel
from survbag.parallel import on_calling_thread, spread

FORMULA = "Surv(time, status) ~ W1 + W2 + W3 + W35 + W46"


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def inner_threads(*_):
    inner = set(spread(lambda *_: threading.get_ident(), None, range(8), n_jobs=2))
    return inner == {threading.get_ident()}


def test_results_come_in_order_and_errors_reach_the_caller():
    assert list(spread(pow, 2, range(20), n_jobs=2)) == [2**i for i in range(20)]
    with pytest.raises(ZeroDivisionError):
        list(spread(divmod, 1, [1, 0, 2], n_jobs=2))


def test_blas_is_limited_inside_and_restored_after():
    with threadpool_limits(2, "blas"):
        assert list(spread(blas_threads, None, range(2), n_jobs=2)) == [{1}, {1}]
        assert blas_threads() == {2}


def test_loops_do_not_nest():
    assert not inner_threads()
    assert all(spread(inner_threads, None, range(3), n_jobs=2))
    assert all(joblib.Parallel(2, prefer="threads")(joblib.delayed(inner_threads)() for _ in "ab"))


def test_requests_run_on_the_calling_thread():
    threads = spread(lambda *_: on_calling_thread(threading.get_ident), None, range(9), n_jobs=2)
    assert set(threads) == {threading.get_ident()}


def test_ctrl_c_does_not_wait_for_running_tasks_and_starts_no_more():
    release, started, finished = threading.Event(), [], []

    def work(_, task):
        started.append(task)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)
        finished.append(task)

    with pytest.raises(KeyboardInterrupt):
        list(spread(work, None, range(50), n_jobs=1))
    assert (started, finished) == ([0], [])
    release.set()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "shown"), [(Terminal(), True), (io.StringIO(), False)])
def test_long_work_shows_a_progress_bar_in_a_terminal_but_not_in_a_log(monkeypatch, stream, shown):
    bar = parallel.tqdm
    monkeypatch.setattr(parallel, "tqdm", lambda *args, delay, **options: bar(*args, **options))
    monkeypatch.setattr(sys, "stderr", stream)
    sb.SurvivalDSA(2, n_estimators=2).fit(FORMULA, sb.datasets.load_dlbcl())
    assert ("Cross-validating" in stream.getvalue()) == shown


def test_a_notebook_shows_progress_bars():
    code = """
    from survbag import parallel
    bar = parallel.tqdm
    parallel.tqdm = lambda *args, delay, **options: bar(*args, **options)
    list(parallel.spread(pow, 2, range(3), n_jobs=1, label="Working"))
    """
    notebook = new_notebook(cells=[new_code_cell(textwrap.dedent(code))])
    NotebookClient(notebook).execute()
    assert "Working" in str(notebook.cells[0].outputs)


def test_work_runs_without_a_standard_error(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert list(spread(pow, 2, [3], n_jobs=1, label="Working")) == [8]


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}])
@pytest.mark.parametrize(("configured", "given", "used"), [(1, None, 1), (3, None, 3), (1, 2, 2)])
def test_joblibs_number_of_workers_is_the_default(backend, configured, given, used):
    together = threading.Barrier(used, timeout=30)

    def work(*_):
        together.wait()
        time.sleep(0.01)
        return threading.get_ident()

    with joblib.parallel_config(n_jobs=configured, **backend):
        assert len(set(spread(work, None, range(6), n_jobs=given))) == used


# Python warns of any fork in a process that has threads, such as those of other tests.
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_multiprocessing_backend_gives_the_same_numbers():
    model, data = sb.BaggedSurvivalTrees(120, random_state=1), sb.datasets.load_dlbcl()
    here = model.fit(FORMULA, data).predict(data)
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert list(spread(pow, 2, range(40), n_jobs=None)) == [2**i for i in range(40)]
        assert np.array_equal(model.fit(FORMULA, data).predict(data), here)


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as local, Client(local) as client:
        yield client


class Parcel:
    """Leaves a line in a file for each process that receives it."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with Path(self.log).open("a") as file:
            print(os.getpid(), file=file)


def test_each_dask_worker_receives_the_data_once(cluster, tmp_path):
    log = tmp_path / "arrivals"
    with joblib.parallel_config(backend="dask"):
        workers = set(spread(lambda *_: os.getpid(), Parcel(log), range(40), n_jobs=None))
    arrivals = [int(line) for line in log.read_text().split()]
    assert os.getpid() not in workers
    assert [arrivals.count(worker) for worker in workers] == [1] * len(workers)


@pytest.mark.parametrize(
    "model",
    [
        sb.BaggedSurvivalTrees(n_estimators=120, random_state=1),
        sb.SurvivalDSA(3, n_estimators=20, random_state=1),
        sb.HazardDSA(3, periods=[2], n_estimators=20, random_state=1),
        pytest.param(
            sb.SurvivalDSA(3, n_estimators=4, censoring="cox", random_state=1), marks=pytest.mark.r
        ),
    ],
    ids=["trees", "dsa", "hazard", "dsa with R"],
)
def test_a_cluster_gives_the_same_numbers(cluster, model):
    data = sb.datasets.load_dlbcl()
    here = model.fit(FORMULA, data).predict_survival(data, [1, 5])
    with joblib.parallel_config(backend="dask"):
        model.fit(FORMULA, data)
    assert model.predict_survival(data, [1, 5]).equals(here)


def whole_analysis():
    """Fit, score and refit, with competing risks and delayed entry."""
    data, options = sb.datasets.load_dlbcl(), {"cause": 1, "random_state": 1}
    data["time"] += 0.1
    data["entry"] = data["time"] * np.resize([0, 0, 0.3], len(data))
    data["status"] *= np.resize([1, 1, 2, 1], len(data))
    formula = FORMULA.replace("time, status", "entry, time, factor(status)")
    models = {
        "hazard": sb.HazardDSA(2, n_estimators=4, cv=2, random_state=1),
        "trees": sb.BaggedSurvivalTrees(60, random_state=1),
    }
    fits = {name: model.fit(formula, data) for name, model in models.items()}
    stack = sb.SurvivalStack({"trees": models["trees"], "cox": sb.Cox()}, cv=2, random_state=1)
    validated = sb.validate(fits | {"stack": stack.fit(formula, data)}, data, times=5)
    compared = sb.compare(fits, data, times=5, cv=2, repeats=1, **options)
    refitted = sb.instability(fits["hazard"], data, time=5, n_refits=3, **options)
    tables = [validated.predictions, validated.scores, compared.predictions, compared.scores]
    return [*tables, refitted.refits(), refitted.scores]


@pytest.fixture(scope="module")
def on_threads():
    return whole_analysis()


@pytest.mark.parametrize("backend", ["dask", "loky"])
def test_processes_give_the_same_analysis(on_threads, cluster, backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        there = whole_analysis()
    for theirs, ours in zip(there, on_threads, strict=True):
        assert theirs.equals(ours)


def test_a_worker_may_die_with_the_only_copy_of_the_data(cluster, tmp_path):
    def work(marker, task):
        if task and not marker.exists():
            marker.touch()
            # Dask drops the idle worker's copy, as it would by itself within seconds.
            for _ in range(5):
                time.sleep(0.2)
                get_client().amm.run_once()
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    with joblib.parallel_config(backend="dask"):
        assert list(spread(work, tmp_path / "killed", range(2), n_jobs=None)) == [0, 1]
    assert (tmp_path / "killed").exists()
    cluster.wait_for_workers(2)


class DieMidRun(WorkerPlugin):
    """Kills the first worker to start its seventh task."""

    def __init__(self, marker):
        self.marker, self.n_started = marker, 0

    def transition(self, key, start, finish, **_):
        self.n_started += finish == "executing"
        if self.n_started == 7 and finish == "executing":
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing(cluster, tmp_path):
    data, marker = sb.datasets.load_dlbcl(), tmp_path / "killed"
    model = sb.SurvivalDSA.sinisi2005(random_state=1)
    here = model.fit(FORMULA, data).predict(data)
    cluster.register_plugin(DieMidRun(marker))
    with joblib.parallel_config(backend="dask"):
        model.fit(FORMULA, data)
    assert marker.exists()
    assert np.array_equal(model.predict(data), here)


def interrupt(*_):
    raise KeyboardInterrupt


class InterruptedNotes:
    items = interrupt


@pytest.mark.parametrize(
    ("model", "target", "stand_in"),
    [
        (
            sb.SurvivalStack({"km": sb.KaplanMeier()}),
            "validation.stack_losses.error_products",
            interrupt,
        ),
        (sb.SurvivalDSA(), "dsa.selection._totals", lambda *_: (0, InterruptedNotes())),
        (sb.SurvivalDSA(), "parallel.tqdm", lambda results, **_: (interrupt() for _ in results)),
    ],
    ids=["stack", "dsa", "progress bar"],
)
def test_ctrl_c_between_results_releases_the_workers(monkeypatch, model, target, stand_in):
    monkeypatch.setattr(f"survbag.{target}", stand_in)
    monkeypatch.setattr(sys, "stderr", Terminal())
    earlier = set(threading.enumerate())
    # The traceback is kept, as it is by a notebook or a script that is ending.
    with pytest.raises(KeyboardInterrupt) as _kept:
        model.fit(FORMULA, sb.datasets.load_dlbcl())
    for thread in set(threading.enumerate()) - earlier:
        if thread.name.startswith("ThreadPoolExecutor"):
            thread.join(10)
            assert not thread.is_alive()


def test_the_number_of_cores_does_not_change_a_prior():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 300))
    y = sb.Surv(rng.exponential(np.exp(X[:, 0])), rng.random(600) < 0.7)
    slopes = []
    for n_cores in (1, 2):
        with threadpool_limits(n_cores, "blas"):
            slopes.append(
                sb.BaggedSurvivalTrees(2, random_state=0).fit(X, y).predictor_.prior.score.coef
            )
    assert np.array_equal(*slopes)
