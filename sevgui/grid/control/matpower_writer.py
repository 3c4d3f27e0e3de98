"""A solved state as the text of a MATPOWER case."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sevgui.grid.case import NetworkCase
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.readers.matpower_constants import COLUMN_NAMES

_PQ, _PV, _REFERENCE, _ISOLATED = 1, 2, 3, 4


def format_matpower_case(solved: SolvedState, name: str, comments: Iterable[str] = ()) -> str:
    """Return a version 2 case with the flow of `solved`, as a function `name` with `comments` at its top."""
    case = solved.case
    state = solved.state
    bus_numbers = _number_labels(case.buses.names)
    function_name = re.sub(r"^(?![A-Za-z])", "case_", re.sub(r"\W", "_", name, flags=re.ASCII))
    lines = [
        f"function mpc = {function_name}",
        *(f"% {' '.join(comment.split())}" for comment in comments),
        "",
        "mpc.version = '2';",
        f"mpc.baseMVA = {float(case.base_mva)!r};",
        _format_matrix("bus", COLUMN_NAMES["bus"], _list_bus_columns(solved, bus_numbers)),
        _format_matrix("gen", COLUMN_NAMES["gen"], _list_unit_columns(solved, bus_numbers)),
        _format_matrix("branch", COLUMN_NAMES["branch"], _list_branch_columns(solved, bus_numbers)),
    ]
    if len(buses := np.flatnonzero(state.fixed_load)):
        lines.append("\n% The part of Pd and Qd that does not grow with the load, such as an HVDC terminal.")
        power = state.fixed_load[buses]
        lines.append(
            _format_matrix("fixed_load", "BUS_I PD QD", [bus_numbers[buses], power.real, power.imag])
        )
    bus_labels = [
        label or ("" if identifier.isdecimal() else identifier)
        for identifier, label in zip(case.buses.names, case.buses.labels, strict=True)
    ]
    for field, labels in (("bus_name", bus_labels), ("gen_name", case.units.labels)):
        if any(labels):
            quoted_labels = (" ".join(label.split()).replace("'", "''") for label in labels)
            lines += ["", f"mpc.{field} = {{", *(f"\t'{label}';" for label in quoted_labels), "};"]
    return "\n".join(lines) + "\n"


def _number_labels(labels: tuple[str, ...]) -> np.ndarray:
    """Return a positive integer for each of `labels`: its own if it is one, else an unused one."""
    numbers = {label: int(label) for label in labels if re.fullmatch(r"[1-9][0-9]{0,14}", label)}
    others = [label for label in dict.fromkeys(labels) if label not in numbers]
    first_unused = max(numbers.values(), default=0) + 1
    numbers |= {label: number for number, label in enumerate(others, first_unused)}
    return np.array([numbers[label] for label in labels])


def _format_matrix(field: str, column_names: str, columns: list[ArrayLike]) -> str:
    rows = np.column_stack(np.broadcast_arrays(*columns)) + 0.0
    header = "\t".join(column_names.split()[: len(columns)])
    body = "".join("\t" + "\t".join(f"{value:.15g}" for value in row) + ";\n" for row in rows.tolist())
    return f"\n%\t{header}\nmpc.{field} = [\n{body}];"


def _compute_charging(case: NetworkCase) -> np.ndarray:
    """Return the susceptance that each branch has at both ends, which is all that the format can give it."""
    return np.asarray((case.branches.from_shunt + case.branches.to_shunt).imag / 2)


def _list_bus_columns(solved: SolvedState, bus_numbers: np.ndarray) -> list[ArrayLike]:
    """Return the bus table. A bus's shunt sums its shunts, and what its branches have besides charging."""
    case = solved.case
    state = solved.state
    buses = case.buses
    branches = case.branches
    charging = 1j * _compute_charging(case)
    mva_scale = state.in_service[case.branch_slice] * case.base_mva
    admittance = np.zeros(case.bus_count, np.complex128)
    np.add.at(admittance, case.shunts.bus, state.shunt_admittance * state.in_service[case.shunt_slice])
    np.add.at(
        admittance, branches.from_bus, (branches.from_shunt - charging) / abs(state.tap) ** 2 * mva_scale
    )
    np.add.at(admittance, branches.to_bus, (branches.to_shunt - charging) * mva_scale)

    is_regulating = ~np.isnan(case.units.set_point)
    is_running = state.in_service[case.unit_slice]
    has_running_unit = case.sum_by_bus(case.units.bus, is_running) > 0
    is_counted = is_regulating & (is_running | ~has_running_unit[case.units.bus])
    bus_types = np.where(case.sum_by_bus(case.units.bus, is_counted) > 0, _PV, _PQ)
    bus_types[state.slack] = _REFERENCE
    bus_types[~state.is_energised] = _ISOLATED
    load = state.load + state.fixed_load
    voltage = np.where(state.is_energised, solved.solution.voltage, 1)
    return [
        *(bus_numbers, bus_types, load.real, load.imag, admittance.real, admittance.imag),
        *(_number_labels(buses.areas), abs(voltage), np.angle(voltage, deg=True), buses.base_kv),
        *(_number_labels(buses.zones), buses.max_voltage, buses.min_voltage),
    ]


def _list_unit_columns(solved: SolvedState, bus_numbers: np.ndarray) -> list[ArrayLike]:
    """Return the generator table. A plant's units share its Mvar in proportion to their ranges."""
    case = solved.case
    state = solved.state
    units = case.units
    is_running = state.in_service[case.unit_slice]
    q_range = (units.q_max - units.q_min) * is_running
    plant_range = case.sum_by_bus(units.bus, q_range)[units.bus]
    above_minimum = solved.solution.generation.imag - case.sum_by_bus(units.bus, units.q_min * is_running)
    reactive_output = units.q_min + above_minimum[units.bus] * q_range / np.where(plant_range, plant_range, 1)
    return [
        *(bus_numbers[units.bus], state.output, reactive_output, units.q_max, units.q_min),
        *(state.set_point[units.bus], case.base_mva, is_running, units.p_max, units.p_min),
    ]


def _list_branch_columns(solved: SolvedState, bus_numbers: np.ndarray) -> list[ArrayLike]:
    case = solved.case
    branches = case.branches
    tap = solved.state.tap
    ratio = np.where(branches.is_transformer | (tap != 1), abs(tap), 0)
    return [
        *(bus_numbers[branches.from_bus], bus_numbers[branches.to_bus]),
        *(branches.impedance.real, branches.impedance.imag, 2 * _compute_charging(case)),
        *(branches.normal_rating, branches.emergency_rating, 0, ratio, np.angle(tap, deg=True)),
        *(solved.state.in_service[case.branch_slice], -360, 360),
    ]
