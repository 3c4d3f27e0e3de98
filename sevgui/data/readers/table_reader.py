"""Read a table from a file or from text. The GUI, the CLI and the Python API all use these entry points."""

import errno
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from sevgui.data.readers.delimited import read_delimited, read_text_file
from sevgui.data.readers.excel import read_workbook
from sevgui.data.readers.file_format import TableFileFormat, unpack_and_detect_format
from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.readers.matlab import read_matlab
from sevgui.data.readers.parquet import read_parquet
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.read_options import (
    AUTO_DETECT_OPTIONS,
    SEPARATOR_NAMES,
    AmbiguousFormatError,
    ReadOptions,
    UnreadableFileError,
)
from sevgui.data.readers.text_encoding import Utf8File
from sevgui.data.readers.type_inference import RawTable, infer_column_types
from sevgui.errors import InputError
from sevgui.formatting import format_table_size
from sevgui.progress import Cancelled, ProgressCallback, ignore_progress

PASTED_TABLE_NAME = "Pasted table"
_READERS: dict[TableFileFormat, Callable[[Path, ReadContext, ProgressCallback], RawTable]] = {
    "workbook": read_workbook,
    "parquet": read_parquet,
    "matlab": read_matlab,
}


@dataclass(frozen=True, eq=False)
class ReadResult:
    """A table with the options that were used to read it and the log of changes made to it."""

    table: pd.DataFrame
    detected_options: ReadOptions
    """The options used, whether requested or detected. Those that did not apply are None."""
    summary: str
    change_log: tuple[str, ...]
    """One message for each drop, conversion to missing values, merge or extreme value."""
    sheets: tuple[str, ...] = ()
    """The valid values of the `sheet` option."""
    thousands_marks: str = ""


def read_table(path: str | PathLike[str], **keywords: Any) -> pd.DataFrame:
    """Read the table in a text file, workbook, Parquet or MATLAB file, which may be compressed.

    Args:
        path: The file to read. Its format is detected from its content.
        **keywords: Fields of `ReadOptions`, such as `sheet` or `decimal`, that override detection.

    Returns:
        The table, with one row per state.

    Raises:
        InputError: If the file is unreadable or ambiguous, or a keyword is invalid.

    Example:
        >>> table = sevgui.read_table("states.csv", decimal=",")
    """
    return read_file(path, ReadOptions.from_keywords(keywords)).table


def read_file(
    path: str | PathLike[str],
    options: ReadOptions = AUTO_DETECT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
    format_defaults: FormatDefaults | None = None,
) -> ReadResult:
    """Read the table at `path`. Pass the study's `format_defaults` when reading states to predict."""
    return _read_with_defaults(
        format_defaults, options, partial(_read_file, Path(path).expanduser(), progress)
    )


def read_text(
    text: str,
    options: ReadOptions = AUTO_DETECT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
    format_defaults: FormatDefaults | None = None,
) -> ReadResult:
    """Read the table in `text`, such as cells copied from a spreadsheet."""
    return _read_with_defaults(format_defaults, options, partial(_read_text, text, progress))


def _read_with_defaults(
    format_defaults: FormatDefaults | None,
    options: ReadOptions,
    read_source: Callable[[ReadContext], ReadResult],
) -> ReadResult:
    """Call `read_source` with each candidate header layout until the column names match the study's.

    One or two rows may be too few to detect the header. If no layout matches, use `options` unchanged.
    """
    if format_defaults is None:
        return read_source(ReadContext(options))
    for candidate_options in (options, *format_defaults.list_candidate_options(options)):
        with suppress(InputError):
            if format_defaults.matches_most_columns(
                (result := read_source(ReadContext(candidate_options, format_defaults))).table.columns
            ):
                return result
    return read_source(ReadContext(options, format_defaults))


def _read_file(path: Path, progress: ProgressCallback, context: ReadContext) -> ReadResult:
    with (
        _translate_errors(path.name or str(path), context),
        TemporaryDirectory(prefix="sevgui-") as temp_directory,
    ):
        if not path.exists():
            raise InputError(f"there is no such file in {path.absolute().parent}.")
        if not path.is_file():
            raise InputError("it is a folder or a device, not a file.")
        progress(0.0, f"Opening {path.name}")
        unpacked_path, file_format = unpack_and_detect_format(
            path.absolute(), Path(temp_directory), context, progress
        )
        if file_format == "text":
            raw_table = read_text_file(unpacked_path, Path(temp_directory), context, progress)
        else:
            raw_table = _READERS[file_format](unpacked_path, context, progress)
        return _build_result(raw_table, context, progress)


def _read_text(text: str, progress: ProgressCallback, context: ReadContext) -> ReadResult:
    with (
        _translate_errors(PASTED_TABLE_NAME, context),
        TemporaryDirectory(prefix="sevgui-") as temp_directory,
    ):
        raw_table = read_delimited(Utf8File.from_chunks([text], Path(temp_directory)), context, progress)
        return _build_result(raw_table, context, progress)


@contextmanager
def _translate_errors(source_name: str, context: ReadContext) -> Iterator[None]:
    """Convert library exceptions to InputError, and prefix every message with `source_name`."""
    try:
        yield
    except Cancelled:
        raise
    except InputError as error:
        named_error = UnreadableFileError(f"{source_name}: {error}")
        if isinstance(error, AmbiguousFormatError):
            named_error = AmbiguousFormatError(
                f"{source_name}: {error.question}", error.option, error.choices
            )
        named_error.sheets = context.sheets
        named_error.first_lines = context.first_lines
        raise named_error from error.__cause__
    except PermissionError as error:
        raise InputError(
            f"{source_name}: it may not be read. Check its rights, or close it in other programs."
        ) from error
    except (BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{source_name}: it is damaged or cut short. Save or copy it again.") from error
    except Exception as error:  # a corrupt file can raise any library's exception types
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            raise InputError(
                f"{source_name}: it is too large for the free memory. Save a part of it."
            ) from error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG):
            raise InputError(
                f"{source_name}: its temporary copy can't be written to {gettempdir()}: {error.strerror}."
            ) from error
        raise InputError(f"{source_name}: it is damaged, or not a table ({error}).") from error


def _build_result(raw_table: RawTable, context: ReadContext, progress: ProgressCallback) -> ReadResult:
    table = infer_column_types(raw_table, context, progress)
    summary = _format_summary(table, context)
    change_log = context.full_change_log
    return ReadResult(table, context.options, summary, change_log, context.sheets, context.thousands_marks)


def _format_summary(table: pd.DataFrame, context: ReadContext) -> str:
    """Return a one-line description of the size of `table` and the detected format."""
    options = context.options
    parts = [context.format_name]
    if options.sheet and context.sheets:
        parts.append(
            f'"{options.sheet}"' + (f" (one of {len(context.sheets)})" if context.sheets[1:] else "")
        )
    if context.format_name == "Text":
        if options.separator and table.shape[1] > 1:
            parts.append(f"separated by {SEPARATOR_NAMES.get(options.separator, options.separator)}")
        if options.encoding not in (None, "utf-8"):
            parts.append(str(options.encoding))
    if options.decimal:
        parts.append("decimal point" if options.decimal == "." else "decimal comma")
    if options.header_rows not in (None, 1):
        parts.append(f"{options.header_rows} header rows" if options.header_rows else "no header")
    if options.day_first is not None:
        parts.append("dates day first" if options.day_first else "dates month first")
    return f"{format_table_size(table.shape)}. {', '.join(parts)}."
