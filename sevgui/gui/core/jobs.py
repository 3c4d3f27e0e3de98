"""Running, monitoring and cancelling background jobs."""

import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal, Slot

from sevgui.errors import InputError
from sevgui.progress import Cancelled, ProgressCallback

_POLL_INTERVAL_MS = 4
_POLLS_PER_PROGRESS_REPORT = 10  # more frequent reports would flood the GUI
_GUI_LAG_THRESHOLD_S = 0.012  # time since the last poll


class _JobThread(threading.Thread):
    """Runs one task. It uses no Qt object or signal, because its runner may be deleted at any time."""

    def __init__(
        self,
        task: Callable[[ProgressCallback], Any],
        on_done: Callable[[Any], object],
        on_error: Callable[[InputError], object] | None,
    ) -> None:
        super().__init__(name="sevgui job")
        self.task = task
        self.on_done = on_done
        self.on_error = on_error
        self.is_cancelled = False
        self.last_poll_time = time.perf_counter()
        self.latest_progress: tuple[float, str] | None = None
        self.result: Any = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self.task(self._report_progress)
        except Exception as error:
            self.error = error

    def _report_progress(self, fraction: float, message: str) -> None:
        """Record the progress; raise Cancelled if the job was cancelled."""
        if self.is_cancelled:
            raise Cancelled
        self.latest_progress = fraction, message
        # Sleep while the GUI thread lags: painting acquires the GIL thousands of times, and would wait each
        # time.
        if time.perf_counter() - self.last_poll_time > _GUI_LAG_THRESHOLD_S:
            time.sleep(_POLL_INTERVAL_MS / 1000)


# Jobs are referenced here until they end, so that the objects their callbacks capture are released on the GUI
# thread.
_live_jobs: list[_JobThread] = []


def cancel_and_join_all_jobs() -> None:
    """Cancel all jobs and wait for them to end, including those whose runner was deleted."""
    for job in _live_jobs:
        job.is_cancelled = True
    while _live_jobs:
        _live_jobs.pop().join()


class JobRunner(QObject):
    """Runs one job at a time in a background thread.

    A new job cancels the previous one and discards its result.
    """

    progress_changed = Signal(float, str)
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job: _JobThread | None = None
        self._poll_count = 0
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._poll_timer.timeout.connect(self._poll_job)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def start[Result](
        self,
        task: Callable[[ProgressCallback], Result],
        on_done: Callable[[Result], object],
        on_error: Callable[[InputError], object] | None = None,
    ) -> None:
        """Run `task` in the background and pass its result to `on_done`, or its InputError to `on_error`.

        `task` must not access widgets. Both callbacks run on the GUI thread. Any exception that `on_error`
        does not handle is raised there, for the error dialog.
        """
        if self._job:
            self._job.is_cancelled = True
        self._job = _JobThread(task, on_done, on_error)
        self._poll_count = 0
        _live_jobs[:] = [*(job for job in _live_jobs if job.is_alive()), self._job]
        self._job.start()
        self._poll_timer.start()
        self.busy_changed.emit(True)

    @Slot()
    def cancel(self) -> None:
        """Cancel the current job, if any, without waiting for it. Its callbacks are not called."""
        if self._job:
            self._job.is_cancelled = True
            self._release_job()

    def _release_job(self) -> None:
        self._job = None
        self._poll_timer.stop()
        self.busy_changed.emit(False)

    def _poll_job(self) -> None:
        """Emit the running job's progress, or deliver its result or error once it has ended."""
        job = self._job
        if job is None or job.is_cancelled:
            self._release_job()
        elif job.is_alive():
            self._poll_count = self._poll_count + 1
            job.last_poll_time = time.perf_counter()
            if job.latest_progress and self._poll_count % _POLLS_PER_PROGRESS_REPORT == 0:
                self.progress_changed.emit(*job.latest_progress)
        else:
            _live_jobs[:] = [other_job for other_job in _live_jobs if other_job.is_alive()]
            self._release_job()
            if job.error is None:
                job.on_done(job.result)
            elif isinstance(job.error, InputError) and job.on_error:
                job.on_error(job.error)
            else:
                raise job.error


def cancel_child_jobs(owner: QObject) -> None:
    """Cancel the job of every JobRunner that is a descendant of `owner`."""
    for runner in owner.findChildren(JobRunner):
        runner.cancel()
