"""Non-blocking dialogs that select files to open or a path to save to."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from sevgui.gui.core import preferences
from sevgui.gui.widgets.message_boxes import ask_question, show_dialog

TABLE_FILE_FILTER = (
    "Tables (*.csv *.tsv *.txt *.dat *.prn *.xlsx *.xlsm *.xlsb *.xls *.ods *.parquet *.mat"
    " *.gz *.bz2 *.xz *.zip)"
)
STUDY_FILE_FILTER = "Studies (*.sevgui)"


def prompt_open_paths(
    parent: QWidget,
    title: str,
    name_filter: str,
    on_selected: Callable[[list[Path]], object],
    allow_multiple: bool = False,
    directory: Path | None = None,
) -> None:
    """Show an open dialog and pass the selected paths to `on_selected`.

    `directory` defaults to that of the most recent file.
    """
    dialog = QFileDialog(
        parent, title, str(directory or preferences.get_last_directory()), f"{name_filter};;All files (*)"
    )
    dialog.setFileMode(
        QFileDialog.FileMode.ExistingFiles if allow_multiple else QFileDialog.FileMode.ExistingFile
    )
    show_dialog(dialog, lambda accepted_dialog: on_selected(list(map(Path, accepted_dialog.selectedFiles()))))


def prompt_directory(parent: QWidget, title: str, on_selected: Callable[[Path], object]) -> None:
    """Show a dialog that selects a directory, and pass its path to `on_selected`."""
    dialog = QFileDialog(parent, title, str(preferences.get_last_directory()))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    show_dialog(dialog, lambda accepted_dialog: on_selected(Path(accepted_dialog.selectedFiles()[0])))


def prompt_save_path(
    parent: QWidget,
    title: str,
    default_name: str,
    file_types: Mapping[str, str],
    on_selected: Callable[[Path], object],
) -> None:
    """Show a save dialog and pass the selected path to `on_selected`.

    `file_types` maps each suffix to its description. A name entered without one of these suffixes gets the
    suffix of the selected filter.
    """
    suffix_by_filter = {f"{description} (*{suffix})": suffix for suffix, description in file_types.items()}
    dialog = QFileDialog(parent, title, str(preferences.get_last_directory()), ";;".join(suffix_by_filter))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(default_name)

    def on_accepted(dialog: QFileDialog) -> None:
        entered_path = Path(dialog.selectedFiles()[0])
        if entered_path.suffix.lower() in file_types:
            on_selected(entered_path)
            return
        path = entered_path.with_name(
            entered_path.name + suffix_by_filter.get(dialog.selectedNameFilter(), next(iter(file_types)))
        )
        if path.exists():  # QFileDialog confirmed overwriting only for the name as entered.
            ask_question(parent, f'"{path.name}" exists. Replace it?', {"Replace": lambda: on_selected(path)})
        else:
            on_selected(path)

    show_dialog(dialog, on_accepted)
