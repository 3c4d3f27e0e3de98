"""Tests of the import dialog."""

import time

import pandas as pd
import pytest
import xlsxwriter
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit

from sevgui.data.preprocessing.import_plan import ImportPlan, ImportSource
from sevgui.data.readers.read_options import ReadOptions
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.widgets.table_model import DataFrameTableModel
from sevgui.workflows import import_draft

STATES_CSV = "State,P [MW]\nS1,1.5\nS2,2.5\n"


@pytest.fixture
def wait_until_idle(qtbot):
    return lambda dialog: qtbot.waitUntil(lambda: not dialog.job_runner.is_busy)


@pytest.fixture
def click_button(qtbot):
    return lambda button: qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


@pytest.fixture
def open_import_dialog(qtbot, tmp_path, wait_until_idle):
    def open_dialog(*texts, paths=(), **keywords):
        csv_paths = [tmp_path / f"{name}.csv" for name in "abc"[: len(texts)]]
        for path, text in zip(csv_paths, texts, strict=True):
            path.write_text(text)
        dialog = ImportDialog(None, [*csv_paths, *paths], **keywords)
        qtbot.addWidget(dialog)
        dialog.open()
        wait_until_idle(dialog)
        return dialog

    return open_dialog


def test_clean_file_needs_only_enter(qtbot, open_import_dialog):
    dialog = open_import_dialog(STATES_CSV)
    assert dialog.summary_label.text().startswith("2 rows, 2 columns")
    assert not any(
        widget.isVisible()
        for widget in (
            dialog.options_form,
            dialog.files_panel,
            dialog.preview.change_log_view,
            dialog.sheet_combo,
        )
    )
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    assert dialog.result() == QDialog.DialogCode.Accepted
    assert list(dialog.imported.table["P [MW]"]) == [1.5, 2.5]
    assert dialog.imported.plan == ImportPlan((ImportSource("a.csv"),))


def test_decimal_mark_choice_is_applied_and_saved_in_the_plan(
    open_import_dialog, click_button, wait_until_idle
):
    dialog = open_import_dialog(pasted_text="a;b\n1.250;1,234\n")
    assert not dialog.import_button.isEnabled()
    assert "1.250" in dialog.message_label.text()
    assert dialog.answer_buttons[1].text() == "1.250 is 1250"
    click_button(dialog.answer_buttons[1])
    wait_until_idle(dialog)
    click_button(dialog.import_button)
    assert dialog.imported.table.iloc[0].tolist() == [1250, 1.234]
    assert dialog.imported.plan.sources[0].options == ReadOptions(decimal=",")


def test_detected_option_is_overridden_from_the_keyboard(
    qtbot, open_import_dialog, click_button, wait_until_idle
):
    dialog = open_import_dialog(STATES_CSV + "Total,4\n")
    assert "Total" in dialog.preview.change_log_view.toPlainText()
    click_button(dialog.options_button)
    field = dialog.options_form.fields["footer_rows"]
    assert field.text() == "Auto (1)"
    qtbot.keyClick(field, Qt.Key.Key_Up)
    wait_until_idle(dialog)
    assert dialog.preview.table_model.rowCount() == 3
    assert not dialog.preview.change_log_view.isVisible()


def test_error_shows_the_files_lines_and_the_options(open_import_dialog):
    dialog = open_import_dialog("a,b\n1,2\n<b>1,2,3\n4,5\n6,7\n")
    assert "a.csv: line 3" in dialog.message_label.text()
    assert dialog.options_form.isVisible()
    assert dialog.preview.table_model.index(2, 0).data() == "<b>1,2,3"
    assert not dialog.import_button.isEnabled()


def test_selecting_a_sheet_updates_the_preview(qtbot, open_import_dialog, wait_until_idle, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Winter").write_column(0, 0, ["P", 1, 2])
        workbook.add_worksheet("Empty")
        workbook.add_worksheet("Summer").write_column(0, 0, ["Q", 1])
    dialog = open_import_dialog(paths=[tmp_path / "book.xlsx"])
    qtbot.keyClick(dialog.sheet_combo, Qt.Key.Key_Down)
    wait_until_idle(dialog)
    assert "empty" in dialog.message_label.text()
    qtbot.keyClick(dialog.sheet_combo, Qt.Key.Key_Down)
    wait_until_idle(dialog)
    assert list(dialog.preview.table_model.table) == ["Q"]
    assert not dialog.message_label.isVisible()


def test_added_results_are_joined_by_the_shared_key(
    qtbot, open_import_dialog, click_button, wait_until_idle, tmp_path
):
    dialog = open_import_dialog(STATES_CSV)
    (tmp_path / "results.csv").write_text("State,y\nS2,20\nS1,10\n")
    click_button(dialog.add_button)
    file_name_edit = dialog.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    qtbot.keyClicks(file_name_edit, "results.csv")
    qtbot.keyClick(file_name_edit, Qt.Key.Key_Return)
    wait_until_idle(dialog)
    assert dialog.files_panel.join_key_combo.currentText() == "State"
    assert list(dialog.preview.table_model.table["y"]) == [10, 20]
    qtbot.keyClick(dialog.files_panel.join_key_combo, Qt.Key.Key_Up)
    wait_until_idle(dialog)
    assert "different orders" in dialog.files_panel.message_label.text()
    assert not dialog.import_button.isEnabled()
    click_button(dialog.files_panel.remove_button)
    wait_until_idle(dialog)
    click_button(dialog.import_button)
    assert list(dialog.imported.table) == ["State", "P [MW]"]


def test_files_with_the_same_columns_are_stacked_and_an_unreadable_one_is_selected(
    open_import_dialog, click_button, wait_until_idle
):
    dialog = open_import_dialog(STATES_CSV, "", STATES_CSV)
    assert dialog.files_panel.current_index == 1
    assert "b.csv" in dialog.message_label.text()
    click_button(dialog.files_panel.remove_button)
    wait_until_idle(dialog)
    assert dialog.title_label.text() == "2 files stacked: 4 rows, 2 columns"


def test_saved_plan_is_replayed(open_import_dialog):
    dialog = open_import_dialog(
        "a;b\n1.250;1,234\n", plan=ImportPlan((ImportSource("old.csv", ReadOptions(decimal=".")),))
    )
    assert dialog.preview.table_model.table["b"][0] == 1234
    assert dialog.options_form.fields["decimal"].currentData() == "."


def test_import_is_disabled_without_a_file(open_import_dialog):
    assert not open_import_dialog().import_button.isEnabled()


def test_escape_cancels_a_long_read(qtbot, monkeypatch, tmp_path):
    def read_until_cancelled(path, options, progress, format_defaults):
        while True:
            progress(0.5, "Reading the rows")
            time.sleep(0.005)

    monkeypatch.setattr(import_draft, "read_file", read_until_cancelled)
    dialog = ImportDialog(None, [tmp_path / "a.csv"])
    qtbot.addWidget(dialog)
    dialog.open()
    qtbot.waitUntil(lambda: dialog.job_bar.progress_bar.value() == 500)
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not dialog.job_runner.is_busy
    assert not dialog.isVisible()
    assert dialog.imported is None


def test_table_model_formats_cells_and_passes_qt_model_checks(qtmodeltester):
    model = DataFrameTableModel()
    model.set_table(pd.DataFrame({"P": [0.1 + 0.2, None], "Line": ["in", None]}, index=[4, 9]))
    qtmodeltester.check(model)
    assert [model.index(row, column).data() for row in (0, 1) for column in (0, 1)] == ["0.3", "in", "", ""]
    assert model.headerData(1, Qt.Orientation.Vertical) == "10"
    assert model.index(0, 0).data(Qt.ItemDataRole.TextAlignmentRole) & Qt.AlignmentFlag.AlignRight
