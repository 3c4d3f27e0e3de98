"""Actions that edit column roles, formulas, filters and the reshape step, and retrain the affected models."""

from collections.abc import Callable
from functools import partial

from sevgui.formatting import format_quoted_list
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.preprocessing.formula_dialog import FormulaDialog
from sevgui.gui.preprocessing.pipeline_dialog import PipelineDialog
from sevgui.gui.preprocessing.reshape_dialog import ReshapeDialog
from sevgui.gui.preprocessing.roles_dialog import ColumnRolesDialog
from sevgui.gui.training.training_actions import show_training_failures
from sevgui.gui.widgets.message_boxes import ask_question, show_dialog, show_warning
from sevgui.progress import ProgressCallback
from sevgui.study.document import StudyDocument
from sevgui.workflows.derived_severities import prepare_derived_severities
from sevgui.workflows.table_changes import (
    TableChange,
    apply_table_change,
    build_pipeline_with_roles,
    prepare_pipeline_change,
)


def edit_column_roles(window: WorkspaceWindow) -> None:
    study = window.workspace.study
    severity = window.workspace.severity

    def on_accepted(dialog: ColumnRolesDialog) -> None:
        pipeline = build_pipeline_with_roles(study, dialog.roles)
        if pipeline != study.pipeline:
            run_table_change(window, "Roles", partial(prepare_pipeline_change, study, pipeline))

    show_dialog(
        ColumnRolesDialog(window, study.table, study.roles, severity if severity in study.roles else None),
        on_accepted,
    )


def edit_formulas(window: WorkspaceWindow) -> None:
    study = window.workspace.study
    show_dialog(
        FormulaDialog(window, study.imported_table, study.pipeline),
        partial(_on_pipeline_accepted, window, "Formulas"),
    )


def add_derived_severities(window: WorkspaceWindow) -> None:
    run_table_change(
        window, "Derived Severities", partial(prepare_derived_severities, window.workspace.study)
    )


def edit_reshape(window: WorkspaceWindow) -> None:
    study = window.workspace.study
    show_dialog(
        ReshapeDialog(window, study.imported_table, study.pipeline),
        partial(_on_pipeline_accepted, window, "Reshape"),
    )


def _on_pipeline_accepted(window: WorkspaceWindow, undo_label: str, dialog: PipelineDialog) -> None:
    study = window.workspace.study
    if dialog.pipeline != study.pipeline:
        prepare_change = partial(
            prepare_pipeline_change, study, dialog.pipeline, preprocessed=dialog.preprocessed
        )
        run_table_change(window, undo_label, prepare_change)


def run_table_change(
    window: WorkspaceWindow, undo_label: str, prepare_change: Callable[[ProgressCallback], TableChange]
) -> None:
    """Run `prepare_change` in the background and commit its result as one undo step.

    If the change makes models outdated, ask first, and commit only together with the retrained models.
    """
    workspace = window.workspace

    def on_prepared(change: TableChange) -> None:
        if not change.tasks:
            workspace.commit_study(change.study, undo_label)
            return
        severities_text = format_quoted_list(change.outdated_severities, 4)
        question = (
            f"This changes the training data of {severities_text}. Train again, with the same settings?"
        )
        if change.discards_edits:
            question += " Your manual edits stay only in the earlier trees, which are kept for comparison."
        task = partial(apply_table_change, change)
        ask_question(window, question, {"&Train Again": lambda: workspace.run_job(task, on_retrained)})

    def on_retrained(outcome: tuple[StudyDocument, dict[str, str]]) -> None:
        study, failures = outcome
        workspace.commit_study(study, undo_label)
        show_training_failures(window, failures, "Undo restores the removed trees.")

    workspace.run_job(prepare_change, on_prepared, lambda error: show_warning(window, str(error)))
