"""The network of a simulated study: its case, the set-up of its run, and its states."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import isfinite, nan

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray
from sevgui.errors import InputError
from sevgui.grid.case import NetworkCase
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import has_load_curve, solve_state
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState, is_applicable
from sevgui.grid.power_flow import PowerFlowSolver, SolvedState, assign_slack_mismatch
from sevgui.grid.power_formatting import get_power_decimals
from sevgui.grid.security.causes import Cause, format_element
from sevgui.grid.security.severity_indices import (
    SEVERITY_INDICES,
    IndexSettings,
    SeverityQuery,
    StateEvaluator,
    evaluate_severities,
)
from sevgui.grid.simulation.executor import raise_if_cancelled
from sevgui.grid.simulation.measurements import MeasurementRecorder, count_violations
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import SimulatedRows, Simulator
from sevgui.grid.simulation.table import (
    MARGIN_COLUMN,
    VIOLATION_COUNT_COLUMN,
    get_column_decimals,
    list_state_names,
    list_status_headers,
)
from sevgui.grid.states.stored_states import StoredStates
from sevgui.grid.verification.case_alignment import align_contingency, align_settings, get_element_names
from sevgui.grid.verification.differences import list_differences


@dataclass(frozen=True)
class SimulatedSeverity:
    """The simulated result of one contingency in one state."""

    value: float
    """NaN for a collapse, and where the contingency does not apply."""
    pre_margin: float
    """In MW; NaN unless the study has the margin index."""
    islanded_load: float
    applies: bool
    limiting_element: str


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyNetwork:
    """What a study needs to solve, measure and simulate states as its own run did."""

    case: NetworkCase
    request: SimulationRequest
    """Its contingencies, prior outages and interfaces are objects, never text."""
    index_settings: IndexSettings
    recorded_buses: BoolArray
    measurement_headers: tuple[str, ...]
    can_run: BoolArray
    """By unit: whether its plant is recorded."""
    status_contingencies: tuple[Contingency, ...]
    status_headers: tuple[str, ...]
    """The column of each of `status_contingencies`."""
    states: StoredStates

    def __getstate__(self) -> dict[str, object]:
        """Leave out the cached properties, which a worker process computes if it needs them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def network(self) -> Network:
        return Network(self.case)

    @cached_property
    def recorder(self) -> MeasurementRecorder:
        interfaces = [self.network.parse_interface(interface) for interface in self.request.interfaces]
        sink = self.index_settings.sink
        return MeasurementRecorder(self.network, self.recorded_buses, sink, self.can_run, interfaces)

    @cached_property
    def severities(self) -> dict[str, tuple[Contingency, str]]:
        """The contingency and the index name of each severity column, by header."""
        return {
            index.format_header(contingency): (contingency, index_name)
            for index_name, index in SEVERITY_INDICES.items()
            for contingency in self.request.contingencies
            if index_name in self.request.indices and isinstance(contingency, Contingency)
        }

    def get_contingency(self, header: str, case: NetworkCase) -> Contingency:
        """Return the contingency of the severity `header`, in the element indices of the aligned `case`."""
        return align_contingency(self.severities[header][0], self.case, case)

    def get_decimals(self, header: str) -> int:
        """Return the number of decimals to which the table rounds the column `header`."""
        return get_column_decimals(header, get_power_decimals(self.network.total_load))

    def rebuild_state(self, state_index: int) -> SolvedState:
        """Return the stored state `state_index` (from 0) with its power flow."""
        state = self.states.get_state(state_index)
        solution = solve_state(PowerFlowSolver(self.network.case, state, None), self.network.voltage)
        if solution is None:
            raise InputError(f"The stored state {self.states.names[state_index]} has no power flow solution.")
        return SolvedState(self.network.case, state, solution)

    def build_evaluator(self, solved: SolvedState) -> StateEvaluator:
        return StateEvaluator(solved, align_settings(self.index_settings, self.case, solved.case))

    def find_differences(self, solved: SolvedState, missing_elements: Iterable[int] = ()) -> tuple[str, ...]:
        """Return the differences of `solved` from this network that none of the stored states has."""
        return list_differences(self.network, self.states, solved, set(missing_elements))

    def measure_state(
        self, solved: SolvedState, evaluator: StateEvaluator | None = None
    ) -> dict[str, float | str]:
        """Return the pre-contingency columns of `solved`, by header, rounded as in the table."""
        evaluator = evaluator or self.build_evaluator(solved)
        values = self.measure_attributes(solved)
        values[VIOLATION_COUNT_COLUMN] = sum(count_violations(solved, evaluator.monitor))
        if "margin" in self.request.indices:
            values[MARGIN_COLUMN] = self._round_value(MARGIN_COLUMN, self.compute_margin(evaluator))
        return values

    def measure_attributes(self, solved: SolvedState) -> dict[str, float | str]:
        """Return the measurements and statuses of `measure_state`, which need no further power flow."""
        measurements = self.recorder.measure_state(solved.state, solved.solution, solved.case)
        values: dict[str, float | str] = {
            header: self._round_value(header, value)
            for header, value in zip(self.recorder.headers, measurements.tolist(), strict=True)
        }
        for header, status in zip(self.status_headers, self.status_contingencies, strict=True):
            is_in = is_applicable(solved.state, align_contingency(status, self.case, solved.case))
            values[header] = "in" if is_in else "out"
        return values

    def simulate_severities(
        self, solved: SolvedState, headers: Iterable[str], evaluator: StateEvaluator | None = None
    ) -> dict[str, SimulatedSeverity]:
        """Return the results in `solved` of the severity columns `headers`, simulating nothing else."""
        evaluator = evaluator or self.build_evaluator(solved)
        queries = {
            header: SeverityQuery(0, self.get_contingency(header, solved.case), self.severities[header][1])
            for header in headers
        }
        pre_margin = nan
        if any(query.index_name == "margin" for query in queries.values()):
            pre_margin = self.compute_margin(evaluator)
            if not isfinite(pre_margin):
                raise InputError("The state has no load power margin: nothing limits the load of the sink.")
        results = evaluate_severities([evaluator], queries.values(), raise_if_cancelled)
        names = get_element_names(self.network, solved)
        return {
            header: SimulatedSeverity(
                float(result.value),
                float(pre_margin),
                result.side_effects.islanded_load,
                result.cause is not Cause.NONE,
                format_element(solved.case, names, result.cause, result.element),
            )
            for header, result in zip(queries, results, strict=True)
        }

    def _round_value(self, header: str, value: float) -> float:
        return round(value, self.get_decimals(header)) + 0.0

    def compute_margin(self, evaluator: StateEvaluator) -> float:
        """Return the pre-contingency margin in MW, or NaN if nothing limits the load."""
        if not has_load_curve(evaluator.solved.state, evaluator.settings.sink):
            return nan
        margin = evaluator.intact_curve.margin
        return margin if isfinite(margin) else nan


def build_study_network(simulator: Simulator, rows: SimulatedRows) -> StudyNetwork:
    """Return the network of a study whose table holds the `rows` of `simulator`."""
    network = simulator.network
    request = replace(
        simulator.request,
        contingencies=simulator.contingencies,
        may_be_out=simulator.prior_outages,
        interfaces=simulator.interfaces,
    )
    states = StoredStates(
        tuple(list_state_names(rows)),
        network.state,
        simulator.state_columns,
        rows.state_values.astype(np.float32),
        rows.state_flags.astype(np.uint32),
    )
    return StudyNetwork(
        case=network.case,
        request=request,
        index_settings=simulator.index_settings,
        recorded_buses=simulator.recorded_buses,
        measurement_headers=tuple(simulator.recorder.headers),
        can_run=simulator.sampler.can_run,
        status_contingencies=simulator.status_contingencies,
        status_headers=tuple(list_status_headers(simulator, rows)),
        states=states,
    )


def solve_operating_state(
    case: NetworkCase, state: OperatingState, voltage: ComplexArray | None = None
) -> SolvedState | None:
    """Return `state` solved as given, starting from `voltage`; None if it has no solution."""
    if not state.in_service[case.unit_slice][case.units.bus == state.slack].any():
        return None
    solution = solve_state(PowerFlowSolver(case, state, None), voltage)
    if solution is None:
        return None
    return SolvedState(case, assign_slack_mismatch(case, state, solution), solution)
