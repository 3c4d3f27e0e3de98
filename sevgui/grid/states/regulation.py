"""Regulation of switched shunts and tap changers before a contingency.

Each round moves the controls on a linear model of the voltages; the caller then solves the power flow again.
That takes a few flows for a state, far fewer than the solver's own control loops.
"""

from dataclasses import fields, replace

import numpy as np

from sevgui.array_types import FloatArray
from sevgui.grid.case import NetworkCase, VoltageControls
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.states.voltage_sensitivity import compute_voltage_sensitivities

_NO_CAPACITOR_LEVEL = 0.55
"""The fraction of the case's load at which all switchable capacitors start out of service."""
_VOLTAGE_TOLERANCE = 0.003  # pu outside its band at which a control moves
_MIN_EFFECT = 0.001  # pu; a move that changes its voltage less is not made
_MAX_EFFECT = 0.03  # pu; the linear model is trusted for a change of this size
_BAND_INSET = 0.01  # pu; a control aims this far inside its band
_MAX_SWEEPS = 6


class VoltageRegulator:
    """Moves the shunts and taps of a case's states into their voltage bands."""

    def __init__(self, case: NetworkCase, base_state: OperatingState) -> None:
        self._base_load = base_state.load.real.sum()
        shunt_controls = case.shunt_controls if len(case.shunt_controls.device) else _assume_controls(case)
        self._shunts = shunt_controls.device
        self._branches = case.tap_controls.device
        self._elements = np.concatenate((self._shunts + case.shunt_slice.start, self._branches))
        self._controls = VoltageControls(
            **{
                field.name: np.concatenate(
                    (getattr(shunt_controls, field.name), getattr(case.tap_controls, field.name))
                )
                for field in fields(VoltageControls)
            }
        )
        self._steps = np.split(self._controls.steps, np.cumsum(self._controls.step_counts)[:-1])

    def switch_capacitors_with_load(self, state: OperatingState) -> OperatingState:
        """Return `state` with its switchable capacitors reduced as its load is below the case's."""
        level = state.load.real.sum() / self._base_load
        fraction = float(np.clip((level - _NO_CAPACITOR_LEVEL) / (1 - _NO_CAPACITOR_LEVEL), 0, 1))
        settings = self._get_settings(state)
        if fraction < 1:
            for control in np.flatnonzero(settings[: len(self._shunts)] > 0):
                settings[control] = self._limit_setting(control, settings[control] * fraction)
        return self._apply_settings(state, settings)

    def adjust_controls(self, solved: SolvedState, step_fraction: float) -> OperatingState | None:
        """Return the state with its controls moved toward their bands, or None if none can usefully move.

        `step_fraction`, from 0 to 1, shortens each control's move.
        """
        controls = self._controls
        state = solved.state
        is_active = state.in_service[self._elements] & state.is_energised[controls.regulated_bus]
        voltage = abs(solved.solution.voltage[controls.regulated_bus])
        settings = self._get_settings(state)
        violation = voltage - voltage.clip(controls.min_voltage, controls.max_voltage)
        # A shunt at the limit that it would have to pass cannot help; a tap's direction is not known yet.
        is_exhausted = np.where(
            violation > 0, settings <= controls.min_setting, settings >= controls.max_setting
        )
        is_exhausted[len(self._shunts) :] = False
        if not (is_active & ~is_exhausted & (abs(violation) > _VOLTAGE_TOLERANCE)).any():
            return None

        sensitivity = compute_voltage_sensitivities(
            solved, self._shunts, self._branches, controls.regulated_bus
        )
        own_sensitivity = sensitivity.diagonal()
        is_active &= abs(own_sensitivity) * (controls.max_setting - controls.min_setting) > _MIN_EFFECT
        inset = np.minimum((controls.max_voltage - controls.min_voltage) / 2, _BAND_INSET)
        target = voltage.clip(controls.min_voltage + inset, controls.max_voltage - inset)
        target = voltage + step_fraction * (target - voltage).clip(-_MAX_EFFECT, _MAX_EFFECT)
        # The band for this round reaches from the shortened target to the far end of the real band.
        low = np.where(target > voltage, target, np.minimum(voltage, controls.min_voltage + inset))
        high = np.where(target < voltage, target, np.maximum(voltage, controls.max_voltage - inset))
        low = np.minimum(low, high)
        initial_settings = settings.copy()
        for _ in range(_MAX_SWEEPS):
            is_outside = (
                abs(voltage - voltage.clip(controls.min_voltage, controls.max_voltage)) > _VOLTAGE_TOLERANCE
            )
            for control in np.flatnonzero(is_active & is_outside).tolist():
                error = min(max(voltage[control], low[control]), high[control]) - voltage[control]
                setting = self._limit_setting(control, settings[control] + error / own_sensitivity[control])
                change = setting - settings[control]
                if change * own_sensitivity[control] * np.sign(error) > _MIN_EFFECT:
                    voltage += change * sensitivity[:, control]
                    settings[control] = setting
        return self._apply_settings(state, settings) if (settings != initial_settings).any() else None

    def _get_settings(self, state: OperatingState) -> FloatArray:
        return np.concatenate((state.shunt_admittance.imag[self._shunts], abs(state.tap[self._branches])))

    def _apply_settings(self, state: OperatingState, settings: FloatArray) -> OperatingState:
        admittance = state.shunt_admittance.copy()
        admittance.imag[self._shunts] = settings[: len(self._shunts)]
        tap = state.tap.copy()
        tap[self._branches] *= settings[len(self._shunts) :] / abs(tap[self._branches])
        return replace(state, shunt_admittance=admittance, tap=tap)

    def _limit_setting(self, control: int | np.integer, setting: float) -> float:
        """Return the possible setting of `control` that is nearest to `setting`."""
        if len(steps := self._steps[control]):
            return float(steps[abs(steps - setting).argmin()])
        return float(
            min(max(setting, self._controls.min_setting[control]), self._controls.max_setting[control])
        )


def _assume_controls(case: NetworkCase) -> VoltageControls:
    """Return controls for a case that has none: each shunt can be reduced, to keep its bus within limits."""
    shunts = np.flatnonzero(case.shunts.in_service & (case.shunts.admittance.imag != 0))
    buses = case.shunts.bus[shunts]
    susceptance = case.shunts.admittance.imag[shunts]
    return VoltageControls(
        device=shunts,
        regulated_bus=buses,
        min_voltage=case.buses.min_voltage[buses],
        max_voltage=case.buses.max_voltage[buses],
        min_setting=np.minimum(susceptance, 0),
        max_setting=np.maximum(susceptance, 0),
        step_counts=np.zeros(len(shunts), np.int64),
        steps=np.zeros(0),
    )
