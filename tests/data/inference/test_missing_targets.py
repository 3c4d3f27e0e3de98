"""Classification of missing severity values as not applicable, collapse or failure code."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.missing_targets import classify_missing_targets
from sevgui.errors import InputError

ROW_COUNT = 2000
IS_OUT = np.arange(ROW_COUNT) % 10 == 0
SEVERITY_VALUES = pd.Series(np.linspace(0, 100, ROW_COUNT))
LINE_SEVERITY = "Severity: line 3-4 [MW]"


def make_outage_table(column, severity=LINE_SEVERITY):
    return pd.DataFrame({column: np.where(IS_OUT, "out", "in"), severity: SEVERITY_VALUES.mask(IS_OUT)})


@pytest.mark.parametrize(
    "column, severity, is_own_element",
    [
        ("Line 3-4", LINE_SEVERITY, True),
        ("LINE_03_04_status", LINE_SEVERITY, True),
        ("Status of line 3–4", LINE_SEVERITY, True),
        ("L3-4 in service", LINE_SEVERITY, True),
        ("Line 3-4 ckt 1", "Severity: line 3-4 circuit 1", True),
        ("Unit G32-1", "dMargin G32-1 outage", True),
        ("Line Paris-Lyon", "Severity: line Paris-Lyon", True),
        ("Line 3-45", LINE_SEVERITY, False),
        ("Line 13-4", LINE_SEVERITY, False),
        ("Line 3", LINE_SEVERITY, False),
        ("Line", LINE_SEVERITY, False),
        ("Transformer 3-4", LINE_SEVERITY, False),
        ("3-4", "Severity: line 13-4", False),
        ("Line 3-4", "Severity: line 3-45", False),
        ("Line 3-4", "Severity: line 3-4 circuit 2", False),
        ("Line 3-4 circuit 2", "Severity: line 3-4 circuit 1", False),
        ("Unit G32", "Severity: unit G32-1", False),
        ("Status", LINE_SEVERITY, False),
    ],
)
def test_own_element_is_detected_from_severity_name(column, severity, is_own_element):
    missing_targets = classify_missing_targets(make_outage_table(column, severity), severity)
    assert missing_targets.prior_outage == ((column, "out") if is_own_element else None)
    assert list(missing_targets.is_not_applicable) == list(IS_OUT & is_own_element)
    assert list(missing_targets.is_collapsed) == list(IS_OUT & (not is_own_element))
    assert missing_targets.collapse_categories == (() if is_own_element else ((column, "out", 1.0),))
    assert "200 states" in missing_targets.notes[0]
    assert ("collapse" in missing_targets.notes[0]) != is_own_element


def test_own_element_is_detected_in_flag_and_outage_columns():
    table = pd.DataFrame({"line_3_4": (~IS_OUT).astype(float), LINE_SEVERITY: SEVERITY_VALUES.mask(IS_OUT)})
    assert classify_missing_targets(table, LINE_SEVERITY).prior_outage == ("line_3_4", "0")
    table = pd.DataFrame(
        {
            "Outage": [f"Line 3-{4 + row % 10}" for row in range(ROW_COUNT)],
            LINE_SEVERITY: table[LINE_SEVERITY],
        }
    )
    assert classify_missing_targets(table, LINE_SEVERITY).prior_outage == ("Outage", "Line 3-4")


def test_missing_values_not_explained_by_own_element_are_collapses():
    table = make_outage_table("Line 3-4")
    table.loc[[1, 2], LINE_SEVERITY] = np.nan
    missing_targets = classify_missing_targets(table, LINE_SEVERITY)
    assert missing_targets.is_not_applicable.sum() == 200
    assert list(np.flatnonzero(missing_targets.is_collapsed)) == [1, 2]


def test_own_element_can_be_specified_explicitly():
    table = make_outage_table("Breaker 7")
    missing_targets = classify_missing_targets(table, LINE_SEVERITY, ("Breaker 7", " OUT"))
    assert missing_targets.prior_outage == ("Breaker 7", "out")
    assert not missing_targets.is_collapsed.any()
    with pytest.raises(InputError, match='"Breaker 7" is never "open"'):
        classify_missing_targets(table, LINE_SEVERITY, ("Breaker 7", "open"))


def test_only_categories_with_high_collapse_rate_are_reported(rng):
    table = pd.DataFrame(rng.choice(["in"] * 4 + ["out"], (ROW_COUNT, 12))).add_prefix("Line ")
    table["y"] = SEVERITY_VALUES.mask(rng.uniform(size=ROW_COUNT) < 0.15)
    assert classify_missing_targets(table, "y").collapse_categories == ()
    table["y"] = SEVERITY_VALUES.mask(
        rng.uniform(size=ROW_COUNT) < np.where(table["Line 5"] == "out", 0.5, 0.02)
    )
    table["converged"] = table.y.notna()
    assert classify_missing_targets(table, "y").collapse_categories == (
        ("Line 5", "out", pytest.approx(0.5, abs=0.08)),
    )
    table["y"] = SEVERITY_VALUES.mask((table["Line 5"] == "in") & (rng.uniform(size=ROW_COUNT) < 0.2))
    assert classify_missing_targets(table, "y").collapse_categories == ()


@pytest.mark.parametrize("failure_code", [9999, -9999, 32767, -32768, 65535, 1e20, np.float32(1e20), 3.4e38])
def test_failure_code_is_treated_as_missing(failure_code):
    table = pd.DataFrame({"y": SEVERITY_VALUES.mask(IS_OUT, float(failure_code))})
    missing_targets = classify_missing_targets(table, "y")
    assert list(missing_targets.is_collapsed) == list(IS_OUT)
    assert np.nanmax(missing_targets.values) == 100
    assert f"{failure_code:g} in 200 states" in missing_targets.notes[0]
    assert table.y.notna().all()


def test_two_failure_codes_are_both_detected():
    table = pd.DataFrame({"y": [1.0, 50, 9999, -9999, 99, 100]})
    assert list(classify_missing_targets(table, "y").is_collapsed) == [False, False, True, True, False, False]


@pytest.mark.parametrize("values", [[0, 100, 5000], [0, 2000, 9999], [1e6, 1e6], [0, 0, 50]])
def test_large_severity_is_not_a_failure_code(values):
    missing_targets = classify_missing_targets(pd.DataFrame({"y": values}), "y")
    assert list(missing_targets.values) == values
    assert missing_targets.notes == ()


def test_numeric_strings_are_parsed():
    values = classify_missing_targets(pd.DataFrame({"y": ["1.5", " ", None, 2]}), "y").values
    np.testing.assert_array_equal(values, [1.5, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    "table, expected_message",
    [
        (pd.DataFrame({"Margin": [1.0]}), 'Did you mean "Margin"'),
        (pd.DataFrame({"margin": [1, "Bad Input"]}, index=[3, 7]), '"Bad Input" in row 8'),
        (pd.DataFrame({"margin": [1, -np.inf]}, index=["S1", "S2"]), 'infinite in row "S2"'),
        (pd.DataFrame({"margin": [np.nan, np.nan]}), "missing in every row"),
        (pd.DataFrame({"margin": []}), "no rows"),
        (pd.DataFrame({"margin": pd.to_datetime(["2024-01-01"])}), "dates"),
    ],
)
def test_invalid_severity_error_states_the_cause(table, expected_message):
    with pytest.raises(InputError, match=f'"margin".*{expected_message}'):
        classify_missing_targets(table, "margin")
