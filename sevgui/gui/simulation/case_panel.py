"""The network dialog's header: the choice of a case, its description, and its notes."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from sevgui.grid.network import Network, get_example_case_path
from sevgui.grid.readers.case_files import CASE_SUFFIXES
from sevgui.gui.simulation.input_fields import format_file_filter
from sevgui.gui.simulation.notes_view import NotesView
from sevgui.gui.widgets.file_dialogs import prompt_open_paths
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_button, build_hbox, build_vbox


class NetworkCasePanel(QWidget):
    """Selects a network case, and shows its size, base flow, match with its stored solution, and notes."""

    case_selected = Signal(Path)

    def __init__(self) -> None:
        super().__init__()
        self._stored_solution_texts: list[str] = []
        self.title_label = TextLabel("Choose a network case", scale=1.15, bold=True)
        self.description_label = TextLabel(
            "sevgui makes operating states of the case, finds each contingency's severity in each state, and "
            "opens the table as a study. It reads PSS/E RAW, PowerWorld .aux, MATPOWER and pandapower cases; "
            "with the formats extra, also CGMES, UCTE and XIIDM."
        )
        self.description_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notes_view = NotesView(max_line_count=3)
        self.message_label = MessageLabel()
        self.open_button = build_button("&Open Case…", self._prompt_open_case)
        self.example_button = build_button(
            "Use the &Example Network", lambda: self.case_selected.emit(get_example_case_path())
        )
        heading_row = build_hbox(
            self.title_label, self.open_button, self.example_button, stretch=self.title_label
        )
        self.setLayout(
            build_vbox(heading_row, self.description_label, self.notes_view, self.message_label, spacing=3)
        )

    def show_case(self, network: Network) -> None:
        """Show the name and the notes of `network`. A mismatch with its stored solution is the first note."""
        self.title_label.setText(network.case.name)
        notes = [f"Simplified: {note}" for note in network.case.simplifications]
        stored_solution = network.stored_solution
        self._stored_solution_texts = []
        if stored_solution is None:
            self._stored_solution_texts.append("The file has no stored solution to compare with.")
        elif stored_solution.is_mismatch:
            notes.insert(0, stored_solution.summary)
        else:
            self._stored_solution_texts.append(stored_solution.summary)
        self.notes_view.show_notes(notes)
        self.show_summary(network.format_summary(None))

    def show_summary(self, summary: Sequence[str]) -> None:
        size_text, flow_text, *margin_texts = summary
        lines = [[size_text, *margin_texts], [flow_text, *self._stored_solution_texts]]
        self.description_label.setText("\n".join(" ".join(line) for line in lines))

    def _prompt_open_case(self) -> None:
        prompt_open_paths(
            self,
            "Open a Network Case",
            format_file_filter("Network cases", CASE_SUFFIXES),
            lambda paths: self.case_selected.emit(paths[0]),
        )
