"""Identification of the result columns among joined files."""

from dataclasses import replace

import pandas as pd
import pytest

from sevgui.data.inference.result_files import infer_results_file, list_result_columns
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.import_plan import ImportPlan
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline, run_pipeline
from sevgui.data.preprocessing.table_merge import join_tables
from sevgui.data.roles import Role
from sevgui.study.document import StudyDocument
from sevgui.study.training_proposal import build_training_tasks, propose_training


def make_table(*column_names):
    return pd.DataFrame([[0.5] * len(column_names)], columns=column_names)


STATES = make_table("P", "Q", "V", "f", "T")


@pytest.mark.parametrize(
    ("files", "expected_index"),
    [
        ({"a": STATES, "b": make_table("H2", "gain")}, 1),
        ({"b": make_table("H2", "gain"), "a": STATES}, 0),
        ({"a": STATES, "run_results.csv": make_table(*"abcdefgh")}, 1),
        ({"a": make_table("P"), "b": make_table("Severity 1", "Severity 2")}, 1),
        ({"a": STATES.assign(Severity=1), "weather": make_table("wind")}, None),
    ],
)
def test_results_file_is_inferred(files, expected_index):
    assert infer_results_file(list(files.items())) == expected_index


def test_previous_result_columns_determine_results_file():
    assert infer_results_file([("a", STATES), ("b", make_table("x"))], previous_results=["P", "Q"]) == 0


@pytest.mark.parametrize(("file_index", "expected_columns"), [(0, ("V", "a")), (1, ("V (2)", "b"))])
def test_shared_column_is_a_result_only_if_values_differ(file_index, expected_columns):
    tables = [("one", make_table("id", "V", "a")), ("two", make_table("id", "V", "b").assign(V=0.4))]
    assert list_result_columns(join_tables(tables)[0], tables, file_index) == expected_columns


def test_result_columns_are_not_attributes(rng):
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["P", "H2", "gain", "Base case margin"])
    table = table.assign(ok=[1, 1, 0] * 20, Outage=["L1", "L2"] * 30)
    pipeline = PreprocessingPipeline(
        ImportPlan(result_columns=tuple(table.columns[1:])), formulas=(Formula("x", "ok * P"),)
    )
    roles = run_pipeline(table, pipeline).roles
    assert [name for name in roles if roles[name].role is Role.ATTRIBUTE] == [
        "P",
        "Base case margin",
        "Outage",
    ]
    assert [name for name in roles if roles[name].role is Role.SEVERITY] == ["H2", "gain"]
    table_with_failures = table.assign(H2=table["H2"].where(table["ok"] == 1))
    table_with_failures["ok"] = table_with_failures["ok"].map({1: "fine", 0: "stopped"})  # not a mere flag
    pipeline = replace(pipeline, formulas=())
    assert propose_training(StudyDocument(table_with_failures), "H2").missing_targets.collapse_categories
    study = StudyDocument(table_with_failures, pipeline=pipeline)
    proposal = propose_training(study, "H2")
    (model,), _ = study.train_models(
        build_training_tasks(study, proposal, proposal.attributes, proposal.settings)
    )
    assert not proposal.missing_targets.collapse_categories
    assert not model.dataset.collapse_categories
