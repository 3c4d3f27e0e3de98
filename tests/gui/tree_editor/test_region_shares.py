"""Tests, through the window, of the share of insecure states and the limiting element in each region."""

from support.margin_tables import LOSS, count_insecure_by_leaf, get_masked_risk_study

from sevgui.gui.shell.study_page import TabId
from sevgui.gui.tree_editor.node_panel import NodePanel


def test_region_box_and_node_panel_follow_the_required_margin(driver):
    study = get_masked_risk_study()
    counts = count_insecure_by_leaf(study.models[LOSS], 0)
    leaf = int(counts["sum"].idxmax())
    insecure_count, state_count = counts.loc[leaf]
    driver.open_study(study)
    view = driver.open_tab(TabId.TREE).view
    driver.click(view, view.get_node_rect(leaf).center().toPoint())
    label = driver.window.findChild(NodePanel).outcome_label
    assert f"({insecure_count} of {state_count} states" in label.text()
    assert "Usually limited by bus 7 (" in label.text()
    box = view.diagram.get_node_box(leaf)
    assert box.insecure_text == f"{100 * insecure_count / state_count:.0f} % insecure"
    assert box.limiting_text.startswith("bus 7 (")
    driver.type_text(driver.open_tab(TabId.RANKING).criteria_bar.required_margin_edit, "200")
    driver.open_tab(TabId.TREE)
    assert view.diagram.get_node_box(leaf).insecure_text == "100 % insecure"
    assert label.text().startswith("Insecure: 100 %")
