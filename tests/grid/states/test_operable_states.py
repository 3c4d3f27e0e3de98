"""Tests of dispatch, regulation and prior outages in the states that are drawn."""

import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support.matpower_cases import make_branch, make_bus, make_network, make_unit
from support.psse_cases import format_load, format_transformer, make_raw_network

from sevgui.errors import InputError
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.power_flow import PowerFlowSolver
from sevgui.grid.states.dispatch import share_power
from sevgui.grid.states.prior_outages import choose_prior_outages, select_prior_outages
from sevgui.grid.states.sampler import StateSampler
from sevgui.grid.states.settings import SamplingSettings
from sevgui.grid.states.voltage_sensitivity import compute_voltage_sensitivities


@pytest.fixture(scope="module")
def example():
    return read_network(get_example_case_path())


def sample_states(network, state_count, **settings):
    sampler = StateSampler(network, SamplingSettings(**settings), None, ())
    return [sampler.sample_state(index) for index in range(state_count)]


def make_limited_network(directory):
    """Return 300 MW of load with three units of 40 to 130 MW, one of them the slack."""
    buses = [make_bus(1, bus_type=3), make_bus(2, 300, 30), make_bus(3, bus_type=2)]
    units = [[*make_unit(bus, p=100)[:8], 130, 40] for bus in (1, 3, 3)]
    return make_network(directory, buses, units, [make_branch(bus, 2, 0.05, r=0.02) for bus in (1, 3)])


def test_shared_power_has_the_total_and_keeps_the_limits():
    rng = np.random.default_rng(0)
    for _ in range(200):
        low = rng.uniform(0, 50, 5)
        high = low + rng.choice([0, 30, 1e9], 5)
        total = rng.uniform(low.sum(), min(high.sum(), 1000))
        values = share_power(total, rng.choice([0, 1, 80.0], 5), low, high)
        assert values.sum() == pytest.approx(total)
        assert (values >= low - 1e-9).all()
        assert (values <= high + 1e-9).all()
    assert share_power(100, np.array([1, 1, 2.0]), np.zeros(3), np.array([10, 99, 99.0])) == pytest.approx(
        [10, 30, 60]
    )


def test_units_are_within_their_limits_or_off_line(tmp_path):
    network = make_limited_network(tmp_path)
    running_counts = set()
    for sampled in sample_states(network, 60, lowest_load=20, highest_load=125):
        is_running = sampled.state.in_service[network.case.unit_slice]
        output = sampled.state.output
        assert (output[is_running] >= 40).all()
        assert (output <= 130 * is_running).all()
        assert sampled.solution.generation.real[[0, 2]] == pytest.approx(
            [output[0], output[1:].sum()], abs=0.01
        )
        running_counts.add(is_running.sum())
    assert running_counts == {1, 2, 3}


@pytest.mark.parametrize(
    "level, message", [(200, "exceeds the total Pmax.*390.00 MW of Pmax"), (5, "below the Pmin")]
)
def test_run_with_no_operable_state_says_why(tmp_path, level, message):
    sampler = StateSampler(
        make_limited_network(tmp_path), SamplingSettings(lowest_load=level, highest_load=level), None, ()
    )
    with pytest.raises(InputError, match=message):
        sampler.sample_state(7)


def test_run_beyond_the_nose_says_so(tmp_path):
    network = make_raw_network(tmp_path)
    with pytest.raises(InputError, match=r"no solution.*load levels \(now 600 to 700 %\)"):
        sample_states(network, 1, lowest_load=600, highest_load=700)


@pytest.mark.parametrize("level, expected_mvar", [(50, 0), (77.5, 60), (100, 120)])
def test_matpower_capacitors_switch_with_the_load(example, level, expected_mvar):
    (sampled,) = sample_states(example, 1, lowest_load=level, highest_load=level, load_spread=0)
    assert sampled.state.shunt_admittance[0].imag == pytest.approx(expected_mvar)


def test_switched_shunt_takes_a_step_that_holds_its_band(tmp_path):
    shunt = "2,1,0,1,1.01,0.99,0,100,'',0,20,10"
    network = make_raw_network(tmp_path, load=[format_load(2, "100,60,0,0,0,0")], switched_shunt=[shunt])
    states = sample_states(network, 20, lowest_load=40, highest_load=160)
    settings = {sampled.state.shunt_admittance[0].imag for sampled in states}
    assert len(settings) > 3
    assert settings <= set(range(0, 201, 10))
    assert [abs(sampled.solution.voltage[1]) for sampled in states] == pytest.approx([1] * 20, abs=0.0131)


@pytest.mark.parametrize("buses", [(1, 2), (2, 1)])
def test_tap_changer_holds_its_band_from_either_side(tmp_path, buses):
    transformer = format_transformer(*buses, control="1,2,1.2,0.8,1.01,0.99,41")
    network = make_raw_network(
        tmp_path, load=[format_load(2, "100,60,0,0,0,0")], branch=[], transformer=[transformer]
    )
    for sampled in sample_states(network, 10, lowest_load=40, highest_load=140):
        assert abs(sampled.solution.voltage[1]) == pytest.approx(1, abs=0.0131)
        assert abs(sampled.state.tap[0]) == pytest.approx(round(abs(sampled.state.tap[0]), 2))


def test_voltage_sensitivities_match_power_flows(example):
    buses = np.arange(example.case.bus_count)
    sensitivities = compute_voltage_sensitivities(example.solved, np.array([0]), np.array([15]), buses)
    admittance = example.state.shunt_admittance + np.array([1j, 0])
    tap = example.state.tap + 0.001 * (np.arange(len(example.state.tap)) == 15)
    for column, (change, step) in enumerate([({"shunt_admittance": admittance}, 1), ({"tap": tap}, 0.001)]):
        solver = PowerFlowSolver(example.case, replace(example.state, **change), None)
        expected = (abs(solver.solve_cold(0.0, example.voltage).voltage) - abs(example.voltage)) / step
        assert sensitivities[:, column] == pytest.approx(expected, abs=0.02 * abs(expected).max())


def test_default_prior_outages_each_get_enough_states(example):
    sampling = SamplingSettings()
    outages = select_prior_outages(example, range(18), sampling, None)
    rng = np.random.default_rng(0)
    choices = [choose_prior_outages(outages, sampling, index, rng) for index in range(1000)]
    first_counts = Counter(chosen[0] for chosen in choices if chosen)
    assert len(outages) == 12
    assert first_counts.total() == 400
    assert set(first_counts.values()) == {33, 34}
    assert min(Counter(outage for chosen in choices for outage in chosen).values()) >= 40


def test_too_many_prior_outages_are_noted(example):
    outages = [example.names.build_contingency([element]) for element in range(15)]
    assert "about 4 states" in StateSampler(example, SamplingSettings(states=100), None, outages).notes[0]


def test_state_depends_only_on_the_seed_and_its_index(example):
    outages = select_prior_outages(example, [4, 5], SamplingSettings(), None)
    sampler = StateSampler(example, SamplingSettings(), None, outages)
    states = [sampler.sample_state(index) for index in range(8)]
    other_sampler = pickle.loads(
        pickle.dumps(StateSampler(example, SamplingSettings(states=9), None, outages))
    )
    for index in reversed(range(8)):
        assert (other_sampler.sample_state(index).solution.voltage == states[index].solution.voltage).all()
