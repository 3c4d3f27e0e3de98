"""Stacking and joining of tables, and reuse of an import plan."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.merge_detection import propose_merge
from sevgui.data.preprocessing.import_plan import ImportPlan, ImportSource
from sevgui.data.preprocessing.table_merge import join_tables, stack_tables
from sevgui.data.readers.read_options import ReadOptions
from sevgui.errors import InputError
from sevgui.progress import ignore_progress
from sevgui.workflows.import_draft import ImportDraft

STATES = pd.DataFrame({"State": ["S1", "S2", "S3"], "Line": ["in", "out", "in"], "P [MW]": [1.5, 2.5, 3.5]})
RESULTS = pd.DataFrame({"State": ["s3", "s1", "s2"], "Severity": [30, 10, 20]})


def test_stack_matches_names_and_categories_ignoring_order_and_case():
    extra_states = pd.DataFrame({"p [MW]": [4], "LINE": ["IN"], "State": ["S4"]})
    table, change_log = stack_tables([("a", STATES), ("b", extra_states)])
    assert list(table) == list(STATES)
    assert table.iloc[3].tolist() == ["S4", "in", 4]
    assert change_log[0] == "Stacked a (3 rows), b (1 row)."


def test_stack_logs_a_missing_column():
    table, change_log = stack_tables([("a", STATES), ("b", STATES.drop(columns="Line"))])
    assert table["Line"].count() == 3
    assert 'b lacks "Line"' in change_log[1]


def test_stack_converts_mixed_numeric_and_text_identifiers_to_text():
    table, _ = stack_tables([("a", pd.DataFrame({"c": [1, 2]})), ("b", pd.DataFrame({"c": ["1", "1A"]}))])
    assert list(table["c"]) == ["1", "2", "1", "1A"]


@pytest.mark.parametrize(
    "second_table, expected_message",
    [
        (RESULTS, 'b lacks "Line".*join'),
        (STATES.rename(columns={"P [MW]": "P [kW]"}), "units differ"),
        (STATES.assign(**{"P [MW]": "high"}), "numbers in a .* text in b"),
    ],
)
def test_stack_rejects_incompatible_tables(second_table, expected_message):
    with pytest.raises(InputError, match=expected_message):
        stack_tables([("a", STATES), ("b", second_table)])


def test_join_by_key_preserves_first_table_order():
    table, _ = join_tables([("a", STATES), ("b", RESULTS)], "State")
    pd.testing.assert_frame_equal(table, STATES.assign(Severity=[10, 20, 30]))


def test_join_drops_and_logs_unmatched_rows():
    table, change_log = join_tables([("a", STATES), ("b", RESULTS.replace("s2", "s9"))], "State")
    assert list(table["State"]) == ["S1", "S3"]
    assert '"S2"' in change_log[1]
    assert '"s9"' in change_log[2]


def test_one_to_many_join_repeats_state_attributes():
    states = pd.DataFrame({"k": [1.0, 2.0, np.nan], "P": [5, 6, 7]})
    results = pd.DataFrame({"k": ["2", "1", "1", None], "y": [1, 2, 3, 4]})
    assert join_tables([("a", states), ("b", results)], "k")[0]["P"].tolist() == [5, 5, 6]


def test_positional_join_deduplicates_equal_columns_and_suffixes_conflicts():
    table, _ = join_tables([("a", STATES), ("b", STATES.assign(Line="out"))])
    assert list(table) == [*STATES, "Line (2)"]


@pytest.mark.parametrize(
    "first_table, second_table, key, expected_message",
    [
        (STATES, RESULTS[:2], None, "a has 3 rows and b has 2"),
        (STATES, RESULTS, None, 'different orders: "State"'),
        (STATES, RESULTS, "Line", '"Line" is not a column of b'),
        (STATES, STATES, "Line", "repeats in both"),
        (STATES, RESULTS.assign(State=[1, 2, 3]), "State", "No value"),
    ],
)
def test_join_rejects_incompatible_tables(first_table, second_table, key, expected_message):
    with pytest.raises(InputError, match=expected_message):
        join_tables([("a", first_table), ("b", second_table)], key)


def test_combine_method_and_key_are_inferred():
    assert propose_merge([STATES, STATES]) == (False, None)
    assert propose_merge([STATES, RESULTS]) == (True, "State")
    assert propose_merge([STATES, RESULTS[["Severity"]]]) == (True, None)


def test_import_plan_is_reused_on_other_files(tmp_path):
    plan = ImportPlan(
        (ImportSource("old.csv", ReadOptions(decimal=",")), ImportSource("results.csv")), "join", "State"
    )
    (tmp_path / "new.csv").write_text("State;P\nS1;1,250\nS2;ND\n")
    (tmp_path / "results.csv").write_text("State,y\nS2,2\nS1,1\n")
    draft = ImportDraft.from_plan(plan).with_files(
        [tmp_path / "results.csv", tmp_path / "new.csv"], plan, None
    )
    imported = draft.evaluate_sources(ignore_progress).outcome
    assert imported.table.iloc[1].tolist() == ["S1", 1, 1.25]
    assert imported.plan.sources == (
        ImportSource("results.csv"),
        ImportSource("new.csv", ReadOptions(decimal=",")),
    )
    assert imported.change_log[-1].startswith('new.csv: "P": 1 cell with no number read as missing')
