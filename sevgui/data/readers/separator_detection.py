"""Detect the cell separator of a text file."""

import csv
import re
from collections import Counter

from sevgui.data.readers.cell_patterns import is_number_or_date
from sevgui.data.readers.fixed_width import split_at_spaces
from sevgui.data.readers.read_options import SPACE_SEPARATOR

# ties go to the earlier one, which is rarer inside cells
_CANDIDATE_SEPARATORS = ["\t", ";", "|", ",", SPACE_SEPARATOR]
_MAX_SAMPLED_LINES = 40
_MAX_SAMPLED_LINE_LENGTH = 2000


def detect_separator(lines: list[str]) -> str:
    """Return the declared separator, or the one that leaves the most text in complete numbers and dates.

    For example, 1,5;2,5 is two numbers rather than "1", "5;2" and "5". The default is a tab.
    """
    lines = [line.rstrip("\r\n")[:_MAX_SAMPLED_LINE_LENGTH] for line in lines if line.strip()]
    if lines and (declaration := re.match(r'"?sep=([^\w\s"]|\t)', lines[0], re.IGNORECASE | re.ASCII)):
        return declaration[1]
    if len(lines) > _MAX_SAMPLED_LINES:
        lines = lines[: _MAX_SAMPLED_LINES // 4] + lines[-_MAX_SAMPLED_LINES * 3 // 4 :]
    is_single_value_column = len(lines) > 1 and all(is_number_or_date(line.strip()) for line in lines[1:])
    scores = {}
    for separator in _CANDIDATE_SEPARATORS:
        rows = [_split_line(line, separator) for line in lines]
        split_rows = [row for row in rows if len(row) > 1]
        value_character_count = sum(
            len(cell) for row in split_rows for cell in map(str.strip, row) if is_number_or_date(cell)
        )
        if separator == SPACE_SEPARATOR and (not value_character_count or len(split_rows) * 2 <= len(rows)):
            continue
        if separator in (",", SPACE_SEPARATOR) and is_single_value_column and len(rows[0]) != len(rows[1]):
            continue  # a single column of values such as 1,5 or 1 250
        if len(split_rows) * 4 >= len(rows) or len(split_rows) > 1:
            scores[separator] = value_character_count, len(split_rows)
    if SPACE_SEPARATOR in scores and any(
        _has_consistent_count(lines, separator) for separator in scores if separator != SPACE_SEPARATOR
    ):
        del scores[SPACE_SEPARATOR]
    return max(scores, key=lambda separator: scores[separator], default="\t")


def _has_consistent_count(lines: list[str], separator: str) -> bool:
    """Return whether most of the last six `lines` contain `separator` equally often.

    Such a separator takes precedence over spaces, which can also surround a number, as in "Bus 3,in".
    """
    if separator == ",":
        lines = [
            " ".join(cell for cell in line.split() if not _is_decimal_comma_number(cell)) for line in lines
        ]
    counts = Counter(line.count(separator) for line in lines[-6:] if separator in line)
    return max(counts.values(), default=0) * 2 > len(lines[-6:])


def _is_decimal_comma_number(cell: str) -> bool:
    """Return whether a comma in `cell` is part of a number. A trailing one, as in "1, 2", is a separator."""
    return is_number_or_date(cell) and "." not in cell and not cell.endswith(",")


def _split_line(line: str, separator: str) -> list[str]:
    if separator == SPACE_SEPARATOR:
        return split_at_spaces(line)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
