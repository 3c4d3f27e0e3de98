"""The Update With New Data action: replays the study's import plan, pipeline and settings on new files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from sevgui.data.preprocessing.column_matching import (
    ColumnChanges,
    compare_columns,
)
from sevgui.data.preprocessing.import_plan import ImportedTable
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.data_import.renamed_columns_dialog import RenamedColumnsDialog
from sevgui.gui.preprocessing.preprocessing_actions import run_table_change
from sevgui.gui.widgets.file_dialogs import TABLE_FILE_FILTER, prompt_open_paths
from sevgui.gui.widgets.message_boxes import ask_question, show_dialog, show_warning
from sevgui.workflows.table_changes import prepare_data_update

_MAX_WARNINGS = 8


def update_with_new_data(window: WorkspaceWindow) -> None:
    prompt_open_paths(
        window,
        "Update With New Data",
        TABLE_FILE_FILTER,
        partial(_show_import_dialog, window),
        allow_multiple=True,
    )


def _show_import_dialog(window: WorkspaceWindow, paths: list[Path]) -> None:
    show_dialog(
        ImportDialog(window, paths, plan=window.workspace.study.pipeline.import_plan),
        partial(_compare_imported_columns, window),
    )


def _compare_imported_columns(window: WorkspaceWindow, dialog: ImportDialog) -> None:
    """Compare the new columns with the study's, ask about renames or warnings, then apply the update."""
    imported = dialog.imported
    old_table = window.workspace.study.imported_table
    assert imported

    def on_compared(changes: ColumnChanges) -> None:
        apply_update = partial(_apply_update, window, imported, changes)
        if changes.missing:
            show_dialog(
                RenamedColumnsDialog(window, changes),
                lambda renames_dialog: apply_update(renames_dialog.renames),
            )
        elif changes.warnings:
            ask_question(
                window,
                "\n".join(changes.warnings[:_MAX_WARNINGS]),
                {"&Update Anyway": partial(apply_update, changes.spelling_variants)},
            )
        else:
            apply_update(changes.spelling_variants)

    window.workspace.run_job(
        lambda _: compare_columns(old_table, imported.table),
        on_compared,
        lambda error: show_warning(window, str(error)),
    )


def _apply_update(
    window: WorkspaceWindow, imported: ImportedTable, changes: ColumnChanges, renames: Mapping[str, str]
) -> None:
    """Replace the study's table with `imported`. `renames` maps old column names to new ones."""
    prepare_change = partial(prepare_data_update, window.workspace.study, imported, changes, renames)
    run_table_change(window, "Update", prepare_change)
