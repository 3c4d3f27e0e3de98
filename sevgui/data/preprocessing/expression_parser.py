"""Parser from formula text to stack machine instructions. It never executes the text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sevgui.data.columns import quote_name
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count

MAX_FORMULA_LENGTH = 10_000
MAX_NESTING_DEPTH = 40
COMPARISON_OPERATORS = ("<", "<=", ">", ">=", "=", "!=")
_FUNCTION_ARITIES = {"abs": 1, "sqrt": 1, "blank": 1, "if": 3}  # name -> argument count
# name -> binary opcode, folded over any number of arguments
_VARIADIC_FUNCTIONS = {"min": "min", "max": "max", "sum": "+"}
_OPERATOR_ALIASES = {
    **{"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="},
    **{"−": "-", "×": "*", "÷": "/", "**": "^", ";": ","},
}
_KEYWORD_PATTERN = r"(?:and|or|not|is)\b"
_QUOTED_NAME_PATTERN = r""""(?:[^"]|"")*+"|“[^”]*+”"""
_STRING_PATTERN = r"'(?:[^']|'')*+'|‘[^’]*+’"
_TOKEN_PATTERN = re.compile(
    rf"""(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?)
    |(?P<keyword>{_KEYWORD_PATTERN})
    |(?P<function>[^\W\d]\w*+)(?=\s*+\()
    |(?P<name>[^\W\d][\w.]*+(?:\ ++(?!{_KEYWORD_PATTERN})\w[\w.]*+)*+(?:\ *+\[[^\[\]]*+\])?)
    |(?P<column>{_QUOTED_NAME_PATTERN})
    |(?P<text>{_STRING_PATTERN})
    |(?P<sign><=|>=|==|!=|<>|\*\*|[-+*/^<>=(),;≠≤≥−×÷])""",
    re.VERBOSE | re.IGNORECASE,
)
_CATEGORY_WORD_PATTERN = rf"""(?!{_KEYWORD_PATTERN})[^\s(),;'"“‘<>=*+]++"""
_TOKEN_AFTER_IS_PATTERN = re.compile(
    rf"(?P<keyword>not\b|blank\b)|(?P<text>{_QUOTED_NAME_PATTERN}|{_STRING_PATTERN})"
    rf"|(?P<category>{_CATEGORY_WORD_PATTERN}(?: {_CATEGORY_WORD_PATTERN})*+)",
    re.IGNORECASE,
)
_WHITESPACE_PATTERN = re.compile(r"\s*")


class FormulaError(InputError):
    """An error at `position` in a formula. If `text` is given, the message quotes it from there."""

    def __init__(self, cause: str, text: str = "", position: int = 0) -> None:
        remainder = text[position:].strip()
        excerpt = remainder if len(remainder) <= 24 else remainder[:24] + "…"
        location = f"At ‹{excerpt}›" if remainder else "At the end"
        super().__init__(f"{location}: {cause}" if text.strip() else cause)
        self.position = position


class Instruction(NamedTuple):
    """A number, string or column to push, or an operation on the top `operand_count` stack values."""

    opcode: str
    position: int
    operand_count: int = 0
    value: str = ""


@dataclass(frozen=True)
class _Token:
    """A token at the character range `start:end` of a formula."""

    kind: str
    value: str
    start: int
    end: int


def parse_formula(text: str, known_names: Iterable[str] = ()) -> list[Instruction]:
    """Return the instructions in postfix order.

    `known_names` need no quotes even if they contain operators.
    """
    return _FormulaParser(text, list(_iter_tokens(text, known_names))).instructions


def list_formula_inputs(text: str) -> list[str]:
    """Return the columns that a formula reads, in order of first use."""
    return list(
        dict.fromkeys(
            instruction.value for instruction in parse_formula(text) if instruction.opcode == "column"
        )
    )


def normalize_formula(
    text: str, known_names: Iterable[str] = (), renames: Mapping[str, str] | None = None
) -> str:
    """Return `text` with `renames` applied and every column name quoted, so it parses alike on any table."""
    parts = []
    offset = 0
    for token in _iter_tokens(text, known_names):
        if token.kind == "column":
            parts += [text[offset : token.start], quote_name((renames or {}).get(token.value, token.value))]
            offset = token.end
    return "".join([*parts, text[offset:]]).strip()


def _iter_tokens(text: str, known_names: Iterable[str]) -> Iterator[_Token]:
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(f"A formula has at most {MAX_FORMULA_LENGTH:,} characters. Compute it in parts.")
    names = sorted(
        (name for name in known_names if name[:1].isalpha() and name in text), key=len, reverse=True
    )
    position = 0
    is_after_is = False
    while (position := _WHITESPACE_PATTERN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        token = _read_token(text, position, is_after_is, names)
        is_after_is = token.kind == "is" or (is_after_is and token.kind == "not")
        position = token.end
        yield token
    yield _Token("end", "", len(text), len(text))


def _read_token(text: str, start: int, is_after_is: bool, names: list[str]) -> _Token:
    """Return the token at `start`. `is_after_is` selects the category syntax that follows "is"."""
    match = (_TOKEN_AFTER_IS_PATTERN if is_after_is else _TOKEN_PATTERN).match(text, start)
    if not match:
        if text[start] in "\"'“‘":
            raise FormulaError("this quote is never closed.", text, start)
        if is_after_is:
            raise FormulaError('"is" needs a category after it, such as: is out.', text, start)
        raise FormulaError(
            "this sign means nothing here. Put a name with signs in it in quotes.", text, start
        )
    kind = str(match.lastgroup)
    value = match[0]
    end = match.end()
    if not is_after_is:
        for name in names:
            name_end = start + len(name)
            covers_token = name_end > end or (name_end == end and kind == "name")
            if covers_token and text.startswith(name, start) and not text[name_end : name_end + 1].isalnum():
                return _Token("column", name, start, name_end)
    if kind == "number" and re.match(r",[0-9]", text[end : end + 2]):
        # Reject a decimal comma: in max(a, 0,95) it would silently give two arguments.
        raise FormulaError("write decimals with a point, and a space after a comma.", text, start)
    if kind in ("column", "text"):
        value = value[1:-1].replace(value[-1] * 2, value[-1])
    elif kind in ("keyword", "sign"):
        kind = _OPERATOR_ALIASES.get(value, value.lower())
    return _Token({"name": "column", "category": "text"}.get(kind, kind), value, start, end)


class _FormulaParser:
    """A recursive descent parser; the methods are in order of increasing precedence."""

    def __init__(self, text: str, tokens: list[_Token]) -> None:
        self._text = text
        self._tokens = tokens
        self._token_index = 0
        self._depth = 0
        self.instructions: list[Instruction] = []
        if self._next_token.kind == "end":
            raise FormulaError("The formula is empty.")
        self._parse_or()
        if self._next_token.kind == ")":
            raise self._make_error("this bracket was never opened.")
        if self._next_token.kind != "end":
            raise self._make_error("a sign such as + or < is missing before this.")

    @property
    def _next_token(self) -> _Token:
        return self._tokens[self._token_index]

    def _accept_token(self, *kinds: str) -> _Token | None:
        """Consume and return the next token if its kind is one of `kinds`, else return None."""
        if self._next_token.kind not in kinds:
            return None
        self._token_index += 1
        return self._tokens[self._token_index - 1]

    def _make_error(self, cause: str, token: _Token | None = None) -> FormulaError:
        return FormulaError(cause, self._text, (token or self._next_token).start)

    def _emit_instruction(self, opcode: str, token: _Token, operand_count: int = 0) -> None:
        self.instructions.append(Instruction(opcode, token.start, operand_count, token.value))

    def _parse_or(self) -> None:
        self._parse_and()
        while token := self._accept_token("or"):
            self._parse_and()
            self._emit_instruction("or", token, 2)

    def _parse_and(self) -> None:
        self._parse_not()
        while token := self._accept_token("and"):
            self._parse_not()
            self._emit_instruction("and", token, 2)

    def _parse_not(self) -> None:
        not_tokens = list(iter(lambda: self._accept_token("not"), None))
        self._parse_comparison()
        for token in not_tokens:
            self._emit_instruction("not", token, 1)

    def _parse_comparison(self) -> None:
        self._parse_sum()
        if token := self._accept_token("is"):
            self._parse_is_clause(token)
        elif token := self._accept_token(*COMPARISON_OPERATORS):
            self._parse_sum()
            if second_operator := self._accept_token(*COMPARISON_OPERATORS):  # chained: 0.95 < V < 1.05
                self._emit_instruction("tuck", token)
                self._emit_instruction(token.kind, token, 2)
                self._emit_instruction("swap", token)
                self._parse_sum()
                self._emit_instruction(second_operator.kind, second_operator, 2)
                self._emit_instruction("and", second_operator, 2)
            else:
                self._emit_instruction(token.kind, token, 2)
        if self._next_token.kind in (*COMPARISON_OPERATORS, "is"):
            raise self._make_error('join comparisons with "and" or "or".')

    def _parse_is_clause(self, token: _Token) -> None:
        """Parse the rest of "is [not] blank" or "is [not] <category>"."""
        not_token = self._accept_token("not")
        if self._accept_token("blank"):
            self._emit_instruction("blank", token, 1)
        elif category_token := self._accept_token("text"):
            self._emit_instruction("text", category_token)
            self._emit_instruction("=", token, 2)
        else:
            raise self._make_error('"is" needs a category after it, such as: is out.')
        if not_token:
            self._emit_instruction("not", not_token, 1)

    def _parse_sum(self) -> None:
        self._parse_product()
        while token := self._accept_token("+", "-"):
            self._parse_product()
            self._emit_instruction(token.kind, token, 2)

    def _parse_product(self) -> None:
        self._parse_unary()
        while token := self._accept_token("*", "/"):
            self._parse_unary()
            self._emit_instruction(token.kind, token, 2)

    def _parse_unary(self) -> None:
        self._depth += 1  # every recursion passes through here
        if self._depth > MAX_NESTING_DEPTH:
            raise self._make_error(
                f"the formula nests more than {MAX_NESTING_DEPTH} deep. Compute it in parts."
            )
        if sign_token := self._accept_token("+", "-"):
            self._parse_unary()
            if sign_token.kind == "-":
                self._emit_instruction("negative", sign_token, 1)
        else:
            self._parse_primary()
            if power_token := self._accept_token("^"):
                self._parse_unary()
                self._emit_instruction("^", power_token, 2)
        self._depth -= 1

    def _parse_primary(self) -> None:
        if token := self._accept_token("number", "text", "column"):
            self._emit_instruction(token.kind, token)
        elif token := self._accept_token("function"):
            self._parse_call(token)
        elif token := self._accept_token("("):
            self._parse_or()
            self._expect_closing_bracket(token)
        else:
            raise self._make_error("a number or a column is missing.")

    def _parse_call(self, token: _Token) -> None:
        name = token.value.lower()
        function_names = [*_FUNCTION_ARITIES, *_VARIADIC_FUNCTIONS]
        if name not in function_names:
            hint = (
                format_suggestion(name, function_names) or f" There are: {', '.join(sorted(function_names))}."
            )
            raise self._make_error(f'"{token.value}" is not a function.{hint}', token)
        self._accept_token("(")
        self._parse_or()
        argument_count = 1
        while self._accept_token(","):
            self._parse_or()
            argument_count += 1
            if name in _VARIADIC_FUNCTIONS:
                self._emit_instruction(_VARIADIC_FUNCTIONS[name], token, 2)
        self._expect_closing_bracket(token)
        if name in _VARIADIC_FUNCTIONS:
            if argument_count == 1:
                raise self._make_error(f"{name} works along a row, and needs two values or more.", token)
        elif argument_count != _FUNCTION_ARITIES[name]:
            raise self._make_error(f"{name} takes {format_count(_FUNCTION_ARITIES[name], 'value')}.", token)
        else:
            self._emit_instruction(name, token, argument_count)

    def _expect_closing_bracket(self, opening_token: _Token) -> None:
        if self._next_token.kind == "end":
            raise self._make_error("this bracket is never closed.", opening_token)
        if not self._accept_token(")"):
            raise self._make_error("a sign or a closing bracket is missing before this.")
