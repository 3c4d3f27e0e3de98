"""The search for remedial actions: linearise the failures, solve for controls, simulate, and repeat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from sevgui.grid.control.action_program import ActionProgram
from sevgui.grid.control.constraints import (
    LinearConstraint,
    build_intact_limits,
    list_intact_constraints,
    list_severity_constraints,
    measure_intact_flow,
)
from sevgui.grid.control.controls import CONTROL_LABELS, NetworkControl, compute_control_effects
from sevgui.grid.control.state_changes import SettingChange, SettingKind, apply_setting_changes
from sevgui.grid.operating_state import apply_outages
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.severity_indices import StateEvaluator
from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork, solve_operating_state
from sevgui.progress import ProgressCallback

_MAX_ITERATIONS = 16
_MIN_PROGRESS = 0.4  # fraction of the failures' gap that one kind of control must close in its first trials
_PROGRESS_TRIAL_COUNT = 2
_MIN_SWITCHING_SCORE = 0.05  # fraction of the deficit; the first-order effect of opening a branch is too low
_MAX_SWITCHING_TRIALS = 4
_TRIMMING_ALLOWANCE = 1.08  # multiple of the fraction of an action that interpolation says is enough
_MAX_TRIMMED_FRACTION = 0.85  # a smaller saving is not worth another simulation


@dataclass(frozen=True)
class SeverityRequirement:
    """What makes one severity secure."""

    index_name: str
    bound: float
    """The required post-contingency margin or transfer limit, or the limit of a loading or a voltage."""
    allowed_load_loss: float

    def get_compared_value(self, result: SimulatedSeverity) -> float:
        """Return the quantity of `result` that `bound` applies to; NaN for a collapse."""
        return result.pre_margin - result.value if self.index_name == "margin" else result.value

    def is_met_by(self, result: SimulatedSeverity) -> bool:
        if not result.applies:
            return True
        value = self.get_compared_value(result)
        if isnan(value) or result.islanded_load > self.allowed_load_loss:
            return False
        if self.index_name == "loading":
            return value <= self.bound
        return value >= self.bound and value > 0


@dataclass(frozen=True, eq=False)
class VerifiedAction:
    """Changes after which every severity, simulated, meets its requirement."""

    changes: tuple[SettingChange, ...]
    solved: SolvedState
    results: dict[str, SimulatedSeverity]


class ActionSearch:
    """Finds remedial actions for one solved state. `requirements` has every severity, by header."""

    def __init__(
        self,
        study_network: StudyNetwork,
        solved: SolvedState,
        requirements: Mapping[str, SeverityRequirement],
        progress: ProgressCallback,
    ) -> None:
        self._network = study_network
        self._requirements = requirements
        self._progress = progress
        self._fraction = 0.0
        self._evaluator = study_network.build_evaluator(solved)
        self._intact_limits = build_intact_limits(self._evaluator)
        self.results = self._simulate_contingencies(self._evaluator, list(requirements))
        """The results before any action."""
        self.failing_headers = self._list_failures(self.results)

    def iter_actions(self, controls: Sequence[NetworkControl]) -> Iterator[VerifiedAction]:
        """Yield an action for each kind of `controls` that suffices alone.

        If none does, combine the kinds; and only if that fails too, shed load.
        """
        if not self._initial_constraints:
            return
        is_found = False
        for index, kind in enumerate(CONTROL_LABELS):
            self._fraction = (index + 1) / (len(CONTROL_LABELS) + 1)
            if kind is SettingKind.LOAD:
                break
            selected = [control for control in controls if control.kind is kind]
            is_switching = kind is SettingKind.BRANCH_STATUS
            if (
                action := self._find_switching(selected)
                if is_switching
                else self._optimize_controls(selected)
            ):
                is_found = True
                yield action
        continuous = [control for control in controls if control.kind is not SettingKind.BRANCH_STATUS]
        preferred = [control for control in continuous if control.kind is not SettingKind.LOAD]
        action = None
        if not is_found and len({control.kind for control in preferred}) > 1:
            action = self._optimize_controls(preferred)
        if not is_found and not action and len(preferred) < len(continuous):
            loads = [control for control in continuous if control.kind is SettingKind.LOAD]
            action = self._optimize_controls(continuous) or self._optimize_controls(loads)
        if action:
            yield action

    @cached_property
    def _initial_constraints(self) -> list[LinearConstraint]:
        return self._linearise_failures(self._evaluator, self.failing_headers)

    def _optimize_controls(self, controls: Sequence[NetworkControl]) -> VerifiedAction | None:
        """Return the action that successive linear programs over `controls` converge to, or None."""
        if not controls:
            return None
        solved = self._evaluator.solved
        program = ActionProgram(controls, self._network.network.total_load)
        program.add_constraints(self._initial_constraints, solved)
        critical_headers = list(self.failing_headers)
        kinds = {control.kind for control in controls}
        is_last_resort = len(kinds) > 1 or SettingKind.LOAD in kinds
        for trial_count in range(1, _MAX_ITERATIONS + 1):
            changes = program.propose_changes()
            if not changes:
                return None
            evaluator = self._solve_trial(changes)
            if evaluator is None:  # linearise again from halfway
                changes = program.scale_proposal(0.5)
                evaluator = self._solve_trial(changes)
            if evaluator is None:
                return None
            constraints = list_intact_constraints(evaluator, self._intact_limits)
            is_operable = self._intact_limits.is_met_by(measure_intact_flow(evaluator))
            results = self._simulate_trial(evaluator, critical_headers, is_operable)
            failures = self._list_failures(results)
            if is_operable and not failures:
                return self._trim_action(program, VerifiedAction(tuple(changes), evaluator.solved, results))
            is_stalled = (
                trial_count >= _PROGRESS_TRIAL_COUNT and self._compute_progress(results) < _MIN_PROGRESS
            )
            if is_stalled and not is_last_resort:
                return None
            critical_headers = list(dict.fromkeys([*critical_headers, *failures]))
            constraints += self._linearise_failures(evaluator, failures)
            if not constraints:
                return None
            program.add_constraints(constraints, evaluator.solved)
        return None

    def _trim_action(self, program: ActionProgram, action: VerifiedAction) -> VerifiedAction:
        """Return a scaled-down `action` if it overshoots and the smaller one is secure too; else `action`."""
        progress = self._compute_progress(action.results)
        if not progress * _MAX_TRIMMED_FRACTION > _TRIMMING_ALLOWANCE:  # NaN after a collapse
            return action
        changes = tuple(program.scale_proposal(_TRIMMING_ALLOWANCE / progress))
        if not changes or changes == action.changes:
            return action
        return self._verify_changes(changes) or action

    def _compute_progress(self, results: Mapping[str, SimulatedSeverity]) -> float:
        """Return the least fraction of an initial failure's gap that `results` close; NaN for a collapse."""
        fractions = []
        for header in self.failing_headers:
            requirement = self._requirements[header]
            before = requirement.get_compared_value(self.results[header])
            gain = requirement.get_compared_value(results[header]) - before
            fractions.append(gain / (requirement.bound - before) if requirement.bound != before else 1.0)
        return float(np.min(fractions))

    def _verify_changes(self, changes: tuple[SettingChange, ...]) -> VerifiedAction | None:
        """Return the action of `changes`, or None unless it is secure and adds no violation."""
        evaluator = self._solve_trial(changes)
        if evaluator is None or not self._intact_limits.is_met_by(measure_intact_flow(evaluator)):
            return None
        results = self._simulate_trial(evaluator, self.failing_headers, True)
        return None if self._list_failures(results) else VerifiedAction(changes, evaluator.solved, results)

    def _find_switching(self, controls: Sequence[NetworkControl]) -> VerifiedAction | None:
        """Return the first of the most promising single switchings that makes the state secure, or None."""
        if not controls:
            return None
        solved = self._evaluator.solved
        directions = np.array([control.steps[0] - control.value for control in controls])
        scores = np.min(
            [
                compute_control_effects(controls, constraint.gradient, solved)
                * directions
                / constraint.deficit
                for constraint in self._initial_constraints
            ],
            axis=0,
        )
        trial_count = 0
        for index in np.argsort(-scores, kind="stable"):
            if scores[index] < _MIN_SWITCHING_SCORE or trial_count == _MAX_SWITCHING_TRIALS:
                break
            control = controls[index]
            if control.value and self._is_bridge(control.index):
                continue
            trial_count += 1
            changes = (SettingChange(control.kind, control.index, control.value, control.steps[0]),)
            if action := self._verify_changes(changes):
                return action
        return None

    def _is_bridge(self, branch: int) -> bool:
        """Return whether opening `branch` de-energises a bus."""
        solved = self._evaluator.solved
        after = apply_outages(solved.case, solved.state, [branch])
        return bool((after.is_energised != solved.state.is_energised).any())

    def _solve_trial(self, changes: Sequence[SettingChange]) -> StateEvaluator | None:
        """Return the evaluator of the state after `changes`, or None if that has no solution."""
        self._progress(self._fraction, "Trying an action")
        solved = self._evaluator.solved
        state = apply_setting_changes(solved.case, solved.state, changes)
        if state.load.real.sum() <= 0:
            return None
        trial = solve_operating_state(solved.case, state, solved.solution.voltage)
        if trial is None:
            return None
        evaluator = self._network.build_evaluator(trial)
        if "margin" in self._network.request.indices and isnan(self._network.compute_margin(evaluator)):
            return None
        return evaluator

    def _simulate_trial(
        self, evaluator: StateEvaluator, critical_headers: Sequence[str], is_operable: bool
    ) -> dict[str, SimulatedSeverity]:
        """Return the results of `critical_headers`; of all severities if they pass and it `is_operable`."""
        results = self._simulate_contingencies(evaluator, critical_headers)
        if is_operable and not self._list_failures(results):
            results |= self._simulate_contingencies(
                evaluator, [name for name in self._requirements if name not in results]
            )
        return results

    def _simulate_contingencies(
        self, evaluator: StateEvaluator, headers: Sequence[str]
    ) -> dict[str, SimulatedSeverity]:
        self._progress(self._fraction, "Simulating the contingencies")
        return self._network.simulate_severities(evaluator.solved, headers, evaluator)

    def _list_failures(self, results: Mapping[str, SimulatedSeverity]) -> list[str]:
        return [name for name, result in results.items() if not self._requirements[name].is_met_by(result)]

    def _linearise_failures(
        self, evaluator: StateEvaluator, headers: Sequence[str]
    ) -> list[LinearConstraint]:
        constraints = []
        for header in headers:
            self._progress(self._fraction, "Computing sensitivities")
            requirement = self._requirements[header]
            contingency = self._network.get_contingency(header, evaluator.solved.case)
            constraints += list_severity_constraints(
                evaluator, contingency, requirement.index_name, requirement.bound
            )
        return constraints
