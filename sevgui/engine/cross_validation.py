"""Partitioning of the states into test set and folds, and growth of the main and fold trees."""

import math
from itertools import chain, pairwise

import numpy as np

from sevgui.array_types import BoolArray, IntArray
from sevgui.engine.builder import StoppingCriteria, WeightedTarget, grow_trees
from sevgui.engine.parallel import get_thread_count, map_in_threads
from sevgui.engine.presort import SortedStates
from sevgui.engine.tree import Tree
from sevgui.progress import ProgressCallback

# Fold labels. A label of 0 or more marks a learning state that is held out by the fold of that index.
EXCLUDED, TEST_SET, NEVER_HELD_OUT = -3, -2, -1
_MAX_CONCURRENT_CELLS = 20_000_000
_MAX_BATCHED_CELLS = 2_000_000


def assign_folds(
    groups: IntArray, test_fraction: float, fold_count: int, seed: int, is_usable: BoolArray | None = None
) -> IntArray:
    """Return each state's fold label: a fold index, TEST_SET, or NEVER_HELD_OUT if `fold_count` is 0.

    States with the same value in `groups` get the same label. No fold is empty if there are enough groups.
    `is_usable` marks the states among all rows of their table. The shuffle is then that of the table's rows,
    so that severities with different missing values get nearly the same test set.
    """
    counts = np.bincount(groups)
    group_indices = (np.cumsum(counts > 0) - 1)[groups]
    group_sizes = counts[counts > 0]
    if is_usable is None:
        is_usable = np.ones(len(groups), np.bool_)
    ranks = np.empty(len(is_usable), np.int64)
    ranks[np.random.default_rng(seed).permutation(len(ranks))] = np.arange(len(ranks))
    first_states = np.full(len(group_sizes), len(groups))
    np.minimum.at(first_states, group_indices, np.arange(len(groups)))
    shuffled = np.argsort(ranks[is_usable][first_states])
    midpoints = np.cumsum(group_sizes[shuffled]) - group_sizes[shuffled] / 2
    test_group_count = int(np.searchsorted(midpoints, test_fraction * len(groups)))
    if test_fraction > 0:
        test_group_count = max(min(test_group_count, len(group_sizes) - 2), 1)
    fold_labels = np.full(len(group_sizes), TEST_SET)
    learning_groups = shuffled[test_group_count:]
    # Assign the largest groups first, so that the folds are about equal in size.
    learning_groups = learning_groups[np.argsort(-group_sizes[learning_groups], kind="stable")]
    fold_labels[learning_groups] = (
        np.arange(len(learning_groups)) % fold_count if fold_count else NEVER_HELD_OUT
    )
    return fold_labels[group_indices]


def grow_fold_trees(
    sorted_states: SortedStates,
    target: WeightedTarget,
    fold_labels: IntArray,
    criteria: StoppingCriteria,
    progress: ProgressCallback,
) -> list[Tree]:
    """Return the tree of the whole learning set, followed by the tree of each fold."""
    is_learning = fold_labels >= NEVER_HELD_OUT
    held_out_labels = [EXCLUDED, *range(fold_labels.max() + 1)]
    # Growing trees concurrently scales best, but each needs its own copy of the orders; a large table is
    # parallelised over attributes instead.
    concurrency = max(
        1,
        min(
            get_thread_count(),
            len(held_out_labels),
            max(3, _MAX_CONCURRENT_CELLS // sorted_states.order.size),
        ),
    )
    # Small trees are grown in batches; otherwise the Python code of each level would block the other threads
    # on the GIL.
    round_count = math.ceil(
        len(held_out_labels)
        / concurrency
        / max(1, _MAX_BATCHED_CELLS // concurrency // sorted_states.order.size)
    )
    batch_count = min(round_count * concurrency, len(held_out_labels))
    batches = [
        held_out_labels[start:stop]
        for start, stop in pairwise(
            len(held_out_labels) * batch_index // batch_count for batch_index in range(batch_count + 1)
        )
    ]
    last_round = batches[-(batch_count % concurrency or concurrency) :]  # uses the cores that become idle

    def grow_batch(batch: list[int], batch_progress: ProgressCallback) -> list[Tree]:
        fold = batch[-1]
        message = (
            "Growing the tree"
            if fold == EXCLUDED
            else f"Growing fold {fold + 1} of {len(held_out_labels) - 1}"
        )
        row_sets = [np.flatnonzero(is_learning & (fold_labels != label)) for label in batch]
        thread_count = get_thread_count() // (len(last_round) if batch in last_round else concurrency)
        return grow_trees(
            sorted_states,
            target,
            row_sets,
            criteria,
            thread_count,
            lambda fraction, _: batch_progress(fraction, message),
        )

    return [*chain.from_iterable(map_in_threads(grow_batch, batches, concurrency, progress))]
