"""Reading of names, lists and indices unchanged, and of tables beside oversized content."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

from sevgui.data.file_writing import write_table
from sevgui.data.readers.read_options import AmbiguousFormatError, ReadOptions
from sevgui.data.readers.table_reader import read_table, read_text
from sevgui.errors import InputError

TABLE = pd.DataFrame({"P": [0.5, 1.5, 2.5], "Q": [0.25, 0.75, 1.25]})
LONG_IDS = [20240131100000001, 20240131100000002, 20240131100000003]


@pytest.mark.parametrize(
    ("buses", "separator"),
    [
        (["37,38", "12", "39,4"], ","),
        (["12", "12,15", "12,15,21"], ","),
        (["12", "12,15", "12,15,21"], ";"),
        (["12", "13", "12, 15"], ","),
        (["12", "13", "12;15"], ","),
        (["101", "101,102", "99,101,7"], ","),
        (["37,38", "12,15", "4,7"], "\t"),
    ],
)
def test_list_of_buses_stays_text(buses, separator):
    table = TABLE.assign(Buses=buses)
    pd.testing.assert_frame_equal(read_text(table.to_csv(index=False, sep=separator)).table, table)


def test_list_of_buses_in_a_workbook_stays_text(tmp_path):
    table = TABLE.assign(Buses=["37,38", "12,15", "4,7"])
    write_table(table, tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), table)


@pytest.mark.parametrize(
    ("text", "decimal"),
    [('P,Q\n"37,38","0,5"\n', None), ('P,Q\n"37,38",2\n', None), ('P,Q\n"37,38",0.5\n', ",")],
)
def test_quoted_decimal_comma_is_a_number(text, decimal):
    assert read_text(text, ReadOptions(decimal=decimal)).table["P"][0] == 37.38


def test_list_does_not_turn_decimal_points_into_thousands_marks():
    text = 'Buses,V\n"37,38",1.025\n"12,15",1.012\n'
    with pytest.raises(AmbiguousFormatError, match="37,38 is a list"):
        read_text(text)
    assert read_text(text, ReadOptions(decimal=".")).table.iloc[0].tolist() == ["37,38", 1.025]


@pytest.mark.parametrize("separator", [", ", " , ", ",  ", "; "])
@pytest.mark.parametrize("last_value", ["50.5", "50"])
def test_spaces_around_the_separator_keep_the_header(separator, last_value):
    names = ["sending bus", "receiving bus", "lost margin"]
    rows = [names, *([str(bus), str(bus + 1), last_value] for bus in range(1, 30))]
    table = read_text("\n".join(map(separator.join, rows))).table
    assert list(table) == names
    assert table.iloc[0].tolist() == [1, 2, float(last_value)]


@pytest.mark.parametrize("labels", [pd.RangeIndex(101, 104), pd.RangeIndex(3), [7, 2, 4], ["a", "b", "c"]])
def test_named_parquet_index_is_a_column(tmp_path, labels):
    TABLE.set_axis(labels).rename_axis("State").to_parquet(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet")["State"]) == list(labels)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("ids", [LONG_IDS, [*LONG_IDS[:2], None]])
def test_long_ids_stay_distinct(tmp_path, suffix, ids):
    write_table(TABLE.assign(State=pd.array(ids, "Int64")), tmp_path / f"t{suffix}")
    assert list(map(int, read_table(tmp_path / f"t{suffix}")["State"].dropna())) == list(filter(None, ids))


def test_escaped_formulas_are_read_back(tmp_path):
    table = TABLE.assign(
        **{"-dQ/dV": [1, 2, 3], "=State": ["=A1", "+5% load", "@"], "Tap": ["-a", "-ab", "x"]}
    )
    write_table(table, tmp_path / "t.csv")
    assert "'=A1" in (tmp_path / "t.csv").read_text("utf-8")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table)


def write_workbook(path, sheet_name, distant_value):
    """Write TABLE after a sheet of notes, with a formatted `distant_value` far out on `sheet_name`."""
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Winter")
        sheet = workbook.add_worksheet("States")
        for row_index, row in enumerate([list(TABLE), *TABLE.to_numpy().tolist()]):
            sheet.write_row(row_index, 0, row)
        cell_format = workbook.add_format({"bold": True})
        workbook.get_worksheet_by_name(sheet_name).write(20_000, 16_383, distant_value, cell_format)
        workbook.get_worksheet_by_name(sheet_name).write(40_000, 0, distant_value, cell_format)


@pytest.mark.parametrize(("sheet_name", "distant_value"), [("Notes", None), ("States", None), ("Notes", "x")])
def test_distant_cell_does_not_reject_the_workbook(tmp_path, sheet_name, distant_value):
    write_workbook(tmp_path / "t.xlsx", sheet_name, distant_value)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), TABLE)


def test_distant_value_beside_the_table_is_named(tmp_path):
    write_workbook(tmp_path / "t.xlsx", "States", "x")
    with pytest.raises(InputError, match='"States" span 40,001 rows and 16,384 columns'):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("dtype", [float, complex, bool])
def test_sparse_matrix_does_not_reject_the_matlab_file(tmp_path, dtype):
    admittances = scipy.sparse.eye_array(70_000, dtype=dtype, format="csc")
    scipy.io.savemat(tmp_path / "t.mat", {"Ybus": admittances, "X": TABLE.to_numpy()})
    np.testing.assert_array_equal(read_table(tmp_path / "t.mat"), TABLE)
