"""Tests of the search, filter and order of the contingency panel, the overview and the ranking."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support.assessment_tables import LOAD, MARGIN, get_assessment_study

from sevgui.gui.assessment import overview_tab, ranking_tab
from sevgui.gui.shell.study_page import TabId
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

# Not in order of severity. Line 1-N costs 10 × N MW.
BUS_NUMBERS = [*range(2, 16, 2), *range(3, 17, 2)]


def format_severity(bus_number):
    return f"Severity: line 1-{bus_number} [MW]"


@cache
def get_long_study():
    """Return a study of 15 contingencies: line 1-2 has unsolved states, and line 1-99 is not trained."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({LOAD: rng.uniform(500, 900, 150), MARGIN: rng.uniform(490, 510, 150)})
    for bus_number in [*BUS_NUMBERS, 99]:
        table[format_severity(bus_number)] = 10 * bus_number + rng.normal(0, 0.5, 150)
    table.loc[[50, 70], format_severity(2)] = np.nan
    table.loc[0, MARGIN] = 500
    models = [train_model(table, format_severity(bus_number), [LOAD]) for bus_number in BUS_NUMBERS]
    return StudyDocument(table, models).with_criteria(required_margin=365, confidence=0.9)


def get_listed_names(list_widget):
    return [list_widget.item(row).text() for row in range(list_widget.count())]


def test_panel_is_searched_filtered_and_ordered(driver):
    driver.open_study(get_long_study())
    panel = driver.page.contingency_panel
    driver.click(panel.filter_bar.order_checkbox)
    expected_numbers = [2, *range(15, 2, -1), 99]
    assert get_listed_names(panel.list_widget) == [f"line 1-{number}" for number in expected_numbers]
    driver.type_text(panel.filter_bar.search_edit, "1-14")
    assert panel.heading_label.text() == "Contingencies (1 of 15)"
    assert driver.workspace.severity == format_severity(2)
    driver.click_row(panel.list_widget, 0)
    assert driver.workspace.severity == format_severity(14)
    driver.type_text(panel.filter_bar.search_edit, "")
    assert panel.list_widget.currentItem().text() == "line 1-14"
    driver.select_combo_item(panel.filter_bar.filter_combo, "Not trained")
    assert get_listed_names(panel.list_widget) == ["line 1-99"]
    driver.select_combo_item(panel.filter_bar.filter_combo, "With unsolved states")
    assert get_listed_names(panel.list_widget) == ["line 1-2"]


def test_overview_lists_the_worst_first_and_finds_the_rest(driver, monkeypatch):
    monkeypatch.setattr(overview_tab, "_MAX_ROW_COUNT", 3)
    driver.open_study(get_long_study())
    tab = driver.open_tab(TabId.OVERVIEW)
    driver.click(tab.filter_bar.order_checkbox)
    assert tab.title_label.text().endswith("the first 3 of 15 are listed")
    rows = tab.contingency_table.get_cell_texts()
    assert [row[:2] for row in rows] == [["line 1-2", "2"], ["line 1-15", "0"], ["line 1-14", "0"]]
    driver.click_row(tab.contingency_table, 1)
    assert driver.workspace.severity == format_severity(15)
    driver.type_text(tab.filter_bar.search_edit, "99")
    assert tab.contingency_table.get_cell_texts() == [["line 1-99", "not trained"]]
    driver.type_text(tab.filter_bar.search_edit, "no such line")
    assert tab.contingency_table.get_cell_texts() == []


@pytest.mark.parametrize("max_inline_count", [0, 100])
def test_ranking_is_searched_and_filtered_by_verdict(driver, monkeypatch, max_inline_count):
    monkeypatch.setattr(ranking_tab, "_MAX_INLINE_MODEL_COUNT", max_inline_count)
    driver.open_study(get_long_study())
    driver.load_table_row(1)
    tab = driver.open_tab(TabId.RANKING)
    assert not tab.ranking_list.is_outdated
    driver.select_combo_item(tab.filter_bar.filter_combo, "Insecure")
    assert [entry.model.severity for entry in tab.ranking_list.entries] == list(
        map(format_severity, (15, 14))
    )
    assert tab.summary_label.text().startswith("14 contingencies: 2 insecure")
    driver.type_text(tab.filter_bar.search_edit, "14")
    driver.click_row(tab.ranking_list, 0)
    assert driver.workspace.severity == format_severity(14)
    assert "Listed: 1." in tab.summary_label.text()


def test_short_lists_have_no_filter_bar(driver):
    driver.open_study(get_assessment_study())
    assert not driver.page.contingency_panel.filter_bar.isVisible()
    assert not driver.open_tab(TabId.OVERVIEW).filter_bar.isVisible()
    assert not driver.open_tab(TabId.RANKING).filter_bar.isVisible()
