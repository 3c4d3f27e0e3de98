"""Resolution of the monitored subsystem, the interfaces and the source that the user types."""

import re

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.grid.case import NetworkCase
from sevgui.grid.element_names import ElementNames
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.monitoring import MonitoredSubsystem

_INTERFACE_EXAMPLE = '"North=2-3, 17-16"'


def build_subsystem(case: NetworkCase, buses: BoolArray) -> MonitoredSubsystem:
    """Return the subsystem of `buses` and of every branch that touches one of them, ties included."""
    has_terminal = buses[case.branches.from_bus] | buses[case.branches.to_bus]
    return MonitoredSubsystem(
        tuple(np.flatnonzero(has_terminal).tolist()),
        tuple(np.flatnonzero(buses & ~case.buses.is_star_point).tolist()),
    )


def get_subsystem_buses(case: NetworkCase, subsystem: MonitoredSubsystem) -> BoolArray:
    """Return the mask of the monitored buses and of both ends of each monitored branch."""
    buses = np.zeros(case.bus_count, bool)
    buses[list(subsystem.buses)] = True
    buses[case.branches.from_bus[list(subsystem.branches)]] = True
    buses[case.branches.to_bus[list(subsystem.branches)]] = True
    return buses


def parse_interface(case: NetworkCase, names: ElementNames, text: str) -> Interface:
    """Return the interface of `text`, such as "North=2-3, 17-16".

    Each flow enters at the first bus named. A pair of buses without a circuit ID means all its circuits.
    """
    name, _, branch_list = text.partition("=")
    tokens = [token.strip() for token in re.split("[,;+]", branch_list) if token.strip()]
    if not name.strip() or not tokens:
        raise InputError(f'The interface "{text}" needs a name and its branches, as in {_INTERFACE_EXAMPLE}.')
    is_reversed_by_branch: dict[int, bool] = {}
    for token in tokens:
        for branch, is_reversed in _find_metered_ends(case, names, token):
            if branch in is_reversed_by_branch:
                raise InputError(f'The interface "{text}" has {names.elements[branch]} twice. Remove one.')
            is_reversed_by_branch[branch] = is_reversed
    return Interface(name.strip(), tuple(is_reversed_by_branch), tuple(is_reversed_by_branch.values()))


def _find_metered_ends(case: NetworkCase, names: ElementNames, token: str) -> list[tuple[int, bool]]:
    """Return (branch, whether its to bus is named first) for each branch that `token` names."""
    elements = names.find_named_elements(token)
    if not elements:
        names.parse_contingency(token)  # raises InputError, with the names that are near
    ends = []
    for element in elements:
        if element < case.branch_slice.stop:
            for is_reversed, buses in ((False, case.branches.from_bus), (True, case.branches.to_bus)):
                bus_name = re.escape(case.buses.names[buses[element]])
                if re.match(rf"(?:(?:line|branch|transformer|trafo)\s+)?{bus_name}\s*[-–]", token, re.I):
                    ends.append((element, is_reversed))
    if not ends:
        raise InputError(f'"{token}" is not a branch. An interface has branches, as in {_INTERFACE_EXAMPLE}.')
    return ends
