"""Read a table from a MATLAB file: a matrix, a struct of vectors, or separate vectors of equal length."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sevgui.data.readers.cell_patterns import normalize_text
from sevgui.data.readers.read_context import ReadContext
from sevgui.data.readers.type_inference import RawTable
from sevgui.data.size_limits import check_table_shape
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.progress import ProgressCallback

ColumnsByName = dict[str, Any]
_VECTOR_TABLE_NAME = "(all vectors)"


def read_matlab(path: Path, context: ReadContext, progress: ProgressCallback) -> RawTable:
    """Read the requested table in the MATLAB file at `path`, or the largest one."""
    from scipy.io import (
        loadmat,
        whosmat,  # slow to import and rarely needed
    )

    context.format_name = "MATLAB"
    progress(0.1, "Reading the variables")
    with path.open("rb") as file:
        try:
            shapes = whosmat(file)
        except TypeError as error:  # scipy cannot determine the shape of a class instance
            raise InputError(_NO_MATRIX_MESSAGE) from error
        variable_names = _select_variables(shapes, context)
        file.seek(0)
        loaded = loadmat(file, variable_names=variable_names)
    variables = {name: value for name, value in loaded.items() if not name.startswith("__")}
    tables = _find_tables(variables, "")
    if not tables:
        raise InputError(_NO_MATRIX_MESSAGE)
    name = max(context.select_candidate_sheets(tables), key=lambda name: sum(map(len, tables[name].values())))
    context.record_selected_sheet(name)
    names = []
    columns = []
    for label, values in tables[name].items():
        check_table_shape(len(values), len(tables[name]))
        components = {label: values}
        if values.dtype.kind == "c":
            components = {f"{label} real": values.real, f"{label} imaginary": values.imag}
            context.log_change(f"Parted complex numbers into {format_quoted_list(components)}.")
        for component_name, component in components.items():
            names.append(normalize_text(component_name))
            columns.append(pd.Series(component, dtype="str" if component.dtype.kind == "U" else np.float64))
    return RawTable(pd.DataFrame(dict(enumerate(columns))), names)


_NO_MATRIX_MESSAGE = "it holds no plain matrix. Save a MATLAB table with writetable, as CSV or xlsx."


def _select_variables(shapes: list[tuple[str, tuple[int, ...], str]], context: ReadContext) -> list[str]:
    """Return the names of the variables to load, given each one's (name, shape, class).

    Raise an error for a variable over the size limits, unless it cannot be the requested table.
    """
    variable_names = []
    skipped_names = []
    for name, shape, class_name in shapes:
        if class_name == "sparse":  # such as an admittance matrix
            skipped_names.append(name)
            continue
        try:
            check_table_shape(max(shape, default=0), math.prod(sorted(shape)[:-1]))
            variable_names.append(name)
        except InputError, MemoryError:
            # scipy reports a sparse logical matrix as "logical".
            if class_name != "logical" and len(shape) == 2 and context.options.sheet in (None, name):
                raise
            skipped_names.append(name)
    if skipped_names:
        context.log_change(
            f"Left out the sparse or oversized variables: {format_quoted_list(skipped_names)}."
        )
    return variable_names


def _find_tables(variables: dict[str, Any], prefix: str) -> dict[str, ColumnsByName]:
    """Return every table in `variables` and their nested structs, by its name in the `sheet` option."""
    arrays = {name: value for name, value in variables.items() if type(value) is np.ndarray and value.size}
    vectors = {
        name: vector for name, value in arrays.items() if (vector := _flatten_vector(value)) is not None
    }
    tables: dict[str, ColumnsByName] = {}
    for name, value in arrays.items():
        if value.dtype.names and value.size == 1:
            tables |= _find_tables(
                {field: value.flat[0][field] for field in value.dtype.names}, f"{prefix}{name}."
            )
        elif value.dtype.kind in "fiubc" and value.ndim == 2 and value.shape[1] > 1:
            name_vectors = [
                texts
                for texts in vectors.values()
                if texts.dtype.kind == "U" and len(set(texts)) == len(texts) == value.shape[1]
            ]
            if len(value) == 1 and (
                not name_vectors or sum(len(vector) == value.size for vector in vectors.values()) > 2
            ):
                continue
            numbered_names = [f"{name} {column_index + 1}" for column_index in range(value.shape[1])]
            columns = dict(
                zip(name_vectors[0] if len(name_vectors) == 1 else numbered_names, value.T, strict=True)
            )
            # A vector with one item per matrix row describes the same states, like y next to X.
            companion_vectors = {
                vector_name: vector
                for vector_name, vector in vectors.items()
                if len(vector) == len(value) != value.shape[1]
            }
            tables[prefix + name] = columns | {
                vector_name: vector
                for vector_name, vector in companion_vectors.items()
                if vector_name not in columns and len(vector) > 1
            }
    length_counts = Counter(len(vector) for vector in vectors.values() if vector.dtype.kind != "U")
    if length_counts:
        length = max(length_counts, key=lambda length: length * length_counts[length])
        if length > 1 or not tables:
            tables[prefix[:-1] or _VECTOR_TABLE_NAME] = {
                name: vector for name, vector in vectors.items() if len(vector) == length
            }
    return tables


def _flatten_vector(value: Any) -> Any:
    """Return a numeric or text row or column vector as a 1-D array, or None for any other `value`."""
    if value.size != max(value.shape, default=0):
        return None
    if value.dtype.kind in "fiubcU":
        return value.ravel()
    if value.dtype.kind == "O" and all(
        type(cell) is np.ndarray and cell.dtype.kind == "U" for cell in value.flat
    ):
        return np.array(["".join(cell.flat) for cell in value.flat])
    return None
