"""Row of buttons for the tree editing actions on the selected node."""

from functools import partial

from PySide6.QtWidgets import QWidget

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.widgets.layout_helpers import build_hbox, build_tool_button

_BUTTON_TEXTS = {
    ActionId.SPLIT_NODE: "Split…",
    ActionId.GROW_NODE: "Grow",
    ActionId.PRUNE_NODE: "Prune",
    ActionId.RETRAIN_WITHOUT: "Retrain Without",
    ActionId.SHOW_NODE_STATES: "States",
}


class NodeActionButtons(QWidget):
    """One button per action in `action_ids`, enabled while that action is available."""

    def __init__(self, workspace: Workspace, *action_ids: ActionId) -> None:
        super().__init__()
        self._workspace = workspace
        self.buttons = {
            action_id: build_tool_button(
                _BUTTON_TEXTS[action_id],
                partial(workspace.request_action, action_id),
                ACTION_SPECS[action_id].status_tip,
            )
            for action_id in action_ids
        }
        self.setLayout(build_hbox(*self.buttons.values(), None, spacing=3))
        workspace.node_changed.connect(self._update_enabled_state)
        workspace.job_runner.busy_changed.connect(self._update_enabled_state)
        self._update_enabled_state()

    def _update_enabled_state(self) -> None:
        for action_id, button in self.buttons.items():
            button.setEnabled(ACTION_SPECS[action_id].is_enabled(self._workspace))
