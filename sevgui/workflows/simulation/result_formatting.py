"""The text of the cells of contingency rankings and violation tables, for the window and the command."""

from math import isinf
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from sevgui.data.columns import split_unit

_NUMBER_FORMATS = {"pu": "z.3f", "%": "z,.1f", "MW": "z,.1f"}


def format_result(value: Any, header: str) -> str:
    """Return `value` with the decimals that suit the unit in `header`. An infinite number is a collapse."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if isinf(value):
        return "collapse"
    return format(value, _NUMBER_FORMATS.get(split_unit(header)[1], "g"))


def format_result_lines(table: pd.DataFrame) -> list[str]:
    """Return `table` as indented, aligned lines under a header line, without its empty columns."""
    columns = []
    for header, values in table.items():
        texts = [format_result(value, str(header)) for value in values.tolist()]
        if any(texts):
            width = max(map(len, [str(header), *texts]))
            alignment = ">" if is_numeric_dtype(values) else "<"
            columns.append([f"{text:{alignment}{width}}" for text in (header, *texts)])
    return [f"  {'  '.join(cells)}".rstrip() for cells in zip(*columns, strict=True)]
