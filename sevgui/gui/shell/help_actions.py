"""Actions that show the manual, the About dialog and the study log."""

from importlib.metadata import version

from PySide6.QtWidgets import QMessageBox

from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.shell.manual_dialog import EXAMPLE_PAGE, GUIDE_PAGE, ManualDialog
from sevgui.gui.shell.study_log_dialog import StudyLogDialog
from sevgui.gui.widgets.message_boxes import show_dialog


def show_manual(window: WorkspaceWindow, page: str = GUIDE_PAGE) -> None:
    """Show `page` in the manual dialog, reusing the dialog if it exists."""
    dialog = window.findChild(ManualDialog) or ManualDialog(window)
    dialog.show_page(page)
    dialog.show()
    dialog.raise_()


def show_example_page(window: WorkspaceWindow) -> None:
    show_manual(window, EXAMPLE_PAGE)


def show_about_dialog(window: WorkspaceWindow) -> None:
    message_box = QMessageBox(
        QMessageBox.Icon.NoIcon, "About sevgui", f"sevgui {version('sevgui')}", parent=window
    )
    message_box.setInformativeText(
        "Regression trees for contingency severity, after L. Wehenkel (1995). It works offline.\n\n"
        "Built on Qt for Python, NumPy, Numba, pandas and Matplotlib."
    )
    message_box.setIconPixmap(window.windowIcon().pixmap(64, 64))
    show_dialog(message_box)


def show_study_log(window: WorkspaceWindow) -> None:
    show_dialog(StudyLogDialog(window, window.workspace.study))
