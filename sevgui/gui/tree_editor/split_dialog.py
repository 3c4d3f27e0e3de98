"""Dialog that sets the split of the selected node."""

from PySide6.QtWidgets import QDialog, QWidget

from sevgui.analysis.node_inspection import format_node_title
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.tree_editor.split_editor import SplitEditor
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_vbox
from sevgui.model.severity_model import SeverityModel


class SplitDialog(QDialog):
    """Shows the split editor for the workspace's selected node, with `attribute` preselected if given."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, model: SeverityModel, attribute: str = ""
    ) -> None:
        super().__init__(parent)
        node = workspace.node
        self.setWindowTitle(f"Split: {format_node_title(model, node)}")
        self.split_editor = SplitEditor(workspace)
        self.split_editor.split_requested.connect(self.accept)
        self.split_editor.controls_layout.addWidget(build_button("Cancel", self.reject))
        hint_text = (
            "Choose an attribute. Keep its best test, or type a threshold, click the chart or check statuses."
        )
        if not model.get_region_number(node):
            hint_text += " Two leaves replace the subtree below this node."
        self.setLayout(
            build_vbox(HintLabel(hint_text), self.split_editor, stretch=self.split_editor, margin=10)
        )
        self.split_editor.split_button.setDefault(True)
        self.resize(900, 520)
        self.split_editor.show_node(model, node, attribute)
        self.split_editor.competitor_table.setFocus()

    def done(self, result: int) -> None:
        self.split_editor.show_node(None, 0)  # cancels its jobs
        super().done(result)
