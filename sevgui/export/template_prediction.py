"""Template code of an exported module. The code below the line of dashes is copied into it verbatim.

It duplicates the prediction of sevgui.model for one state, with the standard library only.
"""

import math
from collections.abc import Callable
from typing import Any

from sevgui.export.template_state import (
    _NOT_A_NUMBER,
    _UNKNOWN_CATEGORY,
    _find_category,
    _normalize_state,
    _parse_values,
)

# Placeholders: the exported module defines these.
TREE: dict[int, dict[str, Any]] = {}
WARNING_RULES: list[dict[str, Any]] = []
PIPELINE_STEPS: list[Callable[[dict[str, Any]], list[str]]] = []


# ----------------------------------------------------------------------------------------------------
def assess(state: dict[str, Any]) -> dict[str, Any]:
    """Return the estimate, low, high, warning and region for `state`, a dict keyed by attribute name."""
    normalized_state = _normalize_state(state)
    failed_filters = [text for step in PIPELINE_STEPS for text in step(normalized_state)]
    values = _parse_values(normalized_state)
    weighted_regions, forked_names = _traverse_tree(values)
    regions = [region for region, _ in weighted_regions]
    category_matches = {
        (rule["attribute"], rule["category"])
        for rule in WARNING_RULES
        if "category" in rule and _matches_category(normalized_state.get(rule["attribute"]), rule["category"])
    }
    facts = {
        "values": values,
        "category_matches": category_matches,
        "matched_names": {name for name, _ in category_matches},
        "collapse_risk": max(region.get("collapse_risk", 0.0) for region in regions),
        "forked_names": forked_names,
        "failed_filters": failed_filters,
    }
    triggered_rules = [rule for rule in WARNING_RULES if _is_triggered(rule, facts)]
    warnings = [rule["message"] for rule in triggered_rules]
    result = {
        "estimate": sum(weight * region["estimate"] for region, weight in weighted_regions),
        "low": min(region["low"] for region in regions),
        "high": max(region["high"] for region in regions),
        "warning": "; ".join(warnings),
        "region": None if regions[1:] else regions[0]["region"],
    }
    if any(rule["code"] == "prior_outage" for rule in triggered_rules):
        result.update(estimate=math.nan, low=math.nan, high=math.nan)
    return result


def _is_triggered(rule: dict[str, Any], facts: dict[str, Any]) -> bool:
    """Return whether the condition of `rule` holds, given the `facts` about one state."""
    name = rule.get("attribute")
    value = facts["values"].get(name)
    match rule["code"]:
        case "prior_outage" | "category_collapse":
            return (name, rule["category"]) in facts["category_matches"]
        case "region_collapse":
            return bool(facts["collapse_risk"] == rule["fraction"])
        case "not_a_number":
            return value is _NOT_A_NUMBER
        case "out_of_range":
            low, high = rule["valid_range"]
            is_outside = isinstance(value, float) and (value < low or value > high)
            return is_outside and name not in facts["matched_names"]
        case "unknown_category":
            return value is _UNKNOWN_CATEGORY and name not in facts["matched_names"]
        case "missing_value":
            return name in facts["forked_names"] and value is None
        case "unseen_category":
            return name in facts["forked_names"] and isinstance(value, str)
        case "outside_filter":
            return rule["filter"] in facts["failed_filters"]
    raise ValueError(f"Unknown warning code {rule['code']!r}.")


def _traverse_tree(values: dict[str, Any]) -> tuple[list[tuple[dict[str, Any], float]], set[str]]:
    """Return the regions reached with their weights, and the attributes at which both branches counted."""
    weighted_regions = []
    forked_names = set()
    pending_nodes = [(0, 1.0)]
    while pending_nodes:
        node_index, weight = pending_nodes.pop()
        node = TREE[node_index]
        if "region" in node:
            weighted_regions.append((node, weight))
            continue
        value = values.get(node["if"])
        if value is None:
            branch = node.get("missing")
        elif "below" in node:
            branch = "yes" if value < node["below"] or node["below"] == math.inf else "no"
        else:
            branch = "yes" if value in node["is"] else "no" if value in node["is_not"] else None
        if branch:
            pending_nodes.append((node[branch], weight))
            continue
        pending_nodes += [
            (node["no"], weight * node["fraction_no"]),
            (node["yes"], weight * (1 - node["fraction_no"])),
        ]
        forked_names.add(node["if"])
    return weighted_regions, forked_names


def _matches_category(value: Any, category: str) -> bool:
    return value is not None and _find_category(value, (category,)) is not _UNKNOWN_CATEGORY
