"""The variables that a MATPOWER .m file defines.

Tables, arithmetic on them and `if` on known values are interpreted. A variable that other code assigns is
invalid: reading it raises an error that names the line, so that no code is ever skipped silently.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.errors import InputError
from sevgui.grid.readers.file_text import read_file_text
from sevgui.grid.readers.matlab_expressions import ExpressionEvaluator, UnsupportedCodeError
from sevgui.grid.readers.matpower_constants import MATPOWER_CONSTANTS

_STRING_OR_COMMENT_PATTERN = re.compile(r"""(?<![\w\])}.])'(?:[^'\n]|'')*'|"[^"\n]*"|\.\.\..*\n?|[%#].*""")
_BLOCK_COMMENT_PATTERN = re.compile(r"^[ \t]*%\{[ \t]*$.*?^[ \t]*%\}[ \t]*$", re.MULTILINE | re.DOTALL)
_CONTINUATION_MARK = "\v"  # replaces the newline after "...", preserving line numbers
_STRING_MARK = "$"  # precedes the index of a string literal
_DELIMITER_PATTERN = re.compile(r"\[[^\[\]=]*\]|\{[^{}=]*\}|[\[\](){};,\n]")
_ASSIGNMENT_PATTERN = re.compile(r"(.*?)(?<![<>~=])=(?!=)(.*)", re.DOTALL)
_NAME_PATTERN = re.compile(r"[A-Za-z]\w*(?:\.[A-Za-z]\w*)*")
_HARMLESS_STATEMENT_PATTERN = re.compile(
    r"(?:define_constants|clc|clear|close|format|disp|fprintf|warning|global)\b.*|.*=\s*idx_\w+(?:\(\))?",
    re.DOTALL,
)
_OPAQUE_BLOCK_KEYWORDS = ("for", "parfor", "while", "switch", "try")


@dataclass(frozen=True)
class MatlabMatrix:
    """A numeric variable."""

    values: FloatArray
    line_numbers: list[int]
    """The line of each row; empty for a variable from a .mat file."""


@dataclass
class _Block:
    """An open `if` or loop. A flag is None if it depends on unsupported code."""

    is_executed: bool | None
    has_executed_branch: bool | None


class MatlabScript:
    """Interprets the file `path`, and gives access to its variables by their dotted names."""

    def __init__(self, path: Path) -> None:
        self._file_name = path.name
        self._strings: list[str] = []
        self._variables: dict[str, MatlabMatrix | list[str] | InputError] = {}
        self._evaluator = ExpressionEvaluator(self._get_operand)
        self._blocks: list[_Block] = []
        self.output_name = ""
        """The function's only output; empty for a script or a function with several outputs."""
        self.code_error: InputError | None = None
        """The error for the first statement that could have changed any variable."""
        text = _BLOCK_COMMENT_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), read_file_text(path))
        self._run_statements(_STRING_OR_COMMENT_PATTERN.sub(self._replace_string_or_comment, text))

    @property
    def names(self) -> list[str]:
        return list(self._variables)

    def get_matrix(self, name: str) -> MatlabMatrix | None:
        """Return the numeric variable `name`, or None; raise InputError if it is invalid."""
        variable = self._variables.get(name, self._variables.get(name.partition(".")[0]))
        if isinstance(variable, InputError):
            raise variable
        return variable if isinstance(variable, MatlabMatrix) else None

    def get_strings(self, name: str) -> list[str]:
        """Return the first column of the cell array `name`; empty if there is none."""
        variable = self._variables.get(name)
        return variable if isinstance(variable, list) else []

    def _replace_string_or_comment(self, match: re.Match[str]) -> str:
        if match[0][0] in "'\"":
            self._strings.append(match[0][1:-1].replace("''", "'"))
            return f"{_STRING_MARK}{len(self._strings) - 1}"
        return _CONTINUATION_MARK if match[0][0] == "." else ""

    def _run_statements(self, text: str) -> None:
        for index, (statement, line_number) in enumerate(_iter_statements(text)):
            keyword_match = _NAME_PATTERN.match(statement)
            keyword = keyword_match[0] if keyword_match else ""
            argument = statement[len(keyword) :].strip()
            if keyword == "function":
                if index:  # a local function runs only if a statement calls it
                    return
                output = re.match(r"\[?\s*(\w+)\s*\]?\s*=", argument)
                self.output_name = output[1] if output else ""
            elif keyword in ("if", "elseif", "else", "end", "endif", "endfunction", *_OPAQUE_BLOCK_KEYWORDS):
                self._update_blocks(keyword, argument)
                if keyword == "else" and argument:
                    self._run_statement(argument, line_number)
                elif keyword in ("if", "elseif") and _ASSIGNMENT_PATTERN.match(argument):
                    self.code_error = self.code_error or self._build_code_error(line_number)
            elif keyword == "return" and all(block.is_executed for block in self._blocks):
                return
            else:
                self._run_statement(statement, line_number)

    def _update_blocks(self, keyword: str, condition: str) -> None:
        """Open, continue or close a block."""
        if keyword in _OPAQUE_BLOCK_KEYWORDS:
            self._blocks.append(_Block(None, None))
        elif keyword == "if":
            is_true = self._evaluate_condition(condition)
            self._blocks.append(_Block(is_true, is_true))
        elif keyword.startswith("end"):
            del self._blocks[-1:]
        elif self._blocks:
            block = self._blocks[-1]
            if block.has_executed_branch:
                block.is_executed = False
            elif block.has_executed_branch is False:
                block.is_executed = keyword == "else" or self._evaluate_condition(condition)
                block.has_executed_branch = block.is_executed

    def _evaluate_condition(self, text: str) -> bool | None:
        try:
            value = self._evaluator.evaluate(text)
        except UnsupportedCodeError:
            return None
        return bool(value.size and value.all())

    def _run_statement(self, statement: str, line_number: int) -> None:
        flags = [block.is_executed for block in self._blocks]
        if False in flags or _HARMLESS_STATEMENT_PATTERN.fullmatch(statement):
            return
        assignment = _ASSIGNMENT_PATTERN.match(statement)
        if not assignment:
            self.code_error = self.code_error or self._build_code_error(line_number)
            return
        target = assignment[1].strip()
        names = _NAME_PATTERN.findall(target)
        if not target.startswith("["):
            names = names[:1]
        try:
            if None in flags or not names or not target.startswith(names[0]):
                raise UnsupportedCodeError
            self._set_variable(
                names[0], self._evaluate_assignment(names[0], target, assignment[2], line_number)
            )
        except (UnsupportedCodeError, InputError) as error:
            for name in names:
                is_specific = isinstance(error, InputError)
                self._set_variable(
                    name, InputError(error) if is_specific else self._build_code_error(line_number)
                )

    def _set_variable(self, name: str, value: MatlabMatrix | list[str] | InputError) -> None:
        """Assign `value` to `name`, which replaces all fields of a struct."""
        if "." not in name:
            self._variables = {
                key: old for key, old in self._variables.items() if not key.startswith(f"{name}.")
            }
        self._variables[name] = value

    def _evaluate_assignment(
        self, name: str, target: str, expression: str, line_number: int
    ) -> MatlabMatrix | list[str]:
        """Return the value of the variable `name` after `target = expression`."""
        if target != name:
            matrix = self.get_matrix(name)
            if matrix is None:
                raise UnsupportedCodeError
            values = self._evaluator.assign_elements(target, self._evaluator.evaluate(expression))
            return MatlabMatrix(values, matrix.line_numbers)
        line_number += expression[: len(expression) - len(expression.lstrip())].count(_CONTINUATION_MARK)
        expression = expression.strip()
        if re.fullmatch(r"struct(?:\(\))?", expression):
            return []
        if re.fullmatch(r"\{[^{}]*\}", expression):
            rows = re.findall(rf"\{_STRING_MARK}(\d+)[^;\n]*", expression)
            return [self._strings[int(index)].strip() for index in rows if int(index) < len(self._strings)]
        if re.fullmatch(r"\[[^\[\]]*\]", expression):
            return self._parse_matrix(name, expression[1:-1], line_number)
        if expression.count("[") > expression.count("]"):
            raise self._build_error(line_number, f'{name} has no closing "]". Is the file cut short?')
        values = self._evaluator.evaluate(expression)
        return MatlabMatrix(values, [line_number] * len(values))

    def _parse_matrix(self, name: str, text: str, line_number: int) -> MatlabMatrix:
        rows, line_numbers = [], []
        for line in text.split("\n"):
            for row in line.split(";"):
                if tokens := row.replace(",", " ").split():
                    rows.append([self._parse_number(name, token, line_number) for token in tokens])
                    line_numbers.append(line_number)
            line_number += 1 + line.count(_CONTINUATION_MARK)
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
        for values, row_line_number in zip(rows, line_numbers, strict=True):
            if len(values) != width:
                problem = f"this row of {name} has {len(values)} values, and the others have {width}."
                raise self._build_error(row_line_number, problem)
        return MatlabMatrix(np.array(rows, np.float64).reshape(len(rows), width), line_numbers)

    def _parse_number(self, name: str, token: str, line_number: int) -> float:
        if token in MATPOWER_CONSTANTS and token not in self._variables:
            return MATPOWER_CONSTANTS[token]
        try:
            return float(token)
        except ValueError:
            pass
        try:
            return self._evaluator.evaluate(token).item()
        except UnsupportedCodeError, ValueError:
            raise self._build_error(line_number, f'"{token}" in {name} is not a number.') from None

    def _get_operand(self, name: str) -> FloatArray:
        variable = self._variables.get(name)
        if isinstance(variable, MatlabMatrix):
            return variable.values
        if variable is None and name in MATPOWER_CONSTANTS:
            return np.full((1, 1), float(MATPOWER_CONSTANTS[name]))
        raise UnsupportedCodeError

    def _build_error(self, line_number: int, problem: str) -> InputError:
        return InputError(f"{self._file_name}, line {line_number}: {problem}")

    def _build_code_error(self, line_number: int) -> InputError:
        return self._build_error(
            line_number,
            "the data is computed by MATLAB code, which sevgui does not run. "
            "Load it in MATPOWER, write it out with savecase or savechgtab, and open that file.",
        )


def _iter_statements(text: str) -> Iterator[tuple[str, int]]:
    """Yield (statement, line number) for `text`, which has no comments or string literals."""
    start = depth = 0
    line_number = 1
    for delimiter in _DELIMITER_PATTERN.finditer(text):
        if delimiter[0] in ("(", "[", "{"):
            depth += 1
        elif delimiter[0] in (")", "]", "}"):
            depth = max(depth - 1, 0)
        elif len(delimiter[0]) == 1 and not depth:
            if statement := text[start : delimiter.start()].strip():
                yield statement, line_number
            line_number += sum(
                text.count(mark, start, delimiter.end()) for mark in ("\n", _CONTINUATION_MARK)
            )
            start = delimiter.end()
    if statement := text[start:].strip():
        yield statement, line_number
