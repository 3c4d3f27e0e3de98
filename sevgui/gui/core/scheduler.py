"""Time-sliced scheduling of panel refreshes, which keeps the window responsive."""

from collections.abc import Callable
from time import perf_counter

from PySide6.QtCore import QObject, QTimer

_TIME_SLICE_S = 0.015  # After this time, no further callback starts until the event loop has run.


class RefreshScheduler(QObject):
    """Runs callbacks on the GUI thread, returning to the event loop after each time slice."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pending_callbacks: dict[Callable[[], object], None] = {}
        self._slice_start_time: float | None = None
        self._next_slice_timer = QTimer(self, singleShot=True, interval=0)
        self._next_slice_timer.timeout.connect(self._run_pending)

    @property
    def is_busy(self) -> bool:
        return bool(self._pending_callbacks)

    def begin_time_slice(self) -> None:
        """Start a time slice, unless one has already started."""
        self._slice_start_time = self._slice_start_time or perf_counter()
        self._next_slice_timer.start()

    def schedule_callback(self, callback: Callable[[], object]) -> None:
        """Queue `callback` for the next time slice. It runs once, however often it is queued."""
        self._pending_callbacks[callback] = None
        self._next_slice_timer.start()

    def run_or_schedule(self, callback: Callable[[], object]) -> None:
        """Run `callback` now if the time slice has not expired, otherwise queue it."""
        self.begin_time_slice()
        if self._slice_start_time and perf_counter() - self._slice_start_time < _TIME_SLICE_S:
            self._pending_callbacks.pop(callback, None)
            callback()
        else:
            self.schedule_callback(callback)

    def _run_pending(self) -> None:
        self._slice_start_time = None
        for callback in list(self._pending_callbacks):
            if callback in self._pending_callbacks:
                self.run_or_schedule(callback)
