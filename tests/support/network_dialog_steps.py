"""Steps that drive the dialog that simulates a network case."""

from PySide6.QtCore import QPoint, Qt
from support.gui_driver import JOB_TIMEOUT_MS

from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.network_dialog import NetworkDialog


def open_network_dialog(driver, case_path=None):
    """Open the dialog from the menu, then the case at `case_path` or else the example network."""
    driver.trigger_action(ActionId.SIMULATE_NETWORK)
    dialog = driver.get_dialog(NetworkDialog)
    if case_path:
        driver.click(dialog.case_panel.open_button)
        driver.select_file(case_path)
    else:
        driver.click(dialog.case_panel.example_button)
    return wait_until_planned(driver, dialog)


def wait_until_planned(driver, dialog):
    """Wait until neither a job nor the debounced planning is pending."""

    def is_idle():
        is_busy = any(runner.is_busy for runner in dialog.findChildren(JobRunner))
        return not is_busy and not dialog.replan_timer.isActive()

    driver.qtbot.waitUntil(is_idle, timeout=JOB_TIMEOUT_MS)
    return dialog


def show_page(driver, dialog, page):
    tab_bar = dialog.tabs.tabBar()
    driver.click(tab_bar, tab_bar.tabRect(dialog.tabs.indexOf(page)).center())
    return page


def enter_text(driver, line_edit, text):
    driver.type_text(line_edit, text)
    driver.press_key(line_edit, Qt.Key.Key_Return)


def click_row(driver, view, name, on_check_box=False, modifier=Qt.KeyboardModifier.NoModifier):
    index = view.model().index(view.get_listed_names().index(name), 0)
    view.scrollTo(index)
    cell = view.visualRect(index)
    point = QPoint(cell.left() + 10, cell.center().y()) if on_check_box else cell.center()
    driver.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, point)


def click_header(driver, view, header_text):
    header = view.horizontalHeader()
    texts = [view.model().headerData(column, header.orientation()) for column in range(header.count())]
    position = header.sectionViewportPosition(texts.index(header_text)) + 15
    driver.click(header.viewport(), QPoint(position, header.height() // 2))


def choose_item(driver, combo, text):
    """Select `text` in `combo` with the arrow keys."""
    while combo.currentIndex() != (index := combo.findText(text)):
        assert index >= 0, text
        driver.qtbot.keyClick(combo, Qt.Key.Key_Down if index > combo.currentIndex() else Qt.Key.Key_Up)


def simulate_states(driver, dialog, state_count):
    """Enter `state_count`, press Simulate, and wait for the run to end."""
    show_page(driver, dialog, dialog.states_page)
    enter_text(driver, dialog.states_page.form.fields["states"], str(state_count))
    driver.click(wait_until_planned(driver, dialog).simulate_button)
