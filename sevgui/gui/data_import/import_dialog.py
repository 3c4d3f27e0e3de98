"""Dialog that sets how one or more files are read, and previews the resulting table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Slot
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QPushButton, QWidget

from sevgui.data.preprocessing.import_plan import ImportedTable, ImportPlan
from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.readers.read_options import (
    AmbiguousFormatError,
    ReadOptions,
    UnreadableFileError,
)
from sevgui.data.readers.table_reader import ReadResult
from sevgui.errors import InputError
from sevgui.formatting import format_table_size
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.data_import.files_panel import ImportFilesPanel
from sevgui.gui.data_import.read_options_form import ReadOptionsForm
from sevgui.gui.widgets.combo_box import build_combo_box
from sevgui.gui.widgets.file_dialogs import TABLE_FILE_FILTER, prompt_open_paths
from sevgui.gui.widgets.job_progress_bar import JobProgressBar
from sevgui.gui.widgets.labels import MessageLabel, TextLabel
from sevgui.gui.widgets.layout_helpers import build_hbox, build_vbox, wrap_layout
from sevgui.gui.widgets.table_preview import TablePreview
from sevgui.workflows.import_draft import ImportDraft, ImportDraftFile


class ImportDialog(QDialog):
    """Imports files or pasted text. Show it with open().

    After it is accepted, `imported` holds the table, its import plan and its change log.
    """

    def __init__(
        self,
        parent: QWidget | None,
        paths: Sequence[Path] = (),
        pasted_text: str | None = None,
        plan: ImportPlan | None = None,
        format_defaults: FormatDefaults | None = None,
    ) -> None:
        """Start reading `paths` and `pasted_text`.

        `plan` is an earlier import to replay. `format_defaults` is the format of the study's own table, used
        when importing states to predict.
        """
        super().__init__(parent)
        self.setWindowTitle("Import a Table")
        self.imported: ImportedTable | None = None
        self.job_runner = JobRunner(self)
        self._plan = plan or ImportPlan()
        self._format_defaults = format_defaults
        self._draft = ImportDraft.from_plan(self._plan)
        self._create_widgets()
        self._build_layout()
        self._connect_signals()
        self.resize(1000, 620)
        pasted_texts = [] if pasted_text is None else [pasted_text]
        self._add_sources([*pasted_texts, *map(Path, paths)])

    def _create_widgets(self) -> None:
        self.title_label = TextLabel("", self, scale=1.15, bold=True)
        self.summary_label = TextLabel("", self)
        self.sheet_combo = build_combo_box(min_character_count=14)
        self._sheet_label = QLabel("&Sheet", self)
        self._sheet_label.setBuddy(self.sheet_combo)
        self.message_label = MessageLabel(self)
        self.answer_buttons = [QPushButton(self, autoDefault=False) for _ in range(2)]
        self.preview = TablePreview()
        self.files_panel = ImportFilesPanel(self)
        self._options_title_label = TextLabel("", self, bold=True)
        self.options_form = ReadOptionsForm(self)
        self.add_button = QPushButton("&Add File…", self, autoDefault=False)
        self.add_button.setToolTip("More states to stack, or results to join to these states.")
        self.options_button = QPushButton("&Options", self, autoDefault=False)
        self.options_button.setCheckable(True)
        self.options_button.setToolTip(
            "Override the detected format: separator, decimal mark, header and more."
        )
        self.job_bar = JobProgressBar(self.job_runner)
        self.job_bar.cancel_button.hide()  # the dialog has its own Cancel button
        self._button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        self._button_box.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
        self.import_button = self._button_box.addButton("&Import", QDialogButtonBox.ButtonRole.AcceptRole)
        self.import_button.setDefault(True)

    def _build_layout(self) -> None:
        main_layout = build_vbox(
            build_hbox(self.title_label, self._sheet_label, self.sheet_combo, stretch=self.title_label),
            self.summary_label,
            build_hbox(self.message_label, *self.answer_buttons, stretch=self.message_label),
            self.preview,
            stretch=self.preview,
        )
        self._side_panel = wrap_layout(
            build_vbox(self.files_panel, self._options_title_label, self.options_form, None)
        )
        self._side_panel.setFixedWidth(
            max(self.options_form.sizeHint().width(), self.fontMetrics().height() * 18)
        )
        middle_row = build_hbox(main_layout, self._side_panel, stretch=main_layout, spacing=14)
        bottom_row = build_hbox(self.add_button, self.options_button, None, self.job_bar, self._button_box)
        self.setLayout(build_vbox(middle_row, bottom_row, stretch=middle_row, margin=10))

    def _connect_signals(self) -> None:
        self.sheet_combo.currentIndexChanged.connect(self._on_sheet_selected)
        self.options_form.changed.connect(self._set_read_options)
        self.files_panel.selection_changed.connect(self._update_view)
        self.files_panel.combine_options_changed.connect(self._on_combine_options_changed)
        self.files_panel.remove_button.clicked.connect(self._remove_current_file)
        self.add_button.clicked.connect(self._prompt_add_files)
        self.options_button.toggled.connect(self._update_view)
        for answer_button in self.answer_buttons:
            answer_button.clicked.connect(self._on_answer_clicked)
        self._button_box.accepted.connect(self.accept)
        self._button_box.rejected.connect(self.reject)

    def accept(self) -> None:
        if isinstance(self._draft.outcome, ImportedTable):
            self.imported = self._draft.outcome
            super().accept()

    def done(self, result: int) -> None:
        self.job_runner.cancel()
        super().done(result)

    def _add_sources(self, contents: Sequence[Path | str]) -> None:
        """Append `contents` (paths or pasted text) to the draft, with their options from the import plan."""
        draft = self._draft.with_files(contents, self._plan, self._format_defaults)
        self._start_evaluation(draft, len(self._draft.files))

    def _prompt_add_files(self) -> None:
        directories = (file.content.parent for file in self._draft.files if isinstance(file.content, Path))
        prompt_open_paths(
            self,
            "Add a File",
            TABLE_FILE_FILTER,
            self._add_sources,
            allow_multiple=True,
            directory=next(directories, None),
        )

    def _remove_current_file(self) -> None:
        index = self.files_panel.current_index
        self._start_evaluation(self._draft.without_file(index), index)

    def _set_read_options(self, options: ReadOptions) -> None:
        if self._draft.files:
            self._start_evaluation(
                self._draft.with_options(self.files_panel.current_index, options),
                self.files_panel.current_index,
            )

    def _on_sheet_selected(self) -> None:
        self._set_read_options(replace(self._current_file.options, sheet=self.sheet_combo.currentText()))

    @Slot()
    def _on_answer_clicked(self) -> None:
        """Set the ambiguous read option to the value of the clicked answer button."""
        if isinstance(option_error := self._current_file.outcome, AmbiguousFormatError):
            value = list(option_error.choices.values())[self.sender() is self.answer_buttons[1]]
            self._set_read_options(
                ReadOptions.from_keywords({**vars(self._current_file.options), option_error.option: value})
            )

    def _on_combine_options_changed(self) -> None:
        self._start_evaluation(self.files_panel.apply_to_draft(self._draft), self.files_panel.current_index)

    @property
    def _current_file(self) -> ImportDraftFile:
        if not self._draft.files:
            return ImportDraftFile("")
        return self._draft.files[self.files_panel.current_index]

    def _start_evaluation(self, draft: ImportDraft, current_index: int) -> None:
        """Read and combine `draft` in the background, and show it with file `current_index` selected."""
        if draft.files:
            self.job_runner.start(draft.evaluate_sources, self._on_evaluated)
        else:
            self.job_runner.cancel()
        self._show_draft(replace(draft, outcome=None), current_index)

    def _on_evaluated(self, draft: ImportDraft) -> None:
        """Show the evaluated `draft`, selecting a file that failed to read if there is one."""
        failed_indices = [
            index for index, file in enumerate(draft.files) if isinstance(file.outcome, InputError)
        ]
        current_index = self.files_panel.current_index
        self._show_draft(
            draft,
            failed_indices[0] if failed_indices and current_index not in failed_indices else current_index,
        )
        if self.focusWidget() in (None, self.preview.table_view, self.add_button, *self.answer_buttons):
            is_option_required = isinstance(self._current_file.outcome, AmbiguousFormatError)
            (self.answer_buttons[0] if is_option_required else self.import_button).setFocus()

    def _show_draft(self, draft: ImportDraft, current_index: int) -> None:
        self._draft = draft
        self.files_panel.show_draft(draft, current_index)
        self.import_button.setEnabled(isinstance(draft.outcome, ImportedTable))
        self._update_view()

    def _update_view(self) -> None:
        """Show the combined table if there is one, otherwise the selected file's table or error."""
        draft = self._draft
        file = self._current_file
        read_result = file.outcome if isinstance(file.outcome, ReadResult) else None
        error = file.outcome if isinstance(file.outcome, InputError) else None
        preview_source = draft.outcome if isinstance(draft.outcome, ImportedTable) else read_result
        has_multiple_files = len(draft.files) > 1
        title = file.name
        summary = read_result.summary if read_result else ""
        if has_multiple_files and isinstance(preview_source, ImportedTable):
            size_text = format_table_size(preview_source.table.shape)
            title = f"{len(draft.files)} files {draft.combine_mode}ed: {size_text}"
            summary = f"{file.name}: {summary}"
        if not draft.files:
            title = "No file yet"
            summary = "Add a file with a row for each state."
        self.title_label.setText(title)
        self.summary_label.setText("Reading…" if self.job_runner.is_busy else summary)
        self.summary_label.setVisible(bool(self.summary_label.text()))
        self._show_error(error)
        self._populate_sheet_combo(file, read_result)
        if preview_source:
            self.preview.show_table(preview_source.table, preview_source.change_log)
        else:
            self.preview.show_raw_lines(error.first_lines if isinstance(error, UnreadableFileError) else ())
        if error and not isinstance(error, AmbiguousFormatError):
            self.options_button.setChecked(True)  # changing an option usually fixes the error
        self.options_form.show_options(file.options, read_result.detected_options if read_result else None)
        self._options_title_label.setText(
            "How to read the selected file" if has_multiple_files else "How to read it"
        )
        are_options_visible = self.options_button.isChecked() and bool(draft.files)
        self.options_form.setVisible(are_options_visible)
        self._options_title_label.setVisible(are_options_visible)
        self.files_panel.setVisible(has_multiple_files or are_options_visible)
        self._side_panel.setVisible(has_multiple_files or are_options_visible)

    def _show_error(self, error: InputError | None) -> None:
        """Show `error`, with answer buttons if it asks for a read option; None clears the message."""
        answer_labels = list(error.choices) if isinstance(error, AmbiguousFormatError) else []
        for index, button in enumerate(self.answer_buttons):
            button.setVisible(bool(answer_labels))
            button.setText(answer_labels[index] if answer_labels else "")
        if isinstance(error, AmbiguousFormatError):
            self.message_label.show_warning(f"{error.question} Which is right?")
        else:
            self.message_label.show_error(str(error or ""))

    def _populate_sheet_combo(self, file: ImportDraftFile, read_result: ReadResult | None) -> None:
        self.sheet_combo.blockSignals(True)
        self.sheet_combo.clear()
        self.sheet_combo.addItems(file.sheet_names)
        options = read_result.detected_options if read_result else file.options
        self.sheet_combo.setCurrentIndex(self.sheet_combo.findText(options.sheet or ""))
        self.sheet_combo.blockSignals(False)
        self.sheet_combo.setVisible(len(file.sheet_names) > 1)
        self._sheet_label.setVisible(len(file.sheet_names) > 1)
