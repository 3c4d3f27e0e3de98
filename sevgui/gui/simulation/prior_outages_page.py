"""The network dialog's page for the elements that may be out of service before the contingency."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from sevgui.gui.simulation.contingency_table import ContingencyTable
from sevgui.gui.simulation.input_fields import SamplingForm
from sevgui.gui.widgets.layout_helpers import build_vbox
from sevgui.workflows.simulation.contingency_catalog import ContingencyCatalog
from sevgui.workflows.simulation.simulation_setup import SimulationSetup

PRIOR_OUTAGE_PARAMETERS = ("outage_share", "most_out")


class PriorOutagesPage(QWidget):
    """Edits how often states have prior outages, and which elements these are drawn from."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._elements: ContingencyCatalog | None = None
        self.form = SamplingForm(PRIOR_OUTAGE_PARAMETERS)
        self.form.changed.connect(self.changed)
        self.automatic_checkbox = QCheckBox("Choose them &automatically, in and near the contingencies")
        self.automatic_checkbox.setChecked(True)
        self.automatic_checkbox.clicked.connect(self.changed)
        self.table = ContingencyTable("Prior outages")
        self.table.changed.connect(self._on_checked_by_user)
        self.setLayout(
            build_vbox(self.form, self.automatic_checkbox, self.table, stretch=self.table, margin=10)
        )

    def show_elements(self, elements: ContingencyCatalog, setup: SimulationSetup) -> None:
        self._elements = elements
        self.form.set_values(setup.sampling)
        self.automatic_checkbox.setChecked(setup.prior_outages is None)
        self.table.clear_filters()
        self.show_selection(setup.prior_outages or ())

    def show_selection(self, names: Sequence[str]) -> None:
        """Check `names`, and list them first."""
        if self._elements:
            self.table.show_catalog(self._elements.with_rows_first(names), name_header="Element")
            self.table.set_checked_names(names)

    def get_prior_outages(self) -> tuple[str, ...] | None:
        """Return the checked element names in the case's order, or None for automatic selection."""
        if self.automatic_checkbox.isChecked() or not self._elements:
            return None
        checked_names = set(self.table.view.get_checked_names())
        return tuple(name for name in self._elements.contingencies if name in checked_names)

    def _on_checked_by_user(self) -> None:
        self.automatic_checkbox.setChecked(False)
        self.changed.emit()
