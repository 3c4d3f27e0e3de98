"""Drive the real main window with mouse clicks and key presses."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from sevgui.gui.core.jobs import JobRunner

JOB_TIMEOUT_MS = 120_000  # the first training compiles the engine


class GuiDriver:
    """Sends user input to the main window, and waits for background jobs after each action."""

    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window
        self.workspace = window.workspace

    @property
    def page(self):
        return self.window.study_page

    def wait_until_idle(self):
        """Wait until no job or scheduled refresh is pending in three consecutive checks."""
        idle_count = 0
        while idle_count < 3:
            busy_runners = [runner for runner in self.window.findChildren(JobRunner) if runner.is_busy]
            self.qtbot.waitUntil(
                lambda busy_runners=busy_runners: all(map(_is_runner_idle, busy_runners)),
                timeout=JOB_TIMEOUT_MS,
            )
            self.qtbot.wait(2)
            idle_count = 0 if busy_runners or self.workspace.scheduler.is_busy else idle_count + 1

    def wait_until_stable(self):
        """Wait until idle, and run the debounced updates now instead of after their delay."""
        self.wait_until_idle()
        while timers := [timer for timer in self.window.findChildren(QTimer) if _is_pending_update(timer)]:
            timers[0].stop()
            timers[0].timeout.emit()
            self.wait_until_idle()

    def open_study(self, study, name="study"):
        """Show an existing `study` directly, without a file dialog."""
        self.window.show_study(study, name, is_saved=True)
        self.wait_until_idle()

    def click(self, widget, position=None):
        if position is None and isinstance(widget, QAbstractButton):
            position = widget.rect().center()
            position.setX(min(position.x(), 10))  # a check box responds only near its indicator
        assert widget.isVisible()
        assert widget.isEnabled()
        self.qtbot.mouseClick(
            widget, Qt.MouseButton.LeftButton, **({} if position is None else {"pos": position})
        )
        self.wait_until_idle()

    def type_text(self, line_edit, text):
        """Replace the content of `line_edit` with `text`."""
        line_edit.setFocus()
        self.qtbot.keyClick(line_edit, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        self.qtbot.keyClick(line_edit, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(line_edit, text)
        self.wait_until_idle()

    def press_key(self, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(widget, key, modifier)
        self.wait_until_idle()

    def trigger_action(self, action_id):
        """Trigger the action `action_id` by clicking its menu item."""
        action = self.window.actions_by_id[action_id]
        menu_bar = self.window.menuBar()
        assert action.isEnabled(), action_id
        menu_action = next(
            menu_action for menu_action in menu_bar.actions() if action in menu_action.menu().actions()
        )
        menu = menu_action.menu()
        self.qtbot.mouseClick(
            menu_bar, Qt.MouseButton.LeftButton, pos=menu_bar.actionGeometry(menu_action).center()
        )
        self.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
        self.wait_until_idle()

    def click_row(self, view, row_index):
        """Scroll to a row of an item view and click its first cell."""
        index = view.model().index(row_index, 0)
        view.scrollTo(index)
        self.click(view.viewport(), view.visualRect(index).center())

    def select_combo_item(self, combo_box, text):
        combo_box.showPopup()
        combo_box.view().setCurrentIndex(combo_box.model().index(combo_box.findText(text), 0))
        self.press_key(combo_box.view(), Qt.Key.Key_Return)

    def load_table_row(self, row_number):
        """Type the 1-based `row_number` in the state panel and press Enter."""
        row_edit = self.page.state_panel.row_edit
        self.type_text(row_edit, str(row_number))
        self.press_key(row_edit, Qt.Key.Key_Return)

    def open_tab(self, tab_id, page_title=None):
        """Select a tab, and its page `page_title` if given; return the tab."""
        tab = self.page.get_tab(tab_id)
        self.select_tab(tab)
        if page_title:
            self.click_button(tab, page_title)
        return tab

    def select_tab(self, widget):
        tabs = self.page.tabs
        self.click(tabs.tabBar(), tabs.tabBar().tabRect(tabs.indexOf(widget)).center())

    def find_dialogs(self, dialog_type=QDialog):
        """Return the visible dialogs of `dialog_type`."""
        return [dialog for dialog in self.window.findChildren(dialog_type) if dialog.isVisible()]

    def get_dialog(self, dialog_type):
        """Wait until idle and return the only visible dialog of `dialog_type`."""
        self.wait_until_idle()
        (dialog,) = self.find_dialogs(dialog_type)
        return dialog

    def click_button(self, parent, text):
        """Click the visible button in `parent` that is labelled `text`."""
        buttons = parent.findChildren(QAbstractButton)
        self.click(
            next(
                button for button in buttons if button.text().replace("&", "") == text and button.isVisible()
            )
        )

    def answer_message_box(self, button_text):
        """Click `button_text` in the open message box and return its message."""
        message_box = self.get_dialog(QMessageBox)
        message = message_box.text()
        self.click_button(message_box, button_text)
        return message

    def drop_paths(self, *paths):
        """Drag `paths` onto the window and drop them."""
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        event_arguments = (
            Qt.DropAction.CopyAction,
            mime_data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(600, 300), *event_arguments))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(600, 300), *event_arguments))

    def select_file(self, path):
        """Enter `path` in the open file dialog and accept it."""
        line_edit = self.get_dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
        line_edit.setText(str(path))
        self.press_key(line_edit, Qt.Key.Key_Return)


def _is_pending_update(timer):
    """Return whether `timer` is a running single-shot timer of one of the application's widgets."""
    owner = timer.parent()
    is_own_widget = isinstance(owner, QWidget) and type(owner).__module__.startswith("sevgui.")
    return is_own_widget and timer.isSingleShot() and timer.isActive()


def _is_runner_idle(runner):
    try:
        return not runner.is_busy
    except RuntimeError:  # deleted with its dialog
        return True
