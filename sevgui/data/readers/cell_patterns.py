"""Normalisation of cell text, and its classification as a number, date, label, missing value or unit."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.data.columns import split_unit
from sevgui.data.readers.date_parser import DATE_PATTERN

_INVISIBLE_PATTERN = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\u200b\u200e\u200f\u2060\ufeff]")
_MAX_TEXTS_FOR_PYTHON_REGEX = 100
_FULL_WIDTH_TO_ASCII = {code_point: code_point - 0xFEE0 for code_point in range(0xFF01, 0xFF5F)}
_ARABIC_TO_ASCII = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬", "01234567890123456789.'")
_TO_ASCII = _FULL_WIDTH_TO_ASCII | _ARABIC_TO_ASCII
# grouped in thousands or lakhs
_INTEGER_PATTERN = r"(?:[0-9]+(?:[.,'’ ][0-9]{3})*|[0-9]{1,2}(?:,[0-9]{2}){1,2},[0-9]{3})"
_NUMBER_PATTERN = rf"[-+−–(]?(?:{_INTEGER_PATTERN}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[ed][-+]?[0-9]+)?[-)]? ?%?"
_VALUE_PATTERN = re.compile(
    rf"{_NUMBER_PATTERN}|[-+]?inf|[0-9]{{1,2}}:[0-9:.]+|{DATE_PATTERN}", re.IGNORECASE
)
SPREADSHEET_ERROR_PATTERN = r"#(?:N/?A|NV|N/[DB]|[^\s#]+[!?])|#{3,}|Err:[0-9]+"
STRICT_MISSING_PATTERN = (
    rf"(?i:{SPREADSHEET_ERROR_PATTERN}|[-–—.?*]+|-?nan|nat|null|<na>|n/[ade]|-?1\.#[a-z0-9]+)"
)
MISSING_MARKER_PATTERN = (
    rf"(?i:{STRICT_MISSING_PATTERN}|n\.? ?[adevc]\.?|k\.? ?a\.?|none|nil|missing"
    r"|unknown|shutdown|configure|pt created"
    r"|scan off|no (?:data|value|result|sample|solution)|(?:not|non)[ -].*"
    r"|.*\b(?:bad|fail|error|invalid|timeout|diverg|collaps|unsolved)[a-z]*\b.*)"
)
_MISSING_MARKER_REGEX = re.compile(MISSING_MARKER_PATTERN)
_UNIT_PATTERN = re.compile(r"\[.*\]|\(.*\)|[-–/]|°.*|.{1,5}/.{1,4}|degrees?|sec|rpm|[€$£]|EUR|USD|[hkM]Pa")
FORMULA_PATTERN = r"\s*(?:[=@]|[+-].*[^\d.,eE+-])"
"""Matches the start of a text that a spreadsheet would evaluate."""
# A text that also ends with an apostrophe is quoted, as PSS/E's names are.
ESCAPED_FORMULA_PATTERN = rf"'(?:{FORMULA_PATTERN}.*[^']|\s*[=@]|\s*[+-].*[^\d.,eE+'-])"
COMMENT_PREFIX_PATTERN = re.compile(r"(?:#+|%+|//+|!|```)(?: |$)|```")


def normalize_text(text: str) -> str:
    """Return `text` without outer or repeated spaces and invisible characters, in NFC with ASCII digits."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE_PATTERN.sub("", text)).translate(_TO_ASCII)
    return " ".join(text.split())


def match_texts(texts: pd.Series, pattern: str, mask: BoolArray | None = None) -> BoolArray:
    """Return a mask of the `texts` that fully match `pattern`.

    Texts outside `mask` are not tested and give False.
    """
    indices = np.arange(len(texts)) if mask is None else np.flatnonzero(mask)
    is_match = np.zeros(len(texts), dtype=bool)
    if len(indices) > _MAX_TEXTS_FOR_PYTHON_REGEX:
        candidates = texts if len(indices) == len(texts) else texts.take(indices)
        is_match[indices] = candidates.str.fullmatch(f"(?:{pattern})")
    elif len(indices):  # Arrow compiles the pattern on every call, which is slow over thousands of columns.
        is_match[indices] = [
            re.fullmatch(pattern, text) is not None for text in texts.array.take(indices).tolist()
        ]
    return is_match


def normalize_texts(texts: pd.Series) -> pd.Series:
    """Apply `normalize_text` to each of `texts` that needs it."""
    needs_normalizing = ~match_texts(texts, "[!-~]+(?: [!-~]+)*")
    return (
        texts.mask(needs_normalizing, texts[needs_normalizing].map(normalize_text))
        if needs_normalizing.any()
        else texts
    )


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that kept a spreadsheet from evaluating it."""
    return text[1:] if re.fullmatch(ESCAPED_FORMULA_PATTERN, text) else text


def unescape_formulas(texts: pd.Series) -> pd.Series:
    """Apply `unescape_formula` to each of `texts`, which must have no missing values."""
    is_escaped = match_texts(texts, ESCAPED_FORMULA_PATTERN)
    return texts.mask(is_escaped, texts.str[1:]) if is_escaped.any() else texts


def is_number_or_date(cell: str) -> bool:
    """Return whether `cell` is a number, a date or a time."""
    return len(cell) < 50 and bool(_VALUE_PATTERN.fullmatch(cell))


def is_label(cell: str) -> bool:
    """Return whether `cell` is non-empty text other than a number, date or missing-value marker."""
    return bool(cell) and not is_number_or_date(cell) and not _MISSING_MARKER_REGEX.fullmatch(cell[:80])


def is_unit(cell: str) -> bool:
    return bool(_UNIT_PATTERN.fullmatch(cell)) or split_unit(f"x ({cell})") == ("x", cell)


def is_horizontal_rule(cells: list[str]) -> bool:
    """Return whether `cells` form a drawn line, such as "-----" below the column names."""
    return any(cells) and all(re.fullmatch(r"[-=_+: ]{2,}", cell) for cell in cells if cell)


def matches_ignoring_digits(cell: str, other_cells: Iterable[str]) -> bool:
    """Return whether `cell` equals one of `other_cells` apart from its digits, as state identifiers do."""
    template = re.sub("[0-9]+", "0", cell)
    return bool(cell) and any(re.sub("[0-9]+", "0", other_cell) == template for other_cell in other_cells)


def count_nonempty_cells(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def get_used_width(cells: list[str]) -> int:
    """Return the number of cells up to and including the last non-empty one."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)
