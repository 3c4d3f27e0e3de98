"""Tests of simulations with several severity indices, of interfaces, and of screening."""

from dataclasses import replace

import numpy as np
import pytest
from support.matpower_cases import compute_load_voltage, make_branch, make_bus, make_network, make_unit

from sevgui.data.roles import Role
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.security import severity_indices
from sevgui.grid.security.causes import Cause
from sevgui.grid.security.severity_indices import SeverityQuery, evaluate_severities
from sevgui.grid.simulation import screening
from sevgui.grid.simulation.checkpoint import Checkpoint
from sevgui.grid.simulation.estimates import estimate_run
from sevgui.grid.simulation.screening import screen_contingencies
from sevgui.grid.simulation.settings import INDEX_NAMES, SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.states.settings import SamplingSettings
from sevgui.progress import Cancelled
from sevgui.workflows.simulation.simulated_table import simulate_states

REQUEST = SimulationRequest(
    contingencies=(Contingency("FIRST", (0,)), "1-3"),
    indices=INDEX_NAMES,
    source="1",
    region="2",
    monitored="2",
    record="1-4",
    interfaces=("In=1-2", "Out=2-1#2"),
    may_be_out=("1-2#1",),
    sampling=SamplingSettings(states=16, voltage_spread=0),
)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """Bus 2 has twin circuits. Bus 3 has one, overloaded. Bus 4 has a strong and a weak one, unrated."""
    buses = [make_bus(1, bus_type=3), make_bus(2, 100, area=2), make_bus(3, 60), make_bus(4, 200)]
    branches = [
        *[make_branch(1, 2, 0.2, rating=120, emergency_rating=150)] * 2,
        make_branch(1, 3, 0.1, rating=30),
        make_branch(1, 4, 0.1),
        make_branch(1, 4, 0.2),
    ]
    return make_network(tmp_path_factory.mktemp("case"), buses, [make_unit(1)], branches)


@pytest.fixture(scope="module")
def result(network):
    return simulate_states(Simulator(network, REQUEST), worker_count=0)


def test_every_index_matches_its_closed_form(result):
    is_applicable = result.table["FIRST"] == "in"
    table = result.table[is_applicable]
    load = table["Load bus 2 [MW]"]
    voltage = compute_load_voltage(load, 0.2)
    assert 0 < len(table) < 16
    for header, expected, tolerance, element in (
        ("Severity: FIRST [MW]", 250, 0.06, "bus 2"),
        ("Loading: FIRST [%]", 100 * load / voltage / 150, 0.02, "line 1-2 circuit 2"),
        ("Voltage: FIRST [pu]", voltage, 1e-4, "bus 2"),
        ("Transfer limit: FIRST [MW]", 150 * 0.91**0.5 - load, 0.06, "line 1-2 circuit 2 (loading)"),
    ):
        limiting_header = f"Limiting element: {header.rpartition(' ')[0]}"
        np.testing.assert_allclose(table[header], expected, atol=tolerance, rtol=0)
        assert (table[limiting_header] == element).all()
        assert result.table.loc[~is_applicable, [header, limiting_header]].isna().all(axis=None)
        assert result.roles[header].role is Role.SEVERITY
        assert result.roles[header].low_is_severe == header.startswith(("Voltage", "Transfer"))
        assert result.roles[limiting_header].role is Role.IGNORED


def test_load_lost_is_written_only_where_load_is_islanded(result):
    assert list(result.table.filter(like="Load lost")) == ["Load lost: line 1-3 [MW]"]
    assert list(result.table["Load lost: line 1-3 [MW]"]) == list(result.table["Load bus 3 [MW]"])
    assert result.roles["Load lost: line 1-3 [MW]"].role is Role.IGNORED


def test_interfaces_and_interchanges_are_attributes(result):
    table = result.table
    load = table["Load bus 2 [MW]"]
    for header, expected in (
        ("Interface In [MW]", load),
        ("Interface Out [MW]", -table["P line 1-2 circuit 2 [MW]"]),
        ("Interchange area 1 [MW]", load),
        ("Interchange area 2 [MW]", -load),
    ):
        np.testing.assert_allclose(table[header], expected, atol=0.02)
        assert result.roles[header].role is Role.ATTRIBUTE


def test_pre_contingency_violations_are_counted(network, result):
    assert (result.table["Pre-contingency violations"] == 0).all()
    request = replace(REQUEST, monitored="", indices=("loading",))
    whole_result = simulate_states(Simulator(network, request), worker_count=0)
    assert (whole_result.table["Pre-contingency violations"] == 1).all()
    assert "Before any contingency: an overload in 16 states." in whole_result.run_notes
    assert "Pre-contingency margin [MW]" not in whole_result.table


def test_resumed_run_on_workers_gives_the_same_table(network, result, tmp_path):
    def cancel_after_first_states(fraction, message):
        if fraction > 0.1:
            raise Cancelled

    simulator = Simulator(network, REQUEST)
    checkpoint = Checkpoint(simulator, tmp_path, "run")
    with pytest.raises(Cancelled):
        simulate_states(simulator, checkpoint, cancel_after_first_states, worker_count=0)
    assert 0 < checkpoint.saved_count < 16
    for changes in ({"indices": ("loading",)}, {"monitored": "2, 4"}, {"interfaces": ("In=2-1", "Out=1-3")}):
        assert Checkpoint(Simulator(network, replace(REQUEST, **changes)), tmp_path, "run").saved_count == 0
    assert simulate_states(simulator, checkpoint, worker_count=2).table.equals(result.table)


def test_chosen_triples_reproduce_the_table(network, result):
    simulator = Simulator(network, REQUEST)
    in_row, out_row = (int((result.table["FIRST"] == status).argmax()) for status in ("in", "out"))
    evaluators = [simulator.rebuild_state(row)[1] for row in (in_row, out_row)]
    first, radial = simulator.contingencies
    queries = [(0, first, "loading"), (1, radial, "transfer"), (1, first, "voltage"), (0, first, "margin")]
    loading, transfer, missing, margin = evaluate_severities(evaluators, map(SeverityQuery._make, queries))
    assert loading.value == pytest.approx(result.table["Loading: FIRST [%]"][in_row], abs=0.01)
    assert margin.value == pytest.approx(result.table["Severity: FIRST [MW]"][in_row], abs=0.01)
    assert transfer.value == pytest.approx(result.table["Transfer limit: line 1-3 [MW]"][out_row], abs=0.01)
    assert missing.cause is Cause.NONE


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"indices": ("stability",)}, "not a severity index"),
        ({"indices": ()}, "No severity index"),
        ({"source": ""}, "needs a source"),
        ({"monitored": "4"}, "has a rating"),
        ({"interfaces": ("1-2",)}, "needs a name"),
        ({"interfaces": ("A=G1",)}, "not a branch"),
        ({"interfaces": ("A=2-3",)}, '"2-3" is not an element'),
        ({"interfaces": ("A=1-3, 3-1",)}, "twice"),
        ({"interfaces": ("A=1-3", "A=1-2")}, 'named "A"'),
        ({"contingencies": (Contingency("A", (0,)), Contingency("A", (1,)))}, 'named "A"'),
    ],
)
def test_invalid_request_is_rejected(network, changes, message):
    with pytest.raises(InputError, match=message):
        Simulator(network, replace(REQUEST, **changes))


def test_estimate_grows_with_the_run(network):
    small, large = (
        estimate_run(Simulator(network, replace(REQUEST, sampling=SamplingSettings(states=state_count))), 1)
        for state_count in (2, 10**6)
    )
    assert large.seconds > 100 * small.seconds
    assert large.memory_bytes - small.memory_bytes > 10**6 * 8 * Simulator(network, REQUEST).row_width


@pytest.mark.parametrize("max_fully_solved", [300, 0])
@pytest.mark.parametrize(
    "index_name, expected_name",
    [("loading", "line 1-2 circuit 1"), ("voltage", "line 1-4 circuit 1"), ("margin", "line 1-4 circuit 1")],
)
def test_screening_blames_only_what_a_contingency_causes(
    network, monkeypatch, max_fully_solved, index_name, expected_name
):
    monkeypatch.setattr(screening, "MAX_FULLY_SOLVED", max_fully_solved)
    screened = screen_contingencies(network, SimulationRequest(contingencies=(), indices=(index_name,)), 1)
    assert [contingency.name for contingency in screened.selected] == [expected_name]
    assert screened.table.loc[expected_name, f"{index_name}_state"] == "heavy"
    assert [contingency.name for contingency in screened.ranked] == list(screened.table.index)


def test_screening_reports_what_it_leaves_out(network):
    request = SimulationRequest(contingencies=(), indices=("loading", "voltage"))
    screened = screen_contingencies(network, request, 2)
    assert {contingency.name for contingency in screened.selected} == {
        "line 1-2 circuit 1",
        "line 1-4 circuit 1",
    }
    twin_loading = 100 * 105 / compute_load_voltage(105, 0.2) / 150
    report = " ".join(screened.notes)
    assert f"highest loading left out is {twin_loading:.1f} % at line 1-2 circuit 1" in report
    assert "collapse in a screened state: unit G1" in report
    assert "Load is islanded by 2" in report


def test_screening_for_the_transfer_limit_ignores_the_intact_limit(network):
    screened = screen_contingencies(network, replace(REQUEST, contingencies=(), indices=("transfer",)), 3)
    assert [contingency.name for contingency in screened.selected] == ["line 1-2 circuit 1"]


def test_screening_is_the_same_on_workers(network, monkeypatch):
    monkeypatch.setattr(screening, "MIN_PARALLEL_WORK", 0)
    request = SimulationRequest(contingencies=(), indices=("margin",))
    inline, pooled = (screen_contingencies(network, request, 2, worker_count=count) for count in (0, 1))
    assert pooled.table.equals(inline.table)


def test_positive_margin_without_a_solution_at_the_own_load_is_a_collapse(network, monkeypatch):
    simulator = Simulator(network, replace(REQUEST, indices=("margin",), may_be_out=()))
    query = SeverityQuery(0, network.parse_contingency("1-2#2"), "margin")
    assert np.isfinite(evaluate_severities([simulator.rebuild_state(0)[1]], [query])[0].value)
    monkeypatch.setattr(severity_indices, "solve_post_contingency", lambda solved, solver: None)
    assert np.isnan(evaluate_severities([simulator.rebuild_state(0)[1]], [query])[0].value)
