"""Tests of the MATPOWER reader, case validation, and element and bus names."""

import sys

import numpy as np
import pytest
from scipy.io import savemat
from support.matpower_cases import (
    compute_nose_power,
    format_case,
    make_branch,
    make_bus,
    make_network,
    make_unit,
    read_case_text,
)

from sevgui.errors import InputError
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.power_flow import PowerFlowSolver, compute_branch_flows

TWO_BUS_TABLES = [make_bus(1, bus_type=3), make_bus(2, 100)], [make_unit(1)], [make_branch(1, 2, 0.1)]
PLAIN_CASE = format_case(*TWO_BUS_TABLES)
UNUSUAL_SYNTAX_CASE = """function s = awkward  % mpc.bus = [ in a comment ];
%{
s.bus = [9 9 9];
%}
s.version = '2'; s.baseMVA = 300/3;
s.bus_name = {'Süd 100% ];'; 'it''s'};
s.bus = [ 7, 3, 0, 0, 0, 0, 1, 0, 0, 400, 1, 1.1, 0.9, 5, 5; % ];
   % 8 1 999 0 0 0 1 1 0 400 1 1.1 0.9
   4001 1 1e2 0 ... goes on
      0 0 1 0 0 400 1 1.1 0.9 5 5
]
s.gen = [7 0 0 Inf -Inf 1 100 1 0 0];
s.gencost = [2 0 0 3 0.1 1 0];
s.branch = [4001 7 0 .1 0 0 0 0 0 0 1; 7 4001 0 .1 0 0 0 0 0 0 0];
s.gencost(:, 5) = 0;
"""


@pytest.mark.parametrize(
    "text",
    [
        UNUSUAL_SYNTAX_CASE,
        UNUSUAL_SYNTAX_CASE.replace("\n", "\r\n").encode("cp1252"),
        UNUSUAL_SYNTAX_CASE.encode("utf-16"),
        PLAIN_CASE.replace("mpc.", ""),
    ],
    ids=["awkward", "windows", "utf-16", "version 1"],
)
def test_matlab_syntax_variants_are_parsed(tmp_path, text):
    assert read_case_text(tmp_path, text).load_margin() == pytest.approx(400, abs=0.05)


def test_ohms_and_kilowatts_are_converted(tmp_path):
    text = format_case(
        [make_bus(1, bus_type=3), make_bus(2, 100_000)], [make_unit(1)], [make_branch(1, 2, 160)]
    ) + (
        "Vbase = mpc.bus(1, BASE_KV) * 1e3;\nSbase = mpc.baseMVA * 1e6;\n"
        "mpc.branch(:, [BR_R BR_X]) = mpc.branch(:, [BR_R BR_X]) / (Vbase^2 / Sbase);\n"
        "mpc.bus(:, [PD, QD]) = mpc.bus(:, [PD, QD]) / 1e3;\n"
    )
    assert read_case_text(tmp_path, text).load_margin() == pytest.approx(400, abs=0.05)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "small.m is empty"),
        ("a,b\n1,2\n", "not a MATPOWER case"),
        (bytes(range(256)), "not a MATPOWER case"),
        (PLAIN_CASE[:-4], 'line 10: mpc.branch has no closing "]"'),
        (PLAIN_CASE.replace("2 1 100", "2 1 lots"), 'line 5: "lots" in mpc.bus is not a number'),
        (PLAIN_CASE.replace("2 1 100", "2 1 NaN"), "line 5: PD is nan"),
        (PLAIN_CASE.replace("2 1 100", "1 1 100"), "line 5: bus 1 is listed twice"),
        (PLAIN_CASE.replace("1 2 0 0.1", "1 9 0 0.1"), "line 11: bus 9 is not in mpc.bus"),
        (PLAIN_CASE.replace("0.1 0 0 0", "0.1"), "line 11: this row of mpc.branch has 8 values"),
        (PLAIN_CASE.replace("= 100;", "= 0;"), "baseMVA must be a number above zero"),
        (PLAIN_CASE + "mpc.bus(:, PD) = rand(2, 1);", "line 13: .*MATLAB code.*savecase"),
        (PLAIN_CASE + "[mpc.bus, mpc.gen] = scale_load(2, mpc.bus, mpc.gen);", "line 13: .*MATLAB code"),
        (PLAIN_CASE + "for k = 1:2\n mpc.bus(k, PD) = 5;\nend", "line 14: .*MATLAB code"),
        (PLAIN_CASE + "if nargin > 0\n mpc.bus(2, PD) = 5;\nend", "line 14: .*MATLAB code"),
        (PLAIN_CASE + "mpc.branch(1, :) = [];", "line 13: .*MATLAB code"),
        (PLAIN_CASE + "apply_my_changes;", "line 13: .*MATLAB code"),
        (PLAIN_CASE.replace("2 1 100 0 0", "2 1 100 0"), "line 5: this row of mpc.bus has 12 values"),
        (PLAIN_CASE + "mpc = scale_load(2, mpc);", "line 13: .*MATLAB code"),
        (PLAIN_CASE.replace("2 1 100", "2 1 0"), "no load"),
        (
            format_case(TWO_BUS_TABLES[0], [make_unit(1, status=0)], TWO_BUS_TABLES[2]),
            "no generator in service",
        ),
        (
            format_case(TWO_BUS_TABLES[0], [make_unit(1, v=400)], TWO_BUS_TABLES[2]),
            "unit G1 has a voltage set-point of 400",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_invalid_case_error_states_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_case_text(tmp_path, text)


def test_missing_and_unsupported_files_are_rejected(tmp_path):
    (tmp_path / "states.csv").write_text("a\n")
    for name, message in (("gone.m", "gone.m can't be read"), ("states.csv", "Choose a MATPOWER")):
        with pytest.raises(InputError, match=message):
            read_network(tmp_path / name)


def test_simplifications_are_listed(tmp_path):
    buses = [
        make_bus(1, bus_type=2),
        make_bus(2, 100),
        make_bus(3, 7, bus_type=4),
        make_bus(4),
        make_bus(5, 9),
    ]
    branches = [
        make_branch(1, 2, 0.1),
        make_branch(2, 3, 0.1),
        make_branch(2, 4, 0),
        make_branch(2, 5, 0.1, status=0),
    ]
    link = [1, 4, 1, 40, 40, 0, 0, 1, 1, *[0] * 8]
    network = make_network(tmp_path, buses, [make_unit(1, v=1.05), make_unit(1)], branches, dcline=[link])
    notes = " ".join(network.case.simplifications)
    for expected_note in (
        "1 HVDC link (1-4)",
        "(3 and 5): left out, with 16.00 MW",
        "no slack",
        "set-points",
        "impedance",
    ):
        assert expected_note in notes
    assert network.load_margin() == pytest.approx(compute_nose_power(0.1) + 40 - 100, abs=0.05)


def test_unit_on_a_load_bus_has_fixed_reactive_power(tmp_path):
    network = make_network(
        tmp_path, TWO_BUS_TABLES[0], [make_unit(1), make_unit(2, q=200)], TWO_BUS_TABLES[2]
    )
    assert network.load_margin() == pytest.approx(1000 * 0.45**0.5 - 100, abs=0.05)


def test_flows_balance_at_a_bus(tmp_path):
    branches = [
        make_branch(2, 1, 0.1, r=0.02, b=0.3),
        make_branch(2, 1, 0.2, r=0.01, b=0.1, ratio=1.04, shift=-6),
    ]
    network = make_network(
        tmp_path, [make_bus(1, bus_type=3), make_bus(2, 100, 30)], [make_unit(1)], branches
    )
    solution = PowerFlowSolver(network.case, network.state, None).solve_cold(0.0)
    assert compute_branch_flows(network.case, network.state, solution).sum() == pytest.approx(
        -100 - 30j, abs=1e-3
    )


@pytest.fixture(scope="module")
def element_names():
    return read_network(get_example_case_path()).names


@pytest.mark.parametrize(
    "spellings, name",
    [
        (["3-4", "4-3", "Line 3 - 4", "3-4 circuit 1", "branch 3–4"], "line 3-4"),
        (["4-5#2", "5-4:2", "4-5 c2", "line 4-5 circuit 2"], "line 4-5 circuit 2"),
        (["10-6", "trafo 6-10"], "transformer 6-10"),
        (["G12", "gen 12", "unit G12", "g12-1"], "unit G12"),
        (["G14-2 + 3-4", "3-4,G14-2,4-3"], "line 3-4 + unit G14-2"),
    ],
)
def test_element_spellings_resolve_to_the_canonical_name(element_names, spellings, name):
    assert {element_names.parse_contingency(text).name for text in [*spellings, name]} == {name}


@pytest.mark.parametrize(
    "text, message",
    [
        ("3-15", '"3-15" is not an element of two_valleys.m. At bus 3 it has: line 1-3'),
        ("99-3", "no bus 99"),
        ("4-5", "could be line 4-5 circuit 1 or line 4-5 circuit 2"),
        ("4-5#3", "At bus 4"),
        ("G14", "could be unit G14-1 or unit G14-2"),
        ("", "Name a branch|Did you mean"),
    ],
)
def test_unknown_or_ambiguous_element_is_rejected_with_a_hint(element_names, text, message):
    with pytest.raises(InputError, match=message):
        element_names.parse_contingency(text)


def test_out_of_service_element_is_rejected(tmp_path):
    network = read_case_text(tmp_path, UNUSUAL_SYNTAX_CASE)
    assert network.names.parse_contingency("7-4001").name == "line 4001-7 circuit 1"
    with pytest.raises(InputError, match="already out of service"):
        network.load_margin("7-4001#2")


def test_bus_selections_are_parsed(element_names):
    assert np.flatnonzero(element_names.parse_buses("2 3; 14-20, bus 7")).tolist() == [1, 2, 6, 13, 14]
    assert element_names.parse_buses("Area 1").sum() == 6 and element_names.parse_buses(" ") is None
    for text, message in (("7, 77", 'no bus "77"'), ("area 5", "Its areas are: 1 and 2"), ("-1 2", "no bus")):
        with pytest.raises(InputError, match=message):
            element_names.parse_buses(text)


def test_missing_pypowsybl_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypowsybl", None)
    (tmp_path / "grid.XIIDM").write_text("0")
    with pytest.raises(InputError, match=r"grid.XIIDM needs pypowsybl.*sevgui\[formats\]"):
        read_network(tmp_path / "grid.XIIDM")


@pytest.mark.parametrize(
    "code, expected_load",
    [
        ("mpc.bus(:, PD) = 2 * mpc.bus(:, PD);", 200),
        ("pf = 0.6;\nmpc.bus(:, [PD QD]) = mpc.bus(:, [PD, QD]) .* sin(acos(pf));", 80),
        ("if 0\n mpc.bus(2, PD) = 5;\n mpc = scale_load(2, mpc);\nend", 100),
        (
            "k = 2;\nif k == 1, p = 5; elseif k > 1, p = 6; else, p = 7; end\nmpc.bus(2, 3) = p;",
            6,
        ),
        ("if false\n if true\n mpc.bus(2, PD) = 5;\n end\nelse\n mpc.bus(2, PD) = 2^3;\nend", 8),
        ("return\nmpc.bus(2, PD) = 5;", 100),
        ("mpc.gencost = make_costs(mpc);\nfunction helper\nmpc.bus(2, PD) = 5;", 100),
    ],
)
def test_matlab_code_has_the_effect_that_it_has_in_matlab(tmp_path, code, expected_load):
    assert read_case_text(tmp_path, PLAIN_CASE + code).total_load == pytest.approx(expected_load)


def test_mat_file_gives_the_same_network(tmp_path):
    bus, gen, branch = (np.array(table, float) for table in TWO_BUS_TABLES)
    names = np.array([["North"], ["South"]], object)
    savemat(
        tmp_path / "small.mat",
        {"mpc": {"baseMVA": 100, "bus": bus, "gen": gen, "branch": branch, "bus_name": names}},
    )
    network = read_network(tmp_path / "small.mat")
    assert network.load_margin() == pytest.approx(400, abs=0.05)
    assert network.get_buses().name.tolist() == ["North", "South"]
    (tmp_path / "small.mat").write_bytes(b"not a MAT-file" * 20)
    with pytest.raises(InputError, match=r"small\.mat is damaged"):
        read_network(tmp_path / "small.mat")


def test_slack_of_an_island_does_not_displace_the_main_one(tmp_path):
    buses = [make_bus(9, 10, bus_type=3), make_bus(1, bus_type=3), make_bus(2, 100), make_bus(3, bus_type=2)]
    units = [make_unit(9), make_unit(1), make_unit(3, p=90)]
    network = make_network(tmp_path, buses, units, [make_branch(1, 2, 0.1), make_branch(2, 3, 0.1)])
    assert network.case.buses.names[network.case.slack] == "1"


def test_units_and_buses_go_by_their_names(element_names):
    assert element_names.parse_contingency("thermal b").name == "unit G14-2"
    assert np.flatnonzero(element_names.parse_buses("City, mill town")).tolist() == [6, 7]
