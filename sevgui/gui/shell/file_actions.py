"""Actions that open and close studies."""

from functools import partial
from pathlib import Path

from sevgui.data.study_detection import read_study_revision
from sevgui.grid.readers.case_files import CASE_SUFFIXES
from sevgui.gui.assessment.batch_prediction_actions import assess_snapshots
from sevgui.gui.core import preferences
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.data_import.import_actions import import_paths
from sevgui.gui.panels.study_saving import confirm_discard_changes
from sevgui.gui.simulation.simulation_actions import simulate_network
from sevgui.gui.widgets.file_dialogs import STUDY_FILE_FILTER, TABLE_FILE_FILTER, prompt_open_paths
from sevgui.gui.widgets.message_boxes import show_warning
from sevgui.progress import ProgressCallback
from sevgui.storage import study_file
from sevgui.study.document import StudyDocument

_NETWORK_CASE_SUFFIXES = set(CASE_SUFFIXES) - {".zip"}  # a .zip file is more often a table


def prompt_open_study(window: WorkspaceWindow) -> None:
    prompt_open_paths(window, "Open Study", STUDY_FILE_FILTER, partial(open_paths, window))


def prompt_import_table(window: WorkspaceWindow) -> None:
    prompt_open_paths(
        window, "Import Table", TABLE_FILE_FILTER, partial(open_paths, window), allow_multiple=True
    )


def open_paths(window: WorkspaceWindow, paths: list[Path]) -> None:
    """Open `paths` as a study, a network case or tables to import, according to their suffixes.

    The current study stays open until the new one has been read.
    """
    if missing_paths := [path for path in paths if not path.exists()]:
        preferences.remove_recent_file(missing_paths[0])
        show_warning(window, f'"{missing_paths[0]}" does not exist. It may have been moved or deleted.')
    elif study_paths := [path for path in paths if path.suffix.lower() == ".sevgui"]:
        confirm_discard_changes(window, partial(_open_study_file, window, study_paths[0]))
    elif paths[0].suffix.lower() in _NETWORK_CASE_SUFFIXES:
        simulate_network(window, paths[0])
    else:
        import_paths(window, paths)


def open_dropped_paths(window: WorkspaceWindow, paths: list[Path]) -> None:
    """Assess `paths` as snapshots if the open study has a network and they include a case; else open them."""
    study_network = window.workspace.study.network if window.workspace.is_open else None
    suffixes = {path.suffix.lower() for path in paths}
    if study_network and ".sevgui" not in suffixes:
        case_suffixes = {*_NETWORK_CASE_SUFFIXES, Path(study_network.case.name).suffix.lower()} - {""}
        if suffixes & case_suffixes or any(path.is_dir() for path in paths):
            assess_snapshots(window, paths)
            return
    open_paths(window, paths)


def load_and_precompute(path: Path, progress: ProgressCallback) -> StudyDocument:
    """Load the study at `path` and precompute the statistics of its models."""
    study = study_file.load_study(path, progress)
    for model in study.models.values():
        progress(1.0, "Scoring")
        model.precompute_statistics()
    return study


def _open_study_file(window: WorkspaceWindow, path: Path) -> None:
    def load_with_revision(progress: ProgressCallback) -> tuple[str, StudyDocument]:
        # The revision is read first, so that a change made while loading is detected at the next save.
        return read_study_revision(path), load_and_precompute(path, progress)

    def on_loaded(result: tuple[str, StudyDocument]) -> None:
        file_revision, study = result
        preferences.add_recent_file(path)
        window.show_study(study, path.stem, path, is_saved=True)
        window.workspace.file_revision = file_revision

    window.workspace.run_job(load_with_revision, on_loaded, lambda error: show_warning(window, str(error)))


def close_study(window: WorkspaceWindow) -> None:
    confirm_discard_changes(window, window.workspace.close_study)


def quit_application(window: WorkspaceWindow) -> None:
    window.close()
