"""The preprocessing pipeline: computed columns, filters and roles."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.pipeline import (
    PreprocessingPipeline,
    add_computed_attributes,
    find_filter_violations,
    get_training_roles,
    run_pipeline,
)
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError

TABLE = pd.DataFrame(
    {
        "Q1 [Mvar]": [1.5, 2.5, 3.5, 4.5, np.nan],
        "Q2 [Mvar]": [10.0, 30.0, 20.0, 50.0, 40.0],
        "Line": ["in", "out", "in", "in", "in"],
        "Margin [MW]": [500.5, 400.5, 450.5, 300.5, 350.5],
        "Margin after [MW]": [400.0, 390.0, 300.0, 280.0, 100.0],
    },
    index=[10, 11, 12, 13, 14],
)
TOTAL = Formula("Total [Mvar]", '"Q1 [Mvar]" + "Q2 [Mvar]"')
DOUBLE = Formula("Double", '2 * "Total [Mvar]"')
LOSS = Formula("Loss [MW]", '"Margin [MW]" - "Margin after [MW]"', is_severity=True)


def get_attribute_names(preprocessed):
    return {name for name, column in preprocessed.roles.items() if column.role is Role.ATTRIBUTE}


def test_empty_pipeline_returns_the_same_table():
    preprocessed = run_pipeline(TABLE, PreprocessingPipeline(import_log=("Read.",)))
    assert preprocessed.table is TABLE
    assert preprocessed.change_log == ("Read.",)


def test_filters_preserve_index_and_keep_rows_with_missing_values():
    preprocessed = run_pipeline(
        TABLE, PreprocessingPipeline(formulas=(TOTAL,), filters=("Line is in", "Total [Mvar] > 20"))
    )
    assert preprocessed.table["Total [Mvar]"].fillna(0).to_dict() == {12: 23.5, 13: 54.5, 14: 0}
    assert "missing in 1 row" in preprocessed.change_log[0]
    assert (
        "left out 1 of 4 rows. Kept, because a missing value can't be judged: 1 row"
        in preprocessed.change_log[2]
    )
    assert "Total [Mvar]" not in TABLE


def test_columns_that_leak_a_computed_severity_are_not_attributes():
    table = TABLE.rename(columns={"Margin after [MW]": "M2"})
    formulas = (
        Formula("Half", "M2 / 2"),
        Formula("Loss", "Margin before - 2 * Half", is_severity=True),
        Formula("Large", "Loss > 50"),
        Formula("Mixed", "Q2 [Mvar] + Large"),
        TOTAL,
    )
    preprocessed = run_pipeline(
        table.rename(columns={"Margin [MW]": "Margin before"}), PreprocessingPipeline(formulas=formulas)
    )
    assert get_attribute_names(preprocessed) == {
        "Q1 [Mvar]",
        "Q2 [Mvar]",
        "Line",
        "Margin before",
        "Total [Mvar]",
    }
    assert preprocessed.roles["Loss"].role is Role.SEVERITY
    assert '"Loss" is computed from it' in preprocessed.roles["M2"].reason
    assert "Margin [MW]" in get_attribute_names(run_pipeline(TABLE, PreprocessingPipeline(formulas=(LOSS,))))


def test_columns_computed_from_the_target_are_ignored():
    pipeline = PreprocessingPipeline(formulas=(TOTAL, DOUBLE))
    roles = run_pipeline(TABLE, pipeline).roles
    assert roles["Double"].role is Role.ATTRIBUTE
    assert get_training_roles("Q2 [Mvar]", pipeline, roles)["Double"].role is Role.IGNORED


def test_user_roles_are_preserved():
    user_roles = {"Margin after [MW]": ColumnRole(Role.ATTRIBUTE, False, is_user_defined=True)}
    preprocessed = run_pipeline(
        TABLE,
        PreprocessingPipeline(formulas=(LOSS,), roles=user_roles | {"gone": ColumnRole(Role.NAME, True)}),
    )
    assert preprocessed.roles["Margin after [MW]"] == user_roles["Margin after [MW]"]
    assert list(preprocessed.roles) == list(preprocessed.table)


def test_failure_code_does_not_propagate_to_computed_severity():
    preprocessed = run_pipeline(TABLE.replace(100.0, -9999.0), PreprocessingPipeline(formulas=(LOSS,)))
    assert preprocessed.table["Loss [MW]"].isna().tolist() == [False] * 4 + [True]
    assert "failure code -9999" in preprocessed.change_log[0]


@pytest.mark.parametrize(
    ("pipeline", "expected_message"),
    [
        (
            PreprocessingPipeline(formulas=(DOUBLE, TOTAL)),
            'column "Double": .*"Total .Mvar." is not a column',
        ),
        (PreprocessingPipeline(formulas=(Formula("Line", "1"),)), "already has"),
        (PreprocessingPipeline(formulas=(Formula(" ", "1"),)), "needs a name"),
        (PreprocessingPipeline(filters=("Line is open",)), 'leaves no row. "Line" is never "open"'),
    ],
)
def test_invalid_step_error_states_the_cause(pipeline, expected_message):
    with pytest.raises(InputError, match=expected_message):
        run_pipeline(TABLE, pipeline)


def test_states_get_computed_columns_whose_inputs_are_present():
    pipeline = PreprocessingPipeline(formulas=(TOTAL, DOUBLE, LOSS), filters=("Line is in",))
    states = pd.DataFrame({"q1 (MVAr)": [1.0, 2.0], "Q2 [Mvar]": ["3", None], "Line": "out"}, index=[7, 7])
    completed = add_computed_attributes(states, pipeline, ["Double"])
    np.testing.assert_array_equal(completed["Double"], [8, np.nan])
    assert "Loss [MW]" not in completed
    assert "Double" not in states


def test_provided_value_is_kept_and_missing_value_is_computed():
    states = pd.DataFrame({"Q1 [Mvar]": 1.0, "Q2 [Mvar]": 2.0, "Total [Mvar]": [50.0, np.nan]})
    assert list(
        add_computed_attributes(states, PreprocessingPipeline(formulas=(TOTAL, DOUBLE)), ["Double"])["Double"]
    ) == [100, 6]


def test_error_names_the_missing_input_of_a_required_column():
    pipeline = PreprocessingPipeline(formulas=(TOTAL, DOUBLE))
    with pytest.raises(InputError, match=r'lack "Q2 \[Mvar\]", which "Double"'):
        add_computed_attributes(TABLE[["Q1 [Mvar]"]], pipeline, ["Double"])
    table_with_text = TABLE.assign(**{"Q2 [Mvar]": "high"})
    with pytest.raises(InputError, match='"high" in row 1'):
        add_computed_attributes(table_with_text, pipeline, ["Double"])
    assert list(add_computed_attributes(table_with_text, pipeline, ["Line"])) == list(table_with_text)


def test_only_evaluable_filters_are_reported():
    pipeline = PreprocessingPipeline(formulas=(TOTAL, LOSS), filters=("Loss [MW] > 0", "Total [Mvar] > 20"))
    [(text, is_outside)] = find_filter_violations(TABLE.iloc[:, :3], pipeline)
    assert (text, is_outside.tolist()) == ("Total [Mvar] > 20", [True, False, False, False, False])
