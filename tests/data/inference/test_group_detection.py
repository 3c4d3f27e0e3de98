"""Detection of groups of rows that must stay in the same data partition."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevgui.data.inference.role_inference import select_attributes
from sevgui.data.inference.row_groups import _merge_groupings, find_row_groups
from sevgui.errors import InputError

ROW_COUNT = 720
HOURS = pd.Series(pd.date_range("2024-03-01", periods=ROW_COUNT, freq="h"))
DAY_INDICES = np.arange(ROW_COUNT) // 24


def make_noise_table(rng, row_count=ROW_COUNT):
    return pd.DataFrame(rng.normal(size=(row_count, 3)), columns=["a", "b", "y"])


def detect_groups(table):
    return find_row_groups(table, "y", select_attributes(table, "y").attributes, "auto")


def is_same_partition(group_ids, expected):
    return group_ids is not None and list(pd.factorize(group_ids)[0]) == list(
        pd.factorize(np.asarray(expected))[0]
    )


def test_independent_rows_are_not_grouped(rng):
    grouping = detect_groups(
        make_noise_table(rng).assign(pattern=rng.choice(list("abcd"), ROW_COUNT), run_date="2024-03-01")
    )
    assert grouping.group_ids is None
    assert grouping.note == ""


def test_scenario_column_defines_groups(rng):
    table = make_noise_table(rng).assign(scenario_id=DAY_INDICES + 1000)
    grouping = detect_groups(table)
    assert is_same_partition(grouping.group_ids, DAY_INDICES)
    assert '"scenario_id"' in grouping.note
    assert "30 groups" in grouping.note
    assert find_row_groups(table, "y", ["a", "b"], None).group_ids is None


@pytest.mark.parametrize("column_count, decimals", [(1, 9), (3, 1), (20, 0)])
def test_scenarios_are_detected_without_an_id_column(rng, column_count, decimals):
    scenario = rng.permutation(DAY_INDICES)
    table = pd.DataFrame(rng.normal(500, 100, (30, column_count)).round(decimals)[scenario]).add_prefix("x")
    table = table.assign(outage=rng.integers(24, size=ROW_COUNT), y=rng.normal(size=ROW_COUNT))
    assert is_same_partition(detect_groups(table).group_ids, scenario)


def test_coincidentally_repeated_values_are_not_scenarios(rng):
    load = rng.normal(500, 50, ROW_COUNT).round()
    outage = rng.integers(40, size=ROW_COUNT)
    for columns in [
        {"p": load},
        {"p": load, "q": (load * 0.3287).round(2), "w": rng.normal(size=ROW_COUNT)},
        {"p": rng.integers(20, size=ROW_COUNT) * 0.05, "w": rng.integers(20, size=ROW_COUNT) * 7.5},
        {"solar": rng.normal(0.5, 1, ROW_COUNT).clip(0)},
        {"outage": outage, "x": rng.uniform(size=40)[outage], "r": rng.uniform(size=40)[outage]},
    ]:
        assert detect_groups(pd.DataFrame(columns).assign(y=rng.normal(size=ROW_COUNT))).group_ids is None, (
            list(columns)
        )


@pytest.mark.parametrize(
    "columns",
    [
        {"t": HOURS},
        {"t": HOURS.dt.tz_localize("Asia/Tokyo")},
        {"t": HOURS.dt.date},
        {"t": HOURS.dt.strftime("%Y-%m-%dT%H:%M:%SZ")},
        {"t": HOURS.dt.strftime("%d.%m.%Y %H:%M")},
        {"t": HOURS.dt.strftime("%m/%d/%y %I:%M %p")},
        {"t": HOURS.dt.strftime("%d-%b-%y %H:%M:%S")},
        {"t": HOURS.dt.strftime("%d-%m-%y %H:%M")},
        {"t": HOURS.dt.strftime("%Y年%m月%d日 %H:%M")},
        {"t": HOURS.dt.strftime("Mo., %d.%m.%Y %H:%M")},
        {"timestamp": 1_709_251_200 + 3600 * np.arange(ROW_COUNT)},
        {"Hour": np.arange(ROW_COUNT) + 1},
        {"Time [min]": np.arange(ROW_COUNT) * 60.0},
        {"Date": 45352 + np.arange(ROW_COUNT) / 24},
        {"Year": HOURS.dt.year, "Month": HOURS.dt.month, "Day": HOURS.dt.day},
    ],
)
def test_snapshots_are_grouped_by_day(rng, columns):
    grouping = detect_groups(make_noise_table(rng).assign(**columns))
    assert is_same_partition(grouping.group_ids, DAY_INDICES)
    assert "day" in grouping.note


def test_too_few_days_disable_grouping_with_a_note(rng):
    grouping = detect_groups(make_noise_table(rng, 72).assign(t=HOURS))
    assert grouping.group_ids is None
    assert "too few groups" in grouping.note


def test_rows_are_duplicates_only_if_severity_is_equal(rng):
    source_indices = rng.integers(100, size=ROW_COUNT)
    table = make_noise_table(rng, 100).assign(b=lambda frame: frame.b.mask(frame.b > 1)).iloc[source_indices]
    assert is_same_partition(detect_groups(table).group_ids, source_indices)
    assert (
        detect_groups(
            table.assign(a=source_indices % 3, b=source_indices % 2, y=rng.normal(size=ROW_COUNT))
        ).group_ids
        is None
    )


def test_duplicate_rows_merge_day_groups(rng):
    table = make_noise_table(rng)
    table.iloc[30] = table.iloc[0]
    assert is_same_partition(detect_groups(table.assign(t=HOURS)).group_ids, np.maximum(DAY_INDICES, 1))


def test_nightly_duplicate_rows_do_not_merge_all_days(rng):
    table = make_noise_table(rng)
    table[HOURS.dt.hour < 6] = 0.0
    grouping = detect_groups(table.assign(t=HOURS))
    assert is_same_partition(grouping.group_ids, DAY_INDICES)
    assert "Repeated rows could not" in grouping.note


@pytest.mark.parametrize("category_count", [4, 40])
def test_small_discrete_table_is_not_grouped(rng, category_count):
    category_codes = rng.integers(category_count, size=ROW_COUNT)
    grouping = detect_groups(pd.DataFrame({"outage": category_codes, "y": 50.0 * (category_codes % 3)}))
    assert grouping.group_ids is None
    assert "too few groups" in grouping.note


def test_explicit_group_column_handles_missing_values_and_spellings(rng):
    table = make_noise_table(rng, 6).assign(site=["a", "A ", None, None, "b", "b"])
    assert is_same_partition(find_row_groups(table, "y", ["a"], "site").group_ids, [0, 0, 1, 2, 3, 3])
    with pytest.raises(InputError, match='Did you mean "site"'):
        find_row_groups(table, "y", ["a"], "sites")


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), min_size=1, max_size=25))
def test_merged_groups_are_connected_components(pairs):
    first_ids, second_ids = (pd.factorize(np.array(group_ids))[0] for group_ids in zip(*pairs, strict=True))
    is_connected = (first_ids[:, None] == first_ids) | (second_ids[:, None] == second_ids)
    for _ in range(5):
        is_connected = is_connected @ is_connected
    assert is_same_partition(_merge_groupings(first_ids, second_ids), is_connected.argmax(axis=1))
