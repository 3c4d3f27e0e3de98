"""Adjoint gradients against finite differences of the AC power flow, and the MATPOWER writer."""

from dataclasses import replace

import numpy as np
import pytest

from sevgui.grid.control.constraints import list_severity_constraints
from sevgui.grid.control.controls import compute_control_effects, list_controls
from sevgui.grid.control.matpower_writer import format_matpower_case
from sevgui.grid.control.state_changes import SettingChange, SettingKind, apply_setting_changes
from sevgui.grid.network import Network, get_example_case_path, read_network
from sevgui.grid.security.monitoring import SecurityCriteria
from sevgui.grid.security.severity_indices import IndexSettings, StateEvaluator
from sevgui.grid.verification.study_network import solve_operating_state


@pytest.fixture(scope="module")
def network():
    return read_network(get_example_case_path())


@pytest.mark.parametrize("index_name", ["margin", "loading", "voltage", "transfer"])
@pytest.mark.parametrize(
    ("control_name", "step"),
    [("Load at bus 9", -10), ("Set-point of G12", 0.01), ("Mvar of capacitor bus 9", 10)],
)
def test_gradient_matches_a_finite_difference(network, index_name, control_name, step):
    settings = IndexSettings(
        network.parse_monitored(""),
        SecurityCriteria(),
        network.parse_region("area 2"),
        network.parse_source("area 1"),
    )
    contingency = network.parse_contingency("3-6")

    def compute_safe_quantity(solved):
        evaluator = StateEvaluator(solved, settings)
        value = next(evaluator.iter_results(index_name, [contingency])).value
        if index_name == "margin":
            return evaluator.intact_curve.margin - value
        return -value if index_name == "loading" else value

    controls = list_controls(network.solved, network.names, (), np.zeros(7, bool))
    (control,) = (control for control in controls if control.name == control_name)
    change = SettingChange(control.kind, control.index, control.value, control.value + step)
    changed = solve_operating_state(
        network.case, apply_setting_changes(network.case, network.state, [change])
    )
    before = compute_safe_quantity(network.solved)
    expected = compute_safe_quantity(changed) - before

    bound = abs(before) - 0.01 if index_name == "loading" else before + 0.001
    evaluator = StateEvaluator(network.solved, settings)
    constraint = list_severity_constraints(evaluator, contingency, index_name, bound)[0]
    (effect,) = compute_control_effects([control], constraint.gradient, network.solved)
    resolution = 0.5 if index_name in ("margin", "transfer") else 1e-4
    # A bus's load also sets its share of the sink's growth, which the gradient leaves out.
    tolerance = 0.3 if control.kind is SettingKind.LOAD else 0.15
    assert effect * step == pytest.approx(expected, rel=tolerance, abs=resolution)


def test_saved_case_keeps_the_flow_of_equipment_that_the_format_lacks(network, tmp_path):
    case = network.case
    fixed_load = np.zeros(15, complex)
    fixed_load[7] = -40 + 10j
    branches = replace(
        case.branches,
        from_shunt=case.branches.from_shunt + (0.002 - 0.03j),
        tap=case.branches.tap * np.exp(0.02j * case.branches.is_transformer),
    )
    buses = replace(
        case.buses,
        fixed_load=fixed_load,
        names=("NORTH", *case.buses.names[1:]),
        labels=("O'Hara\n%", *[""] * 14),
    )
    original = Network(replace(case, buses=buses, branches=branches))
    path = tmp_path / "2 né.m"
    path.write_text(format_matpower_case(original.solved, path.stem, ["two\nlines"]), encoding="utf-8")

    saved = read_network(path)
    assert saved.voltage == pytest.approx(original.voltage, abs=1e-6)
    assert saved.state.fixed_load == pytest.approx(fixed_load)
    assert saved.load_margin() == pytest.approx(original.load_margin(), abs=0.5)
    assert saved.case.buses.labels[0] == "O'Hara %"
