"""Assignment of states to leaves.

A missing value or category that a split never saw in training follows both branches, in proportion to their
weights.
"""

from typing import NamedTuple

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.parallel import ChunkedThreadPool, get_thread_count
from sevgui.engine.prediction_kernels import ColumnSet, SplitArrays, traverse_tree
from sevgui.engine.tree import LEAF, LEFT, Tree
from sevgui.progress import ProgressCallback, ignore_progress

_TRAVERSAL_COST = 30


class LeafAssignments(NamedTuple):
    """One entry (state, leaf, fraction) for each leaf that a state reaches.

    The first `state_count` entries are the states in order. The additional leaves of states that followed
    both branches come after them.
    """

    state_count: int
    state: IntArray
    leaf: IntArray
    fraction: FloatArray
    fork_state: IntArray  # the states that followed both branches
    fork_node: IntArray  # the node at which each did

    def average_by_state(self, node_values: FloatArray) -> FloatArray:
        """Return for each state the fraction-weighted mean of `node_values` over its leaves."""
        if not len(self.fork_state):
            return node_values[self.leaf]
        return np.bincount(self.state, self.fraction * node_values[self.leaf], self.state_count).astype(
            np.float64
        )

    def reduce_by_state(self, node_values: np.ndarray, ufunc: np.ufunc) -> np.ndarray:
        """Reduce `node_values` over each state's leaves with `ufunc`, such as np.maximum."""
        reduced = node_values[self.leaf[: self.state_count]]
        ufunc.at(reduced, self.state[self.state_count :], node_values[self.leaf[self.state_count :]])
        return reduced

    def get_unique_leaves(self) -> IntArray:
        """Return each state's leaf, or LEAF (-1) for a state that reaches several."""
        leaves = self.leaf[: self.state_count].copy()
        extra_states = self.state[self.state_count :]
        leaves[extra_states[self.leaf[self.state_count :] != leaves[extra_states]]] = LEAF
        return leaves

    def map_to_pruned(self, pruned_leaves: IntArray) -> LeafAssignments:
        """Return the assignments in a pruned tree; `pruned_leaves` maps each node to its leaf there."""
        return self._replace(leaf=pruned_leaves[self.leaf])


# A value within `reach` of the threshold goes to the first child if it is below the threshold, otherwise to
# the second.
_FAST_SPLIT_DTYPE = np.dtype([("threshold", "f8"), ("reach", "f8"), ("children", "i8", (2,))])


def _build_fast_splits(tree: Tree) -> np.ndarray:
    """Return the fast-path record of each node.

    A categorical split between two consecutive codes, such as in and out, becomes a threshold comparison.
    """
    fast_splits = np.empty(len(tree), _FAST_SPLIT_DTYPE)
    fast_splits["threshold"], fast_splits["reach"] = tree["threshold"], np.inf
    fast_splits["children"][:, 0], fast_splits["children"][:, 1] = np.arange(1, len(tree) + 1), tree.right
    pair_starts = tree.category_offsets[:-1][np.diff(tree.category_offsets) == 2]
    pair_starts = pair_starts[
        tree.categories["code"][pair_starts + 1] == tree.categories["code"][pair_starts] + 1
    ]
    nodes = tree.categories["node"][pair_starts]
    fast_splits["threshold"][nodes], fast_splits["reach"][nodes] = (
        tree.categories["code"][pair_starts] + 0.5,
        1,
    )
    for child in (0, 1):
        is_left = tree.categories["side"][pair_starts + child] == LEFT
        fast_splits["children"][nodes, child] = np.where(is_left, nodes + 1, tree.right[nodes])
    return fast_splits


class TreeTraverser:
    """Assigns states to the leaves of a tree pruned at `alpha`.

    `value_rows` gives each attribute's row in the value matrix; None means the attribute's own index.
    """

    def __init__(self, tree: Tree, alpha: float = 0.0, value_rows: IntArray | None = None) -> None:
        attribute = tree["attribute"] if value_rows is None else value_rows[tree["attribute"]]
        self._weight = tree["weight"]
        self._splits = SplitArrays(
            np.where(tree.has_split(alpha), attribute, LEAF),
            tree["threshold"].copy(),
            tree.right,
            tree["blank_side"].copy(),
            tree.category_offsets,
            tree.categories,
            _build_fast_splits(tree),
        )

    def traverse_columns(
        self, columns: ColumnSet, first_state: int, nodes: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Write the leaf of each state from `first_state` on into `nodes`; the fast path for large batches.

        Return the states that must follow both branches, to be passed to `assign_leaves`, and the flat
        indices of the out-of-range cells.
        """
        out_of_range_cells = columns.traverse_tree(self._splits, first_state, nodes)
        return first_state + np.flatnonzero((self._splits.column != LEAF)[nodes]), out_of_range_cells

    def assign_leaves(
        self, values: FloatArray, rows: IntArray, progress: ProgressCallback = ignore_progress
    ) -> LeafAssignments:
        """Return the leaf assignments of the states `rows`; `values` has shape (attribute, state)."""
        state, fraction = np.arange(len(rows)), np.ones(len(rows))
        node = np.zeros(len(rows), np.int64)
        with ChunkedThreadPool(get_thread_count(), lambda fraction: progress(fraction, "Scoring")) as pool:
            pool.run_chunked(
                lambda chunk: traverse_tree(self._splits, values, rows[chunk], node[chunk]),
                len(rows),
                _TRAVERSAL_COST * len(rows),
            )
        blocked = np.flatnonzero(self._splits.column[node] != LEAF)
        fork_states, fork_nodes = [state[:0]], [node[:0]]
        while len(blocked):
            fork = node[blocked]
            right = self._splits.right[node[blocked]]
            fork_states.append(state[blocked])
            fork_nodes.append(fork)
            active = np.concatenate([blocked, len(state) + np.arange(len(blocked))])
            state = np.concatenate([state, state[blocked]])
            right_fraction = self._weight[right] / (self._weight[fork + 1] + self._weight[right])
            fraction = np.concatenate([fraction, fraction[blocked] * right_fraction])
            fraction[blocked] *= 1 - right_fraction
            reached_nodes = np.concatenate([fork + 1, right])
            traverse_tree(self._splits, values, rows[state[active]], reached_nodes)
            node = np.concatenate([node, right])
            node[active] = reached_nodes
            blocked = active[self._splits.column[reached_nodes] != LEAF]
        return LeafAssignments(
            len(rows), state, node, fraction, np.concatenate(fork_states), np.concatenate(fork_nodes)
        )
