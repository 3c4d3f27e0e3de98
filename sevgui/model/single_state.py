"""Prediction of a single state, fast enough to run many trees on each keystroke.

The result equals the tree's part of `predict_table`, which takes forty times as long for one row.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.preprocessing.pipeline import (
    PreprocessingPipeline,
    add_computed_attributes,
    find_filter_violations,
)
from sevgui.engine.traversal import LeafAssignments, TreeTraverser
from sevgui.errors import InputError
from sevgui.model.leaf_aggregation import aggregate_leaf_predictions
from sevgui.model.prediction_warnings import PredictionWarning
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WarningRule

_SINGLE_STATE_INDICES = np.array([0])


@dataclass(frozen=True)
class NormalizedState:
    """A state under the study's column names, with its computed columns. A missing value is None."""

    values: Mapping[str, Any]
    failed_filters: list[str]


@dataclass(frozen=True)
class StatePrediction:
    """One model's estimate, interval and warnings for one state."""

    estimate: float
    low: float
    high: float
    leaf: IntArray  # one element: the leaf reached, or -1 if the state reaches several
    prediction_warnings: list[PredictionWarning]  # most serious first
    assumed_missing: list[str]  # absent attributes on the state's path, routed as missing values


def normalize_state(
    state: Mapping[str, Any], column_names: Iterable[str], pipeline: PreprocessingPipeline
) -> NormalizedState:
    """Match the keys of `state` to `column_names`, add the computed columns and evaluate the filters."""
    failed_filters: list[str] = []
    if pipeline.formulas or pipeline.filters or state.keys() - set(column_names):
        frame = add_computed_attributes(
            match_columns(pd.DataFrame([dict(state)]), column_names), pipeline, ()
        )
        failed_filters = [
            text for text, is_filtered_out in find_filter_violations(frame, pipeline) if is_filtered_out.any()
        ]
        state = dict(zip(frame.columns.tolist(), frame.to_numpy(object)[0], strict=True))
    return NormalizedState(
        {name: None if pd.isna(value) else value for name, value in state.items()}, failed_filters
    )


class SingleStatePredictor:
    """Predicts single states with one model, precomputing everything that does not depend on the state."""

    def __init__(self, model: SeverityModel) -> None:
        self._model = model.precompute_statistics()
        self._attribute_to_row = np.zeros(len(model.dataset.attributes), np.int64)
        self._attribute_to_row[model.split_attributes] = np.arange(len(model.split_attributes))
        self._traverser = TreeTraverser(model.tree, model.alpha, self._attribute_to_row)
        self._value_checks = [
            (name, rules, *rules.valid_encoded_range)
            for name, rules in model.warning_rules.by_attribute.items()
        ]

    def predict(self, state: NormalizedState) -> StatePrediction:
        """Predict `state`. Raise InputError if a numeric split attribute is not a number."""
        model = self._model
        rule_table = model.warning_rules
        values = np.array(
            [domain.encode_value(state.values.get(domain.name)) for domain in model.split_domains], np.float64
        )
        leaf_assignments = self._traverser.assign_leaves(values.reshape(-1, 1), _SINGLE_STATE_INDICES)
        outputs = aggregate_leaf_predictions(leaf_assignments, model.tree["mean"], model.bounds)
        estimate, low, high = (float(outputs[name][0]) for name in ("estimate", "low", "high"))
        rules = [*self._iter_value_rules(state.values), *self._iter_fork_rules(values, leaf_assignments)]
        if collapse_risk := max(model.collapse_risk[leaf_assignments.leaf].tolist()):
            rules.append(rule_table.by_collapse_risk[collapse_risk])
        rules += [rule_table.by_filter[text] for text in dict.fromkeys(state.failed_filters)]
        rules.sort(key=lambda rule: rule.sort_key)
        warnings = [PredictionWarning(rule, _SINGLE_STATE_INDICES) for rule in rules]
        absent_names = []
        if any(domain.name not in state.values for domain in model.split_domains):
            path_nodes = model.tree.get_path(int(leaf_assignments.leaf[0]))[:-1]
            attribute_indices = dict.fromkeys(model.tree["attribute"][path_nodes].tolist())
            path_names = (model.dataset.attributes[index].name for index in attribute_indices)
            absent_names = [name for name in path_names if name not in state.values]
        return StatePrediction(estimate, low, high, outputs["leaf"], warnings, absent_names)

    def _iter_value_rules(self, values: Mapping[str, Any]) -> Iterator[WarningRule]:
        """Yield the rules that the individual attribute `values` trigger."""
        for name, rules, low, high in self._value_checks:
            value = values.get(name)
            if value is None:
                continue
            has_category_match = False
            for rule in rules.category_rules:
                if rule.category_domain.encode_value(value) == 0:
                    has_category_match = True
                    yield rule
            if type(value) is not float or rules.domain.categories is not None:
                try:
                    value = rules.domain.encode_value(value)
                except InputError:
                    assert rules.not_a_number  # a split attribute has already raised in `predict`
                    yield rules.not_a_number
                    continue
            if (value < low or value > high) and not has_category_match:
                yield rules.out_of_domain

    def _iter_fork_rules(
        self, values: FloatArray, leaf_assignments: LeafAssignments
    ) -> Iterator[WarningRule]:
        """Yield a rule for each attribute whose encoded value in `values` followed both branches."""
        if not len(leaf_assignments.fork_node):
            return
        model = self._model
        fork_rows = self._attribute_to_row[model.tree["attribute"][leaf_assignments.fork_node]]
        for row in set(fork_rows.tolist()):
            rules = model.warning_rules.by_attribute[model.split_domains[row].name]
            if rules.missing_value and math.isnan(values[row]):
                yield rules.missing_value
            elif rules.unseen_category and values[row] >= 0:
                yield rules.unseen_category
