"""Autosave of unsaved changes, for recovery after a crash or a kill."""

import json
import logging
import shutil
import time
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from sevgui.errors import InputError
from sevgui.gui.core import preferences
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.core.workspace import Workspace
from sevgui.progress import ProgressCallback

_logger = logging.getLogger(__name__)
_MIN_AUTOSAVE_DELAY_MS = 2000  # from an edit to its autosave
# Multiple of the last autosave's duration to wait, so that saving a large study does not slow the GUI.
_DELAY_PER_SAVE_DURATION = 4


class AutosaveDirectory:
    """The directory of one window's autosave. It stays locked while that window's process is alive."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.study_file = directory / "unsaved.sevgui"
        self._lock = QLockFile(str(directory.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # stale only when its process has ended

    def try_lock(self) -> bool:
        """Return whether this process holds the lock, acquiring it if it is free."""
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release_lock(self) -> None:
        self._lock.unlock()

    def delete_files(self) -> None:
        """Delete the directory and release its lock."""
        shutil.rmtree(self.directory, ignore_errors=True)
        self.release_lock()


@dataclass(frozen=True)
class StaleAutosave:
    """An autosave whose process has ended, with the name and path of its study."""

    autosave: AutosaveDirectory
    name: str
    path: Path | None  # where the study was last saved
    file_revision: str  # of the file at `path`, when it was opened or last saved
    saved_at: datetime


def find_stale_autosaves() -> list[StaleAutosave]:
    """Return the autosaves whose process has ended, newest first and locked for the caller.

    Unlocked directories without a study file are deleted along the way.
    """
    stale_autosaves = []
    for directory in preferences.get_autosave_directory().glob("*/"):
        autosave = AutosaveDirectory(directory)
        if not autosave.try_lock():
            continue
        if autosave.study_file.exists():
            stale_autosaves.append(_read_metadata(autosave))
        else:
            autosave.delete_files()
    return sorted(stale_autosaves, key=lambda stale_autosave: stale_autosave.saved_at, reverse=True)


def _read_metadata(autosave: AutosaveDirectory) -> StaleAutosave:
    saved_at = datetime.fromtimestamp(autosave.study_file.stat().st_mtime)
    try:
        metadata = json.loads((autosave.directory / "about.json").read_bytes())
        path = metadata["path"] and Path(metadata["path"])
        return StaleAutosave(autosave, metadata["name"], path, metadata.get("revision", ""), saved_at)
    except OSError, ValueError:
        return StaleAutosave(autosave, "Recovered study", None, "", saved_at)


class AutosaveManager(QObject):
    """Autosaves the workspace's study in the background while it has unsaved changes."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._autosave: AutosaveDirectory | None = None
        self._is_dirty = False
        self._job_runner = JobRunner(self)
        self._save_timer = QTimer(self, singleShot=True, interval=_MIN_AUTOSAVE_DELAY_MS)
        self._save_timer.timeout.connect(self._start_autosave)
        workspace.study_changed.connect(self._on_study_changed)

    def adopt_autosave(self, autosave: AutosaveDirectory) -> None:
        """Take over a recovered study's `autosave`, keeping it until that study is saved or discarded."""
        self._autosave = autosave

    def _on_study_changed(self) -> None:
        self._is_dirty = self._workspace.is_modified
        if self._is_dirty and not self._save_timer.isActive():
            self._save_timer.start()
        elif not self._is_dirty and self._autosave:
            autosave = self._autosave
            self._autosave = None
            # deleting a large file is slow
            self._job_runner.start(lambda _: autosave.delete_files(), self._reschedule_if_dirty)

    def _start_autosave(self) -> None:
        if not self._is_dirty or self._job_runner.is_busy:
            return
        self._is_dirty = False
        autosave = self._autosave = self._autosave or AutosaveDirectory(
            preferences.get_autosave_directory() / uuid.uuid4().hex
        )
        study = self._workspace.study
        path = self._workspace.path
        try:
            autosave.directory.parent.mkdir(0o700, parents=True, exist_ok=True)
            autosave.try_lock()
            autosave.directory.mkdir(exist_ok=True)
            metadata = {
                "name": self._workspace.name,
                "path": path and str(path.resolve()),
                "revision": self._workspace.file_revision,
            }
            (autosave.directory / "about.json").write_text(json.dumps(metadata), encoding="ascii")
        except OSError as error:
            self._on_save_failed(
                InputError(f'"{autosave.directory.parent}" can\'t be written: {error.strerror}.')
            )
            return

        def write_study(progress: ProgressCallback) -> float:
            from sevgui.storage.study_file import save_study  # imports pandas

            start_time = time.monotonic()
            save_study(study, autosave.study_file, progress)
            return time.monotonic() - start_time

        self._job_runner.start(write_study, self._on_saved, self._on_save_failed)

    def _on_saved(self, duration_seconds: float) -> None:
        self._save_timer.setInterval(
            max(_MIN_AUTOSAVE_DELAY_MS, round(1000 * _DELAY_PER_SAVE_DURATION * duration_seconds))
        )
        self._reschedule_if_dirty(None)

    def _reschedule_if_dirty(self, _: None) -> None:
        if self._is_dirty:
            self._save_timer.start()

    def _on_save_failed(self, error: InputError) -> None:
        _logger.warning("Autosave failed: %s", error)
        self._workspace.status_message_posted.emit(f"Autosave failed, so save often. {error}")
