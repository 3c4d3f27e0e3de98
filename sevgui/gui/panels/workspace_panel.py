"""Base class of the tabs and side panels."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from sevgui.gui.core.workspace import Workspace


class WorkspacePanel(QWidget):
    """Widget that calls `refresh` once after any burst of `signals`, and only while it is visible."""

    def __init__(self, workspace: Workspace, *signals: SignalInstance) -> None:
        super().__init__()
        self.workspace = workspace
        self._is_stale = True
        for signal in signals:
            signal.connect(self.invalidate)

    def refresh(self) -> None:
        """Update the widget from the workspace, which has a study but may have no model."""
        raise NotImplementedError

    def invalidate(self) -> None:
        """Mark the panel as stale and schedule a refresh."""
        self._is_stale = True
        self.workspace.scheduler.schedule_callback(self.refresh_if_stale)

    def refresh_if_stale(self) -> None:
        """Call `refresh` if the panel is stale and visible and a study is open."""
        if self._is_stale and self.isVisible() and self.workspace.is_open:
            self._is_stale = False
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.workspace.scheduler.run_or_schedule(self.refresh_if_stale)
