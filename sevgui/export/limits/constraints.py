"""Operating limits as linear constraints for a dispatch tool: a row is `coefficients · x <= bound`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from sevgui.export.limits.request import LimitExportRequest
from sevgui.study.operating_limits import LimitRegion, OperatingLimits, StatusCondition

Variable = tuple[str, str | None]
"""An attribute's value, or with a category the indicator that is 1 if the attribute has it and else 0."""


@dataclass(frozen=True)
class _LinearConstraint:
    """The sum of each variable times its coefficient is at most `bound`."""

    kind: str
    coefficients: dict[Variable, float]
    bound: float


def build_constraint_table(request: LimitExportRequest) -> pd.DataFrame:
    """Return a row for each constraint. A row applies to the states that meet all of its "if: " columns."""
    limits = request.limits
    rows: list[tuple[int | None, tuple[StatusCondition, ...], _LinearConstraint]] = [
        (region_number, conditions, constraint)
        for region_number, region in enumerate(limits.regions, 1)
        for conditions in region.alternatives
        for constraint in _iter_region_constraints(limits, region)
    ]
    rows += [(None, (), constraint) for constraint in _iter_topology_constraints(limits)]
    heading = pd.DataFrame(
        {
            "region": pd.array([region_number for region_number, _, _ in rows], dtype="Int64"),
            "constraint": [constraint.kind for _, _, constraint in rows],
        }
    )
    condition_cells = pd.DataFrame([_format_conditions(conditions) for _, conditions, _ in rows], dtype="str")
    coefficients = pd.DataFrame(
        {_format_variable(variable): value for variable, value in constraint.coefficients.items()}
        for _, _, constraint in rows
    )
    table = pd.concat([heading, condition_cells, coefficients.fillna(0.0) + 0.0], axis="columns")
    ending = {
        "sense": "<=",
        "bound": [constraint.bound + 0.0 for _, _, constraint in rows],
        "fingerprint": request.fingerprint,
    }
    return pd.concat([table, pd.DataFrame(ending)], axis="columns")


def _iter_region_constraints(limits: OperatingLimits, region: LimitRegion) -> Iterator[_LinearConstraint]:
    if region.constant is None or region.attribute_range is None:
        yield _LinearConstraint("no limit", {(limits.attribute, None): 0.0}, -1.0)  # no state satisfies it
        return
    coefficients: dict[Variable, float] = {(limits.attribute, None): float(limits.sign)}
    for term in region.terms:
        variable = (term.attribute, term.category)
        coefficients[variable] = coefficients.get(variable, 0.0) - limits.sign * term.coefficient
    yield _LinearConstraint("limit", coefficients, limits.sign * region.constant)
    for valid_range in (region.attribute_range, *region.term_ranges):
        yield _LinearConstraint("valid minimum", {(valid_range.attribute, None): -1.0}, -valid_range.low)
        yield _LinearConstraint("valid maximum", {(valid_range.attribute, None): 1.0}, valid_range.high)


def _iter_topology_constraints(limits: OperatingLimits) -> Iterator[_LinearConstraint]:
    """Yield the constraints that hold in every region: known statuses, and few enough outages."""
    for status in limits.statuses:
        yield _LinearConstraint("known status", _negate_indicators([status]), -1.0)
    for group in limits.outage_count_limits:
        bound = group.max_count - len(group.in_service)
        yield _LinearConstraint("outage count", _negate_indicators(group.in_service), bound)


def _negate_indicators(conditions: Iterable[StatusCondition]) -> dict[Variable, float]:
    return {
        (condition.attribute, category): -1.0 for condition in conditions for category in condition.categories
    }


def _format_variable(variable: Variable) -> str:
    attribute, category = variable
    return f"value: {attribute}" if category is None else f"indicator: {attribute} = {category}"


def _format_conditions(conditions: Iterable[StatusCondition]) -> dict[str, str]:
    """Return, by column header, the JSON list of the categories that meet every condition on an attribute."""
    allowed: dict[str, list[str]] = {}
    for condition in conditions:
        candidates = allowed.get(condition.attribute, condition.categories)
        allowed[condition.attribute] = [item for item in candidates if item in condition.categories]
    return {f"if: {name}": json.dumps(items, ensure_ascii=False) for name, items in allowed.items()}
