"""The text of a list file, its statements, and the entries of it that cannot be used."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from sevgui.errors import InputError
from sevgui.grid.readers.file_text import read_file_text

MAX_FILE_BYTES = 200 * 2**20
_MAX_QUOTED_LENGTH = 120
# A quote closes only before white space, so that a name may contain an apostrophe.
_TOKEN_PATTERN = re.compile(r"""'(.*?)'(?=[\s,/]|$)|"(.*?)"(?=[\s,/]|$)|(?<!\S)(/.*)|([^\s,]+)""")


@dataclass(frozen=True)
class UnmatchedEntry:
    """An entry of a list file that is not used, with the cause."""

    file_name: str
    line_number: int
    """From 1."""
    label: str
    """The contingency, subsystem or interface that the line belongs to; may be empty."""
    reason: str

    def __str__(self) -> str:
        label_text = f" ({self.label})" if self.label else ""
        return f"{self.file_name}, line {self.line_number}{label_text}: {self.reason}"


@dataclass(frozen=True)
class Statement:
    """One line of a PSS/E list file, without its quotes and comment."""

    line_number: int
    tokens: tuple[str, ...]

    @property
    def keywords(self) -> list[str]:
        """The tokens in upper case."""
        return [token.upper() for token in self.tokens]

    @property
    def unsupported_reason(self) -> str:
        return format_unsupported(" ".join(self.tokens))


def read_lines(path: Path) -> list[str]:
    """Return the lines of the UTF-8, UTF-16 or Windows-1252 text file at `path`, or raise InputError."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MB, the limit for a list.")
        text = read_file_text(path)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. Check its name and directory.") from error
    if "\0" in text:
        raise InputError(f"{path.name} is not a text file. Export the list as text.")
    return text.removesuffix("\x1a").split("\n")


def split_tokens(text: str) -> tuple[str, ...]:
    """Return the tokens of `text` without their quotes and padding. An unquoted "/" starts a comment."""
    return tuple(
        (single_quoted or double_quoted or bare).strip()
        for single_quoted, double_quoted, comment, bare in _TOKEN_PATTERN.findall(text)
        if not comment
    )


def parse_statements(lines: list[str]) -> list[Statement]:
    """Return the statements of a PSS/E list file, without blank lines and comments."""
    statements = [
        Statement(line_number, split_tokens(line))
        for line_number, line in enumerate(lines, 1)
        if not line.lstrip().startswith(("!", "#", "@!"))
    ]
    return [statement for statement in statements if statement.tokens and statement.keywords[0] != "COM"]


def join_tokens(tokens: list[str] | tuple[str, ...]) -> str:
    """Return `tokens` as one statement, with quotes around each that is not a plain word or number."""
    return " ".join(token if re.fullmatch(r"[\w.%+-]+", token) else f'"{token}"' for token in tokens)


def parse_finite_number(token: str) -> float:
    try:
        value = float(token)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f'"{token[:_MAX_QUOTED_LENGTH]}" is not a number.')
    return value


def format_unsupported(text: str) -> str:
    """Return the reason for a statement `text` that has no supported form."""
    return f'"{text.strip()[:_MAX_QUOTED_LENGTH]}" is not a statement that sevgui applies.'
