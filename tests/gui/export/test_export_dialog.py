"""Tests of File > Export."""

import threading
import xml.etree.ElementTree as ElementTree

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit
from support.tables import EXAMPLE_SEVERITY

from sevgui.export import exporter
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.jobs import cancel_and_join_all_jobs
from sevgui.gui.export.export_dialog import PANEL_STATE_NAME, ExportDialog
from sevgui.study.assessment_settings import AssessmentSettings


def open_export_dialog(driver, extension):
    driver.trigger_action(ActionId.EXPORT)
    dialog = driver.get_dialog(ExportDialog)
    driver.click(dialog.format_radios[extension])
    return dialog


def export_to_path(driver, dialog, path):
    driver.click_button(dialog, "Export…")
    driver.select_file(path)


def read_svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize("extension", exporter.EXPORT_FORMATS)
def test_each_format_is_exported(driver, example_study, tmp_path, extension):
    driver.open_study(example_study)
    export_to_path(driver, open_export_dialog(driver, extension), tmp_path / "out")
    assert (tmp_path / f"out{extension}").stat().st_size > 1000
    assert driver.window.statusBar().currentMessage() == f"Exported out{extension}"


def test_svg_exports_the_visible_or_the_whole_tree(driver, example_study, tmp_path):
    driver.open_study(example_study)
    driver.trigger_action(ActionId.COLOR_BY_BAND)
    picture = driver.page.tree.view.diagram
    model = driver.workspace.model
    visible_leaves = [node for node in picture.layout.nodes if model.get_region_number(node)]
    assert len(visible_leaves) < len(model.leaves)
    export_to_path(driver, open_export_dialog(driver, ".svg"), tmp_path / "shown.svg")
    dialog = open_export_dialog(driver, ".svg")
    driver.press_key(dialog.extent_combo, Qt.Key.Key_Down)
    export_to_path(driver, dialog, tmp_path / "whole.svg")
    for name, leaves in (("shown.svg", visible_leaves), ("whole.svg", model.leaves)):
        texts = read_svg_texts(tmp_path / name)
        assert [text for text in texts if text.startswith("Region ")] == [
            f"Region {model.get_region_number(leaf)}" for leaf in leaves
        ]
        assert all(label in texts for _, label in picture.color_scale.legend_entries)


def test_selected_tree_is_exported_from_any_tab(driver, example_study, tmp_path):
    driver.open_study(example_study)
    driver.select_tab(driver.page.data)
    other_severity = next(name for name in example_study.models if name != EXAMPLE_SEVERITY)
    driver.workspace.select_severity(other_severity)
    request = open_export_dialog(driver, ".svg").build_request()
    assert request.models[0].severity == other_severity
    assert request.folded_nodes == driver.page.tree.view.diagram.folded_nodes
    assert driver.page.tree.view.diagram.model is request.models[0]


def test_options_depend_on_the_format(driver, example_study):
    driver.open_study(
        example_study.with_assessment_settings(
            AssessmentSettings(named_states={"Peak": {"System load [MW]": 6500.0}})
        )
    )
    driver.workspace.set_state({"System load [MW]": 5000.0}, "")
    dialog = open_export_dialog(driver, ".pdf")
    assert list(dialog.build_request().states) == [PANEL_STATE_NAME]
    assert not dialog.extent_combo.isEnabled()
    for combo_box in (dialog.ranking_combo, dialog.scope_combo):
        driver.press_key(combo_box, Qt.Key.Key_Down)
    assert list(dialog.build_request().states) == ["Peak"]
    assert len(dialog.build_request().models) == 4
    driver.click(dialog.format_radios[".py"])
    assert len(dialog.build_request().models) == 1
    assert not dialog.scope_combo.isEnabled()
    driver.press_key(dialog, Qt.Key.Key_Return)
    assert (
        driver.get_dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit").text()
        == "study_line_3_4_circuit_1.py"
    )


def test_cancel_and_failure_leave_no_file(driver, example_study, tmp_path, monkeypatch, qtbot):
    driver.open_study(example_study)
    resume_event = threading.Event()
    output_directory = tmp_path / "exports"
    output_directory.mkdir()
    monkeypatch.setattr(exporter, "format_rules", lambda model: str(resume_event.wait(20)))
    driver.click_button(open_export_dialog(driver, ".txt"), "Export…")
    file_name_edit = driver.get_dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    file_name_edit.setText(str(output_directory / "out.txt"))
    qtbot.keyClick(file_name_edit, Qt.Key.Key_Return)
    qtbot.waitUntil(driver.window.job_bar.isVisible)
    driver.click(driver.window.job_bar.cancel_button)
    resume_event.set()
    driver.workspace.job_runner.cancel()
    cancel_and_join_all_jobs()
    assert not list(output_directory.iterdir())

    def raise_disk_full(model):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(exporter, "format_rules", raise_disk_full)
    export_to_path(driver, open_export_dialog(driver, ".txt"), output_directory / "out.txt")
    assert "No space left" in driver.answer_message_box("OK")
    assert not list(output_directory.iterdir())
