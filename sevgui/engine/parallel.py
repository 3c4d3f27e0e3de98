"""Thread-level parallelism. No result depends on the thread count."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Self

import numba

from sevgui.progress import Cancelled, ProgressCallback, ignore_progress, scale_progress

_MIN_CELLS_PER_THREAD = 50_000
_MAX_CELLS_PER_CHUNK = 8_000_000  # tens of milliseconds, which bounds cancellation latency


def get_thread_count() -> int:
    """Return the number of cores available to the process, or NUMBA_NUM_THREADS if it is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def map_in_threads[Item, Result](
    function: Callable[[Item, ProgressCallback], Result],
    items: Sequence[Item],
    thread_count: int,
    progress: ProgressCallback = ignore_progress,
) -> list[Result]:
    """Return `function(item, progress)` for each item, in order. Only the calling thread calls `progress`."""
    if thread_count == 1 or len(items) <= 1:
        item_count = len(items)
        return [
            function(item, scale_progress(progress, i / item_count, (i + 1) / item_count))
            for i, item in enumerate(items)
        ]
    fractions = [0.0] * len(items)
    latest_message = ""
    stop_event = threading.Event()

    def run_item(index: int) -> Result:
        def report_progress(fraction: float, message: str) -> None:
            nonlocal latest_message
            if stop_event.is_set():
                raise Cancelled
            fractions[index], latest_message = fraction, message

        result = function(items[index], report_progress)
        fractions[index] = 1.0
        return result

    with ThreadPoolExecutor(thread_count, "sevgui core") as pool:
        futures = [pool.submit(run_item, index) for index in range(len(items))]
        try:
            while True:
                completed, running = wait(futures, 0.05, FIRST_EXCEPTION)
                for future in completed:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                progress(sum(fractions) / len(fractions), latest_message)
        finally:
            stop_event.set()
            pool.shutdown(cancel_futures=True)


class ChunkedThreadPool:
    """A thread pool reused for many short jobs, since starting a thread can take longer than a job.

    Before each chunk that it runs itself, the calling thread passes the completed fraction to
    `report_progress`, which cancels the job by raising.
    """

    def __init__(self, thread_count: int, report_progress: Callable[[float], object]) -> None:
        self._thread_count = thread_count
        self._report_progress = report_progress
        self._executor = ThreadPoolExecutor(thread_count, "sevgui core")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()

    def run_chunked(self, function: Callable[[slice], object], item_count: int, cell_count: int) -> None:
        """Call `function` on slices that cover `item_count` items.

        `cell_count` is the job's cost in values scanned.
        """
        thread_count = max(1, min(self._thread_count, cell_count // _MIN_CELLS_PER_THREAD))
        chunk_count = min(
            item_count, thread_count * math.ceil(max(cell_count, 1) / thread_count / _MAX_CELLS_PER_CHUNK)
        )
        pending_chunks = deque(range(chunk_count))

        def process_chunks(report_fraction: Callable[[float], object]) -> None:
            while True:
                try:
                    chunk_index = pending_chunks.popleft()
                except IndexError:
                    return
                report_fraction(chunk_index / chunk_count)
                function(
                    slice(
                        item_count * chunk_index // chunk_count, item_count * (chunk_index + 1) // chunk_count
                    )
                )

        futures = [
            self._executor.submit(process_chunks, lambda _: None)
            for _ in range(min(thread_count, chunk_count) - 1)
        ]
        try:
            process_chunks(self._report_progress)
        finally:
            pending_chunks.clear()
        for future in futures:
            if not future.cancel():  # a task that has not started has no chunks left
                future.result()
