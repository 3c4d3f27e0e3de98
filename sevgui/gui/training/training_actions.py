"""Actions that train models, copy their rules and remove them."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QApplication

from sevgui.analysis.model_summary import format_leaf_count, format_rules
from sevgui.formatting import format_count
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.training.dominant_attribute_dialog import DominantAttributeDialog
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.progress import ProgressCallback
from sevgui.study.document import StudyDocument
from sevgui.workflows.attribute_confirmation import find_unconfirmed_attributes, prepare_attribute_answers
from sevgui.workflows.table_changes import apply_table_change


def show_training_dialog(window: WorkspaceWindow, train_all: bool = False) -> None:
    study = window.workspace.study
    if study.candidate_severities:
        show_dialog(
            TrainingDialog(window, study, window.workspace.severity, train_all),
            partial(_on_training_accepted, window),
        )
    else:
        show_warning(
            window, "The table has no numeric column that could be a severity. See Edit > Column Roles."
        )


def train_all_severities(window: WorkspaceWindow) -> None:
    """Open the training dialog with all severities selected."""
    show_training_dialog(window, train_all=True)


def _on_training_accepted(window: WorkspaceWindow, dialog: TrainingDialog) -> None:
    assert dialog.outcome
    workspace = window.workspace
    models = dialog.outcome.models
    study = dialog.outcome.add_to_study(workspace.study)
    selected_model = next((model for model in models if model.severity == dialog.severity), models[0])
    workspace.commit_study(study, "Training", selected_model.severity)
    window.focus_tree()
    if len(models) > 1:
        result_text = format_count(len(models), "tree")
    else:
        result_text = f"a tree of {format_leaf_count(len(selected_model.leaves))}"
    workspace.status_message_posted.emit(
        f"Trained {result_text}. View > Study Log says what was left out, and why."
    )
    if severities_by_attribute := find_unconfirmed_attributes(study, models):
        show_dialog(
            DominantAttributeDialog(window, severities_by_attribute), partial(_on_attributes_answered, window)
        )
    show_training_failures(window, dialog.outcome.failures, "The others were trained.")


def _on_attributes_answered(window: WorkspaceWindow, dialog: DominantAttributeDialog) -> None:
    study = window.workspace.study
    answers = dialog.get_answers()

    def apply_answers(progress: ProgressCallback) -> tuple[StudyDocument, dict[str, str]]:
        return apply_table_change(prepare_attribute_answers(study, answers), progress)

    def on_applied(outcome: tuple[StudyDocument, dict[str, str]]) -> None:
        updated_study, failures = outcome
        window.workspace.commit_study(updated_study, "Roles")
        show_training_failures(window, failures, "Undo restores the removed trees.")

    window.workspace.run_job(apply_answers, on_applied)


def show_training_failures(
    window: WorkspaceWindow,
    failures: Mapping[str, str],
    follow_up_text: str,
    past_participle: str = "trained",
) -> None:
    """Warn about `failures` (severity to reason), listing at most six; do nothing if there are none.

    The message reads "<count> could not be <past_participle>. <follow_up_text>".
    """
    if failures:
        heading = f"{format_count(len(failures), 'tree')} could not be {past_participle}. {follow_up_text}"
        reasons = [f'"{severity}": {reason}' for severity, reason in list(failures.items())[:6]]
        show_warning(window, "\n\n".join([heading, *reasons]))


def copy_rules(window: WorkspaceWindow) -> None:
    def copy_to_clipboard(text: str) -> None:
        QApplication.clipboard().setText(text)
        window.workspace.status_message_posted.emit("The rules are on the clipboard.")

    if model := window.workspace.model:
        window.workspace.run_job(lambda _: format_rules(model), copy_to_clipboard)


def remove_model(window: WorkspaceWindow) -> None:
    if model := window.workspace.model:
        window.workspace.commit_study(window.workspace.study.without_model(model.severity), "Removal")
