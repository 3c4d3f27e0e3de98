"""Per-node statistics that need the states a tree was fitted to, not only its stored moments."""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.tree import Tree


@dataclass(frozen=True, eq=False)
class LeafSample:
    """The `rows` that `tree` was fitted to, by ascending severity, with the unpruned leaf of each."""

    tree: Tree
    rows: IntArray
    leaves: IntArray

    def compute_leaf_quantiles(self, target: WeightedTarget, alpha: float, tail: float) -> FloatArray:
        """Return the weighted severity quantiles at `tail` and `1 - tail` of each leaf at `alpha`.

        The shape is (2, node_count), with NaN for the other nodes. Each quantile is an observed severity, so
        it equals a tied value exactly. A new state counts as one more sample; a leaf with too few states for
        `tail` gets its minimum and maximum.
        """
        pruned_leaves = self.tree.map_to_pruned_leaves(alpha)[self.leaves]
        # NumPy's stable sort is a radix sort for integers of up to 16 bits.
        order = np.argsort(pruned_leaves.astype(np.min_scalar_type(len(self.tree))), kind="stable")
        sorted_target = target.select_rows(self.rows[order])
        node_counts = np.bincount(pruned_leaves, minlength=len(self.tree))
        nodes = np.flatnonzero(node_counts)
        counts = node_counts[nodes]
        stops = np.cumsum(counts)
        starts = stops - counts
        cumulative_weight = np.append(0, np.cumsum(sorted_target.weight))
        mean_weight = (cumulative_weight[stops] - cumulative_weight[starts]) / counts
        tail_weight = (tail * (counts + 1) - 1 + 1e-6) * mean_weight
        indices = [
            np.searchsorted(cumulative_weight[1:], cumulative_weight[starts] + tail_weight, "right"),
            np.searchsorted(cumulative_weight[1:], cumulative_weight[stops] - tail_weight, "left"),
        ]
        quantiles = np.full((2, len(self.tree)), np.nan)
        quantiles[:, nodes] = sorted_target.severity[np.clip(indices, starts, stops - 1)]
        return quantiles

    def compute_node_means(self, row_values: FloatArray, prior_count: float) -> FloatArray:
        """Return each node's mean of `row_values`, shrunk to the overall mean by `prior_count` states."""
        values = row_values[self.rows]
        sums = self._sum_over_subtrees(values)
        counts = self._sum_over_subtrees(np.ones(len(values)))
        return np.asarray((sums + prior_count * values.mean()) / (counts + prior_count))

    def _sum_over_subtrees(self, values: FloatArray) -> FloatArray:
        cumulative_sums = np.append(0, np.cumsum(np.bincount(self.leaves, values, len(self.tree))))
        return np.asarray(cumulative_sums[self.tree.subtree_end] - cumulative_sums[:-1])
