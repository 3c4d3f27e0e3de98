"""The network dialog's page for the source of states: sampling, hourly profiles or snapshots."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QRadioButton, QWidget

from sevgui.errors import InputError
from sevgui.grid.network import Network, get_example_case_path
from sevgui.grid.states.settings import SAMPLING_PARAMETERS
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.simulation.input_fields import SamplingForm
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.simulation.prior_outages_page import PRIOR_OUTAGE_PARAMETERS
from sevgui.gui.simulation.sortable_table import SortableTable
from sevgui.gui.widgets.chart_widget import ChartWidget
from sevgui.gui.widgets.file_dialogs import TABLE_FILE_FILTER, prompt_open_paths
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox, wrap_layout
from sevgui.gui.widgets.message_boxes import show_dialog
from sevgui.plotting.profile_chart import draw_profile_totals
from sevgui.workflows.simulation.simulation_setup import SimulationSetup, StateSourceSettings
from sevgui.workflows.simulation.state_sources import (
    StateSource,
    StateSourcePreview,
    get_example_profile_path,
    list_unused_parameters,
    preview_state_source,
)

_PROFILE_FILE_FILTER = TABLE_FILE_FILTER.replace("Tables (", "Tables and MATPOWER scenarios (*.m ")


class StatesPage(QWidget):
    """Selects where states come from, loads those files in the background, and edits the sampling."""

    source_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._network: Network | None = None
        self._case_path = Path()
        self._profile_paths: tuple[str, ...] = ()
        self._snapshot_directory = ""
        self.state_source: StateSource = None
        self.runner = JobRunner(self)
        self.sampling_radio = QRadioButton("Sampled around the case")
        self.sampling_radio.setChecked(True)
        self.profiles_radio = QRadioButton("From &hourly profiles")
        self.snapshots_radio = QRadioButton("From a directory of s&napshot cases")
        for radio in (self.sampling_radio, self.profiles_radio, self.snapshots_radio):
            radio.clicked.connect(self._load_source)
        self.add_button = build_button("&Add Profiles…", self._prompt_profiles)
        self.example_button = build_button(
            "Use the Example Profile", partial(self._set_profiles, [get_example_profile_path()])
        )
        self.clear_button = build_button("Remove All", partial(self._set_profiles, []))
        self.directory_button = build_button("Choose Directory…", self._prompt_directory)
        self.form = SamplingForm(name for name in SAMPLING_PARAMETERS if name not in PRIOR_OUTAGE_PARAMETERS)
        self.summary_label = TextLabel()
        self.notes_view = NotesView(max_line_count=2)
        self.message_label = MessageLabel()
        self.table = SortableTable("Matched columns or snapshots")
        self.chart = ChartWidget()
        self._build_layout()

    def _build_layout(self) -> None:
        radio_row = build_hbox(
            self.sampling_radio, self.profiles_radio, self.snapshots_radio, None, spacing=18
        )
        radio_row.addLayout(
            build_hbox(self.example_button, self.clear_button, self.add_button, self.directory_button)
        )
        preview_row = build_hbox(self.table, self.chart)
        preview_row.setStretch(0, 4)
        preview_row.setStretch(1, 5)
        preview_layout = build_vbox(
            self.summary_label, self.message_label, self.notes_view, preview_row, stretch=preview_row
        )
        preview_layout.addStretch()
        self._preview = wrap_layout(preview_layout)
        content_row = build_hbox(
            build_vbox(self.form, None), self._preview, stretch=self._preview, spacing=18
        )
        self.setLayout(build_vbox(radio_row, content_row, stretch=content_row, margin=10, spacing=10))
        self._update_controls()

    @property
    def is_ready(self) -> bool:
        """Whether `state_source` is what the page shows."""
        return self.sampling_radio.isChecked() or self.state_source is not None

    def show_network(self, network: Network, case_path: Path, setup: SimulationSetup) -> None:
        self._network = network
        self._case_path = case_path
        self._profile_paths = setup.state_source.profile_paths
        self._snapshot_directory = setup.state_source.snapshot_directory
        self.form.set_values(setup.sampling)
        self.sampling_radio.setChecked(True)
        self.profiles_radio.setChecked(bool(self._profile_paths))
        self.snapshots_radio.setChecked(bool(self._snapshot_directory))
        self._load_source()

    def get_settings(self) -> StateSourceSettings:
        return StateSourceSettings(
            profile_paths=self._profile_paths if self.profiles_radio.isChecked() else (),
            snapshot_directory=self._snapshot_directory if self.snapshots_radio.isChecked() else "",
        )

    def _prompt_profiles(self) -> None:
        prompt_open_paths(
            self,
            "Add Profiles",
            _PROFILE_FILE_FILTER,
            lambda paths: self._set_profiles([*map(Path, self._profile_paths), *paths]),
            allow_multiple=True,
            directory=self._case_path.parent,
        )

    def _set_profiles(self, paths: list[Path]) -> None:
        self._profile_paths = tuple(dict.fromkeys(map(str, paths)))
        self._load_source()

    def _prompt_directory(self) -> None:
        def on_accepted(dialog: QFileDialog) -> None:
            self._snapshot_directory = dialog.selectedFiles()[0]
            self._load_source()

        dialog = QFileDialog(self, "Choose the Snapshots' Directory", str(self._case_path.parent))
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        show_dialog(dialog, on_accepted)

    def _load_source(self) -> None:
        self.runner.cancel()
        self.state_source = None
        self.message_label.clear()
        self.notes_view.show_notes(())
        settings = self.get_settings()
        if self._network and settings != StateSourceSettings():
            names = [
                Path(path).name for path in (*settings.profile_paths, settings.snapshot_directory) if path
            ]
            self.summary_label.setText(", ".join(names))
            self.runner.start(
                partial(preview_state_source, self._network, settings), self._show_preview, self._show_error
            )
        elif self.profiles_radio.isChecked():
            self.summary_label.setText(
                "Add tables with a row for each hour. A column named for an area, a bus or a unit sets "
                "its MW; other columns give the time."
            )
        else:
            self.summary_label.setText(
                "Choose a directory of cases of this network. Each is solved as given."
            )
        self._update_controls()
        self.source_changed.emit()

    def _show_preview(self, preview: StateSourcePreview) -> None:
        self.state_source = preview.source
        self.summary_label.setText(preview.summary)
        self.notes_view.show_notes(preview.notes)
        self.table.set_table(preview.table)
        if preview.totals is not None:
            self.chart.show_chart(partial(draw_profile_totals, preview.totals))
        self._update_controls()
        self.source_changed.emit()

    def _show_error(self, error: InputError) -> None:
        self.message_label.show_error(str(error))
        self.source_changed.emit()

    def _update_controls(self) -> None:
        is_profiles = self.profiles_radio.isChecked()
        is_snapshots = self.snapshots_radio.isChecked()
        self.add_button.setVisible(is_profiles)
        self.clear_button.setVisible(is_profiles and bool(self._profile_paths))
        self.example_button.setVisible(
            is_profiles and not self._profile_paths and self._case_path == get_example_case_path()
        )
        self.directory_button.setVisible(is_snapshots)
        self._preview.setVisible(is_profiles or is_snapshots)
        self.table.setVisible(self.state_source is not None)
        self.chart.setVisible(self.state_source is not None and is_profiles)
        self.form.hide_parameters(list_unused_parameters(self.state_source), self.sampling_radio.isChecked())
