"""Parse numbers with either decimal mark, thousands separators, any minus sign and an optional unit."""

import math
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sevgui.array_types import BoolArray, FloatArray
from sevgui.data.columns import split_unit
from sevgui.data.inference.header_normalization import have_different_units
from sevgui.data.readers.cell_patterns import match_texts, normalize_text
from sevgui.errors import InputError

NUMBER_MARKS = ".,"
MarkEvidence = set[tuple[str, Literal["decimal", "thousands"]]]
"""The observed usages of dots and commas, as (mark, usage) pairs."""

_EXPONENT_PATTERN = r"(?:[eE][-+]?[0-9]+)?"
# Regex replacements from alternative sign, exponent and grouping notations to the standard one.
_NOTATION_REPLACEMENTS = {
    "[−–‐‑]": "-",
    r"^\(([0-9][0-9., ]*)\)$": r"-\1",
    "^([0-9][0-9., ]*)-$": r"-\1",
    "^([-+]) ": r"\1",
    "([0-9.])[dD]([-+][0-9]+)$": r"\1e\2",  # Fortran's exponent
    "∞": "inf",
    "^([-+]?[0-9]{1,2}),([0-9]{2}),([0-9]{3})": r"\1\2\3",  # lakhs
    "^([-+]?[0-9]{1,2}),([0-9]{2}),([0-9]{2}),([0-9]{3})": r"\1\2\3\4",  # crores
}
_SPACE_GROUPED_PATTERN = r"[-+]?[1-9][0-9]{0,2}(?:[ '’][0-9]{3})+(?:[.,][0-9]+)?"
_UNIT_SYMBOLS = "*€$£¥₹"  # power flow programs flag a violation with an asterisk
_UNIT_SUFFIX_PATTERN = rf"(.*[0-9]) ?([%{_UNIT_SYMBOLS}]|°C?|[A-Za-zΩ][A-Za-z./]+)|(.*[0-9]) ([A-Za-zΩ])"


def get_other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _build_format_patterns() -> dict[tuple[str, str], str]:
    """Return the regex for each (mark, usage) pair.

    The first pattern that a text matches gives its format.
    """
    patterns = {}
    for mark in NUMBER_MARKS:
        mark_regex = re.escape(mark)
        other_regex = re.escape(get_other_mark(mark))
        patterns[mark, "either"] = rf"[-+]?[1-9][0-9]{{0,2}}{mark_regex}[0-9]{{3}}"
        patterns[mark, "decimal"] = (
            rf"[-+]?(?:[0-9]+{mark_regex}[0-9]*|{mark_regex}[0-9]+){_EXPONENT_PATTERN}"
        )
        patterns["", "unmarked"] = rf"[-+]?(?:[0-9]+{_EXPONENT_PATTERN}|(?i:inf|infinity))"
        patterns[mark, "thousands"] = (
            rf"[-+]?[1-9][0-9]{{0,2}}(?:{mark_regex}[0-9]{{3}})+(?:{other_regex}[0-9]*)?"
        )
    return patterns


_FORMAT_PATTERNS = _build_format_patterns()


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """Texts classified by number format.

    Each mask has one item per text, and the dictionaries are keyed by mark. `ambiguous_masks` flags texts
    such as 1.250, where the mark may be a decimal or a thousands mark.
    """

    texts: pd.Series
    units: NDArray[np.object_]
    is_unmarked: BoolArray
    decimal_masks: dict[str, BoolArray]
    thousands_masks: dict[str, BoolArray]
    ambiguous_masks: dict[str, BoolArray]

    @classmethod
    def from_texts(cls, texts: pd.Series) -> ParsedNumbers:
        """Classify `texts`, which must be normalised and contain no missing values."""
        texts = texts.reset_index(drop=True)
        units = np.full(len(texts), "", dtype=object)
        is_unclassified = np.ones(len(texts), dtype=bool)
        masks = {number_format: np.zeros_like(is_unclassified) for number_format in _FORMAT_PATTERNS}

        def classify_remaining() -> None:
            for number_format, pattern in _FORMAT_PATTERNS.items():
                masks[number_format] |= match_texts(texts, pattern, is_unclassified)
                is_unclassified[masks[number_format]] = False

        classify_remaining()
        if (needs_normalizing := match_texts(texts, ".*[0-9∞].*", is_unclassified)).any():
            unitless_texts, units[needs_normalizing] = _strip_units(texts[needs_normalizing])
            texts = texts.mask(needs_normalizing, _normalize_notation(unitless_texts))
            classify_remaining()
        decimal_masks, thousands_masks, ambiguous_masks = (
            {mark: masks[mark, usage] for mark in NUMBER_MARKS}
            for usage in ("decimal", "thousands", "either")
        )
        return cls(texts, units, masks["", "unmarked"], decimal_masks, thousands_masks, ambiguous_masks)

    @property
    def is_number(self) -> BoolArray:
        masks = [
            self.is_unmarked,
            *self.decimal_masks.values(),
            *self.thousands_masks.values(),
            *self.ambiguous_masks.values(),
        ]
        return np.asarray(np.any(masks, axis=0))

    @property
    def mark_evidence(self) -> MarkEvidence:
        evidence: MarkEvidence = {
            (mark, "decimal") for mark in NUMBER_MARKS if self.decimal_masks[mark].any()
        }
        return evidence | {(mark, "thousands") for mark in NUMBER_MARKS if self.thousands_masks[mark].any()}

    def to_floats(self, decimal_marks: str) -> FloatArray:
        """Return the values, with NaN for non-numeric texts.

        An ambiguous mark is decimal if it is in `decimal_marks`.
        """
        texts = self.texts
        for mark in NUMBER_MARKS:
            is_grouped = self.thousands_masks[mark] | (
                self.ambiguous_masks[mark] & (mark not in decimal_marks)
            )
            if is_grouped.any():
                texts = texts.mask(is_grouped, texts.str.replace(mark, ""))
        is_number = self.is_number
        values = np.full(len(texts), np.nan)
        normalized = pc.replace_substring(pa.array(texts.array).filter(is_number), ",", ".")
        values[is_number] = pc.ascii_ltrim(normalized, "+").cast(pa.float64())
        return values


def _normalize_notation(texts: pd.Series) -> pd.Series:
    for pattern, replacement in _NOTATION_REPLACEMENTS.items():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts.mask(match_texts(texts, _SPACE_GROUPED_PATTERN), texts.str.replace("[ '’]", "", regex=True))


def _strip_units(texts: pd.Series) -> tuple[pd.Series, NDArray[np.object_]]:
    """Return `texts` without recognised units, and the unit of each text ("" if it has none)."""
    units = np.full(len(texts), "", dtype=object)
    texts = texts.str.replace(f"^(-?)([{_UNIT_SYMBOLS}]) ?(.*[0-9])$", r"\1\3\2", regex=True)
    if not (has_suffix := match_texts(texts, _UNIT_SUFFIX_PATTERN)).any():
        return texts, units
    suffixes = texts[has_suffix].str.replace(r"^.*[0-9] ?", "", regex=True)
    known_units = [
        suffix for suffix in suffixes.unique() if suffix in _UNIT_SYMBOLS or split_unit(f"x ({suffix})")[1]
    ]
    units[has_suffix] = suffixes.where(suffixes.isin(known_units), "")
    return texts.mask(units != "", texts.str.replace("[^0-9]+$", "", regex=True)), units


def is_decimal_mark(mark: str, column_evidence: MarkEvidence, file_evidence: MarkEvidence) -> bool | None:
    """Return whether `mark` is decimal in 1.250 or 1,250; None if evidence is absent or conflicting."""
    for evidence in (column_evidence, file_evidence):
        if usages := {usage for observed_mark, usage in evidence if observed_mark == mark}:
            return usages == {"decimal"} if len(usages) == 1 else None
    other_usages = {usage for _, usage in file_evidence}
    return other_usages == {"thousands"} if len(other_usages) == 1 else None


def parse_column_value(text: str, column_name: str) -> float:
    """Parse `text` like `parse_number`, but reject a "%" if `column_name` has another unit."""
    value = parse_number(text)
    if "%" in normalize_text(text) and have_different_units(column_name, "value [%]"):
        raise InputError(f'"{text}" is a percentage, but "{column_name}" is not in %.')
    return value


def parse_number(text: str) -> float:
    """Parse one number typed by the user. A single dot is a decimal point.

    Raise InputError if `text` is ambiguous, is not a finite number, or has a unit other than %.
    """
    input_text = normalize_text(text)
    # fast path: forms call this on every keystroke
    if re.fullmatch(r"-?[0-9]{1,99}(?:\.[0-9]*)?", input_text):
        return float(input_text)
    parsed = ParsedNumbers.from_texts(pd.Series([input_text], dtype="str"))
    if parsed.ambiguous_masks[","][0]:
        normalized = parsed.texts[0]
        raise InputError(
            f'"{input_text}" can be read two ways. '
            f"Type {normalized.replace(',', '.')} or {normalized.replace(',', '')}."
        )
    value = float(parsed.to_floats(".")[0])
    if math.isnan(value):
        raise InputError(f'"{input_text}" is not a number.' if input_text else "Type a number.")
    if parsed.units[0] not in ("", "%"):
        raise InputError(f'"{input_text}" is not a number. Type it without the unit.')
    if math.isinf(value):
        raise InputError(f'"{input_text}" is not a finite number.')
    return value
