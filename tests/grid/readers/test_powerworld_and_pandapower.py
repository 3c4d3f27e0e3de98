"""Tests of PowerWorld and pandapower cases against closed forms."""

import json

import pytest
from support.matpower_cases import compute_nose_power

from sevgui.errors import InputError
from sevgui.grid.network import read_network

AUX_CASE = """
DATA (Bus, [BusNum,BusName,BusNomVolt,BusSlack,AreaNum,ZoneNum])
{
1 "North" 230 "YES" 1 1
2 "South" 115 "NO " 2 1
}
DATA (Area, [AreaNum,AreaName])
{
2 "Lowlands"
}
DATA (Gen, [BusNum,GenID,GenStatus,GenVoltSet,
   GenMWMax,GenMVRMax,GenMVRMin])
{
1 "A" "Closed" 1.0 900 9999 -9999 // the first
1 "B" "Closed" 1.0 900 9999 -9999
}
DATA (Load, [BusNum,LoadID,LoadStatus,LoadSMW,LoadSMVR,DistStatus,DistMWInput])
{
2 "1" "Closed" 100 0 "Closed" 30
}
DATA (Branch, [BusNum,BusNum:1,LineCircuit,BranchDeviceType,LineStatus,XFMVABase,XFNominalKV,XFNominalKV:1,
   LineR:1,LineX:1,LineTap:1])
{
1 2 "T" "Transformer" "Closed" 200 230 126.5 0 0.2 1.0
}
DATA (DCTransmissionLine, [BusNum,BusNum:1,DCLID])
{
1 2 "1"
}
"""


def test_powerworld_case_has_its_ids_names_and_transformer_bases(tmp_path):
    (tmp_path / "small.aux").write_text(AUX_CASE)
    network = read_network(tmp_path / "small.aux")
    assert network.names.elements == ["transformer 1-2", "unit G1-A", "unit G1-B"]
    assert network.names.parse_buses("area Lowlands").tolist() == [False, True]
    # An ideal ratio on the load's side does not change the power that 0.2 pu on 200 MVA can carry.
    assert network.load_margin() == pytest.approx(compute_nose_power(0.1) + 30 - 100, abs=0.1)
    assert "DCTransmissionLine data (1 record) is left out" in " ".join(network.notes)


def write_pandapower(path, switches):
    line = [0, 1, 1.0, 0.0, 40.0, 0.0, 1.0, 1, True]  # 0.1 pu at 200 kV
    tables = {
        "bus": (
            "name vn_kv in_service",
            [["North", 200.0, True], ["South", 200.0, True], ["Town", 200.0, True]],
        ),
        "ext_grid": ("bus vm_pu in_service", [[0, 1.0, True]]),
        "load": ("bus p_mw q_mvar scaling in_service", [[2, 100.0, 0.0, 1.0, True]]),
        "line": (
            "from_bus to_bus length_km r_ohm_per_km x_ohm_per_km c_nf_per_km max_i_ka parallel in_service",
            [line, line],
        ),
        "switch": ("bus element et closed", [[1, 2, "b", True], *switches]),
    }
    frames = {
        name: {
            "_module": "pandas.core.frame",
            "_class": "DataFrame",
            "orient": "split",
            "_object": json.dumps(
                {"columns": columns.split(), "index": list(range(len(rows))), "data": rows}
            ),
        }
        for name, (columns, rows) in tables.items()
    }
    network = {
        "_module": "pandapower.auxiliary",
        "_class": "pandapowerNet",
        "_object": frames | {"sn_mva": 100},
    }
    path.write_text(json.dumps(network))
    return path


@pytest.mark.parametrize("is_closed, reactance", [(True, 0.05), (False, 0.1)])
def test_pandapower_switches_are_applied(tmp_path, is_closed, reactance):
    network = read_network(write_pandapower(tmp_path / "small.json", [[0, 1, "l", is_closed]]))
    assert network.load_margin() == pytest.approx(compute_nose_power(reactance) - 100, abs=0.3)
    assert network.get_buses().name.to_dict() == {0: "North", 1: "South", 2: "Town"}


@pytest.mark.parametrize("file_name", ["grid.aux", "grid.json", "grid.rawx", "grid.uct", "grid.sav"])
@pytest.mark.parametrize("text", ["nothing of the kind", "[1, 2]", '{"_object": {"bus": 3}}'])
def test_corrupt_file_error_names_the_file(tmp_path, file_name, text):
    (tmp_path / file_name).write_text(text)
    with pytest.raises(InputError, match=file_name):
        read_network(tmp_path / file_name)
