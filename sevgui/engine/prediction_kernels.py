"""The numba kernels of batch prediction. It is memory-bound, so each column is read only once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.typed import List

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.jit import as_index, jit_kernel
from sevgui.engine.tree import LEAF, LEFT, RIGHT, UNKNOWN_SIDE

_VECTOR_SIZE = 256  # values processed together, without branching
# The number of states traversed together, so that their values stay in the CPU cache. Not a power of two, at
# which the attributes would evict each other.
_BLOCK_SIZE = 2000


class SplitArrays(NamedTuple):
    """A tree's splits as flat arrays indexed by node, in the form that the kernels take."""

    column: IntArray
    threshold: FloatArray
    right: IntArray
    missing_side: IntArray
    category_offsets: IntArray
    categories: np.ndarray
    fast_splits: np.ndarray


def find_out_of_range(values: FloatArray, low: float, high: float) -> IntArray:
    """Return the indices of the values below `low` or above `high`."""
    indices = np.empty(len(values) + 1, np.int64)
    return indices[
        : _collect_out_of_range(_as_kernel_input(values), float(low), float(high), 0, indices, 0)
    ].copy()


def recode_values(values: FloatArray, codes: dict[float, float], default: float) -> FloatArray:
    """Return `values` mapped through the small dict `codes`. NaN stays NaN; other values become `default`."""
    return _recode_values(
        _as_kernel_input(values), np.array([*codes.items()], np.float64).reshape(-1, 2), default
    )


class ColumnSet:
    """Separately allocated columns, each with its valid (low, high) range."""

    def __init__(self, columns: Sequence[FloatArray], ranges: Sequence[tuple[float, float]]) -> None:
        self._ranges = np.array(ranges, np.float64).reshape(-1, 2)
        self._columns = _create_typed_list(_as_kernel_input(np.empty(0)))
        for column in columns:
            _append_column(self._columns, _as_kernel_input(column))

    def traverse_tree(self, splits: SplitArrays, first_state: int, nodes: IntArray) -> IntArray:
        """Traverse `len(nodes)` states from the root, starting at `first_state`, and write their nodes.

        Return the out-of-range cells, each as `column_index * column_length + state`.
        """
        indices = np.empty(len(self._ranges) * len(nodes) + 1, np.int64)
        return indices[
            : _traverse_blocks(splits, self._columns, self._ranges, first_state, nodes, indices)
        ].copy()


def _as_kernel_input(values: FloatArray) -> FloatArray:
    """Return a contiguous read-only view: numba recompiles for strided or writable arrays."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


# The methods of a typed list would be compiled at each launch; these two wrappers are cached.
@jit_kernel
def _create_typed_list(example: FloatArray) -> Any:
    columns = List([example])
    columns.pop()
    return columns


@jit_kernel
def _append_column(columns: Any, column: FloatArray) -> None:
    columns.append(column)


@jit_kernel
def _traverse_blocks(
    splits: SplitArrays, columns: Any, ranges: FloatArray, start: int, nodes: IntArray, indices: IntArray
) -> int:
    """Range-check and traverse the states block by block; return the number of cells written to `indices`."""
    values = np.empty((len(ranges), _BLOCK_SIZE))
    rows = np.arange(_BLOCK_SIZE)
    index_count = 0
    nodes[:] = 0
    for block_offset in range(0, len(nodes), _BLOCK_SIZE):
        first = start + block_offset
        count = min(_BLOCK_SIZE, len(nodes) - block_offset)
        for column_index in range(len(values)):
            column = columns[column_index]
            destination = values[column_index]
            source = column[first : first + count]
            for index in range(count):
                destination[as_index(index)] = source[as_index(index)]
            low, high = ranges[column_index]
            index_count = _collect_out_of_range(
                source, low, high, column_index * len(column) + first, indices, index_count
            )
        traverse_tree(splits, values, rows[:count], nodes[block_offset : block_offset + count])
    return index_count


@jit_kernel
def traverse_tree(splits: SplitArrays, values: FloatArray, rows: IntArray, nodes: IntArray) -> None:
    """Advance each entry of `nodes` to a leaf, or to a split that has no side for the state's value."""
    column, threshold, right, missing_side, category_offsets, categories, fast_splits = splits
    active_states = np.empty(_BLOCK_SIZE, np.int64)
    for first in range(0, len(rows), _BLOCK_SIZE):
        active_count = 0
        for state in range(first, min(first + _BLOCK_SIZE, len(rows))):
            active_states[as_index(active_count)] = state
            active_count += column[as_index(nodes[as_index(state)])] != LEAF
        # Advance one level at a time: the iterations are independent and have no branch to mispredict.
        while active_count:
            remaining_count = 0
            for index in range(active_count):
                state = active_states[as_index(index)]
                node = nodes[as_index(state)]
                value = values[as_index(column[as_index(node)]), as_index(rows[as_index(state)])]
                fast_split = fast_splits[as_index(node)]
                if abs(value - fast_split["threshold"]) < fast_split["reach"]:
                    node = fast_split["children"][as_index(value >= fast_split["threshold"])]
                else:
                    split_threshold = threshold[as_index(node)]
                    side = RIGHT if value >= split_threshold else LEFT
                    if np.isnan(value):
                        side = missing_side[as_index(node)]
                    elif np.isnan(split_threshold):
                        category_index = category_offsets[as_index(node)]
                        span = category_offsets[as_index(node + 1)]
                        span -= category_index
                        while span > 1:
                            category_index += (
                                categories[as_index(category_index + span // 2)]["code"] <= value
                            ) * (span // 2)
                            span -= span // 2
                        is_seen = span and categories[as_index(category_index)]["code"] == value
                        side = categories[as_index(category_index)]["side"] if is_seen else UNKNOWN_SIDE
                    elif split_threshold == np.inf:  # "is known"
                        side = LEFT
                    if side == UNKNOWN_SIDE:
                        continue
                    node = node + 1 if side == LEFT else right[as_index(node)]
                nodes[as_index(state)] = node
                active_states[as_index(remaining_count)] = state
                remaining_count += column[as_index(node)] != LEAF
            active_count = remaining_count


@jit_kernel
def _collect_out_of_range(
    values: FloatArray, low: float, high: float, offset: int, indices: IntArray, index_count: int
) -> int:
    """Append the out-of-range indices, plus `offset`, to `indices[:index_count]` and return the new count."""
    for first in range(0, len(values), _VECTOR_SIZE):
        stop = min(first + _VECTOR_SIZE, len(values))
        outlier_count = 0
        for index in range(first, stop):
            outlier_count += (values[as_index(index)] < low) | (values[as_index(index)] > high)
        if outlier_count:
            for index in range(first, stop):
                indices[as_index(index_count)] = offset + index
                index_count += (values[as_index(index)] < low) | (values[as_index(index)] > high)
    return index_count


@jit_kernel
def _recode_values(values: FloatArray, codes: FloatArray, default: float) -> FloatArray:
    recoded = np.empty(len(values))
    for first in range(0, len(values), _VECTOR_SIZE):
        stop = min(first + _VECTOR_SIZE, len(values))
        for index in range(first, stop):
            recoded[as_index(index)] = np.nan if np.isnan(values[as_index(index)]) else default
        for pair_index in range(len(codes)):
            value, code = codes[pair_index, 0], codes[pair_index, 1]
            for index in range(first, stop):
                recoded[as_index(index)] = (
                    code if values[as_index(index)] == value else recoded[as_index(index)]
                )
    return recoded
