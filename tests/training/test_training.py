"""Tests of training a model from a table."""

import numpy as np
import pandas as pd
import pytest
from support.tables import (
    EXAMPLE_SEVERITY,
    GRID_SEVERITY,
    make_grid_table,
    make_smooth_table,
    make_unpruned_settings,
    train_full_tree,
)

import sevgui
from sevgui.model.prediction import predict_table
from sevgui.training.competitor_splits import find_competitor_splits
from sevgui.training.trainer import TrainingTask, train_model


def test_example_study_has_expected_root_split_and_attributes(example_study):
    model = example_study.models[EXAMPLE_SEVERITY]
    assert str(model.get_split_condition(0)) == "Line 3-4 circuit 2 is out"
    assert model.compute_importance().index[0] == "Line 3-4 circuit 2"
    assert model.compute_importance().sum() == pytest.approx(1)
    assert not [name for name in model.attributes if name == "State" or name.startswith("Severity")]
    assert "463" in " ".join(model.notes)
    assert 0.87 < model.scores.coverage < 0.93


def test_row_labels_are_preserved_and_table_is_not_modified(rng):
    table = make_grid_table(rng).set_index("State")
    original_table = table.copy()
    model = train_model(table, GRID_SEVERITY)
    assert {*model.learning_rows, *model.test_rows} == set(table[GRID_SEVERITY].dropna().index)
    pd.testing.assert_frame_equal(table, original_table)
    competitors = find_competitor_splits(model, 0).to_frame()
    table.loc[:, "Load [MW]"] = 0.0
    pd.testing.assert_frame_equal(find_competitor_splits(model, 0).to_frame(), competitors)


def test_zero_weight_equals_a_deleted_row(rng):
    table = make_smooth_table(rng).assign(w=rng.integers(0, 3, 800))
    settings = sevgui.Settings(weight="w")
    with_zeros, without_zeros = (
        train_model(variant, "y", settings=settings) for variant in (table, table[table.w > 0])
    )
    pd.testing.assert_frame_equal(with_zeros.get_rules_table(), without_zeros.get_rules_table())
    assert with_zeros.scores == without_zeros.scores
    assert "w" not in with_zeros.attributes


def test_scores_without_a_test_set_are_cross_validated(rng):
    table = make_smooth_table(rng).assign(y=rng.normal(size=800))
    scores = train_full_tree(table, coverage=0.9).scores
    assert scores.r2 < -0.5
    assert scores.count == 800
    assert "cross-validated" in scores.source
    assert train_full_tree(table).scores is None


def test_batch_training_matches_individual_training(example_study):
    tasks = [TrainingTask(severity, None, sevgui.Settings()) for severity in example_study.models]
    models, failures = example_study.train_models([*tasks, TrainingTask("State", None, sevgui.Settings())])
    assert list(failures) == ["State"]
    assert len(models) == 4
    for model in models:
        pd.testing.assert_frame_equal(
            model.get_rules_table(), example_study.models[model.severity].get_rules_table()
        )


def test_printed_rules_route_states_as_the_engine_does(rng):
    table = make_smooth_table(rng) * 1.2345678
    model = train_full_tree(table, min_leaf=10)
    new_states = make_smooth_table(rng, 3000) * 1.2345678
    leaf = predict_table(model, new_states).leaf
    for region in model.get_rules_table().itertuples():
        assert list(new_states.query(region.rule.replace("≤", "<=").replace("≥", ">=")).index) == list(
            new_states.index[leaf == region.leaf]
        )
        assert all(
            region.rule.count(f"{name} ") - region.rule.count("and ") * (name == "d") <= 1 for name in "abcd"
        )


def test_rules_format_ranges_categories_and_missing_values():
    reserve = np.tile([100, 140, 240, np.nan], 5)
    table = pd.DataFrame({"Q reserve [Mvar]": reserve, "y": np.tile([90.0, 40, 10, 10], 5)})
    assert list(train_full_tree(table).get_rules_table().rule) == [
        "Q reserve < 120 Mvar",
        "120 ≤ Q reserve < 200 Mvar",
        "Q reserve ≥ 200 Mvar or missing",
    ]
    table = pd.DataFrame({"Unit": ["on", "off", "standby", None] * 5, "y": [1.0, 5, 5, 20] * 5})
    assert sorted(train_full_tree(table).get_rules_table().rule) == [
        "Unit is missing",
        "Unit is on",
        "Unit is one of off, standby",
    ]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda table: table.rename(columns={"y": "Y [MW]"}), 'Did you mean "Y'),
        (
            lambda table: table.astype({"y": object}).assign(
                y=lambda table: table.y.mask(table.index == 4, "high")
            ),
            '"high" in row 5',
        ),
        (lambda table: table.assign(a=table.a.mask(table.index == 9, -np.inf)), '"a" is infinite in row 10'),
        (lambda table: table.assign(a=pd.Timestamp("2024-01-01")), '"a" holds dates'),
        (lambda table: table.assign(w=-1), '"w" is -1 in row 1'),
        (lambda table: table[:7], "Too few rows"),
        (lambda table: table.rename(columns={"b": "a"}), 'two columns named "a"'),
        (lambda table: table.rename(columns={"d": 4}), "column 4"),
    ],
)
def test_invalid_table_raises_error_naming_cause(rng, corrupt, message):
    with pytest.raises(sevgui.InputError, match=message):
        train_model(
            corrupt(make_smooth_table(rng, 50).assign(w=1)), "y", ["a", "c"], sevgui.Settings(weight="w")
        )


@pytest.mark.parametrize(
    "invalid_setting",
    [
        {"min_leaf": 2.5},
        {"min_leaf": True},
        {"stop_std": np.nan},
        {"significance": 0},
        {"coverage": 90},
        {"seed": -1},
        {"folds": None},
    ],
)
def test_invalid_setting_raises_error_naming_setting(invalid_setting):
    with pytest.raises(sevgui.InputError, match=next(iter(invalid_setting))):
        make_unpruned_settings(**invalid_setting)
