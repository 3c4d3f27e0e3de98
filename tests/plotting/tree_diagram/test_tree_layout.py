"""Tests of the node positions in the tree diagram."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import make_smooth_table, train_full_tree

from sevgui.plotting.tree_diagram.layout import BOX_WIDTH, compute_layout, find_nodes_to_fold


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(1, 150))
def test_node_boxes_are_ordered_centred_and_do_not_overlap(seed, leaf_count):
    rng = np.random.default_rng(seed)
    model = train_full_tree(make_smooth_table(rng, 150).assign(y=rng.lognormal(size=150))).prune_to_size(
        leaf_count
    )
    split_nodes = np.flatnonzero(model.tree.has_split(model.alpha))
    layout = compute_layout(
        model.tree, model.alpha, set(split_nodes[rng.uniform(size=len(split_nodes)) < 0.05].tolist())
    )
    for y in np.unique(layout.y):
        assert (np.diff(layout.x[layout.y == y]) > BOX_WIDTH).all()
    for layout_index, node in enumerate(layout.nodes):
        child_x = layout.x[model.tree.parent[layout.nodes] == node]
        assert not len(child_x) or np.isclose(child_x.mean(), layout.x[layout_index])


def test_large_tree_is_folded_to_fit_available_size(rng):
    model = train_full_tree(make_smooth_table(rng))
    layout = compute_layout(model.tree, model.alpha, find_nodes_to_fold(model.tree, model.alpha, 1100, 560))
    assert len(layout.nodes) >= 9
    assert layout.size[0] <= 1100
    assert layout.size[1] <= 560
