"""Snapshots are solved as given, measured like the learning states, and compared with the study's network."""

import shutil
from dataclasses import replace
from zipfile import ZipFile

import pandas as pd
import pytest

import sevgui
from sevgui.cli.main import main
from sevgui.grid.network import get_example_case_path
from sevgui.grid.verification.case_alignment import align_case
from sevgui.workflows.network.snapshots import is_snapshot_path
from tests.support.snapshot_cases import OUTAGES, set_cell, simulate_example_study, write_snapshot

SEVERITY = "Severity: line 3-4 [MW]"
MARGIN = "Pre-contingency margin [MW]"
NEW_LINE = [2, 6, 0.004, 0.05, 0.5, 500, 580, 0, 0, 0, 1, -360, 360]
NEW_BUS = [16, 1, 40, 10, 0, 0, 2, 1, 0, 220, 1, 1.1, 0.9]
NEW_UNIT = [10, 30, 0, 20, -20, 1.0, 50, 1, 50, 0]


@pytest.fixture
def study():
    return simulate_example_study().with_criteria()


def assert_simulated_as_given(row, path):
    """Compare `row` with the results of the snapshot's own network, which knows nothing of the study."""
    network = sevgui.read_network(path)
    margin = network.load_margin()
    assert row[MARGIN] == pytest.approx(margin, abs=1)
    assert row["System load [MW]"] == pytest.approx(network.total_load, abs=0.1)
    loadings = network.run_contingency_analysis(list(OUTAGES)).max_loading
    for outage, loading in zip(OUTAGES, loadings, strict=True):
        expected = margin - network.load_margin(outage)
        assert row[f"Severity: line {outage} [MW] simulated"] == pytest.approx(expected, abs=1)
        assert row[f"Loading: line {outage} [%] simulated"] == pytest.approx(loading, abs=0.05)


def test_snapshot_is_assessed_and_verified_as_given(study, tmp_path):
    path = write_snapshot(tmp_path / "h1.m")
    assert study.predict(path)[f"{SEVERITY} verdict"].tolist() == ["secure"]
    row = study.predict(path, verify="all").iloc[0]
    assert row["State"] == "h1.m"
    assert_simulated_as_given(row, path)


@pytest.mark.parametrize(
    ("edits", "difference"),
    [
        ({"branch": set_cell(13, 10, 0)}, "line 10-11 is out"),
        ({"branch": lambda rows: rows.pop(13)}, "line 10-11 is missing"),
        ({"branch": lambda rows: rows.insert(0, NEW_LINE)}, "line 2-6 is new"),
        ({"branch": set_cell(7, 3, 0.08)}, "line 3-6 has another impedance"),
        ({"branch": set_cell(7, 6, 300)}, "line 3-6 has another rating"),
        ({"branch": set_cell(17, 8, 1.04)}, "transformer 6-10 has another ratio"),
        ({"gen": set_cell(1, 3, 100)}, "unit G12 has other reactive limits"),
        ({"gen": lambda rows: rows.insert(0, NEW_UNIT)}, "unit G10 is new"),
        ({"gen": set_cell(6, 7, 1)}, "unit G4 is in service"),
        ({"bus": set_cell(7, 5, 250)}, "capacitor bus 8 has another admittance"),
        ({"bus": set_cell(4, 2, 60)}, "bus 5 has a new load"),
        (
            {
                "bus": lambda rows: rows.insert(0, NEW_BUS),
                "branch": lambda rows: rows.append([9, 16, *NEW_LINE[2:]]),
            },
            "line 9-16 is new",
        ),
    ],
)
def test_difference_is_named_and_simulated_as_given(study, tmp_path, edits, difference):
    path = write_snapshot(tmp_path / "h1.m", **edits)
    row = study.predict(path).iloc[0]
    assert {row[f"{severity} verdict"] for severity in study.models} == {"not assessed"}
    assert row["Worst verdict"] == "not assessed"
    assert difference in row[f"{SEVERITY} warning"]
    assert difference in row[f"{SEVERITY} reason"]
    assert_simulated_as_given(study.predict(path, verify="unsettled").iloc[0], path)


def test_outage_that_learning_states_had_is_no_difference(study, tmp_path):
    row = study.predict(write_snapshot(tmp_path / "h1.m", branch=set_cell(0, 10, 0))).iloc[0]
    assert row["Line 1-2"] == "out"
    assert row["Severity: line 1-2 [MW] verdict"] == "does not apply"
    assert "Unlike" not in row[f"{SEVERITY} warning"]


def test_row_order_and_branch_direction_change_nothing(study, tmp_path):
    def reverse_branches(rows):
        rows[4][:2] = rows[4][1::-1]
        # The same transformer seen from its other end.
        ratio = rows[17][8]
        rows[17][:4] = [10, 6, rows[17][2] * ratio**2, rows[17][3] * ratio**2]
        rows[17][8] = 1 / ratio
        rows.reverse()

    paths = [
        write_snapshot(tmp_path / "a.m"),
        write_snapshot(tmp_path / "b.m", bus=list.reverse, branch=reverse_branches),
    ]
    table = study.predict(paths).drop(columns="State")
    pd.testing.assert_series_equal(table.iloc[0], table.iloc[1], check_names=False, atol=0.2)


def test_snapshot_with_circuit_ids_matches_a_case_without(study):
    network = study._document.network.network
    ids = ["A"] * len(network.case.branches.ids)
    ids[6] = ids[16] = "B"
    snapshot = replace(network.case, branches=replace(network.case.branches, ids=tuple(ids)))
    aligned, missing_elements = align_case(network, snapshot)
    assert aligned.branches.ids == tuple(ids)
    assert not len(missing_elements)


def test_bad_files_do_not_lose_the_others(study, tmp_path):
    write_snapshot(tmp_path / "h2.m")
    write_snapshot(tmp_path / "h10.m", load_scale=5)
    (tmp_path / "h1.m").write_text("not a case")
    table = study.predict(tmp_path, verify="unsettled")
    assert table["State"].tolist() == ["h1.m", "h2.m", "h10.m"]
    assert table[f"{SEVERITY} verdict"].tolist() == ["not assessed", "secure", "not assessed"]
    assert table[f"{SEVERITY} estimate"].isna().tolist() == [True, False, True]
    assert "h1.m" in table[f"{SEVERITY} reason"][0]
    assert "no power flow solution" in table[f"{SEVERITY} reason"][2]
    with pytest.raises(sevgui.InputError, match=r"h1\.m"):
        study.predict(tmp_path / "h1.m")


def test_study_without_network_refuses_a_case(study):
    with pytest.raises(sevgui.InputError, match="no network"):
        study.without_network().predict(get_example_case_path())
    with pytest.raises(sevgui.InputError, match="no network"):
        study.without_network().predict(study.table[:1], verify="all")


def test_zipped_table_is_not_a_snapshot(tmp_path):
    for member_name, expected in (("states.csv", False), ("grid_EQ.xml", True)):
        with ZipFile(tmp_path / "input.zip", "w") as zip_file:
            zip_file.writestr(member_name, "")
        assert is_snapshot_path(tmp_path / "input.zip") == expected


def test_commands_simulate_a_study_and_verify_snapshots(tmp_path, capsys):
    case_path = shutil.copy(get_example_case_path(), tmp_path / "case.m")
    study_path = tmp_path / "grid.sevgui"
    options = ["--outage", "3-4", "--states", "60", "--workers", "1"]
    assert main(["simulate", str(case_path), *options, "-o", str(study_path)]) == 0
    case_path.unlink()
    assert list(tmp_path.iterdir()) == [study_path]
    write_snapshot(tmp_path / "h1.m", branch=set_cell(13, 10, 0))
    command = ["predict", str(study_path), str(tmp_path), "-o", str(tmp_path / "out.csv")]
    assert main(command) == 0
    assert main([*command, "--fail-if-not-secure"]) == 3
    assert "h1.m: Unlike in any learning state, line 10-11 is out." in capsys.readouterr().out
    assert main([*command, "--fail-if-not-secure", "--verify", "unsettled"]) == 0
    assert pd.read_csv(tmp_path / "out.csv")[f"{SEVERITY} basis"].tolist() == ["simulation"]
    assert sevgui.open_study(study_path).verification_record.empty

    options = ["--verify", "all", "--update-record", "--required-margin", "5000", "--fail-if-not-secure"]
    assert main([*command, *options]) == 3
    saved_study = sevgui.open_study(study_path)
    assert saved_study.verification_record["Verified"].tolist() == [1]
    assert saved_study._document.assessment_settings.required_margin == 0
