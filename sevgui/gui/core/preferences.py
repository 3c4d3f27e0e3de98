"""User preferences that persist between launches: recent files and window layouts."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

_MAX_RECENT_FILES = 8


def _open_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "sevgui", "sevgui")


def get_recent_files() -> list[Path]:
    """Return the recent files, most recent first."""
    return [Path(line) for line in str(_open_settings().value("recent", "")).splitlines()]


def add_recent_file(path: Path) -> None:
    recent_paths = dict.fromkeys([path.resolve(), *get_recent_files()])
    _open_settings().setValue("recent", "\n".join(map(str, list(recent_paths)[:_MAX_RECENT_FILES])))


def remove_recent_file(path: Path) -> None:
    _open_settings().setValue(
        "recent", "\n".join(str(recent_path) for recent_path in get_recent_files() if recent_path != path)
    )


def get_last_directory() -> Path:
    """Return the directory of the most recent file, or the working directory if there is none."""
    return next((path.parent for path in get_recent_files()), Path.cwd())


def get_autosave_directory() -> Path:
    return Path(_open_settings().fileName()).parent / "recovery"


def load_layout(name: str) -> QByteArray:
    """Return the layout state saved as `name`, or an empty QByteArray."""
    layout_state = _open_settings().value(f"layout/{name}")
    return layout_state if isinstance(layout_state, QByteArray) else QByteArray()


def save_layouts(layout_states: Mapping[str, QByteArray]) -> None:
    """Save the changed entries of `layout_states` in one batch, since each write blocks on the disk."""
    settings = _open_settings()
    for name, layout_state in layout_states.items():
        if layout_state != settings.value(f"layout/{name}"):
            settings.setValue(f"layout/{name}", layout_state)
