"""Atomic file writing, and table output that is safe from spreadsheet formula injection."""

import codecs
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype
from pyarrow import csv

from sevgui.data.columns import format_category, is_temporal
from sevgui.data.readers.cell_patterns import FORMULA_PATTERN
from sevgui.data.study_detection import is_study_file
from sevgui.errors import InputError
from sevgui.progress import ProgressCallback, ignore_progress

TABLE_FORMATS = {".csv": "CSV", ".xlsx": "Excel workbook", ".parquet": "Parquet"}
_XLSX_WRITER_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "nan_inf_to_errors": True,
    "in_memory": True,
}
_MAX_EXACT_SHEET_INTEGER = 10**15 - 1  # Excel keeps 15 significant digits
_MAX_SHEET_ROWS = 1_048_575
_MAX_SHEET_COLUMNS = 16_384
_CELLS_PER_CHUNK = 1_000_000
_MIN_CHUNK_ROWS = 1000


def require_writable(path: str | PathLike[str], is_study: bool = False) -> None:
    """Raise InputError if `path` cannot be written. Call this before long-running work.

    `is_study` says whether a study will be written. Only a study may replace a study, and it may replace
    nothing else. The existing file's content decides, not its suffix.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(f'"{path}" is a folder. Give a file\'s name.')
    if not path.parent.is_dir():
        raise InputError(f'"{path}" can\'t be written: there is no folder "{path.parent}".')
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f'"{path}" can\'t be written: it or its folder is read-only. Choose another place.')
    if path.exists():
        _require_replaceable(path, is_study)


def _require_replaceable(path: Path, is_study: bool) -> None:
    if not path.is_file():
        raise InputError(f'"{path}" is a device or a pipe. Give a file\'s name.')
    try:
        if path.stat().st_size == 0 or is_study_file(path) == is_study:
            return
    except OSError as error:
        raise InputError(
            f'"{path}" exists and can\'t be read: {error.strerror}. Choose another name.'
        ) from None
    existing_content = "is not a sevgui study" if is_study else "is a sevgui study"
    raise InputError(f'"{path.name}" {existing_content}, and would be lost. Choose another name.')


@contextmanager
def write_atomically(path: str | PathLike[str], is_study: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is completely written and synced to disk.

    On failure `path` is unchanged, and an OSError is raised as InputError. For `is_study`, see
    `require_writable`.
    """
    temporary_path = None
    try:
        require_writable(path, is_study)
        target_path = Path(path).resolve()
        temporary_path = target_path.with_name(f".{uuid.uuid4().hex[:12]}.part{target_path.suffix}")
        temporary_path.touch()
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if target_path.exists():
            _require_replaceable(Path(path), is_study)  # it may have been created in the meantime
            shutil.copymode(target_path, temporary_path)
        temporary_path.replace(target_path)
    except OSError as error:
        raise InputError(f'"{path}" can\'t be written: {error.strerror or error}.') from None
    finally:
        if temporary_path:
            with suppress(OSError):
                temporary_path.unlink()


def get_table_suffix(path: str | PathLike[str]) -> str:
    """Return the lower-case suffix of `path`; raise InputError if it is not in TABLE_FORMATS."""
    suffix = Path(path).suffix.lower()
    if suffix not in TABLE_FORMATS:
        raise InputError(f'"{Path(path).name}" must end in one of {", ".join(TABLE_FORMATS)}.')
    return suffix


def write_table(
    table: pd.DataFrame, path: str | PathLike[str], progress: ProgressCallback = ignore_progress
) -> None:
    """Write `table` atomically as CSV, Excel or Parquet, according to the suffix of `path`."""
    suffix = get_table_suffix(path)
    if suffix == ".xlsx" and (len(table) > _MAX_SHEET_ROWS or table.shape[1] > _MAX_SHEET_COLUMNS):
        raise InputError(f'The table is too large for a sheet of "{Path(path).name}". Use .csv or .parquet.')
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            stringify_mixed_columns(table).to_parquet(temporary_path, index=False)
        elif suffix == ".csv":
            _write_csv(table, temporary_path, progress)
        else:
            temporary_path.write_bytes(_build_xlsx(table))


def _build_xlsx(table: pd.DataFrame) -> bytes:
    """Return `table` as the content of a workbook.

    It is built in memory: after a failed write, XlsxWriter leaves its archive open and its temporary files
    behind.
    """
    text_columns = list(table.select_dtypes("datetimetz").columns)  # Excel has no time zones
    for name, column in table.items():
        if column.dtype.kind in "iu" and (column.astype("float64").abs() > _MAX_EXACT_SHEET_INTEGER).any():
            text_columns.append(str(name))
    buffer = io.BytesIO()
    table.astype(dict.fromkeys(text_columns, "str")).to_excel(
        buffer,
        index=False,
        freeze_panes=(1, 1),
        engine="xlsxwriter",
        engine_kwargs={"options": _XLSX_WRITER_OPTIONS},
    )
    return buffer.getvalue()


def _write_csv(table: pd.DataFrame, path: Path, progress: ProgressCallback) -> None:
    # Cast to strings first: pyarrow would write times with nanoseconds and booleans in lower case.
    needs_string_cast = [dtype.kind in "bmM" for dtype in table.dtypes]
    chunk_row_count = max(_MIN_CHUNK_ROWS, _CELLS_PER_CHUNK // max(table.shape[1], 1))
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # Excel needs the BOM to detect UTF-8
        for start in range(0, max(len(table), 1), chunk_row_count):
            progress(start / max(len(table), 1), "Writing the rows")
            chunk = escape_spreadsheet_formulas(table.iloc[start : start + chunk_row_count])
            chunk = chunk.astype(dict.fromkeys(chunk.columns[needs_string_cast], "str"))
            arrow_table = pa.Table.from_pandas(chunk, preserve_index=False, nthreads=1)
            csv.write_csv(arrow_table, file, csv.WriteOptions(include_header=not start))


def stringify_mixed_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with mixed-type columns converted to strings, as Parquet needs one type per column."""
    mixed_columns = [
        name
        for name, dtype in table.dtypes.items()
        if dtype == "object" and infer_dtype(table[name]).startswith(("mixed", "unknown"))
    ]
    table = table.copy(deep=False)
    for name in mixed_columns:
        table[name] = table[name].map(format_category, na_action="ignore").astype("str")
    return table


def escape_spreadsheet_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with an apostrophe before each text cell or header that a spreadsheet would evaluate."""

    def escape_cells(texts: pd.Series) -> pd.Series:
        texts = texts.astype("str")
        return texts.mask(texts.str.match(FORMULA_PATTERN), "'" + texts)

    escaped_table = table.copy(deep=False)
    for name in table.columns:
        if not is_numeric_dtype(table[name]) and not is_temporal(table[name]):
            escaped_table[name] = escape_cells(table[name])
    return escaped_table.set_axis(list(escape_cells(table.columns.to_series())), axis="columns")
