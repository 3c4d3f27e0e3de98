"""The cheapest change of controls that meets linear constraints, as a mixed-integer linear program."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize
from scipy.sparse import csr_array

from sevgui.grid.control.constraints import LinearConstraint
from sevgui.grid.control.controls import NetworkControl, compute_control_effects
from sevgui.grid.control.state_changes import SettingChange, SettingKind
from sevgui.grid.power_flow import SolvedState

_COSTS = {
    SettingKind.UNIT_OUTPUT: 1.0,  # for each MW
    SettingKind.SET_POINT: 300.0,  # for each pu
    SettingKind.SHUNT: 0.02,  # for each Mvar
    SettingKind.LOAD: 20.0,  # for each MW
}
_SWITCHING_COST = 2.0  # for each shunt that moves
# The true functions are concave, so an exact step falls short. These multiply each round's deficits.
_OVERSHOOTS = (1.15, 1.5, 2.0, 3.0)
_DECIMALS = {SettingKind.UNIT_OUTPUT: 1, SettingKind.LOAD: 1, SettingKind.SET_POINT: 3}
_SMALL_NETWORK_LOAD = 500.0  # MW; below it, powers get two more decimals
_RELATIVE_GAP = 0.05
_MAX_NODES = 200  # of the branch and bound; unlike a time limit, it gives the same answer on each machine


class ActionProgram:
    """Collects constraints from successive trial states, and proposes the changes that meet them all.

    Each column of the program is one direction of a continuous control, or one step of a discrete control.
    """

    def __init__(self, controls: Sequence[NetworkControl], total_load: float) -> None:
        self._controls = controls
        self._extra_decimals = 2 if total_load < _SMALL_NETWORK_LOAD else 0
        columns = []  # (control index, change for each unit of the variable, upper bound)
        for index, control in enumerate(controls):
            columns += [(index, step - control.value, 1.0) for step in control.steps]
            if not control.steps:
                columns += [
                    (index, 1.0, control.high - control.value),
                    (index, -1.0, control.value - control.low),
                ]
        owners, self._unit_changes, self._upper_bounds = np.array(columns).reshape(-1, 3).T
        self._owners = owners.astype(np.int64)
        self._is_discrete = np.array([bool(control.steps) for control in controls], bool)[self._owners]
        costs = np.array([_COSTS[control.kind] for control in controls])[self._owners]
        self._costs = costs * abs(self._unit_changes) + _SWITCHING_COST * self._is_discrete
        self._rows: list[np.ndarray] = []
        self._lower_bounds: list[float] = []
        self._overshoots: list[float] = []
        self._round_count = 0
        self._offsets = np.zeros(len(controls))  # of the last proposal from the present settings

    def add_constraints(self, constraints: Sequence[LinearConstraint], trial: SolvedState) -> None:
        """Add `constraints`, which were linearised in `trial`, the state after the last proposal."""
        overshoot = _OVERSHOOTS[min(self._round_count, len(_OVERSHOOTS) - 1)]
        self._round_count += 1
        for constraint in constraints:
            effects = compute_control_effects(self._controls, constraint.gradient, trial)
            scale = abs(effects).max(initial=0) or 1.0
            self._rows.append((effects / scale)[self._owners] * self._unit_changes)
            self._lower_bounds.append(float(constraint.deficit + effects @ self._offsets) / scale)
            self._overshoots.append((overshoot - 1) * constraint.deficit / scale)

    def propose_changes(self) -> list[SettingChange] | None:
        """Return the cheapest changes that meet all constraints and keep the power balance, or None."""
        if not self._rows or not len(self._owners):
            return None
        changes = self._solve_program(np.add(self._lower_bounds, self._overshoots))
        return changes or self._solve_program(np.array(self._lower_bounds))

    def _solve_program(self, lower_bounds: np.ndarray) -> list[SettingChange] | None:
        balance = np.array([control.kind is SettingKind.UNIT_OUTPUT for control in self._controls])[
            self._owners
        ]
        steps = np.flatnonzero(self._is_discrete)
        shape = (len(self._controls), len(self._owners))
        step_membership = csr_array((np.ones(len(steps)), (self._owners[steps], steps)), shape=shape)
        result = optimize.milp(
            self._costs,
            integrality=self._is_discrete,
            bounds=optimize.Bounds(0, self._upper_bounds),
            constraints=[
                optimize.LinearConstraint(np.array(self._rows), lower_bounds),
                optimize.LinearConstraint(balance * self._unit_changes, 0, 0),
                optimize.LinearConstraint(step_membership, ub=1),
            ],
            options={"mip_rel_gap": _RELATIVE_GAP, "node_limit": _MAX_NODES},
        )
        if result.x is None:
            return None
        amounts = np.where(self._is_discrete, result.x.round(), result.x)
        return self._set_proposal(
            np.bincount(self._owners, amounts * self._unit_changes, len(self._controls))
        )

    def scale_proposal(self, factor: float) -> list[SettingChange]:
        """Return the last proposal with the change of each continuous control multiplied by `factor`."""
        is_discrete = [bool(control.steps) for control in self._controls]
        return self._set_proposal(self._offsets * np.where(is_discrete, 1, factor))

    def _set_proposal(self, offsets: np.ndarray) -> list[SettingChange]:
        """Return the rounded changes for `offsets`, by control, and remember them as the last proposal."""
        self._offsets = np.zeros(len(self._controls))
        changes = []
        for index in np.flatnonzero(abs(offsets) > 1e-7).tolist():
            control = self._controls[index]
            value = self._round_setting(control, float(offsets[index]))
            self._offsets[index] = value - control.value
            changes.append(SettingChange(control.kind, control.index, control.value, value))
        return changes

    def _round_setting(self, control: NetworkControl, offset: float) -> float:
        """Return the setting after `offset`, rounded away from the present one, within its range."""
        value = control.value + offset
        if control.steps:
            return min(control.steps, key=lambda step: abs(step - value))
        decimals = _DECIMALS[control.kind]
        if control.kind is not SettingKind.SET_POINT:
            decimals += self._extra_decimals
        round_outwards = np.ceil if offset > 0 else np.floor
        rounded = round_outwards(round(value * 10**decimals, 6)) / 10**decimals
        return float(np.clip(rounded, control.low, control.high))
