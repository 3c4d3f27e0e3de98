"""The number of simultaneous outages in a state, compared with the maximum in any learning state.

Each category may be known while their combination is not: a tree trained on double outages is not valid for a
triple outage.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.assessment.security.reasons import group_indices, iter_missing_value_reasons
from sevgui.data.inference.keywords import (
    SHUNT_WORDS,
)
from sevgui.data.inference.own_headers import LEARNING_ONLY_COLUMN
from sevgui.engine.cross_validation import NEVER_HELD_OUT
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain
from sevgui.model.prediction_warnings import StateReason
from sevgui.model.service_indicators import get_element_kind, list_service_indicators

ValueGetter = Callable[[AttributeDomain], FloatArray | float]
"""Returns the encoded values of an attribute: an array for a table of states, a float for one state."""


def build_element_groups(status_names: Sequence[str]) -> dict[str, list[bool]]:
    """Return, by the plural that names a group of elements, whether each of `status_names` belongs to it.

    Outages are counted by group: three capacitor banks out are no evidence for three lines out.
    """
    element_kinds = [get_element_kind(name) for name in status_names]
    return {
        "elements": [True] * len(element_kinds),
        "elements other than shunts": [kind not in SHUNT_WORDS for kind in element_kinds],
        **{
            f'elements of the kind "{group_kind}"': [kind == group_kind for kind in element_kinds]
            for group_kind in element_kinds
            if group_kind
        },
    }


class OutageCountChecker:
    """Detects states with more elements out than any learning state, in total or of one kind."""

    def __init__(self, dataset: ModelDataset) -> None:
        self.indicators = list_service_indicators(dataset)
        in_service_codes = [indicator.in_service_code for indicator in self.indicators]
        self._in_service_codes = np.array(in_service_codes, np.float32).reshape(-1, 1)
        element_groups = build_element_groups([indicator.domain.name for indicator in self.indicators])
        self._group_names = list(element_groups)
        self._group_membership = np.array(list(element_groups.values()), np.float32)
        codes = self._read_codes(lambda domain: domain.encode_from_table(dataset.table), len(dataset.table))
        self.is_out = (codes != self._in_service_codes) & ~np.isnan(codes)  # (indicator_count, row_count)
        learned_counts = self._group_membership @ self.is_out[:, dataset.learning_rows]
        self._max_outage_counts = learned_counts.max(axis=1, keepdims=True)
        self._uncalibrated_indices: list[int] = []  # of the indicators that only added states have out
        if LEARNING_ONLY_COLUMN in dataset.table.columns:
            is_learned = self.is_out[:, dataset.learning_rows].any(axis=1)
            is_held_out = self.is_out[:, dataset.partition > NEVER_HELD_OUT].any(axis=1)
            self._uncalibrated_indices = np.flatnonzero(is_learned & ~is_held_out).tolist()

    def iter_excess_reasons(self, get_values: ValueGetter, is_candidate: BoolArray) -> Iterator[StateReason]:
        """Yield reasons for the states in the mask `is_candidate` that may have more outages than learned.

        A missing value counts as a possible outage. An outage that no held-out state had is a reason too.
        """
        codes = self._read_codes(get_values, len(is_candidate))
        may_be_out = codes != self._in_service_codes
        for index in self._uncalibrated_indices:
            name = self.indicators[index].domain.name
            text = f'Only added states have "{name}" out, so the bound is not calibrated for that outage'
            yield StateReason(text, (may_be_out[index] & is_candidate).nonzero()[0])
        may_exceed = (self._group_membership @ may_be_out > self._max_outage_counts).any(axis=0)
        state_indices = (may_exceed & is_candidate).nonzero()[0]
        if not len(state_indices):
            return
        is_missing = np.isnan(codes[:, state_indices])
        outage_counts = self._group_membership @ (may_be_out[:, state_indices] & ~is_missing)
        is_unexplained = np.ones(len(state_indices), np.bool_)
        for name, counts, limit in zip(
            self._group_names, outage_counts, self._max_outage_counts[:, 0], strict=True
        ):
            exceeding = (is_unexplained & (counts > limit)).nonzero()[0]
            is_unexplained[exceeding] = False
            for group in group_indices(counts[exceeding]):
                count = counts[exceeding[group[0]]]
                text = f"{count:.0f} {name} are out at once; no learning state had more than {limit:.0f}"
                yield StateReason(text, state_indices[exceeding[group]])
        yield from iter_missing_value_reasons(
            "The elements out can't be counted without",
            [indicator.domain.name for indicator in self.indicators],
            is_missing[:, is_unexplained],
            state_indices[is_unexplained],
        )

    def _read_codes(self, get_values: ValueGetter, state_count: int) -> np.ndarray:
        """Return the category codes of the indicators, with shape (indicator_count, state_count)."""
        codes = np.empty((len(self.indicators), state_count), np.float32)
        for index, indicator in enumerate(self.indicators):
            codes[index] = get_values(indicator.domain)
        return codes
