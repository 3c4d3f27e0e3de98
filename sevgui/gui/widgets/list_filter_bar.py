"""The search field, filter and order above a list that may be long."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox

_MAX_UNFILTERED_COUNT = 12  # a list of up to this many items needs no bar


class ListFilterBar(QWidget):
    """Emit `changed` when the search text, the filter or the order changes. The first filter keeps all items.

    With `has_order`, there is a "Worst first" check box. `is_narrow` gives the search field its own line.
    """

    changed = Signal()

    def __init__(
        self, parent: QWidget, filter_labels: Sequence[str], has_order: bool = True, is_narrow: bool = False
    ) -> None:
        super().__init__(parent)
        self.search_edit = QLineEdit(placeholderText="Find a contingency", clearButtonEnabled=True)
        self.search_edit.setAccessibleName("Find a contingency")
        self.filter_combo = build_combo_box(filter_labels, 8 if is_narrow else max(map(len, filter_labels)))
        self.filter_combo.setAccessibleName("Contingencies to list")
        self.order_checkbox = QCheckBox("Worst first", self)
        self.order_checkbox.setVisible(has_order)
        if is_narrow:
            option_row = build_hbox(self.filter_combo, self.order_checkbox, stretch=self.filter_combo)
            self.setLayout(build_vbox(self.search_edit, option_row, spacing=3))
        else:
            self.setLayout(
                build_hbox(self.search_edit, self.filter_combo, self.order_checkbox, stretch=self.search_edit)
            )
        self.search_edit.textChanged.connect(self.changed)
        self.filter_combo.currentIndexChanged.connect(self.changed)
        self.order_checkbox.toggled.connect(self.changed)
        self.hide()

    @property
    def search_text(self) -> str:
        return self.search_edit.text()

    @property
    def filter_label(self) -> str:
        return self.filter_combo.currentText()

    @property
    def is_worst_first(self) -> bool:
        return self.order_checkbox.isChecked()

    def set_item_count(self, item_count: int) -> None:
        """Show the bar for a long list. For a short one, hide and reset it, so that it hides no item."""
        self.setVisible(item_count > _MAX_UNFILTERED_COUNT)
        if self.isHidden():
            with QSignalBlocker(self):
                self.search_edit.clear()
                self.filter_combo.setCurrentIndex(0)
                self.order_checkbox.setChecked(False)
