"""Template code for an exported module whose study has computed columns or filters.

The code below the line of dashes is copied into the module. It duplicates the expression evaluator of
sevgui.data.preprocessing for one state.
"""

import math
import operator
from collections.abc import Callable
from datetime import datetime
from typing import Any

from sevgui.export.template_state import TESTED, _normalize_category, _parse_number

# Placeholders: the exported module defines these.
FORMULAS: list[dict[str, Any]] = []
FILTERS: list[dict[str, Any]] = []

# ----------------------------------------------------------------------------------------------------
_ARITHMETIC_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "min": min,
    "max": max,
    "negative": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
}
_COMPARISON_OPERATORS: dict[str, Callable[..., Any]] = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"=": operator.eq, "!=": operator.ne},
}


class _StringLiteral(str):
    """A string that comes from a formula rather than from the state."""


def _add_computed_columns(state: dict[str, Any]) -> list[str]:
    """Add the computed columns to `state`, keeping values that it already has. No filter fails here."""
    required_names = set(TESTED)
    for formula in reversed(FORMULAS):
        if formula["name"] in required_names and formula["name"] not in state:
            required_names.update(name for operation, name in formula["steps"] if operation == "column")
    for formula in FORMULAS:
        name = formula["name"]
        try:
            if state.get(name) is None:
                state[name] = _evaluate_steps(formula["steps"], state)
        except KeyError:
            continue  # an input column is absent
        except ValueError as error:
            if name in required_names and name not in state:
                raise ValueError(f'"{name}" cannot be computed: {error}') from None
    return []


def _list_failed_filters(state: dict[str, Any]) -> list[str]:
    """Return the text of each of the study's filters that `state` fails."""
    failed_filters = []
    for row_filter in FILTERS:
        try:
            if _evaluate_steps(row_filter["steps"], state) == 0:
                failed_filters.append(row_filter["text"])
        except (KeyError, ValueError):
            continue  # the filter cannot be evaluated for this state
    return failed_filters


def _evaluate_steps(steps: list[tuple[str, Any]], state: dict[str, Any]) -> Any:
    """Evaluate postfix `steps` for `state`. None is a missing value.

    A step pushes a value, reorders the stack, or applies an operation to the top `operand` values.
    """
    stack: list[Any] = []
    for operation, operand in steps:
        if operation == "column":
            stack.append(state[operand])
        elif operation in ("number", "text"):
            stack.append(float(operand) if operation == "number" else _StringLiteral(operand))
        elif operation == "tuck":
            stack.insert(-2, stack[-1])
        elif operation == "swap":
            stack.append(stack.pop(-2))
        else:
            stack[-operand:] = [_apply_operation(operation, stack[-operand:])]
    return _parse_number(stack[0]) if isinstance(stack[0], str) else stack[0]


def _apply_operation(operation: str, values: list[Any]) -> Any:
    """Return the result of `operation` on `values`, or None if it is undefined. Logic is three-valued."""
    if operation == "blank":
        return values[0] is None
    if operation == "if":
        return None if values[0] is None else values[1 if _parse_number(values[0]) else 2]
    if operation in ("and", "or"):
        truth_values = [None if value is None else bool(_parse_number(value)) for value in values]
        short_circuit_value = operation == "or"
        if short_circuit_value in truth_values:
            return short_circuit_value
        return None if None in truth_values else not short_circuit_value
    if any(value is None for value in values):
        return None
    if operation == "not":
        return not _parse_number(values[0])
    if operation in _COMPARISON_OPERATORS:
        return _COMPARISON_OPERATORS[operation](*_coerce_operands(operation, values))
    numbers = [_parse_number(value) for value in values]
    try:
        result = _ARITHMETIC_OPERATORS[operation](*numbers)
    except (ArithmeticError, ValueError):
        return None
    return result if math.isfinite(result) else None


def _coerce_operands(operation: str, values: list[Any]) -> list[Any]:
    """Convert the operands of a comparison to a common type: datetime, category key or float."""
    if any(isinstance(value, datetime) for value in values):
        return [datetime.fromisoformat(str(value)).replace(tzinfo=None) for value in values]
    texts = [value for value in values if isinstance(value, str)]
    if operation in ("=", "!=") and texts:
        if texts[1:] or not isinstance(texts[0], _StringLiteral):
            return [_normalize_category(value) for value in values]
        values = [
            {"true": 1, "yes": 1, "false": 0, "no": 0}.get(_normalize_category(value), value)
            for value in values
        ]
    return [_parse_number(value) for value in values]


PIPELINE_STEPS = [_add_computed_columns, _list_failed_filters]
