"""Read a table from a Parquet file."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sevgui.data.readers.cell_patterns import normalize_text
from sevgui.data.readers.format_defaults import ColumnUsage
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.type_inference import RawTable
from sevgui.data.size_limits import check_file_size, check_table_shape
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.progress import ProgressCallback

_UNNAMED_INDEX_PREFIX = "__index_level_"
_MAX_EXACT_INTEGER = 2**53  # in float64


def read_parquet(path: Path, context: ReadContext, progress: ProgressCallback) -> RawTable:
    context.format_name = "Parquet"
    with path.open("rb") as stream, pq.ParquetFile(stream) as file:
        metadata = file.metadata
        check_table_shape(metadata.num_rows, metadata.num_columns)
        check_file_size(
            sum(
                metadata.row_group(group_index).total_byte_size
                for group_index in range(metadata.num_row_groups)
            )
            // 2
        )
        progress(0.1, "Reading the rows")
        table = _restore_range_index(file.read())
    names: list[str] = []
    columns = []
    nested_names = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        progress(0.3 + 0.3 * len(names) / table.num_columns, "Reading the rows")
        if pa.types.is_nested(column.type):
            nested_names.append(name)
        elif _is_row_numbering(name, column, context):
            context.log_change("Left out the table's index of integers, which has no name.")
        else:
            names.append("" if name.startswith(_UNNAMED_INDEX_PREFIX) else normalize_text(name))
            columns.append(_convert_to_series(name, column, context))
    if nested_names:
        context.log_change(
            f"Left out the columns that hold lists or records: {format_quoted_list(nested_names)}."
        )
    if not columns:
        raise InputError("it has no column of numbers or text.")
    return RawTable(pd.DataFrame(dict(enumerate(columns)), copy=False), names, has_explicit_dtypes=True)


def _restore_range_index(table: pa.Table) -> pa.Table:
    """Return `table` with its pandas index as a first column, if that is a range other than the default.

    pandas stores evenly spaced integers, such as the states 1 to 500, in the metadata only.
    """
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if not isinstance(index, dict):
            continue
        labels = range(index["start"], index["stop"], index["step"])
        name = f"{_UNNAMED_INDEX_PREFIX}0__" if index["name"] is None else str(index["name"])
        is_default = index["name"] is None and labels == range(table.num_rows)
        if not is_default and len(labels) == table.num_rows and name not in table.column_names:
            table = table.add_column(0, name, pa.array(labels, pa.int64()))
    return table


def _is_row_numbering(name: str, column: pa.ChunkedArray, context: ReadContext) -> bool:
    """Return whether `column` is the unnamed index of a filtered table, which must not become an attribute.

    In a file of states to predict it is kept, since it may be all that identifies them.
    """
    return (
        name.startswith(_UNNAMED_INDEX_PREFIX)
        and pa.types.is_integer(column.type)
        and context.format_defaults.get_column_usage(name) is ColumnUsage.VALUE
    )


def _convert_to_series(name: str, column: pa.ChunkedArray, context: ReadContext) -> pd.Series:
    """Convert an Arrow `column` to pandas, with decimals as float64 and zoned timestamps as naive UTC."""
    arrow_type = column.type
    if pa.types.is_decimal(arrow_type) or pa.types.is_float16(arrow_type) or pa.types.is_null(arrow_type):
        column = column.cast(pa.float64())
    elif (
        pa.types.is_integer(arrow_type)
        and column.null_count
        and (pc.max(column).as_py() or 0) > _MAX_EXACT_INTEGER
    ):
        column = column.cast(pa.string())  # with missing values, pandas would round it to float64
    elif pa.types.is_timestamp(arrow_type) and arrow_type.tz:
        column = column.cast(pa.timestamp(arrow_type.unit))
        if arrow_type.tz != "UTC":
            context.log_change(f'"{name}": changed the times to UTC.')
    values: pd.Series = column.to_pandas(date_as_object=False)
    return values.astype("str") if values.dtype == "object" else values
