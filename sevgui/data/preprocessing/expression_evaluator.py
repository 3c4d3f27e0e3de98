"""Vectorised evaluation of a formula on a table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.data.columns import encode_categories, is_numeric, is_temporal, normalize_category
from sevgui.data.preprocessing.expression_parser import (
    COMPARISON_OPERATORS,
    FormulaError,
    Instruction,
    parse_formula,
)
from sevgui.errors import format_suggestion
from sevgui.formatting import format_count, format_quoted_list

_ARITHMETIC_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "negative": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
}
_COMPARISON_UFUNCS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_COMPARISON_FUNCTIONS: dict[str, Callable[..., Any]] = dict(
    zip(COMPARISON_OPERATORS, _COMPARISON_UFUNCS, strict=True)
)


@dataclass(frozen=True)
class Formula:
    """The definition of a computed column."""

    name: str
    text: str
    is_severity: bool = False


@dataclass(frozen=True, eq=False)
class FormulaResult:
    """The value of a formula for each row, with the notes raised by its evaluation."""

    values: FloatArray
    """For a boolean result, 1 is true and 0 is false. NaN is a missing value."""
    is_boolean: bool
    notes: tuple[str, ...]

    def to_series(self, index: pd.Index) -> pd.Series:
        column = pd.Series(self.values, index=index)
        return column.astype("boolean" if column.hasnans else "bool") if self.is_boolean else column


@dataclass(frozen=True, eq=False)
class _Operand:
    """A stack value. A column or string stays unconverted until an operation requires a type."""

    instruction: Instruction
    content: FloatArray | pd.Series | str
    is_boolean: bool = False


def evaluate_formula(text: str, table: pd.DataFrame) -> FormulaResult:
    """Evaluate `text` for each row of `table`.

    Missing values propagate, with three-valued logic: false and missing is false.
    """
    return _FormulaEvaluator(text, table).execute_instructions()


def evaluate_condition(text: str, table: pd.DataFrame) -> FormulaResult:
    """Evaluate `text` like `evaluate_formula`; raise FormulaError if the result is not boolean."""
    result = evaluate_formula(text, table)
    if not result.is_boolean:
        raise FormulaError("This gives a number, not yes or no. Compare it with something, such as: > 0.")
    return result


class _FormulaEvaluator:
    """A stack machine that executes the instructions of one formula on whole columns."""

    def __init__(self, text: str, table: pd.DataFrame) -> None:
        self._text = text
        self._table = table
        self._notes: list[str] = []
        self._is_undefined = np.zeros(len(table), dtype=bool)

    def execute_instructions(self) -> FormulaResult:
        stack: list[_Operand] = []
        with np.errstate(all="ignore"):
            for instruction in parse_formula(self._text):
                if instruction.opcode == "tuck":
                    stack.insert(-2, stack[-1])
                elif instruction.opcode == "swap":
                    stack.append(stack.pop(-2))
                else:
                    operands = [stack.pop() for _ in range(instruction.operand_count)][::-1]
                    stack.append(
                        self._apply_operation(instruction, operands)
                        if operands
                        else self._load_operand(instruction)
                    )
        values = np.broadcast_to(self._to_numbers(stack[0]), len(self._table)).copy()
        if undefined_count := np.count_nonzero(self._is_undefined & np.isnan(values)):
            self._notes.append(
                f"Missing in {format_count(undefined_count, 'row')}, "
                "for a division by zero or another result that is "
                "no number."
            )
        return FormulaResult(values, stack[0].is_boolean, tuple(dict.fromkeys(self._notes)))

    def _make_error(self, cause: str, instruction: Instruction) -> FormulaError:
        return FormulaError(cause, self._text, instruction.position)

    def _load_operand(self, instruction: Instruction) -> _Operand:
        if instruction.opcode == "text":
            return _Operand(instruction, instruction.value)
        if instruction.opcode == "number":
            if not np.isfinite(number := np.array(float(instruction.value))):
                raise self._make_error("this number is too large.", instruction)
            return _Operand(instruction, number)
        if instruction.value not in self._table.columns:
            hint = format_suggestion(instruction.value[:200], map(str, self._table.columns))
            hint = hint or " To test a category, write for example: Line is out."
            raise FormulaError(f'"{instruction.value}" is not a column.{hint}', position=instruction.position)
        column = self._table[instruction.value]
        return _Operand(instruction, column, is_bool_dtype(column))

    def _apply_operation(self, instruction: Instruction, operands: list[_Operand]) -> _Operand:
        if instruction.opcode in _ARITHMETIC_FUNCTIONS:
            numbers = [self._to_numbers(operand) for operand in operands]
            result = _ARITHMETIC_FUNCTIONS[instruction.opcode](*numbers)
            is_missing = np.isnan(numbers[0]) | np.isnan(numbers[-1])
            is_undefined = ~np.isfinite(result) & ~is_missing
            self._is_undefined |= is_undefined
            return _Operand(instruction, np.where(is_undefined | is_missing, np.nan, result))
        if instruction.opcode == "if":
            condition = self._to_condition(operands[0])
            selected_values = np.where(
                condition == 1, self._to_numbers(operands[1]), self._to_numbers(operands[2])
            )
            return _Operand(
                instruction,
                _mask_missing(selected_values, np.isnan(condition)),
                operands[1].is_boolean and operands[2].is_boolean,
            )
        if instruction.opcode in _COMPARISON_FUNCTIONS:
            return _Operand(instruction, self._compare_operands(instruction, *operands), is_boolean=True)
        if instruction.opcode == "blank":
            return _Operand(instruction, self._find_missing(operands[0]).astype(np.float64), is_boolean=True)
        first = self._to_condition(operands[0])
        last = self._to_condition(operands[-1])
        if instruction.opcode == "not":
            return _Operand(instruction, 1 - first, is_boolean=True)
        dominant_value = float(instruction.opcode == "or")
        is_decided = (first == dominant_value) | (last == dominant_value)
        return _Operand(instruction, np.where(is_decided, dominant_value, first * last), is_boolean=True)

    def _to_numbers(self, operand: _Operand) -> FloatArray:
        column = operand.content
        if isinstance(column, str):
            raise self._make_error(
                "this is a text, not a number. A column's name takes double quotes.", operand.instruction
            )
        if not isinstance(column, pd.Series):
            return column
        if is_temporal(column):
            raise self._make_error(
                "this column holds times. Compare it with a date: '2025-01-31'.", operand.instruction
            )
        if is_numeric(column) or operand.is_boolean:
            return column.to_numpy(np.float64, na_value=np.nan)
        codes, labels = encode_categories(column)  # The numbers of a manually entered state may be strings.
        numbers = np.array(pd.to_numeric(pd.Series([*labels, None]), errors="coerce"), np.float64)[codes]
        if len(non_numeric_rows := np.flatnonzero(np.isnan(numbers) & (codes >= 0))):
            label = labels[codes[non_numeric_rows[0]]]
            raise self._make_error(
                f'"{column.name}" is "{label}" in row {non_numeric_rows[0] + 1}, not a number. '
                f"To test a category, write: is {label}.",
                operand.instruction,
            )
        return numbers

    def _to_condition(self, operand: _Operand) -> FloatArray:
        if not operand.is_boolean:
            raise self._make_error(
                "this is no test. Compare it with something, such as: > 0.", operand.instruction
            )
        return self._to_numbers(operand)

    def _find_missing(self, operand: _Operand) -> BoolArray:
        if isinstance(operand.content, pd.Series) and is_temporal(operand.content):
            return operand.content.isna().to_numpy()
        if isinstance(operand.content, pd.Series) and _is_text(operand):
            return encode_categories(operand.content)[0] < 0
        return np.asarray(np.isnan(self._to_numbers(operand)))

    def _compare_operands(self, instruction: Instruction, left: _Operand, right: _Operand) -> FloatArray:
        comparison_function = _COMPARISON_FUNCTIONS[instruction.opcode]
        if _is_datetime(left) or _is_datetime(right):
            first = self._to_datetimes(left)
            second = self._to_datetimes(right)
            return _mask_missing(comparison_function(first, second), np.isnat(first) | np.isnat(second))
        if instruction.opcode in ("=", "!=") and (_is_text(left) or _is_text(right)):
            is_equal = self._compare_categories(left, right)
            return is_equal if instruction.opcode == "=" else 1 - is_equal
        first = self._to_numbers(left)
        second = self._to_numbers(right)
        if any(getattr(operand.content, "dtype", None) == np.float32 for operand in (left, right)):
            # Compare as float32: a stored 0.95 is 0.94999999 and must still equal the literal 0.95.
            first = first.astype(np.float32)
            second = second.astype(np.float32)
        return _mask_missing(comparison_function(first, second), np.isnan(first) | np.isnan(second))

    def _to_datetimes(self, operand: _Operand) -> NDArray[Any]:
        if isinstance(operand.content, pd.Series) and _is_datetime(operand):
            return np.asarray(operand.content.dt.tz_localize(None))
        try:
            if isinstance(operand.content, str) and operand.content[4:5] == "-":
                return np.asarray(pd.Timestamp(operand.content).tz_localize(None).to_datetime64())
        except ValueError, OverflowError:
            pass
        raise self._make_error(
            "a date is needed here, written as '2025-01-31' or '2025-01-31 18:00'.", operand.instruction
        )

    def _compare_categories(self, left: _Operand, right: _Operand) -> FloatArray:
        """Return 1 where the categories are equal, 0 where they differ and NaN where either is missing."""
        if isinstance(left.content, str):
            left, right = right, left
        if isinstance(right.content, str) and not _is_text(left):
            return self._compare_operands(Instruction("=", 0), left, self._category_to_number(right))
        (codes, keys) = _encode_operand(left)
        (other_codes, other_keys) = _encode_operand(right)
        index_by_key = {key: index for index, key in enumerate(keys)}
        if isinstance(right.content, str) and keys and not index_by_key.keys() & other_keys:
            self._notes.append(
                f'"{left.instruction.value}" is never "{right.content}", only {format_quoted_list(keys)}.'
            )
        is_equal = codes == np.array([*(index_by_key.get(key, -2) for key in other_keys), -2])[other_codes]
        return _mask_missing(is_equal, (codes < 0) | (other_codes < 0))

    def _category_to_number(self, category: _Operand) -> _Operand:
        """Convert a category literal such as "yes" or "3" to a numeric operand."""
        label = normalize_category(str(category.content))
        try:
            number = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}.get(label)
            return _Operand(category.instruction, np.array(float(label) if number is None else number))
        except ValueError:
            raise self._make_error(
                "that column holds numbers or yes and no, not this.", category.instruction
            ) from None


def _encode_operand(operand: _Operand) -> tuple[IntArray, list[str]]:
    """Return the category codes and normalised category keys of `operand`."""
    content = operand.content
    column = content if isinstance(content, pd.Series) else pd.Series(np.atleast_1d(content))
    codes, labels = encode_categories(column.astype("boolean") if operand.is_boolean else column)
    return codes, [normalize_category(label) for label in labels]


def _is_text(operand: _Operand) -> bool:
    if isinstance(operand.content, pd.Series):
        return not (operand.is_boolean or is_numeric(operand.content) or is_temporal(operand.content))
    return isinstance(operand.content, str)


def _is_datetime(operand: _Operand) -> bool:
    return isinstance(operand.content, pd.Series) and is_datetime64_any_dtype(operand.content)


def _mask_missing(values: NDArray[Any], is_missing: BoolArray) -> FloatArray:
    return np.where(is_missing, np.nan, values).astype(np.float64)
