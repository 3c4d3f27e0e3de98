"""Parsing of bus selections such as "4, 10-14, area NORTH & >= 230 kV"."""

import re
from collections.abc import Sequence

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_list
from sevgui.grid.case import NetworkCase

_NUMBER = r"(\d+(?:\.\d+)?)"
_KV_PATTERN = re.compile(rf"(>=|<=|≥|≤|>|<)?\s*{_NUMBER}(?:\s*(?:kv)?\s*(?:[-–]|to)\s*{_NUMBER})?\s*kv")
_KV_TOLERANCE = 0.051  # 6.9 kV selects a base of 6.928 kV
_RANGE_PATTERN = re.compile(r"(\d+)\s*[-–]\s*(\d+)")


def normalise_label(label: str) -> str:
    """Return `label` without differences of case, spacing and enclosing quotes."""
    return " ".join(label.strip().strip("'\"").casefold().split())


def match_identifier(identifiers: Sequence[str], labels: Sequence[str], text: str) -> BoolArray:
    """Return the mask of items whose identifier is `text`, or failing that, whose label is."""
    key = normalise_label(text)
    for names in (identifiers, labels):
        matching_names = {name for name in set(names) if name and normalise_label(name) == key}
        if matching_names:
            return np.array([name in matching_names for name in names])
    return np.zeros(len(identifiers), bool)


def select_buses(case: NetworkCase, item: str) -> BoolArray:
    """Return the mask of the buses that one comma-separated `item` of a selection names.

    Raises:
        InputError: If `item`, or one of the terms that "&" joins in it, matches no bus.
    """
    try:
        return _select_term(case, item)
    except InputError:
        if "&" not in item:
            raise
    # A name may itself contain "&", as in "area PG&E & 230 kV".
    terms = item.split(" & " if " & " in item else "&")
    mask = np.logical_and.reduce([_select_term(case, term.strip()) for term in terms])
    if not mask.any():
        raise InputError(f'No bus of {case.name} meets all of "{item}". Remove a condition.')
    return np.asarray(mask)


def _select_term(case: NetworkCase, term: str) -> BoolArray:
    """Return the mask for a bus, an area, a zone, a kV range, a number range or a space-separated list."""
    buses = case.buses
    key = normalise_label(term)
    if (mask := match_identifier(buses.names, (), key)).any():
        return mask
    if kv_match := _KV_PATTERN.fullmatch(key):
        return _select_by_kv(case, kv_match)
    for kind, identifiers, labels in (
        ("area", buses.areas, buses.area_labels),
        ("zone", buses.zones, buses.zone_labels),
    ):
        if group_match := re.fullmatch(rf"{kind}(?:s? |(?=\d))(.*)", key):
            if (mask := _match_identifier_or_range(identifiers, labels, group_match[1])).any():
                return mask
            groups = sorted(set(zip(identifiers, labels, strict=True)), key=lambda pair: pair[0].zfill(9))
            names = [f"{number} ({label})" if label else number for number, label in groups if number]
            raise InputError(
                f'{case.name} has no "{term}". Its {kind}s are: {format_list(names, 12) or "none"}.'
            )
    for name in (key.removeprefix("bus "), key):
        # A number never selects a bus by its label: a mistyped number must not select another bus.
        if (
            mask := _match_identifier_or_range(buses.names, () if name.isdecimal() else buses.labels, name)
        ).any():
            return mask
    if re.fullmatch(r"[\d-]+( \d[\d-]*)+", key):
        return np.asarray(np.logical_or.reduce([_select_term(case, word) for word in key.split()]))
    hint = "" if key.isdecimal() else format_suggestion(term, [*buses.names, *buses.labels])
    if match_identifier((), buses.area_labels, key).any():
        hint = f' Did you mean "area {term}"?'
    raise InputError(
        f'{case.name} has no bus "{term}".{hint or f" Its buses are {format_list(buses.names)}."}'
    )


def _match_identifier_or_range(identifiers: Sequence[str], labels: Sequence[str], text: str) -> BoolArray:
    if range_match := _RANGE_PATTERN.fullmatch(text):
        low, high = sorted(map(int, range_match.groups()))
        return np.array([name.isdecimal() and low <= int(name) <= high for name in identifiers])
    return match_identifier(identifiers, labels, text)


def _select_by_kv(case: NetworkCase, kv_match: re.Match[str]) -> BoolArray:
    comparison, first, second = kv_match.groups()
    low, high = sorted((float(first), float(second or first)))
    base_kv = case.buses.base_kv
    is_below = base_kv < low - _KV_TOLERANCE
    is_above = base_kv > high + _KV_TOLERANCE
    masks = {">": is_above, "<": is_below, ">=": ~is_below, "≥": ~is_below, "<=": ~is_above, "≤": ~is_above}
    has_base = (base_kv > 0) & ~case.buses.is_star_point
    mask = masks.get(comparison, ~is_below & ~is_above) & has_base
    if not mask.any():
        levels = format_list([f"{level:g}" for level in np.unique(base_kv[has_base])[::-1]], 12)
        raise InputError(
            f'{case.name} has no bus of "{kv_match[0][:-2]}kV". Its base kV are: {levels or "not given"}.'
        )
    return mask
