"""Shifts of a solved state by some MW of load, transfer or generation, and the search for the right size."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import isfinite

import numpy as np

from sevgui.errors import InputError
from sevgui.grid.control.column_edits import ColumnEditor
from sevgui.grid.control.state_changes import rebalance_generation
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.simulation.executor import raise_if_cancelled
from sevgui.grid.verification.study_network import StudyNetwork, solve_operating_state

type StateShift = Callable[[float], SolvedState | None]
"""Returns the state after a change of the given size, or None if that is impossible or has no solution."""

type StateMeasure = Callable[[SolvedState], float]

_PROBE_FRACTION = 0.01  # of the network's load, or of the value of an input
_MAX_SEARCH_STEPS = 12
_MIN_RELATIVE_EFFECT = 0.5  # of the strongest shift, for an earlier one to be preferred


class StateShifter:
    """Moves `attribute` in the states of `study_network`, holding the topology, taps and shunts."""

    def __init__(self, study_network: StudyNetwork, attribute: str) -> None:
        self._study_network = study_network
        self._attribute = attribute
        self._editor = ColumnEditor(study_network, study_network.case)
        self._probe_power = _PROBE_FRACTION * study_network.network.total_load

    def shift_state(
        self, solved: SolvedState, measure_value: StateMeasure, measure_error: StateMeasure, tolerance: float
    ) -> SolvedState | None:
        """Return `solved` shifted until `measure_error` is within `tolerance` of 0, or None if it can't be.

        An input of the power flow is set directly. Otherwise the shift is the first of the transfer, the
        sink's load and the plants' outputs that has a strong effect on `measure_value`, the attribute.
        """
        value = measure_value(solved)
        if self._editor.is_input(self._attribute):
            shift: StateShift = partial(self._shift_input, solved, self._attribute, value)
            probe_size = max(_PROBE_FRACTION * abs(value), tolerance)
            return _search_shift(solved, shift, probe_size, measure_error, tolerance)
        effects = []
        for shift in self._iter_shifts(solved):
            probe = shift(self._probe_power) or shift(-self._probe_power)
            if probe and (effect := abs(measure_value(probe) - value)) > 0:
                effects.append((shift, effect))
        for shift, effect in effects:
            if effect >= _MIN_RELATIVE_EFFECT * max(other for _, other in effects):
                return _search_shift(solved, shift, self._probe_power, measure_error, tolerance)
        return None

    def _iter_shifts(self, solved: SolvedState) -> Iterator[StateShift]:
        """Yield the shifts in order of preference. Each takes a size in MW."""
        study_network = self._study_network
        settings = study_network.index_settings
        if settings.source is not None:
            yield partial(self._shift_transfer, solved)
        values = study_network.measure_attributes(solved)
        names = study_network.network.names
        plant_buses = np.unique(study_network.case.units.bus).tolist()
        headers = ["System load [MW]" if settings.sink is None else "Regional load [MW]"]
        headers += [f"P {names.get_plant_name(bus)} [MW]" for bus in plant_buses if bus != solved.state.slack]
        for header in headers:
            if header in values:
                yield partial(self._shift_input, solved, header, float(values[header]))

    def _shift_input(self, solved: SolvedState, header: str, value: float, size: float) -> SolvedState | None:
        try:
            return self._editor.apply_edits(solved, {header: value + size})
        except InputError:
            return None

    def _shift_transfer(self, solved: SolvedState, size: float) -> SolvedState | None:
        """Return `solved` with `size` MW more load in the sink, which the source's units supply."""
        settings = self._study_network.index_settings
        assert settings.source is not None
        case = solved.case
        state = solved.state
        is_sink = np.ones(case.bus_count, np.bool_) if settings.sink is None else settings.sink
        factor = 1 + size / state.load.real[is_sink].sum()
        if factor <= 0:
            return None
        state = replace(state, load=state.load * np.where(is_sink, factor, 1))
        state = rebalance_generation(case, state, size, ~settings.source[case.units.bus])
        return solve_operating_state(case, state, solved.solution.voltage)


def _search_shift(
    solved: SolvedState, shift: StateShift, probe_size: float, measure_error: StateMeasure, tolerance: float
) -> SolvedState | None:
    """Return the state at a root of `measure_error` by the secant method, halving each step that fails."""
    size = 0.0
    error = measure_error(solved)
    step = probe_size * (1 if shift(probe_size) else -1)
    for _ in range(_MAX_SEARCH_STEPS):
        if abs(error) <= tolerance:
            break
        raise_if_cancelled()
        trial = shift(size + step)
        if trial is None:
            step /= 2
            continue
        trial_error = measure_error(trial)
        if trial_error == error or not isfinite(trial_error):
            return None
        size += step
        step *= trial_error / (error - trial_error)
        solved = trial
        error = trial_error
    return solved if abs(error) <= tolerance else None
