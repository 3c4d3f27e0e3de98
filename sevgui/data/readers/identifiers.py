"""Recognition of text columns that only look numeric: state names and lists of element numbers."""

import re

import pandas as pd

from sevgui.data.readers.cell_patterns import STRICT_MISSING_PATTERN, is_number_or_date, match_texts

# An element number has no leading zero, whereas decimals such as 12,05 and 0,5 do.
_ELEMENT_NUMBER_PATTERN = "[1-9][0-9]*"
_LIST_PATTERN = rf"{_ELEMENT_NUMBER_PATTERN}(?:(?:[,;] ?| ){_ELEMENT_NUMBER_PATTERN})+"
_LIST_CELL_PATTERN = rf"{_LIST_PATTERN}|[0-9]+|{STRICT_MISSING_PATTERN}|(?i:none)|"
_MIN_ASCENDING_PAIRS = 3
_MIN_CELLS_PER_TYPO = 20
LONG_INTEGER_PATTERN = "[0-9]{16,}"
"""An integer that float64 may not distinguish from its neighbours."""


def is_unambiguous_list(cell: str) -> bool:
    """Return whether `cell` is a list of integers that is no valid number, such as 12,15,21."""
    return bool(re.fullmatch(_LIST_PATTERN, cell)) and not is_number_or_date(cell)


def has_only_lists(texts: pd.Series) -> bool:
    """Return whether each of `texts` is an integer, a list of integers or missing."""
    return bool(
        match_texts(texts.head(10), _LIST_CELL_PATTERN).all() and match_texts(texts, _LIST_CELL_PATTERN).all()
    )


def is_list_column(texts: pd.Series, non_numeric_texts: pd.Series) -> bool:
    """Return whether the distinct `texts` of a column are lists, as shown by `non_numeric_texts`."""
    list_count = int(match_texts(non_numeric_texts, _LIST_PATTERN).sum())
    is_typo = list_count == 1 and len(texts) > _MIN_CELLS_PER_TYPO and not texts.str.contains(",").sum() > 1
    return list_count > 0 and not is_typo and has_only_lists(texts)


def has_only_ascending_pairs(texts: pd.Series) -> bool:
    """Return whether `texts` has several pairs such as 37,38, each with the greater number second."""
    pairs = [text.split(",") for text in texts[match_texts(texts, "[0-9]{1,9},[0-9]{1,9}")]]
    return len(pairs) >= _MIN_ASCENDING_PAIRS and all(int(first) < int(second) for first, second in pairs)


def has_significant_zeros(texts: pd.Series, is_first_column: bool) -> bool:
    """Return whether the distinct `texts` are names that conversion to numbers would change.

    Leading zeros (007) show this, and so do two spellings of one number (1.1 and 1.10). In the first column,
    where names usually are, a trailing zero after a dot suffices.
    """
    if not match_texts(texts, r"[0-9]+(?:\.[0-9]+)?").all():
        return False
    stripped_texts = texts.str.replace(r"(\.[0-9]*[1-9])0+$", r"\1", regex=True)
    return bool(
        match_texts(texts, "0[0-9]+").any()
        or not stripped_texts.is_unique
        or (is_first_column and (stripped_texts != texts).any())
    )
