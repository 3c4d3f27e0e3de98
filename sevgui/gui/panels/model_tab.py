"""Base class of the tabs that show one model."""

from functools import partial

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QHBoxLayout, QStackedLayout, QWidget

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.panels.workspace_panel import WorkspacePanel
from sevgui.gui.widgets.empty_state import EmptyStateWidget
from sevgui.gui.widgets.layout_helpers import build_vbox, wrap_layout


class ModelTab(WorkspacePanel):
    """Tab that shows an empty state with a Train button while the selected severity has no model."""

    def __init__(self, workspace: Workspace, *signals: SignalInstance) -> None:
        super().__init__(workspace, workspace.model_changed, *signals)
        self.empty_state = EmptyStateWidget(partial(workspace.request_action, ActionId.TRAIN))
        self._stacked_layout = QStackedLayout(self)
        self._stacked_layout.addWidget(self.empty_state)

    def set_content(self, header_layout: QHBoxLayout, content: QWidget) -> None:
        """Set the header row and the widget that are shown when there is a model."""
        header_layout.setContentsMargins(6, 4, 6, 4)
        self._stacked_layout.addWidget(
            wrap_layout(build_vbox(header_layout, content, stretch=content, spacing=0))
        )

    def refresh(self) -> None:
        severity = self.workspace.severity
        self._stacked_layout.setCurrentIndex(self.workspace.model is not None)
        self.empty_state.message_label.setText(
            f'There is no tree for "{severity}" yet.' if severity else "There is no tree yet."
        )
