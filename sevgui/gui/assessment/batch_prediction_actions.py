"""The actions that assess every contingency for a file of states or for snapshots."""

from functools import partial
from pathlib import Path

from sevgui.grid.readers.case_files import CASE_SUFFIXES
from sevgui.gui.assessment.batch_prediction_dialog import BatchPredictionDialog
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.widgets.file_dialogs import TABLE_FILE_FILTER, prompt_directory, prompt_open_paths
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.workflows.network.snapshots import is_snapshot_path, predict_snapshots
from sevgui.workflows.prediction import predict_states
from sevgui.workflows.state_format import get_state_format

_CASE_FILE_FILTER = f"Network cases ({' '.join(f'*{suffix}' for suffix in CASE_SUFFIXES)})"


def predict_file(window: WorkspaceWindow) -> None:
    prompt_open_paths(
        window,
        "Score a File of States",
        TABLE_FILE_FILTER,
        partial(_predict_paths, window),
        allow_multiple=True,
    )


def prompt_snapshot_files(window: WorkspaceWindow) -> None:
    prompt_open_paths(
        window, "Assess Snapshots", _CASE_FILE_FILTER, partial(assess_snapshots, window), allow_multiple=True
    )


def prompt_snapshot_directory(window: WorkspaceWindow) -> None:
    prompt_directory(window, "Assess a Directory of Snapshots", lambda path: assess_snapshots(window, [path]))


def assess_snapshots(window: WorkspaceWindow, paths: list[Path]) -> None:
    """Open the batch prediction dialog for the case files and directories in `paths`."""
    study = window.workspace.study
    if not study.models:
        show_warning(
            window,
            "The study has no tree yet, so it can't assess snapshots. Train it first. "
            "To start another study from a case, choose File > New Study from Network.",
        )
        return
    dialog = BatchPredictionDialog(window, window.workspace, partial(predict_snapshots, study, paths), paths)
    dialog.setWindowTitle("Assessed Snapshots")
    show_dialog(dialog)


def _predict_paths(window: WorkspaceWindow, paths: list[Path]) -> None:
    if window.workspace.has_network and all(map(is_snapshot_path, paths)):
        assess_snapshots(window, paths)
    else:
        _show_import_dialog(window, paths)


def _show_import_dialog(window: WorkspaceWindow, paths: list[Path]) -> None:
    """Import `paths` with the study's format defaults, then open the batch prediction dialog."""
    workspace = window.workspace

    def on_imported(dialog: ImportDialog) -> None:
        imported = dialog.imported
        assert imported
        predict = partial(predict_states, workspace.study, imported.table)
        show_dialog(BatchPredictionDialog(window, workspace, predict, paths, imported.change_log))

    dialog = ImportDialog(window, paths, format_defaults=get_state_format(workspace.study))
    dialog.setWindowTitle("Score a File of States")
    dialog.import_button.setText("&Score")
    show_dialog(dialog, on_imported)
