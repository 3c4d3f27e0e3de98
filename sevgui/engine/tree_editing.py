"""Manual edits of a fitted tree: user splits, subtree replacement and refitting."""

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.builder import WeightedTarget, build_leaf_nodes
from sevgui.engine.pruning import compute_pruning_alphas
from sevgui.engine.tree import CATEGORY_DTYPE, LEAF, LEFT, RIGHT, StopReason, Tree

_STATISTIC_FIELDS = ["count", "weight", "mean", "squares", "squares_above"]
_ALPHA_STEP_FACTOR = 1.001


def build_stump(
    attribute: int,
    values: FloatArray,
    threshold: float,
    goes_left: BoolArray,
    target: WeightedTarget,
    min_leaf: int,
) -> Tree:
    """Return a three-node tree for a user-defined split of one node's states.

    A NaN `threshold` denotes a categorical split. Missing values go to the side with the higher gain, as in
    any other split.
    """
    is_missing = np.isnan(values)
    left_masks = {RIGHT: goes_left & ~is_missing, LEFT: goes_left | is_missing}
    candidates = {
        side: _build_stump_nodes(left_mask, target)
        for side, left_mask in left_masks.items()
        if 0 < left_mask.sum() < len(left_mask)
    }
    scores = {
        side: (nodes["count"].min() >= min_leaf, nodes["gain"][0]) for side, nodes in candidates.items()
    }
    missing_side = max(scores, key=scores.__getitem__)
    nodes = candidates[missing_side]
    root = nodes[0]
    root["attribute"], root["threshold"], root["blank_side"] = (
        attribute,
        threshold,
        missing_side * is_missing.any(),
    )
    root["by_user"], root["alpha"] = 1, np.inf
    nodes["stop"][1:] = StopReason.BY_USER
    codes, first_indices = np.unique(
        values[~is_missing] if np.isnan(threshold) else values[:0], return_index=True
    )
    categories = np.zeros(len(codes), CATEGORY_DTYPE)
    categories["code"], categories["side"] = (
        codes,
        np.where(goes_left[~is_missing][first_indices], LEFT, RIGHT),
    )
    return Tree(nodes, categories)


def _build_stump_nodes(left_mask: BoolArray, target: WeightedTarget) -> np.ndarray:
    """Return the records of a root and its two children, with the gain of the partition `left_mask`."""
    left_count, state_count = int(left_mask.sum()), len(left_mask)
    rows = np.argsort(~left_mask, kind="stable")
    nodes = build_leaf_nodes(
        np.array([0, 0, left_count]), np.array([state_count, left_count, state_count]), rows, target
    )
    nodes["gain"][0] = (nodes["weight"][1:] * (nodes["mean"][1:] - nodes["mean"][0]) ** 2).sum()
    return nodes


def build_leaf(tree: Tree, node: int) -> Tree:
    """Return `node` as a single-leaf tree, to be grafted in place of its subtree."""
    leaf = tree.nodes[node : node + 1].copy()
    leaf["attribute"], leaf["threshold"], leaf["stop"] = LEAF, np.nan, StopReason.BY_USER
    for field in ("blank_side", "gain", "alpha", "by_user"):
        leaf[field] = 0
    return Tree(leaf, np.empty(0, CATEGORY_DTYPE))


def find_pinned_nodes(tree: Tree) -> BoolArray:
    """Return a mask of the user-defined splits and their ancestors, which are never pruned."""
    user_split_counts = np.append(0, np.cumsum(tree["by_user"]))
    return np.asarray(user_split_counts[tree.subtree_end] > user_split_counts[:-1])


def clamp_alphas_above(alpha: FloatArray, current_alpha: float) -> FloatArray:
    """Return `alpha` raised where necessary so that its splits are not pruned at `current_alpha`."""
    return np.maximum(alpha, max(current_alpha * _ALPHA_STEP_FACTOR, np.finfo(np.float64).tiny))


def graft_subtree(tree: Tree, node: int, subtree: Tree, current_alpha: float) -> Tree:
    """Return `tree` with the subtree of `node` replaced by `subtree`.

    The other nodes keep their alphas, so the edit changes nothing else at `current_alpha`. User-defined
    splits and their ancestors get an infinite alpha and are never pruned.
    """
    end = tree.subtree_end[node]
    nodes = np.concatenate([tree.nodes[:node], subtree.nodes, tree.nodes[end:]])
    category_nodes = tree.categories["node"]
    subtree_categories = subtree.categories.copy()
    later_categories = tree.categories[category_nodes >= end].copy()
    subtree_categories["node"] += node
    later_categories["node"] += node + len(subtree) - end
    edited_tree = Tree(
        nodes, np.concatenate([tree.categories[category_nodes < node], subtree_categories, later_categories])
    )
    alpha, is_pinned = nodes["alpha"], find_pinned_nodes(edited_tree)
    alpha[is_pinned] = np.inf
    # Splits that were pinned only by an edit that has now been removed get their cost-complexity alpha back.
    if len(unpinned_nodes := np.flatnonzero(np.isinf(alpha) & ~is_pinned)):
        pruning_alphas = clamp_alphas_above(compute_pruning_alphas(edited_tree), current_alpha)
        for unpinned_node in unpinned_nodes[::-1]:
            alpha[unpinned_node] = max(
                pruning_alphas[unpinned_node],
                alpha[unpinned_node + 1],
                alpha[edited_tree.right[unpinned_node]],
            )
    if node:
        subtree_slice = slice(node, node + len(subtree))
        alpha[subtree_slice] = np.minimum(alpha[subtree_slice], alpha[edited_tree.parent[node]])
    return edited_tree


def refit_statistics(tree: Tree, rows: IntArray, leaves: IntArray, target: WeightedTarget) -> Tree:
    """Return a tree with the same splits and the node statistics of `rows`.

    `leaves` is the leaf of each row, and both are sorted by leaf. A node without rows inherits its parent's
    statistics.
    """
    starts = np.searchsorted(leaves, np.arange(len(tree)))
    ends = np.searchsorted(leaves, tree.subtree_end)
    nodes = tree.nodes.copy()
    reached_nodes = np.flatnonzero(ends > starts)
    statistics = build_leaf_nodes(starts[reached_nodes], ends[reached_nodes], rows, target)
    for field in _STATISTIC_FIELDS:
        nodes[field][reached_nodes] = statistics[field]
    for node in np.flatnonzero(ends == starts):
        parent = nodes[tree.parent[node]]
        for field in _STATISTIC_FIELDS:
            nodes[field][node] = parent[field]
        nodes["count"][node] = 1  # so that its shrunk spread equals its parent's
    return Tree(nodes, tree.categories)
