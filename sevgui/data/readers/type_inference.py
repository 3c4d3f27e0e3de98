"""Infer which columns are numeric, date or categorical, using format evidence from the whole file."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sevgui.array_types import FloatArray
from sevgui.data.readers.cell_patterns import is_label, is_number_or_date, match_texts, normalize_text
from sevgui.data.readers.column_parser import TextColumnParser
from sevgui.data.readers.format_defaults import ColumnUsage
from sevgui.data.readers.header_detection import make_names_unique
from sevgui.data.readers.identifiers import has_significant_zeros
from sevgui.data.readers.list_columns import keep_pairs_as_text
from sevgui.data.readers.number_parser import NUMBER_MARKS, MarkEvidence, get_other_mark, is_decimal_mark
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import AmbiguousFormatError
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.progress import ProgressCallback

_OUTLIER_RATIO = 1e4  # relative to the column's median magnitude
_MIN_OUTLIER_MAGNITUDE = 9999
_WIDE_TABLE_COLUMNS = 500
_DECIMAL_POINT_ASSUMED_MESSAGE = (
    "Took the dots for decimal points, though each has three digits after it: 1.250 is 1.25."
)
_MAX_DISTINCT_TEXTS = 20  # for the fast paths
_SAMPLE_CELL_COUNT = 20


@dataclass(frozen=True, eq=False)
class RawTable:
    """The data rows of a file before type inference.

    Columns that the parser could not type are text or objects.
    """

    body: pd.DataFrame
    column_names: list[str]
    mark_evidence: MarkEvidence = field(default_factory=set)
    has_explicit_dtypes: bool = False
    """Whether the file format distinguishes integers from floats."""


def infer_column_types(raw_table: RawTable, context: ReadContext, progress: ProgressCallback) -> pd.DataFrame:
    """Return `raw_table` as a DataFrame with named, typed columns.

    Raise InputError if it has no rows, and AmbiguousFormatError if the decimal mark or the date order is
    undetermined.
    """
    if raw_table.body.empty:
        raise InputError("it has no rows of values. If its only row is one, give 0 header rows.")
    columns = _assign_column_names(raw_table, context)
    known_decimal_mark = next((mark for mark, _ in raw_table.mark_evidence), None)
    parsers = {}
    for column_index, (name, column) in enumerate(columns.items()):
        progress(0.6 + 0.3 * column_index / len(columns), "Telling numbers from text")
        usage = context.format_defaults.get_column_usage(name)
        is_text = column.dtype in ("str", "object")
        if is_text and (names := _parse_names(name, column, usage, column_index == 0)) is not None:
            columns[name] = names
        elif (
            column.dtype == "str"
            and usage is not ColumnUsage.CATEGORY
            and not raw_table.has_explicit_dtypes
            and (numbers := _parse_simple_numbers(name, column, known_decimal_mark, context)) is not None
        ):
            columns[name] = numbers
        elif column.dtype == "object" or (is_text and not _is_clean_categorical(column)):
            parsers[name] = TextColumnParser(name, column, is_categorical=usage is ColumnUsage.CATEGORY)
    keep_pairs_as_text(parsers, raw_table.body, raw_table.mark_evidence, context)
    mark_evidence = raw_table.mark_evidence.union(
        *(parser.numbers.mark_evidence for parser in parsers.values() if parser.numbers)
    )
    day_first_evidence = set[bool]().union(
        *(parser.dates.day_first_evidence for parser in parsers.values() if parser.dates)
    )
    options = context.options
    used_marks: MarkEvidence = set(mark_evidence)

    def convert_column(parser: TextColumnParser) -> pd.Series:
        if parser.numbers:
            decimal_marks = options.decimal or _resolve_decimal_marks(parser, mark_evidence, parsers, context)
            used_marks.update(
                (mark, "decimal" if mark in decimal_marks else "thousands")
                for mark in NUMBER_MARKS
                if parser.numbers.ambiguous_masks[mark].any()
            )
            return parser.to_numbers(decimal_marks, context)
        if not parser.dates:
            return parser.to_categories(context)
        if options.day_first is not None:
            return parser.to_dates(options.day_first, context)
        return parser.to_dates(_resolve_day_first(parser, day_first_evidence, context), context)

    empty_column_names = []
    for column_index, (name, column) in enumerate(columns.items()):
        progress(0.9 + 0.1 * column_index / len(columns), "Checking the values")
        if parser := parsers.get(name):
            try:
                column = convert_column(parser)
            except AmbiguousFormatError as error:
                if context.format_defaults.get_column_usage(name) is not ColumnUsage.UNUSED:
                    raise
                context.log_change(f"{error.question} No tree uses it, so it is kept as written.")
                column = parser.to_texts()
        if column.dtype.kind in "fiu":
            _log_extreme_values(name, column.to_numpy(), context)
        if pd.isna(column.array[0]) and column.isna().all():
            empty_column_names.append(name)
        columns[name] = (
            column if raw_table.has_explicit_dtypes and not parser else _cast_to_int_if_integral(column)
        )
    if empty_column_names:
        context.log_change(
            f"Found no values in {format_count(len(empty_column_names), 'column')}: "
            f"{format_quoted_list(empty_column_names)}."
        )
    _record_used_marks(used_marks, context)
    # Copying consolidates the numeric columns into one block, so selecting rows no longer visits each column.
    return pd.DataFrame(columns, copy=len(columns) > _WIDE_TABLE_COLUMNS)


def _parse_names(name: str, column: pd.Series, usage: ColumnUsage, is_first_column: bool) -> pd.Series | None:
    """Return a text `column` as written if it names the states, else None."""
    if usage not in (ColumnUsage.NAME, ColumnUsage.UNUSED):
        return None
    parser = TextColumnParser(name, column, is_categorical=True)
    if usage is ColumnUsage.NAME or has_significant_zeros(parser.texts, is_first_column):
        return parser.to_names()
    return None


def _assign_column_names(raw_table: RawTable, context: ReadContext) -> dict[str, pd.Series]:
    """Return the columns by unique name, dropping those that have neither a name nor values."""
    columns = [column for _, column in raw_table.body.reset_index(drop=True).items()]
    retained_indices = [
        column_index
        for column_index, name in enumerate(raw_table.column_names)
        if name or columns[column_index].notna().any()
    ]
    # A trailing empty column only reflects a separator at the end of each row, so it is not logged.
    if inner_empty_count := retained_indices[-1] + 1 - len(retained_indices):
        context.log_change(f"Left out {format_count(inner_empty_count, 'empty column')} without a name.")
    last_row_indices = (
        {columns[column_index].last_valid_index() for column_index in retained_indices}
        if inner_empty_count
        else set()
    )
    if len(last_row_indices) > 1 and retained_indices[-1] - retained_indices[0] >= len(retained_indices):
        context.log_change(
            "The columns beside an empty one differ in length. If they are two tables, use only one."
        )
    column_names = make_names_unique(
        [raw_table.column_names[column_index] for column_index in retained_indices], context
    )
    return {
        name: columns[column_index] for name, column_index in zip(column_names, retained_indices, strict=True)
    }


def _resolve_decimal_marks(
    column_parser: TextColumnParser,
    file_evidence: MarkEvidence,
    parsers: dict[str, TextColumnParser],
    context: ReadContext,
) -> str:
    """Return the marks that are decimal marks in the column's ambiguous numbers, such as 1.250.

    Raise AmbiguousFormatError if neither the file nor the format defaults determine this.
    """
    assert column_parser.numbers
    numbers = column_parser.numbers
    decimal_marks = ""
    for mark in NUMBER_MARKS:
        if not numbers.ambiguous_masks[mark].any():
            continue
        is_decimal = is_decimal_mark(mark, numbers.mark_evidence, file_evidence)
        default_is_decimal = context.format_defaults.is_decimal_mark(mark, context.options.separator)
        if is_decimal is None and default_is_decimal is not None:
            is_decimal = default_is_decimal
        elif is_decimal is None and mark == "." and not file_evidence:
            # Dots are decimal points unless the file looks continental European: semicolons, or 980 next to
            # 1.250.
            has_ambiguous_commas = any(
                parser.numbers and parser.numbers.ambiguous_masks[","].any() for parser in parsers.values()
            )
            has_three_digit_integers = match_texts(numbers.texts, "-?[0-9]{3}").any()
            separator = context.options.separator
            is_decimal = (
                None
                if has_ambiguous_commas or separator == ";" or (has_three_digit_integers and separator != ",")
                else True
            )
            if is_decimal and separator != "," and _DECIMAL_POINT_ASSUMED_MESSAGE not in context.change_log:
                context.log_change(_DECIMAL_POINT_ASSUMED_MESSAGE)
        elif is_decimal is False and match_texts(numbers.texts, "[-+]?[0-9]{4}.*").any():
            # the column writes 1250 ungrouped
            is_decimal = None if (mark, "thousands") not in numbers.mark_evidence else False
        if is_decimal is None:
            example = numbers.texts[numbers.ambiguous_masks[mark]].iloc[0]
            decimal_text = example.replace(mark, ".").rstrip("0").rstrip(".")
            integer_text = example.replace(mark, "")
            raise AmbiguousFormatError(
                f'"{column_parser.name}" holds {example}, and nothing in the file settles the decimal mark.',
                "decimal",
                {f"{example} is {decimal_text}": mark, f"{example} is {integer_text}": get_other_mark(mark)},
            )
        decimal_marks += mark * is_decimal
    return decimal_marks


def _record_used_marks(used_marks: MarkEvidence, context: ReadContext) -> None:
    """Store the decimal and thousands marks in `context`, and log thousands marks and mixed decimal marks."""
    decimal_marks = [mark for mark in NUMBER_MARKS if (mark, "decimal") in used_marks]
    thousands_marks = [mark for mark in NUMBER_MARKS if (mark, "thousands") in used_marks]
    if len(decimal_marks) > 1:
        context.log_change("Found both dots and commas as decimal marks, and read both.")
    context.thousands_marks = "".join(thousands_marks)
    for mark in thousands_marks:
        context.log_change(
            f"Read {'dots' if mark == '.' else 'commas'} as thousands marks: 1{mark}250 is 1250."
        )
    if context.options.decimal is None and (decimal_marks or thousands_marks):
        context.update_options(
            decimal=decimal_marks[0] if decimal_marks else get_other_mark(thousands_marks[0])
        )


def _resolve_day_first(
    column_parser: TextColumnParser, file_evidence: set[bool], context: ReadContext
) -> bool:
    """Return whether the column's dates are day first. Raise AmbiguousFormatError if this is undetermined."""
    assert column_parser.dates
    dates = column_parser.dates
    if not dates.is_ambiguous.any():
        return True
    default_day_first = context.format_defaults.detected_options.day_first
    day_first_evidence = (
        dates.day_first_evidence
        or file_evidence
        or (
            {default_day_first}
            if default_day_first is not None
            else {True}
            if dates.is_dot_separated
            else set()
        )
    )
    if len(day_first_evidence) != 1:
        example = column_parser.texts[dates.is_ambiguous].iloc[0]
        problem = (
            "dates both day first and month first"
            if dates.day_first_evidence
            else "dates that can be read two ways"
        )
        raise AmbiguousFormatError(
            f'"{column_parser.name}" holds {problem}, such as {example}.',
            "day_first",
            {"Day first": True, "Month first": False},
        )
    (day_first,) = day_first_evidence
    context.update_options(day_first=day_first)
    return day_first


def _cast_to_int_if_integral(column: pd.Series) -> pd.Series:
    """Return a float `column` as int64 if every value is an integer, whether the file wrote 3 or 3.0."""
    if column.dtype.kind != "f":
        return column
    values = column.to_numpy()
    is_integral = all(
        (chunk == np.rint(chunk)).all() and np.abs(chunk).max() < 2**53 for chunk in (values[:32], values)
    )
    return column.astype(np.int64) if is_integral else column


def _log_extreme_values(name: str, values: FloatArray, context: ReadContext) -> None:
    """Log infinite `values`, and those over `_OUTLIER_RATIO` times the median magnitude."""
    if not (
        np.fmax.reduce(values) >= _MIN_OUTLIER_MAGNITUDE or np.fmin.reduce(values) <= -_MIN_OUTLIER_MAGNITUDE
    ):
        return
    magnitudes = np.abs(values.astype(np.float64))
    if infinite_count := int(np.isinf(magnitudes).sum()):
        context.log_change(f'"{name}": kept {format_count(infinite_count, "infinite value")}.')
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    if len(magnitudes) < 3:
        return
    median_magnitude = np.median(magnitudes[:: len(magnitudes) // 10_000 + 1])
    outliers = magnitudes[
        (magnitudes / _OUTLIER_RATIO > median_magnitude) & (magnitudes >= _MIN_OUTLIER_MAGNITUDE)
    ]
    if len(outliers):
        range_text = " to ".join(
            dict.fromkeys(f"{magnitude:.5g}" for magnitude in (outliers.min(), outliers.max()))
        )
        context.log_change(
            f'"{name}": kept {format_count(len(outliers), "absurd-looking value")} of size {range_text}, '
            f"where {median_magnitude:.3g} is usual."
        )


def _is_clean_categorical(column: pd.Series) -> bool:
    """Return whether `column` needs no conversion: it has a few labels, each in one normalised spelling."""
    texts = pa.array(column.array)
    if not all(text is None or text[:1].isalpha() for text in texts[:_SAMPLE_CELL_COUNT].to_pylist()):
        return False
    distinct_texts = texts.unique().drop_null()[: _MAX_DISTINCT_TEXTS + 1].to_pylist()
    keys = {text.lower() for text in distinct_texts} - {"true", "false"}
    has_few_categories = 0 < len(keys) == len(distinct_texts) <= _MAX_DISTINCT_TEXTS
    return has_few_categories and all(
        text[:1].isalpha() and text == normalize_text(text) and is_label(text) for text in distinct_texts
    )


def _parse_simple_numbers(
    name: str, column: pd.Series, decimal_mark: str | None, context: ReadContext
) -> pd.Series | None:
    """Return `column` as floats, or None if it needs the full parser.

    `decimal_mark` is None if it is unknown.
    """
    fraction_pattern = rf"(?:{re.escape(decimal_mark)}[0-9]*)?" if decimal_mark else ""
    pattern = rf"^-?[0-9]{{1,15}}{fraction_pattern}(?:[eE][-+]?[0-9]{{1,2}})?$"
    texts = pa.array(column.array)
    if not any(re.match(pattern, text or "") for text in texts[:_SAMPLE_CELL_COUNT].to_pylist()):
        return None
    is_number = pc.match_substring_regex(texts, pattern)
    non_numeric_texts = texts.filter(pc.invert(is_number)).unique()
    distinct_texts = [
        normalize_text(text) for text in non_numeric_texts[: _MAX_DISTINCT_TEXTS + 1].to_pylist()
    ]
    if len(distinct_texts) > _MAX_DISTINCT_TEXTS or any(
        not text or is_label(text) or is_number_or_date(text) for text in distinct_texts
    ):
        return None
    numbers = pc.if_else(is_number, texts, None)
    numbers = pc.replace_substring(numbers, ",", ".") if decimal_mark == "," else numbers
    if len(unparsed_indices := np.flatnonzero(~np.asarray(is_number.fill_null(True)))):
        context.log_unparsed_cells(
            name, len(unparsed_indices), "number", dict.fromkeys(distinct_texts), int(unparsed_indices[0])
        )
    return pd.Series(numbers.cast(pa.float64()).to_numpy(zero_copy_only=False), copy=False)
