"""Aligned cases: a snapshot's own data, in the order of a study's case.

An aligned case starts each table with the study's buses or elements, so their indices within the table stay
valid. What the snapshot lacks is out of service, and what is new follows at the end of its table.
"""

from collections import Counter
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sevgui.array_types import BoolArray, IntArray
from sevgui.grid.case import Branches, NetworkCase
from sevgui.grid.case_validation import prepare_case
from sevgui.grid.contingency import Contingency
from sevgui.grid.element_names import ElementNames
from sevgui.grid.network import Network
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.monitoring import MonitoredSubsystem
from sevgui.grid.security.severity_indices import IndexSettings
from sevgui.grid.states.snapshots import match_keys


def align_case(network: Network, snapshot: NetworkCase) -> tuple[NetworkCase, IntArray]:
    """Return `snapshot` aligned with the case of `network`, and the elements of that case which it lacks."""
    case = network.case
    other, other_state = prepare_case(snapshot)
    other_names = ElementNames(other, other_state.in_service, other_state.is_energised)
    bus_matches = match_keys(case.buses.names, other.buses.names)
    buses = _merge_tables(case.buses, other.buses, bus_matches)
    has_bus = np.concatenate((bus_matches >= 0, np.ones(len(buses.names) - case.bus_count, bool)))
    buses = replace(buses, load=buses.load * has_bus, fixed_load=buses.fixed_load * has_bus)
    bus_indices = match_keys(other.buses.names, buses.names)

    base_ratio = case.base_mva / other.base_mva
    other_branches = replace(
        other.branches,
        from_bus=bus_indices[other.branches.from_bus],
        to_bus=bus_indices[other.branches.to_bus],
        impedance=other.branches.impedance * base_ratio,
        from_shunt=other.branches.from_shunt / base_ratio,
        to_shunt=other.branches.to_shunt / base_ratio,
    )
    other_units = replace(other.units, bus=bus_indices[other.units.bus])
    other_shunts = replace(other.shunts, bus=bus_indices[other.shunts.bus])
    tables: list[Any] = []
    is_missing = []
    for table, other_table, own_slice, other_slice in (
        (case.branches, other_branches, case.branch_slice, other.branch_slice),
        (case.units, other_units, case.unit_slice, other.unit_slice),
        (case.shunts, other_shunts, case.shunt_slice, other.shunt_slice),
    ):
        matches = match_keys(network.names.identities[own_slice], other_names.identities[other_slice])
        if any(table.ids) != any(other_table.ids):  # only one of the two formats has IDs
            matches = match_keys(_list_order_keys(case, own_slice), _list_order_keys(other, other_slice))
        merged = _merge_tables(table, other_table, matches)
        merged.in_service[: len(matches)] &= matches >= 0
        tables.append(merged)
        is_missing.append(matches < 0)
    aligned = replace(
        case,
        name=other.name,
        file_digest=other.file_digest,
        buses=buses,
        loads=replace(other.loads, bus=bus_indices[other.loads.bus]),
        branches=_orient_branches(tables[0], case.branches.from_bus),
        units=tables[1],
        shunts=tables[2],
        reference_buses=bus_indices[other.reference_buses],
        simplifications=other.simplifications,
    )
    return aligned, np.flatnonzero(np.concatenate(is_missing))


def get_aligned_elements(case: NetworkCase, aligned: NetworkCase) -> IntArray:
    """Return the element index in `aligned` of each element of `case`."""
    return np.concatenate(
        (
            np.arange(case.branch_slice.stop),
            aligned.unit_slice.start + np.arange(len(case.units.bus)),
            aligned.shunt_slice.start + np.arange(len(case.shunts.bus)),
        )
    )


def align_contingency(contingency: Contingency, case: NetworkCase, aligned: NetworkCase) -> Contingency:
    """Return `contingency`, an event of `case`, in the element indices of `aligned`."""
    if aligned.shunt_slice == case.shunt_slice:
        return contingency
    elements = get_aligned_elements(case, aligned)
    return replace(
        contingency,
        elements=tuple(elements[list(contingency.elements)].tolist()),
        closed_elements=tuple(elements[list(contingency.closed_elements)].tolist()),
    )


def align_settings(settings: IndexSettings, case: NetworkCase, aligned: NetworkCase) -> IndexSettings:
    """Return `settings` for `aligned`. A new bus joins the sink, source and subsystem of its neighbours."""
    if aligned.bus_count == case.bus_count and aligned.branch_slice == case.branch_slice:
        return settings
    is_monitored = _extend_bus_mask(np.isin(np.arange(case.bus_count), settings.monitored.buses), aligned)
    touches_monitored = is_monitored[aligned.branches.from_bus] | is_monitored[aligned.branches.to_bus]
    touches_monitored[case.branch_slice] = False
    monitored = MonitoredSubsystem(
        (*settings.monitored.branches, *np.flatnonzero(touches_monitored).tolist()),
        tuple(np.flatnonzero(is_monitored & ~aligned.buses.is_star_point).tolist()),
    )
    sink, source = (
        None if mask is None else _extend_bus_mask(mask, aligned) for mask in (settings.sink, settings.source)
    )
    return replace(settings, monitored=monitored, sink=sink, source=source)


def get_element_names(network: Network, solved: SolvedState) -> ElementNames:
    """Return the element names of `solved`, whose case is aligned with that of `network`."""
    if solved.case.shunt_slice == network.case.shunt_slice:
        return network.names
    return ElementNames(solved.case, solved.state.in_service, solved.state.is_energised)


def _list_order_keys(case: NetworkCase, elements: slice) -> list[str]:
    """Return a key for each of `elements`: its buses, and its number among the elements at those buses."""
    counts = Counter[str]()
    keys = []
    for buses in zip(*(terminals[elements] for terminals in case.terminal_buses), strict=True):
        location = str(sorted(case.buses.names[bus] for bus in buses))
        counts[location] += 1
        keys.append(f"{location} {counts[location]}")
    return keys


def _extend_bus_mask(mask: BoolArray, aligned: NetworkCase) -> BoolArray:
    """Return `mask` extended by the new buses; True for those that new buses alone separate from it."""
    is_new = np.arange(aligned.bus_count) >= len(mask)
    extended = np.pad(mask, (0, aligned.bus_count - len(mask)))
    ends = np.concatenate((aligned.branches.from_bus, aligned.branches.to_bus))
    other_ends = np.concatenate((aligned.branches.to_bus, aligned.branches.from_bus))
    while (is_reached := extended[ends] & (is_new & ~extended)[other_ends]).any():
        extended[other_ends[is_reached]] = True
    return extended


def _merge_tables(table: Any, other: Any, matches: IntArray) -> Any:
    """Return a table with the row of `other` for each match, or else `table`'s own, and then the new rows.

    `matches` has the index in `other` of each row of `table`, or -1.
    """
    own_count = len(matches)
    other_count = len(getattr(other, fields(other)[0].name))
    rows = np.where(matches >= 0, own_count + matches, np.arange(own_count))
    rows = np.concatenate((rows, own_count + np.setdiff1d(np.arange(other_count), matches)))
    columns: dict[str, object] = {}
    for field in fields(table):
        own_values = getattr(table, field.name)
        other_values = getattr(other, field.name)
        if isinstance(own_values, tuple):
            columns[field.name] = tuple(map((own_values + other_values).__getitem__, rows))
        else:
            columns[field.name] = np.concatenate((own_values, other_values))[rows]
    return type(table)(**columns)


def _orient_branches(branches: Branches, from_bus: IntArray) -> Branches:
    """Return `branches`, with an equivalent reversed branch for each that does not start at `from_bus`."""
    is_reversed = np.zeros(len(branches.from_bus), bool)
    is_reversed[: len(from_bus)] = branches.from_bus[: len(from_bus)] != from_bus
    squared_ratio = abs(branches.tap) ** 2
    return replace(
        branches,
        from_bus=np.where(is_reversed, branches.to_bus, branches.from_bus),
        to_bus=np.where(is_reversed, branches.from_bus, branches.to_bus),
        impedance=np.where(is_reversed, branches.impedance * squared_ratio, branches.impedance),
        from_shunt=np.where(is_reversed, branches.to_shunt / squared_ratio, branches.from_shunt),
        to_shunt=np.where(is_reversed, branches.from_shunt / squared_ratio, branches.to_shunt),
        tap=np.where(is_reversed, 1 / branches.tap, branches.tap),
    )
