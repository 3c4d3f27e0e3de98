"""Tests of the Data tab."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from sevgui.study.document import StudyDocument

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def data_tab(driver):
    wide_table = pd.DataFrame(np.arange(30 * 400).reshape(30, 400) + 280_000.5).add_prefix("V")
    driver.open_study(StudyDocument(wide_table.assign(Line=["in", "=1+1", None] * 10)))
    return driver.page.data


def test_columns_are_profiled_and_searchable(driver, data_tab):
    first_profile = data_tab.header.profiles[0]
    last_profile = data_tab.header.profiles[-1]
    assert (first_profile.values_text, last_profile.values_text, last_profile.missing_text) == (
        "280000 to 291600",
        "=1+1, in",
        "10 missing",
    )
    driver.type_text(data_tab.column_search, "v250")
    assert data_tab.table_view.columnAt(1) == 250


def test_row_subset_is_displayed_and_copied(driver, data_tab):
    data_tab.show_rows(np.array([1, 3]), "region 1")
    driver.wait_until_idle()
    driver.press_key(data_tab.table_view, Qt.Key.Key_A, CONTROL_MODIFIER)
    data_tab.table_view.actions()[0].trigger()
    lines = QApplication.clipboard().text().splitlines()
    assert [line.split("\t")[0] for line in lines] == ["V0", "280400.5", "281200.5"]
    assert "\t=" not in lines[1]
    driver.click(data_tab.show_all_button)
    assert data_tab.table_model.rowCount() == 30
