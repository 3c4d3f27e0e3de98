"""A validated network with a solved base case, which computes load margins."""

import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from math import inf
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, ComplexArray
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.case import NetworkCase
from sevgui.grid.case_validation import prepare_case
from sevgui.grid.contingency import Contingency, combine_contingencies
from sevgui.grid.element_names import ElementNames
from sevgui.grid.lists.contingency_lists import read_contingency_list
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_builder import ContingencyList
from sevgui.grid.load_margin import (
    ContingencyOutcome,
    compute_outcome,
    compute_scalable_load,
    find_initial_solution,
    find_max_loading,
    solve_state,
    trace_intact_curve,
)
from sevgui.grid.nose_search import LoadCurve
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import (
    PowerFlowSolution,
    PowerFlowSolver,
    SolvedState,
    assign_slack_mismatch,
    compute_losses,
)
from sevgui.grid.power_formatting import format_megawatts
from sevgui.grid.readers.case_files import read_case
from sevgui.grid.security.contingency_analysis import ContingencyAnalyser
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.limits import LimitMonitor
from sevgui.grid.security.monitoring import (
    DEFAULT_MAX_LOADING,
    DEFAULT_MIN_VOLTAGE,
    MonitoredSubsystem,
    SecurityCriteria,
)
from sevgui.grid.security.selection import build_subsystem, parse_interface
from sevgui.grid.security.transfer_limit import Transfer, TransferLimit, compute_transfer_limit
from sevgui.grid.stored_solution import build_bus_table, compare_with_stored_solution

_MAX_SMALL_BUS_COUNT = 500  # buses
BusSelection = str | Iterable[str | int]
Outages = str | Contingency | Iterable[str | Contingency]
ContingencySelection = str | Contingency | Iterable[Outages] | Mapping[str, Contingency]


def read_network(path: str | PathLike[str]) -> Network:
    """Read a network case and solve its base power flow.

    Args:
        path: A MATPOWER (.m, .mat), PSS/E (.raw, .rawx), PowerWorld (.aux), pandapower (.json) or UCTE
            file or, with the `formats` extra, a CGMES or XIIDM file.

    Returns:
        The solved network.

    Raises:
        InputError: If the file cannot be read or the case has no power flow solution.

    Example:
        >>> network = sevgui.read_network("case39.m")
    """
    return Network(read_case(Path(path)))


def get_example_case_path() -> Path:
    from importlib.resources import files

    return Path(str(files("sevgui.resources") / "two_valleys.m"))


class Network:
    """A network case with its element names and its solved base state."""

    def __init__(self, case: NetworkCase) -> None:
        self.case, state = prepare_case(case)
        self.names = ElementNames(self.case, state.in_service, state.is_energised)
        self.total_load = compute_scalable_load(state, None)
        solution = self._solve_base_case(state)
        self.voltage: ComplexArray = solution.voltage
        self.losses = compute_losses(state, solution)
        # Files often leave the slack's output at 0, but the participation factors depend on it.
        self.state = assign_slack_mismatch(self.case, state, solution)
        # Without the resume point, which is not pickled, so that a worker's results equal this process's.
        self.solution = replace(solution, resume_point=None)
        self.solved = SolvedState(self.case, self.state, self.solution)
        self.stored_solution = compare_with_stored_solution(self.solved)
        self._margin_cache: dict[bytes, float] = {}
        self._curve_cache: dict[bytes, LoadCurve] = {}

    def __getstate__(self) -> dict[str, object]:
        """Leave out the cached curves, whose resume points cannot be pickled."""
        return self.__dict__ | {"_curve_cache": {}}

    def with_solved_state(self, solved: SolvedState, names: ElementNames) -> Network:
        """Return a network whose base state is `solved`, as it is, and whose elements have `names`."""
        network = copy(self)
        network.case = solved.case
        network.names = names
        network.state = solved.state
        network.solution = replace(solved.solution, resume_point=None)
        network.solved = SolvedState(solved.case, solved.state, network.solution)
        network.voltage = solved.solution.voltage
        network.total_load = compute_scalable_load(solved.state, None)
        network.losses = compute_losses(solved.state, solved.solution)
        network.stored_solution = None
        network._margin_cache = {}
        network._curve_cache = {}
        return network

    @property
    def is_small(self) -> bool:
        """Whether one power flow is fast enough not to stall the GUI thread."""
        return self.case.bus_count <= _MAX_SMALL_BUS_COUNT

    @property
    def notes(self) -> list[str]:
        """Sentences on how the base flow compares with the file's solution, and on what is simplified."""
        comparison = [self.stored_solution.summary] if self.stored_solution else []
        return [*comparison, *self.case.simplifications]

    def get_buses(self) -> pd.DataFrame:
        """Return the buses, indexed by their numbers.

        Returns:
            A table with the columns `name`, `base_kv`, `area`, `area_name`, `zone`, `zone_name`, `voltage`
            (of the base flow, in pu; NaN if de-energised) and `stored_voltage` (NaN if the file has none).

        Example:
            >>> low_buses = network.get_buses().query("voltage < 0.95")
        """
        return build_bus_table(self.solved)

    @property
    def equipment(self) -> EquipmentLookup:
        return EquipmentLookup(self.case, self.names, self.state.in_service)

    def read_contingencies(
        self, path: str | PathLike[str], subsystems: str | PathLike[str] | None = None
    ) -> ContingencyList:
        """Read a contingency list and match it to this network.

        Args:
            path: A PSS/E .con, PowerWorld .aux or MATPOWER contab .m file, or text with one contingency to
                a line.
            subsystems: The PSS/E .sub file for a .con file's automatic lists; by default, the one with the
                same name.

        Returns:
            A dict of label to contingency; each is accepted wherever "3-4" is. Its attribute `unmatched`
            gives the line and the reason for each entry that is not used, and a warning counts them.

        Raises:
            InputError: If a file cannot be read or has no entry.

        Example:
            >>> contingencies = network.read_contingencies("n1.con", subsystems="study.sub")
        """
        subsystems_path = None if subsystems is None else Path(subsystems)
        contingencies = read_contingency_list(Path(path), self.equipment, subsystems_path)
        if contingencies.unmatched:
            warnings.warn(
                f"{contingencies.format_summary()} The result's `unmatched` lists them. "
                f"The first is {contingencies.unmatched[0]}",
                stacklevel=2,
            )
        return contingencies

    def load_margin(self, outages: Outages = (), region: BusSelection = "") -> float:
        """Return the load power margin after all of `outages` have happened at once.

        Args:
            outages: Element names, such as "3-4" or ["3-4", "G32"], or contingencies from
                `read_contingencies`; empty for the intact network.
            region: The sink: the buses whose load increases, such as "4, 7, area 2"; empty for all buses.

        Returns:
            The additional load in MW at the last feasible power flow; negative if the load must be reduced,
            and NaN if no load has a solution. Load that `outages` island is not subtracted: the margin is
            that of the rest, and `run_contingency_analysis` gives the load lost.

        Example:
            >>> margin = network.load_margin("3-4", region="area 2")
        """
        contingency = self.parse_contingency(outages)
        buses = self.parse_region(region)
        if contingency.is_empty:
            return self.compute_base_margin(buses)
        return self.compute_outcome(contingency, buses).margin

    def run_contingency_analysis(
        self,
        contingencies: ContingencySelection | None = None,
        monitored: BusSelection | MonitoredSubsystem = "",
    ) -> pd.DataFrame:
        """Solve the AC power flow after each contingency, with the case as given.

        A line's loading goes by current and a transformer's by MVA, at the more loaded end, against the
        emergency rating where the case has one. Taps and shunts are held.

        Args:
            contingencies: Names such as ["3-4", "6-7 + G32"], or the result of `read_contingencies`; None for
                the outage of each branch, unit and shunt.
            monitored: The buses whose voltages and branches are monitored, such as "area 2"; empty for all.

        Returns:
            A row for each contingency, indexed by its name, with the columns `converged`, `load_lost` (MW),
            `max_loading` (%), `max_loading_branch`, `min_voltage` (pu) and `min_voltage_bus`. The values are
            NaN where the flow has no solution, and `max_loading` also where no monitored branch has a rating.

        Example:
            >>> results = network.run_contingency_analysis(monitored="area 2")
            >>> overloads = results.query("max_loading > 100 or not converged")
        """
        analyser = ContingencyAnalyser(self.solved, self.build_monitor(monitored), self.names)
        rows = analyser.analyse_contingencies(self.parse_contingencies(contingencies))
        return analyser.build_tables(rows).summary

    def compute_transfer_limit(
        self,
        source: BusSelection,
        sink: BusSelection,
        contingencies: ContingencySelection | None = (),
        max_loading: float | None = DEFAULT_MAX_LOADING,
        min_voltage: float | None = DEFAULT_MIN_VOLTAGE,
        monitored: BusSelection | MonitoredSubsystem = "",
    ) -> TransferLimit:
        """Return the extra MW that `source` can send to `sink`, intact and after each of `contingencies`.

        The sink's loads grow at constant power factor. The source's running units supply that in proportion
        to Pmax - P, and the slack takes the losses.

        Args:
            source: The buses of the units that raise their output, such as "30, 37" or "area 1".
            sink: The buses whose load increases; empty for all buses.
            contingencies: As for `run_contingency_analysis`; empty for the intact network alone.
            max_loading: The limit in % of the normal rating when intact, and of the emergency rating after a
                contingency; None ignores loadings.
            min_voltage: The limit in pu; None ignores voltages.
            monitored: The buses whose voltages and branches are monitored; empty for all.

        Returns:
            The limit: `transfer` in MW, negative if the transfer must be reduced; its `cause` ("loading",
            "voltage", "collapse" or "source"); and the names of the limiting `contingency` and `element`.

        Example:
            >>> limit = network.compute_transfer_limit("area 1", "area 2", ["3-4", "5-8"])
            >>> print(limit.transfer, limit.cause, limit.element)
        """
        transfer = Transfer(self.parse_source(source), self.parse_region(sink))
        monitor = self.build_monitor(monitored, SecurityCriteria(max_loading, min_voltage))
        events = self.parse_contingencies(contingencies)
        return compute_transfer_limit(self.solved, transfer, events, monitor, self.names)

    def parse_contingencies(self, contingencies: ContingencySelection | None) -> list[Contingency]:
        """Return a contingency for each item of `contingencies`; None gives the outage of each element."""
        if contingencies is None:
            is_in_service = self.state.in_service
            groups = dict.fromkeys(self.names.groups[element] for element in np.flatnonzero(is_in_service))
            return [
                self.names.build_contingency(filter(is_in_service.__getitem__, group)) for group in groups
            ]
        if isinstance(contingencies, str):
            contingencies = [text for text in contingencies.split(",") if text.strip()]
        elif isinstance(contingencies, Contingency):
            contingencies = [contingencies]
        elif isinstance(contingencies, Mapping):
            contingencies = list(contingencies.values())
        return [self.parse_contingency(item) for item in contingencies]

    def parse_monitored(self, monitored: BusSelection | MonitoredSubsystem) -> MonitoredSubsystem:
        """Return the subsystem of the buses `monitored`; all energised buses if that is empty."""
        if isinstance(monitored, MonitoredSubsystem):
            return monitored
        buses = self.names.parse_buses(monitored)
        return build_subsystem(self.case, self.state.is_energised if buses is None else buses)

    def build_monitor(
        self, monitored: BusSelection | MonitoredSubsystem, criteria: SecurityCriteria | None = None
    ) -> LimitMonitor:
        return LimitMonitor(self.case, self.parse_monitored(monitored), criteria or SecurityCriteria())

    def parse_interface(self, interface: str | Interface) -> Interface:
        """Return the interface of a text such as "North=2-3, 17-16"."""
        return parse_interface(self.case, self.names, interface) if isinstance(interface, str) else interface

    def parse_source(self, selection: BusSelection) -> BoolArray:
        """Return the bus mask of `selection`; raise InputError if it is empty or has no running unit."""
        buses = self.names.parse_buses(selection)
        if buses is None:
            raise InputError("A transfer limit needs a source. Choose the buses of the units that supply it.")
        if not (self.state.in_service[self.case.unit_slice] & buses[self.case.units.bus]).any():
            raise InputError(f'The source "{selection}" has no running unit. Choose buses that have one.')
        return buses

    def parse_contingency(self, outages: Outages) -> Contingency:
        """Return the one event in which all of `outages`, names or contingencies, happen at once."""
        items = [outages] if isinstance(outages, str | Contingency) else list(outages)
        parts = [item for item in items if isinstance(item, Contingency)]
        if texts := [item for item in items if not isinstance(item, Contingency)]:
            parts.append(self.names.parse_contingency(texts))
        return combine_contingencies(parts)

    def parse_region(self, selection: BusSelection) -> BoolArray | None:
        """Return the bus mask of `selection`, or None for all buses; raise InputError if it has no load."""
        buses = self.names.parse_buses(selection)
        if compute_scalable_load(self.state, buses) <= 0:
            raise InputError(f'The sink "{selection}" has no load to grow. Choose buses that have load.')
        return buses

    def compute_base_margin(self, region: BoolArray | None) -> float:
        """Return the cached load margin of the intact network in MW; raise InputError if it is unbounded."""
        key = _get_region_key(region)
        if key not in self._margin_cache:
            self._margin_cache[key] = self.trace_base_curve(region).margin
        if self._margin_cache[key] == inf:
            raise InputError(
                f"Nothing in {self.case.name} limits this load: it is all at the slack bus, "
                f"{self.case.buses.names[self.state.slack]}. Choose load at other buses."
            )
        return self._margin_cache[key]

    def trace_base_curve(self, region: BoolArray | None) -> LoadCurve:
        """Return the cached curve of the intact network as the load of `region` increases."""
        key = _get_region_key(region)
        if key not in self._curve_cache:
            self._curve_cache[key] = trace_intact_curve(self.solved, region)
        return self._curve_cache[key]

    def compute_outcome(self, contingency: Contingency, region: BoolArray | None) -> ContingencyOutcome:
        """Return the outcome of `contingency` in the base state."""
        self.compute_base_margin(region)
        return compute_outcome(self.solved, contingency, region, self.trace_base_curve(region))

    def format_power(self, value: float) -> str:
        """Return `value` in MW, with a precision that suits this network."""
        return format_megawatts(value, self.total_load)

    def format_summary(self, region: BoolArray | None = None) -> tuple[str, str, str]:
        """Return three sentences: the element counts, the base power flow and the load margin."""
        case = self.case
        state = self.state
        names = case.buses.names
        is_closed = state.in_service[case.branch_slice]
        is_transformer = case.branches.is_transformer
        element_counts = [
            format_count(state.is_energised.sum(), "bus"),
            format_count((is_closed & ~is_transformer).sum(), "line"),
            format_count((is_closed & is_transformer).sum(), "transformer"),
            format_count(state.in_service[case.unit_slice].sum(), "unit"),
        ]
        voltage = np.where(state.is_energised, abs(self.voltage), np.nan)
        min_bus = int(np.nanargmin(voltage))
        max_bus = int(np.nanargmax(voltage))
        margin = self.compute_base_margin(region)
        percentage = 100 * margin / compute_scalable_load(state, region)
        scope = "the system's" if region is None else "the sink's"
        return (
            f"{', '.join(element_counts)} in service; the slack is bus {names[state.slack]}.",
            f"Base flow: {self.format_power(self.total_load)} of load, {self.format_power(self.losses)} of "
            f"losses, voltages from {voltage[min_bus]:.3f} pu (bus {names[min_bus]}) to "
            f"{voltage[max_bus]:.3f} pu (bus {names[max_bus]}).",
            f"Load power margin: {self.format_power(margin)}, or {percentage:.1f} % of {scope} load.",
        )

    def _solve_base_case(self, state: OperatingState) -> PowerFlowSolution:
        """Return the base-case solution, or raise InputError stating at what load the case does solve."""
        solver = PowerFlowSolver(self.case, state, None)
        # The file's voltages may lead to a low-voltage solution or to none, so take the better of two initial
        # guesses.
        candidates = [solver.solve_cold(0.0, self.case.buses.voltage), solve_state(solver, None)]
        if solutions := [solution for solution in candidates if solution]:
            return max(solutions, key=lambda solution: abs(solution.voltage).sum().round(3))
        initial_solution = find_initial_solution(solver, None)
        max_load_fraction = (
            1 + find_max_loading(solver, initial_solution).extra_load / self.total_load
            if initial_solution
            else 0.0
        )
        if max_load_fraction > 1:
            advice = (
                "It solves only at a higher load: its generators can't absorb enough, so check their Qmin."
            )
        elif max_load_fraction > 0.001:
            percentage = int(1000 * max_load_fraction) / 10
            advice = f"It solves up to {percentage} % of its load: lower the load or add support."
        else:
            advice = "Nor does it at any lower load: check its impedances, ratios and set-points."
        advice = " ".join(
            [advice, *(note for note in self.case.simplifications if "left out" in note.lower())]
        )
        raise InputError(
            f"{self.case.name} has no power flow solution within its generators' reactive limits. {advice}"
        )


def _get_region_key(region: BoolArray | None) -> bytes:
    return b"" if region is None else region.tobytes()
