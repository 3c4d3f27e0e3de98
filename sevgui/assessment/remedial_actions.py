"""Remedial actions: the smallest changes of the controls that move a state into a region within a limit."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Real

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.assessment.operating_state import StateEstimate, collect_domains, estimate_state
from sevgui.assessment.ranking import RankingEntry
from sevgui.assessment.remedial_margin_check import RemedialMarginCheck
from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.what_if import (
    apply_state_changes,
    compute_state_values,
    format_attribute_value,
    list_attributes_to_vary,
)
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count, format_row_label
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import append_unit
from sevgui.model.rules import SplitCondition, iter_leaf_conditions
from sevgui.model.severity_kinds import SeverityKind, get_severity_kind
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import WARNING_SEPARATOR, WarningKind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument

REMEDIAL_ACTION_CAVEAT = (
    "This is what similar states showed, not a calculation of the grid: the other attributes will move "
    "too. Confirm a remedial action by a power flow before you act on it."
)
_MAX_ACTION_COUNT = 20
_NEAREST_STATE_COUNT = 5


@dataclass(frozen=True)
class RemedialAction:
    """A set of control changes, with the resulting state and its estimate."""

    changes: dict[str, float | str]  # empty if the state is already within the limit
    size: float  # sum of the changes as fractions of their learned ranges; a category change counts 1
    state: OperatingState  # after the changes
    new_estimate: StateEstimate
    margin_change: float  # cautious estimate for the pre-contingency margin; NaN if the table has none

    def estimate_post_margin_change(self, before: RankingEntry, after: RankingEntry) -> float:
        """Return the change of any contingency's post-contingency margin, given its entries.

        Return NaN if its severity is neither a margin nor a loss of margin.
        """
        severity_gain = get_severity_sign(after.model) * (before.estimate - after.estimate)
        match get_severity_kind(after.model):
            case SeverityKind.MARGIN:
                return severity_gain
            case SeverityKind.MARGIN_LOSS:
                return severity_gain + self.margin_change
        return math.nan


@dataclass(frozen=True, eq=False)
class RemedialActionSearch:
    """The result of a search: the remedial actions for one state, or the reason why there are none."""

    model: SeverityModel
    initial_values: Mapping[str, float | str]
    actions: list[RemedialAction]  # smallest change first
    no_action_reason: str
    margin_column: str | None = None  # None if the actions' effect on the margin could not be checked
    dropped_count: int = 0  # actions that meet the limit but may lower the post-contingency margin

    @property
    def margin_note(self) -> str:
        """What the check of the pre-contingency margin did to a list that has changes, or ""."""
        if not any(action.changes for action in self.actions):
            return ""
        if self.margin_column is None:
            return "The table has no pre-contingency margin, so what these actions do to it is not checked."
        return _describe_dropped_actions(self.dropped_count) if self.dropped_count else ""

    def format_margin_change(self, action: RemedialAction) -> str:
        """Return the estimated change of the pre-contingency margin with its sign and unit."""
        if self.margin_column is None or not action.changes:
            return "–"
        change = float(f"{action.margin_change:.3g}")
        return append_unit(f"{change:+z,g}", AttributeDomain(self.margin_column).unit)

    def to_frame(self) -> pd.DataFrame:
        columns = {
            "changes": [action.changes for action in self.actions],
            **{
                name: [getattr(action.new_estimate, name) for action in self.actions]
                for name in ("estimate", "low", "high")
            },
            "leaf": [action.new_estimate.node for action in self.actions],
            "size": [action.size for action in self.actions],
            "warning": [
                WARNING_SEPARATOR.join(warning.text for warning in action.new_estimate.warnings)
                for action in self.actions
            ],
            "margin_change": [action.margin_change for action in self.actions],
        }
        return pd.DataFrame(columns)

    def format_changes(self, action: RemedialAction) -> list[str]:
        """Return one "attribute: old → new" line for each change in `action`."""
        lines = []
        for name, new_value in action.changes.items():
            domain = self.model.dataset.domains[name]
            old_text = format_attribute_value(domain, self.initial_values[name])
            lines.append(f"{domain.label}: {old_text} → {format_attribute_value(domain, new_value)}")
        return lines or ["No change: the state is within the limit"]

    def format_nearest_states(self, action: RemedialAction) -> list[list[str]]:
        """Return a header and a row for each nearest state: its name, true severity and rule attributes."""
        model = self.model
        dataset = self.model.dataset
        rows = self.find_nearest_rows(action)
        names = [
            *action.changes,
            *(condition.domain.name for condition in model.get_node_conditions(action.new_estimate.node)),
        ]
        domains = [dataset.domains[name] for name in dict.fromkeys(names)]
        table_rows = [["State", "True severity", *(domain.label for domain in domains)]]
        for row in rows.tolist():
            values = (
                format_attribute_value(domain, dataset.table[domain.name].iloc[row]) for domain in domains
            )
            table_rows.append(
                [
                    format_row_label(dataset.table.index[row]),
                    model.formatter(dataset.target.severity[row]),
                    *values,
                ]
            )
        return table_rows

    def find_nearest_rows(self, action: RemedialAction) -> IntArray:
        """Return the rows of the nearest learning states in the action's region, by split attributes."""
        model = self.model
        values = compute_state_values(self.model, action.state)
        rows = model.fitted_tree.get_node_rows(action.new_estimate.node)
        distance = np.zeros(len(rows))
        for attribute_index, attribute_values in zip(
            model.split_attributes, model.dataset.encode_attributes(model.split_attributes, rows), strict=True
        ):
            domain = model.dataset.attributes[attribute_index]
            if not math.isnan(current_value := domain.encode_value(values.get(domain.name))):
                offsets = _compute_normalized_distance(domain, attribute_values, current_value)
                distance += np.nan_to_num(offsets, nan=1.0) ** 2
        return rows[np.argsort(distance, kind="stable")[:_NEAREST_STATE_COUNT]]


def find_remedial_actions(
    model: SeverityModel,
    state: OperatingState,
    limit: float,
    controls: Collection[str],
    progress: ProgressCallback = ignore_progress,
    study: StudyDocument | None = None,
) -> RemedialActionSearch:
    """Search for changes of `controls` that bring the whole prediction interval of `state` within `limit`.

    The interval must be at or below `limit`, or at or above it if low values are severe. An action that may
    lower the post-contingency margin is dropped. The margin column is that of `study`; without one, it is
    found in the model's own table.
    """
    controls = _validate_search_inputs(model, limit, controls)
    values = compute_state_values(model, dict(state))
    current_estimate = estimate_state(model, state)
    if not current_estimate.is_applicable:
        return RemedialActionSearch(model, values, [], f"{current_estimate.warnings[0].text}.")
    low_is_severe = model.settings.low_is_severe
    is_within_limit = model.bounds[0] >= limit if low_is_severe else model.bounds[1] <= limit
    margin_column = _find_usable_margin_column(model, study)
    margin_check = None
    if margin_column is not None:
        margin_check = RemedialMarginCheck(model, margin_column, values, current_estimate, progress)
    dropped_directions: set[frozenset[tuple[str, object]]] = set()
    actions: list[RemedialAction] = []
    accepted_directions: list[set[tuple[str, object]]] = []
    candidates = _iter_candidate_changes(model, values, is_within_limit, controls, progress)
    for size, changes in sorted(candidates, key=lambda candidate: candidate[0]):
        progress(1.0, "Checking the remedial actions")
        directions: set[tuple[str, object]] = {
            (name, new_value if isinstance(new_value, str) else new_value > float(values[name]))
            for name, new_value in changes.items()
        }
        if len(actions) == _MAX_ACTION_COUNT or any(
            accepted <= directions for accepted in accepted_directions
        ):
            continue  # the list is full, or this only extends a smaller action
        changed_state = apply_state_changes(model, state, changes)
        new_estimate = estimate_state(model, changed_state)
        is_valid = all(warning.kind is WarningKind.OUT_OF_DOMAIN for warning in new_estimate.warnings)
        if not (
            is_valid and model.get_region_number(new_estimate.node) and is_within_limit[new_estimate.node]
        ):
            continue
        margin_change = math.nan
        if margin_check:
            margin_change = margin_check.estimate_margin_change(changes)
            if changes and not margin_check.keeps_post_margin(changed_state, new_estimate, margin_change):
                dropped_directions.add(frozenset(directions))
                continue
        actions.append(RemedialAction(changes, size, changed_state, new_estimate, margin_change))
        accepted_directions.append(directions)
    if actions:
        reason = ""
    elif dropped_directions:
        reason = (
            f"{_describe_dropped_actions(len(dropped_directions))} Mark more controls, or ease the limit."
        )
    else:
        reason = _explain_no_action(model, current_estimate, is_within_limit, controls)
    return RemedialActionSearch(model, values, actions, reason, margin_column, len(dropped_directions))


def _find_usable_margin_column(model: SeverityModel, study: StudyDocument | None) -> str | None:
    """Return the pre-contingency margin column, or None if the table of `model` has no values for one."""
    table = model.dataset.table
    margin_column = find_margin_column(study or StudyDocument(table, [model]))
    return margin_column if margin_column in table and table[margin_column].notna().any() else None


def _describe_dropped_actions(count: int) -> str:
    return f"Left out: {format_count(count, 'action')} that may lower the post-contingency margin."


def list_control_candidates(study: StudyDocument) -> dict[str, str]:
    """Return each possible control with a label that counts the trees that split on it ("" for none).

    Only attributes that a tree splits on can move a state to another region.
    """
    tree_counts = Counter(
        name for model in study.models.values() for name in list_attributes_to_vary(model)[0]
    )
    names = dict.fromkeys([*(name for name, _ in tree_counts.most_common()), *collect_domains(study)])
    # Exclude the margin: reducing it lowers the loss of margin, but is not a remedial action.
    names.pop(find_margin_column(study) or "", None)
    return {
        name: f"tested by {format_count(tree_counts[name], 'tree')}" if tree_counts[name] else ""
        for name in names
    }


def _validate_search_inputs(model: SeverityModel, limit: float, controls: Collection[str]) -> set[str]:
    """Return `controls` as a set.

    Raise InputError for an invalid `limit`, an unknown control or no interval.
    """
    if model.settings.coverage is None:
        raise InputError(
            "A remedial action is judged by its interval, and this tree has none. Train it with one."
        )
    if not isinstance(limit, Real) or not math.isfinite(limit):
        raise InputError(f"The limit must be a number, not {limit!r}.")
    names = {controls} if isinstance(controls, str) else set(controls)
    columns = model.dataset.table.columns
    for name in names.difference(columns):
        raise InputError(
            f'The control "{name}" is not a column.{format_suggestion(str(name), list(columns))}'
        )
    return names


def _iter_candidate_changes(
    model: SeverityModel,
    values: OperatingState,
    is_within_limit: np.ndarray,
    controls: set[str],
    progress: ProgressCallback,
) -> Iterator[tuple[float, dict[str, float | str]]]:
    """Yield (size, changes) for the smallest change of `controls` into each region within the limit."""
    dataset = model.dataset

    @cache
    def get_encoded_column(name: str) -> FloatArray:
        return dataset.domains[name].encode_column(dataset.table[name])

    collapse_controls = [
        name
        for name, category, _ in dataset.collapse_categories
        if name in controls and _has_category(values, name, category)
    ]
    conditions = iter_leaf_conditions(model.tree, dataset.attributes, model.alpha)
    for index, (leaf, rule) in enumerate(zip(model.leaves.tolist(), conditions, strict=True)):
        progress(index / len(model.leaves), "Looking for remedial actions")
        violated_domains = [
            condition.domain
            for condition in rule
            if not _satisfies_condition(condition, values.get(condition.domain.name))
        ]
        if not is_within_limit[leaf] or any(
            domain.name not in controls or domain.name not in values for domain in violated_domains
        ):
            continue
        size = 0.0
        changes = dict[str, float | str]()
        rows = model.fitted_tree.get_node_rows(leaf)
        for domain in dict.fromkeys(
            [*violated_domains, *(dataset.domains[name] for name in collapse_controls)]
        ):
            leaf_values = get_encoded_column(domain.name)[rows]
            current_value = domain.encode_value(values[domain.name])
            leaf_values = leaf_values[~np.isnan(leaf_values) & (leaf_values != current_value)]
            if not len(leaf_values):
                break  # only a missing value reaches this leaf
            if domain.categories is None:
                changes[domain.name] = new_value = float(
                    np.clip(current_value, leaf_values.min(), leaf_values.max())
                )
            else:
                new_value = float(np.bincount(leaf_values.astype(np.int64)).argmax())
                changes[domain.name] = domain.categories[int(new_value)]
            size += float(_compute_normalized_distance(domain, np.array(new_value), current_value))
        else:
            yield size, changes


def _has_category(values: OperatingState, name: str, category: str) -> bool:
    return AttributeDomain(name, (category,)).encode_value(values.get(name)) == 0


def _satisfies_condition(condition: SplitCondition, value: float | str | None) -> bool:
    encoded_value = condition.domain.encode_value(value)
    categories = condition.domain.categories
    if math.isnan(encoded_value):
        return condition.includes_missing
    if categories is None:
        return condition.low <= encoded_value < condition.high
    return encoded_value >= 0 and categories[int(encoded_value)] in condition.categories


def _compute_normalized_distance(
    domain: AttributeDomain, values: FloatArray, current_value: float
) -> FloatArray:
    """Return each value's distance from `current_value` as a fraction of the range; 0 or 1 if categorical."""
    if domain.is_categorical:
        return np.asarray(values != current_value, np.float64)
    return np.asarray(abs(values - current_value) / (domain.high - domain.low or 1.0))


def _explain_no_action(
    model: SeverityModel, current_estimate: StateEstimate, is_within_limit: np.ndarray, controls: set[str]
) -> str:
    if not is_within_limit[model.leaves].any():
        low, high = model.bounds[:, model.leaves]
        best_bound_text = model.formatter(low.max() if model.settings.low_is_severe else high.min())
        return f"No region's interval is wholly within this limit. The mildest reaches {best_bound_text}."
    if not controls:
        return "No attribute is marked as controllable."
    if not model.get_region_number(current_estimate.node):
        name = model.get_split_condition(current_estimate.node).domain.name
        return f'The state does not give enough to be placed: "{name}" is needed.'
    return "These controls lead to no region within the limit. Mark more of them, or ease the limit."
