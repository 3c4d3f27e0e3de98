"""Matching of a profile table's column headers to the areas, zones, buses and units of a case."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sevgui.grid.bus_selection import match_identifier, normalise_label
from sevgui.grid.network import Network

ColumnKind = Literal["system", "area", "zone", "bus", "unit", "time", "unmatched"]

_UNIT_SUFFIX_PATTERN = re.compile(
    r"\s*(?:[\[(]\s*(mw|kw|gw|pu|p\.u\.|%)\s*[\])]|[ _](mw|kw|gw|pu))$", re.IGNORECASE
)
_TIME_PATTERN = re.compile(
    r"(?:(?:year|month|week|day|date|period|hour|hr|he|minute|time|timestamp|datetime|stamp|snapshot|interval"
    r"|step|label|index|row|utc|local|ending|beginning|start|end|of|the|unnamed|column \d+|: \d+)[\s_()/-]*)*"
)
_SYSTEM_PATTERN = re.compile(r"(?:system|total)(?:[ _](?:load|demand))?|load|demand")
_LOAD_WORD_PATTERN = re.compile(r"^(?:load|demand)[ _]|[ _](?:load|demand)$")
_PREFIX_PATTERN = re.compile(r"(area|zone|bus row|bus|gen row)(?:[ _]|(?=\d))(.+)")
_MEGAWATTS_PER_UNIT = {"": 1.0, "mw": 1.0, "kw": 1e-3, "gw": 1e3}
_FRACTION_PER_UNIT = {"pu": 1.0, "p.u.": 1.0, "%": 0.01}


@dataclass(frozen=True)
class ColumnMatch:
    """What one column of a profile table sets."""

    table: str
    column: str
    kind: ColumnKind
    target: str = ""
    """The name of the area, zone, bus or unit."""
    indices: tuple[int, ...] = ()
    """The buses whose total load the column sets, or the units whose total output it does."""
    scale: float = 1.0
    """The MW for a value of 1."""


def match_columns(network: Network, table_name: str, headers: list[str]) -> list[ColumnMatch]:
    """Return the match of each of `headers`.

    A bare number is an area, unless more of the table's numbers are buses than areas.
    """
    names = [_UNIT_SUFFIX_PATTERN.sub("", header.strip()) for header in headers]
    numbers = {_LOAD_WORD_PATTERN.sub("", normalise_label(name)) for name in names}
    buses = network.case.buses
    number_kind = "bus" if len(numbers & set(buses.names)) > len(numbers & set(buses.areas)) else "area"
    matches = []
    for header, name in zip(headers, names, strict=True):
        kind, target, indices = _find_target(network, name, number_kind)
        if not indices:
            is_time = _TIME_PATTERN.fullmatch(normalise_label(name))
            matches.append(ColumnMatch(table_name, header, "time" if is_time else "unmatched"))
            continue
        unit = header.strip()[len(name) :].strip(" _[]()").lower()
        if unit in _FRACTION_PER_UNIT:
            scale = _FRACTION_PER_UNIT[unit] * get_reference_power(network, kind, indices)
        else:
            scale = _MEGAWATTS_PER_UNIT[unit]
        matches.append(ColumnMatch(table_name, header, kind, target, indices, scale))
    return matches


def get_reference_power(network: Network, kind: ColumnKind, indices: tuple[int, ...]) -> float:
    """Return the MW of 1 pu: the total Pmax of units, or the case's load at buses."""
    values = network.case.units.p_max if kind == "unit" else network.state.load.real
    return float(values[list(indices)].sum())


def _find_target(network: Network, name: str, number_kind: str) -> tuple[ColumnKind, str, tuple[int, ...]]:
    """Return (kind, name, indices) of what `name` refers to; the indices are empty if that is nothing."""
    case = network.case
    key = normalise_label(name)
    elements = np.array(network.names.find_named_elements(name), int)
    units = (
        elements[(elements >= case.unit_slice.start) & (elements < case.unit_slice.stop)]
        - case.unit_slice.start
    )
    if len(units) and not key.isdecimal():
        return _describe_units(network, units.tolist())
    if _SYSTEM_PATTERN.fullmatch(key):
        return "system", "the system", tuple(np.flatnonzero(network.state.is_energised).tolist())
    key = _LOAD_WORD_PATTERN.sub("", key)
    searches = [(number_kind, key)] if key.isdecimal() else [("area", key), ("zone", key), ("bus", key)]
    if prefix_match := _PREFIX_PATTERN.fullmatch(key):
        searches.insert(0, (prefix_match[1], prefix_match[2]))
    for kind, text in searches:
        row = int(text) - 1 if text.isdecimal() else -1
        if kind == "gen row" and 0 <= row < len(case.units.bus):
            return _describe_units(network, [row])
        if kind in ("bus", "bus row"):
            bus = network.names.find_bus(text) if kind == "bus" else row
            if bus is not None and 0 <= bus < case.bus_count and network.state.is_energised[bus]:
                return "bus", f"bus {case.buses.names[bus]}", (bus,)
        if kind in ("area", "zone"):
            identifiers = case.buses.areas if kind == "area" else case.buses.zones
            labels = case.buses.area_labels if kind == "area" else case.buses.zone_labels
            buses = np.flatnonzero(match_identifier(identifiers, labels, text) & network.state.is_energised)
            if len(buses):
                return (
                    "area" if kind == "area" else "zone",
                    f"{kind} {identifiers[buses[0]]}",
                    tuple(buses.tolist()),
                )
    return "unmatched", "", ()


def _describe_units(network: Network, units: list[int]) -> tuple[ColumnKind, str, tuple[int, ...]]:
    case = network.case
    units = [unit for unit in units if network.state.is_energised[case.units.bus[unit]]]
    names = [network.names.elements[case.unit_slice.start + unit] for unit in units]
    return "unit", " + ".join(names), tuple(units)
