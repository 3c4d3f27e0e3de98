"""Tests of competitor splits and manual tree edits."""

from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support.tree_editing_tables import (
    ATTRIBUTES,
    CORRELATED_MARGIN,
    LINE,
    LOAD,
    PATTERN,
    RESERVE,
    SEVERITY,
    compute_gain_with_missing,
    get_node_learning_rows,
    get_row_weights,
    make_editing_table,
    train_editing_model,
)

from sevgui.errors import InputError
from sevgui.model.prediction import predict_table
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training.competitor_splits import find_competitor_splits
from sevgui.training.model_editing import grow_subtree, prune_subtree, split_node

SETTINGS_VARIANTS = [
    {},
    {"weight": "Weight", "significance": 1.0},
    {"pruning": "holdout", "test_share": 0},
    {"test_share": 0, "max_depth": 4},
    {"pruning": "none", "test_share": 0, "coverage": None},
]


@pytest.fixture(scope="module")
def model():
    return train_editing_model(make_editing_table())


def find_best_gain_exhaustively(model, rows, name):
    values = sorted(rows[name].dropna().unique())
    if name in (PATTERN, LINE):
        subsets = (subset for size in range(len(values)) for subset in combinations(values, size + 1))
        branch_masks = [rows[name].isin(subset) for subset in subsets]
    else:
        branch_masks = [rows[name] < value for value in [*values[1:], np.inf]]
    return np.fmax.reduce(
        [np.nan, *(compute_gain_with_missing(model, rows, yes_mask, name) for yes_mask in branch_masks)]
    )


@pytest.mark.parametrize("weight", [None, "Weight"])
def test_competitors_match_exhaustive_search(weight):
    model = train_editing_model(
        make_editing_table(150), weight=weight, pruning="none", max_depth=3, significance=1.0
    )
    for node in model.get_nodes_table().itertuples():
        rows = get_node_learning_rows(model, node.node)
        competitors = find_competitor_splits(model, node.node).to_frame()
        expected = pd.Series(
            {name: find_best_gain_exhaustively(model, rows, name) for name in ATTRIBUTES}
        ).dropna()
        assert dict(zip(competitors.attribute, competitors.gain, strict=True)) == pytest.approx(
            expected.to_dict()
        )
        assert competitors.gain.is_monotonic_decreasing
        assert node.is_leaf or competitors.attribute[0] == node.attribute


def test_correlated_attribute_is_surrogate_but_split_attribute_is_not(model):
    competitors = find_competitor_splits(model, 0).to_frame()
    assert list(competitors.attribute[competitors.stand_in]) == [CORRELATED_MARGIN]
    competitors = find_competitor_splits(split_node(model, 0, LOAD, 620), 0).to_frame().set_index("attribute")
    assert competitors.likeness[LOAD] > 0.9
    assert not competitors.stand_in[LOAD]


def get_rules_outside_subtree(model, node):
    """Return the rules of the regions that are not below `node`."""
    rules = model.get_rules_table()
    return list(rules.rule[(rules.leaf < node) | (rules.leaf >= model.tree.subtree_end[node])])


def list_user_splits(model):
    return [
        (model.get_node_conditions(node), model.get_split_condition(node))
        for node in np.flatnonzero(model.tree["by_user"])
    ]


def apply_random_edit(model, node, rng):
    name = ATTRIBUTES[rng.integers(len(ATTRIBUTES))]
    value = rng.choice(get_node_learning_rows(model, node)[name].dropna().to_numpy(), 1).tolist()
    split_arguments = {"statuses": value} if name in (PATTERN, LINE) else {"threshold": value[0]}
    edits = [
        lambda: split_node(model, node, name),
        lambda: split_node(model, node, name, **split_arguments),
        lambda: grow_subtree(model, node),
        lambda: prune_subtree(model, node),
    ]
    return edits[rng.integers(len(edits))]()


@pytest.mark.parametrize("settings", SETTINGS_VARIANTS, ids=str)
def test_random_edit_sequences_stay_consistent_with_table(settings, tmp_path):
    table = make_editing_table()
    rng = np.random.default_rng(1)
    edit_count = 0
    model = train_editing_model(table, **settings)
    for _ in range(30):
        if rng.random() < 0.4:
            model = model.prune_to_size(int(rng.choice(model.get_pruning_table().leaves)))
        nodes = model.get_nodes_table()
        node = int(rng.choice(nodes.node[nodes.depth <= 3]))
        with suppress(InputError):
            previous_model = model
            model = apply_random_edit(model, node, rng)
            edit_count += 1
            assert get_rules_outside_subtree(model, node) == get_rules_outside_subtree(previous_model, node)
            assert model.tree.is_visible(model.alpha)[node]
            assert model.tree.is_valid(len(ATTRIBUTES))
            assert_statistics_match_table(model)
            smallest_model = model.prune_to_size(1)
            assert smallest_model.tree.has_split(smallest_model.alpha)[model.tree["by_user"] == 1].all()
    assert edit_count > 12
    save_study(StudyDocument(table, [model]), tmp_path / "edited.sevgui")
    loaded_model = load_study(tmp_path / "edited.sevgui").models[SEVERITY]
    pd.testing.assert_frame_equal(predict_table(loaded_model, table), predict_table(model, table))
    pd.testing.assert_frame_equal(loaded_model.get_pruning_table(), model.get_pruning_table())
    assert list(map(str, list_user_splits(loaded_model))) == list(map(str, list_user_splits(model)))
    assert loaded_model.fitted_tree.is_edited


def assert_statistics_match_table(model):
    table = model.dataset.table
    for leaf in model.leaves[:: len(model.leaves) // 5 + 1]:
        rows = get_node_learning_rows(model, leaf)
        assert len(rows) == model.tree["count"][leaf] >= model.settings.min_leaf
        assert model.tree["mean"][leaf] == pytest.approx(
            np.average(rows[SEVERITY], weights=get_row_weights(model, rows))
        )

    def compute_rmse(rows):
        errors = predict_table(model, rows).estimate - rows[SEVERITY]
        return np.sqrt(np.average(errors**2, weights=get_row_weights(model, rows)))

    step = model.get_pruning_table().iloc[model.pruning_step]
    assert step.leaves == len(model.leaves)
    assert step.learning_rmse == pytest.approx(compute_rmse(table.loc[model.learning_rows]))
    if len(model.test_rows):
        assert model.scores.rmse == pytest.approx(compute_rmse(table.loc[model.test_rows]))


def test_means_are_cross_fitted_without_test_set():
    table = make_editing_table(has_missing=False)
    edited_model = split_node(train_editing_model(table, test_share=0), 0, LOAD, 500)
    is_left, fold = table[LOAD] < 500, edited_model.dataset.partition
    expected = [table[SEVERITY][(is_left == is_left[row]) & (fold != fold[row])].mean() for row in range(40)]
    np.testing.assert_allclose(edited_model.held_out_predictions.estimate[:40], expected)
    assert "optimistic" in edited_model.scores.source


def test_growth_continues_below_user_splits(model):
    edited_model = split_node(split_node(model, 0, PATTERN, categories=["a", "B"]), 1, RESERVE, 100)
    regrown_model = grow_subtree(edited_model, 0)
    assert list(map(str, list_user_splits(regrown_model))) == list(map(str, list_user_splits(edited_model)))
    assert regrown_model.get_split_condition(0).categories == ("A", "B")
    assert regrown_model.scores.rmse < edited_model.scores.rmse / 2
    assert len(regrown_model.prune_to_size(1).leaves) == 3


def test_regrowing_root_restores_trained_tree(model):
    assert list(grow_subtree(prune_subtree(model, 0), 0).get_rules_table().rule) == list(
        model.get_rules_table().rule
    )
    assert len(grow_subtree(model.prune_to_size(1), 0).leaves) == len(model.leaves)


def test_splits_above_removed_edit_remain_and_become_prunable(model):
    node = int(model.get_nodes_table().query("depth == 2").node.iloc[0])
    smallest_model = split_node(model, node, "Noise").prune_to_size(1)
    for _ in range(2):
        pruned_model = prune_subtree(smallest_model, node)
        assert pruned_model.get_region_number(node)
        assert len(pruned_model.leaves) == len(smallest_model.leaves) - 1
        assert len(pruned_model.prune_to_size(1).leaves) == 1
        smallest_model = split_node(pruned_model, node, "Noise").prune_to_size(1)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: split_node(model, 0, "Noise", 0.0),
        lambda model: grow_subtree(split_node(model, 0, PATTERN, categories=["A"]), 0),
        lambda model: prune_subtree(model, 1),
        lambda model: split_node(model, 1, RESERVE),
        lambda model: grow_subtree(model.prune_to_size(10_000), 1),
    ],
)
def test_intervals_cover_new_states_after_edit(edit):
    new_states, coverages = make_editing_table(5000, seed=9), []
    for seed in (1, 2):
        predictions = predict_table(
            edit(train_editing_model(make_editing_table(1500, seed), test_share=0)), new_states
        )
        coverages.append(new_states[SEVERITY].between(predictions.low, predictions.high).mean())
    assert 0.87 < np.mean(coverages) < 0.93


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda model: split_node(model, 0, LOAD, 5000), "the same way.*runs from"),
        (
            lambda model: split_node(
                model, 0, LOAD, model.dataset.table[LOAD][model.learning_rows].nsmallest(3).max()
            ),
            "2 states",
        ),
        (lambda model: split_node(model, 0, LOAD, np.nan), "finite threshold"),
        (lambda model: split_node(model, 0, LOAD, "600"), "finite threshold"),
        (lambda model: split_node(model, 0, LOAD, categories=["A"]), "is a number"),
        (lambda model: split_node(model, 0, PATTERN, 1.0), "is categorical"),
        (lambda model: split_node(model, 0, PATTERN, categories=[]), "Choose the categories"),
        (lambda model: split_node(model, 0, PATTERN, categories=list("ABCD")), "the same way"),
        (lambda model: split_node(model, 0, PATTERN, categories=["E"]), 'never "E"'),
        (lambda model: split_node(model, 0, PATTERN, categories="AB"), 'never "AB"'),
        (
            lambda model: split_node(
                split_node(model, 0, PATTERN, categories=["A", "B"]), 1, PATTERN, categories=["A", "C"]
            ),
            "this node",
        ),
        (lambda model: split_node(split_node(model, 0, LINE), 1, LINE), "No test on"),
        (lambda model: split_node(model, 0, "Lod [MW]"), "Did you mean"),
        (lambda model: split_node(model, 10**6, LOAD), "no node"),
        (lambda model: prune_subtree(model.prune_to_size(1), 1), "no node"),
        (lambda model: prune_subtree(model, model.leaves[0]), "leaf already"),
        (
            lambda model: grow_subtree((full_model := model.prune_to_size(10**6)), full_model.leaves[0]),
            "can't grow: ",
        ),
    ],
)
def test_invalid_edit_is_rejected_and_model_is_unchanged(model, edit, reason):
    original_nodes = model.tree.nodes.tobytes()
    with pytest.raises(InputError, match=reason):
        edit(model)
    assert model.tree.nodes.tobytes() == original_nodes
