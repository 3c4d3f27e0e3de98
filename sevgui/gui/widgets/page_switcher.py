"""The switcher for a tab's pages."""

from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QStackedWidget, QToolButton, QWidget

from sevgui.gui.widgets.layout_helpers import build_hbox


class PageSwitcher(QStackedWidget):
    """Stack of pages, selected by the flat buttons in `button_bar` instead of a second tab bar."""

    def __init__(self, pages: dict[str, QWidget]) -> None:
        super().__init__()
        self.button_bar: QHBoxLayout = build_hbox(spacing=2)
        self._button_group = QButtonGroup(self)
        for title, page in pages.items():
            page_button = QToolButton(autoRaise=True)
            page_button.setText(title)
            page_button.setCheckable(True)
            page_button.setChecked(not self.count())
            self._button_group.addButton(page_button, self.addWidget(page))
            self.button_bar.addWidget(page_button)
        self._button_group.idToggled.connect(self._show_checked_page)

    def _show_checked_page(self) -> None:
        self.setCurrentIndex(self._button_group.checkedId())
