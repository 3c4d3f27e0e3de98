"""Application startup and handling of uncaught exceptions."""

import logging
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer, qVersion
from PySide6.QtWidgets import QApplication

from sevgui.errors import InputError
from sevgui.gui.core.log_file import get_log_directory, start_file_logging
from sevgui.gui.shell.internal_error_dialog import InternalErrorDialog
from sevgui.gui.shell.main_window import MainWindow
from sevgui.gui.shell.platform_errors import explain_platform_failure
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.process_tuning import GC_INTERVAL_MS, collect_garbage, tune_for_window

_logger = logging.getLogger(__name__)


def show_unhandled_error(window: MainWindow, error: BaseException, log_path: Path | None) -> None:
    """Log and report an exception that a slot or job did not handle.

    Studies are immutable, so the open one stays valid.
    """
    parent = QApplication.activeModalWidget() or window
    if isinstance(error, InputError):
        _logger.warning("Invalid input: %s", error)
        show_warning(parent, str(error))
        return
    _logger.error("Unhandled error", exc_info=error)
    if isinstance(error, MemoryError):
        show_warning(parent, "There is not enough memory for this. Use fewer states or attributes.")
    # One dialog at a time: an error in a paint event repeats indefinitely.
    elif not window.findChild(InternalErrorDialog):
        show_dialog(InternalErrorDialog(parent, error, log_path))


def create_application() -> QApplication:
    """Create the QApplication, tune the interpreter for it and start the garbage collection timer."""
    with explain_platform_failure():
        application = QApplication(sys.argv[:1])
    application.setApplicationName("sevgui")
    tune_for_window()
    gc_timer = QTimer(application, interval=GC_INTERVAL_MS)
    gc_timer.timeout.connect(collect_garbage)
    gc_timer.start()
    return application


def run_application(path: Path | None = None) -> int:
    """Show the main window, open `path` if given, and return the event loop's exit code."""
    application = create_application()
    log_path = start_file_logging(get_log_directory())
    _logger.info("Started with Python %s and Qt %s on %s", sys.version.split()[0], qVersion(), sys.platform)
    window = MainWindow()

    def handle_exception(
        error_type: type[BaseException], error: BaseException, error_traceback: TracebackType | None
    ) -> None:
        show_unhandled_error(window, error, log_path)

    sys.excepthook = handle_exception
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, application.closeAllWindows))
    window.show()
    window.run_startup(path)
    return application.exec()
