"""Grouping of states by the reason for their verdict, so that each distinct text is formatted once."""

from collections.abc import Iterator, Sequence

import numpy as np

from sevgui.array_types import BoolArray, IntArray
from sevgui.formatting import format_quoted_list
from sevgui.model.prediction_warnings import PredictionWarning, StateReason

_MAX_LISTED_NAMES = 2


def group_indices(keys: IntArray) -> list[IntArray]:
    """Return the indices of `keys`, in one array for each distinct key."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    return np.split(order, np.flatnonzero(sorted_keys[1:] != sorted_keys[:-1]) + 1) if len(keys) else []


def iter_missing_value_reasons(
    prefix: str, names: Sequence[str], is_missing: BoolArray, state_indices: IntArray
) -> Iterator[StateReason]:
    """Yield, for `state_indices`, reasons made of `prefix` and the `names` that each state lacks.

    `is_missing` has shape (len(names), len(state_indices)), and at least one True in each column.
    """
    keys = is_missing.sum(axis=0)  # the text depends on this count and on the listed names
    unlisted = is_missing.copy()
    for _ in range(_MAX_LISTED_NAMES):
        first_indices = unlisted.argmax(axis=0)
        unlisted[first_indices, np.arange(len(state_indices))] = False
        keys = keys * len(names) + first_indices
    for group in group_indices(keys):
        missing_names = [names[index] for index in np.flatnonzero(is_missing[:, group[0]]).tolist()]
        names_text = format_quoted_list(missing_names, _MAX_LISTED_NAMES)
        yield StateReason(f"{prefix} {names_text}", state_indices[group])


def assign_first_reasons(
    candidates: Iterator[PredictionWarning | StateReason], is_unassigned: BoolArray
) -> list[StateReason]:
    """Give each state in the mask `is_unassigned` its first reason in `candidates`, and clear it there."""
    reasons = []
    unassigned_count = np.count_nonzero(is_unassigned)
    while unassigned_count and (candidate := next(candidates, None)):
        state_indices = candidate.state_indices[is_unassigned[candidate.state_indices]]
        if len(state_indices):
            is_unassigned[state_indices] = False
            unassigned_count -= len(state_indices)
            reasons.append(StateReason(candidate.text, state_indices))
    return reasons
