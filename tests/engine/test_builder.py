"""Tests of tree growth: stopping criteria, significance, determinism and cancellation."""

import numpy as np
import pandas as pd
import pytest
from support.tables import make_smooth_table, train_full_tree

import sevgui
from sevgui.engine import cross_validation, parallel, presort
from sevgui.engine.tree import StopReason
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model


def test_each_stopping_criterion_is_applied_and_recorded(rng):
    table = make_smooth_table(rng)
    shallow_model = train_full_tree(table, max_depth=2)
    assert shallow_model.get_nodes_table().depth.max() == 2
    assert set(shallow_model.tree["stop"][shallow_model.leaves]) == {StopReason.MAX_DEPTH}
    nodes = train_full_tree(table, stop_std=15.0).get_nodes_table()
    assert (nodes["std"][nodes.is_leaf] <= 15).all()
    assert (nodes["std"][~nodes.is_leaf] > 15).all()
    significance_model = train_full_tree(table, min_leaf=5, significance=0.01)
    insignificant_nodes = significance_model.tree.nodes[
        significance_model.tree["stop"] == StopReason.NOT_SIGNIFICANT
    ]
    assert len(insignificant_nodes) > 10
    assert (insignificant_nodes["p_value"] > 0.01).all()


NOISE_GENERATORS = {
    "normal": lambda rng, row_count: rng.normal(size=row_count),
    "skewed": lambda rng, row_count: rng.lognormal(0, 2, row_count),
    "mostly zero": lambda rng, row_count: (
        rng.exponential(size=row_count) * (rng.uniform(size=row_count) < 0.04)
    ),
}


@pytest.mark.parametrize("noise", NOISE_GENERATORS)
@pytest.mark.parametrize("row_count", [40, 500])
def test_false_split_rate_on_noise_matches_significance_level(rng, noise, row_count):
    split_count = 0
    for _ in range(150):
        table = pd.DataFrame(rng.normal(size=(row_count, 3))).add_prefix("x")
        table["x0"] = table.x0.mask(table.x1 > 1)
        table["line"] = np.where(rng.uniform(size=row_count) < 0.05, "out", "in")
        table["pattern"] = rng.choice(list("abcdefgh"), row_count)
        table["y"] = NOISE_GENERATORS[noise](rng, row_count)
        split_count += len(train_full_tree(table, min_leaf=5, max_depth=1, significance=0.1).leaves) > 1
    assert split_count <= 26  # three standard deviations above 10 %


def test_outage_of_six_states_among_thousands_is_significant(rng):
    table = pd.DataFrame(rng.normal(size=(4000, 60))).add_prefix("x")
    table["line"] = np.where(np.arange(4000) < 6, "out", "in")
    table["y"] = rng.gamma(2, 10, 4000) + 400 * (table.line == "out")
    assert str(train_full_tree(table, min_leaf=5, significance=0.05).get_split_condition(0)) == "line is out"


def test_very_deep_tree_is_supported():
    table = pd.DataFrame({"x": np.arange(1200) + 0.5, "y": np.arange(1200) % 2.0})
    model = train_full_tree(table)
    assert model.get_nodes_table().depth.max() > 1000
    assert predict_table(model, table).estimate.equals(table.y.rename("estimate"))


@pytest.mark.parametrize("pruning", ["cv", "none"])
def test_model_is_independent_of_thread_count(rng, monkeypatch, pruning):
    table = make_smooth_table(rng, 3000).round(2)
    monkeypatch.setattr(parallel, "_MIN_CELLS_PER_THREAD", 10)
    settings = sevgui.Settings(pruning=pruning, coverage=0.9 if pruning == "cv" else None)
    trees = []
    for thread_count in (1, 3):
        monkeypatch.setattr(parallel.numba.config, "NUMBA_NUM_THREADS", thread_count)
        trees.append(train_model(table, "y", settings=settings).tree.nodes.tobytes())
    assert trees[0] == trees[1]


def test_model_is_independent_of_chunk_size(rng, monkeypatch):
    table = make_smooth_table(rng, 3000).round(2)
    table["gappy"] = table.y.mask(rng.uniform(size=3000) < 0.2) + rng.normal(size=3000)
    table["pattern"] = rng.choice(list("ABCDE"), 3000)
    names = list(table.columns.drop("y"))
    expected_model = train_model(table, "y", names)
    monkeypatch.setattr(parallel, "_MAX_CELLS_PER_CHUNK", 5000)
    monkeypatch.setattr(presort, "_CACHE_BLOCK_SIZE", 70)
    monkeypatch.setattr(cross_validation, "_MAX_BATCHED_CELLS", 0)
    chunked_model = train_model(table, "y", names)
    assert chunked_model.tree.nodes.tobytes() == expected_model.tree.nodes.tobytes()
    assert chunked_model.get_pruning_table().equals(expected_model.get_pruning_table())


def test_thread_pool_starts_no_chunk_after_cancellation():
    started_chunks = []

    def cancel_after_first_chunk(fraction):
        if started_chunks:
            raise sevgui.Cancelled

    with pytest.raises(sevgui.Cancelled), parallel.ChunkedThreadPool(1, cancel_after_first_chunk) as pool:
        pool.run_chunked(started_chunks.append, 50, 10**12)
    assert started_chunks == [slice(0, 1)]


def test_progress_is_monotonic_and_can_cancel(rng):
    table, fractions = make_smooth_table(rng, 3000), []
    train_model(table, "y", progress=lambda fraction, message: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel_while_growing(fraction, message):
        if message.startswith(("Growing", "Scoring")):
            raise sevgui.Cancelled

    with pytest.raises(sevgui.Cancelled):
        train_model(table, "y", progress=cancel_while_growing)
