"""The network dialog's page for the workers, the cluster and the table's file."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from sevgui.data.file_writing import TABLE_FORMATS
from sevgui.grid.simulation.executor import get_core_count
from sevgui.gui.simulation.input_fields import FormGrid
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox
from sevgui.workflows.simulation.simulation_setup import ComputingSettings


class ComputingPage(QWidget):
    """Edits the `ComputingSettings`, and selects a file to save the table to."""

    changed = Signal()
    reset_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.table_path: Path | None = None
        self._default_table_name = "states.csv"
        core_count = get_core_count()
        self.worker_spinbox = QSpinBox(minimum=0, maximum=4 * core_count)
        self.worker_spinbox.setSpecialValueText(f"One for each core ({core_count})")
        self.worker_spinbox.valueChanged.connect(self.changed)
        self.scheduler_edit = QLineEdit(placeholderText="This computer", clearButtonEnabled=True)
        self.scheduler_edit.textChanged.connect(self.changed)
        # Read-only, so that only the file dialog, which asks before replacing a file, sets the path.
        self.table_path_edit = QLineEdit(placeholderText="Only in the study", readOnly=True)
        self.save_button = build_button("Choose &File…", self._prompt_table_path)
        self.clear_button = build_button("Clear", lambda: self._set_table_path(None))
        self.reset_button = build_button("Restore Defaults", self.reset_requested.emit)
        grid = FormGrid()
        grid.add_row(
            "&Workers",
            self.worker_spinbox,
            "Processes on this computer. The table is the same for any number.",
        )
        grid.add_row(
            "Cluster &address",
            self.scheduler_edit,
            "A Dask scheduler, as tcp://host:8786. The case is sent to it, so use one that you trust.",
        )
        grid.add_row(
            "Save the table",
            self.table_path_edit,
            "As .csv, .parquet or .xlsx, when the run ends.",
            build_hbox(
                self.table_path_edit, self.save_button, self.clear_button, stretch=self.table_path_edit
            ),
        )
        grid.add_row(
            "Set-up",
            self.reset_button,
            "The settings of all these pages are remembered for each case.",
            build_hbox(self.reset_button, None),
        )
        self.setLayout(build_vbox(grid, None, margin=10))

    def show_settings(self, settings: ComputingSettings, case_path: Path) -> None:
        self._default_table_name = f"{case_path.stem} states.csv"
        self.worker_spinbox.setValue(settings.worker_count or 0)
        self.scheduler_edit.setText(settings.scheduler_address or "")
        self._set_table_path(None)

    def get_settings(self) -> ComputingSettings:
        return ComputingSettings(
            worker_count=self.worker_spinbox.value() or None,
            scheduler_address=self.scheduler_edit.text().strip() or None,
        )

    def _prompt_table_path(self) -> None:
        prompt_save_path(
            self, "Save the Table", self._default_table_name, TABLE_FORMATS, self._set_table_path
        )

    def _set_table_path(self, path: Path | None) -> None:
        self.table_path = path
        self.table_path_edit.setText(str(path or ""))
        self.clear_button.setEnabled(path is not None)
