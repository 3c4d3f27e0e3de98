"""Level-by-level tree growth, parallelised over the attributes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray, OrderArray
from sevgui.engine import significance, splitter
from sevgui.engine.jit import jit_kernel
from sevgui.engine.parallel import ChunkedThreadPool, get_thread_count
from sevgui.engine.presort import SortedStates, compute_cache_blocks, partition_orders, renumber_states
from sevgui.engine.pruning import compute_pruning_alphas
from sevgui.engine.tree import CATEGORY_DTYPE, LEAF, NODE_DTYPE, StopReason, Tree
from sevgui.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class StoppingCriteria:
    """The conditions under which a node is not split."""

    min_leaf: int = 1
    max_depth: int | None = None
    stop_std: float = 0.0
    significance: float = 1.0


@dataclass(frozen=True)
class WeightedTarget:
    """The severity and weight of each state, indexed like the sorted states."""

    severity: FloatArray
    weight: FloatArray

    def select_rows(self, rows: IntArray) -> WeightedTarget:
        return WeightedTarget(self.severity[rows], self.weight[rows])


def grow_trees(
    sorted_states: SortedStates,
    target: WeightedTarget,
    row_sets: Sequence[IntArray],
    criteria: StoppingCriteria,
    thread_count: int = 1,
    progress: ProgressCallback = ignore_progress,
) -> list[Tree]:
    """Return one unpruned tree for each array in `row_sets`.

    The trees are grown together, one level at a time, which amortises the Python overhead of each level.
    """
    levels: list[np.ndarray] = []
    tree_indices_by_level = [np.arange(len(row_sets))]  # for each level, the tree index of each node
    categories = [np.empty(0, CATEGORY_DTYPE)]
    node_count = 0
    expected_depth = np.log2(len(row_sets[0]) / criteria.min_leaf + 2)

    def report_progress(level_fraction: float) -> None:
        progress(1 - math.exp(-1.5 * (len(levels) + level_fraction) / expected_depth), "Growing")

    report_progress(0)
    with ChunkedThreadPool(thread_count, report_progress) as pool:
        builder = _LevelBuilder(sorted_states, target, row_sets, criteria, pool)
        starts, ends = builder.root_ranges
        while len(starts):
            nodes = builder.build_level(starts, ends, depth=len(levels))
            split_indices = np.flatnonzero(nodes["attribute"] != LEAF)
            for index in split_indices[np.isnan(nodes["threshold"][split_indices])]:
                attribute = nodes["attribute"][index]
                categories.append(
                    builder.list_categories(attribute, starts[index], ends[index], node_count + index)
                )
            levels.append(nodes)
            tree_indices_by_level.append(tree_indices_by_level[-1][split_indices].repeat(2))
            node_count += len(nodes)
            starts, ends = builder.split_nodes(starts[split_indices], ends[split_indices])
    level_order_nodes = np.concatenate(levels, dtype=NODE_DTYPE)
    all_categories = np.concatenate(categories, dtype=CATEGORY_DTYPE)
    tree_indices = np.concatenate(tree_indices_by_level)
    return [
        _extract_preorder_tree(level_order_nodes, all_categories, tree_indices == tree_index)
        for tree_index in range(len(row_sets))
    ]


def iter_best_splits(
    sorted_states: SortedStates,
    target: WeightedTarget,
    min_leaf: int,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[tuple[Tree, BoolArray]]:
    """Yield each attribute's best split, if any, as (single-node tree, mask of states going left)."""
    rows = np.arange(len(target.severity))
    starts, ends = np.array([0]), np.array([len(rows)])
    with ChunkedThreadPool(
        get_thread_count(), lambda fraction: progress(fraction, "Trying each attribute")
    ) as pool:
        builder = _LevelBuilder(sorted_states, target, [rows], StoppingCriteria(min_leaf), pool)
        root = build_leaf_nodes(starts, ends, builder.rows, target, builder.buffers)
        gains = builder.partition_and_scan(starts, ends, np.array([True]))
    for attribute in np.flatnonzero(gains > 0).tolist():
        attribute_gains = np.zeros_like(gains)
        attribute_gains[attribute] = gains[attribute]
        split_nodes = builder.choose_splits(starts, ends, root.copy(), attribute_gains)
        if split_nodes["attribute"][0] != LEAF:
            is_categorical = sorted_states.is_categorical[attribute]
            categories = (
                builder.list_categories(attribute, 0, len(rows), 0)
                if is_categorical
                else np.empty(0, CATEGORY_DTYPE)
            )
            yield Tree(split_nodes, categories), ~builder.goes_right


def build_leaf_nodes(
    starts: IntArray,
    ends: IntArray,
    rows: IntArray,
    target: WeightedTarget,
    buffers: splitter.SplitBuffers | None = None,
) -> np.ndarray:
    """Return a leaf record, with its statistics, for each range `rows[start:end]`."""
    nodes = np.zeros(len(starts), NODE_DTYPE)
    buffers = buffers or splitter.SplitBuffers.allocate(len(rows), False, 1)
    splitter.compute_node_statistics(starts, ends, rows, target.severity, target.weight, buffers, nodes)
    nodes["attribute"], nodes["threshold"], nodes["p_value"] = LEAF, np.nan, np.nan
    return nodes


class _LevelBuilder:
    """The working copy of the attribute orders during growth.

    States are renumbered at each level; `rows` maps a state's current number to its row.
    """

    def __init__(
        self,
        sorted_states: SortedStates,
        target: WeightedTarget,
        row_sets: Sequence[IntArray],
        criteria: StoppingCriteria,
        pool: ChunkedThreadPool,
    ) -> None:
        self.sorted_states = sorted_states
        self.target = target
        self.criteria = criteria
        self._pool = pool
        # Each tree starts from a copy of all states; its root is the left child of that copy.
        state_count = sorted_states.order.shape[1]
        source = sorted_states.order
        offsets = state_count * np.arange(len(row_sets))
        self.rows = np.tile(np.arange(state_count), len(row_sets))
        self.moves = np.empty(len(self.rows), np.uint32)
        self.goes_right = np.ones(len(self.rows), np.bool_)
        for offset, rows in zip(offsets, row_sets, strict=True):
            self.goes_right[offset + rows] = False
        if len(row_sets) > 1:
            copies = source[:, np.newaxis] + (offsets << 2).astype(np.uint32)[:, np.newaxis]
            self.orders = source = copies.reshape(len(source), -1)
        else:
            self.orders = np.empty_like(source)
        self.root_ranges = offsets, self._renumber_states(source, offsets, offsets + state_count)[1::2].copy()
        root_state_count = int(self.root_ranges[1][-1])
        self.buffers = splitter.SplitBuffers.allocate(
            root_state_count, bool((target.weight != 1).any()), criteria.min_leaf
        )
        if criteria.significance < 1:
            self.severity_order = np.empty((1, root_state_count), np.uint32)
            for start, end in zip(*self.root_ranges, strict=True):
                # Break ties at random: otherwise a severity that is mostly zero would have skewed rank
                # scores.
                shuffled = start + np.random.default_rng(0).permutation(end - start)
                ranked = shuffled[np.argsort(target.severity[self.rows[shuffled]], kind="stable")]
                self.severity_order[0, start:end] = ranked << 2
            self.rank_powers = significance.compute_rank_powers(max(map(len, row_sets)))
            self.score_buffers = self.buffers._replace(centred=np.empty(root_state_count), is_weighted=False)

    def build_level(self, starts: IntArray, ends: IntArray, depth: int) -> np.ndarray:
        """Return the node records of one level, each with its split or its stop reason."""
        nodes = build_leaf_nodes(starts, ends, self.rows, self.target, self.buffers)
        stop_reason = nodes["stop"]
        if depth == self.criteria.max_depth:
            stop_reason[:] = StopReason.MAX_DEPTH
        stop_reason[nodes["count"] < 2 * self.criteria.min_leaf] = StopReason.TOO_FEW_STATES
        stop_reason[np.sqrt(nodes["squares"] / nodes["weight"]) <= self.criteria.stop_std] = (
            StopReason.SMALL_VARIANCE
        )
        is_splittable = stop_reason == StopReason.NOT_STOPPED
        candidates = np.flatnonzero(is_splittable)
        if len(candidates):
            gains = self.partition_and_scan(starts, ends, is_splittable)
            split_nodes = self.choose_splits(
                starts[candidates], ends[candidates], nodes.take(candidates), gains
            )
            # take, compress and put copy whole records, which is faster than indexing
            has_split = split_nodes["attribute"] != LEAF
            stop_reason[candidates[~has_split]] = StopReason.NO_SPLIT
            candidates = candidates[has_split]
            split_nodes = split_nodes.compress(has_split)
            if self.criteria.significance < 1:
                p_values = self._compute_p_values(
                    starts[candidates], ends[candidates], split_nodes["attribute"].copy()
                )
                is_insignificant = p_values > self.criteria.significance
                stop_reason[candidates[is_insignificant]] = StopReason.NOT_SIGNIFICANT
                nodes["p_value"][candidates[is_insignificant]] = p_values[is_insignificant]
                candidates = candidates[~is_insignificant]
                split_nodes = split_nodes.compress(~is_insignificant)
            nodes.put(candidates, split_nodes)
        return nodes

    def list_categories(self, attribute: int, start: int, end: int, node: int) -> np.ndarray:
        """Return the category records (node, code, side) of a categorical split on the states `start:end`."""
        categories = np.empty(end - start, CATEGORY_DTYPE)
        order = self.orders[attribute, start:end]
        column = self.sorted_states.values[attribute]
        category_count = splitter.write_categories(
            order, column, self.rows, self.goes_right, node, categories
        )
        return categories[:category_count].copy()

    def split_nodes(self, starts: IntArray, ends: IntArray) -> tuple[IntArray, IntArray]:
        """Renumber the states of the given nodes and return (starts, ends) of their children."""
        bounds = self._renumber_states(self.orders, starts, ends)
        if self.criteria.significance < 1:
            offsets = bounds[:-1:2].copy()
            single_block = np.array([0, len(starts)])
            partition_orders(
                self.severity_order, self.severity_order, starts, ends, offsets, single_block, self.moves
            )
        return bounds[:-1], bounds[1:]

    def _renumber_states(self, orders: OrderArray, starts: IntArray, ends: IntArray) -> IntArray:
        """Renumber the states by child and return the children's bounds.

        The orders are partitioned later, in `partition_and_scan`, once it is known which children need them.
        """
        self._parent_ranges = orders, starts, ends
        return renumber_states(starts, ends, self.goes_right, self.rows, self.moves)

    def partition_and_scan(self, starts: IntArray, ends: IntArray, is_splittable: BoolArray) -> FloatArray:
        """Partition the orders for the splittable nodes and return their gains, with shape (attribute, node).

        Each order is scanned right after it is partitioned, while it is in the CPU cache.
        """
        source, parent_starts, parent_ends = self._parent_ranges
        child_count = len(is_splittable) // len(parent_starts)  # a root has no sibling
        is_needed = is_splittable[::child_count] | is_splittable[child_count - 1 :: child_count]
        ranges = parent_starts[is_needed], parent_ends[is_needed], starts[::child_count][is_needed]
        blocks = compute_cache_blocks(*ranges[:2])
        return self._compute_gains(
            starts[is_splittable],
            ends[is_splittable],
            self.buffers,
            lambda chunk: partition_orders(source[chunk], self.orders[chunk], *ranges, blocks, self.moves),
        )

    def _compute_gains(
        self,
        starts: IntArray,
        ends: IntArray,
        buffers: splitter.SplitBuffers,
        prepare_chunk: Callable[[slice], object] = lambda _: None,
    ) -> FloatArray:
        """Return the best gain of each attribute in each node, calling `prepare_chunk` before each scan."""
        gains = np.empty((len(self.orders), len(starts)))
        blocks = compute_cache_blocks(starts, ends)

        def scan_chunk(chunk: slice) -> None:
            prepare_chunk(chunk)
            has_subsets = self.sorted_states.has_subsets[chunk]
            splitter.compute_best_gains(
                self.orders[chunk], has_subsets, starts, ends, blocks, buffers, gains[chunk]
            )

        self._pool.run_chunked(scan_chunk, len(gains), int((ends - starts).sum()) * len(gains))
        return gains

    def choose_splits(
        self, starts: IntArray, ends: IntArray, nodes: np.ndarray, gains: FloatArray
    ) -> np.ndarray:
        """Write each node's best split into `nodes`, update `goes_right`, and return `nodes`."""
        values = self.sorted_states.values
        is_categorical = self.sorted_states.is_categorical
        splitter.choose_splits(
            self.orders,
            values,
            is_categorical,
            starts,
            ends,
            self.rows,
            self.buffers,
            gains,
            nodes,
            self.goes_right,
        )
        return nodes

    def _compute_p_values(self, starts: IntArray, ends: IntArray, split_attributes: IntArray) -> FloatArray:
        """Return each node's p-value: exact above the significance level, otherwise only an upper bound."""
        is_categorical = self.sorted_states.is_categorical
        scores = self.score_buffers.centred
        min_leaf = self.criteria.min_leaf
        squares = significance.compute_rank_scores(
            self.severity_order[0], starts, ends, self.rank_powers, scores
        )
        p_values = significance.compute_p_value_bounds(
            self.orders,
            is_categorical,
            starts,
            ends,
            scores,
            squares,
            split_attributes,
            self.goes_right,
            min_leaf,
        )
        undecided = np.flatnonzero(~(p_values <= self.criteria.significance))
        if len(undecided):
            starts, ends = starts[undecided], ends[undecided]
            attribute_p_values = self._compute_gains(starts, ends, self.score_buffers)
            significance.convert_gains_to_p_values(
                self.orders,
                is_categorical,
                starts,
                ends,
                scores,
                squares[undecided],
                min_leaf,
                attribute_p_values,
            )
            p_values[undecided] = significance.combine_p_values(attribute_p_values)
        return p_values


def _extract_preorder_tree(
    level_order_nodes: np.ndarray, categories: np.ndarray, is_in_tree: BoolArray
) -> Tree:
    """Return the tree made of the level-order nodes selected by `is_in_tree`, in preorder and with alphas."""
    level_order_nodes = level_order_nodes.compress(is_in_tree)
    categories = categories[is_in_tree[categories["node"]]]
    preorder_indices = _compute_preorder_indices(level_order_nodes["attribute"] != LEAF)
    nodes = np.empty_like(level_order_nodes)
    nodes.put(preorder_indices, level_order_nodes)
    categories["node"] = preorder_indices[np.cumsum(is_in_tree)[categories["node"]] - 1]
    tree = Tree(nodes, categories[np.argsort(categories["node"], kind="stable")])
    nodes["alpha"] = compute_pruning_alphas(tree)
    return tree


@jit_kernel
def _compute_preorder_indices(has_split: BoolArray) -> IntArray:
    """Return the preorder index of each level-order node.

    In level order, the k-th split node has the children 2k + 1 and 2k + 2.
    """
    subtree_sizes = np.ones(len(has_split), np.int64)
    left = len(has_split) - 2
    for node in range(len(has_split) - 1, -1, -1):
        if has_split[node]:
            subtree_sizes[node] += subtree_sizes[left] + subtree_sizes[left + 1]
            left -= 2
    preorder_indices = np.zeros(len(has_split), np.int64)
    for node in range(len(has_split)):
        if has_split[node]:
            left += 2
            preorder_indices[left] = preorder_indices[node] + 1
            preorder_indices[left + 1] = preorder_indices[left] + subtree_sizes[left]
    return preorder_indices
