"""Actions for undo and redo, the state panel, the tree view and the window layout."""

from sevgui.assessment.operating_state import estimate_state
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.shell.page_window import PageWindow
from sevgui.gui.tree_editor.tree_view import TreeDiagramView


def undo_edit(window: PageWindow) -> None:
    window.workspace.undo()


def redo_edit(window: PageWindow) -> None:
    window.workspace.redo()


def paste_state(window: PageWindow) -> None:
    window.study_page.state_panel.paste_state()


def clear_state(window: PageWindow) -> None:
    window.study_page.state_panel.clear_state()


def verify_state(window: PageWindow) -> None:
    window.study_page.state_panel.prediction_box.verification_box.verify_state()


def _activate_tree_view(window: PageWindow) -> TreeDiagramView:
    """Switch to the Tree tab and return its view."""
    window.study_page.show_tree()
    return window.study_page.tree.view


def zoom_in(window: PageWindow) -> None:
    _activate_tree_view(window).zoom_by(1.25)


def zoom_out(window: PageWindow) -> None:
    _activate_tree_view(window).zoom_by(0.8)


def fit_tree(window: PageWindow) -> None:
    _activate_tree_view(window).fit_to_view()


def unfold_all(window: PageWindow) -> None:
    _activate_tree_view(window).unfold_all()


def fold_to_top_levels(window: PageWindow) -> None:
    _activate_tree_view(window).reset_folding()


def toggle_band_colors(window: PageWindow) -> None:
    window.study_page.show_tree()
    window.study_page.tree.set_color_by_band(window.actions_by_id[ActionId.COLOR_BY_BAND].isChecked())


def show_state_path(window: PageWindow) -> None:
    """Show the leaf that the current state reaches."""
    model = window.workspace.model
    state = window.workspace.state
    if model and state:
        window.study_page.show_node(estimate_state(model, state).node)
    else:
        window.workspace.status_message_posted.emit("Enter a state first.")


def update_panel_visibility(window: PageWindow) -> None:
    """Show or hide both side panels according to their checkable actions."""
    window.study_page.update_panel_visibility()


def reset_layout(window: PageWindow) -> None:
    for action_id in (ActionId.TOGGLE_LEFT_PANEL, ActionId.TOGGLE_RIGHT_PANEL):
        window.actions_by_id[action_id].setChecked(True)
    window.study_page.update_panel_visibility()
    window.study_page.reset_layout()
