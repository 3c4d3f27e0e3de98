"""Batch prediction: estimates, intervals and warnings for states matched by column name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import require_column
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.preprocessing.pipeline import add_computed_attributes, find_filter_violations
from sevgui.engine.parallel import get_thread_count, map_in_threads
from sevgui.engine.prediction_kernels import ColumnSet, find_out_of_range
from sevgui.engine.traversal import TreeTraverser
from sevgui.errors import InputError
from sevgui.model.ensemble.prediction import predict_refined
from sevgui.model.ensemble.stacking import REFINED_COLUMNS
from sevgui.model.leaf_aggregation import aggregate_leaf_predictions
from sevgui.model.prediction_warnings import PredictionWarning, StateReason, build_text_column, sort_warnings
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import AttributeRules, WarningKind
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress

_BLOCK_SIZE = 32_000  # in states; bounds the memory for states that follow many branches


@dataclass(frozen=True, eq=False)
class BatchPrediction:
    """The predictions and warnings of one model for a table of states."""

    states: pd.DataFrame  # under the model's column names, with computed columns added
    outputs: dict[str, np.ndarray]  # estimate, low, high, leaf; and refined, refined_low, refined_high
    prediction_warnings: list[PredictionWarning]  # most serious first
    not_refined_reasons: list[StateReason]  # not warnings, since the tree's estimate is still valid

    def get_warning_mask(self, *kinds: WarningKind) -> BoolArray:
        """Return a mask of the states that have a warning of any of `kinds`."""
        mask = np.zeros(len(self.states), np.bool_)
        for warning in self.prediction_warnings:
            if warning.kind in kinds:
                mask[warning.state_indices] = True
        return mask

    def to_frame(self) -> pd.DataFrame:
        """Return the outputs and warnings. Severities are NaN where the contingency does not apply."""
        outputs = dict(self.outputs)
        if any(warning.kind is WarningKind.DOES_NOT_APPLY for warning in self.prediction_warnings):
            is_inapplicable = self.get_warning_mask(WarningKind.DOES_NOT_APPLY)
            for name in outputs.keys() - {"leaf"}:
                outputs[name] = np.where(is_inapplicable, np.nan, outputs[name])
        text_columns = {"warning": build_text_column(self.prediction_warnings, len(self.states))}
        if "refined" in self.outputs:
            text_columns["why_not_refined"] = build_text_column(self.not_refined_reasons, len(self.states))
        return pd.DataFrame({**outputs, **text_columns}, index=self.states.index, copy=False)


def find_disagreements(predictions: pd.DataFrame | Mapping[str, np.ndarray]) -> BoolArray:
    """Return a mask of the states whose refined estimate is outside the tree's interval.

    If that interval is a single point, the point must also be outside the refined interval.
    """
    estimate, low, high = (np.asarray(predictions[name]) for name in ("estimate", "low", "high"))
    if "refined" not in predictions:
        return np.zeros(len(estimate), np.bool_)
    refined, refined_low, refined_high = (np.asarray(predictions[name]) for name in REFINED_COLUMNS)
    is_informative = (low < high) | (estimate < refined_low) | (estimate > refined_high)
    return np.asarray(((refined < low) | (refined > high)) & is_informative)


def predict_batch(
    model: SeverityModel, states: pd.DataFrame, progress: ProgressCallback = ignore_progress
) -> BatchPrediction:
    """Predict every row of `states`. Raise InputError if a split attribute is absent or not numeric."""
    dataset = model.dataset
    stacking_weights = model.stacking_weights
    refinement_progress = scale_progress(progress, 0.2, 1)
    progress = scale_progress(progress, 0, 0.2 if stacking_weights else 1)
    split_domains = model.split_domains
    states = _match_state_columns(model, states)
    rule_table = model.warning_rules
    split_rules = [rule_table.by_attribute[domain.name] for domain in split_domains]
    thread_count = get_thread_count() if len(states) > _BLOCK_SIZE else 1
    values, prediction_warnings = _encode_and_check_columns(
        model, states, thread_count, scale_progress(progress, 0, 0.5)
    )
    outputs: dict[str, np.ndarray] = {name: np.empty(len(states)) for name in ("estimate", "low", "high")}
    outputs["leaf"] = np.empty(len(states), np.int64)
    attribute_to_row = np.zeros(len(dataset.attributes), np.int64)
    attribute_to_row[model.split_attributes] = np.arange(len(split_domains))
    traverser = TreeTraverser(model.tree, model.alpha, attribute_to_row)
    node_means = model.tree["mean"].copy()
    bounds = model.bounds
    attribute_values = [values[domain.name] for domain in split_domains]
    input_columns = ColumnSet(attribute_values, [rules.valid_encoded_range for rules in split_rules])
    state_collapse_risk, error_scale = np.empty((2, len(states)))
    # a state in several leaves gets the maximum of these
    max_aggregated_pairs = []
    if rule_table.by_collapse_risk:
        max_aggregated_pairs.append((model.collapse_risk, state_collapse_risk))
    if stacking_weights:
        max_aggregated_pairs.append((stacking_weights.error_scale, error_scale))
    lookup_pairs = [
        (node_means, outputs["estimate"]),
        (bounds[0], outputs["low"]),
        (bounds[1], outputs["high"]),
        *max_aggregated_pairs,
    ]

    def predict_block(start: int, report_progress: ProgressCallback) -> tuple[IntArray, IntArray]:
        """Fill the outputs for the block of states that begins at `start`.

        Return the out-of-domain cells and the cells at which a state followed both branches, each as `index
        in split_domains * len(states) + state index`.
        """
        report_progress(0.0, "Estimating")
        block = slice(start, start + _BLOCK_SIZE)
        leaves = outputs["leaf"][block]
        forked_states, out_of_domain = traverser.traverse_columns(input_columns, start, leaves)
        for leaf_values, state_values in lookup_pairs:
            leaf_values.take(leaves, out=state_values[block], mode="clip")
        if not len(forked_states):
            return out_of_domain, forked_states
        leaf_assignments = traverser.assign_leaves(
            np.array([encoded_values[forked_states] for encoded_values in attribute_values]),
            np.arange(len(forked_states)),
        )
        for name, forked_values in aggregate_leaf_predictions(leaf_assignments, node_means, bounds).items():
            outputs[name][forked_states] = forked_values
        for leaf_values, state_values in max_aggregated_pairs:
            state_values[forked_states] = leaf_assignments.reduce_by_state(leaf_values, np.maximum)
        fork_attributes = attribute_to_row[model.tree["attribute"][leaf_assignments.fork_node]]
        return out_of_domain, np.unique(
            fork_attributes * len(states) + forked_states[leaf_assignments.fork_state]
        )

    if block_results := map_in_threads(
        predict_block, range(0, len(states), _BLOCK_SIZE), thread_count, scale_progress(progress, 0.5, 1)
    ):
        out_of_domain, fork_groups = (
            _group_by_attribute(cell_indices, len(states))
            for cell_indices in zip(*block_results, strict=True)
        )
        for index, state_indices in out_of_domain:
            prediction_warnings.append(
                _warn_out_of_domain(split_rules[index], state_indices, prediction_warnings)
            )
        for index, state_indices in fork_groups:
            prediction_warnings += _iter_fork_warnings(
                split_rules[index], attribute_values[index], state_indices
            )
    for risk, rule in rule_table.by_collapse_risk.items():
        prediction_warnings.append(PredictionWarning(rule, np.flatnonzero(state_collapse_risk == risk)))
    for text, is_filtered_out in dict(find_filter_violations(states, dataset.pipeline)).items():
        prediction_warnings.append(
            PredictionWarning(rule_table.by_filter[text], np.flatnonzero(is_filtered_out))
        )
    not_refined_reasons: list[StateReason] = []
    if model.refinement and stacking_weights:
        refined_outputs, not_refined_reasons = predict_refined(
            dataset,
            model.refinement,
            stacking_weights,
            states,
            outputs["estimate"],
            error_scale,
            refinement_progress,
        )
        outputs |= refined_outputs
    return BatchPrediction(states, outputs, sort_warnings(prediction_warnings), not_refined_reasons)


def _match_state_columns(model: SeverityModel, states: pd.DataFrame) -> pd.DataFrame:
    """Return `states` under the model's column names, with computed columns. Require each split attribute."""
    if not isinstance(states, pd.DataFrame):
        raise InputError("The states must be a pandas DataFrame, with a row for each state.")
    dataset = model.dataset
    for name in states.columns[states.columns.duplicated()]:
        if name in dataset.domains:
            raise InputError(f'The states have two columns named "{name}". Remove or rename one.')
    required_names = [domain.name for domain in model.split_domains]
    states = add_computed_attributes(match_columns(states, dataset.domains), dataset.pipeline, required_names)
    for name in required_names:
        require_column(states, name, f'the states, and the tree for "{model.severity}" tests it')
    return states


def _encode_and_check_columns(
    model: SeverityModel, states: pd.DataFrame, thread_count: int, progress: ProgressCallback
) -> tuple[dict[str, FloatArray], list[PredictionWarning]]:
    """Return the encoded values of the split attributes by name, and the warnings from single columns.

    Out-of-domain values of split attributes are not reported here: tree traversal detects them.
    """
    split_names = {domain.name for domain in model.split_domains}
    split_values: dict[str, FloatArray] = {}

    def check_column(
        rules_and_column: tuple[AttributeRules, pd.Series], report_progress: ProgressCallback
    ) -> list[PredictionWarning]:
        report_progress(0.0, "Checking the states")
        rules, column = rules_and_column
        warnings = [
            PredictionWarning(rule, np.flatnonzero(rule.category_domain.encode_column(column) == 0))
            for rule in rules.category_rules
        ]
        if rules.domain.name in split_names:
            split_values[rules.domain.name] = rules.domain.encode_column(column)
            return warnings
        values, non_numeric_indices = rules.domain.encode_leniently(column)
        out_of_domain = find_out_of_range(values, *rules.valid_encoded_range)
        warnings.append(_warn_out_of_domain(rules, out_of_domain, warnings))
        if rules.not_a_number:
            warnings.append(PredictionWarning(rules.not_a_number, non_numeric_indices))
        return warnings

    column_names = set(states.columns.tolist())
    columns = [
        (rules, states[name])
        for name, rules in model.warning_rules.by_attribute.items()
        if name in column_names
    ]
    warnings_by_column = map_in_threads(check_column, columns, thread_count, progress)
    return split_values, [warning for warnings in warnings_by_column for warning in warnings]


def _group_by_attribute(cell_indices: Sequence[IntArray], state_count: int) -> Iterator[tuple[int, IntArray]]:
    """Decode flat `cell_indices` into pairs of an attribute index and its state indices."""
    attribute_indices, state_indices = np.divmod(np.sort(np.concatenate(cell_indices)), state_count)
    distinct_attributes, group_starts = np.unique(attribute_indices, return_index=True)
    return zip(distinct_attributes.tolist(), np.split(state_indices, group_starts)[1:], strict=True)


def _warn_out_of_domain(
    rules: AttributeRules, state_indices: IntArray, existing_warnings: list[PredictionWarning]
) -> PredictionWarning:
    """Return the out-of-domain warning for those of `state_indices` that triggered no category rule."""
    for warning in existing_warnings:
        if warning.rule in rules.category_rules:
            state_indices = np.setdiff1d(state_indices, warning.state_indices, assume_unique=True)
    return PredictionWarning(rules.out_of_domain, state_indices)


def _iter_fork_warnings(
    rules: AttributeRules, encoded_values: FloatArray, forked_states: IntArray
) -> Iterator[PredictionWarning]:
    """Yield the warnings for `forked_states`, which followed both branches of a split on one attribute."""
    values = encoded_values[forked_states]
    if rules.missing_value:
        yield PredictionWarning(rules.missing_value, forked_states[np.isnan(values)])
    if rules.unseen_category:
        yield PredictionWarning(rules.unseen_category, forked_states[values >= 0])


def predict_table(
    model: SeverityModel, states: pd.DataFrame, progress: ProgressCallback = ignore_progress
) -> pd.DataFrame:
    """Return the estimate, interval, leaf and warning of each state.

    `leaf` is the node reached, or -1 for a state that followed both branches of a split.
    """
    return predict_batch(model, states, progress).to_frame()
