"""Tests of load margins, PV curves and outage ranking, against closed-form solutions."""

import numpy as np
import pytest
from support.matpower_cases import compute_nose_power, make_branch, make_bus, make_network, make_unit

from sevgui.errors import InputError
from sevgui.grid import load_margin
from sevgui.grid.contingency import Contingency, PowerChange
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.operating_state import apply_contingency
from sevgui.grid.power_flow import PowerFlowSolver
from sevgui.grid.pv_curves import compute_pv_curves
from sevgui.grid.simulation.outage_ranking import list_single_outages, rank_outages, select_worst_outages

SLACK_BUS = make_bus(1, bus_type=3)


def approx_megawatts(megawatts):
    return pytest.approx(megawatts, abs=0.05)


@pytest.mark.parametrize("q_over_p", [0, 0.4, 1.5, -0.3])
def test_two_bus_nose_matches_its_closed_form(tmp_path, q_over_p):
    network = make_network(
        tmp_path, [SLACK_BUS, make_bus(2, 100, 100 * q_over_p)], [make_unit(1)], [make_branch(1, 2, 0.1)]
    )
    assert network.load_margin() == approx_megawatts(compute_nose_power(0.1, q_over_p) - 100)


@pytest.mark.parametrize(
    "q_max, max_load",
    [
        (200, 1000 * (0.25 + 0.2) ** 0.5),  # the voltage falls from the set-point to a nose
        (700, 1000 * (1 - 0.3**2) ** 0.5),  # the Q limit ends it, though flows converge up to 975 MW
    ],
)
def test_condenser_respects_its_reactive_limit(tmp_path, q_max, max_load):
    units = [
        make_unit(1),
        make_unit(2, q_max=q_max / 2),
        make_unit(2, q_max=q_max / 2),
        make_unit(2, status=0),
    ]
    network = make_network(
        tmp_path, [SLACK_BUS, make_bus(2, 100, bus_type=2)], units, [make_branch(1, 2, 0.1)]
    )
    assert network.load_margin() == approx_megawatts(max_load - 100)


def test_plant_at_q_min_returns_to_voltage_control(tmp_path):
    units = [make_unit(1), make_unit(2, q_max=700, q_min=100)]
    network = make_network(
        tmp_path, [SLACK_BUS, make_bus(2, 100, bus_type=2)], units, [make_branch(1, 2, 0.1)]
    )
    assert abs(network.voltage[1]) > 1.05
    assert network.load_margin() == approx_megawatts(1000 * (1 - 0.3**2) ** 0.5 - 100)


def test_slack_has_no_reactive_limit(tmp_path):
    network = make_network(
        tmp_path, [SLACK_BUS, make_bus(2, 100)], [make_unit(1, q_max=1, q_min=0)], [make_branch(1, 2, 0.1)]
    )
    assert network.load_margin() == approx_megawatts(400)


def test_no_solution_after_the_outage_is_a_negative_margin(tmp_path):
    lines = [make_branch(1, 2, 0.1), make_branch(2, 1, 0.25)]
    network = make_network(tmp_path, [SLACK_BUS, make_bus(2, 300)], [make_unit(1)], lines)
    base_margin = network.load_margin()
    assert (
        network.load_margin(["1-2 circuit 1"]) == approx_megawatts(compute_nose_power(0.25) - 300)
        and compute_nose_power(0.25) < 300
    )
    assert network.load_margin(["1-2 circuit 2"]) == approx_megawatts(compute_nose_power(0.1) - 300)
    assert np.isnan(network.load_margin(["1-2#1", "1-2#2"]))
    assert network.load_margin() == base_margin


@pytest.mark.parametrize("shift", [0, 30, 150])
def test_tap_ratio_and_phase_shift_are_modelled(tmp_path, shift):
    transformer = make_branch(1, 2, 0.1, ratio=0.95, shift=shift)
    network = make_network(tmp_path, [SLACK_BUS, make_bus(2, 100)], [make_unit(1)], [transformer])
    assert network.load_margin() == approx_megawatts(compute_nose_power(0.1) / 0.95**2 - 100)
    assert np.angle(network.voltage[1], deg=True) == pytest.approx(-shift - 5.2, abs=0.1)


def test_capacitor_raises_margin_until_its_outage(tmp_path):
    network = make_network(
        tmp_path, [SLACK_BUS, make_bus(2, 100, shunt_mvar=200)], [make_unit(1)], [make_branch(1, 2, 0.1)]
    )
    assert network.load_margin() == approx_megawatts(compute_nose_power(0.1) / 0.8 - 100)
    assert network.load_margin("capacitor bus 2") == approx_megawatts(400)


@pytest.fixture
def two_feeder_network(tmp_path):
    buses = [SLACK_BUS, make_bus(20, 100, area=2), make_bus(305, 50, area=3)]
    return make_network(tmp_path, buses, [make_unit(1)], [make_branch(1, 20, 0.1), make_branch(1, 305, 0.5)])


def test_only_the_region_load_is_scaled(two_feeder_network):
    assert two_feeder_network.load_margin() == approx_megawatts(150)
    assert (
        two_feeder_network.load_margin(region=[20])
        == two_feeder_network.load_margin(region="area 2")
        == approx_megawatts(400)
    )
    with pytest.raises(InputError, match="no load to grow"):
        two_feeder_network.load_margin(region="1")


@pytest.mark.parametrize("outage, margin, load_lost", [("1-20", 50, 100), ("1-305", 400, 50)])
def test_islanded_load_is_not_lost_margin(two_feeder_network, outage, margin, load_lost):
    outcome = two_feeder_network.compute_outcome(two_feeder_network.parse_contingency(outage), None)
    assert outcome.margin == approx_megawatts(margin)
    assert outcome.islanded_load == load_lost


def test_bus_trip_loses_its_load_and_branches(two_feeder_network):
    outcome = two_feeder_network.compute_outcome(Contingency("BUS305", buses=(2,)), None)
    assert outcome.margin == approx_megawatts(400)
    assert outcome.islanded_load == 50


@pytest.mark.parametrize(
    "change, p, q",
    [
        (PowerChange("load", 1, scale=1.5), 150, 60),
        (PowerChange("load", 1, offset=-50), 50, 20),
        (PowerChange("load", 1, scale=0, offset=200), 200, 80),
        (PowerChange("active_load", 1, offset=60), 160, 40),
        (PowerChange("reactive_load", 1, scale=0, offset=-10), 100, -10),
    ],
)
def test_load_change_moves_the_margin(tmp_path, change, p, q):
    buses = [SLACK_BUS, make_bus(2, 100, 40)]
    network = make_network(tmp_path, buses, [make_unit(1)], [make_branch(1, 2, 0.1)])
    margin = network.load_margin([Contingency("CHANGE", changes=(change,))])
    assert margin == approx_megawatts(compute_nose_power(0.1, q / p) - p)


@pytest.mark.parametrize("change", [PowerChange("generation", 1, 0.5), PowerChange("unit_output", 1, 1, -25)])
def test_generation_change_is_made_up_by_the_other_units(tmp_path, change):
    units = [make_unit(1, 50), make_unit(2, 50, q_max=0, q_min=0)]
    network = make_network(tmp_path, [SLACK_BUS, make_bus(2, 100)], units, [make_branch(1, 2, 0.1)])
    # The line then carries three quarters of the load.
    assert network.load_margin(Contingency("RUNBACK", changes=(change,))) == approx_megawatts(
        500 / 0.75 - 100
    )


def test_labelled_event_combines_with_names_and_closes_a_branch(tmp_path):
    lines = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.25, status=0)]
    network = make_network(tmp_path, [SLACK_BUS, make_bus(2, 100)], [make_unit(1)], lines)
    closing = Contingency("CLOSE", closed_elements=(1,))
    assert network.load_margin(closing) == approx_megawatts(compute_nose_power(1 / 14) - 100)
    assert network.load_margin([closing, "1-2#1"]) == approx_megawatts(compute_nose_power(0.25) - 100)


@pytest.mark.parametrize("outage, max_load", [("1-2#1", 100 * (1 - 0.4**2) ** 0.5 / 0.3), ("G2", 2000 / 3)])
def test_outage_is_reached_from_the_solved_state_without_a_cold_start(
    tmp_path, monkeypatch, outage, max_load
):
    buses = [SLACK_BUS, make_bus(2, 750, bus_type=2)]
    lines = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.3)]
    network = make_network(tmp_path, buses, [make_unit(1), make_unit(2, q_max=200)], lines)
    monkeypatch.setattr(load_margin, "find_initial_solution", lambda *_: None)
    assert network.load_margin(outage) == approx_megawatts(max_load - 750)


def test_steep_voltage_rise_is_reached_in_steps(tmp_path):
    buses = [SLACK_BUS, make_bus(2, 10, shunt_mvar=-200), make_bus(3, shunt_mvar=200)]
    network = make_network(tmp_path, buses, [make_unit(1)], [make_branch(1, 2, 0.1), make_branch(2, 3, 1e-4)])
    state = apply_contingency(network.case, network.state, network.parse_contingency("reactor bus 2"))
    assert PowerFlowSolver(network.case, state, None).solve_from(0.0, network.solution) is None
    solution = load_margin.solve_post_contingency(network.solved, PowerFlowSolver(network.case, state, None))
    assert abs(solution.voltage[1]) == pytest.approx(1 / 0.8, abs=1e-3)


def test_collapse_is_ranked_first_but_not_selected(tmp_path):
    lines = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.2)]
    ranked = rank_outages(make_network(tmp_path, [SLACK_BUS, make_bus(2, 100)], [make_unit(1)], lines))
    assert [result.contingency.name for result in ranked][:2] == ["unit G1", "line 1-2 circuit 1"]
    assert np.isnan(ranked[0].severity)
    assert select_worst_outages(ranked, 1) == [ranked[1]]


def test_unit_is_offered_instead_of_its_step_up_transformer():
    network = read_network(get_example_case_path())
    names = {outage.name for outage in list_single_outages(network, network.names.parse_buses("9, 11"))}
    assert "unit G15" in names
    assert "transformer 9-15" not in names
    assert "transformer 11-14" in names  # it carries two units


def test_replacement_slack_keeps_its_reactive_limits(tmp_path):
    buses, units = (
        [SLACK_BUS, make_bus(2, 100), make_bus(3, bus_type=2)],
        [make_unit(1, 50), make_unit(3, 50, q_max=100)],
    )
    network = make_network(tmp_path, buses, units, [make_branch(1, 2, 0.1), make_branch(3, 2, 0.1)])
    # The plant supplies the line's reactive losses, sin²δ/X, while the load takes sinδ·cosδ/X.
    expected_margin = approx_megawatts(1000 * (0.1 * 0.9) ** 0.5 - 100)
    assert network.load_margin("G1") == expected_margin
    assert network.load_margin("1-2") == expected_margin
    outcome = network.compute_outcome(network.names.parse_contingency("1-2"), None)
    assert outcome.has_new_slack and outcome.islanded_generation == approx_megawatts(50)
    assert np.isnan(network.load_margin("G1+G3"))


def test_unsolvable_case_reports_its_maximum_load(tmp_path):
    with pytest.raises(InputError, match=r"small.m has no power flow solution.*up to 62\.[45] % of its load"):
        make_network(tmp_path, [SLACK_BUS, make_bus(2, 800)], [make_unit(1)], [make_branch(1, 2, 0.1)])


def test_load_at_the_slack_has_no_margin(tmp_path):
    network = make_network(
        tmp_path, [make_bus(1, 50, bus_type=3), make_bus(2, 100)], [make_unit(1)], [make_branch(1, 2, 0.1)]
    )
    with pytest.raises(InputError, match="all at the slack bus"):
        network.load_margin(region="1")
    assert network.load_margin("1-2") == network.load_margin()


def test_pv_curves_follow_the_upper_branch_to_the_nose(tmp_path):
    network = make_network(
        tmp_path,
        [SLACK_BUS, make_bus(2, 300)],
        [make_unit(1)],
        [make_branch(1, 2, 0.1), make_branch(1, 2, 0.25)],
    )
    curves = compute_pv_curves(network, network.names.parse_contingency("1-2#1"), None)
    assert curves.buses[0] == 1
    for curve, x in ((curves.before, 1 / 14), (curves.after, 0.25)):
        assert len(curve.load) > 20 and curve.load[-1] == approx_megawatts(compute_nose_power(x))
        expected_voltage = np.sqrt(0.5 + np.sqrt((0.25 - (curve.load / 100 * x) ** 2).clip(0)))
        assert curve.voltage[:, 1] == pytest.approx(expected_voltage, abs=2e-3)


def test_ranking_is_worst_first_and_selection_skips_duplicates():
    network = read_network(get_example_case_path())
    ranked = rank_outages(network)
    severities = [result.severity for result in ranked]
    assert len(ranked) == len(list_single_outages(network)) and severities == sorted(severities, reverse=True)
    assert severities[0] == network.load_margin() - network.load_margin(ranked[0].contingency.name)
    names = [result.contingency.name for result in select_worst_outages(ranked, 99)]
    assert sum(name.startswith("line 4-5") for name in names) == 1
    nearby_results = rank_outages(network, monitored_buses=network.names.parse_buses("15"))
    assert {result.contingency.name for result in nearby_results} == {"unit G15"}
