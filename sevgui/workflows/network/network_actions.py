"""Remedial actions on the study's network, each verified against all its contingencies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import isnan
from os import PathLike
from pathlib import Path

import numpy as np

from sevgui.assessment.security.criteria import build_criteria
from sevgui.data.file_writing import write_atomically
from sevgui.data.inference.own_headers import parse_own_header
from sevgui.errors import InputError
from sevgui.formatting import format_list
from sevgui.grid.control.action_search import ActionSearch, SeverityRequirement, VerifiedAction
from sevgui.grid.control.controls import CONTROL_LABELS, NetworkControl, list_controls
from sevgui.grid.control.matpower_writer import format_matpower_case
from sevgui.grid.control.state_changes import SettingChange, SettingKind
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.verification.case_alignment import get_element_names
from sevgui.grid.verification.resolved_state import ResolvedState, resolve_state
from sevgui.grid.verification.study_network import SimulatedSeverity, StudyNetwork
from sevgui.model.severity_kinds import SeverityKind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.network.state_editing import require_network, run_network_task

_QUANTITY_LABELS = {
    "margin": "Post-contingency margin",
    "loading": "Loading",
    "voltage": "Voltage",
    "transfer": "Transfer limit",
}
_QUANTITY_UNITS = {"margin": "MW", "loading": "%", "voltage": "pu", "transfer": "MW"}
_SETTING_UNITS = {
    SettingKind.UNIT_OUTPUT: "MW",
    SettingKind.SET_POINT: "pu",
    SettingKind.SHUNT: "Mvar",
    SettingKind.LOAD: "MW",
}


@dataclass(frozen=True)
class ControlSelection:
    """The controls that a remedial action may use."""

    kinds: frozenset[SettingKind] = frozenset(CONTROL_LABELS)
    excluded_names: frozenset[str] = frozenset()
    """Names from `list_network_controls`."""


@dataclass(frozen=True, eq=False)
class NetworkAction:
    """A verified remedial action."""

    title: str
    """The kinds of control that it uses, with their totals."""
    change_rows: list[tuple[str, str, str]]
    """For each change: the control's name, and its setting before and after."""
    resolved: ResolvedState
    """The state after the action."""
    results: dict[str, SimulatedSeverity]


@dataclass(frozen=True, eq=False)
class NetworkActionReport:
    """The simulated results of a state, and the actions that make it secure."""

    requirements: Mapping[str, SeverityRequirement]
    results: Mapping[str, SimulatedSeverity]
    summary: str
    is_secure: bool
    actions: list[NetworkAction] = field(default_factory=list)


def build_requirements(study: StudyDocument) -> dict[str, SeverityRequirement]:
    """Return the requirement of every simulated severity, trained or not, from the study's criteria."""
    study_network = require_network(study)
    settings = study.assessment_settings
    criteria = build_criteria(study)
    requirements = {}
    for header, (_, index_name) in study_network.severities.items():
        criterion = criteria.get(header)
        bound = max(settings.required_margin, 0.0)
        if own_header := parse_own_header(header):
            is_level = criterion and criterion.kind is SeverityKind.LEVEL
            if own_header.default_limit is not None:
                bound = settings.limits.get(header, own_header.default_limit)
            elif is_level and index_name == "margin":
                raise InputError(
                    f'"{header}" is a loss of margin, but its kind is "level". Set its kind again.'
                )
            elif is_level:
                bound = settings.limits.get(header, bound)
        requirements[header] = SeverityRequirement(index_name, bound, settings.allowed_load_loss)
    return requirements


def list_network_controls(study_network: StudyNetwork, solved: SolvedState) -> list[NetworkControl]:
    """Return the controls of `solved`.

    Nothing that a contingency switches is switched: that would only suffer the contingency in advance.
    """
    case = solved.case
    fixed_elements: set[int] = set()
    for header in study_network.severities:
        contingency = study_network.get_contingency(header, case)
        fixed_elements.update(contingency.elements, contingency.closed_elements)
    is_profiled = np.zeros(len(case.units.bus), bool)
    if isinstance(source := study_network.request.state_source, Profiles):
        is_profiled = source.get_profiled_units(len(case.units.bus))
    return list_controls(
        solved, get_element_names(study_network.network, solved), fixed_elements, is_profiled
    )


def find_network_actions(
    study: StudyDocument,
    resolved: ResolvedState,
    selection: ControlSelection | None = None,
    progress: ProgressCallback = ignore_progress,
) -> NetworkActionReport:
    """Simulate `resolved`, and return the actions with the controls of `selection` that make it secure."""
    study_network = require_network(study)
    requirements = build_requirements(study)
    task = partial(search_actions, study_network, resolved, requirements, selection or ControlSelection())
    return run_network_task(study_network, task, "Searching for remedial actions", progress)


def search_actions(
    study_network: StudyNetwork,
    resolved: ResolvedState,
    requirements: Mapping[str, SeverityRequirement],
    selection: ControlSelection,
    progress: ProgressCallback,
) -> NetworkActionReport:
    """Do the work of `find_network_actions` in this process."""
    search = ActionSearch(study_network, resolved.solved, requirements, progress)
    build_report = partial(NetworkActionReport, requirements, search.results)
    if not search.failing_headers:
        return build_report(
            "Simulated: the state is secure for every contingency, and needs no action.", True
        )
    opening = f"Simulated: insecure for {_format_contingencies(study_network, search.failing_headers)}."
    islanding_headers = [
        header
        for header in search.failing_headers
        if search.results[header].islanded_load > requirements[header].allowed_load_loss
    ]
    if islanding_headers:
        return build_report(
            f"{opening} No action is offered: {_format_contingencies(study_network, islanding_headers)} "
            "islands more load than the study allows.",
            False,
        )
    controls = [
        control
        for control in list_network_controls(study_network, resolved.solved)
        if control.kind in selection.kinds and control.name not in selection.excluded_names
    ]
    actions = [
        _describe_action(study_network, resolved, controls, action)
        for action in search.iter_actions(controls)
    ]
    if actions:
        return build_report(
            f"{opening} Each action below makes it secure for every contingency.", False, actions
        )
    return build_report(f"{opening} No action that makes it secure was found with these controls.", False)


def list_effect_rows(
    study_network: StudyNetwork, report: NetworkActionReport, action: NetworkAction | None
) -> list[tuple[list[str], bool]]:
    """Return, failures first, each severity's texts and whether it is secure before `action`.

    The texts are the contingency, the quantity, its limit, and its value before and, if given, after.
    """
    rows = []
    for header, requirement in report.requirements.items():
        index_name = requirement.index_name
        format_value = partial(format_result, requirement, study_network.get_decimals(header))
        relation = "≤" if index_name == "loading" else "≥"
        texts = [
            study_network.severities[header][0].name,
            _QUANTITY_LABELS[index_name],
            f"{relation} {requirement.bound:g} {_QUANTITY_UNITS[index_name]}",
            format_value(report.results[header]),
        ]
        if action:
            texts.append(format_value(action.results[header]))
        rows.append((texts, requirement.is_met_by(report.results[header])))
    return sorted(rows, key=lambda row: row[1])


def save_action_case(action: NetworkAction, path: str | PathLike[str]) -> None:
    """Write the state after `action` to `path` as a MATPOWER case; raise InputError if that fails."""
    solved = action.resolved.solved
    comments = [
        f"{solved.case.name} after a remedial action, written by sevgui.",
        *(f"{name}: {before} to {after}" for name, before, after in action.change_rows),
    ]
    text = format_matpower_case(solved, Path(path).stem, comments)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def _format_contingencies(study_network: StudyNetwork, headers: Collection[str]) -> str:
    return format_list(dict.fromkeys(study_network.severities[header][0].name for header in headers), 4)


def format_result(requirement: SeverityRequirement, decimals: int, result: SimulatedSeverity) -> str:
    if not result.applies:
        return "does not apply"
    value = requirement.get_compared_value(result)
    text = "collapse" if isnan(value) else f"{value:,.{decimals}f} {_QUANTITY_UNITS[requirement.index_name]}"
    return f"{text}, {result.islanded_load:,.4g} MW islanded" if result.islanded_load else text


def _describe_action(
    study_network: StudyNetwork, before: ResolvedState, controls: list[NetworkControl], action: VerifiedAction
) -> NetworkAction:
    names = {(control.kind, control.index): control.name for control in controls}
    decimals = study_network.get_decimals("[MW]")
    change_rows = [
        (
            names[change.kind, change.index],
            _format_setting(change.kind, change.before, decimals),
            _format_setting(change.kind, change.after, decimals),
        )
        for change in action.changes
    ]
    parts = []
    for kind, label in CONTROL_LABELS.items():
        if changes := [change for change in action.changes if change.kind is kind]:
            parts.append(f"{label}: {_format_total(kind, changes, decimals)}")
    resolved = resolve_state(study_network, before.name, action.solved)
    return NetworkAction("; ".join(parts), change_rows, resolved, action.results)


def _format_setting(kind: SettingKind, value: float, power_decimals: int) -> str:
    if kind is SettingKind.BRANCH_STATUS:
        return "in" if value else "out"
    decimals = 3 if kind is SettingKind.SET_POINT else power_decimals
    return f"{value:,.{decimals}f} {_SETTING_UNITS[kind]}"


def _format_total(kind: SettingKind, changes: list[SettingChange], power_decimals: int) -> str:
    """Return the size of `changes`: the MW moved or shed, or else their number."""
    reduction = sum(max(change.before - change.after, 0) for change in changes)
    if kind in (SettingKind.UNIT_OUTPUT, SettingKind.LOAD):
        return f"{reduction:,.{power_decimals}f} MW"
    return "1 change" if len(changes) == 1 else f"{len(changes):,} changes"
