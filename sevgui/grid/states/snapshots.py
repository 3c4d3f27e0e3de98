"""Snapshots: other cases of one network, expressed as operating states of its base case."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sevgui.array_types import BoolArray, IntArray
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.case import NetworkCase
from sevgui.grid.case_validation import prepare_case
from sevgui.grid.element_names import ElementNames
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState, apply_outages
from sevgui.grid.readers.case_files import CASE_SUFFIXES, read_case
from sevgui.grid.states.profiles import MIN_DAY_COUNT
from sevgui.progress import ProgressCallback, ignore_progress

_RELATIVE_TOLERANCE = 0.01  # of an impedance, a rating or a reactive limit
_DATE_PATTERN = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)")
_MAX_LISTED_FILES = 10


@dataclass(frozen=True)
class MappedSnapshot:
    """A snapshot as a state of the base case."""

    state: OperatingState
    differences: tuple[str, ...]
    """What the state cannot express, such as "line 3-4 is new". With any, it is not the snapshot."""
    changed_ratings: tuple[str, ...]
    """The branches whose ratings differ from the base case's."""


@dataclass(frozen=True)
class Snapshots:
    """The usable snapshots of a directory, in the order of their file names."""

    names: tuple[str, ...]
    states: tuple[OperatingState, ...]
    days: IntArray
    """The group of each snapshot, from 1: the date in its name if all have one, else the snapshot itself."""
    notes: tuple[str, ...]

    @property
    def row_count(self) -> int:
        return len(self.names)


def list_case_files(directory: Path) -> list[Path]:
    """Return the case files in `directory`, with the numbers in their names in numeric order."""
    try:
        paths = [
            path for path in directory.iterdir() if path.suffix.lower() in CASE_SUFFIXES and path.is_file()
        ]
    except OSError as error:
        raise InputError(f"{directory} can't be read as a directory: {error.strerror}.") from error
    paths = [path for path in paths if not path.name.startswith(".")]
    if not paths:
        raise InputError(
            f"{directory} has no case files ({', '.join(CASE_SUFFIXES)}). Choose another directory."
        )
    return sorted(
        paths, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), path.name), path)
    )


def read_snapshots(
    network: Network, directory: Path, progress: ProgressCallback = ignore_progress
) -> Snapshots:
    """Return the snapshots in `directory`. An unreadable file or another network is named and skipped.

    Raises:
        InputError: If no file is usable.
    """
    paths = list_case_files(directory)
    states: dict[str, OperatingState] = {}
    problems = []
    rerated_files = []
    for index, path in enumerate(paths):
        progress(index / len(paths), f"Reading {path.name}")
        try:
            snapshot = map_snapshot(network, read_case(path))
        except InputError as error:
            problems.append(str(error))
            continue
        if snapshot.differences:
            problems.append(
                f"{path.name} is not the network of {network.case.name}: "
                f"{format_list(snapshot.differences, 3)}."
            )
            continue
        states[path.name] = snapshot.state
        if snapshot.changed_ratings:
            rerated_files.append(path.name)
    if not states:
        raise InputError(f"No snapshot in {directory} can be used. {' '.join(problems[:3])}")
    notes = [f"Snapshot left out. {problem}" for problem in problems[:_MAX_LISTED_FILES]]
    if len(problems) > _MAX_LISTED_FILES:
        skipped_names = [path.name for path in paths if path.name not in states][_MAX_LISTED_FILES:]
        notes.append(f"Also left out: {format_list(skipped_names, 50)}.")
    if rerated_files:
        notes.append(
            f"{format_count(len(rerated_files), 'snapshot')} with other ratings "
            f"({format_list(rerated_files)}): those of {network.case.name} apply."
        )
    return Snapshots(tuple(states), tuple(states.values()), _number_days(list(states)), tuple(notes))


def map_snapshot(network: Network, snapshot_case: NetworkCase) -> MappedSnapshot:
    """Return `snapshot_case` as a state of `network`. An element that it lacks is out of service."""
    case = network.case
    other, other_state = prepare_case(snapshot_case)
    other_names = ElementNames(other, other_state.in_service, other_state.is_energised)
    buses = match_keys(case.buses.names, other.buses.names)
    elements = match_keys(network.names.identities, other_names.identities)
    has_bus = buses >= 0
    in_service = other_state.in_service[elements] & (elements >= 0)
    is_closed = in_service[case.branch_slice]
    is_running = in_service[case.unit_slice]
    has_shunt = in_service[case.shunt_slice]
    branches = elements[case.branch_slice][is_closed]
    units = elements[case.unit_slice][is_running] - other.unit_slice.start
    shunts = elements[case.shunt_slice][has_shunt] - other.shunt_slice.start

    output = np.zeros(len(is_running))
    output[is_running] = other_state.output[units]
    tap = case.branches.tap.copy()
    tap[is_closed] = other_state.tap[branches]
    shunt_admittance = case.shunts.admittance.copy()
    shunt_admittance[has_shunt] = other_state.shunt_admittance[shunts]
    # The model has one Mvar for a unit without voltage control, so a change of it counts as a fixed load.
    is_fixed_q = np.isnan(case.units.set_point[is_running]) & np.isnan(other.units.set_point[units])
    q_change = (other.units.q_max[units] - case.units.q_max[is_running]) * is_fixed_q
    fixed_load = other_state.fixed_load[buses] * has_bus - 1j * case.sum_by_bus(
        case.units.bus[is_running], q_change
    )
    state = OperatingState(
        load=other_state.load[buses] * has_bus,
        output=output,
        set_point=np.where(has_bus, other_state.set_point[buses], 1.0),
        in_service=in_service,
        is_energised=np.ones(case.bus_count, bool),
        slack=case.slack,
        shunt_admittance=shunt_admittance,
        tap=tap,
        fixed_load=fixed_load,
    )
    state = apply_outages(case, state, [])
    state = replace(state, output=output * state.in_service[case.unit_slice])

    is_new = other_state.in_service & ~np.isin(np.arange(len(other_state.in_service)), elements)
    differences = [f"{other_names.elements[element]} is new" for element in np.flatnonzero(is_new)]
    base_ratio = case.base_mva / other.base_mva
    own = case.branches
    new = other.branches
    has_other_impedance = find_differing_values(
        own.impedance[is_closed], new.impedance[branches] * base_ratio
    )
    has_other_impedance |= find_differing_values(
        (own.from_shunt + own.to_shunt)[is_closed],
        (new.from_shunt + new.to_shunt)[branches] / base_ratio,
        1e-4,
    )
    is_reversed = (buses[own.from_bus[is_closed]] != new.from_bus[branches]) & (tap[is_closed] != 1)
    has_other_limits = ~is_fixed_q & (
        find_differing_values(case.units.q_min[is_running], other.units.q_min[units], 0.01)
        | find_differing_values(case.units.q_max[is_running], other.units.q_max[units], 0.01)
    )
    has_other_limits &= case.units.bus[is_running] != case.slack
    closed_elements = np.flatnonzero(is_closed)
    for changed_elements, change in (
        (closed_elements[has_other_impedance], "has another impedance"),
        (closed_elements[is_reversed], "has its tap at the other end"),
        (np.flatnonzero(is_running)[has_other_limits] + case.unit_slice.start, "has other reactive limits"),
    ):
        differences += [f"{network.names.elements[element]} {change}" for element in changed_elements]
    has_other_rating = find_differing_values(own.normal_rating[is_closed], new.normal_rating[branches])
    has_other_rating |= find_differing_values(own.emergency_rating[is_closed], new.emergency_rating[branches])
    rerated_names = tuple(network.names.elements[element] for element in closed_elements[has_other_rating])
    return MappedSnapshot(state, tuple(differences), rerated_names)


def match_keys(keys: tuple[str, ...] | list[str], other_keys: tuple[str, ...] | list[str]) -> IntArray:
    """Return the index in `other_keys` of each of `keys`, or -1."""
    index_by_key = {key: index for index, key in enumerate(other_keys)}
    return np.array([index_by_key.get(key, -1) for key in keys], np.int64)


def find_differing_values(
    values: ArrayLike, other_values: ArrayLike, absolute_tolerance: float = 1e-7
) -> BoolArray:
    return np.asarray(~np.isclose(other_values, values, rtol=_RELATIVE_TOLERANCE, atol=absolute_tolerance))


def _number_days(names: list[str]) -> IntArray:
    dates = ["".join(match.groups()) for match in map(_DATE_PATTERN.search, names) if match]
    if len(dates) < len(names) or len(set(dates)) < MIN_DAY_COUNT:
        return np.arange(1, len(names) + 1)
    return np.unique(dates, return_inverse=True)[1] + 1
