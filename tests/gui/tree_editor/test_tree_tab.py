"""Tests of the Tree tab: selection, folding, zooming and tree size."""

import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication
from support.tables import EXAMPLE_SEVERITY

from sevgui.gui.core.action_ids import ActionId

Key = Qt.Key


@pytest.fixture
def tree_view(driver, example_study):
    driver.open_study(example_study)
    return driver.page.tree.view


def get_node_rects(tree_view):
    return {int(node): tree_view.get_node_rect(node) for node in tree_view.diagram.layout.nodes}


def test_large_tree_opens_folded_and_fits_at_a_readable_scale(tree_view):
    assert tree_view.diagram.folded_nodes
    assert tree_view.scale > 0.75
    assert all(
        QRectF(tree_view.rect()).contains(node_rect) for node_rect in get_node_rects(tree_view).values()
    )


def test_click_selects_and_shows_the_rule(driver, tree_view):
    driver.click(tree_view, tree_view.get_node_rect(1).center().toPoint())
    assert driver.workspace.node == 1
    assert "Line 3-4 circuit 2 is out" in driver.page.node_panel.rule_label.text()


def test_arrow_keys_navigate_and_unfold(driver, tree_view):
    tree = driver.workspace.model.tree
    driver.press_key(tree_view, Key.Key_Down)
    driver.press_key(tree_view, Key.Key_Right)
    assert driver.workspace.node == tree.right[0]
    for _ in range(12):
        driver.press_key(tree_view, Key.Key_Down)
    leaf = driver.workspace.node
    assert driver.workspace.model.get_region_number(leaf)
    assert QRectF(tree_view.rect()).contains(tree_view.get_node_rect(leaf))
    driver.press_key(tree_view, Key.Key_Up)
    assert driver.workspace.node == tree.parent[leaf]


def test_badge_and_space_fold_and_unfold(driver, tree_view):
    root_rect = tree_view.get_node_rect(0)
    driver.click(tree_view, QPointF(root_rect.center().x(), root_rect.bottom() + 2).toPoint())
    assert list(get_node_rects(tree_view)) == [0]
    driver.press_key(tree_view, Key.Key_Space)
    assert len(get_node_rects(tree_view)) == 3
    driver.trigger_action(ActionId.UNFOLD_ALL)
    assert len(get_node_rects(tree_view)) == len(driver.workspace.model.get_nodes_table())
    assert all(
        QRectF(tree_view.rect()).contains(node_rect) for node_rect in get_node_rects(tree_view).values()
    )


def test_wheel_zooms_about_the_pointer_and_a_drag_pans(driver, tree_view, qtbot):
    position = tree_view.get_node_rect(1).center()
    scale = tree_view.scale
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(
        tree_view,
        QWheelEvent(
            position, position, QPoint(), QPoint(0, 240), *buttons, Qt.ScrollPhase.NoScrollPhase, False
        ),
    )
    assert tree_view.scale > scale
    assert (tree_view.get_node_rect(1).center() - position).manhattanLength() < 0.01
    qtbot.mousePress(tree_view, Qt.MouseButton.LeftButton, pos=QPoint(20, 20))
    qtbot.mouseMove(tree_view, QPoint(70, 50))
    qtbot.mouseRelease(tree_view, Qt.MouseButton.LeftButton, pos=QPoint(70, 50))
    assert (tree_view.get_node_rect(1).center() - position - QPointF(50, 30)).manhattanLength() < 0.01
    driver.trigger_action(ActionId.FIT_TREE)
    assert tree_view.scale == scale


def test_click_on_the_curve_sets_the_size_and_undo_reverts_it(driver, tree_view, example_study):
    curve = driver.page.tree.pruning_curve
    for leaf_count in (3, 2):
        driver.click(curve, QPoint(round(float(curve.map_to_x(leaf_count))), 40))
    assert len(get_node_rects(tree_view)) == 3
    assert driver.page.tree.size_label.text() == "2 leaves"
    driver.trigger_action(ActionId.UNDO)
    assert driver.workspace.model is example_study.models[EXAMPLE_SEVERITY]
    assert not driver.window.isWindowModified()
    driver.trigger_action(ActionId.REDO)
    driver.click(driver.page.tree.reset_size_button)
    assert driver.workspace.model.pruning_step == example_study.models[EXAMPLE_SEVERITY].pruning_step


def test_slider_aligns_with_the_curve_marker_and_a_key_moves_one_step(driver, tree_view):
    tab = driver.page.tree
    step = driver.workspace.model.pruning_step
    driver.press_key(tab.size_slider, Key.Key_Left)
    assert driver.workspace.model.pruning_step == step + 1
    marker_position = tab.pruning_curve.mapTo(
        tab, QPoint(round(float(tab.pruning_curve.map_to_x(len(driver.workspace.model.leaves)))), 0)
    )
    handle_position = QPoint(tab.size_slider.mapFrom(tab, marker_position).x(), tab.size_slider.height() // 2)
    driver.qtbot.mousePress(tab.size_slider, Qt.MouseButton.LeftButton, pos=handle_position)
    assert tab.size_slider.isSliderDown()
    target_position = handle_position + QPoint(
        round(
            float(tab.pruning_curve.map_to_x(2)) - float(tab.pruning_curve.mapFrom(tab, marker_position).x())
        ),
        0,
    )
    driver.qtbot.mouseMove(tab.size_slider, target_position)
    driver.qtbot.mouseRelease(tab.size_slider, Qt.MouseButton.LeftButton, pos=target_position)
    driver.wait_until_idle()
    assert len(driver.workspace.model.leaves) == 2


def test_contingency_list_switches_the_tree(driver, tree_view):
    driver.press_key(driver.page.contingency_panel.list_widget, Key.Key_Down)
    assert (
        tree_view.diagram.model.severity == driver.page.tree.title_label.text() == "Severity: unit G32-1 [MW]"
    )
