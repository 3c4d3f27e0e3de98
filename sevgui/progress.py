"""Progress reporting and cancellation for long-running work."""

from collections.abc import Callable

ProgressCallback = Callable[[float, str], object]
"""Called often with the completed fraction (0 to 1) and a status message. It cancels by raising."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work."""


def ignore_progress(fraction: float, message: str) -> None:
    """Discard a progress report; the default callback."""


def scale_progress(progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback that maps the fractions 0 to 1 of one stage onto `start` to `end` of `progress`."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)
