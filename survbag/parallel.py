"""The only place where work is spread."""

import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it can be limited)
from joblib.parallel import SequentialBackend, ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

TASKS_FOR_A_WORKER = 8

# Inside a task, `caller` is the thread that started the loop, or None in another process.
_worker = threading.local()


def spread(
    work: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    label: str | None = None,
) -> Generator[Result, None, None]:
    """Yield ``work(shared, task)`` for each task, in order.

    Work runs on threads, or on the joblib backend that the user has configured. Inside
    another parallel loop, ours or joblib's, it runs serially.

    Loop over the result without naming it, or close it. A traceback keeps a name alive, and with
    it the workers: any that wait for R would then keep Python from exiting.

    Parameters
    ----------
    work : callable
        A module-level function, so that it can be sent to other processes.
    shared : object
        What all tasks need. A cluster's workers each receive it once.
    tasks : sequence
        Small descriptions of the work, which must not depend on the number of workers.
    n_jobs : int or None
        The number of workers, as in joblib; None means that of `joblib.parallel_config`, or
        else all cores.
    label : str, optional
        Title of the progress bar that appears, in a terminal or a notebook, after two seconds.
    """
    backend, _ = get_active_backend(prefer="threads")
    # Asked with a preference, joblib would put its own default of 1 in place of the user's number.
    job, n_jobs = partial(work, shared), n_jobs or get_active_backend()[1] or -1
    if hasattr(_worker, "caller") or backend.nesting_level:
        return _in_turn(job, tasks)
    if isinstance(backend, ThreadingBackend | SequentialBackend):
        results = _on_threads(job, tasks, backend.effective_n_jobs(n_jobs))
    else:
        if hasattr(backend, "client"):
            job = _on_dask(backend.client, job)
        results = _on_processes(job, tasks, backend, n_jobs)
    return _with_progress(results, label, len(tasks)) if label and _is_watched() else results


def on_calling_thread(function: Callable[[], Result]) -> Result:
    """Run `function` on the thread that called `spread`: R allows no other."""
    caller = getattr(_worker, "caller", None)
    return function() if caller is None else caller.run(function)


class _Blas:
    """The limit is the whole process's, so the first user sets it and the last lifts it."""

    lock = threading.Lock()
    users = 0
    limit: Any = None


@lru_cache(1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Find the libraries, which is slow: again only after an import, such as R's, may add one."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS, so that cores are not oversubscribed and their number changes no result."""
    with _Blas.lock:
        if not _Blas.users:
            _Blas.limit = _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")
        _Blas.users += 1
    try:
        yield
    finally:
        with _Blas.lock:
            _Blas.users -= 1
            if not _Blas.users:
                _Blas.limit.restore_original_limits()


class _Caller:
    """The calling thread, which serves its workers' requests while it waits for them."""

    def __init__(self) -> None:
        self.requests: SimpleQueue[tuple[Callable[[], Any], Future] | None] = SimpleQueue()
        self.pending: set[Future] = set()
        self.gone = False

    def run(self, function: Callable[[], Result]) -> Result:
        reply: Future[Result] = Future()
        self.pending.add(reply)
        if self.gone:
            raise CancelledError
        self.requests.put((function, reply))
        return reply.result()

    def wait_for(self, future: Future[Result]) -> Result:
        future.add_done_callback(lambda _: self.requests.put(None))
        while request := self.requests.get():
            function, reply = request
            try:
                reply.set_result(function())
            except Exception as error:
                reply.set_exception(error)
            self.pending.discard(reply)
        return future.result()

    def leave(self) -> None:
        self.gone = True
        for reply in self.pending.copy():
            reply.cancel()


def _on_threads(
    job: Callable[[Task], Result], tasks: Sequence[Task], n_workers: int
) -> Generator[Result, None, None]:
    """Run tasks off the calling thread, which so stays free to take Ctrl-C and to run R."""
    caller = _Caller()
    pool = ThreadPoolExecutor(n_workers, initializer=setattr, initargs=(_worker, "caller", caller))
    running: deque[Future[Result]] = deque()
    try:
        with one_blas_thread():
            for task in tasks:
                running.append(pool.submit(job, task))
                # A short queue keeps workers busy without piling up results.
                if len(running) > 2 * n_workers:
                    yield caller.wait_for(running.popleft())
            while running:
                yield caller.wait_for(running.popleft())
    finally:
        caller.leave()
        pool.shutdown(wait=False, cancel_futures=True)


def _on_processes(
    job: Any, tasks: Sequence[Any], backend: Any, n_jobs: int
) -> Generator[Any, None, None]:
    calls = [joblib.delayed(_in_another_process)(job, task) for task in tasks]
    if backend.supports_return_generator:
        yield from joblib.Parallel(n_jobs, return_as="generator")(calls)
        return
    # Such a backend gives all its results at once, so only short runs keep them from piling up.
    length = TASKS_FOR_A_WORKER * backend.effective_n_jobs(n_jobs)
    with joblib.Parallel(n_jobs) as parallel:
        for start in range(0, len(calls), length):
            yield from parallel(calls[start : start + length])


def _on_dask(client: Any, job: Callable[[Task], Result]) -> Any:
    """Send `job` to the cluster once, as a task's result, which Dask can make again if lost.

    Scattered data would not do: Dask drops their spare copies, and the last dies with its worker.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(lambda: job, pure=False)


def _is_watched() -> bool:
    """Tell whether standard error is a terminal or a notebook's cell, and not a log."""
    if any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__):
        return True
    return hasattr(sys.stderr, "isatty") and sys.stderr.isatty()


def _with_progress(
    results: Generator[Result, None, None], label: str, total: int
) -> Generator[Result, None, None]:
    with closing(results):
        yield from tqdm(results, desc=label, total=total, delay=2, leave=False)


def _in_turn(job: Callable[[Task], Result], tasks: Sequence[Task]) -> Generator[Result, None, None]:
    """Run tasks here, unless the outer loop has been interrupted."""
    caller = getattr(_worker, "caller", None)
    with one_blas_thread():
        for task in tasks:
            if caller is not None and caller.gone:
                raise CancelledError
            yield job(task)


def _in_another_process(job: Any, task: Any) -> Any:
    # With one Dask worker left, joblib stays in this process, where the job is still a future.
    job = job if callable(job) else job.result()
    _worker.caller = None
    try:
        with one_blas_thread():
            return job(task)
    finally:
        del _worker.caller
