"""Cost-complexity pruning: the pruning path, its validation errors and the selection of a step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.jit import jit_kernel
from sevgui.engine.traversal import LeafAssignments
from sevgui.engine.tree import Tree

_ALPHA_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class HeldOutSet:
    """The states held out from `tree`, with their leaf assignments in the unpruned tree."""

    tree: Tree
    rows: IntArray
    leaf_assignments: LeafAssignments
    severity: FloatArray
    weight: FloatArray


@dataclass(frozen=True)
class PruningPath:
    """The sequence of pruned subtrees, with one array element per step, largest tree first."""

    alpha: FloatArray
    fold_alpha: FloatArray  # the alpha at which the fold trees represent the step
    leaf_counts: IntArray
    learning_mse: FloatArray
    validation_mse: FloatArray  # NaN without folds
    validation_se: FloatArray

    def find_step_by_leaf_count(self, max_leaves: int) -> int:
        """Return the first step with at most `max_leaves` leaves, or the last step if there is none."""
        return min(int(np.count_nonzero(self.leaf_counts > max_leaves)), len(self.leaf_counts) - 1)

    def find_step_by_alpha(self, alpha: float) -> int:
        """Return the step whose subtree results from pruning at `alpha`."""
        return int(np.searchsorted(self.alpha, alpha, "right")) - 1

    def select_step(self, se_rule: float, max_leaves: int | None) -> int:
        """Return the step of the smallest tree within `se_rule` standard errors of the lowest error.

        Only trees with at most `max_leaves` leaves are considered.
        """
        first_step = self.find_step_by_leaf_count(max_leaves) if max_leaves else 0
        errors = self.validation_mse[first_step:]
        min_index = int(np.argmin(errors))
        error_limit = errors[min_index] * (1 + 1e-12) + se_rule * self.validation_se[first_step + min_index]
        return first_step + int(np.flatnonzero(errors <= error_limit)[-1])


def compute_pruning_alphas(tree: Tree) -> FloatArray:
    """Return the alpha at which each node becomes a leaf: the increase in MSE per leaf removed."""
    alpha = _compute_link_strengths(tree["gain"] / tree["weight"][0], tree.right, tree.parent)
    unique_alphas, inverse = np.unique(alpha, return_inverse=True)
    is_step_start = np.append(True, np.diff(unique_alphas) > _ALPHA_TIE_TOLERANCE * unique_alphas[1:])
    return np.asarray(unique_alphas[is_step_start][np.cumsum(is_step_start) - 1][inverse])


@jit_kernel
def _compute_link_strengths(gain: FloatArray, right: IntArray, parent: IntArray) -> FloatArray:
    """Return each node's weakest-link alpha. Overwrites `gain`.

    Working bottom-up, a split absorbs all descendant splits with a higher alpha, since they are pruned with
    it. Each subtree keeps its remaining groups of splits in a skew max-heap.
    """
    node_count = len(gain)
    alpha, split_counts = np.zeros(node_count), np.ones(node_count)
    heap_roots = np.full(node_count, -1)
    heap_children = np.full((node_count + 1, 2), -1)
    for node in range(node_count - 1, -1, -1):
        if right[node]:
            alpha[node] = gain[node]
            heap = _merge_heaps(heap_roots[node + 1], heap_roots[right[node]], alpha, heap_children)
            while heap >= 0 and alpha[heap] > alpha[node]:
                gain[node] += gain[heap]
                split_counts[node] += split_counts[heap]
                alpha[node] = gain[node] / split_counts[node]
                heap = _merge_heaps(heap_children[heap, 0], heap_children[heap, 1], alpha, heap_children)
            heap_roots[node], heap_children[node, 0] = node, heap
    for node in range(1, node_count):
        alpha[node] = min(alpha[node], alpha[parent[node]])
    return alpha


@jit_kernel
def _merge_heaps(first: int, second: int, strength: FloatArray, heap_children: IntArray) -> int:
    """Merge the skew heaps rooted at `first` and `second` (-1 if empty) and return the new root."""
    head = tail = len(strength)
    while first >= 0 and second >= 0:
        if strength[first] < strength[second]:
            first, second = second, first
        heap_children[tail, 0] = first
        tail, first = first, heap_children[first, 1]
        heap_children[tail, 1] = heap_children[tail, 0]
    heap_children[tail, 0] = max(first, second)
    return int(heap_children[head, 0])


def compute_pruning_path(tree: Tree, folds: Sequence[HeldOutSet]) -> PruningPath:
    """Return the pruning path of `tree`, with validation errors from `folds` (NaN if there are none)."""
    alpha = np.unique(tree["alpha"][np.isfinite(tree["alpha"])])
    fold_alpha = np.append(np.sqrt(alpha[:-1]) * np.sqrt(alpha[1:]), np.finfo(np.float64).max)
    step_count = len(alpha)
    pruning_steps = np.searchsorted(alpha, tree["alpha"])
    leaf_counts = (
        1
        + len(tree) // 2
        - np.cumsum(np.bincount(pruning_steps, tree.right > 0, step_count + 1)[:step_count])
    )
    squares = tree["squares"][tree.right == 0].sum() + np.cumsum(
        np.bincount(pruning_steps, tree["gain"])[:step_count]
    )
    mse, se = _compute_validation_errors(folds, fold_alpha) if folds else np.full((2, step_count), np.nan)
    return PruningPath(alpha, fold_alpha, leaf_counts.astype(np.int64), squares / tree["weight"][0], mse, se)


def _compute_validation_errors(folds: Sequence[HeldOutSet], fold_alpha: FloatArray) -> FloatArray:
    """Return the validation MSE and its standard error at each `fold_alpha`; shape (2, step_count)."""
    changes = np.zeros((2, len(fold_alpha) + 1))
    scale = max(float(np.abs(fold.severity - fold.tree["mean"][0]).max()) for fold in folds) or 1.0
    for fold in folds:
        tree, leaf_assignments = fold.tree, fold.leaf_assignments
        state_order = np.argsort(leaf_assignments.state, kind="stable")
        _accumulate_error_changes(
            tree.parent,
            (tree["mean"] - tree["mean"][0]) / scale,
            np.searchsorted(fold_alpha, tree["alpha"]),
            np.searchsorted(leaf_assignments.state[state_order], np.arange(leaf_assignments.state_count + 1)),
            leaf_assignments.leaf[state_order],
            leaf_assignments.fraction[state_order],
            (fold.severity - tree["mean"][0]) / scale,
            fold.weight,
            changes,
        )
    weight = np.concatenate([fold.weight for fold in folds])
    second_moment, fourth_moment = np.maximum(
        np.cumsum(changes[:, ::-1], axis=1)[:, -2::-1] / weight.sum(), 0
    )
    effective_count = weight.sum() ** 2 / (weight**2).sum()
    se = np.sqrt(np.maximum(fourth_moment - second_moment**2, 0) / effective_count)
    return np.array([second_moment * scale**2, se * scale**2])


@jit_kernel
def _accumulate_error_changes(
    parent: IntArray,
    mean: FloatArray,
    pruning_steps: IntArray,
    entry_offsets: IntArray,
    leaf: IntArray,
    fraction: FloatArray,
    severity: FloatArray,
    weight: FloatArray,
    changes: FloatArray,
) -> None:
    """Add to `changes` the change in errors from each step to the next larger tree.

    The errors are the weighted sums of squares and of fourth powers.
    """
    estimate_deltas = np.zeros(changes.shape[1])  # of one state's estimate, by step
    is_listed = np.zeros(changes.shape[1], np.bool_)
    steps = np.empty(changes.shape[1], np.int64)
    for state in range(len(severity)):
        step_count = 0
        for entry in range(entry_offsets[state], entry_offsets[state + 1]):
            node = leaf[entry]
            while node:
                step = pruning_steps[parent[node]]
                estimate_deltas[step] += fraction[entry] * (mean[node] - mean[parent[node]])
                node = parent[node]
                if not is_listed[step]:
                    is_listed[step], index = True, step_count
                    while index and steps[index - 1] > step:  # only if it reached several leaves
                        steps[index] = steps[index - 1]
                        index -= 1
                    steps[index] = step
                    step_count += 1
        error = severity[state]
        changes[0, -1] += weight[state] * error**2
        changes[1, -1] += weight[state] * error**4
        for index in range(step_count - 1, -1, -1):
            step = steps[index]
            previous_error = error
            error = error - estimate_deltas[step]
            changes[0, step] += weight[state] * (error**2 - previous_error**2)
            changes[1, step] += weight[state] * (error**4 - previous_error**4)
            estimate_deltas[step], is_listed[step] = 0.0, False
