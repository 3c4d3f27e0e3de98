"""Simulation of individual states. A row depends only on the case, the request and the state's index."""

from collections import Counter
from dataclasses import dataclass, fields
from math import inf, prod

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import SimilarOutage, has_load_curve, trace_similar_outage
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState, compute_hop_counts, is_applicable, list_event_buses
from sevgui.grid.power_flow import PowerFlowSolution, SolvedState
from sevgui.grid.security.limits import LimitMonitor
from sevgui.grid.security.selection import get_subsystem_buses
from sevgui.grid.security.severity_indices import (
    IndexSettings,
    SeverityQuery,
    StateEvaluator,
    evaluate_severities,
)
from sevgui.grid.simulation.executor import raise_if_cancelled
from sevgui.grid.simulation.measurements import MeasurementRecorder, count_violations
from sevgui.grid.simulation.settings import INDEX_NAMES, SimulationRequest
from sevgui.grid.states.prior_outages import select_prior_outages
from sevgui.grid.states.sampler import SampledState, StateSampler
from sevgui.grid.states.stored_states import flatten_state, pack_flags, select_state_columns

MAX_FULLY_MONITORED_BUSES = 150
"""A monitored subsystem of up to this many buses is recorded in full by default."""
NEARBY_MONITORED_BUSES = 60
_MAX_FAILED_ROWS = 8  # stored for each state


@dataclass(frozen=True)
class SimulatedRows:
    """The column groups of simulated rows, as views of one array. The first axis is the state."""

    state_number: FloatArray
    """Numbered from 1."""
    source_row: FloatArray
    """The row of the profiles or the snapshot, from 0; -1 for a sampled state."""
    group: FloatArray
    """The day of the profiles."""
    resample_count: FloatArray
    failed_rows: FloatArray
    """The first source rows that were drawn for the state and had no solution, padded with -1."""
    has_prior_islanding: FloatArray
    violation_counts: FloatArray
    """Before the contingency: overloads, voltages out of range, and plants out of their active range."""
    margin: FloatArray
    """0 unless the margin is one of the indices."""
    measurements: FloatArray
    is_out: FloatArray
    """By status contingency."""
    severity: FloatArray
    """By index and contingency, as are `cause` and `limiting_element`."""
    cause: FloatArray
    limiting_element: FloatArray
    islanded_load: FloatArray
    """By contingency, as are `islanded_generation` and `has_new_slack`."""
    islanded_generation: FloatArray
    has_new_slack: FloatArray
    state_values: FloatArray
    """As in `StoredStates`, as is `state_flags`."""
    state_flags: FloatArray


def resolve_index_settings(network: Network, request: SimulationRequest) -> IndexSettings:
    """Return the settings of `request`'s indices; raise InputError if one of them cannot be computed."""
    sink = network.parse_region(request.region)
    monitored = network.parse_monitored(request.monitored)
    monitor = network.build_monitor(monitored)
    if "margin" in request.indices:
        network.compute_base_margin(sink)
    if "loading" in request.indices and np.isnan(monitor.emergency_rating).all():
        raise InputError(
            f"No monitored branch of {network.case.name} has a rating, so there is no loading. "
            "Add ratings to the case, monitor other buses, or choose another severity index."
        )
    if "voltage" in request.indices and not monitored.buses:
        raise InputError("No bus is monitored, so there is no voltage. Monitor at least one bus.")
    source = network.parse_source(request.source) if "transfer" in request.indices else None
    return IndexSettings(monitored, request.criteria, sink, source)


class Simulator:
    """A simulation request resolved against a network, which samples states and computes their severities."""

    def __init__(self, network: Network, request: SimulationRequest) -> None:
        self.network = network
        self.request = request
        self.index_names = tuple(name for name in INDEX_NAMES if name in request.indices)
        self.index_settings = resolve_index_settings(network, request)
        self.region = self.index_settings.sink
        self.contingencies = tuple(dict.fromkeys(network.parse_contingencies(request.contingencies)))
        if not self.contingencies:
            raise InputError("No contingency is chosen. Choose at least one.")
        self.interfaces = tuple(dict.fromkeys(map(network.parse_interface, request.interfaces)))
        _require_unique_names("contingencies", [contingency.name for contingency in self.contingencies])
        _require_unique_names("interfaces", [interface.name for interface in self.interfaces])

        elements = [element for contingency in self.contingencies for element in contingency.elements]
        if request.may_be_out is None:
            self.prior_outages = select_prior_outages(network, elements, request.sampling, self.region)
        else:
            self.prior_outages = tuple(dict.fromkeys(network.parse_contingencies(request.may_be_out)))
        self.sampler = StateSampler(
            network, request.sampling, self.region, self.prior_outages, request.state_source
        )
        self.recorded_buses = self._select_recorded_buses()
        self.recorder = MeasurementRecorder(
            network, self.recorded_buses, self.region, self.sampler.can_run, self.interfaces
        )
        self.status_contingencies = self._list_status_contingencies()
        self.state_columns = select_state_columns(network, request.state_source)
        self._similar_outages: dict[Contingency, SimilarOutage | None] = {}

        by_contingency = (len(self.contingencies),)
        by_index = (len(self.index_names), *by_contingency)
        shapes = {
            "failed_rows": (_MAX_FAILED_ROWS,),
            "violation_counts": (3,),
            "state_values": self.state_columns.shape,
            "state_flags": pack_flags(network.state).shape,
            "measurements": (len(self.recorder.headers),),
            "is_out": (len(self.status_contingencies),),
            **dict.fromkeys(("severity", "cause", "limiting_element"), by_index),
            **dict.fromkeys(("islanded_load", "islanded_generation", "has_new_slack"), by_contingency),
        }
        self._shapes = [shapes.get(field.name, ()) for field in fields(SimulatedRows)]
        self.row_width = sum(map(prod, self._shapes))

    def split_columns(self, rows: FloatArray) -> SimulatedRows:
        """Return views of the column groups of `rows`, which has shape (state_count, row_width)."""
        groups = np.split(rows, np.cumsum([prod(shape) for shape in self._shapes[:-1]]), axis=1)
        return SimulatedRows(
            *(
                group.reshape((len(rows), *shape), copy=False)
                for group, shape in zip(groups, self._shapes, strict=True)
            )
        )

    def simulate_states(self, state_indices: range) -> FloatArray:
        """Return one row for each of `state_indices`, with shape (len(state_indices), row_width)."""
        rows = np.zeros((len(state_indices), self.row_width))
        for index, state_index in enumerate(state_indices):
            row = self.split_columns(rows[index : index + 1])
            sampled, evaluator = self.rebuild_state(state_index)
            row.state_number[0] = state_index + 1
            self._write_state(row, sampled, evaluator.monitor)
            self._write_severities(row, evaluator)
        return rows

    def rebuild_state(self, state_index: int) -> tuple[SampledState, StateEvaluator]:
        """Return the state of row `state_index` (from 0), and its evaluator for `evaluate_severities`."""
        evaluators = []

        def accept_state(state: OperatingState, solution: PowerFlowSolution) -> bool:
            solved = SolvedState(self.network.case, state, solution)
            evaluators.append(StateEvaluator(solved, self.index_settings, self._find_similar_outage))
            if "margin" not in self.index_names:
                return True
            return has_load_curve(state, self.region) and evaluators[-1].intact_curve.margin < inf

        sampled = self.sampler.sample_state(state_index, accept_state, raise_if_cancelled)
        return sampled, evaluators[-1]

    def _find_similar_outage(self, contingency: Contingency) -> SimilarOutage | None:
        """Return the cached curve of `contingency` in the base case, which is the same in every process."""
        if contingency not in self._similar_outages:
            intact_curve = self.network.trace_base_curve(self.region)
            self._similar_outages[contingency] = trace_similar_outage(
                self.network.solved, contingency, self.region, intact_curve
            )
        return self._similar_outages[contingency]

    def _write_state(self, row: SimulatedRows, sampled: SampledState, monitor: LimitMonitor) -> None:
        """Write the origin, the measurements and the pre-contingency violations of `sampled` into `row`."""
        state = sampled.state
        failed_rows = sampled.failed_rows[:_MAX_FAILED_ROWS]
        row.source_row[0] = sampled.source_row
        row.group[0] = sampled.group
        row.resample_count[0] = sampled.failure_count
        row.failed_rows[0] = -1
        row.failed_rows[0, : len(failed_rows)] = failed_rows
        row.has_prior_islanding[0] = (state.is_energised != self.network.state.is_energised).any()
        row.measurements[0] = self.recorder.measure_state(state, sampled.solution)
        row.is_out[0] = [not is_applicable(state, status) for status in self.status_contingencies]

        row.violation_counts[0] = count_violations(
            SolvedState(self.network.case, state, sampled.solution), monitor
        )
        row.state_values[0] = flatten_state(state)[self.state_columns]
        row.state_flags[0] = pack_flags(state)

    def _write_severities(self, row: SimulatedRows, evaluator: StateEvaluator) -> None:
        queries = [
            SeverityQuery(0, contingency, index_name)
            for index_name in self.index_names
            for contingency in self.contingencies
        ]
        results = evaluate_severities([evaluator], queries, raise_if_cancelled)
        row.severity.flat = [result.value for result in results]
        row.cause.flat = [result.cause for result in results]
        row.limiting_element.flat = [result.element for result in results]
        side_effects = [result.side_effects for result in results[: len(self.contingencies)]]
        row.islanded_load[0] = [effects.islanded_load for effects in side_effects]
        row.islanded_generation[0] = [effects.islanded_generation for effects in side_effects]
        row.has_new_slack[0] = [effects.has_new_slack for effects in side_effects]
        if "margin" in self.index_names:
            row.margin[0] = evaluator.intact_curve.margin

    def _list_status_contingencies(self) -> tuple[Contingency, ...]:
        """Return what gets a status column: each piece of equipment that may be out, and each contingency.

        A contingency's own column explains its missing severities.
        """
        names = self.network.names
        statuses = []
        varying = Contingency("", self.sampler.varying_elements)
        for event in (*self.contingencies, *self.prior_outages, varying):
            for group in {names.groups[element] for element in event.elements}:
                statuses.append(names.build_contingency(set(group).intersection(event.elements)))
        statuses.sort(key=lambda status: status.elements)
        statuses += [event for event in self.contingencies if event.elements or event.buses]
        return tuple(dict.fromkeys(statuses))

    def _select_recorded_buses(self) -> BoolArray:
        """Return the requested buses, or else the monitored subsystem.

        Of a large subsystem, return only the sink and the buses nearest the contingencies.
        """
        network = self.network
        if (requested_buses := network.names.parse_buses(self.request.record)) is not None:
            return requested_buses
        candidates = get_subsystem_buses(network.case, self.index_settings.monitored)
        candidates &= network.state.is_energised
        if candidates.sum() <= MAX_FULLY_MONITORED_BUSES:
            return candidates
        event_buses = [bus for event in self.contingencies for bus in list_event_buses(network.case, event)]
        hop_counts = compute_hop_counts(network.case, network.state, event_buses)
        nearest_count = max(NEARBY_MONITORED_BUSES, min(len(set(event_buses)), MAX_FULLY_MONITORED_BUSES))
        buses = np.zeros_like(candidates) if self.region is None else self.region.copy()
        buses[np.argsort(np.where(candidates, hop_counts, inf), kind="stable")[:nearest_count]] = True
        return buses


def _require_unique_names(kind: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'{count} different {kind} are named "{name}". Rename all but one.')
