"""Detection of the columns whose names differ from a severity's only by element or statistic.

The rules compare the structure of the names, so they hold in any language.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sevgui.data.columns import split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import STATISTIC_WORDS
from sevgui.data.inference.table_profile import TableProfile
from sevgui.data.table_sampling import sample_row_indices


class _ElementName(NamedTuple):
    """The parts of a name such as "Margenverlust Leitung 3-4"."""

    stem: tuple[str, ...]
    element_type: str
    identifier: tuple[str, ...]


def find_sibling_results(profile: TableProfile, severity: str, names: Sequence[str]) -> list[str]:
    """Return the numeric columns of `names` that are `severity` for another element or statistic.

    A header that names only a measurement or an input, such as "V bus 5", is never a sibling.
    """
    header = parse_header(severity)
    candidates = [
        name
        for name in profile.select_numeric(names)
        if not parse_header(name).is_cause and parse_header(name).unit in (header.unit, "")
    ]
    same_unit_names = [name for name in candidates if parse_header(name).unit == header.unit]
    siblings = {
        *_find_element_siblings(severity, same_unit_names),
        *_find_word_siblings(profile, severity, candidates),
    }
    return [name for name in candidates if name in siblings]


@lru_cache(maxsize=20_000)
def _split_element_name(name: str) -> _ElementName:
    """Split `name` at its colon or its first number. Without either, the identifier is empty."""
    words = parse_header(name).words
    prefix, colon, _ = split_unit(name)[0].partition(":")
    if colon:
        stem = parse_header(prefix).words
        return _ElementName(stem, "", words[len(stem) :])
    start = next((index for index, word in enumerate(words) if word.isdigit()), len(words))
    if 1 < start < len(words) and len(words[start - 1]) == 1 and words[start - 1].isascii():  # "G32"
        start -= 1
    if start <= 1:
        return _ElementName(words[:start], "", words[start:])
    return _ElementName(words[: start - 1], words[start - 1], words[start:])


def _mask_numbers(name: str) -> tuple[str, ...]:
    return tuple("0" if word.isdigit() else word for word in parse_header(name).words)


def _find_element_siblings(severity: str, names: Sequence[str]) -> list[str]:
    """Return the `names` that have the stem of `severity` and identify another element."""
    own = _split_element_name(severity)
    if not own.identifier or not parse_header(severity).terms:
        return []
    if not own.stem:  # The name starts with the element, as in "3-4 Verlust".
        return [name for name in names if _mask_numbers(name) == _mask_numbers(severity)]
    parts_by_name = {
        name: parts
        for name in names
        if (parts := _split_element_name(name)).stem == own.stem and parts.identifier
    }
    # A column about the severity's own element is another quantity, such as its value before the contingency.
    # So are the columns that differ from that one only by their numbers.
    own_numbers = [word for word in own.identifier if word.isdigit()]
    other_quantities = {
        _mask_numbers(name)
        for name, parts in parts_by_name.items()
        if own_numbers and [word for word in parts.identifier if word.isdigit()] == own_numbers
    } - {_mask_numbers(severity)}
    return [name for name in parts_by_name if _mask_numbers(name) not in other_quantities]


def _find_word_siblings(profile: TableProfile, severity: str, names: Sequence[str]) -> list[str]:
    """Return the `names` that differ from `severity` in one word, which is a statistic or an element."""
    header = parse_header(severity)
    words = header.words
    if len(words) < 2:
        return []
    variants_by_index: dict[int, list[str]] = {}
    for name in names:
        other_words = parse_header(name).words
        if len(other_words) == len(words):
            indices = [index for index, word in enumerate(words) if word != other_words[index]]
            if len(indices) == 1 and not words[indices[0]].isdigit():
                variants_by_index.setdefault(indices[0], []).append(name)
    siblings = []
    for index, variants in variants_by_index.items():
        if words[index] in STATISTIC_WORDS:
            siblings += [name for name in variants if parse_header(name).words[index] in STATISTIC_WORDS]
        # A single variant in an unknown language may be the value before the contingency.
        if len(variants) < 2:
            continue
        same_unit_names = [name for name in variants if parse_header(name).unit == header.unit]
        is_element_position = index == len(words) - 1 and index >= 2
        if is_element_position and header.unit and len(same_unit_names) >= 2:
            siblings += same_unit_names
        elif _has_ordered_column(profile, severity, variants):
            siblings += variants
    return siblings


def _has_ordered_column(profile: TableProfile, severity: str, names: Sequence[str]) -> bool:
    """Return whether one of `names` is on one side of `severity` in every row, though their ranges overlap.

    A mean, for example, never exceeds the maximum of the same values.
    """
    sample = profile.extract_matrix([severity, *names], sample_row_indices(len(profile.table), 500))
    for values in sample[1:]:
        is_present = np.isfinite(values) & np.isfinite(sample[0])
        if np.count_nonzero(is_present) < 30:
            continue
        pair = (values[is_present], sample[0, is_present])
        for lower, upper in (pair, pair[::-1]):
            if (lower <= upper).all() and (lower > np.roll(upper, len(upper) // 3)).mean() > 0.1:
                return True
    return False
