"""Parsing of numbers, dates and categories in local formats."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevgui.data.readers.number_parser import parse_number
from sevgui.data.readers.read_options import AmbiguousFormatError, ReadOptions
from sevgui.data.readers.table_reader import read_text
from sevgui.errors import InputError

NAN = np.nan


def read_cells(cells, adjacent_cell="7", **options):
    text = "k;x;y\n" + "".join(
        f"s{row_index};{cell};{adjacent_cell}\n" for row_index, cell in enumerate(cells)
    )
    return read_text(text, ReadOptions(**options))


@pytest.mark.parametrize(
    "cells, adjacent_cell, values",
    [
        (["1.250", "980"], "0,5", [1250, 980]),
        (["1.250", "980"], "0.5", [1.25, 980]),
        (["1,250", "980"], "0.5", [1250, 980]),
        (["1,250", "980"], "0,5", [1.25, 980]),
        (["1.250", "1.234.567"], "7", [1250, 1234567]),
        (["36.112", "0.25", "-2,00E-05"], "7", [36.112, 0.25, -2e-5]),
        (["112.992,50", "9.713"], "7", [112992.5, 9713]),
        (["1 234,5", "1\u202f000", "1'250.25"], "7", [1234.5, 1000, 1250.25]),
        (["−3.5", "(4.5)", "5.5-", "+6", "1.5D+02", "１２"], "7", [-3.5, -4.5, -5.5, 6, 150, 12]),
        (['"1,25,000.5"', '"2,01,25,000"', "١٢٫٥"], "7", [125000.5, 20125000, 12.5]),
        (["0.91*", "1.02"], "7", [0.91, 1.02]),
        (["$1.50", "-$2.25"], "7", [1.5, -2.25]),
        (["1,50 €", "2 €"], "7", [1.5, 2]),
        (["85%", "12,5 %"], "7", [85, 12.5]),
        (["12.5 MW", "7 MW"], "7", [12.5, 7]),
        (["1", "ND", "n/e", "-", "#N/A", "Bad Input", "NaN", ""], "7", [1, *[NAN] * 7]),
        (["1.5", "kaputt", "kaputt"], "7", [1.5, NAN, NAN]),
        (["1.5", "inf", "n/a"], "7", [1.5, np.inf, NAN]),
    ],
)
def test_number_formats_are_parsed(cells, adjacent_cell, values):
    np.testing.assert_array_equal(read_cells(cells, adjacent_cell).table["x"], values)


def test_decimal_separator_is_detected_from_late_rows():
    assert read_cells(["1.250"] * 2000 + ["0.5"], "0,5").table["x"][0] == 1.25
    assert read_cells(["1.250"] * 2000 + ["0,5"]).table["x"][0] == 1250


@pytest.mark.parametrize(
    "cells", [["1.250", "1,234"], ["1,234", "980"], ["1.250", "980"], ["1,234", "1234.5"]]
)
def test_ambiguous_number_requires_decimal_option(cells):
    with pytest.raises(AmbiguousFormatError, match=r'"x".*decimal=') as raised:
        read_cells(cells)
    first_values = {
        read_cells(cells, decimal=decimal_separator).table["x"][0]
        for decimal_separator in raised.value.choices.values()
    }
    assert max(first_values) == pytest.approx(1000 * min(first_values))


def test_late_text_cell_becomes_missing_and_is_logged():
    read_result = read_text("a,b\n" + "1.5,2\n" * 300_000 + "Calc Failed,2\n1.5,2\n")
    assert read_result.table["a"].dtype == np.float64
    assert read_result.table["a"].count() == 300_001
    assert read_result.change_log == (
        '"a": 1 cell with no number read as missing ("Calc Failed"), first in row 300,001.',
    )


def test_extreme_values_are_logged_and_kept():
    read_result = read_cells(["1.5", "2.5", "6e30", "3.5", "2.5"])
    assert read_result.table["x"][2] == 6e30
    assert "1 absurd" in read_result.change_log[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None"],
        ["1", "2", "1A", "1", "BL"],
        ["base", "1", "2", "1", "2"],
        ["0", "1", "open"],
        ["1.01", "out"],
        ["4-5-12", "5-8-1"],
        ["1.2.10", "1.3.11"],
        ["5 kW", "2 MW"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["10:00", "10:15"],
    ],
)
def test_identifiers_stay_text(cells):
    assert list(read_cells(cells).table["x"]) == cells


def test_spellings_of_a_category_are_merged():
    read_result = read_cells(["OPEN", "Open", "open ", "Open", "Süd", "Su\u0308d", "#N/A", ""])
    assert read_result.table["x"].fillna("").tolist() == ["Open"] * 4 + ["Süd"] * 2 + [""] * 2
    assert 'spellings of "Open", in 2 cells' in " ".join(read_result.change_log)


def test_booleans_are_parsed_despite_an_empty_row():
    assert read_text("a,b\nTRUE,1\n\nfalse,2\n").table["a"].tolist() == [True, False]


@pytest.mark.parametrize(
    "cells, expected_first",
    [
        (["2024-02-01", "2024-02-13"], "2024-02-01"),
        (["2024/2/1 7:05", "Bad Input"], "2024-02-01 07:05"),
        (["01/02/2024", "13/02/2024"], "2024-02-01"),
        (["2/1/24 1:30 PM", "2/13/24 12:00 AM"], "2024-02-01 13:30"),
        (["01.02.2024", "02.02.2024"], "2024-02-01"),
        (["31.01.2024 24:00"], "2024-02-01"),
        (["01-Feb-24 00:00:01.5"], "2024-02-01 00:00:01.5"),
        (["1. März 2024"], "2024-03-01"),
        (["Feb 1, 2024"], "2024-02-01"),
        (["01FEB2024"], "2024-02-01"),
        (["2024-02-01T01:00:00+01:00", "2024-07-01T01:00:00+02:00"], "2024-02-01"),
    ],
)
def test_date_formats_are_parsed(cells, expected_first):
    column = read_cells(cells).table["x"]
    assert column.dtype == "datetime64[us]"
    assert column[0] == pd.Timestamp(expected_first)


def test_ambiguous_date_requires_day_first_option():
    with pytest.raises(AmbiguousFormatError, match=r"01/02/2024.*day_first"):
        read_cells(["01/02/2024"])
    assert read_cells(["01/02/2024"], day_first=False).table["x"][0].month == 1
    assert read_cells(["01/02/2024"], adjacent_cell="25/12/2024").table["x"][0].month == 2


def test_invalid_date_becomes_missing_and_is_logged():
    read_result = read_cells(["2024-02-01", "2024-02-31"])
    assert read_result.table["x"].isna()[1]
    assert "2024-02-31" in read_result.change_log[0]


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_all_separator_conventions_give_the_same_numbers(cents, separators):
    values = [cent / 100 for cent in cents]
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", separators)) for value in values]
    assert read_cells(cells).table["x"].tolist() == values
    assert list(map(parse_number, cells)) == values


@pytest.mark.parametrize(
    "text, value",
    [
        ("0.95", 0.95),
        (" 0,95 ", 0.95),
        ("1e-4", 1e-4),
        ("1 250,5", 1250.5),
        ("−3", -3),
        ("1.250", 1.25),
        ("0,950", 0.95),
        (",5", 0.5),
        ("1.250,5", 1250.5),
    ],
)
def test_parse_number_accepts_local_formats(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize(
    "text", ["", "abc", "1,250", "nan", "inf", "1e999", "1..2", "1_000", "1 2", "5 kV", "-"]
)
def test_parse_number_rejects_invalid_text(text):
    with pytest.raises(InputError):
        parse_number(text)
