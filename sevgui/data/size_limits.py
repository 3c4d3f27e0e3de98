"""Size limits that reject a table before reading it exhausts the memory."""

from sevgui.errors import InputError
from sevgui.memory import require_memory

MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
MAX_BYTES = 4 * 1024**3
_BYTES_PER_CELL = 16  # one float64, plus its copy while the table is assembled


def check_table_shape(row_count: int, column_count: int) -> None:
    """Raise an error if a table of this shape exceeds a size limit or the available memory."""
    sizes = (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
    )
    for size, limit, dimension_name in sizes:
        if size > limit:
            raise InputError(
                f"it has {size:,} {dimension_name}, and the limit is {limit:,}. Save a part of it."
            )
    require_memory(_BYTES_PER_CELL * row_count * column_count)


def check_file_size(byte_count: int) -> None:
    """Raise InputError if `byte_count` exceeds `MAX_BYTES`."""
    if byte_count > MAX_BYTES:
        raise InputError(f"it holds over {MAX_BYTES / 1024**3:g} GB, which is the limit. Save a part of it.")
