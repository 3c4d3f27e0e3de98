"""Exclusion of columns that leak the severity."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.role_inference import select_attributes

ROW_COUNT = 600


def make_states(rng):
    table = pd.DataFrame({"a": rng.uniform(size=ROW_COUNT), "b": rng.normal(size=ROW_COUNT)})
    return table.assign(y=100 * table.a + 10 * np.exp(table.b / 2) + rng.normal(0, 10, ROW_COUNT))


def get_excluded_columns(table, severity="y"):
    return select_attributes(table, severity).exclusion_reasons


LEAK_TRANSFORMS = {
    "sign": lambda y: np.where(y > 60, "A", "B"),
    "limit": lambda y: y > y.quantile(0.97),
    "band": lambda y: y.between(40, 55).astype(int),
    "classes": lambda y: pd.qcut(y, 5, labels=list("vwxyz")),
    "remark": lambda y: pd.Series("look", y.index).where(y > 90),
    "unit": lambda y: (y / 100).round(3),
    "offset": lambda y: 7 - 1e3 * y,
    "distance": lambda y: abs(y - 60),
    "excess": lambda y: (y - 80).clip(0),
    "logarithm": lambda y: np.log(y + 100),
}


@pytest.mark.parametrize("transform_name", LEAK_TRANSFORMS)
def test_column_derived_from_severity_is_excluded(transform_name):
    for seed in range(6):
        table = make_states(np.random.default_rng(seed))
        table["c"] = LEAK_TRANSFORMS[transform_name](table.y)
        table["y"] = table.y.round(1 if seed % 2 else 9)
        excluded_columns = get_excluded_columns(table)
        assert list(excluded_columns) == ["c"]
        assert '"y"' in excluded_columns["c"]


@pytest.mark.parametrize(
    "category_count, step", [(2, 4), (2, 6), (2, 8), (2, 100), (4, 8), (15, 30), (40, 1000)]
)
def test_causal_category_is_kept_even_if_it_separates_perfectly(category_count, step):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = make_states(rng).assign(c=rng.integers(category_count, size=ROW_COUNT))
        table["y"] = step * table.c + table.a + rng.normal(size=ROW_COUNT)
        assert not get_excluded_columns(table)


def test_equipment_status_is_kept_when_severity_ranges_are_adjacent(rng):
    table = make_states(rng).assign(Paris=rng.choice(["in", "out"], ROW_COUNT))
    assert not get_excluded_columns(table.assign(y=table.a + (table.Paris == "out")))


def test_sole_predictor_is_kept_unless_named_after_severity(rng):
    category_codes = rng.integers(2, size=ROW_COUNT)
    assert not get_excluded_columns(pd.DataFrame({"c": category_codes, "y": 50.0 * category_codes}))
    table = make_states(rng)
    assert not get_excluded_columns(table.assign(y=3 * table.a))
    assert list(get_excluded_columns(table.assign(y=3 * table.a).rename(columns={"a": "y_pu"}))) == ["y_pu"]


def test_measurements_along_a_sweep_are_kept():
    step = np.linspace(0, 1, 200)
    assert not get_excluded_columns(pd.DataFrame({"a": step, "b": np.sqrt(1.1 - step), "y": step**3}))


def test_other_outputs_of_the_same_simulation_are_excluded(rng):
    table = make_states(rng).assign(other=rng.normal(size=ROW_COUNT), where=rng.integers(5, size=ROW_COUNT))
    table["high"] = table.other > 1
    table["fine"] = (table.a < 0.8) | (rng.uniform(size=ROW_COUNT) < 0.5)
    table.loc[~table.fine, ["y", "other", "where", "high"]] = [np.nan, 65535, -1, False]
    assert set(get_excluded_columns(table)) == {"other", "where", "high", "fine"}


def test_always_collapsing_outage_and_its_flows_are_kept(rng):
    table = make_states(rng).assign(**{"Line 5-8": rng.choice(["in", "in", "out"], ROW_COUNT)})
    is_out = table["Line 5-8"] == "out"
    table["P line 5-8 [MW]"] = pd.Series(rng.uniform(50, 90, ROW_COUNT)).mask(is_out, 0)
    table["Q line 5-8 [Mvar]"] = pd.Series(rng.uniform(5, 9, ROW_COUNT)).mask(is_out)
    assert not get_excluded_columns(table.assign(y=table.y.mask(is_out)))


def test_gap_in_recording_does_not_exclude_columns(rng):
    table = make_states(rng).assign(forecast=rng.normal(size=ROW_COUNT))
    table.loc[100:160, ["a", "b", "y"]] = np.nan
    assert not get_excluded_columns(table)


def test_post_contingency_margin_is_detected_by_linear_relation(rng):
    table = make_states(rng).assign(margin=rng.uniform(500, 900, ROW_COUNT))
    table["m2"] = table.margin - table.y
    assert get_excluded_columns(table.round(1)) == {"m2": 'it is "margin" minus "y"'}


@pytest.mark.parametrize(
    "severity, other_column, is_result",
    [
        ("min_vm", "max_vm", True),
        ("min_vm", "n0_min_vm", False),
        ("Margin line 3-4", "Margin unit G32", True),
        ("Margin line 3-4", "Margin", False),
        ("V bus 4", "V bus 5", False),
        ("Loss [MW]", "Loss [%]", True),
    ],
)
def test_result_columns_are_detected_by_name(rng, severity, other_column, is_result):
    table = make_states(rng).rename(columns={"y": severity, "b": other_column})
    assert (other_column in get_excluded_columns(table, severity)) == is_result
