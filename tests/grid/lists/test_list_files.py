"""Tests of contingency lists, subsystem files and monitored element files."""

import numpy as np
import pytest
from support.matpower_cases import make_branch, make_bus, make_network, make_unit
from support.psse_lists import write_list_case

from sevgui import InputError, read_network
from sevgui.grid.lists import psse_contingencies
from sevgui.grid.lists.contingency_lists import read_contingency_list
from sevgui.grid.lists.psse_monitored import read_monitored_file
from sevgui.grid.lists.psse_subsystems import read_subsystem_file
from sevgui.grid.operating_state import apply_contingency

SUBSYSTEMS = """SUBSYSTEM 'WEST'
  AREA 1
END
SUBSYSTEM EAST AREA 2 END
END
"""


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return read_network(write_list_case(tmp_path_factory.mktemp("case")))


@pytest.fixture
def read_list(network, tmp_path):
    def read_text(text, name="list.con", target_network=network):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_contingency_list(tmp_path / name, target_network.equipment)

    return read_text


def get_element_names(network, elements):
    return [network.names.elements[element] for element in elements]


def apply_event(network, contingency):
    return apply_contingency(network.case, network.state, contingency, None)


def list_unmatched(entries):
    return [(entry.line_number, entry.label) for entry in entries]


@pytest.mark.parametrize(
    "action, expected",
    [
        ("OPEN BRANCH FROM BUS 1 TO BUS 2", "1-2 circuit 1"),
        ("trip line from bus 2 to bus 1 ckt '2 '  / a comment", "1-2 circuit 2"),
        ("DISCONNECT BRANCH FROM BUS 1 TO BUS 3 CIRCUIT b", "1-3"),
        ("OPEN LINE FROM BUS 'MID   230.00' TO BUS 'O'HARE'", "2-3"),
        ("OPEN BRANCH FROM BUS 'TOWN 115' TO BUS 3 TO BUS 6 CKT T", "3-5-6"),
        ("REMOVE MACHINE G2 FROM BUS 4", "G4-G2"),
        ("DISCONNECT UNIT 'G1' FROM BUS 4", "G4-G1"),
        ("REMOVE SHUNT FROM BUS 2", "capacitor bus 2"),
    ],
)
def test_psse_outages_match_the_typed_names(network, read_list, action, expected):
    contingencies = read_list(f"COM a banner\nCONTINGENCY 'MY CASE'\n  {action}\nEND\nEND\n")
    assert contingencies.unmatched == ()
    assert contingencies["MY CASE"].name == "MY CASE"
    assert contingencies["MY CASE"].elements == network.parse_contingency(expected).elements


def test_circuit_ids_are_not_positions(network, read_list):
    (element,) = read_list("CONTINGENCY A\nOPEN LINE FROM BUS 1 TO BUS 2 CKT 1\nEND")["A"].elements
    assert network.case.branches.impedance[element].imag == pytest.approx(0.2)


@pytest.mark.parametrize(
    "actions, expected_load",
    [
        ("INCREASE BUS 3 LOAD BY 50 PERCENT", 150 + 60j),
        ("REDUCE BUS 3 LOAD BY 25 MW", 75 + 30j),
        ("SET BUS 3 LOAD TO 10 MW", 10 + 4j),
        ("SET BUS 3 LOAD TO 20 PERCENT", 20 + 8j),
        ("REMOVE LOAD A FROM BUS 3", 40 + 10j),
        ("REMOVE LOAD A FROM BUS 3\nREMOVE LOAD B FROM BUS 3", 10 + 5j),
        ("REMOVE LOAD FROM BUS 3", 0),
    ],
)
def test_psse_load_changes(network, read_list, actions, expected_load):
    state = apply_event(network, read_list(f"CONTINGENCY A\n{actions}\nEND\nEND")["A"])
    assert state.load[2] == pytest.approx(expected_load)


def test_psse_bus_trip_and_closing(network, read_list):
    text = "CONTINGENCY A\nTRIP BUS 3\nCLOSE BRANCH FROM BUS 2 TO BUS 4\nEND\nEND"
    state = apply_event(network, read_list(text)["A"])
    assert state.is_energised[:6].tolist() == [True, True, False, True, False, False]


def test_every_unusable_line_is_listed_and_the_rest_is_usable(read_list):
    contingencies = read_list(
        """CONTINGENCY PARTIAL
        OPEN LINE FROM BUS 2 TO BUS 3
        OPEN LINE FROM BUS 1 TO BUS 2 CKT 7
        REMOVE UNIT 1 FROM BUS 99
        END
        CONTINGENCY UNTERMINATED
        OPEN LINE FROM BUS 2 TO BUS 3
        CONTINGENCY VALID
        OPEN LINE FROM BUS 2 TO BUS 3
        OPEN LINE FROM BUS 2 TO BUS 4
        END
        CONTINGENCY OUT
        OPEN LINE FROM BUS 2 TO BUS 4
        END
        CONTINGENCY REDISPATCH
        REMOVE UNIT G1 FROM BUS 4 DISPATCH
        BUS 1 100
        END
        END
        CONTINGENCY MOVE
        MOVE 50 PERCENT LOAD FROM BUS 3 TO BUS 2
        END
        SINGLE BRANCH IN SUBSYSTEM NOWHERE
        CONTINGENCY VALID
        OPEN LINE FROM BUS 3 TO BUS 4
        END
        """
    )
    assert list(contingencies) == ["VALID", "VALID #2"]
    expected = [
        (3, "PARTIAL", '1-2 has no circuit "7", only "2" and "1"'),
        (4, "PARTIAL", 'no bus "99"'),
        (6, "UNTERMINATED", "no END"),
        (12, "OUT", "Already out of service: line 2-4"),
        (16, "REDISPATCH", "DISPATCH"),
        (21, "MOVE", "MOVE 50 PERCENT"),
        (23, "", "needs the .sub file"),
    ]
    assert list_unmatched(contingencies.unmatched) == [entry[:2] for entry in expected]
    for entry, (*_, reason) in zip(contingencies.unmatched, expected, strict=True):
        assert reason in entry.reason


def test_unit_that_is_off_in_the_case_still_trips_in_states_where_it_runs(read_list):
    text = "CONTINGENCY PLANT\nREMOVE UNIT G1 FROM BUS 4\nREMOVE UNIT G3 FROM BUS 4\nEND"
    (change,) = read_list(text)["PLANT"].changes
    assert (change.quantity, change.index, change.scale, change.offset) == ("unit_output", 3, 0, 0)


@pytest.mark.parametrize(
    "statement, expected",
    [
        ("SINGLE BRANCH IN SUBSYSTEM west", ["line 1-2 circuit 2", "line 1-2 circuit 1"]),
        ("SINGLE BRANCH IN SUBSYSTEM EAST", ["line 3-4", "transformer 3-5-6"]),
        ("SINGLE TIE FROM SUBSYSTEM WEST", ["line 2-3", "line 1-3"]),
        ("SKIP\n3 TO 1 CKT B\nEND\nSINGLE TIE FROM AREA 1", ["line 2-3"]),
        ("SINGLE UNIT IN SUBSYSTEM EAST", ["unit G4-G1", "unit G4-G2"]),
        ("DOUBLE TIE FROM SUBSYSTEM WEST", ["line 2-3 + line 1-3"]),
        ("SINGLE BUS IN ZONE 1", ["bus 1", "bus 2"]),
        ("SINGLE BRANCH IN KV 13.8 3WLOWVOLTAGE", ["transformer 3-5-6"]),
    ],
)
def test_automatic_lists_use_the_sub_file_with_the_same_name(read_list, tmp_path, statement, expected):
    (tmp_path / "list.sub").write_text(SUBSYSTEMS)
    contingencies = read_list(f"{statement}\nEND\n")
    assert contingencies.unmatched == ()
    assert list(contingencies) == expected


def test_oversized_automatic_list_is_refused(read_list, monkeypatch):
    monkeypatch.setattr(psse_contingencies, "MAX_AUTOMATIC_COUNT", 5)
    (entry,) = read_list("DOUBLE BRANCH IN KV 230\nEND").unmatched
    assert "10 contingencies; the limit is 5" in entry.reason


def test_subsystem_selectors_intersect_and_groups_unite(network, tmp_path):
    (tmp_path / "a.sub").write_text(
        """SUBSYSTEM A
        JOIN HIGH
          AREA 2
          KV 230
        END
        JOIN
          BUS 'NORTH'
          BUS 77
        END
        SCALE ALL FOR EXPORT
        END
        SUBSYSTEM B
          OWNER 3
        END
        SUBSYSTEM C
          ZONES 2 3
          KVRANGE 100 200
        END
        END"""
    )
    subsystems = read_subsystem_file(tmp_path / "a.sub", network.equipment)
    buses = {name: (np.flatnonzero(mask) + 1).tolist() for name, mask in subsystems.buses_by_name.items()}
    assert buses == {"A": [1, 3, 4], "C": [5]}
    assert list_unmatched(subsystems.unmatched) == [(8, "A"), (10, "A"), (12, "B")]


def test_monitored_file(network, tmp_path):
    (tmp_path / "a.sub").write_text(SUBSYSTEMS)
    (tmp_path / "a.mon").write_text(
        """MONITOR BRANCHES
        2 1 2
        1 5
        END
        MONITOR TIES FROM SUBSYSTEM WEST
        MONITOR INTERFACE 'IN FEED' RATING 200 MW
        3 2
        FROM BUS 1 TO BUS 3 CKT B
        END
        MONITOR INTERFACE BROKEN
        3 2
        3 1 9
        END
        MONITOR VOLTAGE RANGE SUBSYSTEM EAST KV 230 0.95 1.05
        END"""
    )
    monitored = read_monitored_file(tmp_path / "a.mon", network.equipment)
    expected_branches = ["line 1-2 circuit 2", "line 2-3", "line 1-3", "line 2-4"]
    assert get_element_names(network, monitored.subsystem.branches) == expected_branches
    assert monitored.subsystem.buses == (2, 3)
    (interface,) = monitored.interfaces
    assert interface.name == "IN FEED"
    assert get_element_names(network, interface.branches) == ["line 2-3", "line 1-3"]
    assert interface.is_reversed == (True, False)
    assert [entry.line_number for entry in monitored.unmatched] == [3, 12, 10]
    assert "(0.95 pu) are not applied" in monitored.notes[1]


def test_monitored_file_without_voltage_statements_monitors_its_terminals(network, tmp_path):
    (tmp_path / "a.mon").write_text("MONITOR BRANCH FROM BUS 3 TO BUS 4\nEND")
    assert read_monitored_file(tmp_path / "a.mon", network.equipment).subsystem.buses == (2, 3)
    (tmp_path / "a.mon").write_text("MONITOR BRANCHES IN AREA 9\nEND")
    with pytest.raises(InputError, match=r"Nothing in a\.mon matches.*line 1"):
        read_monitored_file(tmp_path / "a.mon", network.equipment)


def test_powerworld_subdata(network, read_list):
    contingencies = read_list(
        """DATA (Contingency, [CTGLabel,
           CTGSkip])
        {
        "Both ""circuits"" out" "NO "  // a comment
           <SUBDATA CTGElement>
             "BRANCH 1 2 1 OPEN" "" CHECK 0 NO
             "BRANCH 'NORTH_230.0' 2 '2' OPEN" "" CHECK 0 NO
             "GEN 4 G1 OPEN" "" NEVER 0 NO
           </SUBDATA>
           <SUBDATA LimitViol>
             BAMP 2 3 1 120
           </SUBDATA>
        "Skipped" "YES"
        "Conditional"
           "NO"
           <SUBDATA CTGElement>
             "GEN 4 G1 OPEN" "Flow high" POSTCHECK 0 NO
           </SUBDATA>
        "Growth" "NO"
           <SUBDATA CTGElement>
             LOAD 3 CHANGE_P_BY 10 MW
           </SUBDATA>
        }""",
        "list.aux",
    )
    assert contingencies['Both "circuits" out'].elements == (0, 1)
    assert apply_event(network, contingencies["Growth"]).load[2] == pytest.approx(110 + 40j)
    assert list_unmatched(contingencies.unmatched) == [(13, "Skipped"), (17, "Conditional")]


def test_powerworld_element_records(network, read_list):
    header = "ContingencyElement (Contingency,Object,Action)\n{\n"
    records = '"A" "3WXFORMER 3 5 6 T" "OPEN"\n"A" "GEN 4 G2" "OPEN"\n"B" "BUS 2" "OPEN"\n'
    contingencies = read_list(header + records + "}", "list.aux")
    assert contingencies["A"].elements == network.parse_contingency("3-5-6 + G4-G2").elements
    assert contingencies["B"].buses == (1,)
    truncated = read_list(header + records, "list.aux")
    assert not truncated
    assert "no closing brace" in truncated.unmatched[0].reason


def test_matpower_change_table(network, read_list, tmp_path):
    branches = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.2), make_branch(1, 2, 0.3, status=0)]
    units = [make_unit(1), make_unit(2, 10)]
    matpower_network = make_network(tmp_path, [make_bus(1, bus_type=3), make_bus(2, 50, 10)], units, branches)
    text = """function chgtab = contab
        define_constants;
        chgtab = [
          1 0 CT_TBRCH 2 BR_STATUS CT_REP 0;
          1 0 CT_TGEN 2 GEN_STATUS CT_REP 0;
          2 0 CT_TBRCH 3 BR_STATUS CT_REP 0;
          3 0 CT_TBRCH 4 BR_STATUS CT_REP 0;
          4 0 CT_TBRCH 1 RATE_A CT_REL 0.5;
          5 0 CT_TAREALOAD 1 CT_LOAD_ALL_PQ CT_REP 75;
        ];"""
    contingencies = read_list(text, "contab.m", matpower_network)
    assert contingencies["1"].name == "1 (line 1-2 circuit 2 + unit G2)"
    assert contingencies["1"].elements == (1, 4)
    assert apply_event(matpower_network, contingencies["5"]).load[1] == pytest.approx(75 + 15j)
    assert list_unmatched(contingencies.unmatched) == [(6, "2"), (7, "3"), (8, "4")]
    with pytest.raises(InputError, match=r"small\.raw is not one"):
        read_list(text, "contab.m", network)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_list(read_list, encoding):
    text = (
        "# outages\r\n2-3, 1-2#2\r\n\r\nSüd = 3-4 + G4-G1\r\nbus 5  # a bus trip\r\n1-2\r\nTwo: 2-3, 3-4\r\n"
    )
    contingencies = read_list(text.encode(encoding), "list.txt")
    assert list(contingencies) == ["line 2-3", "line 1-2 circuit 2", "Süd", "bus 5"]
    assert len(contingencies["Süd"].elements) == 2
    assert list_unmatched(contingencies.unmatched) == [(6, ""), (7, "Two")]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.con", "", "no contingency"),
        ("a.con", b"\0\1\2", "not a text file"),
        ("a.mon", "END", "not a contingency list"),
    ],
)
def test_unusable_file_is_refused(read_list, name, content, message):
    with pytest.raises(InputError, match=message):
        read_list(content, name)


def test_python_interface_warns_of_unmatched_entries(network, tmp_path):
    (tmp_path / "other.sub").write_text(SUBSYSTEMS)
    (tmp_path / "a.con").write_text("SINGLE TIE FROM SUBSYSTEM WEST\nSINGLE UNIT IN SUBSYSTEM SOUTH\nEND")
    with pytest.warns(UserWarning, match=r"a\.con, line 2: other\.sub has no usable subsystem"):
        contingencies = network.read_contingencies(str(tmp_path / "a.con"), subsystems=tmp_path / "other.sub")
    assert network.load_margin([contingencies["line 2-3"]]) == pytest.approx(network.load_margin("2-3"))
