"""Inference of column roles, severities and attributes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.role_inference import (
    find_numeric_categoricals,
    propose_roles,
    rank_severity_candidates,
    select_attributes,
)
from sevgui.data.roles import ColumnRole, Role

ROW_COUNT = 300
ROW_INDICES = np.arange(ROW_COUNT)
HOURS = pd.Series(pd.date_range("2024-03-01", periods=ROW_COUNT, freq="h"))


def infer_column_role(name, values):
    return propose_roles(pd.DataFrame({name: values}))[name]


def test_example_table_gets_expected_severities_and_attributes():
    table = pd.read_csv(Path(__file__).parents[3] / "resources" / "voltage_security.csv")
    roles = propose_roles(table)
    severities = [name for name in table if name.startswith("Severity")]
    assert rank_severity_candidates(table, roles)[:4] == severities
    for severity in severities:
        selection = select_attributes(table, severity)
        assert set(selection.exclusion_reasons) == {"State", *severities} - {severity}
        assert selection.attributes == tuple(table.columns[1:-4])


@pytest.mark.parametrize(
    "name, role, low_is_severe",
    [
        ("Severity: line 3-4 [MW]", Role.SEVERITY, False),
        ("Severity against base case", Role.SEVERITY, False),
        ("Post-contingency margin [MW]", Role.SEVERITY, True),
        ("Margin, line 3-4 out", Role.SEVERITY, True),
        ("N-1 min voltage", Role.SEVERITY, True),
        ("CCT [ms]", Role.SEVERITY, True),
        ("P line 3-4 cct 1 [MW]", Role.ATTRIBUTE, False),
        ("Pre-contingency margin [MW]", Role.ATTRIBUTE, True),
        ("min_vm", Role.ATTRIBUTE, True),
        ("Voltage drop [pu]", Role.ATTRIBUTE, False),
        ("Clearing time [s]", Role.ATTRIBUTE, False),
        ("sample_weight", Role.WEIGHT, False),
    ],
)
def test_role_and_direction_are_inferred_from_name(rng, name, role, low_is_severe):
    column = infer_column_role(name, rng.uniform(size=ROW_COUNT))
    assert (column.role, column.low_is_severe, column.is_categorical) == (role, low_is_severe, False)


@pytest.mark.parametrize(
    "name, values, expected_reason",
    [
        ("k", ROW_INDICES + 1, "numbers"),
        ("k", ROW_INDICES * 7 % ROW_COUNT, "numbers"),
        ("k", ROW_INDICES[ROW_INDICES % 3 > 0], "numbers"),
        ("k", ROW_INDICES % 150, "numbers"),
        ("Case ID", ROW_INDICES * 1013, "numbers"),
        ("k", [f"S{row_index}" for row_index in ROW_INDICES], "names"),
        ("k", HOURS, "date"),
        ("k", HOURS.dt.strftime("%d.%m.%Y"), "date"),
        ("k", HOURS.dt.strftime("%H:%M"), "time"),
        ("Time [s]", ROW_INDICES / 100, "time"),
        ("k", [60.0] * ROW_COUNT, "same value"),
        ("k", ["Open", "open ", "OPEN"] * 100, "same value"),
        ("k", [np.nan] * ROW_COUNT, "blank"),
        ("converged", ROW_INDICES % 9 > 0, "after"),
        ("k", ["stable", "unstable"] * 150, "after"),
    ],
)
def test_non_attribute_columns_are_excluded_with_a_reason(name, values, expected_reason):
    column = infer_column_role(name, values)
    assert column.role in (Role.NAME, Role.IGNORED)
    assert expected_reason in column.reason


@pytest.mark.parametrize(
    "name, values",
    [
        ("Load [MW]", ROW_INDICES),
        ("k", ROW_INDICES * 50),
        ("Hour", ROW_INDICES % 24),
        ("Scenario", ["summer", "winter", "spring"] * 100),
        ("Outage", [f"{row_index % 60}-{row_index % 60 + 1}-12" for row_index in ROW_INDICES]),
        ("n0_converged", ROW_INDICES % 9 > 0),
        ("Maintenance", ["x", None, None] * 100),
        ("Line 5-8", ["in"] * 4999 + ["out"]),
    ],
)
def test_valid_attributes_are_kept(name, values):
    assert infer_column_role(name, values).role is Role.ATTRIBUTE


def test_numeric_codes_and_flags_are_categorical(rng):
    code_columns = [
        "outaged_idx",
        "From bus",
        "BusNum",
        "gen_out",
        "Contingency",
        "min_vm_bus",
        "Fault type",
        "Area",
    ]
    quantity_columns = [
        "Load bus 4",
        "Bus 4",
        "V_bus",
        "Number of lines out",
        "lines_out",
        "Tap",
        "Outage [MW]",
    ]
    table = pd.DataFrame({name: rng.integers(0, 30, ROW_COUNT) for name in code_columns + quantity_columns})
    table["flag"] = pd.array([0, 1, None] * 100, dtype="Int64")
    table["rarely more"] = (ROW_INDICES % 2).astype(float)
    table.loc[ROW_COUNT - 1, "rarely more"] = 0.5
    assert find_numeric_categoricals(table, table.columns) == {*code_columns, "flag"}


@pytest.mark.parametrize("name", ["scenario_id", "Case", "Netzlage"])
def test_scenario_column_gets_group_role(rng, name):
    scenario = ROW_INDICES // 10
    table = pd.DataFrame(rng.normal(size=(30, 3))[scenario]).add_prefix("x")
    table[name] = scenario
    table["outage"] = ROW_INDICES % 10
    roles = propose_roles(table)
    assert roles[name].role is Role.GROUP
    assert roles["outage"].role is Role.ATTRIBUTE


def test_case_column_identifying_the_outage_is_an_attribute(rng):
    table = pd.DataFrame(rng.normal(size=(ROW_COUNT, 3))).add_prefix("x").assign(Case=ROW_INDICES % 30)
    assert propose_roles(table)["Case"] == ColumnRole(Role.ATTRIBUTE, True)


def test_severity_is_inferred_without_a_descriptive_name(rng):
    table = pd.DataFrame(rng.normal(size=(50, 3)), columns=["n0_min_vm", "a", "b"]).assign(on=[0, 1] * 25)
    assert rank_severity_candidates(table, propose_roles(table))[0] == "b"
    table.insert(1, "min_vm", rng.normal(size=50))
    assert rank_severity_candidates(table, propose_roles(table))[0] == "min_vm"


def test_user_roles_override_inferred_roles(rng):
    table = pd.DataFrame({"a": rng.normal(size=ROW_COUNT), "flat": 1.5, "b": rng.normal(size=ROW_COUNT)})
    table["y"] = table.a + rng.normal(size=ROW_COUNT)
    table["sign"] = table.y > 0
    selection = select_attributes(table, "y")
    assert (selection.attributes, selection.constant_columns) == (("a", "b"), ("flat",))
    roles = {
        "sign": ColumnRole(Role.ATTRIBUTE, True, is_user_defined=True),
        "b": ColumnRole(Role.IGNORED, False, is_user_defined=True),
    }
    assert select_attributes(table, "y", roles).attributes == ("a", "sign")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row_count", [0, 1, 2, 40])
def test_unusual_column_types_get_a_role(row_count):
    table = pd.DataFrame(
        {
            0: np.arange(row_count) * 0.5,
            "lists": [[row_index] for row_index in range(row_count)],
            "wild": np.resize([np.inf, -np.inf, 1e308, np.nan], row_count),
            "kinds": pd.Categorical(np.resize(["a", "b"], row_count)),
            "span": pd.to_timedelta(np.arange(row_count), unit="h"),
            "y": np.sin(np.arange(row_count)),
        }
    )
    assert list(propose_roles(table)) == list(table)
    if row_count:
        selection = select_attributes(table, "y")
        assert {*selection.attributes, *selection.exclusion_reasons} == set(table) - {"y"}
