"""Evaluation of the MATLAB arithmetic that MATPOWER files use. Every value is a two-dimensional array."""

import ast
import re
from collections.abc import Callable

import numpy as np

from sevgui.array_types import FloatArray, IntArray

_FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in ["sqrt", "abs", "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "isinf", "isnan"]
}
# Element-wise ".*" and "./" are translated to the Python operators "@" and "//", of equal precedence.
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.MatMult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Invert: np.logical_not,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_WHOLE_AXIS = "..."


class UnsupportedCodeError(Exception):
    """The code is outside the supported subset of MATLAB."""


class ExpressionEvaluator:
    """Evaluates expressions, with variables supplied by `get_variable`."""

    def __init__(self, get_variable: Callable[[str], FloatArray]) -> None:
        self._get_variable = get_variable

    def evaluate(self, text: str) -> FloatArray:
        """Return the value of the expression `text`, or raise UnsupportedCodeError."""
        try:
            with np.errstate(all="ignore"):
                return self._evaluate_node(_parse_expression(text))
        except RecursionError as error:
            raise UnsupportedCodeError from error

    def assign_elements(self, target: str, value: FloatArray) -> FloatArray:
        """Return a copy of the matrix that `target`, such as "mpc.bus(:, PD)", indexes, with `value` set."""
        node = _parse_expression(target)
        if not isinstance(node, ast.Call):
            raise UnsupportedCodeError
        matrix = self._get_variable(ast.unparse(node.func)).copy()
        selection = self._evaluate_subscripts(matrix, node)
        if value.size != 1 and value.shape != matrix[selection].shape:
            raise UnsupportedCodeError
        matrix[selection] = value
        return matrix

    def _evaluate_node(self, node: ast.expr) -> FloatArray:
        match node:
            case ast.Constant(int(number) | float(number)):
                return np.full((1, 1), float(number))
            case ast.Name() | ast.Attribute():
                return self._get_variable(ast.unparse(node))
            case ast.List([_, *_] as items):
                values = [self._evaluate_node(item) for item in items]
                if len({len(value) for value in values}) == 1:
                    return np.hstack(values)
            case ast.UnaryOp(unary_operator, operand) if type(unary_operator) in _OPERATORS:
                return np.asarray(_OPERATORS[type(unary_operator)](self._evaluate_node(operand)), float)
            case ast.BinOp(left, operator, right):
                return _apply_operator(operator, self._evaluate_node(left), self._evaluate_node(right))
            case ast.Compare(left, [comparison], [right]):
                return _apply_operator(comparison, self._evaluate_node(left), self._evaluate_node(right))
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return np.asarray(_FUNCTIONS[name](self._evaluate_node(argument)), float)
            case ast.Call(variable):
                matrix = self._get_variable(ast.unparse(variable))
                return matrix[self._evaluate_subscripts(matrix, node)]
        raise UnsupportedCodeError

    def _evaluate_subscripts(self, matrix: FloatArray, call: ast.Call) -> tuple[IntArray, ...]:
        """Return the NumPy index for the row and column subscripts of `call`."""
        if len(call.args) != 2:
            raise UnsupportedCodeError
        indices = []
        for subscript, size in zip(call.args, matrix.shape, strict=True):
            if ast.unparse(subscript) == _WHOLE_AXIS:
                indices.append(np.arange(size))
                continue
            numbers = self._evaluate_node(subscript).ravel()
            # A mask and a list of ones are both floats here, so repeated subscripts are refused.
            if len(set(numbers)) < len(numbers) or not np.isin(numbers, np.arange(1, size + 1)).all():
                raise UnsupportedCodeError
            indices.append(numbers.astype(np.int64) - 1)
        return np.ix_(*indices)


def _parse_expression(text: str) -> ast.expr:
    """Return the syntax tree of the Python expression that corresponds to the MATLAB expression `text`."""
    text = re.sub(r"\s+", " ", text.strip())
    # MATLAB's "^" associates to the left and Python's "**" to the right.
    if re.search(r"\^[^-+*/,]*\^|@|//|\*\*", text):
        raise UnsupportedCodeError
    text = re.sub(r"(?<=[(,])\s*:\s*(?=[,)])", _WHOLE_AXIS, text)
    text = re.sub(r"\[[^\[\]]*\]", lambda row: re.sub(r"(?<=[\w)]) (?=[-+]?[\w.])", ",", row[0]), text)
    for matlab, python in ((".*", "@"), ("./", "//"), (".^", "^"), ("^", "**"), ("~=", "!=")):
        text = text.replace(matlab, python)
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        raise UnsupportedCodeError from error


def _apply_operator(operator: ast.AST, left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the element-wise result; matrix multiplication and division are unsupported."""
    if isinstance(operator, ast.Div | ast.Pow):
        is_supported = right.size == 1
    elif isinstance(operator, ast.Mult):
        is_supported = 1 in (left.size, right.size)
    else:
        is_supported = 1 in (left.size, right.size) or left.shape == right.shape
    if not is_supported or type(operator) not in _OPERATORS:
        raise UnsupportedCodeError
    return np.asarray(_OPERATORS[type(operator)](left, right), float)
