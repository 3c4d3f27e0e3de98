"""An explanation in place of Qt's abort when no platform plugin starts on Linux."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QMessageLogContext, QtMsgType, qInstallMessageHandler

from sevgui.system_libraries import describe_missing_library


@contextmanager
def explain_platform_failure() -> Iterator[None]:
    """Print the cause and exit with code 2 if Qt reports a fatal error within the block, on Linux.

    Qt aborts the process as soon as its message handler returns, so no exception can be raised.
    """
    qt_messages: list[str] = []

    def handle_message(message_type: QtMsgType, _: QMessageLogContext, message: str) -> None:
        if message_type == QtMsgType.QtFatalMsg:
            print(_diagnose_failure([*qt_messages, message]), file=sys.stderr, flush=True)
            os._exit(2)
        qt_messages.append(message)

    if sys.platform != "linux":
        yield
        return
    qInstallMessageHandler(handle_message)
    try:
        yield
    finally:
        qInstallMessageHandler(None)
    for message in qt_messages:
        print(message, file=sys.stderr)


def _diagnose_failure(qt_messages: list[str]) -> str:
    """Return the cause of the failure: a missing library, no display, or else `qt_messages`."""
    import ctypes

    plugin_directory = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms")
    try:
        ctypes.CDLL(str(plugin_directory / "libqxcb.so"))
    except OSError as error:
        return describe_missing_library(error)
    if not os.environ.get("DISPLAY") and not os.environ.get("WAYLAND_DISPLAY"):
        return (
            "The window needs a display, but neither DISPLAY nor WAYLAND_DISPLAY is set. "
            "Start sevgui from a desktop session, or use its commands: sevgui --help"
        )
    return "\n".join(["The window can't be opened. Qt reports:", *qt_messages])
