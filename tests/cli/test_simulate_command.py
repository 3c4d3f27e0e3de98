"""Tests of the `simulate` command's lists, indices and sources of states."""

import re

import pandas as pd
import pytest
from support.matpower_cases import format_case, make_branch, make_bus, make_unit
from support.psse_lists import write_list_case

from sevgui import read_network
from sevgui.cli.main import main


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """A function that runs the command on the six-bus case, and returns its exit code and output."""
    monkeypatch.chdir(tmp_path)
    write_list_case(tmp_path)
    (tmp_path / "study.sub").write_text("SUBSYSTEM EAST\nAREA 2\nEND\nEND")
    (tmp_path / "n1.con").write_text(
        "CONTINGENCY TYPO\nOPEN LINE FROM BUS 1 TO BUS 9\nEND\n"
        "CONTINGENCY WEST\nOPEN LINE FROM BUS 1 TO BUS 2 CKT 2\nEND\n"
        "SINGLE TIE FROM SUBSYSTEM EAST\nEND"
    )

    def run_simulate(*argv):
        exit_code = main(["simulate", "small.raw", "--workers", "1", *argv])
        return exit_code, "".join(capsys.readouterr())

    return run_simulate


def test_whole_list_is_simulated_with_each_index(run_command, tmp_path):
    (tmp_path / "study.mon").write_text("MONITOR BRANCHES\n1 3 B\nEND\nMONITOR INTERFACE IN\n2 3\nEND\nEND")
    exit_code, output = run_command(
        *("--contingencies", "n1.con", "--subsystems", "study.sub", "--monitored", "study.mon"),
        *(
            "--index",
            "loading",
            "--index",
            "voltage",
            "--interface",
            "Plant=4-3",
            "--states",
            "6",
            "-o",
            "t.csv",
        ),
    )
    assert exit_code == 0
    assert 'Not used: n1.con, line 2 (TYPO): The case has no bus "9".' in output
    table = pd.read_csv(tmp_path / "t.csv")
    assert list(table.filter(regex="^Loading")) == [
        f"Loading: {name} [%]" for name in ("WEST", "line 2-3", "line 1-3")
    ]
    assert {"Voltage: WEST [pu]", "Interface IN [MW]", "Interface Plant [MW]"} <= set(table)
    assert set(table["Limiting element: Loading: WEST"].dropna()) == {"line 1-3"}


def test_worst_screens_the_list_and_reports_the_rest(run_command):
    exit_code, output = run_command(
        "--contingencies", "n1.con", "--subsystems", "study.sub", "--index", "loading", "--worst", "1"
    )
    assert exit_code == 0
    assert "1 selected, 2 left out" in output
    assert "Nothing was simulated" in output


def test_commas_separate_contingencies(run_command):
    _, output = run_command("--outage", "2-3, 3-4", "--outage", "1-3 + G4-G1")
    assert "3 contingencies" in output
    assert "line 1-3 + unit G4-G1" in output


def test_transfer_limit_of_the_base_case_is_printed(run_command):
    _, output = run_command(
        *("--index", "transfer", "--source", "1", "--sink", "subsystem EAST", "--subsystems", "study.sub"),
        *("--outage", "3-4", "--max-loading", "none"),
    )
    network = read_network("small.raw")
    limit = network.compute_transfer_limit("1", "area 2", ["3-4"], max_loading=None)
    assert f"Transfer limit {network.format_power(limit.transfer)}" in output


@pytest.mark.parametrize(
    "argv, message",
    [
        (["--source", "1"], "--index transfer"),
        (["--index", "transfer"], "needs a source and a sink"),
        (["--sink", "subsystem EAST"], "needs the .sub file"),
        (["--contingencies", "missing.con"], "missing.con can't be read"),
        (["--contingencies", "other.txt"], "No listed contingency matches"),
        (["--profiles", "year.csv", "--snapshots", "."], "not from both"),
        (["--profiles", "year.csv", "-o", "year.csv"], "is an input"),
        (["--min-voltage", "95"], "must be in pu"),
    ],
)
def test_invalid_options_are_refused(run_command, tmp_path, argv, message):
    (tmp_path / "other.txt").write_text("8-9")
    (tmp_path / "year.csv").write_text("Hour,area 2\n1,100\n")
    exit_code, output = run_command(*argv)
    assert exit_code == 2
    assert message in output
    assert (tmp_path / "year.csv").read_text() == "Hour,area 2\n1,100\n"


def test_collapses_and_high_voltages_are_named(tmp_path, capsys):
    buses = [make_bus(1, bus_type=3), make_bus(2, 300), make_bus(3, 1, shunt_mvar=50)]
    branches = [make_branch(1, 2, 0.1), make_branch(1, 2, 0.2), make_branch(1, 3, 0.3)]
    (tmp_path / "own.m").write_text(format_case(buses, [make_unit(1)], branches))
    assert (
        main(["simulate", str(tmp_path / "own.m"), "--index", "voltage", "--worst", "3", "--workers", "1"])
        == 0
    )
    output = capsys.readouterr().out
    assert re.search(r"line 1-2 circuit 1 +collapse +collapses in", output)
    assert re.search(r"\(none\) +high voltage +bus 3 +1\.176", output)  # 1 / (1 - 0.3 × 0.5)
