"""Actions that edit the tree at the selected node and compare it with a baseline model."""

from functools import partial

from sevgui.analysis.model_comparison import ModelComparison, compare_models
from sevgui.analysis.node_inspection import find_node_states
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.tree_editor.comparison_dialog import ModelComparisonDialog
from sevgui.gui.tree_editor.edit_runner import run_tree_edit
from sevgui.gui.tree_editor.split_dialog import SplitDialog
from sevgui.gui.widgets.message_boxes import ask_question, show_dialog
from sevgui.training.model_editing import grow_subtree, prune_subtree
from sevgui.workflows.training import retrain_without_attribute


def split_node(window: WorkspaceWindow) -> None:
    """Open the split dialog for the selected node."""
    if model := window.workspace.model:
        show_dialog(SplitDialog(window, window.workspace, model))


def grow_node(window: WorkspaceWindow) -> None:
    """Regrow the subtree below the selected node."""
    if model := window.workspace.model:
        run_tree_edit(window.workspace, model, "Growth", partial(grow_subtree, model, window.workspace.node))


def prune_node(window: WorkspaceWindow) -> None:
    """Make the selected node a leaf."""
    node = window.workspace.node
    if model := window.workspace.model:
        run_tree_edit(window.workspace, model, "Pruning", lambda _: prune_subtree(model, node))


def retrain_without_split_attribute(window: WorkspaceWindow) -> None:
    """Retrain without the selected node's split attribute, asking first if edits would be lost."""
    workspace = window.workspace
    if model := workspace.model:
        study = workspace.study
        attribute = model.get_split_condition(workspace.node).domain.name
        task = partial(retrain_without_attribute, study, model, attribute)
        # The current model becomes the baseline only if there is none yet.
        start_retraining = partial(
            run_tree_edit, workspace, model, "Retraining", task, model.severity not in study.baseline_models
        )
        if model.fitted_tree.is_edited:
            ask_question(
                window,
                f'Retraining without "{attribute}" drops your edits of this tree.',
                {"Retrain": start_retraining},
            )
        else:
            start_retraining()


def show_node_states(window: WorkspaceWindow) -> None:
    """List the selected node's states in the Data tab."""
    workspace = window.workspace
    if model := workspace.model:
        node = workspace.node
        table = workspace.study.table
        workspace.run_job(
            lambda _: find_node_states(model, node, table),
            lambda rows_and_title: workspace.show_rows_requested.emit(*rows_and_title),
        )


def set_baseline_model(window: WorkspaceWindow) -> None:
    """Store the current model as the baseline for later comparisons."""
    workspace = window.workspace
    if model := workspace.model:
        workspace.commit_study(workspace.study.with_baseline_model(model), "Keep Tree")
        workspace.status_message_posted.emit(
            "Kept. Edit or retrain the tree, then choose Tree > Compare With Kept Tree."
        )


def compare_with_baseline(window: WorkspaceWindow) -> None:
    workspace = window.workspace
    if model := workspace.model:
        baseline_model = workspace.study.baseline_models[model.severity]

        def swap_models(_: ModelComparisonDialog) -> None:
            run_tree_edit(workspace, model, "Swap", lambda _: baseline_model, set_baseline=True)

        def show_comparison(comparison: ModelComparison) -> None:
            show_dialog(ModelComparisonDialog(window, comparison), swap_models)

        workspace.run_job(lambda _: compare_models(baseline_model, model), show_comparison)
