"""Reading of every supported file format, detected from its content."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from dataclasses import asdict
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy.io import savemat

from sevgui.data import size_limits
from sevgui.data.readers.read_options import ReadOptions
from sevgui.data.readers.table_reader import read_file, read_table
from sevgui.errors import InputError
from sevgui.progress import Cancelled

EXPECTED_TABLE = pd.DataFrame({"Region": ["Süd", "NA", "Nord"], "V": [0.975, 1.02, 1.001], "n": [1, 2, 3]})
CSV_TEXT = EXPECTED_TABLE.to_csv(index=False)
ROWS = [list(EXPECTED_TABLE), *EXPECTED_TABLE.to_numpy().tolist()]


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_xlsx(sheets, origin=(0, 0)):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(origin[0] + row_index, origin[1], row)
    return buffer.getvalue()


def make_ods(rows):
    def format_cell(value):
        value_type = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={value_type}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    content = (
        f'<office:document-content><table:table table:name="A">{body}</table:table></office:document-content>'
    )
    mime_type = "application/vnd.oasis.opendocument.spreadsheet"
    return make_zip({"mimetype": mime_type, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def make_mat(variables):
    buffer = io.BytesIO()
    savemat(buffer, variables)
    return buffer.getvalue()


@pytest.fixture
def file_writer(tmp_path):
    def write_file(content):
        (tmp_path / "states.gz").write_bytes(content)  # the extension must not matter
        return tmp_path / "states.gz"

    return write_file


MAT_VARIABLES = {
    name: column.to_numpy(dtype=object if name == "Region" else float)
    for name, column in EXPECTED_TABLE.items()
}
CONTENT_BY_FORMAT = {
    "utf-8": CSV_TEXT.encode(),
    "utf-8 with a mark": CSV_TEXT.encode("utf-8-sig"),
    "utf-16": CSV_TEXT.encode("utf-16"),
    "cp1252": CSV_TEXT.encode("cp1252"),
    "gzip": gzip.compress(CSV_TEXT.encode()),
    "bz2": bz2.compress(CSV_TEXT.encode()),
    "xz": lzma.compress(CSV_TEXT.encode()),
    "zip": make_zip({"read me.txt": "Hello", "__MACOSX/._a.csv": "x" * 500, "a.csv": CSV_TEXT}),
    "xlsx": make_xlsx({"A": ROWS}),
    "xlsx in a zip": make_zip({"a.xlsx": make_xlsx({"A": ROWS})}),
    "xlsx with a cover": make_xlsx({"Empty": [], "Cover": [["Study", 2024]], "A": ROWS}),
    "xlsx, off the corner": make_xlsx({"A": [["Winter"], [], *ROWS, [], ["Total", 2.996, 6]]}, (2, 1)),
    "xls": Path(__file__).with_name("states.xls").read_bytes(),  # ROWS in Excel 97 format
    "ods": make_ods(ROWS),
    "parquet": EXPECTED_TABLE.to_parquet(),
    "parquet, filtered": EXPECTED_TABLE.set_axis([7, 2, 4]).to_parquet(),
    "mat, vectors": make_mat(MAT_VARIABLES),
    "mat, struct": make_mat({"results": MAT_VARIABLES, "base": 100}),
}


@pytest.mark.parametrize("format_name", CONTENT_BY_FORMAT)
def test_all_formats_give_the_same_table(file_writer, format_name):
    pd.testing.assert_frame_equal(read_table(file_writer(CONTENT_BY_FORMAT[format_name])), EXPECTED_TABLE)


def test_encoding_can_be_specified(file_writer):
    path = file_writer("Шина,P\nСевер,1\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251")["Шина"][0] == "Север"
    with pytest.raises(InputError, match="not utf-8"):
        read_table(path, encoding="utf-8")


def test_sheet_can_be_selected(file_writer):
    path = file_writer(make_xlsx({"Winter": ROWS, "Summer": ROWS[:2]}))
    read_result = read_file(path)
    assert read_result.sheets == ("Winter", "Summer")
    assert '"Summer"' in read_result.change_log[0]
    assert len(read_table(path, sheet="Summer")) == 1
    with pytest.raises(InputError, match='Did you mean "Summer"'):
        read_table(path, sheet="Sumer")


def test_skip_rows_counts_worksheet_rows(file_writer):
    assert read_file(file_writer(CONTENT_BY_FORMAT["xlsx, off the corner"])).detected_options.skip_rows == 4


def test_mixed_type_workbook_cells_are_parsed(file_writer):
    day = datetime(2024, 2, 1)
    rows = [
        ["P", "when", "circuit", 101],
        [1.234, day, 1, 0.5],
        ["2,5", "-", "1A", 0.6],
        ["n/a", day, 2, 0.7],
    ]
    table = read_table(file_writer(make_xlsx({"A": rows})))
    np.testing.assert_array_equal(table["P"], [1.234, 2.5, np.nan])
    assert table["when"][0] == day
    assert list(table["circuit"]) == ["1", "1A", "2"]
    assert "101" in table


def test_parquet_types_are_converted_to_basic_dtypes(file_writer):
    table = pd.DataFrame(
        {
            "n": pd.array([1, None], dtype="Int64"),
            "d": [Decimal("1.5"), None],
            "t": pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"),
            "lists": [[1], [2]],
        },
        index=pd.Index(["a", "b"], name="State"),
    )
    read_result = read_file(file_writer(table.to_parquet()))
    assert {name: dtype.kind for name, dtype in read_result.table.dtypes.items()} == {
        "n": "f",
        "d": "f",
        "t": "M",
        "State": "O",
    }
    assert "lists" in " ".join(read_result.change_log)


def test_matlab_matrix_can_be_selected(file_writer):
    names = np.array(["P", "Q"], dtype=object)
    path = file_writer(
        make_mat({"X": np.arange(10.0).reshape(5, 2), "y": np.ones((5, 1)), "names": names, "Z": np.eye(3)})
    )
    assert list(read_table(path)) == ["P", "Q", "y"]
    assert list(read_table(path, sheet="Z")) == ["Z 1", "Z 2", "Z 3"]


@pytest.mark.parametrize(
    "content, expected_message",
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"%PDF-1.7", "PDF"),
        (b'{"a": [1, 2]}', "JSON"),
        (b"<html><table></table></html>", "web page"),
        (
            b"Dear Ann, here are the files you asked for.\nI hope that they are of some use.\n",
            "lines of text",
        ),
        (bytes(range(256)) * 4, "not a table"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (make_mat({"note": "hello"}), "no plain matrix"),
        (make_xlsx({"A": []}), "empty"),
        *[
            (CONTENT_BY_FORMAT[format_name][: len(CONTENT_BY_FORMAT[format_name]) * 2 // 3], "damaged")
            for format_name in ("gzip", "bz2", "zip", "xlsx", "xls", "parquet", "mat, struct")
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_non_table_content_is_rejected_with_file_name_and_cause(file_writer, content, expected_message):
    with pytest.raises(InputError, match=rf"states\.gz: .*{expected_message}"):
        read_table(file_writer(content))


def test_missing_file_and_directory_are_rejected(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("format_name", ["utf-8", "xlsx", "parquet", "mat, struct"])
def test_too_many_columns_are_rejected(file_writer, monkeypatch, format_name):
    monkeypatch.setattr(size_limits, "MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="limit is 2"):
        read_table(file_writer(CONTENT_BY_FORMAT[format_name]))


def test_oversized_decompressed_content_is_rejected(file_writer, monkeypatch):
    monkeypatch.setattr(size_limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="limit"):
        read_table(file_writer(gzip.compress(b"1,2\n" * 10_000)))


@pytest.mark.parametrize("format_name", ["cp1252", "gzip", "xlsx", "parquet"])
def test_read_can_be_cancelled_at_every_progress_call(file_writer, format_name):
    path = file_writer(CONTENT_BY_FORMAT[format_name])
    fractions = []
    read_file(path, progress=lambda fraction, message: fractions.append(fraction))
    assert len(fractions) > 2
    assert max(fractions) <= 1
    for call_count in range(len(fractions)):
        remaining_calls = iter(range(call_count))

        def cancel_when_exhausted(fraction, message, remaining_calls=remaining_calls):
            if next(remaining_calls, None) is None:
                raise Cancelled

        with pytest.raises(Cancelled):
            read_file(path, progress=cancel_when_exhausted)


@pytest.mark.parametrize(
    "keywords",
    [
        {"decimal": ";"},
        {"separator": "ab"},
        {"encoding": "hex"},
        {"skip_rows": -1},
        {"header_rows": True},
        {"day_first": "yes"},
        {"sheet": 1},
        {"seperator": ";"},
    ],
)
def test_error_names_the_invalid_option(keywords):
    with pytest.raises(InputError, match=next(iter(keywords)).replace("_", " ")):
        read_table("any.csv", **keywords)


def test_options_round_trip_through_json():
    options = ReadOptions(separator="tab", day_first=False, skip_rows=2)
    assert options.separator == "\t"
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options


@pytest.mark.parametrize("name", ["€", "é", "°C", "±§¤", "Øst", "北京电网", "Ω", "Шина"])
@pytest.mark.parametrize("text", ["{},P\n1,2\n", "P,{}\n1,2\n"])
def test_encoding_is_detected_from_few_characters(file_writer, name, text):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        if name.encode(encoding, "ignore"):
            assert name in read_table(file_writer(text.format(name).encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(("ascii_row_count", "extra_accented_row_count"), [(60_000, 0), (60_000, 300_000)])
def test_encoding_is_detected_when_first_non_ascii_character_is_late(
    file_writer, encoding, ascii_row_count, extra_accented_row_count
):
    text = "Bus,P\n" + "Paris,1.5\n" * ascii_row_count + "Liège,2.5\n" * (extra_accented_row_count + 1)
    assert read_table(file_writer(text.encode(encoding)))["Bus"].value_counts().to_dict() == {
        "Paris": ascii_row_count,
        "Liège": extra_accented_row_count + 1,
    }
