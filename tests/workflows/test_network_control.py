"""Edited states and remedial actions, checked by reading the saved case back as a network of its own."""

import numpy as np
import pytest
from support.control_studies import CONTINGENCIES, MARGIN, SEVERITY, SINK, find_intact_row, get_control_study

from sevgui.assessment.operating_state import get_state_from_row
from sevgui.assessment.ranker import compute_ranking
from sevgui.assessment.security.verdicts import Verdict
from sevgui.assessment.stale_margin import is_margin_stale, mark_changed
from sevgui.assessment.what_if import compute_what_if_curve
from sevgui.errors import InputError
from sevgui.grid.control.column_edits import NoSolutionError
from sevgui.grid.control.matpower_writer import format_matpower_case
from sevgui.grid.control.state_changes import SettingKind
from sevgui.grid.network import Network, read_network
from sevgui.study.state_origin import StateOrigin
from sevgui.workflows.network.network_actions import (
    ControlSelection,
    find_network_actions,
    list_network_controls,
    save_action_case,
)
from sevgui.workflows.network.state_editing import resolve_panel_state, simulate_what_if_curve


def load_intact_row(study, load_quantile=0.5):
    row_index = find_intact_row(study, load_quantile)
    values = get_state_from_row(study, study.table, row_index)
    return resolve_panel_state(
        study, values, StateOrigin(values=values, row=dict(study.table.iloc[row_index]))
    )


def edit_state(study, origin, changes):
    return resolve_panel_state(study, mark_changed({**origin.values, **changes}), origin)


def read_back(solved, tmp_path):
    (tmp_path / "state.m").write_text(format_matpower_case(solved, "state"))
    return read_network(tmp_path / "state.m")


def get_worst_margin(study, origin):
    row = study.table.iloc[find_intact_row(study)]
    return origin.values[MARGIN] - max(row[name] for name in study.network.severities)


@pytest.fixture(scope="module")
def study():
    return get_control_study()


@pytest.fixture(scope="module")
def origin(study):
    return load_intact_row(study)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Load bus 8 [MW]", 250.0),
        ("Regional load [MW]", 1000.0),
        ("P G14 [MW]", 450.0),
        ("V bus 12 [pu]", 1.0),
        ("Line 5-6", "out"),
    ],
)
def test_flows_and_margin_follow_an_edit(study, origin, tmp_path, name, value):
    edited = edit_state(study, origin, {name: value})
    assert edited.values[name] == value
    assert edited.values["V bus 7 [pu]"] != origin.values["V bus 7 [pu]"]
    assert not is_margin_stale(edited.values, MARGIN)
    expected = read_back(edited.resolved.solved, tmp_path).load_margin(region=SINK)
    assert edited.values[MARGIN] == pytest.approx(expected, abs=0.5)
    assert abs(edited.values[MARGIN] - origin.values[MARGIN]) > 1


def test_switching_a_unit_back_in_restores_the_state(study, origin):
    without_unit = resolve_panel_state(study, origin.values, origin, switching={"Unit G14-1": "out"})
    assert without_unit.values["P G14 [MW]"] < origin.values["P G14 [MW]"]
    restored = resolve_panel_state(study, without_unit.values, without_unit, switching={"Unit G14-1": "in"})
    assert restored.values == pytest.approx(origin.values, abs=0.2)


def test_an_outage_that_no_state_had_is_never_secure(study, origin):
    switched = resolve_panel_state(study, origin.values, origin, switching={"Capacitor bus 9": "out"})
    for entry in compute_ranking(study, switched.values).entries:
        assert entry.security_result.verdict is not Verdict.SECURE
        assert "capacitor bus 9" in entry.security_result.reason
    with pytest.raises(InputError, match="capacitor bus 9"):
        resolve_panel_state(study, switched.values, None)


@pytest.mark.parametrize(
    ("changes", "error_type", "message"),
    [
        ({"Regional load [MW]": 5000.0}, NoSolutionError, "no solution"),
        ({"V bus 7 [pu]": 0.9}, InputError, 'held: "V bus 7'),
        ({"P G14 [MW]": 900.0}, InputError, "0 to 460 MW"),
        ({"Regional load [MW]": -1.0}, InputError, "above 0 MW"),
    ],
)
def test_an_edit_that_cannot_be_solved_says_why(study, origin, changes, error_type, message):
    with pytest.raises(error_type, match=message):
        edit_state(study, origin, changes)


def test_simulated_curve_matches_a_separate_network(study, origin, tmp_path):
    curve = compute_what_if_curve(study.models[SEVERITY], origin.values, "Load bus 8 [MW]")
    simulated = simulate_what_if_curve(study, curve, origin.values, origin)
    edited = edit_state(study, origin, {"Load bus 8 [MW]": float(simulated.values[0])})
    network = read_back(edited.resolved.solved, tmp_path)
    expected = network.load_margin(region=SINK) - network.load_margin("3-6", SINK)
    assert simulated.severities[0] == pytest.approx(expected, abs=0.5)


def test_a_result_attribute_is_simulated_along_the_sink_load(study, origin):
    curve = compute_what_if_curve(study.models[SEVERITY], origin.values, "V bus 7 [pu]")
    simulated = simulate_what_if_curve(study, curve, origin.values, origin)
    assert simulated.driver == "Regional load [MW]"
    assert (np.diff(simulated.values) < 0).all()


@pytest.mark.parametrize(("deficit", "sheds_load"), [(15, False), (300, True)])
def test_each_action_restores_the_margin_of_every_contingency(study, origin, tmp_path, deficit, sheds_load):
    required_margin = get_worst_margin(study, origin) + deficit
    report = find_network_actions(study.with_criteria(required_margin), origin.resolved)
    assert report.actions
    for action in report.actions:
        assert ("Load shedding" in action.title) == sheds_load
        save_action_case(action, tmp_path / "secured.m")
        network = read_network(tmp_path / "secured.m")
        assert abs(network.voltage) == pytest.approx(abs(action.resolved.solved.solution.voltage), abs=1e-5)
        margin = min(network.load_margin(contingency, SINK) for contingency in CONTINGENCIES)
        assert margin > required_margin - 0.5
        assert margin < required_margin + deficit
        assert (network.state.output <= network.case.units.p_max + 1e-6).all()
        assert abs(network.voltage).max() < 1.1001


def test_actions_remove_a_collapse(study, tmp_path):
    report = find_network_actions(study.with_criteria(-100), load_intact_row(study, 1).resolved)
    assert not report.is_secure
    assert report.actions
    for action in report.actions:
        results = read_back(action.resolved.solved, tmp_path).run_contingency_analysis(CONTINGENCIES)
        assert results["converged"].all()


def test_actions_remove_overloads_and_low_voltages(tmp_path):
    study = get_control_study(("loading", "voltage"), 60)
    study = study.with_criteria(limits={"Voltage: transformer 6-10 [pu]": 0.95})
    report = find_network_actions(study, load_intact_row(study, 1).resolved)
    assert not report.is_secure
    assert report.actions
    for action in report.actions:
        results = read_back(action.resolved.solved, tmp_path).run_contingency_analysis(CONTINGENCIES)
        assert results["max_loading"].max() <= 100
        assert results["min_voltage"]["transformer 6-10"] >= 0.95


def test_actions_raise_a_transfer_limit(tmp_path):
    study = get_control_study(("transfer",), 40).with_criteria(required_margin=50)
    report = find_network_actions(study, load_intact_row(study).resolved)
    assert report.actions
    for action in report.actions:
        network = read_back(action.resolved.solved, tmp_path)
        assert network.compute_transfer_limit("area 1", SINK, CONTINGENCIES).transfer > 49.5


def test_only_the_chosen_controls_move(study, origin):
    study = study.with_criteria(get_worst_margin(study, origin) + 10)
    selection = ControlSelection(frozenset({SettingKind.UNIT_OUTPUT}), frozenset({"Output of unit G14-1"}))
    (action,) = find_network_actions(study, origin.resolved, selection).actions
    names = {name for name, _, _ in action.change_rows}
    assert "Output of unit G14-2" in names
    assert "Output of unit G14-1" not in names
    assert all(name.startswith("Output of") for name in names)


def test_load_shedding_works_without_redispatch(study, origin):
    study = study.with_criteria(get_worst_margin(study, origin) + 30)
    (action,) = find_network_actions(
        study, origin.resolved, ControlSelection(frozenset({SettingKind.LOAD}))
    ).actions
    assert 0 < origin.values["System load [MW]"] - action.resolved.values["System load [MW]"] < 50


def test_nothing_is_offered_unless_it_makes_the_state_secure(study, origin):
    selection = ControlSelection(frozenset({SettingKind.SET_POINT, SettingKind.BRANCH_STATUS}))
    report = find_network_actions(study.with_criteria(2000), origin.resolved, selection)
    assert not report.actions
    assert "No action" in report.summary


def test_a_secure_state_needs_no_action(study, origin, monkeypatch):
    monkeypatch.setattr(Network, "is_small", False)  # so both steps run in a worker process
    intact = edit_state(study, origin, {"Regional load [MW]": 900.0})
    report = find_network_actions(study, intact.resolved)
    assert report.is_secure
    assert not report.actions


def test_a_contingency_is_not_avoided_by_opening_its_element(study, origin):
    names = {control.name for control in list_network_controls(study.network, origin.resolved.solved)}
    assert "Status of line 5-6" in names
    assert "Status of line 3-6" not in names
