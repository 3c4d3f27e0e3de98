"""The main window's page while no study is open."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QPalette, QShowEvent
from PySide6.QtWidgets import QCommandLinkButton, QLabel, QListWidget, QListWidgetItem, QWidget

from sevgui.gui.core import preferences
from sevgui.gui.core.action_ids import ActionId
from sevgui.gui.shell.icons import load_application_icon
from sevgui.gui.widgets.labels import HintLabel, TextLabel, escape_tooltip
from sevgui.gui.widgets.layout_helpers import build_hbox, build_heading, build_vbox, wrap_layout

_START_ACTIONS = {
    ActionId.OPEN_EXAMPLE: (
        "Open the example",
        "5,000 simulated states of a 39-bus system, with four contingencies",
    ),
    ActionId.IMPORT_TABLE: (
        "Import a table",
        "A row for each operating state: CSV, Excel, Parquet or MATLAB",
    ),
    ActionId.SIMULATE_NETWORK: ("Start from a network case", "Simulate the states and their severities here"),
    ActionId.OPEN_STUDY: ("Open a study", "A table and its trees, as you saved them"),
}


class WelcomePage(QWidget):
    """Page with the start actions and the recent files; `recent_file_selected` emits a Path."""

    recent_file_selected = Signal(object)

    def __init__(self, actions: Mapping[ActionId, QAction]) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        logo = QLabel()
        logo.setPixmap(load_application_icon().pixmap(76, 76))
        tagline_label = TextLabel(
            "Learn what drives a contingency's severity, and estimate it for any state.", scale=1.15
        )
        title_layout = build_vbox(
            None, TextLabel("sevgui", scale=2.6, bold=True), tagline_label, None, spacing=0
        )
        self.buttons: dict[ActionId, QCommandLinkButton] = {}
        for action_id, (title, description) in _START_ACTIONS.items():
            self.buttons[action_id] = button = QCommandLinkButton(title, description)
            button.setIconSize(QSize(26, 26))
            button.setFixedHeight(3 * self.fontMetrics().height() + 14)
            button.clicked.connect(actions[action_id].trigger)
        self._actions = actions
        self.recent_list = QListWidget()
        self.recent_list.setAccessibleName("Recent files")
        self.recent_list.setFrameShape(QListWidget.Shape.NoFrame)
        self.recent_list.setSpacing(2)
        self.recent_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent_list.setFixedWidth(270)
        self.recent_list.itemClicked.connect(self._on_recent_item_activated)
        self.recent_list.itemActivated.connect(self._on_recent_item_activated)
        self._no_recent_label = HintLabel("Studies and tables that you open will be listed here.")
        self._no_recent_label.setFixedWidth(270)
        start_layout = build_vbox(build_heading("Start"), *self.buttons.values(), None)
        columns_layout = build_hbox(
            start_layout,
            build_vbox(
                build_heading("Recent"), self._no_recent_label, self.recent_list, stretch=self.recent_list
            ),
            stretch=start_layout,
            spacing=36,
        )
        hint_label = HintLabel(
            "You can also drop a table or a study anywhere on this window. F1 opens the manual."
        )
        content = wrap_layout(
            build_vbox(
                build_hbox(logo, title_layout, stretch=title_layout, spacing=18),
                columns_layout,
                hint_label,
                spacing=26,
            )
        )
        content.setFixedSize(810, 17 * self.fontMetrics().height() + 180)
        self.setLayout(build_vbox(None, build_hbox(None, content, None), None))

    def showEvent(self, event: QShowEvent) -> None:
        for action_id, button in self.buttons.items():
            button.setIcon(self._actions[action_id].icon())
        self.recent_list.clear()
        for path in preferences.get_recent_files():
            item = QListWidgetItem(path.name, self.recent_list)
            item.setToolTip(escape_tooltip(str(path)))
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        self._no_recent_label.setVisible(not self.recent_list.count())

    def _on_recent_item_activated(self, item: QListWidgetItem) -> None:
        self.recent_file_selected.emit(Path(item.data(Qt.ItemDataRole.UserRole)))
