"""Tests of PSS/E cases against closed forms, and of names by the file's IDs."""

import json
from math import asin, cos, degrees

import numpy as np
import pytest
from support.matpower_cases import compute_nose_power
from support.psse_cases import (
    format_bus,
    format_line,
    format_load,
    format_machine,
    format_raw,
    format_transformer,
    format_winding,
    make_raw_network,
    read_raw_text,
)

from sevgui.errors import InputError
from sevgui.grid.network import read_network

# The solution for 100 MW at unity power factor behind 0.1 pu.
ANGLE = asin(0.2) / 2
SOLVED_BUSES = [format_bus(1, 3), format_bus(2, voltage=cos(ANGLE), angle=-degrees(ANGLE))]


@pytest.mark.parametrize("version", [32, 33, 34])
def test_margin_matches_the_closed_form(tmp_path, version):
    branch = "1,2,'1',0,0.1,0" if version == 34 else format_line(1, 2)
    network = make_raw_network(tmp_path, version=version, branch=[branch])
    assert network.load_margin() == pytest.approx(400, abs=0.05)


def test_swing_unit_with_no_reactive_range_holds_its_voltage(tmp_path):
    network = make_raw_network(tmp_path, generator=[format_machine(1, q_limit=0)])
    assert network.load_margin() == pytest.approx(400, abs=0.05)


def test_current_and_admittance_loads_become_constant_power_at_the_stored_voltage(tmp_path):
    buses = [format_bus(1, 3), format_bus(2, voltage=0.9, angle=-5)]
    network = make_raw_network(tmp_path, bus=buses, load=[format_load(2, "10,1,20,2,100,-40")])
    assert network.state.load[1] == pytest.approx(10 + 1j + 0.9 * (20 + 2j) + 0.81 * (100 + 40j))
    assert "1 voltage-dependent load (bus 2)" in " ".join(network.notes)


def test_distributed_generation_does_not_grow_with_the_load(tmp_path):
    load = format_load(2, "100,0,0,0,0,0,1,1,0,30,0,1")
    network = make_raw_network(tmp_path, version=34, load=[load], branch=["1,2,'1',0,0.1,0"])
    assert network.total_load == 100
    assert network.load_margin() == pytest.approx(430, abs=0.05)
    assert "1 distributed generator (bus 2)" in " ".join(network.notes)


def test_switched_shunt_stays_between_its_steps_and_keeps_its_control(tmp_path):
    case = make_raw_network(tmp_path, switched_shunt=["2,1,0,1,1.05,0.95,0,100,'',22,1,-15,2,30"]).case
    assert case.shunts.admittance.tolist() == [22j]
    assert case.shunt_controls.steps.tolist() == [-15, 0, 30, 60]


def test_impedance_correction_table_is_applied(tmp_path):
    transformer = format_transformer(1, 2, table=1)
    network = make_raw_network(
        tmp_path, branch=[], transformer=[transformer], impedance_correction=["1,0.9,1,1.1,3"]
    )
    assert network.load_margin() == pytest.approx(compute_nose_power(0.2) - 100, abs=0.05)


def test_three_winding_transformer_trips_as_a_whole(tmp_path):
    windings = "\n".join([format_winding()] * 3)
    transformer = f"1,2,3,'T',1,1,1,0,0,2,'',1\n0,0.1,100,0,0.3,100,0,0.28,100,1,0\n{windings}"
    buses = [format_bus(1, 3), format_bus(2), format_bus(3)]
    network = make_raw_network(tmp_path, bus=buses, transformer=[transformer])
    assert network.load_margin() == pytest.approx(compute_nose_power(0.05) - 100, abs=0.1)
    assert network.load_margin("3-1-2 circuit T") == pytest.approx(400, abs=0.05)
    assert network.names.parse_contingency("3-1-2").name == "transformer 1-2-3"
    assert network.names.parse_contingency("1-2-3 winding at 3").elements == (3,)
    assert network.get_buses().index.tolist() == [1, 2, 3]


def test_line_commutated_converters_draw_reactive_power(tmp_path):
    link = "'DC',1,0,50,500\n1,1,30,5,0,0,230,1.8,1,1.5,0.5,0.01\n2,1,30,5,0,0,230,1.8,1,1.5,0.5,0.01"
    fixed_load = make_raw_network(tmp_path, two_terminal_dc=[link]).case.buses.fixed_load
    # With no commutation reactance, the power factor is the DC voltage over the no-load DC voltage.
    q = 50 * np.tan(np.arccos(500 / (3 * 2**0.5 / np.pi * 230 * 1.8)))
    assert fixed_load == pytest.approx([50 + 1j * q, -50 + 1j * q])


def test_wind_machine_limits_follow_its_power_factor(tmp_path):
    machines = [format_machine(1), format_machine(2, p=40, wind=",2,0.8")]
    case = make_raw_network(tmp_path, bus=[format_bus(1, 3), format_bus(2, 2)], generator=machines).case
    assert case.units.q_max[1] == pytest.approx(30)


def test_remote_control_holds_the_stored_terminal_voltage(tmp_path):
    buses = [format_bus(1, 3, voltage=1.04), format_bus(2, angle=-5)]
    network = make_raw_network(tmp_path, bus=buses, generator=[format_machine(1, regulated_bus=2)])
    assert network.get_buses().voltage[1] == pytest.approx(1.04)


def test_equipment_that_is_not_modelled_is_named(tmp_path):
    network = make_raw_network(tmp_path, induction_machine=["2,'1',1"], owner=["1,'US'"], zone=["1,'Z'"])
    assert network.notes == [
        "The file's INDUCTION MACHINE data (1 record) is left out, "
        "with any power that this equipment carries."
    ]


def test_circuits_and_machines_go_by_their_ids(tmp_path):
    lines = [format_line(1, 2, "2", 0.1), format_line(2, 1, "B", 0.25)]
    network = make_raw_network(
        tmp_path, branch=lines, generator=[format_machine(1, "W"), format_machine(1, "1")]
    )
    assert network.names.elements == ["line 1-2 circuit 2", "line 2-1 circuit B", "unit G1-W", "unit G1-1"]
    assert network.load_margin("1-2 circuit 2") == pytest.approx(100, abs=0.05)
    assert network.load_margin("1-2 ckt 'b'") == pytest.approx(400, abs=0.05)
    with pytest.raises(InputError, match="it has: line 1-2 circuit 2, line 2-1 circuit B"):
        network.load_margin("1-2 circuit 1")


def test_repeated_circuit_id_is_ambiguous(tmp_path):
    network = make_raw_network(tmp_path, transformer=[format_transformer(1, 2)])
    with pytest.raises(
        InputError, match=r"could be line 1-2 circuit 1\(1\) or transformer 1-2 circuit 1\(2\)"
    ):
        network.load_margin("1-2 circuit 1")
    assert network.names.parse_contingency("1-2 circuit 1(2)").elements == (1,)


@pytest.fixture(scope="module")
def named_network(tmp_path_factory):
    text = format_raw(
        bus=[format_bus(1, 3, 400), format_bus(2, area=7, zone=5), format_bus(3, kv=13.8, area=7)],
        branch=[format_line(1, 2), format_line(2, 3)],
        area=["1,0,0,10,'NORTH'", "7,0,0,10,'PG&E  SÜD '"],
        zone=["5,'COAST'"],
        owner=["5,'OWNER'"],
    )
    return read_raw_text(tmp_path_factory.mktemp("named"), text.replace("\n", "\r\n").encode("cp1252"))


@pytest.mark.parametrize(
    "selection, expected_buses",
    [
        ("area 7", [1, 2]),
        ("Area pg&e süd", [1, 2]),
        ("area north, zone COAST", [0, 1]),
        ("zone 5", [1]),
        ("13.8kV", [2]),
        ("100-400 kV", [0, 1]),
        ("> 230 kV", [0]),
        ("area PG&E SÜD & >= 230 kV", [1]),
    ],
)
def test_buses_are_selected_by_area_zone_and_kv(named_network, selection, expected_buses):
    assert np.flatnonzero(named_network.names.parse_buses(selection)).tolist() == expected_buses


@pytest.mark.parametrize(
    "selection, message",
    [
        ("area 2", r"Its areas are: 1 \(NORTH\) and 7"),
        ("500 kV", "Its base kV are: 400, 230 and 13.8"),
        ("area 1 & 230 kV", "No bus of small.raw meets all"),
        ("north", 'Did you mean "area north"'),
    ],
)
def test_selection_that_matches_nothing_lists_the_choices(named_network, selection, message):
    with pytest.raises(InputError, match=message):
        named_network.names.parse_buses(selection)


def test_bus_table_and_limits_have_the_file_s_values(named_network):
    assert named_network.get_buses().loc[2].tolist()[:6] == ["BUS 2", 230, 7, "PG&E  SÜD", 5, "COAST"]
    case = named_network.case
    assert case.branches.normal_rating.tolist() == [200, 200]
    assert case.branches.emergency_rating.tolist() == [240, 240]
    assert case.buses.min_voltage.tolist() == [0.92] * 3
    assert case.units.p_max.tolist() == [900]


def test_matching_stored_solution_is_reported(tmp_path):
    network = make_raw_network(tmp_path, bus=SOLVED_BUSES)
    assert network.notes == ["The base flow matches the stored solution within 0.0001 pu."]
    assert not network.stored_solution.is_mismatch


def test_flat_start_is_not_a_stored_solution(tmp_path):
    network = make_raw_network(tmp_path)
    assert network.stored_solution is None
    assert network.get_buses().stored_voltage.isna().all()


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"load": [format_load(2, "100,30,0,0,0,0")]}, "do not balance the power at bus 2 (30.0 MVA)"),
        ({"generator": [format_machine(1, set_point=1.02)]}, "off their voltage set-points"),
        ({"load": [format_load(2, "150,0,0,0,0,0")]}, "do not balance the power at bus 2 (50.0 MVA)"),
    ],
)
def test_gap_to_the_stored_solution_names_the_bus_and_the_cause(tmp_path, changes, cause):
    comparison = make_raw_network(tmp_path, bus=SOLVED_BUSES, **changes).stored_solution
    assert comparison.is_mismatch
    assert "most at bus 2" in comparison.summary
    assert cause in comparison.summary


def test_unfamiliar_section_comments_are_ignored(tmp_path):
    text = format_raw(zone=["1,'Z'"]).replace("\n0\n", "\n0 / END OF THE BLOCK DATA\n", 1)
    assert read_raw_text(tmp_path, text).load_margin() == pytest.approx(400, abs=0.05)


def test_complete_file_may_end_with_a_comment_instead_of_q(tmp_path):
    text = format_raw().replace("Q\n", "// exported\n")
    assert read_raw_text(tmp_path, text).total_load == 100


def test_open_substation_switch_splits_a_bus(tmp_path):
    tables = {
        "caseid": ("ic sbase rev", [0, 100, 35]),
        "bus": ("ibus baskv ide", [[1, 230, 3], [2, 230, 1]]),
        "load": ("ibus loadid stat pl", [[2, "1", 1, 100]]),
        "generator": ("ibus machid qt qb vs stat", [[1, "1", 9999, -9999, 1, 1]]),
        "acline": ("ibus jbus ckt rpu xpu stat", [[1, 2, "1", 0, 0.1, 1], [1, 2, "2", 0, 0.1, 1]]),
        "zone": ("izone zoname", [[1, "COAST"]]),
        "sub": ("isub name", [[1, "S"]]),
        "subnode": ("isub inode name ibus stat", [[1, 1, "A", 2, 1], [1, 2, "B", 2, 1]]),
        "subswd": ("isub inode jnode swdid type stat", [[1, 1, 2, "1", 2, 0]]),
        "subterm": (
            "isub inode type eqid ibus jbus",
            [[1, 1, "L", "1", 2, 0], [1, 1, "B", "1", 2, 1], [1, 2, "B", "2", 2, 1]],
        ),
    }
    document = {name: {"fields": fields.split(), "data": rows} for name, (fields, rows) in tables.items()}
    (tmp_path / "small.rawx").write_text(json.dumps({"network": document}))
    network = read_network(tmp_path / "small.rawx")
    assert network.names.elements[:2] == ["line 1-2", "line 1-2.2"]
    assert network.load_margin() == pytest.approx(400, abs=0.05)


@pytest.mark.parametrize(
    "text, message",
    [
        (format_raw(version=36), "version 36; sevgui reads versions 32 to 35. In PSS/E"),
        (format_raw().replace(", 33, 0, 0, 50.0", ""), "version 30 or older"),
        (format_raw().replace("0, 100.0", "1, 100.0", 1), "changes to another case"),
        (format_raw(branch=[format_line(1, 9)]), "small.raw .*bus 9"),
        (format_raw(load=[format_load(2, "lots,0")]), 'small.raw .*"lots"'),
        (format_raw().partition(",200,240")[0], "small.raw is cut short"),
        ("nothing of the kind", "small.raw can't be read as a PSS/E RAW case"),
    ],
    ids=["new", "old", "change case", "unknown bus", "text for a number", "cut short", "other file"],
)
def test_unreadable_file_error_states_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_raw_text(tmp_path, text)
