"""A conservative estimate of the load that a contingency islands, from the column "Load lost: ..."."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.security.outages import ValueGetter
from sevgui.assessment.security.reasons import group_indices
from sevgui.data.inference.own_headers import get_load_lost_column
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import format_exact
from sevgui.model.prediction import predict_batch
from sevgui.model.prediction_warnings import StateReason
from sevgui.model.service_indicators import ServiceIndicator
from sevgui.model.severity_model import SeverityModel

_MAX_CAUSE_SIZE = 2  # in prior outages


@dataclass(frozen=True, eq=False)
class IslandingEstimator:
    """The most load lost in the table's states that are like a given state, in MW."""

    # prior outages with which every state islanded load, each with the largest loss
    causes: list[tuple[list[ServiceIndicator], float]]
    # the losses that no cause explains, by node; the last item is for a state that reaches several leaves
    node_losses: FloatArray

    def estimate_load_loss(
        self, get_values: ValueGetter, leaf: IntArray, is_missing_out: BoolArray
    ) -> FloatArray:
        """Return each state's loss. A missing status counts as an outage where `is_missing_out` is True."""
        losses = self.node_losses[leaf]
        for indicators, loss in self.causes:
            has_cause = np.ones(len(leaf), np.bool_)
            for indicator in indicators:
                codes = get_values(indicator.domain)
                has_cause &= np.where(np.isnan(codes), is_missing_out, codes != indicator.in_service_code)
            losses[has_cause] = np.maximum(losses[has_cause], loss)
        return losses


def fit_islanding_estimator(
    model: SeverityModel, table: pd.DataFrame, indicators: Sequence[ServiceIndicator], confidence: float
) -> IslandingEstimator | None:
    """Return the estimator for the contingency of `model`, or None if it islands no load in `table`."""
    losses = AttributeDomain(get_load_lost_column(model.severity)).encode_from_table(table)
    is_islanding = losses > 0
    if not is_islanding.any():
        return None
    is_intact = losses <= 0
    is_out = np.zeros((len(indicators), len(table)), np.bool_)
    for index, indicator in enumerate(indicators):
        codes = indicator.domain.encode_from_table(table)
        is_out[index] = (codes != indicator.in_service_code) & ~np.isnan(codes)
    causes = []
    is_unexplained = is_islanding.copy()
    # If every state islands load, no prior outage is the cause.
    for cause_size in range(1, _MAX_CAUSE_SIZE + 1) if is_intact.any() else ():
        for indices in _list_outage_combinations(is_out[:, is_unexplained], cause_size):
            has_cause = is_out[list(indices)].all(axis=0)
            if not (has_cause & is_intact).any():
                max_loss = float(losses[has_cause & is_islanding].max())
                causes.append(([indicators[index] for index in indices], max_loss))
                is_unexplained &= ~has_cause
    node_losses = np.zeros(len(model.tree) + 1)
    if is_unexplained.any():
        node_losses = _compute_node_losses(model, table[is_unexplained], losses[is_unexplained], confidence)
    return IslandingEstimator(causes, node_losses)


def iter_islanding_reasons(losses: FloatArray, allowed_loss: float) -> Iterator[StateReason]:
    """Yield a reason that names the loss for the states whose item of `losses` is positive."""
    state_indices = np.flatnonzero(losses > 0)
    distinct_losses, keys = np.unique(losses[state_indices], return_inverse=True)
    for loss, group in zip(distinct_losses.tolist(), group_indices(keys), strict=True):
        comparison = "above" if loss > allowed_loss else "within"
        text = (
            f"Islands up to {loss:.6g} MW of load, {comparison} the {format_exact(allowed_loss)} MW allowed"
        )
        yield StateReason(text, state_indices[group])


def _list_outage_combinations(is_out: BoolArray, size: int) -> list[tuple[int, ...]]:
    """Return the tuples of `size` indicator indices that are out together in a column of `is_out`."""
    patterns = {tuple(np.flatnonzero(column).tolist()) for column in is_out.T}
    return sorted({indices for pattern in patterns for indices in combinations(pattern, size)})


def _compute_node_losses(
    model: SeverityModel, states: pd.DataFrame, losses: FloatArray, confidence: float
) -> FloatArray:
    """Return, by node, the largest of `losses` in the nearest subtree with enough `states` for `confidence`.

    The last item is the largest of all.
    """
    tree = model.tree
    unrefined_model = model.without_refinement() if model.refinement else model
    leaves = predict_batch(unrefined_model, states).outputs["leaf"]
    order = np.argsort(leaves)
    sorted_leaves = leaves[order]
    sorted_losses = losses[order]
    starts = np.searchsorted(sorted_leaves, np.arange(len(tree)))
    ends = np.searchsorted(sorted_leaves, tree.subtree_end)
    min_count = math.ceil(round(1 / (1 - confidence), 6))
    node_losses = np.full(len(tree) + 1, losses.max())
    for node in np.flatnonzero(tree.is_visible(model.alpha))[1:].tolist():  # parents come first
        if ends[node] - starts[node] >= min_count:
            node_losses[node] = sorted_losses[starts[node] : ends[node]].max()
        else:
            node_losses[node] = node_losses[tree.parent[node]]
    return node_losses
