"""The mutable state that the steps of reading one file share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.readers.read_options import ReadOptions
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count, format_quoted_list

_MAX_LOGGED_COLUMNS = 30  # keeps the log readable for thousands of columns


@dataclass
class ReadContext:
    """Collects the detected options and the change log while a file is read.

    `options` starts as the user's options and is updated with each detected value.
    """

    options: ReadOptions
    format_defaults: FormatDefaults = field(default_factory=FormatDefaults)
    format_name: str = ""
    thousands_marks: str = ""
    sheets: tuple[str, ...] = ()
    first_lines: tuple[str, ...] = ()
    change_log: list[str] = field(default_factory=list)
    _unparsed_counts: list[int] = field(default_factory=list)

    def update_options(self, **options: Any) -> None:
        self.options = replace(self.options, **options)

    def log_change(self, message: str) -> None:
        self.change_log.append(message)

    def log_unparsed_cells(
        self,
        column_name: str,
        cell_count: int,
        expected_type: str,
        cell_texts: Iterable[str],
        first_row_index: int,
    ) -> None:
        """Log that `cell_count` cells became missing, as `cell_texts` are not of `expected_type`."""
        self._unparsed_counts.append(cell_count)
        if len(self._unparsed_counts) <= _MAX_LOGGED_COLUMNS:
            self.log_change(
                f'"{column_name}": {format_count(cell_count, "cell")} with '
                f"no {expected_type} read as missing "
                f"({format_quoted_list(cell_texts, 3)}), first in row {first_row_index + 1:,}."
            )

    @property
    def full_change_log(self) -> tuple[str, ...]:
        """The change log, plus one summary of the unparsed cells in columns beyond `_MAX_LOGGED_COLUMNS`."""
        unlogged_counts = self._unparsed_counts[_MAX_LOGGED_COLUMNS:]
        if not unlogged_counts:
            return tuple(self.change_log)
        overflow_message = (
            f"Read {format_count(sum(unlogged_counts), 'such cell')} in "
            f"{format_count(len(unlogged_counts), 'more column')} as missing too."
        )
        return (*self.change_log, overflow_message)

    def select_candidate_sheets(self, sheet_names: Iterable[str]) -> tuple[str, ...]:
        """Store `sheet_names`, and return the requested sheet or else all of them.

        Raise InputError if there are several sheets and the requested one does not exist.
        """
        self.sheets = tuple(sheet_names)
        requested_sheet = self.options.sheet
        if requested_sheet is None or len(self.sheets) < 2:
            return self.sheets
        if requested_sheet not in self.sheets:
            hint = (
                format_suggestion(requested_sheet, self.sheets)
                or f" It has {format_quoted_list(self.sheets)}."
            )
            raise InputError(f'it has no sheet "{requested_sheet}".{hint}')
        return (requested_sheet,)

    def record_selected_sheet(self, sheet_name: str) -> None:
        """Store `sheet_name` in the options. Unless the user requested it, log the skipped sheets."""
        if self.options.sheet != sheet_name and (
            other_sheets := [other_sheet for other_sheet in self.sheets if other_sheet != sheet_name]
        ):
            self.log_change(
                f'Read "{sheet_name}" only. The file also holds {format_quoted_list(other_sheets)}.'
            )
        self.update_options(sheet=sheet_name)
