"""Detection and pivoting of long tables: contingency screenings and PV studies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.long_format_tables import make_pv_study_table, make_screening_table

from sevgui.data.inference.pivot_detection import infer_base_case, infer_pivot
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.pivot import pivot_table
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError

SCREENING_PIVOT = PivotSettings(
    ("scenario_id",),
    ("outage_type", "outage_idx"),
    "min_vm [pu]",
    low_is_severe=True,
    solved_condition='"converged" is True',
    base_case="none -1",
)
PV_PIVOT = PivotSettings(
    ("Case",), ("Contingency",), "Transfer [MW]", True, False, '"Solved" is YES', "Base case", True
)
LINE_0 = "Severity: line 0 [pu]"
LINE_1 = "Severity: line 1 [pu]"
TRAFO = "Severity: trafo 0 [pu]"


def get_change_log_text(pivoted):
    return " ".join(pivoted.change_log)


@pytest.mark.parametrize("order", ["by state", "by contingency", "shuffled"])
def test_screening_is_detected_in_any_row_order(order):
    table = make_screening_table()
    if order != "by state":
        table = (
            table.sample(frac=1, random_state=0) if order == "shuffled" else table.sort_values("outage_idx")
        )
    assert infer_pivot(table) == SCREENING_PIVOT
    wide_table = pivot_table(table, SCREENING_PIVOT).table
    np.testing.assert_allclose(wide_table[LINE_0], 1.05 - wide_table["Load [MW]"] * 2 / 5000)


def test_keys_are_detected_without_descriptive_names():
    table = make_screening_table().set_axis(list("abcdefg"), axis=1)
    inferred_pivot = infer_pivot(table)
    assert (
        inferred_pivot.state_columns,
        inferred_pivot.contingency_columns,
        inferred_pivot.result_column,
    ) == (("a",), ("b", "c"), "f")


def test_state_key_may_have_two_columns():
    table = make_screening_table()
    table.insert(0, "Hour", table["scenario_id"] % 3)
    table.insert(0, "Day", (table.pop("scenario_id") - 100) // 3)
    inferred_pivot = infer_pivot(table)
    assert (set(inferred_pivot.state_columns), inferred_pivot.contingency_columns) == (
        {"Day", "Hour"},
        SCREENING_PIVOT.contingency_columns,
    )
    assert len(pivot_table(table, inferred_pivot).table) == 12


def test_user_selected_severity_is_the_result_column():
    inferred_pivot = infer_pivot(
        make_screening_table(), user_roles={"worst_bus": ColumnRole(Role.SEVERITY, False, True)}
    )
    assert (inferred_pivot.result_column, inferred_pivot.low_is_severe) == ("worst_bus", True)


def test_wide_table_is_not_detected_as_long(rng):
    table = pd.DataFrame({name: rng.integers(0, 3, 200) for name in ("Line 1", "Outage", "Pattern", "Tap")})
    assert infer_pivot(table.assign(load=rng.normal(size=200), y=rng.normal(size=200))) is None
    assert infer_pivot(table.iloc[:1]) is None


def test_day_by_hour_table_is_not_detected_as_long(rng):
    table = pd.DataFrame({"Date": np.repeat(range(20), 24), "Heures": list(range(24)) * 20})
    assert infer_pivot(table.assign(load=rng.normal(size=480))) is None


def test_only_base_case_labels_are_detected_as_base_case():
    outages = ["Preston-Kent", "Basel 1", "No. 2 unit", "Normal open point 4"]
    assert infer_base_case(outages) is None
    for label in ("BASE CASE", "BaseCase", "N-0", "No outage", "Intact system", "(blank)", "outage -1"):
        assert infer_base_case([*outages, label]) == label


def test_result_is_the_worst_over_monitored_elements():
    table = pd.concat(
        [make_screening_table().assign(Monitored="A"), make_screening_table().assign(Monitored="B")]
    )
    table["min_vm [pu]"] -= 0.1 * (table["Monitored"] == "B")
    assert infer_pivot(table) == SCREENING_PIVOT
    assert pivot_table(table, SCREENING_PIVOT).table[LINE_0][0] == pytest.approx(0.95 - 100.5 * 2 / 5000)


def test_other_outputs_are_dropped_and_diverged_result_is_missing():
    pivoted = pivot_table(make_screening_table(), SCREENING_PIVOT)
    assert list(pivoted.table) == [
        *("scenario_id", "Load [MW]", "Base case: min_vm [pu]"),
        *(LINE_0, LINE_1, TRAFO),
    ]
    assert pivoted.table[TRAFO].isna().tolist() == [False] * 11 + [True]
    assert pivoted.roles[TRAFO] == ColumnRole(Role.SEVERITY, False, low_is_severe=True)
    assert '"converged" and "worst_bus"' in get_change_log_text(pivoted)
    assert "possible collapse: 1 run" in get_change_log_text(pivoted)


@pytest.mark.parametrize(
    ("fill_value", "expected_message"), [(0.0, "not solved: 1 result"), (9999.0, "failure code 9999")]
)
def test_value_from_diverged_power_flow_becomes_missing(fill_value, expected_message):
    pivoted = pivot_table(
        make_screening_table().fillna(fill_value), replace(SCREENING_PIVOT, is_relative_to_base=True)
    )
    assert np.isnan(pivoted.table[TRAFO].iloc[-1])
    assert expected_message in get_change_log_text(pivoted)


def test_drop_from_base_case_is_severe_when_high():
    pivoted = pivot_table(make_screening_table(), replace(SCREENING_PIVOT, is_relative_to_base=True))
    np.testing.assert_allclose(pivoted.table[LINE_0], pivoted.table["Load [MW]"] / 5000)
    assert not pivoted.roles[LINE_0].low_is_severe


def test_absent_duplicate_and_keyless_rows_are_logged():
    table = make_screening_table()
    duplicate_rows = table.iloc[[5, 6]].assign(**{"min_vm [pu]": [0.5, 1.2], "outage_type": "LINE "})
    table = pd.concat([table.drop(index=1), duplicate_rows, table.iloc[[2]].assign(scenario_id=np.nan)])
    pivoted = pivot_table(table, SCREENING_PIVOT)
    assert np.isnan(pivoted.table[LINE_0][0])
    assert pivoted.table.loc[1, [LINE_0, LINE_1]].tolist() == [0.5, make_screening_table()["min_vm [pu]"][6]]
    for expected_message in (
        "has no row: 1 pair",
        "2 pairs. In 2 the results differ",
        'missing "scenario_id": 1 row',
    ):
        assert expected_message in get_change_log_text(pivoted)


def test_once_per_state_column_is_kept_and_failure_message_is_dropped():
    table = make_screening_table()
    table["Load [MW]"] = table["Load [MW]"].where(table["outage_type"] == "none")
    table["Remark"] = np.where(table["converged"], None, "diverged")
    wide_table = pivot_table(table, SCREENING_PIVOT).table
    assert wide_table["Load [MW]"].notna().all()
    assert "Remark" not in wide_table


def test_numbered_contingencies_are_named_by_their_column():
    table = make_screening_table().assign(outage=[0, 7, 8, 9] * 12)
    pivoted = pivot_table(table, PivotSettings(("scenario_id",), ("outage",), "min_vm [pu]"))
    assert "Severity: outage 7 [pu]" in pivoted.table


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"state_columns": ()}, "names the state"),
        ({"result_column": "min_vm"}, 'Did you mean "min_vm'),
        ({"result_column": "converged"}, "must be a number"),
        ({"state_columns": ("outage_idx",)}, "only one of"),
        ({"base_case": "intact"}, 'base case "intact"'),
        ({"base_case": None, "is_relative_to_base": True}, "is the base case"),
        ({"solved_condition": "converged is"}, "test for a solved flow"),
        ({"solved_condition": "worst_bus > 99"}, "No row has both"),
    ],
)
def test_invalid_pivot_is_rejected(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        pivot_table(make_screening_table(), replace(SCREENING_PIVOT, **overrides))


def test_very_sparse_pivot_is_rejected():
    table = pd.DataFrame({"s": range(5000), "c": range(5000), "y": 1.0})
    with pytest.raises(InputError, match="nearly all missing"):
        pivot_table(table, PivotSettings(("s",), ("c",), "y"))


def test_pv_study_is_detected():
    assert infer_pivot(make_pv_study_table()) == PV_PIVOT
    renamed_table = make_pv_study_table().drop(columns="Step").rename(columns={"Transfer [MW]": "Level"})
    assert infer_pivot(renamed_table, is_pv_study=True) == replace(PV_PIVOT, result_column="Level")
    assert (
        infer_pivot(make_pv_study_table().drop(columns="Solved")).solved_condition
        == '"V bus 4 [pu]" is not blank'
    )
    assert infer_pivot(make_pv_study_table().drop(columns="Load [MW]")).keep_base_values


def test_pv_severity_is_lost_margin_and_capped_run_is_not_zero():
    pivoted = pivot_table(make_pv_study_table().sample(frac=1, random_state=0), PV_PIVOT)
    wide_table = pivoted.table.set_index("Case").sort_index()
    assert wide_table["Base case: margin [MW]"].to_dict() == {"A": 400, "C": 300, "D": 200}
    np.testing.assert_array_equal(wide_table["Severity: Line 1-2 [MW]"], [100, np.nan, 0])
    np.testing.assert_array_equal(wide_table["Severity: Unit G3 [MW]"], [300, 100, 200])
    assert "2 runs ended at the transfer cap of 500 MW" in get_change_log_text(pivoted)
    assert "ended at the cap: 1 state" in get_change_log_text(pivoted)


def test_absolute_margin_keeps_capped_states():
    pivoted = pivot_table(make_pv_study_table(), replace(PV_PIVOT, is_relative_to_base=False))
    assert pivoted.table["Severity: Line 1-2 [MW]"][1] == 500
    assert pivoted.roles["Severity: Line 1-2 [MW]"].low_is_severe
    assert "cap stands in for the margin in 1 run" in get_change_log_text(pivoted)


def test_transfer_cap_is_inferred_from_solved_steps_or_specified():
    table = make_pv_study_table().query("Solved == 'YES'")
    assert list(pivot_table(table, replace(PV_PIVOT, solved_condition="")).table["Case"]) == ["A", "C", "D"]
    assert list(pivot_table(table, replace(PV_PIVOT, transfer_cap=400)).table["Case"]) == ["C", "D"]
    assert len(pivot_table(table, replace(PV_PIVOT, transfer_cap=9000)).table) == 4
    with pytest.raises(InputError, match="Take the result itself"):
        pivot_table(table, replace(PV_PIVOT, transfer_cap=100))


def test_base_values_are_taken_before_any_transfer():
    wide_table = pivot_table(
        make_pv_study_table().iloc[::-1], replace(PV_PIVOT, keep_base_values=True)
    ).table.set_index("Case")
    assert wide_table.loc["A", "V bus 4 [pu]"] == pytest.approx(0.991)
    assert "Solved" not in wide_table
