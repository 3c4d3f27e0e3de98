"""Presorting: each attribute is sorted once, and nodes and folds only partition that order.

An entry of an order is `state << 2 | MISSING_BIT | NEW_VALUE_BIT`. NEW_VALUE_BIT marks a value greater than
the previous one, so a scan finds the candidate thresholds without reading the values. Missing values come
last and count as one value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray, OrderArray
from sevgui.engine.jit import as_index, jit_kernel
from sevgui.engine.parallel import ChunkedThreadPool, get_thread_count
from sevgui.progress import ProgressCallback, ignore_progress

NEW_VALUE_BIT = 1
MISSING_BIT = 2
_SORT_COST = 30
_LARGE_NODE_SIZE = 60_000  # states; above this, the moves exceed a core's cache
_CACHE_BLOCK_SIZE = 8_000
_MAX_INT64 = np.iinfo(np.int64).max
_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))


@dataclass(frozen=True)
class SortedStates:
    """The attribute values of the states, with each attribute's sort order."""

    values: FloatArray  # shape (attribute, state); a category is its code, a missing value is NaN
    is_categorical: BoolArray
    order: OrderArray
    has_subsets: BoolArray  # over two categories, counting missing as one; two are split like a number


def sort_states(
    values: FloatArray,
    is_categorical: BoolArray,
    progress: ProgressCallback = ignore_progress,
    cached_orders: Sequence[OrderArray | None] = (),
) -> SortedStates:
    """Sort the states by each attribute. `cached_orders` supplies the orders that are already known."""
    values, order = np.ascontiguousarray(values), np.empty(values.shape, np.uint32)
    is_unsorted = np.ones(len(values), np.bool_)
    for attribute, cached_order in enumerate(cached_orders):
        if cached_order is not None:
            order[attribute], is_unsorted[attribute] = cached_order, False
    attributes = np.flatnonzero(is_unsorted)
    with ChunkedThreadPool(
        get_thread_count(), lambda fraction: progress(fraction, "Sorting the attributes")
    ) as pool:
        pool.run_chunked(
            lambda chunk: _sort_attributes(values, attributes[chunk], order),
            len(attributes),
            _SORT_COST * len(attributes) * values.shape[1],
        )
    has_subsets = is_categorical.copy()
    has_subsets[is_categorical] = [
        np.count_nonzero(order[attribute] & NEW_VALUE_BIT) > 2 for attribute in np.flatnonzero(is_categorical)
    ]
    return SortedStates(values, is_categorical, order, has_subsets)


def _sort_attributes(values: FloatArray, attributes: IntArray, order: OrderArray) -> None:
    """Write the orders of `attributes` by sorting packed integer keys, several times faster than argsort."""
    state_mask = (1 << values.shape[1].bit_length()) - 1
    ranked = np.empty((len(attributes), values.shape[1]), np.int64)
    _write_keys(values.view(np.int64), attributes, state_mask, ranked)
    ranked.sort()
    ranked &= state_mask
    for row in np.flatnonzero(~_write_orders(values, attributes, ranked, order)):
        # Some values differ only in the low bits that were replaced by the state number.
        column = values[attributes[row]]
        approximate_order = ranked[row]
        _write_entries(
            column,
            approximate_order[np.argsort(column[approximate_order], kind="stable")],
            order[attributes[row]],
        )


@jit_kernel
def _write_keys(bits: IntArray, attributes: IntArray, state_mask: int, keys: IntArray) -> None:
    """Write integer keys that sort like the floats with these `bits`, NaN last.

    The low bits of a key hold the state number.
    """
    for row in range(len(attributes)):
        column, row_keys = bits[attributes[row]], keys[row]
        for state in range(len(column)):
            magnitude = column[as_index(state)] & _MAX_INT64
            key = (
                _MAX_INT64
                if magnitude > _INFINITY_BITS
                else -magnitude
                if column[as_index(state)] < 0
                else magnitude
            )
            row_keys[as_index(state)] = key & ~state_mask | state


@jit_kernel
def _write_orders(values: FloatArray, attributes: IntArray, ranked: IntArray, order: OrderArray) -> BoolArray:
    """Write the order of each of `attributes`, and return a mask of those that are correctly sorted."""
    is_sorted = np.empty(len(attributes), np.bool_)
    for row, attribute in enumerate(attributes):
        is_sorted[row] = _write_entries(values[attribute], ranked[row], order[attribute])
    return is_sorted


@jit_kernel
def _write_entries(column: FloatArray, ranked: IntArray, order: OrderArray) -> bool:
    """Write the order entries of the states `ranked`, and return whether their values are sorted."""
    previous_value, is_sorted = -np.inf, True
    for index in range(len(ranked)):
        value = column[as_index(ranked[index])]
        is_missing = value != value
        value = np.inf if is_missing else value
        order[index] = (
            ranked[index] << 2 | MISSING_BIT * is_missing | NEW_VALUE_BIT * (value > previous_value)
        )
        is_sorted &= value >= previous_value
        previous_value = value
    return is_sorted


@jit_kernel
def renumber_states(
    starts: IntArray, ends: IntArray, goes_right: BoolArray, rows: IntArray, moves: OrderArray
) -> IntArray:
    """Renumber the children's states from 0, child by child, so that active states stay contiguous in memory.

    Update `rows`, write `(old ^ new number) << 2 | goes_right` to `moves`, and return the children's bounds.
    """
    bounds = np.zeros(2 * len(starts) + 1, np.int64)
    old_rows = rows.copy()
    for node in range(len(starts)):
        left = bounds[2 * node]
        bounds[2 * node + 2] = right = left + ends[node] - starts[node]
        for state in range(starts[node], ends[node]):
            right -= goes_right[as_index(state)]
        bounds[2 * node + 1] = right
        for state in range(starts[node], ends[node]):
            side = np.int64(goes_right[as_index(state)])
            new_number = left + side * (right - left)
            moves[as_index(state)] = (state ^ new_number) << 2 | side
            rows[as_index(new_number)] = old_rows[as_index(state)]
            left += 1 - side
            right += side
    return bounds


def compute_cache_blocks(starts: IntArray, ends: IntArray) -> IntArray:
    """Return the boundaries, as node indices, of blocks of consecutive nodes that fit in the CPU cache.

    A kernel processes all its attributes for one block before the next, while that block's data is cached.
    """
    return starts.searchsorted(np.arange(0, ends[-1] + _CACHE_BLOCK_SIZE, _CACHE_BLOCK_SIZE))


@jit_kernel
def partition_orders(
    source: OrderArray,
    target: OrderArray,
    starts: IntArray,
    ends: IntArray,
    new_starts: IntArray,
    blocks: IntArray,
    moves: OrderArray,
) -> None:
    """Partition each node's entries into its children at `new_starts`, stably and without branching.

    `target` may be `source`.
    """
    scratch = np.empty(source.shape[1], np.uint32)

    def partition_node(source_order: OrderArray, target_order: OrderArray, node: int, is_large: bool) -> None:
        if is_large:  # a separate loop lets more memory reads overlap
            for index in range(starts[node], ends[node]):
                scratch[as_index(index)] = moves[as_index(source_order[as_index(index)] >> 2)]
        left, right = new_starts[node], np.int64(0)
        left_entry = right_entry = np.int64(0)
        for index in range(starts[node], ends[node]):
            entry = np.int64(source_order[as_index(index)])
            move = np.int64(scratch[as_index(index)] if is_large else moves[as_index(entry >> 2)])
            side = move & 1
            left_entry |= entry ^ move ^ side
            right_entry |= entry ^ move ^ side
            target_order[as_index(left)], scratch[as_index(right)] = left_entry, right_entry
            left += side ^ 1
            right += side
            # The other side carries NEW_VALUE_BIT over to its next state.
            left_entry &= side
            right_entry &= side ^ 1
        for index in range(right):
            target_order[as_index(left + index)] = scratch[as_index(index)]

    for block in range(len(blocks) - 1):
        for attribute in range(len(source)):
            source_order = source[attribute]
            target_order = target[attribute]
            for node in range(blocks[block], blocks[block + 1]):
                # two calls, each specialised by the compiler
                if ends[node] - starts[node] > _LARGE_NODE_SIZE:
                    partition_node(source_order, target_order, node, True)
                else:
                    partition_node(source_order, target_order, node, False)
