"""The format of a study's source file, used for files with too few rows to detect their own format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from sevgui.data.columns import normalize_category
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS, ReadOptions


class ColumnUsage(Enum):
    """How a study uses a column of a file of states, which decides how the column is read."""

    VALUE = auto()  # its type is inferred, and an ambiguous value is an error
    CATEGORY = auto()  # text in the study, so never read as numbers or dates
    NAME = auto()  # identifies the states, so it is kept as written
    UNUSED = auto()  # only copied to the output; kept as written if ambiguous or like names


@dataclass(frozen=True)
class FormatDefaults:
    """Format defaults from a study's source file. They apply only where the file being read is ambiguous."""

    detected_options: ReadOptions = AUTO_DETECT_OPTIONS
    thousands_marks: str = ""
    is_numeric_by_column: Mapping[str, bool] = field(default_factory=dict)
    """Keyed by the normalised column name."""
    get_column_usage: Callable[[str], ColumnUsage] = field(default=lambda _: ColumnUsage.VALUE, compare=False)

    @property
    def code_page(self) -> str:
        """The encoding to assume for text that is not Unicode."""
        encoding = self.detected_options.encoding
        return encoding if encoding and not encoding.lower().startswith("utf") else "cp1252"

    def is_decimal_mark(self, mark: str, separator: str | None) -> bool | None:
        """Return True if `mark` was the decimal mark, False if a thousands mark, None if unknown."""
        if separator != self.detected_options.separator:  # a different program wrote this file
            return None
        if mark == self.detected_options.decimal:
            return True
        return False if mark in self.thousands_marks else None

    def is_numeric_column(self, name: str) -> bool:
        return self.is_numeric_by_column.get(normalize_category(name), False)

    def matches_most_columns(self, names: Iterable[str]) -> bool:
        """Return whether over half of `names`, or of the study's columns if fewer, are shared."""
        is_known = [normalize_category(name) in self.is_numeric_by_column for name in names]
        return 2 * sum(is_known) > min(len(is_known), len(self.is_numeric_by_column))

    def list_candidate_options(self, requested_options: ReadOptions) -> list[ReadOptions]:
        """Return variants of `requested_options` with the study's header layout.

        They skip the study's title rows, no row and one row. The list is empty if the study has no layout
        or the user set `header_rows` or `skip_rows`.
        """
        has_user_layout = requested_options.header_rows is not None or requested_options.skip_rows is not None
        if has_user_layout or self.detected_options.header_rows is None:
            return []
        base_options = replace(requested_options, header_rows=self.detected_options.header_rows)
        base_options = replace(
            base_options, separator=requested_options.separator or self.detected_options.separator
        )
        return [
            replace(base_options, skip_rows=skip_rows)
            for skip_rows in dict.fromkeys([self.detected_options.skip_rows, 0, 1])
        ]
