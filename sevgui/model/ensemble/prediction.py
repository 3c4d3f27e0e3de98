"""Refined estimates for new states, and the reasons why some states get none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.prediction_kernels import find_out_of_range
from sevgui.formatting import format_count
from sevgui.model.dataset import ModelDataset
from sevgui.model.ensemble.estimators import ENSEMBLE_OUTPUT_DTYPE, RefinementEnsemble
from sevgui.model.ensemble.stacking import StackingWeights
from sevgui.model.prediction_warnings import StateReason
from sevgui.model.warning_rules import WarningKind
from sevgui.progress import ProgressCallback, scale_progress

_DISAGREEMENT_MESSAGE = (
    "The smooth models disagree among themselves: no learning state had values like these together"
)


@dataclass(frozen=True, eq=False)
class EnsemblePrediction:
    """The ensemble's outputs for a table of states."""

    outputs: np.ndarray  # NaN for the states listed in `reasons`
    reasons: list[StateReason]  # at most one for each state


def predict_refined(
    dataset: ModelDataset,
    refinement: RefinementEnsemble,
    stacking_weights: StackingWeights,
    states: pd.DataFrame,
    estimate: FloatArray,
    error_scale: FloatArray,
    progress: ProgressCallback,
) -> tuple[dict[str, FloatArray], list[StateReason]]:
    """Return the refined columns, and the reasons for the states where they are NaN."""
    ensemble_prediction = predict_ensemble(dataset, refinement, states, progress)
    disagreeing_states = np.flatnonzero(stacking_weights.exceeds_max_spread(ensemble_prediction.outputs))
    reasons = list(ensemble_prediction.reasons)
    if len(disagreeing_states):
        reasons.append(StateReason(_DISAGREEMENT_MESSAGE, disagreeing_states))
    columns = stacking_weights.combine_predictions(estimate, error_scale, ensemble_prediction.outputs)
    return columns, reasons


def predict_ensemble(
    dataset: ModelDataset, refinement: RefinementEnsemble, states: pd.DataFrame, progress: ProgressCallback
) -> EnsemblePrediction:
    """Return the ensemble's outputs for the states that are applicable, complete and within the domains."""
    is_eligible = np.ones(len(states), np.bool_)
    reasons = []

    def exclude_states(state_indices: IntArray, text: str) -> None:
        """Record `text` as the reason for those of `state_indices` that are not yet excluded."""
        if len(state_indices := state_indices[is_eligible[state_indices]]):
            is_eligible[state_indices] = False
            reasons.append(StateReason(text, state_indices))

    for rules in dataset.attribute_rules.values():
        for rule in rules.category_rules:
            if rule.kind is WarningKind.DOES_NOT_APPLY:
                exclude_states(
                    np.flatnonzero(rule.category_domain.encode_from_table(states) == 0), rule.message
                )
    required_attributes = {dataset.attributes[index].name: index for index in refinement.required_attributes}
    attribute_values = {}
    missing_counts = np.zeros(len(states), np.int64)
    first_missing = np.zeros(len(states), np.int64)
    column_names = set(states.columns.tolist())
    for domain_index, (name, rules) in enumerate(dataset.attribute_rules.items()):
        if name not in column_names and name not in required_attributes:
            continue
        progress(0.2 * domain_index / len(dataset.domains), "Checking the states")
        is_missing = np.ones(1, np.bool_)
        if name in column_names:
            values, non_numeric_indices = rules.domain.encode_leniently(states[name])
            if name in required_attributes:
                attribute_index = required_attributes[name]
                attribute_values[attribute_index] = values
                is_missing = np.isnan(values) & (attribute_index not in refinement.nullable_attributes)
                if rules.not_a_number:
                    exclude_states(non_numeric_indices, rules.not_a_number.message)
            exclude_states(find_out_of_range(values, *rules.valid_encoded_range), rules.out_of_domain.message)
        if name in required_attributes and is_missing.any():
            first_missing[is_missing & (missing_counts == 0)] = domain_index
            missing_counts += is_missing
    names = list(dataset.domains)
    incomplete_states = np.flatnonzero(missing_counts)
    group_keys = [first_missing[incomplete_states], missing_counts[incomplete_states]]
    for group in pd.Series(incomplete_states).groupby(group_keys).indices.values():
        state_indices = incomplete_states[group]
        text = f'The state lacks "{names[first_missing[state_indices[0]]]}"'
        if other_count := missing_counts[state_indices[0]] - 1:
            text += f" and {format_count(other_count, 'other attribute')}"
        exclude_states(state_indices, text)
    outputs = np.full(len(states), np.nan, ENSEMBLE_OUTPUT_DTYPE)
    rows = np.flatnonzero(is_eligible)
    outputs[rows] = refinement.predict(attribute_values, rows, scale_progress(progress, 0.2, 1))
    return EnsemblePrediction(outputs, reasons)
