"""Detection of the separator, header and data rows in a text file."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevgui.data.readers.read_options import ReadOptions
from sevgui.data.readers.table_reader import read_text
from sevgui.errors import InputError

HEADER = "Unit,V [pu],P [MW]\n"
ROWS = "G1,0.975,120.5\nG2,1.02,-30\nG3,1.001,1250\nG4,0.99,7.25\n"
EXPECTED_TABLE = pd.DataFrame(
    {
        "Unit": ["G1", "G2", "G3", "G4"],
        "V [pu]": [0.975, 1.02, 1.001, 0.99],
        "P [MW]": [120.5, -30, 1250, 7.25],
    }
)
CSV_TEXT = HEADER + ROWS
GERMAN_TEXT = CSV_TEXT.replace(",", ";").replace(".", ",")
FIXED_WIDTH_TEXT = """\
Unit  V [pu]  P [MW]
G1     0.975   120.5
G2      1.02     -30
G3     1.001    1250
G4      0.99    7.25
"""
TEXT_BY_LAYOUT = {
    "clean": CSV_TEXT,
    "no last line end": CSV_TEXT.rstrip(),
    "old Mac line ends": ("Title\n\n" + CSV_TEXT).replace("\n", "\r"),
    "German": GERMAN_TEXT,
    "German under titles with commas": "Study 4, winter, peak\nBy Ann, Bo, Cy\n" + GERMAN_TEXT,
    "bars": CSV_TEXT.replace(",", "|"),
    "Markdown": "| Unit | V [pu] | P [MW] |\n|---|---|---|\n"
    + "".join(f"| {row.replace(',', ' | ')} |\n" for row in ROWS.split()),
    "fenced": "```csv\n" + CSV_TEXT + "```\n",
    "aligned": FIXED_WIDTH_TEXT,
    "aligned, decimal commas": FIXED_WIDTH_TEXT.replace(".", ","),
    "aligned report": "LOAD FLOW RESULTS FOR CASE 12\n\n"
    + FIXED_WIDTH_TEXT.replace("]\n", "]\n----  ------  ------\n")
    + "\nEnd of report\n",
    "single spaces": CSV_TEXT.replace(",", " "),
    "header as a comment": "# " + CSV_TEXT,
    "aligned, header as a comment": "# " + CSV_TEXT.replace(",", " "),
    "comments": "# made by a script, version 2, on Monday\n# seed: 4\n" + CSV_TEXT,
    "padded title": "Winter peak,,\n,,\n" + CSV_TEXT,
    "title as wide as the table": "Winter peak, final run, by Ann\n\n" + CSV_TEXT,
    "details": "Exported,2024-01-31\nAuthor,Ann\nRuns,12\n\n" + CSV_TEXT,
    "details, no gap": "Author:,Ann\nCase,winter\n" + CSV_TEXT,
    "details ending in a number": "Author,Ann\nRuns,12\n" + CSV_TEXT,
    "long preamble": "".join(f"note {note_number}\n" for note_number in range(120)) + CSV_TEXT,
    "gap under the header": HEADER + "\n" + ROWS,
    "units row": "Unit,V,P\n,pu,MW\n" + ROWS,
    "units in brackets": "Unit,V,P\n[-],[pu],(MW)\n" + ROWS,
    "units row of dashes": HEADER + ",-,-\n" + ROWS,
    "empty column": CSV_TEXT.replace(",", ",,"),
    "separator after rows only": HEADER + ROWS.replace("\n", ",\n"),
    "line of spaces": CSV_TEXT.replace("G3", "   \nG3"),
    "header repeated": CSV_TEXT.replace("G3", HEADER + "G3"),
    "comment between rows": CSV_TEXT.replace("G3", "# second run\nG3"),
    "end-of-file mark": CSV_TEXT + "\x1a",
    "names in single quotes": CSV_TEXT.replace("G1", "'G1  '").replace("G2", '="G2"'),
    "total": CSV_TEXT + "Total,3.986,1347.75\n",
    "statistics": CSV_TEXT + "\nMean,0.9965,336.9\nMax,1.02,1250\n",
    "notes": CSV_TEXT + "\nSource: the control room\nChecked\n",
    "note with commas": CSV_TEXT + "These figures are provisional, may change, and bind nobody, ever.\n",
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CSV_TEXT.splitlines()),
}


@pytest.mark.parametrize("layout_name", TEXT_BY_LAYOUT)
def test_all_layouts_give_the_same_table(layout_name):
    pd.testing.assert_frame_equal(read_text(TEXT_BY_LAYOUT[layout_name]).table, EXPECTED_TABLE)


@pytest.mark.parametrize(
    "layout_name, expected_message",
    [
        ("padded title", "Winter peak"),
        ("total", "Total"),
        ("line of spaces", "1 empty row"),
        ("header repeated", "repeated"),
    ],
)
def test_skipped_content_is_logged(layout_name, expected_message):
    assert expected_message in " ".join(read_text(TEXT_BY_LAYOUT[layout_name]).change_log)


def test_clean_file_has_empty_change_log():
    read_result = read_text(CSV_TEXT)
    assert read_result.change_log == ()
    assert read_result.summary == "4 rows, 3 columns. Text, separated by commas, decimal point."


@pytest.mark.parametrize("layout_name", TEXT_BY_LAYOUT)
def test_detected_options_reproduce_the_table(layout_name):
    pd.testing.assert_frame_equal(
        read_text(TEXT_BY_LAYOUT[layout_name], read_text(TEXT_BY_LAYOUT[layout_name]).detected_options).table,
        EXPECTED_TABLE,
    )


@pytest.mark.parametrize(
    "text, expected_columns, expected_row_count",
    [
        ("1.5,2.5\n3.5,4.5\n", ["Column 1", "Column 2"], 2),
        ("G1,in,2.5\nG2,out,4.5\n", ["Column 1", "Column 2", "Column 3"], 2),
        ("1,2,3\n4,5,6\n7,8,9\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("1.5,,\n3.5,4.5,1\n3.5,4.5,2\n", ["Column 1", "Column 2", "Column 3"], 3),
        ("101,102,205\n1.01,0.99,1.02\n1.03,0.98,1.0\n", ["101", "102", "205"], 2),
        (",0,1\n0,5,6\n1,7,8\n", ["Column 1", "0", "1"], 2),
        ("time,4,7,9\n0,1.01,0.99,1.02\n1,1.03,0.98,1.0\n", ["time", "4", "7", "9"], 2),
        ("P,P ,P (2)\n1,2,3\n", ["P", "P (3)", "P (2)"], 1),
        ("G1,G1,G2,G2\nP,Q,P,Q\n1,2,3,4\n", ["G1 P", "G1 Q", "G2 P", "G2 Q"], 1),
        ("G1,G1,G2,G2\nV,A,V,A\n1,2,3,4\n", ["G1 V", "G1 A", "G2 V", "G2 A"], 1),
        (
            ",G1,,G2,\nt,P,Q,P,Q\ns,MW,Mvar,MW,Mvar\n0,1,2,3,4\n",
            ["t [s]", "G1 P [MW]", "G1 Q [Mvar]", "G2 P [MW]", "G2 Q [Mvar]"],
            1,
        ),
        ("U,I\nV,A\n230,5\n", ["U [V]", "I [A]"], 1),
        ("id,P,Q\nS1,Bad Input,Bad Input\nS2,1,2\nS3,3,4\n", ["id", "P", "Q"], 3),
        ("id,P,Q\nS1,xx,xx\nS2,1.5,2.5\nS3,3,4\n", ["id", "P", "Q"], 3),
        ("id,P,Q\nS1,,\nS2,1,2\nS3,3,4\nS4,,\n", ["id", "P", "Q"], 4),
        ("id,P,Q,R\nS1,-,-,-\nS2,1,2,3\nS3,3,4,5\n", ["id", "P", "Q", "R"], 3),
        ("id,P,Q\nS1,lost,stuck\nS2,1.5,2.5\nS3,3,4\n", ["id", "P", "Q"], 3),
        ("id,P,Q,R\nS1,1,2,3\nS2,3,4,5\n\nS3,1,,\n", ["id", "P", "Q", "R"], 3),
        ("id,P\nA,1\n\nid,P\nB,2\nC,3\nD,4\n", ["id", "P"], 4),
        ("Time;0.5;1.5\n1;2;3\n2;4;5\n", ["Time", "0.5", "1.5"], 2),
        ("Load,P\nLow,1\nMid,2\nMax,3\n", ["Load", "P"], 3),
        ("a,b\nin,out\nout,in\n", ["a", "b"], 2),
        ("a,b,c,d,e\n1,,,,\n2,,,,\n", ["a", "b", "c", "d", "e"], 2),
        ('"P","Q"\n"a",1.5,2.5\n"b",3.5,4.5\n"c",5.5,6.5\n', ["Column 1", "P", "Q"], 3),
        ("Q reserve\n1,5\n2,5\n", ["Q reserve"], 2),
        ("Line 5-8\nout\n", ["Line 5-8"], 1),
        ("Line 5-8\nout of service\nin service\n", ["Line 5-8"], 2),
        ("Winter study\nP\n1\n2\n", ["P"], 2),
        ("Bus name,Status\nBus 3,in\nBus 4,out\n", ["Bus name", "Status"], 2),
        ("When\n2024-01-31 10:00\n2024-01-31 11:00\n", ["When"], 2),
        ('"P\n[MW]",Q\n1,2\n', ["P [MW]", "Q"], 1),
    ],
)
def test_column_names_and_row_count_are_detected(text, expected_columns, expected_row_count):
    table = read_text(text).table
    assert (list(table), len(table)) == (expected_columns, expected_row_count)


def test_single_pasted_state_is_read():
    table = read_text("Line 5-8\tV [pu]\tP [MW]\r\nout\t1.012\t250\r\n").table
    assert table.to_dict("records") == [{"Line 5-8": "out", "V [pu]": 1.012, "P [MW]": 250}]


def test_fixed_width_cells_may_be_empty_or_contain_spaces():
    table = read_text(
        "Bus name     V pu    P MW\n"
        "NORTH 1      1.01      20\n"
        "EAST         0.99        \n"
        "FAR WEST 2            300\n"
    ).table
    assert list(table["Bus name"]) == ["NORTH 1", "EAST", "FAR WEST 2"]
    assert table["V pu"].isna().tolist() == [False, False, True]
    assert table["P MW"][2] == 300


@pytest.mark.parametrize(
    "text, line_number",
    [
        ("a,b\n" + "1,2\n" * 900 + "1,2,3\n1,2\n", 902),
        ("a,b\n1,2,3\n1,2\n1,2\n", 2),
        ("a,b\n1,2\n1,2\n1,2,3\n", 4),
        ('Title\n\na,b\n"x\ny",2\nz,2,3\nw,4\nv,5\n', 6),
        ("a,b,\n1,2,\n1,5,2,\n3,4,\n", 3),
        ("a,b\n1,5,2,5\n3,5,4,5\n", 2),
        ("a b c\n1 2 3\n1 2\n4 5 6\n7 8 9\n", 3),
        ('a,b\n1,2\n"3,4\n5,6\n', 3),
    ],
)
def test_malformed_row_error_gives_line_number(text, line_number):
    with pytest.raises(InputError, match=f"line {line_number} "):
        read_text(text)


def test_short_row_is_logged():
    assert "first on line 3" in read_text("a,b,c\n1,2,3\n1,2\n4,5,\n").change_log[0]


def test_detected_options_can_be_overridden():
    options = ReadOptions(separator=":", skip_rows=1, header_rows=0, footer_rows=1)
    assert read_text("x:y\n1:2\n3:4\n5:6\n", options).table.to_numpy().tolist() == [[1, 2], [3, 4]]
    assert len(read_text(TEXT_BY_LAYOUT["total"], ReadOptions(footer_rows=0)).table) == 5


@given(st.text(alphabet='ab1,;.\t \n\r"-#%', max_size=40))
def test_random_text_gives_a_table_or_a_specific_input_error(text):
    try:
        table = read_text(text).table
    except InputError as error:
        assert "damaged" not in str(error)
    else:
        assert len(table)
        assert table.columns.is_unique
        assert isinstance(table.index, pd.RangeIndex)


def test_span_markers_in_header_define_one_column():
    lines = [
        "BUS# X-- NAME --X BASKV  V(PU)",
        " 151 NUC PLANT 1  500.0 1.0119",
        " 152 MID500       500.0 0.9471",
        "3008 CAT DOG EAST 230.0 0.9586",
    ]
    table = read_text("\n".join(lines)).table
    assert list(table) == ["BUS#", "NAME", "BASKV", "V(PU)"]
    assert table["NAME"].tolist() == ["NUC PLANT 1", "MID500", "CAT DOG EAST"]
    assert table["V(PU)"].tolist() == [1.0119, 0.9471, 0.9586]


def test_index_name_on_a_separate_header_row_is_used():
    columns = pd.MultiIndex.from_product([["bus"], ["vm", "va"]])
    source_table = pd.DataFrame([[1.01, -2.5], [0.98, -3.5], [1.03, 0.5]], columns=columns).rename_axis(
        "step"
    )
    table = read_text(source_table.to_csv()).table
    assert list(table) == ["step", "bus vm", "bus va"]
    assert len(table) == 3
