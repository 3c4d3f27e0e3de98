"""Verification of operating limits: new states are moved to just inside their limit, and simulated."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan
from numbers import Integral

import numpy as np
import pandas as pd

from sevgui.array_types import IntArray
from sevgui.assessment.operating_limits.evaluation import StateColumns, compute_region_limit, evaluate_limits
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.staleness import require_current_limits
from sevgui.assessment.security.criteria import build_criteria
from sevgui.assessment.security.simulated_verdicts import (
    classify_simulated,
    combine_simulated,
    list_simulated_sources,
)
from sevgui.assessment.security.verdicts import Verdict
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.grid.contingency import Contingency
from sevgui.grid.control.state_shifts import StateShifter
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.simulation.executor import map_in_workers, raise_if_cancelled
from sevgui.grid.simulation.table import MARGIN_COLUMN, STATE_COLUMN
from sevgui.grid.states.sampler import StateSampler
from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits, VerifiedRecord
from sevgui.training.partitioning import find_fair_sample
from sevgui.workflows.network.network_actions import build_requirements, format_result
from sevgui.workflows.network.snapshots import choose_worker_count, require_network

MAX_STATES_PER_REGION = 100_000
MAX_HEADROOM_FRACTION = 0.01  # of the region's valid range: the most headroom that is "just inside"
_MAX_DRAWS = 12  # for one state
_DRAW_INDEX_OFFSET = 10**15  # beyond the random streams of the table's states and of any extension
_MOVE_COST = 4  # of drawing and moving one state, in severities
_VIOLATION_COLUMNS = ("region", "state", "value", "limit", "contingency", "result")


@dataclass(frozen=True, eq=False)
class BoundaryState:
    """A new state just inside the limit of its region, with the result of every simulated severity."""

    region_index: int
    solved: SolvedState
    value: float
    limit: float
    results: dict[str, SimulatedSeverity]


@dataclass(frozen=True, eq=False)
class VerifiedLimits:
    """The outcome of `verify_limits`."""

    limits: OperatingLimits
    """With the new verified record of each region."""
    states: list[BoundaryState]
    violations: pd.DataFrame
    """A row for each state and severity that is insecure; `state` numbers `states` from 1."""
    notes: list[str]
    """A sentence for each region that got fewer states than were asked for."""


def verify_limits(
    study: StudyDocument,
    state_count: int,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> VerifiedLimits:
    """Simulate `state_count` new states just inside the limit of each region, against all contingencies.

    Raises:
        InputError: If the study has no network or no current limits, or no state can be moved to a limit.
    """
    network = require_network(study, "verify its limits")
    limits = require_current_limits(study)
    validate_state_count(state_count)
    if names := [name for name in limits.severities if not list_simulated_sources(network, name)]:
        raise InputError(f"The limits can't be verified: no simulation gives {format_quoted_list(names)}.")
    region_indices = [index for index, region in enumerate(limits.regions) if region.constant is not None]
    if not region_indices:
        raise InputError("No region has a limit, so there is nothing to verify.")
    simulator = _BoundarySimulator(network, LimitPredictor(study), list_region_states(study, limits))
    tasks = [(region_index, index) for region_index in region_indices for index in range(state_count)]
    worker_count = choose_worker_count(
        network, len(tasks) * (_MOVE_COST + len(network.severities)), worker_count
    )
    outcomes = map_in_workers(simulator.simulate_state, tasks, "states", progress, worker_count)
    states = [state for state in outcomes if state]
    if not states:
        raise InputError(
            f'No new state could be moved to just inside a limit on "{limits.attribute}" by a change of the '
            "load, the transfer or a plant's output, so the limits are not verified."
        )
    violations = _build_violation_table(study, network, limits, states)
    regions = list(limits.regions)
    notes = []
    for index in region_indices:
        simulated_count = sum(state.region_index == index for state in states)
        violation_count = int(violations["state"][violations["region"] == index + 1].nunique())
        record = VerifiedRecord(simulated_count, violation_count) if simulated_count else None
        regions[index] = replace(regions[index], verified_record=record)
        if simulated_count < state_count:
            notes.append(
                f"Region {index + 1}: {format_count(state_count - simulated_count, 'state')} of "
                f"{state_count:,} could not be moved to the limit within the valid ranges."
            )
    return VerifiedLimits(replace(limits, regions=tuple(regions)), states, violations, notes)


def validate_state_count(state_count: int) -> None:
    """Raise InputError unless `state_count` is a possible number of states for one region."""
    if not isinstance(state_count, Integral) or not 1 <= state_count <= MAX_STATES_PER_REGION:
        raise InputError(
            f"The number of states must be a whole number from 1 to {MAX_STATES_PER_REGION:,}, "
            f"not {state_count}."
        )


def list_region_states(study: StudyDocument, limits: OperatingLimits) -> list[IntArray]:
    """Return the indices of the stored states in each region: those of the fair sample, if it has any."""
    network = require_network(study, "verify its limits")
    table = study.table
    if STATE_COLUMN not in table:
        raise InputError(f'The table has no column "{STATE_COLUMN}", which names its simulated states.')
    state_indices = pd.Index(network.states.names).get_indexer(pd.Index(table[STATE_COLUMN]))
    region_indices = evaluate_limits(limits, StateColumns.from_table(table, limits.statuses)).region_indices
    is_fair_sample = find_fair_sample(table)
    states_by_region = []
    for region_index in range(len(limits.regions)):
        is_member = (region_indices == region_index) & (state_indices >= 0)
        if (is_member & is_fair_sample).any():
            is_member &= is_fair_sample
        states_by_region.append(state_indices[is_member].astype(np.int64))
    return states_by_region


def get_prior_outage(network: StudyNetwork, state_index: int) -> Contingency:
    """Return the elements with a status column that are in service in the case, and out in a stored state."""
    is_out = network.network.state.in_service & ~network.states.get_state(state_index).in_service
    elements = {element for status in network.status_contingencies for element in status.elements}
    return Contingency(
        "the region's prior outages", tuple(sorted(element for element in elements if is_out[element]))
    )


@dataclass(frozen=True, eq=False)
class _BoundarySimulator:
    """Draws, moves and simulates states. A result depends only on the study and the task."""

    network: StudyNetwork
    predictor: LimitPredictor
    states_by_region: list[IntArray]

    @cached_property
    def _sampler(self) -> StateSampler:
        request = self.network.request
        sink = self.network.index_settings.sink
        return StateSampler(self.network.network, request.sampling, sink, (), request.state_source)

    @cached_property
    def _shifter(self) -> StateShifter:
        return StateShifter(self.network, self.predictor.limits.attribute)

    def simulate_state(self, task: tuple[int, int]) -> BoundaryState | None:
        """Return the state of `task`, a region's index and the state's; None if every draw fails."""
        region_index, index = task
        if not len(self.states_by_region[region_index]):
            return None
        first_index = _DRAW_INDEX_OFFSET + (region_index * MAX_STATES_PER_REGION + index) * _MAX_DRAWS
        rng = np.random.default_rng([self.network.request.sampling.seed, first_index, 1])
        for draw_index in range(first_index, first_index + _MAX_DRAWS):
            # Taking only the topology from the table reaches a rare region without rejecting many draws.
            outage = get_prior_outage(self.network, int(rng.choice(self.states_by_region[region_index])))
            sampled = self._sampler.sample_state(draw_index, None, raise_if_cancelled, [outage])
            solved = SolvedState(self.network.network.case, sampled.state, sampled.solution)
            moved = self._move_to_limit(solved, region_index)
            if moved and (state := self._simulate_moved_state(moved, region_index)):
                return state
        return None

    def _move_to_limit(self, solved: SolvedState, region_index: int) -> SolvedState | None:
        """Return `solved` just inside the limit that its own new measurements give, or None."""
        limits = self.predictor.limits
        region = limits.regions[region_index]
        assert region.attribute_range
        tolerance = MAX_HEADROOM_FRACTION * (region.attribute_range.high - region.attribute_range.low) / 2

        def encode_state(state: SolvedState) -> StateColumns:
            return self.predictor.encode_state(self.network.measure_attributes(state))[0]

        def measure_value(state: SolvedState) -> float:
            return float(encode_state(state).get_values(limits.attribute)[0])

        def measure_error(state: SolvedState) -> float:
            """Return the headroom less `tolerance`. The valid ranges are checked only in the final state."""
            columns = encode_state(state)
            distance = compute_region_limit(limits, region, columns) - columns.get_values(limits.attribute)
            return limits.sign * float(distance[0]) - tolerance

        if not encode_state(solved).match_alternatives(region.alternatives)[0]:
            return None
        return self._shifter.shift_state(solved, measure_value, measure_error, tolerance)

    def _simulate_moved_state(self, solved: SolvedState, region_index: int) -> BoundaryState | None:
        """Return the results of `solved`, or None unless the limits allow it as they would a snapshot."""
        network = self.network
        evaluator = network.build_evaluator(solved)
        values = network.measure_state(solved, evaluator)
        state_limit = self.predictor.predict_state(values)
        if not state_limit.is_within or state_limit.region_index != region_index:
            return None
        if network.find_differences(solved) or isnan(float(values.get(MARGIN_COLUMN, 0))):
            return None
        value = round(state_limit.limit - self.predictor.limits.sign * state_limit.headroom, 9)
        results = network.simulate_severities(solved, network.severities, evaluator)
        return BoundaryState(region_index, solved, value, state_limit.limit, results)


def _build_violation_table(
    study: StudyDocument, network: StudyNetwork, limits: OperatingLimits, states: list[BoundaryState]
) -> pd.DataFrame:
    """Return the failures of every simulated severity, trained or not, and of derived ones in `limits`."""
    requirements = build_requirements(study)
    criteria = build_criteria(study)
    derived_names = [name for name in limits.severities if name not in requirements]
    rows = []
    for number, state in enumerate(states, 1):
        failures = {
            header: format_result(requirement, network.get_decimals(header), state.results[header])
            for header, requirement in requirements.items()
            if not requirement.is_met_by(state.results[header])
        }
        for name in derived_names if not failures else ():
            result = classify_simulated(criteria[name], combine_simulated(network, name, state.results))
            if result.verdict is Verdict.INSECURE:
                failures[name] = result.reason
        rows += [
            (state.region_index + 1, number, state.value, state.limit, name, text)
            for name, text in failures.items()
        ]
    return pd.DataFrame(rows, columns=_VIOLATION_COLUMNS)
