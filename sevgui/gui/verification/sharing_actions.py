"""The action that saves a copy of the study without its network."""

from functools import partial
from pathlib import Path

from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.message_boxes import show_warning
from sevgui.storage.study_file import save_study


def save_copy_without_network(window: WorkspaceWindow) -> None:
    default_name = f"{window.workspace.name} (without network).sevgui"
    prompt_save_path(
        window,
        "Save a Copy Without the Network",
        default_name,
        {".sevgui": "Study"},
        partial(_save_copy, window),
    )


def _save_copy(window: WorkspaceWindow, path: Path) -> None:
    """Write the copy to `path`, unless that is the study's own file. The open study is unchanged."""
    workspace = window.workspace
    if workspace.path and path.exists() and workspace.path.exists() and path.samefile(workspace.path):
        show_warning(
            window,
            f'"{path.name}" is this study\'s own file, and would lose its network. Choose another name.',
        )
        return
    message = f"Saved {path.name} without the network. It still has the table of states and the trees."
    workspace.run_job(
        partial(save_study, workspace.study.with_network(None), path),
        lambda _: workspace.status_message_posted.emit(message),
        lambda error: show_warning(window, str(error)),
    )
