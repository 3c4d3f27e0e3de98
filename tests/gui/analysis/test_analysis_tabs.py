"""Tests of the Attributes, Validation and Bands tabs."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from support.tables import GRID_SEVERITY, make_grid_table, make_unpruned_settings

import sevgui
from sevgui.analysis.severity_bands import compute_severity_bands
from sevgui.gui.analysis import importance_page
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.data_import.import_dialog import ImportDialog
from sevgui.gui.shell.study_page import TabId
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.model.prediction import find_disagreements, predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

LOAD = "Load [MW]"
CORRELATED_LOAD = "$x^$ <b>twin"
PAGES_BY_TAB = {
    TabId.ATTRIBUTES: ["Importance", "Map of Regions"],
    TabId.VALIDATION: ["Overall", "By Region", "Dangerous Errors"],
    TabId.BANDS: ["Severity Bands", "Alarms at a Limit"],
}


def make_correlated_table(rng, row_count=600):
    table = make_grid_table(rng, row_count)
    return table.assign(**{CORRELATED_LOAD: 2 * table[LOAD]})


def train_and_open(driver, table, settings=None):
    model = train_model(table, GRID_SEVERITY, [LOAD, "V bus 4 [pu]", "Line 2-3", CORRELATED_LOAD], settings)
    driver.open_study(StudyDocument(table, [model]))
    return model


@pytest.fixture
def model(driver, rng):
    return train_and_open(driver, make_correlated_table(rng))


def map_to_widget_point(chart, x, y):
    return chart.map_from_data(chart.rendered_chart.figure.axes[0], x, y).toPoint()


def get_hover_text(chart, x, y):
    return chart.rendered_chart.get_tooltip(chart.rendered_chart.figure.axes[0], x, y)


def test_clicking_an_importance_bar_highlights_its_nodes(driver, model):
    page = driver.open_tab(TabId.ATTRIBUTES, "Importance").importance_page
    nodes = model.get_nodes_table()
    load_split_nodes = set(nodes.node[nodes.attribute == LOAD])
    driver.click(page.chart, map_to_widget_point(page.chart, 0.01, 1))
    assert page.selected_attribute == LOAD
    assert driver.workspace.highlighted_nodes == load_split_nodes
    assert "chosen in 10 of 10 folds" in get_hover_text(page.chart, 0, 1)
    page.chart.setFocus()
    driver.press_key(page.chart, Qt.Key.Key_Down)
    assert page.summary_label.text().startswith(f"{CORRELATED_LOAD}: not tested")
    assert "as a surrogate" in page.summary_label.text()
    driver.click(page.show_in_tree_button)
    assert driver.page.tree.isVisible()
    assert driver.workspace.node in load_split_nodes


def test_region_map_updates_with_the_attributes_and_the_state(driver, model):
    page = driver.open_tab(TabId.ATTRIBUTES, "Map of Regions").map_page
    assert (page.x_combo.currentText(), page.y_combo.currentText()) == (LOAD, "Line 2-3")
    state = model.dataset.table.iloc[[0]].assign(**{LOAD: 701.0, "Line 2-3": "out"})
    leaf = predict_table(model, state).leaf.iloc[0]
    out_category_index = page.current_map.y_axis.domain.categories.index("out")
    assert get_hover_text(page.chart, 701, out_category_index).startswith(
        f"Region {model.get_region_number(leaf)}:"
    )
    driver.click(page.chart, map_to_widget_point(page.chart, 701, out_category_index))
    assert driver.workspace.node == leaf
    driver.press_key(page.y_combo, Qt.Key.Key_Home)
    assert "two different" in page.async_content.error_label.text()
    assert not page.chart.isVisible()
    driver.press_key(page.y_combo, Qt.Key.Key_End)
    assert page.current_map.region_counts.max() == 2
    driver.click(page.slice_checkbox)
    assert "Enter an operating state" in page.async_content.notice_label.text()
    driver.workspace.set_state({"Line 2-3": "out"}, "")
    driver.wait_until_idle()
    assert page.current_map.region_counts.max() == 1
    assert np.nanmin(page.current_map.estimate) > 240


def test_scores_update_with_tree_size_and_region_table_sorts_and_copies(driver, model):
    tab = driver.open_tab(TabId.VALIDATION, "By Region")
    assert tab.overall_page.scores_table.get_formatted_table().RMSE[0] == model.formatter(model.scores.rmse)
    pruned_model = model.prune_to_size(4)
    driver.workspace.commit_model(pruned_model, "Size")
    driver.wait_until_idle()
    assert tab.overall_page.scores_table.get_formatted_table().RMSE[0] == model.formatter(
        pruned_model.scores.rmse
    )
    table = tab.regions_page.table
    counts = pruned_model.held_out_predictions.leaf.value_counts()
    header = table.horizontalHeader()
    position = header.rect().center()
    position.setX(header.sectionViewportPosition(1) + 20)
    driver.click(header.viewport(), position)
    assert list(table.get_formatted_table().States) == list(map(str, sorted(counts)))
    driver.click_row(table, 3)
    driver.press_key(table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().startswith("Region\tStates\t")
    driver.click(tab.regions_page.show_in_tree_button)
    assert driver.page.tree.isVisible()
    assert counts[driver.workspace.node] == counts.max()


def test_dangerous_error_links_to_its_row_and_path(driver, model):
    page = driver.open_tab(TabId.VALIDATION, "Dangerous Errors").dangerous_errors_page
    second_worst = model.held_out_predictions.loc[
        (model.held_out_predictions.severity - model.held_out_predictions.estimate).nlargest(2).index[1]
    ]
    assert "of the worst 5 %" in page.exceedance_label.text()
    driver.click_row(page.table, 1)
    assert driver.workspace.state[LOAD] == model.dataset.table[LOAD][second_worst.row]
    driver.click(page.path_button)
    assert driver.page.tree.isVisible()
    assert driver.workspace.node == second_worst.leaf
    driver.select_tab(driver.page.validation)
    driver.click(page.row_button)
    assert driver.page.data.isVisible()
    assert list(driver.page.data.table_model.table.index) == [second_worst.row]


def test_model_is_validated_on_a_second_file(driver, model, rng, tmp_path):
    def import_validation_file(table, name):
        table.to_csv(tmp_path / name, index=False)
        driver.click(tab.file_button)
        driver.select_file(tmp_path / name)
        driver.click(driver.get_dialog(ImportDialog).import_button)

    tab = driver.open_tab(TabId.VALIDATION, "Dangerous Errors")
    validation_table = make_correlated_table(rng, 150).dropna()
    import_validation_file(validation_table.drop(columns=GRID_SEVERITY), "bare.csv")
    assert "needs the true severity" in tab.async_content.error_label.text()
    assert not tab.dangerous_errors_page.isVisible()
    validation_table.iloc[9, validation_table.columns.get_loc(GRID_SEVERITY)] += 100
    import_validation_file(validation_table, "winter.csv")
    assert f"{len(validation_table)} states of winter.csv" in tab.notes_label.text()
    assert tab.dangerous_errors_page.table.get_formatted_table().Row[0] == "10"
    assert not tab.dangerous_errors_page.row_button.isEnabled()
    driver.click(tab.dangerous_errors_page.path_button)
    assert driver.workspace.node == predict_table(model, validation_table).leaf.iloc[9]
    driver.select_tab(tab)
    driver.press_key(tab.source_combo, Qt.Key.Key_Up)
    assert "test states" in tab.notes_label.text()


def test_refined_estimate_is_shown_with_the_tree_estimate(driver, rng):
    model = train_and_open(driver, make_correlated_table(rng), sevgui.Settings(refine=True, max_leaves=3))
    tab = driver.open_tab(TabId.VALIDATION, "Overall")
    scores = tab.overall_page.scores_table.get_formatted_table().set_index("Estimate")
    assert scores.RMSE["Refined"] == model.formatter(model.refined_scores.rmse) != scores.RMSE["Tree"]
    highlighted_points = tab.overall_page.chart.rendered_chart.figure.axes[1].collections[1].get_offsets()
    assert len(highlighted_points) == find_disagreements(model.held_out_predictions).sum()
    assert "disagree" in tab.notes_label.text()
    assert "Refined" in tab.dangerous_errors_page.table.get_formatted_table()
    assert "Refined: " in tab.dangerous_errors_page.exceedance_label.text()


def test_bands_list_their_rules_and_color_the_tree(driver, model):
    tab = driver.open_tab(TabId.BANDS, "Severity Bands")
    bands = compute_severity_bands(model).to_frame()
    page = tab.bands_page
    assert list(page.bands_table.get_formatted_table().States) == list(map(str, bands["count"]))
    driver.click(page.chart, map_to_widget_point(page.chart, bands["mean"][0], 0.5))
    assert page.rules_heading.text().endswith("band 1")
    assert "Line 2-3 is in" in page.rules_table.get_formatted_table().iloc[0, 0]
    driver.click_row(page.rules_table, 0)
    assert driver.workspace.node == page.rules_table.get_current_value("node")
    driver.press_key(page.rules_table, Qt.Key.Key_Return)
    assert driver.page.tree.isVisible()
    assert model.tree["mean"][driver.workspace.node] < bands.high[0]
    driver.select_tab(tab)
    driver.click(tab.color_checkbox)
    shade = driver.page.tree.view.diagram.color_scale.node_levels
    assert len(set(shade[model.leaves])) == len(bands)
    assert np.isnan(shade[0])
    driver.trigger_action(ActionId.COLOR_BY_BAND)
    assert not tab.color_checkbox.isChecked()


def test_alarm_limit_is_set_by_dragging_or_typing(driver, model):
    page = driver.open_tab(TabId.BANDS, "Alarms at a Limit").alarms_page
    held_out = model.held_out_predictions
    driver.qtbot.mousePress(
        page.chart, Qt.MouseButton.LeftButton, pos=map_to_widget_point(page.chart, 250, 0.5)
    )
    driver.qtbot.mouseMove(page.chart, map_to_widget_point(page.chart, 160, 0.5))
    driver.qtbot.mouseRelease(page.chart, Qt.MouseButton.LeftButton)
    assert page.limit_edit.parse_value() == pytest.approx(160, abs=1.5)
    driver.press_key(page.slider, Qt.Key.Key_PageUp)
    assert page.limit_edit.parse_value() > 165
    driver.type_text(page.limit_edit, "140,5")
    driver.qtbot.waitUntil(lambda: "leaves" in page.table.get_formatted_table().iloc[2, 0], timeout=60_000)
    missed_alarm_counts = [
        ((held_out.severity > 140.5) & (held_out[name] <= 140.5)).sum() for name in ("estimate", "high")
    ]
    assert list(page.table.get_formatted_table()["Missed alarms"][:2]) == list(map(str, missed_alarm_counts))
    driver.type_text(page.limit_edit, "high")
    assert page.error_label.isVisible()
    assert not page.table.isVisible()


@pytest.mark.parametrize(
    ("row_count", "settings", "expected_chart_count"),
    [
        (200, make_unpruned_settings(max_depth=0), 2),
        (200, sevgui.Settings(coverage=None, pruning="holdout", test_share=0, low_is_severe=True), 6),
        (7000, sevgui.Settings(test_share=0, folds=3), 6),
    ],
    ids=["one unscored leaf", "no interval", "binned"],
)
def test_every_page_renders_its_available_charts(driver, rng, row_count, settings, expected_chart_count):
    train_and_open(driver, make_correlated_table(rng, row_count), settings)
    pictures = []
    for tab_id, pages in PAGES_BY_TAB.items():
        for page in pages:
            tab = driver.open_tab(tab_id, page)
            assert tab.minimumSizeHint().width() <= 640
            assert tab.minimumSizeHint().height() <= 480
            pictures += [chart.rendered_chart for chart in tab.findChildren(ChartWidget) if chart.isVisible()]
    assert len(pictures) == expected_chart_count
    for picture in pictures:
        for axes in picture.figure.axes:
            assert isinstance(
                picture.get_tooltip(axes, np.mean(axes.get_xlim()), np.mean(axes.get_ylim())), str
            )


def test_cancelled_job_can_be_retried(driver, model, monkeypatch):
    def run_until_cancelled(model, progress):
        while True:
            progress(0.5, "Trying each attribute")

    page = driver.page.attributes.importance_page
    with monkeypatch.context() as patch:
        patch.setattr(importance_page, "compute_attribute_importance", run_until_cancelled)
        driver.page.tabs.setCurrentWidget(driver.page.attributes)
        driver.qtbot.waitUntil(page.async_content.job_bar.isVisible)
        driver.click(page.async_content.job_bar.cancel_button)
    assert not page.chart.isVisible()
    driver.click(page.async_content.retry_button)
    assert page.chart.isVisible()
    assert page.chart.rendered_chart


def test_each_tab_shows_an_empty_state_without_a_tree(driver, rng):
    driver.open_study(StudyDocument(make_grid_table(rng, 100)))
    for tab_id in PAGES_BY_TAB:
        tab = driver.open_tab(tab_id)
        assert tab.empty_state.isVisible()
        assert GRID_SEVERITY in tab.empty_state.message_label.text()


def test_click_before_refresh_does_not_select_a_node_of_the_previous_tree(driver, model):
    page = driver.open_tab(TabId.VALIDATION, "By Region").regions_page
    driver.click_row(page.table, 2)
    assert driver.workspace.node > 2
    stump = train_model(
        driver.workspace.study.table, GRID_SEVERITY, settings=make_unpruned_settings(max_depth=1)
    )
    driver.workspace.commit_model(stump, "Train")
    page.show_in_tree_button.click()  # before the page refreshes
    driver.wait_until_idle()
    assert driver.workspace.node == 0
