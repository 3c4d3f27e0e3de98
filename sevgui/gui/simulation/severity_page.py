"""The network dialog's page for the severity indices, the transfer, and what is monitored."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit, QWidget

from sevgui.errors import InputError
from sevgui.grid.network import Network
from sevgui.grid.simulation.simulator import MAX_FULLY_MONITORED_BUSES
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.input_fields import (
    BusSelectionCombo,
    FormGrid,
    UnmatchedEntriesButton,
    build_number_field,
    format_file_filter,
)
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.widgets.file_dialogs import prompt_open_paths
from sevgui.gui.widgets.labels import MessageLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.workflows.simulation.simulation_inputs import (
    SimulationScope,
    list_bus_groups,
    make_solver_task,
    resolve_scope,
)
from sevgui.workflows.simulation.simulation_setup import ScopeSettings

_INDEX_TEXTS = {
    "margin": ("Margin loss", "The load power margin that the contingency takes away, in MW."),
    "loading": (
        "Highest loading",
        "The most loaded monitored branch after the contingency, in % of its rating.",
    ),
    "voltage": ("Lowest voltage", "The lowest monitored voltage after the contingency, in pu."),
    "transfer": (
        "Transfer limit",
        "The extra MW from the source to the sink at which a limit is first reached.",
    ),
}


class SeverityPage(QWidget):
    """Edits the `ScopeSettings` and resolves them in the background.

    `scope` is None while they are being resolved or are invalid.
    """

    changed = Signal()
    """Emitted when `scope` is replaced, or becomes None."""

    def __init__(self) -> None:
        super().__init__()
        self.scope: SimulationScope | None = None
        self._network: Network | None = None
        self._case_directory: Path | None = None
        self.runner = JobRunner(self)
        self._resolving_settings: ScopeSettings | None = None
        self.index_checkboxes = {name: QCheckBox(text) for name, (text, _) in _INDEX_TEXTS.items()}
        self.sink_combo = BusSelectionCombo()
        self.source_combo = BusSelectionCombo()
        self.monitored_combo = BusSelectionCombo()
        self.recorded_combo = BusSelectionCombo()
        self.interfaces_edit = QLineEdit(placeholderText="North = 2-3, 17-16; South = 4-5")
        self.subsystems_edit = QLineEdit(placeholderText="None", clearButtonEnabled=True)
        self.max_loading_field = build_number_field(None, "Maximum loading")
        self.min_voltage_field = build_number_field(None, "Minimum voltage")
        self.monitored_button = build_button(
            "Open .mon…", partial(self._prompt_file, self.monitored_combo.line_edit, ".mon")
        )
        self.subsystems_button = build_button(
            "Open .sub…", partial(self._prompt_file, self.subsystems_edit, ".sub")
        )
        self.notes_view = NotesView(max_line_count=3)
        self.unmatched_button = UnmatchedEntriesButton()
        self.message_label = MessageLabel()
        for name, checkbox in self.index_checkboxes.items():
            checkbox.setToolTip(_INDEX_TEXTS[name][1])
            checkbox.clicked.connect(self.apply_settings)
        for combo in (self.sink_combo, self.source_combo, self.monitored_combo, self.recorded_combo):
            combo.committed.connect(self.apply_settings)
        for edit in (
            self.interfaces_edit,
            self.subsystems_edit,
            self.max_loading_field,
            self.min_voltage_field,
        ):
            edit.editingFinished.connect(self.apply_settings)
        self._build_layout()

    def _build_layout(self) -> None:
        grid = FormGrid()
        grid.add_row(
            "Severity &indices",
            self.index_checkboxes["margin"],
            "Each gives a column, and a tree, for every contingency.",
            build_hbox(*self.index_checkboxes.values(), None, spacing=14),
        )
        grid.add_row("Sin&k", self.sink_combo, "The load that grows, for the margin and the transfer limit.")
        grid.add_row("Source", self.source_combo, "The units that supply a transfer.")
        grid.add_row(
            "&Monitored subsystem",
            self.monitored_combo,
            "Where loadings and voltages count: areas, zones and kV, or a PSS/E .mon file.",
            build_hbox(self.monitored_combo, self.monitored_button, stretch=self.monitored_combo),
        )
        grid.add_row(
            "&Limits",
            self.max_loading_field,
            "For violations, screening and transfer limits. An empty field is no limit.",
            build_hbox(
                QLabel("Loading up to"),
                self.max_loading_field,
                QLabel("%,  voltage down to"),
                self.min_voltage_field,
                QLabel("pu"),
                None,
            ),
        )
        grid.add_row(
            "Inter&faces",
            self.interfaces_edit,
            "Sums of flows that become attributes. Each enters at its first bus.",
        )
        grid.add_row(
            "Recorded buses", self.recorded_combo, "Their voltages, flows and loads become attributes."
        )
        grid.add_row(
            "Subsystem file",
            self.subsystems_edit,
            "Defines the subsystems that .con and .mon files name, and adds them to the lists above.",
            build_hbox(self.subsystems_edit, self.subsystems_button, stretch=self.subsystems_edit),
        )
        notes_row = build_hbox(self.notes_view, self.unmatched_button, stretch=self.notes_view)
        self.setLayout(build_vbox(grid, self.message_label, notes_row, None, margin=10, spacing=10))

    def show_network(self, network: Network, case_directory: Path, settings: ScopeSettings) -> None:
        """Show `settings` and resolve them against `network`."""
        self._network = network
        self._case_directory = case_directory
        self.scope = None
        self.runner.cancel()
        self._list_options(network, ())
        for name, checkbox in self.index_checkboxes.items():
            checkbox.setChecked(name in settings.indices)
        self.sink_combo.set_bus_selection(settings.sink)
        self.source_combo.set_bus_selection(settings.source)
        self.monitored_combo.set_bus_selection(settings.monitored)
        self.recorded_combo.set_bus_selection(settings.recorded)
        self.interfaces_edit.setText("; ".join(settings.interfaces))
        self.subsystems_edit.setText(settings.subsystems_path)
        self.max_loading_field.set_value(settings.max_loading)
        self.min_voltage_field.set_value(settings.min_voltage)
        self.apply_settings()

    def parse_settings(self) -> ScopeSettings:
        """Return the entered settings, or raise InputError for a limit that is not a number."""
        indices = tuple(name for name, checkbox in self.index_checkboxes.items() if checkbox.isChecked())
        return ScopeSettings(
            indices=indices,
            sink=self.sink_combo.get_bus_selection(),
            source=self.source_combo.get_bus_selection() if "transfer" in indices else "",
            monitored=self.monitored_combo.get_bus_selection(),
            recorded=self.recorded_combo.get_bus_selection(),
            interfaces=tuple(filter(None, map(str.strip, self.interfaces_edit.text().split(";")))),
            subsystems_path=self.subsystems_edit.text().strip(),
            max_loading=self.max_loading_field.parse_value(),
            min_voltage=self.min_voltage_field.parse_value(),
        )

    def apply_settings(self) -> None:
        """Resolve the entered settings, unless they are resolved or being resolved."""
        self.source_combo.setEnabled(self.index_checkboxes["transfer"].isChecked())
        try:
            settings = self.parse_settings()
        except InputError as error:
            self.runner.cancel()
            self._show_error(error)
            return
        is_current = self.scope is not None or self.runner.is_busy
        if not self._network or (is_current and settings == self._resolving_settings):
            return
        # Only a new sink needs power flows; the network caches the margin of the others.
        is_quick = (
            self._network.is_small
            or not settings.sink
            or (self.scope is not None and settings.sink == self.scope.settings.sink)
        )
        self._resolving_settings = settings
        self.scope = None
        self.message_label.clear()
        task = make_solver_task(
            partial(resolve_scope, self._network, settings), is_quick, "Finding the margin"
        )
        self.runner.start(task, self._show_scope, self._show_error)
        self.changed.emit()

    def open_subsystem_file(self) -> None:
        self._prompt_file(self.subsystems_edit, ".sub")

    def _show_scope(self, scope: SimulationScope) -> None:
        self.scope = scope
        self._network = scope.network
        self._list_options(scope.network, scope.subsystem_names)
        self.notes_view.show_notes(scope.notes)
        self.unmatched_button.set_entries(scope.unmatched)
        self.changed.emit()

    def _show_error(self, error: InputError) -> None:
        self.scope = None
        self.notes_view.show_notes(())
        self.unmatched_button.set_entries(())
        self.message_label.show_error(str(error))
        self.changed.emit()

    def _list_options(self, network: Network, subsystem_names: tuple[str, ...]) -> None:
        """List the subsystems, areas, zones and voltage levels in each bus selection."""
        groups = [*(f"subsystem {name}" for name in subsystem_names), *list_bus_groups(network)]
        is_fully_recorded = network.state.is_energised.sum() <= MAX_FULLY_MONITORED_BUSES
        default_labels = {
            self.sink_combo: "The whole system",
            self.source_combo: "None",
            self.monitored_combo: "The whole network",
            self.recorded_combo: "Automatic"
            if is_fully_recorded
            else "Automatic: those near the contingencies",
        }
        for combo, default_label in default_labels.items():
            if [combo.itemText(index) for index in range(combo.count())] != [default_label, *groups]:
                combo.set_options(default_label, groups)

    def _prompt_file(self, path_edit: QLineEdit, suffix: str) -> None:
        """Prompt for a PSS/E file with `suffix`, and enter its path in `path_edit`."""

        def on_selected(paths: list[Path]) -> None:
            path_edit.setText(str(paths[0]))
            self.apply_settings()

        name_filter = format_file_filter(f"PSS/E {suffix} files", [suffix])
        prompt_open_paths(
            self, f"Open a {suffix} File", name_filter, on_selected, directory=self._case_directory
        )
