"""The button that exports the operating limits, with a menu of the formats."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton

from sevgui.export.limits.exporter import LIMIT_FORMATS
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.export.export_actions import build_file_name, get_default_paper_size
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.message_boxes import show_warning
from sevgui.workflows.limits import write_limits


class LimitExportButton(QPushButton):
    """Ask for a path in the chosen format, and write the study's operating limits to it as a job."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Export", autoDefault=False)
        self._workspace = workspace
        menu = QMenu(self)
        for suffix, description in LIMIT_FORMATS.items():
            menu.addAction(f"{description} ({suffix})…").setData(suffix)
        menu.triggered.connect(self._prompt_path)
        self.setMenu(menu)

    def _prompt_path(self, action: QAction) -> None:
        suffix = action.data()
        file_name = build_file_name(f"{self._workspace.name} limits", suffix)
        prompt_save_path(
            self, "Export Limits", file_name, {suffix: LIMIT_FORMATS[suffix]}, self._start_export
        )

    def _start_export(self, path: Path) -> None:
        workspace = self._workspace
        task = partial(
            write_limits,
            workspace.study,
            path,
            study_name=workspace.name,
            paper_size=get_default_paper_size(),
        )
        workspace.run_job(
            task,
            lambda _: workspace.status_message_posted.emit(f"Exported {path.name}"),
            lambda error: show_warning(self, str(error)),
        )
