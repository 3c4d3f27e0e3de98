"""A checkable table of contingencies with their bus names, kV and area, and filters on those."""

from collections.abc import Iterable

import pandas as pd
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.labels import HintLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.workflows.simulation.contingency_catalog import NAME_COLUMN, ContingencyCatalog


class ContingencyTable(QWidget):
    """Selects contingencies of a catalog. All and None act on the rows that match the filters."""

    changed = Signal()
    """Emitted when the user checks or unchecks rows."""

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self._catalog: ContingencyCatalog | None = None
        self.view = SortableTable(accessible_name, is_checkable=True)
        self.search_edit = QLineEdit(
            placeholderText="Search labels, buses and bus names", clearButtonEnabled=True
        )
        self.search_edit.setAccessibleName("Search")
        self.kv_combo = build_combo_box()
        self.kv_combo.setAccessibleName("Voltage level")
        self.area_combo = build_combo_box(min_character_count=18)
        self.area_combo.setAccessibleName("Area")
        self.all_button = build_button("All", lambda: self._check_listed(True), "Select all that are listed")
        self.none_button = build_button(
            "None", lambda: self._check_listed(False), "Clear all that are listed"
        )
        self.count_label = HintLabel()
        self.count_label.setWordWrap(False)
        self.search_edit.textChanged.connect(self._apply_filters)
        self.kv_combo.activated.connect(self._apply_filters)
        self.area_combo.activated.connect(self._apply_filters)
        self.view.checked_changed.connect(self._update_count_label)
        self.view.checked_changed.connect(self.changed)
        filter_row = build_hbox(
            self.search_edit,
            self.kv_combo,
            self.area_combo,
            self.all_button,
            self.none_button,
            self.count_label,
            stretch=self.search_edit,
        )
        self.setLayout(build_vbox(filter_row, self.view, stretch=self.view))

    def show_catalog(
        self, catalog: ContingencyCatalog, results: pd.DataFrame | None = None, name_header: str = NAME_COLUMN
    ) -> None:
        """List `catalog`, joined with `results`. The filters stay if the catalog has their values."""
        self._catalog = catalog.with_results(results)
        _fill_combo(self.kv_combo, "Any kV", {f"{kv:g} kV": kv for kv in catalog.list_voltage_levels()})
        _fill_combo(self.area_combo, "Any area", {f"Area {area}": area for area in catalog.list_areas()})
        self.view.set_table(self._catalog.table.rename(columns={NAME_COLUMN: name_header}))
        self._apply_filters()

    def set_checked_names(self, names: Iterable[str]) -> None:
        self.view.set_checked_names(names)
        self._update_count_label()

    def clear_filters(self) -> None:
        self.kv_combo.setCurrentIndex(0)
        self.area_combo.setCurrentIndex(0)
        self.search_edit.clear()
        self._apply_filters()

    def _check_listed(self, is_checked: bool) -> None:
        self.view.check_names(self.view.get_listed_names(), is_checked)

    def _apply_filters(self) -> None:
        if self._catalog:
            self.view.filter_rows(
                self._catalog.match_rows(
                    self.search_edit.text(), self.kv_combo.currentData(), self.area_combo.currentData()
                )
            )
            self._update_count_label()

    def _update_count_label(self) -> None:
        total_count = len(self._catalog.table) if self._catalog else 0
        text = f"{len(self.view.get_checked_names()):,} of {total_count:,} selected"
        if (listed_count := self.view.model().rowCount()) < total_count:
            text += f", {listed_count:,} listed"
        self.count_label.setText(text)


def _fill_combo(combo: QComboBox, any_label: str, values_by_label: dict[str, object]) -> None:
    """List `any_label` and `values_by_label` in `combo`, keeping its current item if that remains."""
    current_label = combo.currentText()
    combo.clear()
    combo.addItem(any_label, None)
    for label, value in values_by_label.items():
        combo.addItem(label, value)
    combo.setCurrentIndex(max(0, combo.findText(current_label)))
    combo.setEnabled(len(values_by_label) > 1)
