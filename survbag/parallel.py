"""The only place where work is spread."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it can be limited)
from joblib.parallel import SequentialBackend, ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_worker = threading.local()


def spread(
    work: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    n_jobs: int | None,
    label: str | None = None,
) -> Iterator[Result]:
    """Yield ``work(shared, task)`` for each task, in order.

    Work runs on threads, or on the joblib backend that the user has configured. Inside
    another parallel loop, ours or joblib's, it runs serially.

    Parameters
    ----------
    work : callable
        A module-level function, so that it can be sent to other processes.
    shared : object
        What all tasks need. A cluster's workers each receive it once.
    tasks : sequence
        Small descriptions of the work, which must not depend on the number of workers.
    n_jobs : int or None
        The number of workers, as in joblib; None means all cores.
    label : str, optional
        Title of the progress bar that appears if the work takes more than two seconds.
    """
    backend, _ = get_active_backend(prefer="threads")
    nested = hasattr(_worker, "caller") or bool(backend.nesting_level)
    n_jobs = -1 if n_jobs is None else n_jobs
    if nested:
        results = _in_turn(work, shared, tasks)
    elif isinstance(backend, ThreadingBackend | SequentialBackend):
        results = _on_threads(work, shared, tasks, backend.effective_n_jobs(n_jobs))
    else:
        parallel = joblib.Parallel(n_jobs, return_as="generator")
        results = parallel(joblib.delayed(work)(shared, task) for task in tasks)
    if nested or label is None:
        return results
    return iter(tqdm(results, desc=label, total=len(tasks), delay=2, leave=False))


def on_calling_thread(function: Callable[[], Result]) -> Result:
    """Run `function` on the thread that called `spread`: R allows no other."""
    caller = getattr(_worker, "caller", None)
    return function() if caller is None else caller.run(function)


def one_blas_thread() -> Any:
    """Limit BLAS in a ``with`` block, so that results do not depend on the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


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
            reply.set_result(function())
            self.pending.discard(reply)
        return future.result()

    def leave(self) -> None:
        self.gone = True
        for reply in self.pending.copy():
            reply.cancel()


def _in_turn(
    work: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
) -> Iterator[Result]:
    """Run tasks here, unless the outer loop has been interrupted."""
    for task in tasks:
        if hasattr(_worker, "caller") and _worker.caller.gone:
            raise CancelledError
        yield work(shared, task)


def _on_threads(
    work: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], n_workers: int
) -> Iterator[Result]:
    """Run tasks off the calling thread, which so stays free to take Ctrl-C and to run R."""
    caller = _Caller()
    pool = ThreadPoolExecutor(n_workers, initializer=setattr, initargs=(_worker, "caller", caller))
    running: deque[Future[Result]] = deque()
    try:
        with one_blas_thread():
            for task in tasks:
                running.append(pool.submit(work, shared, task))
                # A short queue keeps workers busy without piling up results.
                if len(running) > 2 * n_workers:
                    yield caller.wait_for(running.popleft())
            while running:
                yield caller.wait_for(running.popleft())
    finally:
        caller.leave()
        pool.shutdown(wait=False, cancel_futures=True)
