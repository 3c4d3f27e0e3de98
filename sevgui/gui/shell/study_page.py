"""The main window's page for an open study: the side panels and the tabs."""

from collections.abc import Callable, Mapping
from enum import Enum
from functools import cached_property

from PySide6.QtCore import QByteArray, QPoint, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QSplitter, QTabWidget, QToolButton, QWidget

from sevgui.array_types import IntArray
from sevgui.gui.analysis.attributes_tab import AttributesTab
from sevgui.gui.analysis.bands_tab import BandsTab
from sevgui.gui.analysis.validation_tab import ValidationTab
from sevgui.gui.assessment.overview_tab import OverviewTab
from sevgui.gui.assessment.ranking_tab import RankingTab
from sevgui.gui.assessment.state_panel import StatePanel
from sevgui.gui.assessment.what_if_tab import WhatIfTab
from sevgui.gui.core import preferences
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.core.workspace import Workspace
from sevgui.gui.data_import.data_tab import DataTab
from sevgui.gui.limits.limits_tab import LimitsTab
from sevgui.gui.shell.contingency_panel import ContingencyPanel
from sevgui.gui.shell.menus import NODE_MENU_ACTIONS, TREE_TOOLBAR_ACTIONS
from sevgui.gui.tree_editor.node_inspector_tab import NodeInspectorTab
from sevgui.gui.tree_editor.node_panel import NodePanel
from sevgui.gui.tree_editor.tree_tab import TreeTab

# The checkable action of each side panel, by the key of its visibility in the preferences.
_PANEL_ACTIONS = {"left_panel": ActionId.TOGGLE_LEFT_PANEL, "right_panel": ActionId.TOGGLE_RIGHT_PANEL}


class TabId(Enum):
    """A tab of the study page, in order. The value is its title."""

    DATA = "Data"
    TREE = "Tree"
    INSPECTOR = "Node"
    ATTRIBUTES = "Attributes"
    VALIDATION = "Validation"
    BANDS = "Bands"
    OVERVIEW = "Overview"
    RANKING = "Ranking"
    WHAT_IF = "What If"
    LIMITS = "Limits"


def _get_tab_shortcut(tab_id: TabId) -> QKeySequence:
    """Return Ctrl and the tab's number. The tenth tab has a letter, because Ctrl+0 fits the tree."""
    if tab_id is TabId.LIMITS:
        return QKeySequence("Ctrl+Shift+L")
    return QKeySequence(f"Ctrl+{list(TabId).index(tab_id) + 1}")


class StudyPage(QSplitter):
    """Splitter with the contingency and node panels, the tabs, and the operating state panel.

    The Data and Tree tabs are built immediately and the others on first use, because building all of them
    would block the window.
    """

    def __init__(self, workspace: Workspace, actions: Mapping[ActionId, QAction]) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self._workspace = workspace
        self._actions = actions
        self.contingency_panel = ContingencyPanel(workspace)
        self.node_panel = NodePanel(workspace)
        self.data = DataTab(workspace)
        self.tree = TreeTab(workspace)
        self.state_panel = StatePanel(workspace)
        self.left_splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.left_splitter.addWidget(self.contingency_panel)
        self.left_splitter.addWidget(self.node_panel)
        self.tabs = QTabWidget(documentMode=True)
        for tab_id in TabId:
            tab = self.get_tab(tab_id) if tab_id in (TabId.DATA, TabId.TREE) else QWidget()
            key_sequence = _get_tab_shortcut(tab_id)
            tab_index = self.tabs.addTab(tab, tab_id.value)
            self.tabs.setTabToolTip(tab_index, key_sequence.toString(QKeySequence.SequenceFormat.NativeText))
            QShortcut(key_sequence, self).activated.connect(self._on_tab_shortcut)
        self.tabs.setCurrentWidget(self.tree if workspace.study.models else self.data)
        self.tabs.currentChanged.connect(self._build_tab)
        for pane_index, pane in enumerate((self.left_splitter, self.tabs, self.state_panel)):
            self.addWidget(pane)
            self.setStretchFactor(pane_index, pane is self.tabs)
        for action_id in TREE_TOOLBAR_ACTIONS:
            tool_button = QToolButton(autoRaise=True)
            tool_button.setDefaultAction(actions[action_id])
            tool_button.setIconSize(QSize(20, 20))
            self.tree.toolbar_layout.addWidget(tool_button)
        self.node_menu = QMenu(self)
        for item in NODE_MENU_ACTIONS:
            if isinstance(item, ActionId):
                self.node_menu.addAction(actions[item])
            else:
                self.node_menu.addSeparator()
        self.tree.view.context_menu_requested.connect(self._show_node_menu)
        workspace.show_rows_requested.connect(self._show_rows)
        workspace.show_node_requested.connect(self.show_node)
        self.reset_layout()
        for name, splitter in self._get_splitters().items():
            splitter.restoreState(preferences.load_layout(name))
        for name, action_id in _PANEL_ACTIONS.items():
            actions[action_id].setChecked(preferences.load_layout(name).data() != b"hidden")
        actions[ActionId.COLOR_BY_BAND].setChecked(False)
        self.update_panel_visibility()

    @cached_property
    def inspector(self) -> NodeInspectorTab:
        return self._replace_placeholder(TabId.INSPECTOR, NodeInspectorTab(self._workspace))

    @cached_property
    def attributes(self) -> AttributesTab:
        return self._replace_placeholder(TabId.ATTRIBUTES, AttributesTab(self._workspace))

    @cached_property
    def validation(self) -> ValidationTab:
        return self._replace_placeholder(TabId.VALIDATION, ValidationTab(self._workspace))

    @cached_property
    def bands(self) -> BandsTab:
        return self._replace_placeholder(
            TabId.BANDS, BandsTab(self._workspace, self._actions[ActionId.COLOR_BY_BAND])
        )

    @cached_property
    def overview(self) -> OverviewTab:
        return self._replace_placeholder(TabId.OVERVIEW, OverviewTab(self._workspace))

    @cached_property
    def ranking(self) -> RankingTab:
        return self._replace_placeholder(TabId.RANKING, RankingTab(self._workspace))

    @cached_property
    def what_if(self) -> WhatIfTab:
        return self._replace_placeholder(TabId.WHAT_IF, WhatIfTab(self._workspace))

    @cached_property
    def limits(self) -> LimitsTab:
        return self._replace_placeholder(TabId.LIMITS, LimitsTab(self._workspace))

    def get_tab(self, tab_id: TabId) -> QWidget:
        """Return a tab, building it on first use."""
        getters: dict[TabId, Callable[[], QWidget]] = {
            TabId.DATA: lambda: self.data,
            TabId.TREE: lambda: self.tree,
            TabId.INSPECTOR: lambda: self.inspector,
            TabId.ATTRIBUTES: lambda: self.attributes,
            TabId.VALIDATION: lambda: self.validation,
            TabId.BANDS: lambda: self.bands,
            TabId.OVERVIEW: lambda: self.overview,
            TabId.RANKING: lambda: self.ranking,
            TabId.WHAT_IF: lambda: self.what_if,
            TabId.LIMITS: lambda: self.limits,
        }
        return getters[tab_id]()

    def show_tree(self) -> None:
        self.tabs.setCurrentWidget(self.tree)
        self.tree.refresh_if_stale()

    def show_node(self, node: int) -> None:
        """Switch to the Tree tab, and reveal and select `node` if it exists."""
        self.show_tree()
        if self._workspace.has_node(node):
            self.tree.view.reveal_node(node)
            self._workspace.select_node(node)

    def update_panel_visibility(self) -> None:
        self.left_splitter.setVisible(self._actions[ActionId.TOGGLE_LEFT_PANEL].isChecked())
        self.state_panel.setVisible(self._actions[ActionId.TOGGLE_RIGHT_PANEL].isChecked())

    def reset_layout(self) -> None:
        """Restore the default splitter sizes."""
        digit_width = self.fontMetrics().horizontalAdvance("0")
        self.setSizes([max(32 * digit_width, 230), 800, max(40 * digit_width, 290)])
        self.left_splitter.setSizes([230, 400])
        self.state_panel.splitter.setSizes([340, 230])

    def save_layout(self) -> None:
        """Save the splitter states and the visibility of the side panels in the preferences."""
        layout_states = {name: splitter.saveState() for name, splitter in self._get_splitters().items()}
        for name, action_id in _PANEL_ACTIONS.items():
            layout_states[name] = QByteArray(b"shown" if self._actions[action_id].isChecked() else b"hidden")
        preferences.save_layouts(layout_states)

    def _build_tab(self, index: int) -> None:
        if index >= 0:
            self.get_tab(list(TabId)[index])

    def _replace_placeholder[Tab: QWidget](self, tab_id: TabId, tab: Tab) -> Tab:
        """Replace the placeholder of `tab_id` with `tab`, and return `tab`."""
        tabs = self.tabs
        index = list(TabId).index(tab_id)
        with QSignalBlocker(tabs):
            tabs.insertTab(index, tab, tab_id.value)
            tabs.setTabToolTip(index, tabs.tabToolTip(index + 1))
            if tabs.currentIndex() == index + 1:
                tabs.setCurrentIndex(index)
            placeholder = tabs.widget(index + 1)
            tabs.removeTab(index + 1)
        if placeholder:
            placeholder.deleteLater()
        return tab

    def _get_splitters(self) -> dict[str, QSplitter]:
        return {"panels": self, "left": self.left_splitter, "state": self.state_panel.splitter}

    def _on_tab_shortcut(self) -> None:
        shortcut = self.sender()
        assert isinstance(shortcut, QShortcut)
        self.tabs.setCurrentIndex([_get_tab_shortcut(tab_id) for tab_id in TabId].index(shortcut.key()))

    def _show_node_menu(self, global_position: QPoint) -> None:
        self.node_menu.popup(global_position)

    def _show_rows(self, row_indices: IntArray, title: str) -> None:
        self.tabs.setCurrentWidget(self.data)
        self.data.show_rows(row_indices, title)
