"""The part of the main window that switches between the welcome page and the study page."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QStackedWidget

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.action_specs import ACTION_SPECS
from sevgui.gui.core.jobs import cancel_child_jobs
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.shell.welcome_page import WelcomePage

if TYPE_CHECKING:  # not imported at run time, so that the window appears sooner
    from sevgui.gui.shell.study_page import StudyPage
    from sevgui.plotting.tree_diagram.diagram import TreeDiagram


class PageWindow(WorkspaceWindow):
    """A window with the two pages and the QActions that they share. `MainWindow` connects the actions."""

    def __init__(self) -> None:
        super().__init__()
        self.actions_by_id = {action_id: self._create_action(action_id) for action_id in ActionId}
        self.welcome_page = WelcomePage(self.actions_by_id)
        self._study_page: StudyPage | None = None
        self._page_stack = QStackedWidget()
        self._page_stack.addWidget(self.welcome_page)
        self.setCentralWidget(self._page_stack)
        self.workspace.study_changed.connect(self._update_page)

    @property
    def study_page(self) -> StudyPage:
        """The study page, imported and created on first access."""
        if self._study_page is None:
            from sevgui.gui.shell.study_page import StudyPage

            self._study_page = StudyPage(self.workspace, self.actions_by_id)
            self._page_stack.addWidget(self._study_page)
        return self._study_page

    def focus_tree(self) -> None:
        self.study_page.show_tree()
        self.study_page.tree.view.setFocus()

    def get_tree_diagram(self) -> TreeDiagram | None:
        tree_tab = self.study_page.tree
        diagram = tree_tab.view.diagram
        if not diagram or diagram.model is not self.workspace.model:
            tree_tab.refresh()  # a hidden tab may be stale
        return tree_tab.view.diagram

    def _create_action(self, action_id: ActionId) -> QAction:
        spec = ACTION_SPECS[action_id]
        action = QAction(spec.text, self)
        action.setObjectName(action_id)
        action.setShortcuts([QKeySequence(shortcut) for shortcut in spec.shortcuts])
        action.setStatusTip(spec.status_tip)
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{spec.status_tip} ({shortcut_text})" if shortcut_text else spec.status_tip)
        action.setCheckable(spec.is_checkable)
        return action

    def _update_page(self) -> None:
        """Show the study page if a study is open; otherwise delete it and show the welcome page."""
        workspace = self.workspace
        if not workspace.is_open and self._study_page:
            self._study_page.save_layout()
            cancel_child_jobs(self._study_page)
            for receiver in (self._study_page, *self._study_page.findChildren(QObject)):
                # Deletion is deferred, and the page must not receive the next study's signals.
                workspace.disconnect(receiver)
            self._page_stack.removeWidget(self._study_page)
            # Runs after the refreshes that its panels have already queued.
            workspace.scheduler.schedule_callback(self._study_page.deleteLater)
            self._study_page = None
        self._page_stack.setCurrentWidget(self.study_page if workspace.is_open else self.welcome_page)
