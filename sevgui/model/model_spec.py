"""A model's prediction logic as plain lists and dicts, for the exported module."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevgui.data.preprocessing.computed_columns import find_dependencies
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.expression_parser import list_formula_inputs, parse_formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.engine.tree import LEFT, RIGHT, Tree
from sevgui.model.rules import get_branch_condition
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WarningRule

SpecEntry = dict[str, Any]


@dataclass(frozen=True)
class ModelSpec:
    """Everything that determines a tree's predictions and warnings, as JSON-serializable data."""

    # at the current size, root first; a split refers to its children by index in this list
    nodes: list[SpecEntry]
    attributes: dict[str, tuple[str, ...] | None]  # the learned categories; None if numeric
    warning_rules: list[SpecEntry]  # most serious first
    formulas: list[SpecEntry]
    filters: list[SpecEntry]


def build_model_spec(model: SeverityModel) -> ModelSpec:
    visible_nodes = np.flatnonzero(model.tree.is_visible(model.alpha)).tolist()
    spec_indices = {node: spec_index for spec_index, node in enumerate(visible_nodes)}
    node_entries = [
        _build_leaf_entry(model, node)
        if model.get_region_number(node)
        else _build_split_entry(model, node, spec_indices)
        for node in visible_nodes
    ]
    return ModelSpec(
        nodes=node_entries,
        attributes={name: domain.categories for name, domain in model.dataset.domains.items()},
        warning_rules=[_build_rule_entry(rule) for rule in model.warning_rules.list_rules()],
        formulas=build_formula_entries(list_required_formulas(model)),
        filters=build_filter_entries(model.dataset.pipeline),
    )


def build_formula_entries(formulas: list[Formula]) -> list[SpecEntry]:
    return [{"name": formula.name, **_build_formula_entry(formula.text)} for formula in formulas]


def build_filter_entries(pipeline: PreprocessingPipeline) -> list[SpecEntry]:
    return [_build_formula_entry(text) for text in pipeline.filters]


def list_required_formulas(model: SeverityModel) -> list[Formula]:
    """Return the computed columns that the attributes and filters of `model` depend on."""
    return list_formula_dependencies(model.dataset.pipeline, model.dataset.domains)


def list_formula_dependencies(pipeline: PreprocessingPipeline, attributes: Iterable[str]) -> list[Formula]:
    """Return the computed columns that `attributes` and the filters of `pipeline` depend on."""
    filter_inputs = [name for text in pipeline.filters for name in list_formula_inputs(text)]
    required_names = find_dependencies([*attributes, *filter_inputs], pipeline.formulas)
    return [formula for formula in pipeline.formulas if formula.name in required_names]


def compute_right_fraction(tree: Tree, node: int) -> float:
    """Return the fraction of the learning weight of `node` that goes to its right child."""
    right_weight = tree["weight"][tree.right[node]]
    return float(right_weight / (tree["weight"][node + 1] + right_weight))


def _build_leaf_entry(model: SeverityModel, node: int) -> SpecEntry:
    low, high = model.bounds[:, node].tolist()
    mean = float(model.tree["mean"][node])
    entry: SpecEntry = {"region": model.get_region_number(node), "estimate": mean, "low": low, "high": high}
    if collapse_risk := float(model.collapse_risk[node]):
        entry["collapse_risk"] = collapse_risk
    return entry


def _build_split_entry(model: SeverityModel, node: int, spec_indices: dict[int, int]) -> SpecEntry:
    tree = model.tree
    condition = model.get_split_condition(node)
    entry: SpecEntry = {"if": condition.domain.name}
    if condition.domain.is_categorical:
        entry |= {
            "is": condition.categories,
            "is_not": get_branch_condition(tree, model.dataset.attributes, node, False).categories,
        }
    else:
        entry["below"] = condition.high
    if missing_side := {LEFT: "yes", RIGHT: "no"}.get(int(tree["blank_side"][node])):
        entry["missing"] = missing_side
    entry["yes"] = spec_indices[node + 1]
    entry["no"] = spec_indices[int(tree.right[node])]
    entry["fraction_no"] = compute_right_fraction(tree, node)
    return entry


def _build_rule_entry(rule: WarningRule) -> SpecEntry:
    entry = {
        "code": rule.code.value,
        "attribute": rule.attribute or None,
        "category": rule.category,
        "valid_range": rule.valid_range,
        "fraction": rule.fraction,
        "filter": rule.filter_text,
        "message": rule.message,
    }
    return {key: value for key, value in entry.items() if value is not None}


def _build_formula_entry(text: str) -> SpecEntry:
    steps = [(step.opcode, step.operand_count or step.value) for step in parse_formula(text)]
    return {"text": text, "steps": steps}
