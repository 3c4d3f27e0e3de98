"""The action that adds a refined estimate to models, or removes it."""

from functools import partial

from sevgui.analysis.refinement_summary import describe_refinement_error, describe_stacking_weights
from sevgui.formatting import format_count
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.training.refine_dialog import RefineDialog
from sevgui.gui.training.training_actions import show_training_failures
from sevgui.gui.widgets.message_boxes import show_dialog


def show_refine_dialog(window: WorkspaceWindow) -> None:
    if model := window.workspace.model:
        show_dialog(RefineDialog(window, window.workspace.study, model), partial(_on_refine_accepted, window))


def _on_refine_accepted(window: WorkspaceWindow, dialog: RefineDialog) -> None:
    assert dialog.outcome
    workspace = window.workspace
    models = dialog.outcome.models
    first_model = models[0]
    if any(model is not workspace.study.models[model.severity] for model in models):
        undo_label = "Refinement" if first_model.refinement else "Removal of the Refinement"
        workspace.commit_study(workspace.study.with_models(models), undo_label)
    if not first_model.refinement:
        workspace.status_message_posted.emit(
            f"Removed the refinement of {format_count(len(models), 'tree')}."
        )
    elif len(models) > 1:
        workspace.status_message_posted.emit(f"Refined {format_count(len(models), 'tree')}.")
    else:
        workspace.status_message_posted.emit(
            f"Refined. {describe_refinement_error(first_model)}. {describe_stacking_weights(first_model)}"
        )
    show_training_failures(window, dialog.outcome.failures, "The others were refined.", "refined")
