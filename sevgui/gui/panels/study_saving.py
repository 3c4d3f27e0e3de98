"""Saving the open study, and offering to save it before it is closed or replaced."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from sevgui.errors import InputError
from sevgui.gui.core import preferences
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.message_boxes import ask_question, show_warning
from sevgui.storage import study_file

Continuation = Callable[[], object]


def confirm_discard_changes(window: WorkspaceWindow, continuation: Continuation) -> None:
    """Call `continuation`, first offering to save any unsaved changes. Cancel skips it."""
    if window.workspace.is_modified:
        question = f'"{window.workspace.name}" has changes that are not saved. Save them first?'
        ask_question(
            window,
            question,
            {"&Save": partial(save_study, window, continuation), "&Don't Save": continuation},
        )
    else:
        continuation()


def save_study(window: WorkspaceWindow, continuation: Continuation | None = None) -> None:
    """Save the study, prompting for a path if it has none, then call `continuation` if given."""
    if window.workspace.path:
        _save_study_to(window, continuation, window.workspace.path)
    else:
        save_study_as(window, continuation)


def save_study_as(window: WorkspaceWindow, continuation: Continuation | None = None) -> None:
    _prompt_study_path(window, continuation, f"{window.workspace.name}.sevgui")


def _prompt_study_path(window: WorkspaceWindow, continuation: Continuation | None, default_name: str) -> None:
    prompt_save_path(
        window,
        "Save Study",
        default_name,
        {".sevgui": "Study"},
        partial(_save_study_to, window, continuation),
    )


def _save_study_to(
    window: WorkspaceWindow, continuation: Continuation | None, path: Path, overwrite: bool = False
) -> None:
    """Save the study to `path`. Unless `overwrite`, ask first if its own file has changed on disk."""
    workspace = window.workspace
    study = workspace.study
    is_own_file = workspace.path is not None and workspace.path.resolve() == path.resolve()
    expected_revision = workspace.file_revision if is_own_file and not overwrite else None

    def on_error(error: InputError) -> None:
        if isinstance(error, study_file.StudyChangedError):
            answers = {
                "Save &As…": partial(_prompt_study_path, window, continuation, f"{path.stem} (copy).sevgui"),
                "&Replace It": partial(_save_study_to, window, continuation, path, overwrite=True),
            }
            ask_question(
                window, f"{error}\n\nTo keep both versions, save this one under another name.", answers
            )
        else:
            show_warning(window, str(error))

    def on_saved(file_revision: str) -> None:
        workspace.mark_saved(study, path, file_revision)
        preferences.add_recent_file(path)
        workspace.status_message_posted.emit(f"Saved {path.name}")
        if continuation:
            confirm_discard_changes(window, continuation)  # The study may have been edited during the save.

    if continuation:
        workspace.job_runner.cancel()  # the study is about to be closed
    workspace.run_job(
        partial(study_file.save_study, study, path, expected_revision=expected_revision), on_saved, on_error
    )
