"""The window's rotating log file."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QStandardPaths

_MAX_LOG_BYTES = 1_000_000
_BACKUP_COUNT = 2
_logger = logging.getLogger(__name__)


def get_log_directory() -> Path:
    """Return the user's data directory for the application. The application's name must be set."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation))


def start_file_logging(directory: Path) -> Path | None:
    """Send the package's log records to a file in `directory`.

    Return the file's path, or None if it cannot be written: the window also works without it.
    """
    log_path = directory / "sevgui.log"
    try:
        directory.mkdir(0o700, parents=True, exist_ok=True)  # tracebacks may quote the user's data
        handler = RotatingFileHandler(
            log_path,
            maxBytes=_MAX_LOG_BYTES,
            backupCount=_BACKUP_COUNT,
            encoding="utf-8",
            errors="backslashreplace",
        )
    except OSError as error:
        _logger.warning("Cannot write the log file %s: %s", log_path, error.strerror)
        return None
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    package_logger = logging.getLogger("sevgui")
    package_logger.addHandler(handler)
    package_logger.setLevel(logging.INFO)
    return log_path
