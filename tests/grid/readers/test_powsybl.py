"""Tests of the pypowsybl reader, against the voltages of pypowsybl's own power flow."""

import pytest

from sevgui.errors import InputError
from sevgui.grid.network import read_network
from sevgui.grid.readers.case_files import read_case

pypowsybl = pytest.importorskip("pypowsybl")


@pytest.mark.parametrize(
    "example_name, file_format, file_name, expected_notes",
    [
        ("ieee14", "XIIDM", "grid.xiidm", []),
        ("eurostag_tutorial_example1_network", "CGMES", "grid.zip", []),
        ("micro_grid_be_network", "XIIDM", "grid.xiidm", ["tap changer", "border"]),
        ("four_substations_node_breaker_network", "XIIDM", "grid.xiidm", ["2 HVDC links", "compensator"]),
        ("eurostag_tutorial_example1_with_tie_lines_and_areas", "XIIDM", "grid.xml", ["tap changer"]),
        ("metrix_tutorial_six_buses_network", "XIIDM", "grid.xiidm", ["phase shifter"]),
    ],
)
def test_voltages_match_pypowsybl_load_flow(tmp_path, example_name, file_format, file_name, expected_notes):
    source = getattr(pypowsybl.network, f"create_{example_name}")()
    units = source.get_generators(attributes=["bus_id", "regulated_bus_id"])
    for name in units.index[units.regulated_bus_id != units.bus_id]:
        voltage = source.get_buses().v_mag[units.bus_id[name]]
        source.update_generators(id=name, local_target_v=voltage)
        source.update_generators(id=name, regulated_element_id=name, regulation_value=voltage)
    source.create_minmax_reactive_limits(id=units.index, min_q=[-5e3] * len(units), max_q=[5e3] * len(units))
    if file_format == "CGMES":
        (tmp_path / file_name).write_bytes(source.save_to_binary_buffer(file_format).getvalue())
    else:
        source.save(tmp_path / file_name.replace(".xml", ".xiidm"), file_format)
        (tmp_path / file_name.replace(".xml", ".xiidm")).rename(tmp_path / file_name)
    network = read_network(tmp_path / file_name)

    reference_network = pypowsybl.network.load(tmp_path / file_name)
    pypowsybl.network.replace_3_windings_transformers_with_3_2_windings_transformers(reference_network)
    slack = {
        "slackBusSelectionMode": "NAME",
        "slackBusesIds": reference_network.get_buses().index[network.state.slack],
    }
    settings = pypowsybl.loadflow.Parameters(
        distributed_slack=False, read_slack_bus=False, provider_parameters=slack
    )
    pypowsybl.loadflow.run_ac(reference_network, settings)
    reference_network.per_unit = True
    voltage = reference_network.get_buses().v_mag.to_numpy()
    is_energised = network.state.is_energised[: len(voltage)]
    assert abs(network.voltage[: len(voltage)])[is_energised] == pytest.approx(
        voltage[is_energised], abs=1e-3
    )
    assert all(note in " ".join(network.case.simplifications) for note in expected_notes)
    assert network.load_margin() > 0
    for element, name in enumerate(network.names.elements):
        assert not network.state.in_service[element] or network.names.parse_contingency(name).elements == (
            element,
        )


def test_compensator_limits_are_in_mvar(tmp_path):
    pypowsybl.network.create_four_substations_node_breaker_network().save(tmp_path / "grid.xiidm", "XIIDM")
    network = read_network(tmp_path / "grid.xiidm")
    (element,) = network.names.parse_contingency("G S4VL1").elements
    assert network.case.units.q_max[element - network.case.unit_slice.start] == pytest.approx(0.05 * 400**2)


def test_ratings_limits_and_tap_controls_are_kept(tmp_path):
    pypowsybl.network.create_micro_grid_be_network().save(tmp_path / "grid.xiidm", "XIIDM")
    case = read_network(tmp_path / "grid.xiidm").case
    assert case.branches.normal_rating[0] == pytest.approx(
        3**0.5 * 225 * 1.443, rel=1e-3
    )  # 1,443 A at 225 kV
    assert case.branches.emergency_rating[0] > case.branches.normal_rating[0]
    assert case.units.p_max[case.units.labels.index("BE-G1")] == pytest.approx(200)
    assert case.tap_controls.step_counts.tolist() == [33]
    assert abs(case.tap_controls.steps - abs(case.branches.tap[case.tap_controls.device])).min() < 1e-12


def test_inverter_with_a_negative_power_factor_draws_reactive_power(tmp_path):
    source = pypowsybl.network.create_four_substations_node_breaker_network()
    source.save(tmp_path / "positive.xiidm", "XIIDM")
    source.update_lcc_converter_stations(id="LCC2", power_factor=-0.6)
    source.save(tmp_path / "negative.xiidm", "XIIDM")
    expected_load = read_case(tmp_path / "positive.xiidm").buses.fixed_load
    assert expected_load.imag.max() > 50
    assert read_case(tmp_path / "negative.xiidm").buses.fixed_load == pytest.approx(expected_load)


def test_reference_priority_names_the_slack(tmp_path):
    source = pypowsybl.network.create_micro_grid_be_network()
    source.remove_extensions("slackTerminal", source.get_extensions("slackTerminal").index.tolist())
    units = source.get_generators()
    source.create_extensions("referencePriorities", id=units.index[units.name == "BE-G1"][0], priority=1)
    source.save(tmp_path / "grid.xiidm", "XIIDM")
    case = read_case(tmp_path / "grid.xiidm")
    assert case.reference_buses.tolist() == [case.units.bus[case.units.labels.index("BE-G1")]]


def test_ucte_case_matches_pypowsybl_without_using_it(tmp_path):
    (tmp_path / "grid.uct").write_text(
        "##C 2007.05.01\n##N\n##ZFR\n"
        "FSOURC11              0 3 400.00     0.0     0.0  -100.0     0.0     0.0 -9000.0  9000.0 -9000.0\n"
        "FTOWN_11              0 0          100.0    20.0     0.0     0.0\n"
        "##L\nFSOURC11 FTOWN_11 B 0 9.0000 160.00 50.00000   2000\n"
    )
    network = read_network(tmp_path / "grid.uct")
    assert network.names.parse_contingency("FSOURC11-FTOWN_11 circuit B").name == "line FSOURC11-FTOWN_11"
    reference_network = pypowsybl.network.load(tmp_path / "grid.uct")
    pypowsybl.loadflow.run_ac(reference_network, pypowsybl.loadflow.Parameters(distributed_slack=False))
    buses = network.get_buses()
    assert (buses.voltage * buses.base_kv).tolist() == pytest.approx(
        reference_network.get_buses().v_mag.tolist(), abs=0.05
    )


@pytest.mark.parametrize("file_name", ["grid.zip", "grid.xiidm"])
def test_corrupt_file_error_names_the_file(tmp_path, file_name):
    (tmp_path / file_name).write_text("nothing of the kind")
    with pytest.raises(InputError, match=file_name):
        read_network(tmp_path / file_name)
