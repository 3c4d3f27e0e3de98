"""The interface between the main window and the actions of the feature packages."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMainWindow

from sevgui.gui.core.autosave import AutosaveManager
from sevgui.gui.core.workspace import Workspace

if TYPE_CHECKING:  # not imported at run time, so that the window appears sooner
    from sevgui.plotting.tree_diagram.diagram import TreeDiagram
    from sevgui.study.document import StudyDocument


class WorkspaceWindow(QMainWindow):
    """The window as a feature's actions see it: the owner of the workspace and the parent of dialogs."""

    def __init__(self) -> None:
        super().__init__()
        self.workspace = Workspace(self)
        self.autosave_manager = AutosaveManager(self.workspace)

    def show_study(
        self, study: StudyDocument, name: str, path: Path | None = None, is_saved: bool = False
    ) -> None:
        """Replace the open study with `study`, without confirmation."""
        self.workspace.close_study()
        self.workspace.open_study(study, name, path, is_saved)

    def focus_tree(self) -> None:
        """Switch to the Tree tab and give its view the keyboard focus."""
        raise NotImplementedError

    def get_tree_diagram(self) -> TreeDiagram | None:
        """Return the current model's diagram, with the folding and colours of the Tree tab."""
        raise NotImplementedError
