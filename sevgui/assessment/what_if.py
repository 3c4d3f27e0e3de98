"""What-if analysis: how the estimate for a state changes when one attribute is varied."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray
from sevgui.assessment.operating_state import StateEstimate, build_state_frame, estimate_state
from sevgui.assessment.stale_margin import get_column_values, mark_changed
from sevgui.data.columns import format_category
from sevgui.data.preprocessing.computed_columns import find_dependencies
from sevgui.model.domains import UNKNOWN_CATEGORY, AttributeDomain
from sevgui.model.number_formatting import append_unit, format_exact
from sevgui.model.prediction import predict_batch
from sevgui.model.rules import SplitCondition, get_branch_condition
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.single_state import normalize_state
from sevgui.model.warning_rules import WarningKind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState

_CURVE_POINT_COUNT = 160
_MAX_CATEGORIES = 40


@dataclass(frozen=True, eq=False)
class WhatIfCurve:
    """The predictions for one state as one attribute varies over its domain."""

    model: SeverityModel
    domain: AttributeDomain
    current_value: float  # encoded like `points`; NaN if the state does not give it
    current_estimate: StateEstimate
    points: pd.DataFrame  # the columns of `predict`, plus "value" and "may_collapse"


@dataclass(frozen=True, eq=False)
class SimulatedCurve:
    """The simulated severities of one state along the attribute of a `WhatIfCurve`."""

    driver: str  # the column that was set: the attribute, or the load if the attribute is a result
    values: FloatArray  # of the attribute, encoded
    severities: FloatArray  # infinite for a collapse; NaN where the contingency does not apply
    unsolved_count: int  # settings at which the state could not be solved


@dataclass(frozen=True)
class PathThreshold:
    """A split on a state's decision path, and the result of crossing it."""

    condition: SplitCondition  # the branch that the state took
    value: float | str | None
    distance: float  # signed distance to the threshold; NaN for a category or a missing value
    crossed_state: dict[str, float | str]  # the state moved just across the split; empty if impossible
    crossed_estimate: StateEstimate | None

    @property
    def distance_text(self) -> str:
        domain = self.condition.domain
        if math.isnan(self.distance):
            return (
                f"if {self.crossed_state[domain.name]}"
                if self.crossed_state and domain.is_categorical
                else "–"
            )
        range_fraction = abs(self.distance) / (domain.high - domain.low)
        distance_text = append_unit(f"{self.distance:+z.4g}", domain.unit)
        return f"{distance_text} ({100 * range_fraction:.0f} % of its range)"


def compute_state_values(model: SeverityModel, state: OperatingState) -> Mapping[str, float | str]:
    """Return the values in `state` together with the columns computed from them."""
    values = normalize_state(
        get_column_values(state), model.dataset.table.columns.tolist(), model.dataset.pipeline
    ).values
    return {name: value for name, value in values.items() if value is not None}


def apply_state_changes(
    model: SeverityModel, state: OperatingState, changes: OperatingState
) -> dict[str, float | str]:
    """Return `state` with `changes`, which make its pre-contingency margin stale.

    Computed columns that depend on `changes` are dropped, so that they are recomputed.
    """
    formulas = model.dataset.pipeline.formulas
    changed_state = {**state, **changes}
    computed_names = {formula.name for formula in formulas}
    for name in computed_names - changes.keys():
        sources = find_dependencies([name], formulas) - {name}
        if sources & changes.keys() and sources - computed_names <= changed_state.keys():
            changed_state.pop(name, None)
    return mark_changed(changed_state) if changes else changed_state


def list_attributes_to_vary(model: SeverityModel) -> tuple[list[str], list[str]]:
    """Return the attributes that the tree splits on, most important first, and the remaining attributes."""
    split_names = {
        model.dataset.attributes[attribute_index].name for attribute_index in model.split_attributes
    }
    names = dict.fromkeys([*model.attributes, *(name for name, _ in model.dataset.warning_categories)])
    other_names = [name for name in names if name not in split_names]
    return [name for name in model.compute_importance().index if name in split_names], other_names


def compute_what_if_curve(
    model: SeverityModel, state: OperatingState, attribute: str, progress: ProgressCallback = ignore_progress
) -> WhatIfCurve:
    """Predict `state` over the domain of `attribute`, with points on both sides of each threshold."""
    domain = _get_extended_domain(model, attribute)
    current_value = domain.encode_value(compute_state_values(model, state).get(attribute))
    if domain.categories is None:
        tree = model.tree
        attribute_index = model.dataset.get_attribute_index(attribute)
        thresholds = tree["threshold"][tree.has_split(model.alpha) & (tree["attribute"] == attribute_index)]
        grid = np.r_[
            np.linspace(domain.low, domain.high, _CURVE_POINT_COUNT),
            thresholds,
            np.nextafter(thresholds, -np.inf),
        ]
        values = np.unique(grid[np.isfinite(grid)])
        column = pd.Series(values)
    else:
        codes = {
            *range(min(len(domain.categories), _MAX_CATEGORIES)),
            *([int(current_value)] if current_value >= 0 else []),
        }
        values = np.array(sorted(codes), np.float64)
        column = pd.Series([domain.categories[code] for code in sorted(codes)])
    state_row = build_state_frame(model, apply_state_changes(model, state, {attribute: math.nan}))
    states = state_row.iloc[np.zeros(len(values), np.int64)].reset_index(drop=True).copy()
    states[attribute] = column
    batch = predict_batch(model, states, progress)
    points = batch.to_frame().assign(value=values, may_collapse=batch.get_warning_mask(WarningKind.COLLAPSE))
    points.loc[
        batch.get_warning_mask(WarningKind.DOES_NOT_APPLY),
        [name for name in batch.outputs if name != "leaf"],
    ] = np.nan
    return WhatIfCurve(model, domain, current_value, estimate_state(model, state), points)


def _get_extended_domain(model: SeverityModel, attribute: str) -> AttributeDomain:
    """Return the domain of `attribute`, adding unlearned categories for which no state had a result."""
    dataset = model.dataset
    warning_categories = [category for name, category in dataset.warning_categories if name == attribute]
    domain = (
        dataset.domains[attribute]
        if warning_categories
        else dataset.attributes[dataset.get_attribute_index(attribute)]
    )
    unlearned_categories = [
        category for category in warning_categories if domain.encode_category(category) == UNKNOWN_CATEGORY
    ]
    return (
        replace(domain, categories=(*domain.categories, *unlearned_categories))
        if domain.categories
        else domain
    )


def list_path_thresholds(
    model: SeverityModel, state: OperatingState, progress: ProgressCallback = ignore_progress
) -> list[PathThreshold]:
    """Return each split on the path of `state`, with the worst estimate just across it.

    The list is empty if the contingency does not apply.
    """
    current_estimate = estimate_state(model, state)
    values = compute_state_values(model, state)
    path_thresholds = []
    path = model.tree.get_path(current_estimate.node)
    for depth, condition in enumerate(
        current_estimate.path_conditions if current_estimate.is_applicable else []
    ):
        progress(depth / len(current_estimate.path_conditions), "Looking past each threshold")
        domain = condition.domain
        node = path[depth]
        opposite_condition = get_branch_condition(
            model.tree, model.dataset.attributes, node, is_left=path[depth + 1] != node + 1
        )
        value = values.get(domain.name)
        threshold = float(model.tree["threshold"][node])
        candidate_values: list[float | str] = list(opposite_condition.categories[:_MAX_CATEGORIES])
        distance = math.nan
        if math.isfinite(threshold):
            distance = threshold - domain.encode_value(value)
            candidate_values = [
                threshold if opposite_condition.low == threshold else _get_value_just_below(threshold, domain)
            ]
        states = [
            apply_state_changes(model, state, {domain.name: candidate_value})
            for candidate_value in candidate_values
        ]
        candidates = [(candidate_state, estimate_state(model, candidate_state)) for candidate_state in states]
        sign = get_severity_sign(model)
        crossed_state, crossed_estimate = max(
            candidates,
            key=lambda candidate: (candidate[1].is_applicable, sign * candidate[1].estimate),
            default=({}, None),
        )
        path_thresholds.append(PathThreshold(condition, value, distance, crossed_state, crossed_estimate))
    return path_thresholds


def choose_default_attribute(model: SeverityModel, thresholds: list[PathThreshold]) -> str:
    """Return an attribute on the state's path, preferably numeric, or else the most important attribute."""
    path_domains = sorted(
        (threshold.condition.domain for threshold in thresholds), key=lambda domain: domain.is_categorical
    )
    return path_domains[0].name if path_domains else str(model.compute_importance().index[0])


def format_attribute_value(domain: AttributeDomain, value: float | str | None) -> str:
    """Format `value` with its unit, or return "not given" if it is missing."""
    if value is None or pd.isna(value):
        return "not given"
    if domain.is_categorical or isinstance(value, str):
        return format_category(value)
    return append_unit(format_exact(float(f"{value:.10g}")), domain.unit)


def _get_value_just_below(threshold: float, domain: AttributeDomain) -> float:
    """Return a value below `threshold` by a round step of about 1e-6 of the range, so that it is readable."""
    decimals = -math.floor(math.log10((domain.high - domain.low) * 1e-6))
    return min(round(threshold - 10.0**-decimals, decimals), math.nextafter(threshold, -math.inf))
