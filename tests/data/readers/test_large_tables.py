"""Non-numeric cells and padding in wide and long text files."""

import numpy as np
import pytest

from sevgui.data.readers.table_reader import read_text


@pytest.mark.parametrize("decimal_separator", ".,")
def test_text_cell_in_every_column_of_wide_table_becomes_missing(rng, decimal_separator):
    values = rng.normal(0, 20, (40, 600)).round(2)
    cells = np.char.replace(values.astype(str), ".", decimal_separator).astype(object)
    invalid_indices = np.arange(600) % 38 + 1, np.arange(600)
    cells[invalid_indices] = "Bad Input"
    values[invalid_indices] = np.nan
    read_result = read_text(
        "\n".join(map(";".join, [[f"P{column_index}" for column_index in range(600)], *cells]))
    )
    np.testing.assert_array_equal(read_result.table, values)
    assert (
        read_result.change_log[0]
        == '"P0": 1 cell with no number read as missing ("Bad Input"), first in row 2.'
    )
    assert len(read_result.change_log) == 31
    assert "570 such cells in 570 more columns" in read_result.change_log[-1]


def test_padding_in_late_rows_is_stripped():
    table = read_text("P,Line\n" + "1.5,in\n" * 3000 + " 2.5, out\n ,in\n").table
    assert table["P"].iloc[-2] == 2.5
    assert table["P"].isna().sum() == 1
    assert set(table["Line"]) == {"in", "out"}


def test_text_cells_in_late_rows_become_missing():
    lines = [",".join(["1.5"] * 256)] * 5000  # pandas types 2,048 such rows at a time
    lines[4500] = ",".join(["ND"] * 256)
    read_result = read_text("\n".join([",".join(f"P{column_index}" for column_index in range(256)), *lines]))
    assert read_result.table.iloc[4500].isna().all()
    assert (read_result.table.sum() == 1.5 * 4999).all()
    assert "first in row 4,501" in read_result.change_log[0]
