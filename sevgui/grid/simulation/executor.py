"""Ordered execution of tasks in this process, in a process pool or on a Dask cluster."""

import multiprocessing
import operator
import os
import pickle
import signal
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

from sevgui.errors import InputError
from sevgui.progress import Cancelled, ProgressCallback

_TARGET_BATCH_SECONDS = 0.25
_MAX_BATCH_SIZE = 500
_POLL_SECONDS = 0.05
_CONNECT_TIMEOUT_SECONDS = 10
_MAX_PROCESSES = 61  # the limit on Windows
_cancel_event: Event | None = None  # set only in worker processes


@dataclass(frozen=True)
class _BatchResult:
    """The return value of a task, or the exception that it raised, and its duration."""

    value: Any
    error: Exception | None
    seconds: float


@dataclass(frozen=True)
class _Workers:
    """Workers that each hold the task, so that it is sent once and keeps its caches between batches."""

    submit: Callable[[range], Future[_BatchResult]]
    get_capacity: Callable[[], int]


def raise_if_cancelled() -> None:
    """Raise Cancelled in a worker process whose run was cancelled. Long tasks call this between steps."""
    if _cancel_event and _cancel_event.is_set():
        raise Cancelled


def get_core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def format_duration(seconds: float) -> str:
    """Return `seconds` in s, min or h, with the precision of an estimate."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def run_in_batches[Result](
    task: Callable[[range], Result],
    indices: range,
    item_label: str,
    progress: ProgressCallback,
    worker_count: int | None = None,
    scheduler_address: str | None = None,
) -> Generator[tuple[range, Result]]:
    """Call `task` on consecutive batches of `indices` and yield (batch, result) in order.

    `worker_count` is None for all cores and 0 for this process. `item_label` names the items in progress
    messages. Only a few results are held in memory at a time.
    """
    if not indices:
        return
    process_count = min(
        get_core_count() if worker_count is None else worker_count, len(indices), _MAX_PROCESSES
    )
    if scheduler_address:
        context = _connect_to_cluster(task, scheduler_address)
    else:
        context = _open_process_pool(task, process_count)
    task_error = None
    with context as workers:
        pending: deque[tuple[range, Future[_BatchResult]]] = deque()
        completed_count = submitted_count = indices.start
        batch_size = 1
        estimator = _EtaEstimator()
        while completed_count < indices.stop:
            slot_count = workers.get_capacity()
            while submitted_count < indices.stop and len(pending) < max(1, 3 * slot_count):
                batch = range(submitted_count, min(submitted_count + batch_size, indices.stop))
                pending.append((batch, workers.submit(batch)))
                submitted_count = batch.stop
            remaining_text = estimator.format_remaining(completed_count, indices.stop)
            message = f"{completed_count:,} of {indices.stop:,} {item_label}{remaining_text}"
            if scheduler_address and not slot_count:
                message = "Waiting for the cluster's workers"
            progress(completed_count / indices.stop, message)
            if wait([pending[0][1]], _POLL_SECONDS).done:
                batch, future = pending.popleft()
                result = future.result()
                if task_error := result.error:
                    break
                target_size = int(_TARGET_BATCH_SECONDS * len(batch) / max(result.seconds, 1e-6))
                batch_size = max(1, min(target_size, 4 * batch_size, _MAX_BATCH_SIZE))
                completed_count = batch.stop
                yield batch, result.value
    if task_error:  # raised outside `context`, which would report it as a failure of the workers
        raise task_error


def map_in_workers[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    item_label: str,
    progress: ProgressCallback,
    worker_count: int | None = None,
    scheduler_address: str | None = None,
) -> list[Result]:
    """Return `function(item)` for each of `items`; the other parameters are those of `run_in_batches`."""
    task = partial(_map_batch, function, items)
    batches = run_in_batches(task, range(len(items)), item_label, progress, worker_count, scheduler_address)
    with closing(batches):
        return [result for _, results in batches for result in results]


def run_in_process[Result](task: Callable[[], Result], message: str, progress: ProgressCallback) -> Result:
    """Run one long `task` in a worker process: the solver holds the GIL and would stall the GUI."""
    return map_in_workers(operator.call, [task], "", lambda _, __: progress(0.0, message), worker_count=1)[0]


class _EtaEstimator:
    """Estimates the remaining time from the rate since the first result, which excludes worker start-up."""

    def __init__(self) -> None:
        self._samples: list[tuple[int, float]] = []

    def format_remaining(self, completed_count: int, total_count: int) -> str:
        """Return a suffix such as ", about 20 s left", or "" until the rate is known."""
        now = time.monotonic()
        if len(self._samples) < 2 and completed_count not in dict(self._samples):
            self._samples.append((completed_count, now))
        start_count, start_time = self._samples[-1]
        if completed_count == start_count or now - start_time < 0.5:
            return ""
        seconds = (total_count - completed_count) * (now - start_time) / (completed_count - start_count)
        return f", about {format_duration(seconds)} left"


def _map_batch[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], batch: range
) -> list[Result]:
    results = []
    for index in batch:
        raise_if_cancelled()
        results.append(function(items[index]))
    return results


def _run_timed(task: Callable[[range], object], batch: range) -> _BatchResult:
    """Return the result of `task(batch)`, or its exception with the traceback as a note."""
    start = time.perf_counter()
    try:
        return _BatchResult(task(batch), None, time.perf_counter() - start)
    except ImportError:
        raise  # the worker's installation is at fault, not the task
    except Exception as error:
        if not isinstance(error, InputError | Cancelled):
            error.add_note(traceback.format_exc())
        return _BatchResult(None, error, 0.0)


def _run_inline(task: Callable[[range], object], batch: range) -> Future[_BatchResult]:
    """Run `task` immediately and return a completed future."""
    future: Future[_BatchResult] = Future()
    future.set_result(_run_timed(task, batch))
    return future


def _run_worker_task(task_path: Path, batch: range) -> _BatchResult:
    return _run_timed(_load_worker_task(task_path), batch)


@cache
def _load_worker_task(task_path: Path) -> Any:
    return pickle.loads(task_path.read_bytes())


@contextmanager
def _open_process_pool(task: Callable[[range], object], process_count: int) -> Iterator[_Workers]:
    """Yield a process pool that runs `task`, or inline execution if `process_count` is 0."""
    if not process_count:
        yield _Workers(partial(_run_inline, task), lambda: 0)
        return
    context = multiprocessing.get_context("spawn")  # forking is unsafe while GUI threads run
    cancel_event = context.Event()
    # The task goes through a file: as an argument, it would block this process until each worker had started.
    with tempfile.TemporaryDirectory(prefix="sevgui-") as directory:
        task_path = Path(directory, "task.pickle")
        task_path.write_bytes(pickle.dumps(task))
        pool = ProcessPoolExecutor(
            process_count, context, initializer=_initialise_worker, initargs=(cancel_event,)
        )
        try:
            submit = partial(_submit_with_sigint_blocked, pool, _run_worker_task, task_path)
            yield _Workers(submit, lambda: process_count)
        except BrokenExecutor as error:
            raise InputError(
                "A worker process stopped, perhaps because memory ran out. Run again with fewer workers. "
                '(A script must start the run under `if __name__ == "__main__":`.)'
            ) from error
        finally:
            cancel_event.set()
            pool.shutdown(cancel_futures=True)


def _submit_with_sigint_blocked(pool: ProcessPoolExecutor, *task: Any) -> Future[Any]:
    """Submit `task` with SIGINT blocked.

    A new worker inherits the mask, so Ctrl+C cannot interrupt its imports.
    """
    if not hasattr(signal, "pthread_sigmask"):
        return pool.submit(*task)
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(*task)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialise_worker(cancel_event: Event) -> None:
    global _cancel_event
    _cancel_event = cancel_event
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Wait for the parent process to end, then exit this worker."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _connect_to_cluster(task: Callable[[range], object], address: str) -> Iterator[_Workers]:
    """Yield the Dask cluster at `address`, to run `task`; the cluster's failures become InputError."""
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install it with: pip install "sevgui[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{address}". Check that it is running, and give its address as '
            "tcp://host:port."
        ) from error
    try:
        with client:
            remote_task = client.submit(pickle.loads, pickle.dumps(task), pure=False)
            submit = partial(client.get_executor(pure=False).submit, _run_timed, remote_task)
            yield _Workers(submit, lambda: sum(client.nthreads().values()))
    except (OSError, CancelledError, distributed.KilledWorker, ImportError, RuntimeError) as error:
        cause = str(error)[:200] or "the connection was lost"
        raise InputError(
            f'The cluster at "{address}" failed: {cause}. Check that it is running, with this version of '
            "sevgui on the scheduler and on every worker, and run again."
        ) from error
