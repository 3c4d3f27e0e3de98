"""Actions that create a study from files, the clipboard or the example table."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from PySide6.QtWidgets import QApplication

from sevgui.data.inference.pivot_detection import infer_pivot
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.gui.core import preferences
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.panels.study_saving import confirm_discard_changes
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.study.document import StudyDocument
from sevgui.workflows.importing import build_import_pipeline, create_example_study, create_study


def import_paths(window: WorkspaceWindow, paths: list[Path]) -> None:
    """Open the import dialog for `paths` and create a study from its result."""

    def on_accepted(dialog: ImportDialog) -> None:
        preferences.add_recent_file(paths[0])
        _on_import_accepted(window, paths[0].name.split(".")[0] or "Study", dialog)

    confirm_discard_changes(window, lambda: show_dialog(ImportDialog(window, paths), on_accepted))


def paste_table(window: WorkspaceWindow) -> None:
    """Open the import dialog for the clipboard text."""
    text = QApplication.clipboard().text()
    on_accepted = partial(_on_import_accepted, window, "Pasted table")
    if text.strip():
        confirm_discard_changes(
            window, lambda: show_dialog(ImportDialog(window, pasted_text=text), on_accepted)
        )
    else:
        show_warning(window, "The clipboard holds no cells. Copy a table with its column names first.")


def open_example(window: WorkspaceWindow) -> None:
    """Create a study from the bundled example table and open the training dialog."""

    def on_study_created(study: StudyDocument) -> None:
        window.show_study(study, "Voltage security example", is_saved=True)
        window.workspace.request_action(ActionId.TRAIN)

    confirm_discard_changes(window, lambda: window.workspace.run_job(create_example_study, on_study_created))


def _on_import_accepted(window: WorkspaceWindow, name: str, dialog: ImportDialog) -> None:
    imported = dialog.imported
    assert imported
    pipeline = build_import_pipeline(imported)
    create_and_show_study(
        window,
        imported.table,
        pipeline,
        name,
        lambda table: ActionId.RESHAPE_TABLE if infer_pivot(table) else None,
    )


def create_and_show_study(
    window: WorkspaceWindow,
    table: pd.DataFrame,
    pipeline: PreprocessingPipeline,
    name: str,
    get_next_action: Callable[[pd.DataFrame], ActionId | None],
) -> None:
    """Preprocess `table` in the background and open it as a study called `name`.

    `get_next_action` returns the menu action to trigger afterwards, or None.
    """

    def on_study_created(outcome: tuple[StudyDocument, ActionId | None]) -> None:
        study, next_action = outcome
        window.show_study(study, name)
        if next_action:
            window.workspace.request_action(next_action)

    window.workspace.run_job(
        lambda progress: (create_study(table, pipeline, progress), get_next_action(table)), on_study_created
    )
