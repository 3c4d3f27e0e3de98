"""Tests of the column roles dialog."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from sevgui.data.inference.role_inference import propose_roles, select_attributes
from sevgui.data.roles import ColumnRole, Role
from sevgui.gui.core.jobs import cancel_and_join_all_jobs
from sevgui.gui.preprocessing.roles_dialog import ColumnRolesDialog
from sevgui.gui.preprocessing.roles_table_model import RolesTableField

LEFT_BUTTON = Qt.MouseButton.LeftButton
HTML_COLUMN_NAME = "<b>Line</b> 5-8"


@pytest.fixture
def table(rng):
    table = pd.DataFrame({"Nr": np.arange(200), HTML_COLUMN_NAME: rng.choice(["in", "out"], 200)})
    table[["Tap 1", "Tap 2"]] = rng.integers(2, 9, (200, 2))
    table["Severity"] = table["Tap 1"] + rng.normal(size=200)
    return table.assign(over=(table.Severity > 5).astype(int))


@pytest.fixture
def dialog(qtbot, table):
    dialog = ColumnRolesDialog(None, table, propose_roles(table))
    qtbot.addWidget(dialog)
    dialog.open()
    qtbot.waitUntil(lambda: not dialog.job_runner.is_busy)
    yield dialog
    dialog.job_runner.cancel()
    cancel_and_join_all_jobs()


def get_cell_index(dialog, column_name, field):
    model = dialog.view.model()
    return model.index(model.visible_columns.index(column_name), field)


def click_cell(qtbot, dialog, column_name, field=RolesTableField.NAME):
    qtbot.mouseClick(
        dialog.view.viewport(),
        LEFT_BUTTON,
        pos=dialog.view.visualRect(get_cell_index(dialog, column_name, field)).center(),
    )


def select_combo_item(qtbot, combo_box, text):
    combo_box.showPopup()
    combo_box.view().setCurrentIndex(combo_box.model().index(combo_box.findText(text), 0))
    qtbot.keyClick(combo_box.view(), Qt.Key.Key_Return)


def test_shows_roles_reasons_and_values(dialog):
    assert get_cell_index(dialog, "Nr", RolesTableField.REASON).data() == "it numbers the rows"
    assert get_cell_index(dialog, "over", RolesTableField.ROLE).data() == "Set aside"
    assert '"Severity"' in get_cell_index(dialog, "over", RolesTableField.REASON).data()
    assert set(get_cell_index(dialog, HTML_COLUMN_NAME, RolesTableField.VALUES).data().split(", ")) == {
        "in",
        "out",
    }
    assert "&lt;b&gt;" in get_cell_index(dialog, HTML_COLUMN_NAME, RolesTableField.NAME).data(
        Qt.ItemDataRole.ToolTipRole
    )
    assert dialog.summary_label.text().startswith("3 attributes, 1 severity, 2 set aside")
    assert dialog.width() <= 1366
    assert dialog.height() <= 700


def test_one_click_restores_an_excluded_column(qtbot, dialog, table):
    click_cell(qtbot, dialog, "Nr", RolesTableField.OVERRIDE)
    click_cell(qtbot, dialog, "over", RolesTableField.OVERRIDE)
    assert get_cell_index(dialog, "over", RolesTableField.OVERRIDE).data() == ""
    qtbot.mouseClick(dialog.button_box.button(QDialogButtonBox.StandardButton.Ok), LEFT_BUTTON)
    assert dialog.result() == QDialog.DialogCode.Accepted
    assert select_attributes(table, "Severity", dialog.roles).exclusion_reasons == {}


def test_changes_apply_to_all_search_results(qtbot, dialog):
    qtbot.keyClicks(dialog.search_edit, "TAP")
    qtbot.keyClick(dialog.search_edit, Qt.Key.Key_Return)
    assert dialog.isVisible()
    assert dialog.view.model().visible_columns == ["Tap 1", "Tap 2"]
    select_combo_item(qtbot, dialog.type_combo, "Categorical")
    select_combo_item(qtbot, dialog.role_combo, "Ignored")
    assert (
        dialog.roles["Tap 1"] == dialog.roles["Tap 2"] == ColumnRole(Role.IGNORED, True, is_user_defined=True)
    )
    assert dialog.roles[HTML_COLUMN_NAME].role is Role.ATTRIBUTE


def test_filter_lists_excluded_columns(qtbot, dialog):
    select_combo_item(qtbot, dialog.filter_combo, "Set aside")
    assert dialog.view.model().visible_columns == ["Nr", "over"]
    assert not dialog.role_combo.isEnabled()


def test_direction_is_enabled_only_for_severities(qtbot, dialog):
    click_cell(qtbot, dialog, "Tap 1")
    assert not dialog.direction_combo.isEnabled()
    click_cell(qtbot, dialog, "Severity")
    select_combo_item(qtbot, dialog.direction_combo, "Low is severe")
    assert dialog.roles["Severity"].low_is_severe
    assert get_cell_index(dialog, "Severity", RolesTableField.ROLE).data() == "Severity, low is severe"


def test_changing_the_type_keeps_a_leaking_column_excluded(qtbot, dialog, table):
    click_cell(qtbot, dialog, "over")
    select_combo_item(qtbot, dialog.type_combo, "Numeric")
    assert "over" in select_attributes(table, "Severity", dialog.roles).exclusion_reasons


def test_invalid_choices_show_an_inline_error(qtbot, dialog):
    click_cell(qtbot, dialog, HTML_COLUMN_NAME)
    select_combo_item(qtbot, dialog.type_combo, "Numeric")
    assert dialog.message_label.isVisible()
    assert f'"{HTML_COLUMN_NAME}" holds text' in dialog.message_label.text()
    assert dialog.type_combo.currentText() == "Categorical"
    click_cell(qtbot, dialog, "Tap 1")
    assert not dialog.message_label.isVisible()
    select_combo_item(qtbot, dialog.role_combo, "Weight")
    click_cell(qtbot, dialog, "Tap 2")
    select_combo_item(qtbot, dialog.role_combo, "Weight")
    assert '"Tap 1" is already the weight' in dialog.message_label.text()
    assert dialog.roles["Tap 2"].role is Role.ATTRIBUTE
