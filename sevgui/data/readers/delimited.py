"""Read delimited text with pandas, using the format detected from the leading rows."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from sevgui.data.readers.cell_patterns import get_used_width, is_number_or_date, normalize_text
from sevgui.data.readers.fixed_width import convert_to_tab_separated
from sevgui.data.readers.format_defaults import ColumnUsage
from sevgui.data.readers.header_detection import (
    HEADER_SEARCH_ROWS,
    TableHeader,
    TextRow,
    build_column_names,
    find_header,
)
from sevgui.data.readers.identifiers import LONG_INTEGER_PATTERN, is_unambiguous_list
from sevgui.data.readers.number_parser import NUMBER_MARKS, MarkEvidence, ParsedNumbers
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import SPACE_SEPARATOR, ReadOptions
from sevgui.data.readers.row_cleanup import drop_non_data_rows
from sevgui.data.readers.separator_detection import detect_separator
from sevgui.data.readers.text_encoding import Utf8File, detect_encoding
from sevgui.data.readers.type_inference import RawTable
from sevgui.data.size_limits import check_table_shape
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.progress import ProgressCallback

_HEADER_SEARCH_CHARACTERS = 40_000  # applies only after 30 lines have been read
# From this width on, pandas' low-memory mode parses a few rows at a time and is too slow.
_WIDE_TABLE_COLUMNS = 500
_ARROW_STRING_DTYPE = pd.ArrowDtype(pa.large_string())  # pandas is six times slower with dtype "str"
# With this decimal mark, pandas leaves every number that contains a dot or a comma as text.
_NO_DECIMAL_MARK = "\x01"


def read_text_file(
    path: Path, temp_directory: Path, context: ReadContext, progress: ProgressCallback
) -> RawTable:
    """Detect the encoding of the text file at `path` and read its table.

    A UTF-8 copy goes in `temp_directory`.
    """
    encoding = context.options.encoding or detect_encoding(path, context.format_defaults.code_page)
    context.update_options(encoding=encoding)
    try:
        file = (
            Utf8File(path, temp_directory)
            if encoding == "utf-8"
            else Utf8File.from_encoded_file(path, encoding, temp_directory, progress)
        )
        return read_delimited(file, context, progress)
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text throughout. Choose another encoding.") from error


def read_delimited(file: Utf8File, context: ReadContext, progress: ProgressCallback) -> RawTable:
    """Detect the separator, header and decimal mark of `file`, and parse its data rows."""
    context.format_name = "Text"
    skip_rows = context.options.skip_rows or 0
    lines = _read_leading_lines(file, skip_rows)
    _reject_binary_or_markup("".join(line[:2000] for line in lines[:20]))
    context.first_lines = tuple(line[:300].rstrip() for line in lines[:HEADER_SEARCH_ROWS])
    if any(line.endswith("\r") for line in lines):  # pandas miscounts CR-terminated lines in skiprows
        file = Utf8File.from_encoded_file(file.path, "utf-8", file.temp_directory, progress)
    if context.options.separator is None:
        _reject_prose(lines[skip_rows:])
    separator = context.options.separator or detect_separator(lines[skip_rows:])
    context.update_options(separator=separator)
    (line_count,) = file.count_characters("\n")
    check_table_shape(line_count - skip_rows, 1)
    if separator == SPACE_SEPARATOR:
        file = Utf8File.from_chunks(
            convert_to_tab_separated(file.iter_lines(), progress), file.temp_directory
        )
        separator = "\t"
    is_padded = any(line.startswith(" ") or f"{separator} " in line for line in lines)
    parser = _DelimitedParser(file, separator, is_padded, progress)
    leading_rows = [[normalize_text(cell) for cell in row] for _, row in parser.iter_rows(len(lines))]
    check_table_shape(0, max(map(len, leading_rows), default=0))
    header = find_header(leading_rows, context)
    data_rows = [row for row in leading_rows[header.data_start_index :] if any(row)]
    width = max(map(len, leading_rows[header.data_start_index :] + header.rows))
    check_table_shape(line_count - header.data_start_index, width)
    decimal_mark, evidence = _detect_decimal_mark(data_rows, context.options)
    text_indices = _find_text_columns(header, data_rows, width, context)
    body = drop_non_data_rows(
        parser.parse_body(header.data_start_index, width, decimal_mark, text_indices), header, context
    )
    names = _align_column_names(body, header, data_rows, parser, context)
    return RawTable(body, names, evidence)


def _find_text_columns(
    header: TableHeader, data_rows: list[TextRow], width: int, context: ReadContext
) -> set[int]:
    """Return the indices of the columns that pandas must not parse, because their spelling may matter."""
    names = build_column_names(header.rows, width, ReadContext(context.options))  # discards the log
    # A header that is one name short may belong one column to the right.
    offsets = (0, 1) if header.rows and max(map(len, header.rows)) == width - 1 else (0,)
    text_indices = {
        (column_index + offset) % width
        for column_index, name in enumerate(names)
        if context.format_defaults.get_column_usage(name) is not ColumnUsage.VALUE
        for offset in offsets
    }
    # With a missing value among them, pandas would round long integers to float64.
    return text_indices | {
        column_index
        for row in data_rows[:30]
        for column_index, cell in enumerate(row)
        if cell.isdecimal() and re.fullmatch(LONG_INTEGER_PATTERN, cell)
    }


def _reject_binary_or_markup(leading_text: str) -> None:
    """Raise InputError if `leading_text` looks like binary data, JSON, XML or HTML."""
    if len(re.findall("[\x00-\x08\x0e-\x19]", leading_text)) * 10 > len(leading_text):
        raise InputError("it is not a table. If it is text, give its encoding, such as utf-16-le.")
    if re.match(r'\s*(?:<[?!]|<(?i:html|table)|\{\s*"|\[\s*[\[{])', leading_text):
        raise InputError("it is JSON, XML or a web page, not a table. Save the table as CSV or xlsx.")


def _reject_prose(lines: list[str]) -> None:
    """Raise InputError if `lines` are prose: single-spaced words with no regular separator count."""
    lines = [line[:300] for line in lines if line.strip()][-40:]
    fragments = [
        fragment for line in lines for fragment in re.split(r"[,;|\t]|  +", line) if fragment.strip()
    ]
    prose_fragments = [
        fragment for fragment in fragments if len(re.findall(r"[^\W\d] [^\W\d]", fragment)) > 2
    ]
    signature_counts = Counter(tuple(map(line.count, ",;|\t")) for line in lines)
    has_regular_separators = any(
        any(signature) and count > 0.6 * len(lines) for signature, count in signature_counts.items()
    )
    is_mostly_prose = sum(map(len, prose_fragments)) > 0.6 * sum(map(len, fragments))
    if (
        is_mostly_prose
        and not has_regular_separators
        and not any(is_number_or_date(fragment.strip()) for fragment in fragments[-len(fragments) // 2 :])
    ):
        raise InputError("it holds lines of text, not a table. If it has columns, give its separator.")


def _read_leading_lines(file: Utf8File, skip_rows: int) -> list[str]:
    lines = []
    character_count = 0
    for line in file.iter_lines(skip_rows + HEADER_SEARCH_ROWS):
        lines.append(line)
        character_count += len(line)
        if character_count > _HEADER_SEARCH_CHARACTERS and len(lines) > skip_rows + 30:
            break
    return lines


def _detect_decimal_mark(data_rows: list[TextRow], options: ReadOptions) -> tuple[str, MarkEvidence]:
    """Return the decimal mark for pandas, or `_NO_DECIMAL_MARK` if it is uncertain, and the evidence for it.

    The evidence is returned because it is no longer visible once pandas has parsed the numbers.
    """
    marked_cells = (
        (index, cell) for row in data_rows for index, cell in enumerate(row) if "." in cell or "," in cell
    )
    indexed_cells = list(islice(marked_cells, 1000))
    list_indices = {index for index, cell in indexed_cells if is_unambiguous_list(cell)}
    cells = [cell for index, cell in indexed_cells if index not in list_indices]
    evidence = ParsedNumbers.from_texts(pd.Series(cells, dtype="str")).mark_evidence
    unambiguous_marks = [
        mark for mark in NUMBER_MARKS if (mark, "decimal") in evidence and (mark, "thousands") not in evidence
    ]
    if options.separator == "," and "," in unambiguous_marks:  # a quoted "37,38" may be a list
        unambiguous_marks.remove(",")
    decimal_mark = options.decimal or next(iter(unambiguous_marks), _NO_DECIMAL_MARK)
    return decimal_mark, evidence & {(decimal_mark, "decimal")}


@dataclass(frozen=True)
class _DelimitedParser:
    """Parses a UTF-8 file with a known separator."""

    file: Utf8File
    separator: str
    is_padded: bool  # cells start with spaces; skipping them slows pandas by 20 %
    progress: ProgressCallback

    def iter_rows(self, max_rows: int | None = None, skip_rows: int = 0) -> Iterator[tuple[int, TextRow]]:
        """Yield (1-based number of the first line, row) pairs.

        Slow: use only for leading rows and for messages.
        """
        reader = csv.reader(self.file.iter_lines(), delimiter=self.separator, skipinitialspace=self.is_padded)
        line_number = 1
        try:
            for row_index, row in enumerate(islice(reader, max_rows)):
                if row_index % 4096 == 4095:
                    self.progress(0.5, "Checking the rows")
                if row_index >= skip_rows:
                    yield line_number, row
                line_number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"line {line_number} has a quote that is never closed, or an enormous cell."
            ) from error

    def parse_body(
        self, skip_rows: int, width: int, decimal_mark: str, text_indices: Set[int]
    ) -> pd.DataFrame:
        """Return the rows after `skip_rows`.

        A column is numeric if it is not in `text_indices` and pandas parses every cell, else text.
        """
        try:
            body = self._read_csv(skip_rows, width, decimal_mark, text_indices)
        except pd.errors.ParserError as error:
            max_width = width
            last_line_number = 0
            for last_line_number, row in self.iter_rows(skip_rows=skip_rows):  # noqa: B007
                max_width = max(max_width, len(row))
            if max_width == width:
                raise InputError(f"line {last_line_number} has a quote that is never closed.") from error
            check_table_shape(last_line_number, max_width)
            return self.parse_body(skip_rows, max_width, decimal_mark, text_indices)
        # Text far down a numeric column gives it mixed types, so read such columns again as text.
        if mixed_indices := [
            column_index for column_index, dtype in enumerate(body.dtypes) if dtype == "object"
        ]:
            del body
            body = self._read_csv(skip_rows, width, decimal_mark, {*text_indices, *mixed_indices})
        return body

    def _read_csv(
        self, skip_rows: int, width: int, decimal_mark: str, text_indices: Set[int]
    ) -> pd.DataFrame:
        self.progress(0.2, "Reading the rows")
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body: pd.DataFrame = pd.read_csv(
                self.file.path,
                sep=self.separator,
                header=None,
                names=range(width),
                skiprows=skip_rows,
                skip_blank_lines=False,
                skipinitialspace=self.is_padded,
                keep_default_na=False,
                na_values=[""],
                compression=None,
                low_memory=width < _WIDE_TABLE_COLUMNS,
                dtype=dict.fromkeys(text_indices, _ARROW_STRING_DTYPE) or None,
                decimal=decimal_mark,
            )
        for column_index in text_indices:
            body[column_index] = pd.Series(pa.array(body[column_index]), dtype="str")
        return body


def _align_column_names(
    body: pd.DataFrame,
    header: TableHeader,
    data_rows: list[TextRow],
    parser: _DelimitedParser,
    context: ReadContext,
) -> TextRow:
    """Return the column names of `body`.

    Raise InputError if a row has more cells than the header has names.
    """
    width = body.shape[1]
    names = build_column_names(header.rows, width, context)
    usual_width = Counter(map(len, data_rows)).most_common(1)[0][0] if data_rows else width
    header_width = max(map(len, header.rows), default=usual_width)
    if header.rows and header_width == usual_width - 1 == width - 1 and _has_row_names(body):
        context.log_change("The header is one name short: took the first column for the rows' names.")
        return ["", *names[:-1]]
    if header_width < width:
        # If every line ends with a separator, an extra cell falls under the resulting empty name.
        named_column_count = max(map(get_used_width, header.rows), default=header_width)
        has_extra_cells = (
            body.iloc[:, named_column_count:].replace(r"^\s*$", None, regex=True).notna().any(axis=1)
        )
        if has_extra_cells.any():
            line_number, row = next(
                parser.iter_rows(
                    skip_rows=header.data_start_index + int(has_extra_cells.index[has_extra_cells][0])
                )
            )
            raise InputError(
                f"line {line_number} has {get_used_width(row)} cells, "
                f"but the table has {format_count(named_column_count, 'column')}. "
                "Correct the line, or put quotes around a cell that holds the separator."
            )
    _log_short_rows(body, header, min(header_width, get_used_width(names) or header_width), parser, context)
    return names


def _has_row_names(body: pd.DataFrame) -> bool:
    """Return whether the first column contains row names without a header cell, as R writes them."""
    first_column = body[0]
    last_column = body.iloc[:, -1]
    is_row_numbering = first_column.dtype.kind == "i" and first_column.tolist() == list(
        range(1, len(body) + 1)
    )
    # An integer last column may be the fractional part of a number with a decimal comma.
    return (
        len(body) > 2
        and bool(last_column.notna().all())
        and not last_column.astype("str").str.fullmatch(r"\s*[-+]?[0-9]+\s*").all()
        and (is_row_numbering or (first_column.dtype == "str" and first_column.is_unique))
    )


def _log_short_rows(
    body: pd.DataFrame, header: TableHeader, width: int, parser: _DelimitedParser, context: ReadContext
) -> None:
    """Log the rows that have fewer than `width` cells."""
    candidate_rows = body.index[body[width - 1].isna()]
    if candidate_rows.empty:
        return
    separator_count, line_count, quote_count = parser.file.count_characters(
        parser.separator, "\n", '"', skip_lines=header.data_start_index
    )
    if separator_count == line_count * (body.shape[1] - 1) and not quote_count:
        return
    candidate_indices = set(candidate_rows)
    rows = enumerate(
        parser.iter_rows(header.data_start_index + max(candidate_indices) + 1, header.data_start_index)
    )
    if short_line_numbers := [
        line_number
        for row_index, (line_number, row) in rows
        if row_index in candidate_indices and len(row) < width
    ]:
        context.log_change(
            f"Found too few cells in {format_count(len(short_line_numbers), 'row')}, "
            f"first on line {short_line_numbers[0]}. "
            "The last columns have missing values there."
        )
