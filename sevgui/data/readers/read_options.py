"""The options for reading a file, and the errors that ask the user to set one."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from sevgui.errors import InputError, format_suggestion

SPACE_SEPARATOR = " "
"""The `separator` value for columns that are aligned with any number of spaces."""
SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", SPACE_SEPARATOR: "spaces"}
MAX_HEADER_ROWS = 5
_SEPARATOR_ALIASES = {"\\t": "\t"} | {
    alias: separator for separator, name in SEPARATOR_NAMES.items() for alias in (name, name[:-1])
}


def _define_option(label: str, help: str) -> Any:
    """Return a dataclass field that defaults to None, with `label` and `help` as metadata."""
    return field(default=None, metadata={"label": label, "help": help})


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a table.

    None means auto-detect. Options that do not apply to a file are ignored.
    """

    sheet: str | None = _define_option(
        "Sheet", "The sheet of a workbook, matrix of a MATLAB file or file in a zip."
    )
    encoding: str | None = _define_option(
        "Encoding", "The code page of a text file, such as utf-8 or cp1251."
    )
    separator: str | None = _define_option("Separator", "What parts the cells: one character, tab or spaces.")
    skip_rows: int | None = _define_option("Lines above", "How many lines of titles are above the table.")
    header_rows: int | None = _define_option("Header rows", "How many rows hold names and units; 0 for none.")
    footer_rows: int | None = _define_option("Footer rows", "How many rows at the end are not states.")
    decimal: str | None = _define_option("Decimal mark", "A dot if 1.250 is a little over one, else a comma.")
    day_first: bool | None = _define_option("Day first", "Whether 01/02/2024 is the first of February.")

    def __post_init__(self) -> None:
        for name in ("sheet", "encoding", "separator", "decimal"):
            self._check_option(name, isinstance(getattr(self, name), str), "text")
        for name in ("skip_rows", "header_rows", "footer_rows"):
            count = getattr(self, name)
            self._check_option(name, type(count) is int and 0 <= count < 2**31, "a whole number, 0 or more")
        self._check_option(
            "header_rows", (self.header_rows or 0) <= MAX_HEADER_ROWS, f"{MAX_HEADER_ROWS} or less"
        )
        self._check_option("decimal", self.decimal in (".", ","), '"." or ","')
        self._check_option("day_first", isinstance(self.day_first, bool), "True or False")
        self._check_option(
            "encoding", _is_text_encoding(self.encoding or ""), "a code page such as utf-8 or cp1251"
        )
        if self.separator is not None:
            separator = _SEPARATOR_ALIASES.get(self.separator.lower(), self.separator)
            is_valid = (
                len(separator) == 1
                and separator.isascii()
                and not separator.isalnum()
                and separator not in '"\r\n\0'
            )
            self._check_option("separator", is_valid, 'one character such as ";", or tab, or spaces')
            object.__setattr__(self, "separator", separator)

    def _check_option(self, name: str, is_valid: bool, expected: str) -> None:
        """Raise InputError naming the `expected` value if option `name` is set and `is_valid` is false."""
        if (value := getattr(self, name)) is not None and not is_valid:
            raise InputError(f'The option "{name.replace("_", " ")}" must be {expected}, not {value!r}.')

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Build the options from `keywords`. Raise InputError for an unknown name."""
        option_names = [option.name for option in fields(cls)]
        for name in keywords:
            if name not in option_names:
                hint = format_suggestion(str(name), option_names) or f" There are: {', '.join(option_names)}."
                raise InputError(f'"{name}" is not an option for reading a file.{hint}')
        return cls(**keywords)


class UnreadableFileError(InputError):
    """A file could not be read.

    `sheets` and `first_lines` help the user to choose options that would read it.
    """

    sheets: tuple[str, ...] = ()
    first_lines: tuple[str, ...] = ()


class AmbiguousFormatError(UnreadableFileError):
    """A file can be read in several ways. `choices` maps the description of each to its value of `option`."""

    def __init__(self, question: str, option: str, choices: Mapping[str, str | bool]) -> None:
        choices_text = " or ".join(
            f"{option}={value!r} ({description})" for description, value in choices.items()
        )
        super().__init__(f"{question} Say which: {choices_text}.")
        self.question = question
        self.option = option
        self.choices = dict(choices)


def _is_text_encoding(name: str) -> bool:
    try:
        codecs.lookup(name)
        "a".encode(name)  # rejects non-text codecs such as hex and zlib
    except LookupError, ValueError:
        return False
    return True


AUTO_DETECT_OPTIONS = ReadOptions()
