"""Tests of states from hourly profiles and from snapshots."""

import numpy as np
import pandas as pd
import pytest
from support.matpower_cases import format_case, make_branch, make_bus, make_network, make_unit
from support.psse_cases import format_line, format_load, format_raw, read_raw_text

from sevgui.errors import InputError
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.states.profiles import ProfileTable, match_profiles, read_scenario_table
from sevgui.grid.states.sampler import StateSampler
from sevgui.grid.states.settings import SamplingSettings
from sevgui.grid.states.snapshots import read_snapshots


@pytest.fixture(scope="module")
def example():
    return read_network(get_example_case_path())


def match_frames(network, *frames):
    tables = [
        ProfileTable(f"table{number}.csv", pd.DataFrame(frame)) for number, frame in enumerate(frames, 1)
    ]
    return match_profiles(network, tables)


def make_sampler(network, source):
    return StateSampler(network, SamplingSettings(), None, (), source)


def test_states_have_the_megawatts_of_their_hours(example):
    frame = pd.read_csv(get_example_case_path().with_name("two_valleys_profile.csv"))
    profiles = match_frames(example, frame)
    sampler = make_sampler(example, profiles)
    states = [sampler.sample_state(index) for index in range(56)]
    hours = frame.iloc[[sampled.source_row for sampled in states]]
    sink = example.names.parse_buses("area 2")
    assert profiles.notes == ()
    assert [sampled.state.load.real[sink].sum() for sampled in states] == pytest.approx(
        hours["Area 2 [MW]"].tolist()
    )
    assert [sampled.solution.generation.real[3] for sampled in states] == pytest.approx(
        hours["Pass Wind [MW]"].tolist()
    )
    assert [sampled.group for sampled in states] == (hours.index // 24 + 1).tolist()
    assert np.bincount(hours.index // 168).tolist() == pytest.approx([14] * 4, abs=2)
    extremes = sampler.sample_screening_states()
    assert frame["Pass Wind [MW]"][extremes["windy"].source_row] == frame["Pass Wind [MW]"].max()
    assert extremes["heavy"].source_row == (frame["Area 1 [MW]"] + frame["Area 2 [MW]"]).idxmax()


@pytest.mark.parametrize(
    "header, target, megawatts",
    [
        ("2", "area 2", 2),
        ("AREA_2 (kW)", "area 2", 0.002),
        ("Area 2 load [%]", "area 2", 24.2),
        ("8", "bus 8", 2),
        ("Load bus 8 [MW]", "bus 8", 2),
        ("City", "bus 8", 2),
        ("zone 1", "zone 1", 2),
        ("System load [GW]", "the system", 2000),
        ("pass wind [pu]", "unit G4", 500),
        ("G14", "unit G14-1 + unit G14-2", 2),
    ],
)
def test_column_headers_are_matched(example, header, target, megawatts):
    profiles = match_frames(example, {header: [2]})
    assert profiles.matches[0].target == target
    assert profiles.values[0, 0] == pytest.approx(megawatts)


def test_numbers_are_buses_if_more_are_buses_than_areas(example):
    assert [match.kind for match in match_frames(example, {"2": [1], "3": [1], "4": [1]}).matches] == [
        "bus"
    ] * 3


def test_unmatched_column_is_named_and_time_columns_are_not(example):
    profiles = match_frames(example, {"Hour": [1], "When": ["2025-01-01"], "area 1": [300], "Pas Wind": [1]})
    assert [match.kind for match in profiles.matches] == ["time", "time", "area", "unmatched"]
    assert profiles.notes[0].endswith('"Pas Wind".')


def test_area_total_includes_its_bus_with_a_profile(example):
    profiles = match_frames(example, {"area 2": [1000], "bus 8": [400], "bus 5": [50]})
    load = profiles.compute_load(0, example.state.load).real
    assert load[[4, 7]] == pytest.approx([50, 400])
    assert load.sum() == pytest.approx(1390)
    assert profiles.compute_totals(example)["Load [MW]"].tolist() == pytest.approx([1390])


@pytest.mark.parametrize(
    "times",
    [
        {"Month": np.repeat([1, 1, 1, 2, 2, 2], 4), "Day": np.repeat([1, 2, 3, 1, 2, 3], 4)},
        {"Timestamp": pd.date_range("2025-01-01", periods=24, freq="6h")},
        {"t": pd.date_range("2025-01-01", periods=24, freq="6h").strftime("%d/%m/%Y %H:%M")},
    ],
)
def test_rows_of_a_day_share_a_group(example, times):
    assert (
        match_frames(example, times | {"area 1": [300] * 24}).days.tolist()
        == np.repeat(range(1, 7), 4).tolist()
    )


@pytest.mark.parametrize(
    "frames, message",
    [
        ([{"area 1": [1, "off"]}], 'table1.csv, row 2: "area 1" is "off", not a number'),
        ([{"area 1": [1, None]}], 'table1.csv, row 2: "area 1" has no value'),
        ([{"area 1": [1, 2]}, {"G4": [1]}], "table2.csv has 1 row and table1.csv has 2"),
        ([{"area 1": [1]}, {"1": [1]}], "both set area 1"),
        ([{"area 1": [1], "Day": [1]}, {"G4": [1], "Day": [2]}], 'table2.csv, row 1: "Day" is 2'),
        ([{"area 9": [1]}], 'No column of table1.csv .*"area 9"'),
    ],
)
def test_invalid_profile_error_names_the_table_and_the_cause(example, frames, message):
    with pytest.raises(InputError, match=message):
        match_frames(example, *frames)


def test_hour_with_no_solution_is_listed_and_another_is_drawn(tmp_path):
    network = make_network(
        tmp_path, [make_bus(1, bus_type=3), make_bus(2, 100)], [make_unit(1)], [make_branch(1, 2, 0.1)]
    )
    sampler = make_sampler(network, match_frames(network, {"bus 2": [100, 200, 900, 300]}))
    states = [sampler.sample_state(index) for index in range(4)]
    assert {row for sampled in states for row in sampled.failed_rows} == {2}
    assert {sampled.source_row for sampled in states} == {0, 1, 3}


def test_matpower_scenario_table_is_a_profile(tmp_path, example):
    (tmp_path / "scenarios.m").write_text(
        "function chgtab = scenarios\ndefine_constants;\nchgtab = [\n"
        "1 0 CT_TAREALOAD 2 CT_LOAD_ALL_P CT_REP 900;\n1 0 CT_TGEN 7 PMAX CT_REL 0.5;\n"
        "2 0 CT_TAREALOAD 2 CT_LOAD_ALL_P CT_REP 800;\n2 0 CT_TGEN 7 PMAX CT_REL 0.2;\n"
        "2 0 CT_TBRCH 1 BR_STATUS CT_REP 0;\n];\n"
    )
    profiles = match_profiles(example, [read_scenario_table(tmp_path / "scenarios.m")])
    assert [match.target for match in profiles.targets] == ["unit G4", "area 2"]
    assert profiles.values.tolist() == [[125, 900], [50, 800]]
    assert "1 column not used" in profiles.notes[0]


def test_snapshots_are_solved_as_given_and_bad_files_are_named(tmp_path):
    lines = [format_line(1, 2, "A"), format_line(1, 2, "B", 0.2)]
    network = read_raw_text(tmp_path, format_raw(branch=lines))
    directory = tmp_path / "snapshots"
    directory.mkdir()
    files = {
        "h2.raw": format_raw(branch=lines[::-1], load=[format_load(2, "150,20,0,0,0,0")]),
        "h10.raw": format_raw(branch=lines[1:]),
        "new.raw": format_raw(branch=[*lines, format_line(1, 2, "C")]),
        "other.raw": format_raw(branch=[lines[0], format_line(1, 2, "B", 0.3)]),
        "broken.raw": "nothing",
        "readme.txt": "",
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    snapshots = read_snapshots(network, directory)
    assert snapshots.names == ("h2.raw", "h10.raw")
    for expected_note in (
        "broken.raw can't be read",
        "line 1-2 circuit C is new",
        "circuit B has another impedance",
    ):
        assert expected_note in " ".join(snapshots.notes)
    sampler = make_sampler(network, snapshots)
    states = [sampler.sample_state(index) for index in range(4)]
    assert sampler.varying_elements == (0,)
    assert {sampled.source_row for sampled in states[:2]} == {0, 1}
    for sampled, variation in zip(states[:2], states[2:], strict=True):
        expected_voltage = read_network(directory / snapshots.names[sampled.source_row]).voltage
        assert sampled.solution.voltage == pytest.approx(expected_voltage, abs=1e-6)
        assert variation.group == sampled.group
        assert variation.state.load[1] != sampled.state.load[1]


def test_directory_with_no_usable_snapshot_is_refused(tmp_path, example):
    with pytest.raises(InputError, match="has no case files"):
        read_snapshots(example, tmp_path)
    tables = [make_bus(1, bus_type=3), make_bus(20, 100)], [make_unit(1)], [make_branch(1, 20, 0.1)]
    (tmp_path / "other.m").write_text(format_case(*tables))
    with pytest.raises(InputError, match=r"other\.m is not the network of two_valleys\.m: line 1-20 is new"):
        read_snapshots(example, tmp_path)
