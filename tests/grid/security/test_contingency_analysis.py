"""Tests of post-contingency loadings, voltages and violations, against closed-form solutions."""

import numpy as np
import pytest
from support.matpower_cases import compute_load_voltage, make_branch, make_bus, make_network, make_unit

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency, PowerChange
from sevgui.grid.load_margin import solve_state
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.power_flow import PowerFlowSolver
from sevgui.grid.security import outage_flows
from sevgui.grid.security.linear_screening import estimate_loadings
from sevgui.grid.security.monitoring import SecurityCriteria
from sevgui.grid.simulation.base_case_analysis import analyse_base_case

SLACK_BUS = make_bus(1, bus_type=3)


@pytest.mark.parametrize(
    "branch_options, reference_mva",
    [
        ({"rating": 150}, 150),
        ({"rating": 150, "emergency_rating": 250}, 250),
        ({"rating": 150, "ratio": 1.0}, 150 / 1.05),  # a transformer goes by the MVA at its 1.05 pu end
    ],
)
def test_loading_and_voltage_match_the_closed_form(tmp_path, branch_options, reference_mva):
    branches = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.2, **branch_options)]
    network = make_network(tmp_path, [SLACK_BUS, make_bus(2, 200)], [make_unit(1, v=1.05)], branches)
    result = network.run_contingency_analysis(["1-2#1"]).iloc[0]
    voltage = compute_load_voltage(200, 0.2, 1.05)
    assert result.converged
    assert result.min_voltage == pytest.approx(voltage, abs=1e-5)
    assert result.min_voltage_bus == "2"
    assert result.max_loading == pytest.approx(100 * 200 / voltage / reference_mva, abs=0.01)
    assert result.max_loading_branch.endswith("1-2 circuit 2")


@pytest.fixture
def feeder_network(tmp_path):
    """Bus 2 has two circuits; bus 3 has one, which is overloaded; bus 4 collapses without its first."""
    buses = [SLACK_BUS, make_bus(2, 100), make_bus(3, 60, area=2), make_bus(4, 200)]
    branches = [
        make_branch(1, 2, 0.1, rating=90),
        make_branch(1, 2, 0.1, rating=90),
        make_branch(1, 3, 0.1, rating=40),
        make_branch(1, 4, 0.1),
        make_branch(1, 4, 0.5),
    ]
    return make_network(tmp_path, buses, [make_unit(1)], branches)


def test_collapse_and_islanded_load_are_results(feeder_network):
    results = feeder_network.run_contingency_analysis()
    assert list(results.index[~results.converged]) == ["line 1-4 circuit 1", "unit G1"]
    assert results.max_loading[~results.converged].isna().all()
    assert results.load_lost[results.load_lost > 0].to_dict() == {"line 1-3": 60, "unit G1": 360}


def test_only_the_monitored_subsystem_counts(feeder_network):
    assert feeder_network.run_contingency_analysis("1-2#1").max_loading_branch.item() == "line 1-3"
    result = feeder_network.run_contingency_analysis("1-2#1", monitored="2").iloc[0]
    assert result.max_loading_branch == "line 1-2 circuit 2"
    assert result.min_voltage_bus == "2"
    assert np.isnan(feeder_network.run_contingency_analysis("1-2#1", monitored="4").max_loading.item())


def test_contingency_lists_take_every_form(feeder_network):
    labelled = {"SHED": Contingency("SHED", changes=(PowerChange("load", 2, scale=0.5),))}
    assert feeder_network.run_contingency_analysis(labelled).max_loading["SHED"] == pytest.approx(75, abs=0.1)
    assert len(feeder_network.run_contingency_analysis("1-2#1, 1-3")) == 2
    assert len(feeder_network.run_contingency_analysis([["1-2#1", "1-3"]])) == 1
    assert feeder_network.run_contingency_analysis([]).empty


def test_pre_contingency_violation_is_listed_once_and_not_blamed(feeder_network):
    growth = Contingency("GROW", changes=(PowerChange("load", 2, scale=1.5),))
    violations = analyse_base_case(feeder_network, ["1-2#1", "1-3", "1-4#1", "1-4#2", growth]).violations
    assert violations[["contingency", "kind", "element", "is_pre_existing"]].values.tolist() == [
        ["", "loading", "line 1-3", True],
        ["line 1-2 circuit 1", "loading", "line 1-2 circuit 2", False],
        ["line 1-3", "load lost", "", False],
        ["line 1-4 circuit 1", "collapse", "", False],
        ["GROW", "loading", "line 1-3", True],
    ]


def test_voltage_criterion_sets_the_violations(feeder_network):
    analysis = analyse_base_case(feeder_network, "1-4#2", criteria=SecurityCriteria(None, 0.98))
    violation = analysis.violations.iloc[0]
    assert len(analysis.violations) == 1
    assert (violation.element, violation.limit) == ("bus 4", 0.98)
    assert violation.value == pytest.approx(compute_load_voltage(200, 0.1), abs=1e-5)
    assert violation.pre_contingency_value == pytest.approx(compute_load_voltage(200, 1 / 12), abs=1e-5)


@pytest.mark.parametrize("criteria", [{"max_loading": 0}, {"min_voltage": 90}, {"min_voltage": float("nan")}])
def test_invalid_criteria_are_rejected(criteria):
    with pytest.raises(InputError, match="must be"):
        SecurityCriteria(**criteria)


def test_batch_equals_separate_power_flows(monkeypatch):
    monkeypatch.setattr(outage_flows, "BATCH_SIZE", 7)
    network = read_network(get_example_case_path())
    contingencies = [*network.parse_contingencies(None), Contingency("BUS", buses=(8,))]
    for flow in outage_flows.iter_outage_flows(network.solved, contingencies):
        expected = solve_state(PowerFlowSolver(network.case, flow.state, None), network.voltage)
        assert (flow.voltage is None) == (expected is None)
        if expected:
            assert abs(flow.voltage) == pytest.approx(abs(expected.voltage), abs=1e-5)


def test_distribution_factors_estimate_only_meshed_branch_outages(feeder_network):
    contingencies = feeder_network.parse_contingencies("1-2#1, 1-4#2, 1-3, G1")
    estimates = estimate_loadings([feeder_network.solved], contingencies, feeder_network.build_monitor(""))
    assert estimates[0] == pytest.approx([100 / 0.9, 0, np.nan, np.nan], abs=0.5, nan_ok=True)
