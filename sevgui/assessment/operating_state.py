"""One operating state: its input fields, parsing it from a row or text, and a model's estimate for it."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.stale_margin import get_column_values
from sevgui.data.columns import format_category, normalize_category
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.readers.number_parser import parse_column_value
from sevgui.data.readers.read_options import ReadOptions
from sevgui.data.readers.table_reader import read_text
from sevgui.engine.cross_validation import EXCLUDED, TEST_SET
from sevgui.engine.traversal import TreeTraverser
from sevgui.errors import InputError
from sevgui.formatting import format_row_label
from sevgui.model.domains import AttributeDomain
from sevgui.model.ensemble.stacking import REFINED_COLUMNS
from sevgui.model.prediction import find_disagreements, predict_batch
from sevgui.model.prediction_warnings import PredictionWarning
from sevgui.model.rules import SplitCondition, list_path_conditions
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WarningKind
from sevgui.study.assessment_settings import OperatingState
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits


@dataclass(frozen=True)
class StateFields:
    """The attributes to offer as input fields, grouped by what needs them."""

    current_tree: list[AttributeDomain]  # needed by the current tree, most important first
    other_trees: list[AttributeDomain]
    limits: list[AttributeDomain]  # additionally needed for the operating limit
    refined: list[AttributeDomain]  # additionally read by the current refined estimate
    optional: list[AttributeDomain]


@dataclass(frozen=True)
class StateEstimate:
    """A model's prediction for one state, with its decision path and warnings."""

    estimate: float
    low: float
    high: float
    node: int  # the leaf, or the first split at which the state followed both branches
    path_conditions: list[SplitCondition]  # the conditions on the path to `node`
    warnings: list[PredictionWarning]
    refined: float = np.nan  # NaN if there is no refined value
    refined_low: float = np.nan
    refined_high: float = np.nan
    why_not_refined: str = ""  # why a refined model gave no refined value
    disagrees: bool = False

    @property
    def is_applicable(self) -> bool:
        """Whether the contingency applies to the state."""
        return all(warning.kind is not WarningKind.DOES_NOT_APPLY for warning in self.warnings)


def build_state_frame(model: SeverityModel, state: OperatingState) -> pd.DataFrame:
    """Return `state` as a one-row table, with NaN for each attribute that the model reads and `state` lacks.

    Values that cannot affect the result are dropped: thousands of columns are too slow for each keystroke.
    """
    dataset = model.dataset
    split_names = [dataset.attributes[attribute_index].name for attribute_index in model.split_attributes]
    required_values = dict.fromkeys([*split_names, *model.refined_attributes], np.nan)
    neutral_values = dataset.warning_free_values
    relevant_values = {
        name: value
        for name, value in get_column_values(state).items()
        if name in required_values
        or name not in neutral_values
        or not _is_in_domain(value, neutral_values[name])
    }
    return pd.DataFrame([required_values | relevant_values], index=[0])


def _is_in_domain(value: object, allowed_values: tuple[float, float] | frozenset[str]) -> bool:
    """Return whether `value` is in `allowed_values`, a (low, high) range or a set of categories."""
    if isinstance(allowed_values, frozenset):
        return isinstance(value, str) and value in allowed_values
    return isinstance(value, float) and allowed_values[0] <= value <= allowed_values[1]


def estimate_state(model: SeverityModel, state: OperatingState) -> StateEstimate:
    """Return the prediction of `model` for `state`, including the refined estimate if there is one."""
    batch = predict_batch(model, build_state_frame(model, state))
    estimate, low, high, node = (batch.outputs[name][0] for name in ("estimate", "low", "high", "leaf"))
    if node < 0:
        domains = model.dataset.attributes
        values = np.full((len(domains), 1), np.nan)
        for attribute_index in model.split_attributes:
            values[attribute_index] = domains[attribute_index].encode_column(
                batch.states[domains[attribute_index].name]
            )
        node = TreeTraverser(model.tree, model.alpha).assign_leaves(values, np.array([0])).fork_node[0]
    path_conditions = list_path_conditions(model.tree, model.dataset.attributes, int(node))
    tree_estimate = StateEstimate(
        float(estimate), float(low), float(high), int(node), path_conditions, batch.prediction_warnings
    )
    if not model.refinement:
        return tree_estimate
    refined, refined_low, refined_high = (float(batch.outputs[name][0]) for name in REFINED_COLUMNS)
    return replace(
        tree_estimate,
        refined=refined,
        refined_low=refined_low,
        refined_high=refined_high,
        why_not_refined="".join(reason.text for reason in batch.not_refined_reasons),
        disagrees=bool(find_disagreements(batch.outputs)[0]),
    )


def build_state_fields(study: StudyDocument, current_model: SeverityModel) -> StateFields:
    """Group the attributes of all models in `study` into input fields, merging their categories."""
    models = [
        current_model,
        *(model for model in study.models.values() if model.severity != current_model.severity),
    ]
    domains: dict[str, AttributeDomain] = {}
    for model in models:
        warning_categories = model.dataset.warning_categories
        for name, domain in model.dataset.domains.items():
            merged_domain = domains.setdefault(name, domain)
            if merged_domain.categories is None:
                continue
            categories = (
                *(domain.categories or ()),
                *(category for column, category in warning_categories if column == name),
            )
            if categories != merged_domain.categories:
                categories_by_key = {
                    normalize_category(category): category
                    for category in (*merged_domain.categories, *categories)
                }
                domains[name] = replace(merged_domain, categories=tuple(categories_by_key.values()))
    current_tree = [domains.pop(name) for name in _list_required_attributes(current_model)]
    other_trees = [
        domains.pop(name)
        for model in models[1:]
        for name in _list_required_attributes(model)
        if name in domains
    ]
    limits = [domains.pop(name) for name in _list_limit_inputs(study.operating_limits) if name in domains]
    refined = [domains.pop(name) for name in current_model.refined_attributes if name in domains]
    return StateFields(current_tree, other_trees, limits, refined, list(domains.values()))


def _list_limit_inputs(limits: OperatingLimits | None) -> list[str]:
    """Return the limited attribute, the terms, and the statuses that a state needs to get a limit."""
    if limits is None:
        return []
    names = [limits.attribute, *limits.numeric_inputs]
    for region in limits.regions:
        names += [condition.attribute for conditions in region.alternatives for condition in conditions]
        names += [term.attribute for term in region.terms]
    for group in limits.outage_count_limits:
        names += [condition.attribute for condition in group.in_service]
    return list(dict.fromkeys(names))


def _list_required_attributes(model: SeverityModel) -> list[str]:
    """Return the split attributes by descending gain, then those with a category that triggers a warning."""
    dataset = model.dataset
    indices_by_gain = sorted(
        model.split_attributes.tolist(), key=lambda attribute_index: -model.attribute_gains[attribute_index]
    )
    names = [dataset.attributes[attribute_index].name for attribute_index in indices_by_gain]
    return list(dict.fromkeys([*names, *(name for name, _ in dataset.warning_categories)]))


def collect_domains(study: StudyDocument) -> dict[str, AttributeDomain]:
    """Return the attribute domains of all models in `study`, by name."""
    return {name: domain for model in study.models.values() for name, domain in model.dataset.domains.items()}


def parse_state(study: StudyDocument, field_values: OperatingState) -> tuple[OperatingState, list[str]]:
    """Return the state parsed from `field_values`, and the names of numeric fields that hold other text."""
    domains = collect_domains(study)
    state = dict[str, float | str]()
    invalid_names = []
    for name, field_value in field_values.items():
        try:
            is_numeric_text = (
                isinstance(field_value, str) and name in domains and not domains[name].is_categorical
            )
            state[name] = parse_column_value(str(field_value), name) if is_numeric_text else field_value
        except InputError:
            invalid_names.append(name)
    return state, invalid_names


def describe_source_row(study: StudyDocument, model: SeverityModel | None, row_index: int) -> str:
    """Describe the table row at `row_index` and its role in the training of `model`."""
    source = f"From {format_row_label(study.table.index[row_index])} of the table"
    if model is None or len(model.dataset.partition) != len(study.table):
        return source
    partition_code = model.dataset.partition[row_index]
    severity_text = model.formatter(model.dataset.target.severity[row_index])
    if partition_code == EXCLUDED:
        return f"{source}, which this tree left out"
    role = "test" if partition_code == TEST_SET else "learning"
    return f"{source}: a {role} state, whose true severity is {severity_text}"


def get_state_from_row(study: StudyDocument, table: pd.DataFrame, row_index: int) -> dict[str, float | str]:
    """Return the non-missing attribute values and the pre-contingency margin in one row of `table`.

    Text in a numeric column is kept, so that its input field can be marked invalid.
    """
    domains = collect_domains(study)
    margin_domains = _get_extra_margin_domains(study)
    domains |= margin_domains
    state = dict[str, float | str]()
    cells = table.iloc[row_index : row_index + 1].to_numpy(object)[0]
    for name, value, is_missing in zip(table.columns.tolist(), cells, pd.isna(cells).tolist(), strict=True):
        if is_missing or name not in domains:
            continue
        if not domains[name].is_categorical and not isinstance(value, str) and math.isfinite(value):
            state[name] = float(value)
        elif label := format_category(value):
            state[name] = label
            if name in margin_domains:  # it has no input field to parse it
                with suppress(InputError):
                    state[name] = parse_column_value(label, name)
    return state


def _get_extra_margin_domains(study: StudyDocument) -> dict[str, AttributeDomain]:
    """Return the pre-contingency margin's domain by name if no model has it as an attribute, else {}."""
    name = find_margin_column(study)
    if name is None or any(name in model.dataset.domains for model in study.models.values()):
        return {}
    return {name: AttributeDomain(name)}


def parse_state_text(study: StudyDocument, text: str) -> dict[str, float | str]:
    """Parse a state from a header and one row, from name and value pairs, or from a full row of the table.

    Raise InputError if `text` is none of these.
    """
    lines = [line for line in text.splitlines() if line.strip()]
    cells = [line.split("\t") for line in lines]
    if len(lines) == 1:
        row_table = (
            read_text(text, ReadOptions(header_rows=0)).table if len(cells[0]) == 1 else pd.DataFrame(cells)
        )
        for table in (study.table, study.imported_table):
            if row_table.shape[1] == table.shape[1]:
                return get_state_from_row(study, row_table.set_axis(table.columns, axis="columns"), 0)
    domains = collect_domains(study) | _get_extra_margin_domains(study)
    candidate_tables = []
    if lines and all(len(pair) == 2 for pair in cells):
        candidate_tables.append(pd.DataFrame([dict(cells)]))
    if len(lines) == 2 and len(cells[0]) == len(cells[1]) > 1:
        candidate_tables.append(pd.DataFrame([dict(zip(*cells, strict=True))]))
    elif len(lines) == 2:
        candidate_tables.append(read_text(text, ReadOptions(header_rows=1)).table)
    states = [
        get_state_from_row(study, match_columns(table, domains), 0)
        for table in candidate_tables
        if len(table)
    ]
    if not any(states):
        raise InputError(
            "The clipboard holds no single state. Copy one row with its column names, a whole row of "
            "the table, or names and values in two columns."
        )
    return max(states, key=len)
