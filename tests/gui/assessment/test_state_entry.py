"""Tests of entering an operating state in the state panel."""

import pytest
from PySide6.QtWidgets import QApplication, QLabel
from support.tables import GRID_SEVERITY, make_grid_table

from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model


@pytest.fixture
def state_table(rng):
    return make_grid_table(rng)


@pytest.fixture
def state_panel(driver, state_table):
    driver.open_study(StudyDocument(state_table, [train_model(state_table, GRID_SEVERITY)]))
    return driver.page.state_panel


def get_estimate_text(state_panel):
    return " ".join(
        label.text() for label in state_panel.prediction_box.findChildren(QLabel) if label.isVisible()
    )


def test_table_row_fills_the_fields_and_is_shown_as_the_source(driver, state_panel, state_table):
    model = driver.workspace.model
    row_index = int(model.test_rows[3])
    driver.load_table_row(row_index + 1)
    assert float(state_panel.fields["Load [MW]"].text) == state_table["Load [MW]"][row_index]
    assert state_panel.prediction_box.tree_label.text() == model.formatter(
        predict_table(model, state_table).estimate[row_index]
    )
    assert f"row {row_index + 1}" in state_panel.source_label.text()
    assert "test state" in state_panel.source_label.text()
    driver.type_text(state_panel.fields["Load [MW]"].editor, "950")
    assert "then edited" in state_panel.source_label.text()
    assert "outside the learned range" in get_estimate_text(state_panel)
    driver.load_table_row(9999)
    assert 'no row "9999"' in state_panel.error_label.text()


def test_non_numeric_input_shows_an_error_and_clears_the_estimate(driver, state_panel):
    driver.load_table_row(int(driver.workspace.model.test_rows[0]) + 1)
    field = state_panel.fields["Load [MW]"]
    driver.type_text(field.editor, "70o")
    assert field.error_label.isVisible()
    assert state_panel.prediction_box.tree_label.text() == "–"
    assert "Region" not in get_estimate_text(state_panel)
    assert not driver.page.tree.view.highlights.path_nodes
    driver.type_text(field.editor, "7e2")
    assert not field.error_label.isVisible()
    assert "Region" in get_estimate_text(state_panel)


@pytest.mark.parametrize(
    "text",
    [
        "Load [MW]\tLine 2-3\n640,5\tOUT\n",
        "load [MW]\t640.5\nLine 2-3\tout\nV bus 4 [pu]\t1.012\n",
        "Load [MW],Line 2-3\r\n640.5,out",
        "S1\t640.5\t1.01\tin\tout\tin\t\n",
    ],
)
def test_state_is_pasted_from_each_clipboard_layout(driver, state_panel, text):
    QApplication.clipboard().setText(text)
    driver.click(state_panel.paste_button)
    assert (driver.workspace.state["Load [MW]"], state_panel.fields["Line 2-3"].text) == (640.5, "out")
    assert "clipboard" in state_panel.source_label.text()
    assert "Because Line 2-3 is out" in get_estimate_text(state_panel)


def test_clipboard_without_a_state_changes_nothing(driver, state_panel):
    QApplication.clipboard().setText("Dear colleague")
    driver.click(state_panel.paste_button)
    assert "no single state" in state_panel.error_label.text()
    assert driver.workspace.state == {}


def test_unused_attributes_are_hidden_but_range_checked(driver, state_panel):
    driver.load_table_row(int(driver.workspace.model.test_rows[0]) + 1)
    assert "V bus 4 [pu]" not in state_panel.fields
    driver.click(state_panel.optional_button)
    driver.type_text(state_panel.fields["V bus 4 [pu]"].editor, "0.5")
    assert "V bus 4" in get_estimate_text(state_panel)
    assert "far outside" in get_estimate_text(state_panel)
    driver.click(state_panel.clear_button)
    assert not any(field.text for field in state_panel.fields.values())
    assert driver.workspace.state == {}


def test_prior_outage_of_the_line_gives_no_estimate(driver, state_panel, state_table):
    driver.load_table_row(int(state_table[GRID_SEVERITY].isna().idxmax()) + 1)
    assert "Does not apply" in get_estimate_text(state_panel)
    assert state_panel.prediction_box.tree_label.text() == "–"
