"""Background execution of tree edits."""

from collections.abc import Callable
from typing import cast

from PySide6.QtWidgets import QWidget

from sevgui.analysis.model_comparison import describe_model_change
from sevgui.errors import InputError
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.message_boxes import show_warning
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback


def run_tree_edit(
    workspace: Workspace,
    model: SeverityModel,
    undo_label: str,
    edit_task: Callable[[ProgressCallback], SeverityModel],
    set_baseline: bool = False,
) -> None:
    """Run `edit_task` in the background and replace `model` with its result, as one undo step.

    The result is discarded if `model` was replaced in the meantime. With `set_baseline`, `model` becomes the
    baseline model.
    """

    def on_edited(edited_model: SeverityModel) -> None:
        study = workspace.study
        if study.models.get(model.severity) is not model:
            workspace.status_message_posted.emit("The tree changed meanwhile, so the edit was not made.")
            return
        workspace.commit_study(
            (study.with_baseline_model(model) if set_baseline else study).with_models([edited_model]),
            undo_label,
            model.severity,
        )
        baseline_hint = " Tree > Compare With Kept Tree shows both." if set_baseline else ""
        workspace.status_message_posted.emit(
            f"{undo_label}: {describe_model_change(model, edited_model)}.{baseline_hint}"
        )

    def on_error(error: InputError) -> None:
        show_warning(cast(QWidget, workspace.parent()), str(error))

    workspace.run_job(lambda progress: edit_task(progress).precompute_statistics(), on_edited, on_error)
