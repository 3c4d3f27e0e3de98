"""Capture the screenshots of the README and the worked study, and print the values that they cite.

xvfb-run -s "-screen 0 1366x768x24" python tests/screenshots.py
"""

from pathlib import Path

from benchmarks.common import launch_gui_driver
from PIL import Image

from sevgui.analysis.model_summary import format_size_and_scores
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.training.training_dialog import TrainingDialog
from sevgui.gui.tree_editor.comparison_dialog import ModelComparisonDialog

ASSETS_DIRECTORY = Path(__file__).parents[1] / "assets"


def save_screenshot(driver, widget, name):
    driver.window.statusBar().clearMessage()
    driver.wait_until_idle()
    path = ASSETS_DIRECTORY / f"{name}.png"
    widget.grab().save(str(path))
    # A 256-colour palette reduces the file to a third of its size.
    image = Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, 3)
    image.save(path, optimize=True)


def load_table_row(driver, row):
    driver.load_table_row(row)
    print(f"Row {row}:", driver.page.state_panel.prediction_box.tree_label.text())


def split_on_attribute(driver, attribute):
    split_editor = driver.page.inspector.split_editor
    split_editor.competitor_table.selectRow(split_editor.competitor_table.attributes.index(attribute))
    driver.wait_until_idle()
    print(split_editor.result_label.text())
    driver.click(split_editor.split_button)


def capture_analysis_tabs(driver):
    page = driver.page
    print(format_size_and_scores(driver.workspace.model))
    load_table_row(driver, 12)
    save_screenshot(driver, driver.window, "screenshot")
    driver.trigger_action(ActionId.CLEAR_STATE)
    save_screenshot(driver, page.tabs, "study_tree")
    driver.select_tab(page.attributes)
    save_screenshot(driver, page.tabs, "study_attributes")
    driver.select_tab(page.validation)
    save_screenshot(driver, page.tabs, "study_validation")
    driver.click_button(page.validation, "Dangerous Errors")
    errors_page = page.validation.dangerous_errors_page
    print(errors_page.table.get_formatted_table().head(4).to_string())


def capture_tree_editing(driver):
    page = driver.page
    inspector = driver.page.inspector
    driver.trigger_action(ActionId.SET_BASELINE)
    driver.select_tab(inspector)
    driver.click(inspector.no_button)
    split_on_attribute(driver, "Line 4-14")
    driver.click(inspector.yes_button)
    split_on_attribute(driver, "Line 4-5")
    save_screenshot(driver, page.tabs, "study_node")
    driver.click(inspector.parent_button)
    driver.click_button(inspector, "Grow")
    driver.select_tab(page.tree)
    save_screenshot(driver, page.tabs, "study_steered")
    load_table_row(driver, 2667)
    driver.trigger_action(ActionId.COMPARE_TREES)
    dialog = driver.get_dialog(ModelComparisonDialog)
    print(format_size_and_scores(driver.workspace.model), dialog.verdict_label.text(), sep="\n")


def main():
    with launch_gui_driver() as driver:
        driver.trigger_action(ActionId.OPEN_EXAMPLE)
        dialog = driver.get_dialog(TrainingDialog)
        driver.click(dialog.train_all_checkbox)
        driver.click(dialog.train_button)
        ranking_tab = driver.open_tab(TabId.RANKING)
        driver.type_text(ranking_tab.criteria_bar.required_margin_edit, "300")
        driver.wait_until_stable()
        driver.open_tab(TabId.TREE)
        capture_analysis_tabs(driver)
        capture_tree_editing(driver)


if __name__ == "__main__":
    main()
