"""Startup: offering each autosave that a crash left, then opening the file named on the command line."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from sevgui.data.study_detection import read_study_revision
from sevgui.errors import InputError
from sevgui.gui.core.autosave import StaleAutosave, find_stale_autosaves
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.shell.file_actions import load_and_precompute, open_paths
from sevgui.gui.widgets.message_boxes import ask_question, show_warning
from sevgui.study.document import StudyDocument

WindowFactory = Callable[[], WorkspaceWindow]


def run_startup(window: WorkspaceWindow, path: Path | None, create_window: WindowFactory) -> None:
    """Offer every stale autosave, then open `path`, if given, and the accepted autosaves.

    The first study opens in `window`, and each further one in a window from `create_window`.
    """
    stale_autosaves = find_stale_autosaves()
    accepted_autosaves: list[StaleAutosave] = []

    def offer_autosave(index: int) -> None:
        if not window.isVisible():  # closing the window cancels the question
            return
        if index == len(stale_autosaves):
            _open_studies(window, path, accepted_autosaves, create_window)
            return
        stale_autosave = stale_autosaves[index]

        def apply_answer(action: Callable[[], None]) -> None:
            action()
            offer_autosave(index + 1)

        ask_question(
            window,
            _format_question(stale_autosave, index, len(stale_autosaves)),
            {
                "&Recover": partial(apply_answer, partial(accepted_autosaves.append, stale_autosave)),
                "&Discard It": partial(apply_answer, stale_autosave.autosave.delete_files),
            },
            partial(apply_answer, stale_autosave.autosave.release_lock),
        )

    offer_autosave(0)


def _format_question(stale_autosave: StaleAutosave, index: int, autosave_count: int) -> str:
    return (
        f'sevgui ended before "{stale_autosave.name}" was saved. Recover that work?\n\n'
        f"Recovery copy {index + 1} of {autosave_count}, from {stale_autosave.saved_at:%Y-%m-%d %H:%M}. "
        "Cancel keeps it for the next launch."
    )


def _open_studies(
    window: WorkspaceWindow, path: Path | None, autosaves: list[StaleAutosave], create_window: WindowFactory
) -> None:
    is_window_free = True
    if path and not any(_supersedes_file(autosave, path) for autosave in autosaves):
        open_paths(window, [path])
        is_window_free = False
    for autosave in autosaves:
        _recover_autosave(window if is_window_free else create_window(), autosave)
        is_window_free = False


def _supersedes_file(autosave: StaleAutosave, path: Path) -> bool:
    """Return whether `autosave` is the study now at `path`, with its unsaved changes."""
    return autosave.path == path.resolve() and autosave.file_revision == read_study_revision(path)


def _recover_autosave(window: WorkspaceWindow, stale_autosave: StaleAutosave) -> None:
    def on_recovered(study: StudyDocument) -> None:
        window.show_study(study, stale_autosave.name, stale_autosave.path)
        window.workspace.file_revision = stale_autosave.file_revision
        window.autosave_manager.adopt_autosave(stale_autosave.autosave)

    def on_error(error: InputError) -> None:
        stale_autosave.autosave.release_lock()
        show_warning(window, f'"{stale_autosave.name}" can\'t be recovered: {error}')

    window.workspace.run_job(
        partial(load_and_precompute, stale_autosave.autosave.study_file), on_recovered, on_error
    )
