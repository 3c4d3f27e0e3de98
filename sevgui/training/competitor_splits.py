"""Competitor splits: each attribute's best split at a node, and which are surrogates for the chosen split."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.builder import iter_best_splits
from sevgui.engine.presort import SortedStates, sort_states
from sevgui.engine.splitter import GAIN_TIE_TOLERANCE
from sevgui.model.dataset import ModelDataset
from sevgui.model.rules import SplitCondition, get_branch_condition
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress

MIN_SURROGATE_AGREEMENT = 0.8  # from this agreement up, a competitor counts as a surrogate


@dataclass(frozen=True)
class CompetitorSplit:
    """One attribute's best split at a node, compared with the node's chosen split."""

    condition: SplitCondition
    text: str  # precomputed, as formatting thousands would block the GUI thread
    gain: float  # the fraction of the node's variance that it removes
    # 1 if it divides the states exactly as the chosen split does, 0 if it predicts that split no better than
    # sending every state to the larger side; NaN at a leaf.
    agreement: float
    is_chosen: bool
    is_surrogate: bool  # high agreement, on another attribute
    is_reversed: bool  # its "yes" branch matches the chosen split's "no" branch


class CompetitorSplitList(list[CompetitorSplit]):
    """The competitor splits of a node, best first."""

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (
                competitor.condition.domain.name,
                np.nan if competitor.condition.domain.is_categorical else competitor.condition.high,
                competitor.gain,
                competitor.text,
                competitor.agreement,
                competitor.is_surrogate,
            )
            for competitor in self
        ]
        return pd.DataFrame(rows, columns=["attribute", "threshold", "gain", "test", "likeness", "stand_in"])


def presort_rows(
    dataset: ModelDataset, rows: IntArray, progress: ProgressCallback = ignore_progress
) -> SortedStates:
    """Return the states `rows` of `dataset`, sorted by each attribute."""
    is_categorical = np.array([domain.is_categorical for domain in dataset.attributes])
    values = dataset.encode_attributes(range(len(is_categorical)), rows, scale_progress(progress, 0, 0.3))
    return sort_states(values, is_categorical, scale_progress(progress, 0.3, 1))


def find_competitor_splits(
    model: SeverityModel, node: int, progress: ProgressCallback = ignore_progress
) -> CompetitorSplitList:
    """Return each attribute's best split at `node`, by descending gain."""
    node = model.validate_node(node)
    dataset = model.dataset
    tree = model.tree
    rows = model.fitted_tree.get_node_rows(node)
    sorted_states = presort_rows(dataset, rows, scale_progress(progress, 0, 0.6))
    target = dataset.target.select_rows(rows)
    has_split = tree.has_split(model.alpha)[node]
    # A node's rows are ordered by leaf, so the rows of its left child come first.
    chosen_goes_left = np.arange(len(rows)) < (
        len(model.fitted_tree.get_node_rows(node + 1)) if has_split else 0
    )
    chosen_domain = dataset.attributes[tree["attribute"][node]] if has_split else None
    competitors: list[CompetitorSplit] = []
    for stump, goes_left in iter_best_splits(
        sorted_states, target, model.settings.min_leaf, scale_progress(progress, 0.6, 0.8)
    ):
        progress(0.8 + 0.2 * len(competitors) / len(dataset.attributes), "Trying each attribute")
        condition = get_branch_condition(stump, dataset.attributes, 0)
        agreement, is_reversed = (
            _compute_agreement(goes_left, chosen_goes_left, target.weight) if has_split else (np.nan, False)
        )
        gain = float(stump["gain"][0] / stump["squares"][0])
        is_same_attribute = condition.domain is chosen_domain
        is_chosen = is_same_attribute and agreement == 1
        is_surrogate = not is_same_attribute and agreement >= MIN_SURROGATE_AGREEMENT
        competitors.append(
            CompetitorSplit(condition, str(condition), gain, agreement, is_chosen, is_surrogate, is_reversed)
        )
    competitors.sort(key=lambda competitor: -competitor.gain)
    # Treat gains that differ only by rounding as equal, and break ties as the engine does.
    for index in range(1, len(competitors)):
        if competitors[index].gain >= competitors[index - 1].gain * (1 - GAIN_TIE_TOLERANCE):
            competitors[index] = replace(competitors[index], gain=competitors[index - 1].gain)
    attribute_order = {name: index for index, name in enumerate(model.attributes)}
    return CompetitorSplitList(
        sorted(
            competitors,
            key=lambda competitor: (
                -competitor.gain,
                not competitor.condition.domain.is_categorical,
                attribute_order[competitor.condition.domain.name],
            ),
        )
    )


def _compute_agreement(
    goes_left: BoolArray, chosen_goes_left: BoolArray, weight: FloatArray
) -> tuple[float, bool]:
    """Return the adjusted agreement of two splits (0 to 1), and whether they match in reverse."""
    is_different = goes_left != chosen_goes_left
    differing_weight = weight @ is_different
    agreeing_weight = weight @ ~is_different
    smaller_side_weight = min(weight @ chosen_goes_left, weight @ ~chosen_goes_left)
    return float(max(1 - min(differing_weight, agreeing_weight) / smaller_side_weight, 0.0)), bool(
        differing_weight > agreeing_weight
    )
