"""Combination of the leaves that a state reaches into one prediction."""

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.engine.traversal import LeafAssignments


def aggregate_leaf_predictions(
    leaf_assignments: LeafAssignments, node_means: FloatArray, bounds: FloatArray
) -> dict[str, np.ndarray]:
    """Return the estimate, low, high and leaf of each state.

    A state in several leaves gets their weighted mean, and an interval that covers all of theirs.
    """
    if not len(leaf_assignments.fork_state):
        leaves = leaf_assignments.leaf.copy()
        return {
            "estimate": node_means[leaves],
            "low": bounds[0][leaves],
            "high": bounds[1][leaves],
            "leaf": leaves,
        }
    with np.errstate(invalid="ignore"):  # bounds are NaN if there is no interval
        low = leaf_assignments.reduce_by_state(bounds[0], np.minimum)
        high = leaf_assignments.reduce_by_state(bounds[1], np.maximum)
    return {
        "estimate": leaf_assignments.average_by_state(node_means),
        "low": low,
        "high": high,
        "leaf": leaf_assignments.get_unique_leaves(),
    }
