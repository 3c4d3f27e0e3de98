"""Tests of the coverage, width and skew of prediction intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sevgui
from sevgui.assessment.security.security_bounds import compute_cross_validated_bounds, compute_severity_bounds
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.leaf_sample import LeafSample
from sevgui.engine.prediction_intervals import build_strata
from sevgui.model import fitted_tree as fitted_tree_module
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model


def make_regime_table(rng, row_count):
    """Return a table with three regimes: zero, low variance, and high variance with a long upper tail."""
    x = rng.uniform(0, 3, row_count)
    y = np.select([x < 1, x < 2], [0.0, rng.normal(60, 2, row_count)], 200 + rng.gamma(1.5, 40, row_count))
    return pd.DataFrame({"x": x, "z": rng.uniform(size=row_count), "y": y})


@pytest.mark.parametrize("pruning", ["cv", "holdout"])
def test_interval_width_and_skew_adapt_to_each_regime(rng, pruning):
    model = train_model(make_regime_table(rng, 9000), "y", settings=sevgui.Settings(pruning=pruning))
    new_states = make_regime_table(rng, 15_000)
    predictions = predict_table(model, new_states)
    is_covered = new_states.y.between(predictions.low, predictions.high)
    regime = new_states.x.astype(int)
    assert is_covered[regime == 0].mean() > 0.99
    assert (predictions.high - predictions.low)[regime == 0].median() == 0
    assert 0.86 < is_covered[regime == 1].mean() < 0.94
    assert 0.86 < is_covered[regime == 2].mean() < 0.94
    wide_predictions = predictions[regime == 2]
    assert (wide_predictions.high - wide_predictions.estimate).median() > 1.3 * (
        wide_predictions.estimate - wide_predictions.low
    ).median()
    assert predictions.low.min() >= 0


@pytest.mark.parametrize("leaf_count", [2, 20, 100_000])
@pytest.mark.parametrize("coverage", [0.8, 0.9])
def test_coverage_is_nominal_at_every_tree_size(rng, leaf_count, coverage):
    table = pd.DataFrame(rng.uniform(size=(14_000, 3)), columns=list("abc"))
    table["y"] = 100 * table.a * table.b + rng.lognormal(1, 0.8, 14_000) * (1 + 3 * table.c)
    settings = sevgui.Settings(significance=1.0, coverage=coverage, test_share=0.7)
    assert train_model(table, "y", settings=settings).prune_to_size(
        leaf_count
    ).scores.coverage == pytest.approx(coverage, abs=0.03)


TIE_TRANSFORMS = {
    "mostly 0": lambda loss: np.maximum(loss - 300, 0),
    "rarely above 0": lambda loss: np.maximum(loss - 420, 0),
    "0 or 1": lambda loss: (loss > 300) * 1.0,
    "capped": lambda loss: np.minimum(loss, 180.1),
    "steps": lambda loss: np.round(loss / 100) / 10,
}


def make_tied_table(rng, transform, row_count=2000):
    load = rng.uniform(800, 1200, row_count)
    is_out = rng.random(row_count) < 0.2
    loss = 100 + 0.5 * (load - 800) + 150 * is_out + rng.normal(0, 10, row_count)
    return pd.DataFrame({"load": load, "line": np.where(is_out, "out", "in"), "y": transform(loss)})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TIE_TRANSFORMS)
def test_coverage_holds_with_tied_severities(name, seed):
    rng = np.random.default_rng(seed)
    table = make_tied_table(rng, TIE_TRANSFORMS[name])
    new_states = make_tied_table(rng, TIE_TRANSFORMS[name], 6000)
    model = train_model(table, "y", ["load", "line"], sevgui.Settings(test_share=0))
    predictions = predict_table(model, new_states)
    is_covered = new_states.y.between(predictions.low, predictions.high)
    assert is_covered.mean() > 0.88
    assert model.scores.coverage == pytest.approx(is_covered.mean(), abs=0.03)
    region_coverage = is_covered.groupby(predictions.leaf).agg(["mean", "size"])
    assert region_coverage.query("size >= 300")["mean"].min() > 0.8


@pytest.mark.parametrize("low_is_severe", [False, True])
@pytest.mark.parametrize("name", TIE_TRANSFORMS)
def test_security_bound_holds_with_ties_on_either_side(rng, name, low_is_severe):
    table = make_tied_table(rng, TIE_TRANSFORMS[name])
    new_states = make_tied_table(rng, TIE_TRANSFORMS[name], 6000)
    model = train_model(table, "y", ["load", "line"], sevgui.Settings(low_is_severe=low_is_severe))
    sign = -1 if low_is_severe else 1
    bounds = compute_severity_bounds(model, 0.99)[predict_table(model, new_states).leaf]
    assert (sign * new_states.y > sign * bounds).mean() < 0.01
    rows, fold_bounds = compute_cross_validated_bounds(model, 0.99)
    assert (sign * table.y[rows] > sign * fold_bounds).mean() < 0.01


@pytest.mark.parametrize("tail", [0.005, 0.05, 0.25])
@pytest.mark.parametrize("leaf_count", [1, 7, 10_000])
def test_leaf_quantiles_match_sorted_leaves(rng, leaf_count, tail):
    table = make_regime_table(rng, 600)
    model = train_model(table, "y", settings=sevgui.Settings(significance=1.0)).prune_to_size(leaf_count)
    rows = model.dataset.rows_by_severity
    sample = LeafSample(model.tree, rows, model.fitted_tree.get_unpruned_leaves(rows))
    quantiles = sample.compute_leaf_quantiles(model.dataset.target, model.alpha, tail)
    for leaf in model.leaves:
        severities = sorted(table.y[model.fitted_tree.get_node_rows(leaf)])
        rank = int(tail * len(severities)) + 1
        assert list(quantiles[:, leaf]) == [severities[rank - 1], severities[-rank]]


def test_leaf_quantiles_follow_weights():
    table = pd.DataFrame({"x": np.arange(200.0), "y": np.arange(200.0)})
    model = train_model(table, "y", ["x"], sevgui.Settings(max_depth=0, test_share=0))
    target = WeightedTarget(table.y.to_numpy(), np.where(table.y < 100, 1e-12, 1.0))
    sample = LeafSample(model.tree, np.arange(200), np.zeros(200, np.int64))
    assert list(sample.compute_leaf_quantiles(target, 0.0, 0.1)[:, 0]) == [110, 189]


@pytest.mark.parametrize(
    "level_counts, expected_strata",
    [
        ([500, 300, 100], [0, 1, 2]),
        ([500, 300, 99], [0, 1, 1]),
        ([20, 300, 0, 150], [0, 0, 1]),
        ([90, 90], [0, 0]),
    ],
)
def test_rare_outage_orders_join_a_neighbouring_stratum(level_counts, expected_strata):
    levels = np.repeat(np.arange(len(level_counts)), level_counts)
    strata = build_strata(levels, np.arange(len(levels)))
    assert list(strata[np.unique(levels, return_index=True)[1]]) == expected_strata


def test_example_covers_every_outage_order(example_study):
    outage_orders = (example_study.table.filter(regex=r"^(Line|Unit) [^\[]*$") == "out").sum(axis=1)
    for model in example_study.models.values():
        predictions = model.held_out_predictions
        is_covered = predictions.severity.between(predictions.low, predictions.high)
        coverage = is_covered.groupby(outage_orders[predictions.row].to_numpy()).mean()
        assert list(coverage.index) == [0, 1, 2]
        assert coverage.min() > 0.83


def test_calibration_by_outage_order_widens_the_example_by_under_15_percent(example_study, monkeypatch):
    def compute_mean_width(model):
        return (model.held_out_predictions.high - model.held_out_predictions.low).mean()

    widths = {model: compute_mean_width(model) for model in example_study.models.values()}
    monkeypatch.setattr(
        fitted_tree_module, "compute_outage_orders", lambda dataset: np.zeros(len(dataset.table), np.int64)
    )
    for model, width in widths.items():
        pooled_tree = FittedTree(model.dataset, model.tree, model.fitted_tree.fold_trees)
        assert width < 1.15 * compute_mean_width(replace(model, fitted_tree=pooled_tree))
