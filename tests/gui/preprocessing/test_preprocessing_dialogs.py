"""Tests of the formula, reshape and renamed-columns dialogs."""

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog
from support.long_format_tables import make_pv_study_table, make_screening_table

from sevgui.data.inference.pivot_detection import infer_pivot
from sevgui.data.preprocessing.column_matching import compare_columns
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.roles import Role
from sevgui.gui.data_import.renamed_columns_dialog import RenamedColumnsDialog
from sevgui.gui.preprocessing.formula_dialog import FormulaDialog
from sevgui.gui.preprocessing.reshape_dialog import ReshapeDialog

TABLE = pd.DataFrame(
    {"Line 5-8": ["in", "out", "in"], "Before [MW]": [9.5, 8.5, 7.5], "After [MW]": [4.5, 8.0, 1.5]}
)


class DialogDriver:
    """Sends user input to one standalone dialog."""

    def __init__(self, qtbot):
        self.qtbot = qtbot

    def open_dialog(self, dialog):
        self.qtbot.addWidget(dialog)
        self.dialog = dialog
        dialog.open()
        return dialog

    def click_button(self, button):
        self.qtbot.keyClick(button, Qt.Key.Key_Space)

    def type_text(self, field, text):
        self.qtbot.keyClicks(field, text)

    def click_item(self, view, row_index):
        center = view.visualItemRect(view.item(row_index)).center()
        self.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=center)

    def select_combo_item(self, combo_box, text):
        step_count = combo_box.findText(text) - combo_box.currentIndex()
        for _ in range(abs(step_count)):
            self.qtbot.keyClick(combo_box, Qt.Key.Key_Down if step_count > 0 else Qt.Key.Key_Up)

    def wait_for_preview(self):
        self.qtbot.waitUntil(lambda: self.dialog.is_preview_current)
        return self.dialog.preview.table_model.table

    def wait_for_error(self):
        self.qtbot.waitUntil(lambda: not self.dialog.ok_button.isEnabled())
        assert self.dialog.message_label.isVisible()
        return self.dialog.message_label.text()

    def accept_dialog(self):
        with self.qtbot.waitSignal(self.dialog.accepted):
            self.qtbot.mouseClick(self.dialog.ok_button, Qt.MouseButton.LeftButton)


@pytest.fixture
def dialog_driver(qtbot):
    return DialogDriver(qtbot)


def test_severity_formula_and_filter_are_created(dialog_driver):
    dialog = dialog_driver.open_dialog(FormulaDialog(None, TABLE, PreprocessingPipeline()))
    dialog_driver.type_text(dialog.name_edit, "Lost [MW]")
    dialog_driver.click_item(dialog.column_list, 1)
    dialog_driver.type_text(dialog.formula_edit, " - ")
    dialog_driver.type_text(dialog.search_edit, "aft")
    dialog_driver.click_item(dialog.column_list, 0)
    dialog_driver.click_button(dialog.severity_checkbox)
    assert dialog_driver.wait_for_preview().iloc[:, 0].tolist() == [5, 0.5, 6]
    dialog_driver.click_button(dialog.add_filter_button)
    dialog_driver.type_text(dialog.formula_edit, "Line 5-8 is IN")
    dialog_driver.accept_dialog()  # before the preview updates
    assert dialog.pipeline.entries == (
        Formula("Lost [MW]", '"Before [MW]" - "After [MW]"', is_severity=True),
        '"Line 5-8" is IN',
    )
    assert list(dialog.preprocessed.table.index) == [0, 2]
    assert dialog.preprocessed.roles["Lost [MW]"].role is Role.SEVERITY
    assert dialog.summary_label.text() == "2 rows, 4 columns"


def test_formula_error_is_shown_and_clears_the_preview(dialog_driver):
    dialog = dialog_driver.open_dialog(
        FormulaDialog(None, TABLE, PreprocessingPipeline(formulas=(Formula("x", "1"),)))
    )
    dialog_driver.wait_for_preview()
    dialog_driver.type_text(dialog.formula_edit, " + Befor [MW]")
    assert 'Did you mean "Before [MW]"' in dialog_driver.wait_for_error()
    assert dialog.preview.table_model.table.empty
    dialog_driver.click_button(dialog.remove_button)
    dialog_driver.accept_dialog()
    assert dialog.preprocessed.table is TABLE


def test_renaming_a_column_updates_filters_and_cancel_reverts_it(dialog_driver):
    pipeline = PreprocessingPipeline(formulas=(Formula("x", '"After [MW]"'),), filters=('"x" > 2',))
    dialog = dialog_driver.open_dialog(FormulaDialog(None, TABLE, pipeline))
    dialog_driver.qtbot.keyClick(dialog.name_edit, Qt.Key.Key_End)
    dialog_driver.type_text(dialog.name_edit, "yz")
    dialog_driver.wait_for_preview()
    assert dialog.pipeline.filters == ('"xyz" > 2',)
    dialog_driver.qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert (dialog.result(), dialog.pipeline) == (QDialog.DialogCode.Rejected, pipeline)


def test_formulas_can_use_reshaped_columns(dialog_driver):
    dialog = dialog_driver.open_dialog(
        FormulaDialog(
            None, make_screening_table(), PreprocessingPipeline(pivot=infer_pivot(make_screening_table()))
        )
    )
    assert len(dialog_driver.wait_for_preview()) == 12
    assert dialog.column_list.findItems("Severity: line 0 [pu]", Qt.MatchFlag.MatchExactly)


def test_screening_table_is_reshaped_with_the_defaults(dialog_driver):
    dialog = dialog_driver.open_dialog(ReshapeDialog(None, make_screening_table(), PreprocessingPipeline()))
    dialog_driver.accept_dialog()
    assert dialog.contingency_radio.isChecked()
    assert dialog.pipeline.pivot == infer_pivot(make_screening_table())
    assert dialog.preprocessed.table.shape == (12, 6)
    assert "Left out as outcomes" in dialog.preview.change_log_view.toPlainText()


def test_the_contingency_columns_can_be_changed(dialog_driver):
    dialog = dialog_driver.open_dialog(ReshapeDialog(None, make_screening_table(), PreprocessingPipeline()))
    dialog_driver.wait_for_preview()
    dialog_driver.qtbot.keyClick(dialog.reshape_form.contingency_selector.combos[1], Qt.Key.Key_Home)
    assert "Severity: line [pu]" in dialog_driver.wait_for_preview()
    assert dialog.reshape_form.base_case_combo.currentText() == "none"


def test_pv_study_accepts_a_transfer_cap(dialog_driver):
    dialog = dialog_driver.open_dialog(ReshapeDialog(None, make_pv_study_table(), PreprocessingPipeline()))
    assert len(dialog_driver.wait_for_preview()) == 3
    assert dialog.pv_study_radio.isChecked()
    dialog_driver.type_text(dialog.reshape_form.cap_edit, "400x")
    assert "not a number" in dialog_driver.wait_for_error()
    dialog_driver.qtbot.keyClick(dialog.reshape_form.cap_edit, Qt.Key.Key_Backspace)
    dialog_driver.accept_dialog()
    assert list(dialog.preprocessed.table["Case"]) == ["C", "D"]


def test_removing_a_reshape_removes_dependent_filters(dialog_driver):
    table = make_screening_table()
    filters = ('"Severity: line 0 [pu]" < 2', '"Load [MW]" > 0')
    dialog = dialog_driver.open_dialog(
        ReshapeDialog(None, table, PreprocessingPipeline(pivot=infer_pivot(table), filters=filters))
    )
    dialog_driver.wait_for_preview()
    dialog_driver.click_button(dialog.no_reshape_radio)
    dialog_driver.wait_for_preview()
    assert "It will be removed" in dialog.message_label.text()
    dialog_driver.accept_dialog()
    assert dialog.pipeline == PreprocessingPipeline(filters=filters[1:])
    assert dialog.preprocessed.table is table


def test_wide_table_is_not_reshaped(dialog_driver):
    dialog = dialog_driver.open_dialog(ReshapeDialog(None, TABLE, PreprocessingPipeline()))
    dialog_driver.wait_for_preview()
    assert dialog.no_reshape_radio.isChecked()
    dialog_driver.click_button(dialog.contingency_radio)
    assert "names the state" in dialog_driver.wait_for_error()


def test_renames_are_proposed_and_a_different_unit_is_rejected(dialog_driver):
    new_table = TABLE.set_axis(["LINE 5-8", "Margin before [MW]", "Later [kW]"], axis=1)
    dialog = dialog_driver.open_dialog(RenamedColumnsDialog(None, compare_columns(TABLE, new_table)))
    dialog_driver.select_combo_item(dialog.combo_by_column["After [MW]"], "Later [kW]")
    assert "is in kW" in dialog_driver.wait_for_error()
    dialog_driver.select_combo_item(dialog.combo_by_column["After [MW]"], "(gone)")
    dialog_driver.accept_dialog()
    assert dialog.renames == {"Line 5-8": "LINE 5-8", "Before [MW]": "Margin before [MW]"}
