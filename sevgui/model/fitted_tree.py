"""A fitted tree with the data that all its pruned sizes share, so that resizing never reads the table."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.leaf_sample import LeafSample
from sevgui.engine.prediction_intervals import IntervalCalibration, build_strata, compute_spreads
from sevgui.engine.pruning import HeldOutSet, compute_pruning_path
from sevgui.engine.traversal import LeafAssignments, TreeTraverser
from sevgui.engine.tree import LEAF, StopReason, Tree
from sevgui.engine.tree_editing import refit_statistics
from sevgui.model.dataset import ModelDataset
from sevgui.model.service_indicators import compute_outage_orders
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress

HISTOGRAM_BINS = 28


class FittedTree:
    """An unpruned tree with its fold trees, held-out sets, interval calibration and pruning path.

    Pass `values`, the encoded values of all attributes of `dataset`, if they are already available.
    """

    def __init__(
        self,
        dataset: ModelDataset,
        tree: Tree,
        fold_trees: Sequence[Tree],
        values: FloatArray | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.dataset = dataset
        self.tree = tree
        self.fold_trees = tuple(fold_trees)
        attribute_to_row = None
        if values is None:
            values, attribute_to_row = _encode_split_attributes(dataset, [tree, *fold_trees])

        def assign_leaves(source_tree: Tree, rows: IntArray) -> LeafAssignments:
            return TreeTraverser(source_tree, value_rows=attribute_to_row).assign_leaves(
                values, rows, scale_progress(progress, 1, 1)
            )

        def build_held_out_set(source_tree: Tree, rows: IntArray) -> HeldOutSet:
            return HeldOutSet(
                source_tree,
                rows,
                assign_leaves(source_tree, rows),
                dataset.target.severity[rows],
                dataset.target.weight[rows],
            )

        learning_rows = dataset.learning_rows
        leaves = assign_leaves(tree, learning_rows).leaf[: len(learning_rows)]
        leaf_order = np.argsort(leaves, kind="stable")
        self._sorted_rows = learning_rows[leaf_order]
        self._sorted_leaves = leaves[leaf_order]
        self.test_set = build_held_out_set(tree, dataset.test_rows) if len(dataset.test_rows) else None
        self.collapse_assignments = assign_leaves(tree, dataset.collapsed_rows)
        held_out_rows = [
            np.flatnonzero(dataset.partition == fold_index) for fold_index in range(len(fold_trees))
        ]
        self.folds = list(map(build_held_out_set, fold_trees, held_out_rows, strict=True))
        self._unedited_folds = self.folds
        if self.is_edited:
            # The fold trees no longer match the edited tree: keep its structure and cross-fit its means.
            training_masks = [
                dataset.partition[self._sorted_rows] != fold_index for fold_index in range(len(fold_trees))
            ]
            refitted_trees = (
                refit_statistics(
                    tree, self._sorted_rows[training_mask], self._sorted_leaves[training_mask], dataset.target
                )
                for training_mask in training_masks
            )
            self.folds = list(map(build_held_out_set, refitted_trees, held_out_rows, strict=True))
        self.path = compute_pruning_path(tree, self.folds)

    @cached_property
    def is_edited(self) -> bool:
        return bool(self.tree["by_user"].any() or (self.tree["stop"] == StopReason.BY_USER).any())

    @cached_property
    def effective_held_out_count(self) -> int:
        """The number of states that the folds hold out; unequal weights reduce it."""
        if not self.folds:
            return 0
        weights = np.concatenate([fold.weight for fold in self.folds])
        return round(weights.sum() ** 2 / (weights**2).sum())

    def get_node_rows(self, node: int) -> IntArray:
        """Return the table row indices of the learning states that reach `node`, ordered by leaf."""
        start, stop = np.searchsorted(self._sorted_leaves, [node, self.tree.subtree_end[node]])
        return self._sorted_rows[start:stop]

    def compute_histogram(self, node: int) -> IntArray:
        """Return the severity histogram of `node`, in equal bins over the range of the whole learning set."""
        start, stop = np.searchsorted(self._sorted_leaves, [node, self.tree.subtree_end[node]])
        return np.bincount(self._bin_indices[start:stop], minlength=HISTOGRAM_BINS)

    @cached_property
    def _bin_indices(self) -> IntArray:
        low, high = self.dataset.severity_range
        range_fraction = (self.dataset.target.severity[self._sorted_rows] - low) / (high - low or 1.0)
        return np.minimum(range_fraction * HISTOGRAM_BINS, HISTOGRAM_BINS - 1).astype(np.int64)

    def has_consistent_counts(self) -> bool:
        """Return whether each node's stored count is positive and equals the learning rows that reach it."""
        starts, stops = (
            np.searchsorted(self._sorted_leaves, nodes)
            for nodes in (np.arange(len(self.tree)), self.tree.subtree_end)
        )
        return bool(np.array_equal(stops - starts, self.tree["count"]) and self.tree["count"].all())

    def get_unpruned_leaves(self, rows: IntArray) -> IntArray:
        """Return the leaf of the unpruned tree for each of the learning `rows`."""
        leaves = np.zeros(len(self.dataset.partition), np.int64)
        leaves[self._sorted_rows] = self._sorted_leaves
        return leaves[rows]

    def compute_bounds(self, step: int, tail: float) -> FloatArray:
        """Return the interval bounds of each node at pruning step `step`, with shape (2, node_count).

        `tail` is the fraction of new states expected beyond each bound.
        """
        fold_alpha = self.path.fold_alpha[step]
        scale = self._calibration.fit_scale(fold_alpha, tail)
        node_bounds = scale.compute_bounds(self._sample, self._node_spreads)
        if self.is_edited:
            # Cross-fitted errors are optimistic below a split that was fitted to these states, so use them
            # only below the user's splits.
            is_user_defined = self._is_user_defined
            scale = self._edited_calibration.fit_scale(fold_alpha, tail, is_user_defined)
            node_bounds = np.where(
                is_user_defined, scale.compute_bounds(self._sample, self._node_spreads), node_bounds
            )
        return self._cover_leaf_quantiles(self._sample, node_bounds, self.path.alpha[step], tail)

    def compute_fold_bounds(self, step: int, tail: float) -> list[FloatArray]:
        """Return the interval bounds of each fold's tree, as `compute_bounds` does for the main tree."""
        fold_alpha = self.path.fold_alpha[step]
        scale = self._edited_calibration.fit_scale(fold_alpha, tail)
        return [
            self._cover_leaf_quantiles(sample, node_bounds, fold_alpha, tail)
            for sample, node_bounds in self._edited_calibration.iter_fold_bounds(scale)
        ]

    def _cover_leaf_quantiles(
        self, sample: LeafSample, node_bounds: FloatArray, alpha: float, tail: float
    ) -> FloatArray:
        """Return `node_bounds` widened to each leaf's own quantiles at `tail`, within the hard limits.

        A pooled bound can end just short of a value that most of a leaf's states share, and miss them all.
        """
        low, high = sample.compute_leaf_quantiles(self.dataset.target, alpha, tail)
        widened_bounds = [np.fmin(node_bounds[0], low), np.fmax(node_bounds[1], high)]
        return np.asarray(np.clip(widened_bounds, *self.dataset.hard_limits))

    @cached_property
    def _calibration(self) -> IntervalCalibration:
        return self._build_calibration(self._unedited_folds)

    @cached_property
    def _edited_calibration(self) -> IntervalCalibration:
        return self._build_calibration(self.folds) if self.is_edited else self._calibration

    def _build_calibration(self, folds: Sequence[HeldOutSet]) -> IntervalCalibration:
        """Return the calibration on `folds`, stratified by outage order."""
        held_out_rows = np.concatenate([fold.rows for fold in folds])
        row_strata = build_strata(compute_outage_orders(self.dataset), held_out_rows)
        return IntervalCalibration(folds, row_strata, partial(_build_fold_samples, self.dataset, folds))

    @cached_property
    def _sample(self) -> LeafSample:
        rows = self.dataset.rows_by_severity
        return LeafSample(self.tree, rows, self.get_unpruned_leaves(rows))

    @cached_property
    def _node_spreads(self) -> FloatArray:
        return compute_spreads(self.tree)

    @cached_property
    def _is_user_defined(self) -> BoolArray:
        """For each node, whether it has no automatic split above it."""
        is_user_defined = np.zeros(len(self.tree), np.bool_)
        is_user_defined[0] = True
        for node in np.flatnonzero(self.tree["by_user"]):
            is_user_defined[[node + 1, self.tree.right[node]]] = is_user_defined[node]
        return is_user_defined


def _encode_split_attributes(dataset: ModelDataset, trees: Sequence[Tree]) -> tuple[FloatArray, IntArray]:
    """Return the encoded values of the attributes that `trees` split on, and each attribute's row in them."""
    split_attributes = np.unique(np.concatenate([tree["attribute"] for tree in trees]))
    split_attributes = split_attributes[split_attributes != LEAF]
    attribute_to_row = np.searchsorted(split_attributes, np.arange(len(dataset.attributes)))
    return dataset.encode_attributes(split_attributes), attribute_to_row


def _build_fold_samples(dataset: ModelDataset, folds: Sequence[HeldOutSet]) -> list[LeafSample]:
    """Return the training states of each fold's tree: the learning states that it does not hold out."""
    values, attribute_to_row = _encode_split_attributes(dataset, [fold.tree for fold in folds])
    samples = []
    for fold_index, fold in enumerate(folds):
        rows = dataset.rows_by_severity[dataset.partition[dataset.rows_by_severity] != fold_index]
        assignments = TreeTraverser(fold.tree, value_rows=attribute_to_row).assign_leaves(values, rows)
        samples.append(LeafSample(fold.tree, rows, assignments.leaf[: len(rows)]))
    return samples
