"""Tests that the exported Python module predicts what the engine predicts."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.random_models import PIPELINE, execute_exported_module, make_edge_case_states, train_random_model
from support.tables import GRID_SEVERITY, make_grid_table, train_full_tree

import sevgui
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.readers.number_parser import parse_number
from sevgui.export.python_module import generate_python_module
from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask, train_model


def assert_module_matches_model(model, states):
    assess = execute_exported_module(model)["assess"]
    expected = predict_table(model, states)
    actual = pd.DataFrame([assess(state) for state in states.to_dict("records")])
    numeric_columns = ["estimate", "low", "high"]
    np.testing.assert_allclose(actual[numeric_columns], expected[numeric_columns], rtol=1e-11, atol=1e-11)
    assert list(actual.warning) == list(expected.warning)
    assert list(actual.region.fillna(0)) == [model.get_region_number(leaf) or 0 for leaf in expected.leaf]
    return " ".join(actual.warning)


@settings(max_examples=25)
@given(
    st.integers(0, 10_000),
    st.sampled_from([None, PIPELINE]),
    st.sampled_from([0.9, None]),
    st.sampled_from([1, 4, 1000]),
)
def test_module_matches_engine_predictions_and_warnings(seed, pipeline, coverage, leaf_count):
    rng = np.random.default_rng(seed)
    model = train_random_model(
        rng, pipeline, coverage=coverage, significance=1.0, pruning="none"
    ).prune_to_size(leaf_count)
    assert_module_matches_model(model, make_edge_case_states(rng))


def test_module_reproduces_every_kind_of_warning(rng):
    model = train_random_model(rng, PIPELINE, significance=1.0, pruning="none")
    assert {"Ratio", "Stress"} & set(execute_exported_module(model)["TESTED"])
    warning_text = " ".join(
        assert_module_matches_model(tested_model, make_edge_case_states(rng, 600))
        for tested_model in (model, model.prune_to_size(4))
    )
    for expected_text in (
        *("Does not apply", 'where "Line 4-5" is out', "in this region had no result", "is missing, so both"),
        *("no learning state had", "is outside the learned", "far outside", "study's filter"),
    ):
        assert expected_text in warning_text


@pytest.mark.parametrize("categories", [[False, True], [0, 1], ["0", "1"]])
def test_numeric_categories_match_in_any_representation(rng, categories):
    table = pd.DataFrame({"s": pd.Categorical(rng.choice(categories, 50))})
    model = train_full_tree(table.assign(y=table.s.cat.codes * 10.0))
    for value in (1, 1.0, "1", "1.0", True, "TRUE", np.True_, np.float32(0), 2, "yes", pd.NA, None):
        assert_module_matches_model(model, pd.DataFrame({"s": [value]}))


def test_module_handles_category_unseen_at_node_and_split_on_missing():
    table = pd.DataFrame({"x": [0.0] * 8 + [2.5] * 4 + [np.nan] * 4, "s": list("aabbaabbccccabab")})
    model = train_full_tree(table.assign(y=[0, 0, 5, 5, 0, 0, 5, 5, 90, 90, 90, 90, 900, 900, 900, 900.0]))
    states = pd.DataFrame([{"x": x, "s": s} for x in (0, 2.5, np.inf, -np.inf, np.nan) for s in "abcd"])
    assert_module_matches_model(model, states)
    table = pd.DataFrame({"x": [0.0] * 8 + [2.5] * 4, "s": list("aabbaabbccab")})
    model = train_full_tree(table.assign(y=[0, 0, 5, 5, 0, 0, 5, 5, 90, 90, 90, 90.0]))
    assert "this part of the tree never saw" in assert_module_matches_model(model, states)


def test_module_handles_tree_deeper_than_recursion_limit():
    x = np.arange(1300.0)
    model = train_full_tree(pd.DataFrame({"x": x, "y": (-1) ** x * (1 + x / 1e4)}))
    assert model.get_nodes_table().depth.max() > sys.getrecursionlimit()
    assert_module_matches_model(model, pd.DataFrame({"x": [0, 650, 1299, np.nan]}))


def test_column_names_and_categories_are_escaped(rng, tmp_path):
    name = 'a"""\nraise SystemExit(3) #\\'
    category = "'\r\u2028\x00 \\N{x} {0} inf"
    table = pd.DataFrame({name: rng.choice([category, "nan?"], 60)})
    severity = 'coding: rot13\n"""'
    table[severity] = 50.0 * (table[name] == category)
    model = train_model(table, severity, [name])
    assert execute_exported_module(model)["SEVERITY"] == severity
    assert_module_matches_model(model, table[[name]])
    (tmp_path / "tree.py").write_text(generate_python_module(model), encoding="utf-8")
    subprocess.run([sys.executable, "-I", "-S", tmp_path / "tree.py"], check=True, capture_output=True)


def test_module_parses_states_as_the_engine_does(rng):
    model = train_model(make_grid_table(rng), GRID_SEVERITY)
    assess = execute_exported_module(model)["assess"]
    state = {"Load [MW]": 700.5, "Line 2-3": "out"}
    assert assess({"load_(mw)": "700,5", "LINE 2-3": "Out"}) == assess(state)
    assert '"Line 2-3" is missing' in assess({"Load [MW]": 700.5})["warning"]
    assert assess(state | {"V bus 4 [pu]": "Bad"})["warning"] == '"V bus 4 [pu]" is not a number'
    for invalid_state, expected_message in (
        ({"Load [MW]": "Bad"}, "not a number"),
        ({"Load [kW]": 7e5}, "unit"),
    ):
        with pytest.raises(ValueError, match=expected_message):
            assess(invalid_state)
    assert math.isfinite(assess({})["estimate"])


def test_module_applies_date_filter(rng):
    table = make_grid_table(rng, 300).assign(Time=pd.date_range("2025-01-01", periods=300))
    study = StudyDocument(table, pipeline=PreprocessingPipeline(filters=("Time >= '2025-03-01'",)))
    (model,), _ = study.train_models([TrainingTask(GRID_SEVERITY, None, sevgui.Settings(group=None))])
    assert "filter" in assert_module_matches_model(
        model, table.assign(Time=table.Time.mask(table.index % 7 == 0))
    )


def parse_or_none(parse, text, error_type):
    try:
        return parse(text)
    except error_type:
        return None


def test_module_parses_numbers_as_the_engine_does(rng):
    module = execute_exported_module(train_model(make_grid_table(rng), GRID_SEVERITY))
    assert module["assess"]({"Load [MW]": "1 200"}) == module["assess"]({"Load [MW]": 1200})
    magnitudes = [
        *("0", "12", "007", "1.5", "1,5", ".5", ",5", "5.", "5,", "1.200", "1,200", "0,200", "1234,567"),
        *("1 200", "1\u00a0200", "1\u202f200,5", "1'200.5", "1\u2019200", "1 200,500", "1 20", "1,200.5"),
        *("1.200,5", "1.200.300", "1,200,300", "1,2,3", "12,34,567", "1,23,45,678.9", "1e3", "1,5E-2"),
        *("1.5D+02", "1e999", "1_000", "0x10", "inf", "Infinity", "\u221e", "nan", "\uff11\uff12"),
        *("\u0661\u066b\u0665", "\u0967", "\u200b12", "Bad", "."),
    ]
    formats = ["{}", "-{}", "+ {}", "\u2212{}", "({})", "{}-", " {} %", "-%{}", "{} MW", "${}"]
    accepted_count = 0
    for magnitude, number_format in itertools.product(magnitudes, formats):
        text = number_format.format(magnitude)
        expected = parse_or_none(parse_number, text, sevgui.InputError)
        assert parse_or_none(module["_parse_number"], text, ValueError) == expected, text
        accepted_count += expected is not None
    assert 150 < accepted_count < 300


@pytest.mark.parametrize("name", ["Angle [°]", "angle [degrees]", "Angle in deg"])
def test_module_matches_unit_aliases_like_the_engine(name):
    table = pd.DataFrame({"Angle [deg]": np.arange(40.0), "y": np.repeat([0.0, 10.0], 20)})
    model = train_model(table, "y", ["Angle [deg]"])
    assert not assert_module_matches_model(model, pd.DataFrame({name: [10.0, 30.0]})).strip()
