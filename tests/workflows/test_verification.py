"""Verification of table rows and typed states, its verdicts, and the running record."""

import hashlib
from math import nan

import numpy as np
import pytest

import sevgui
from sevgui.assessment.security.criteria import build_criteria
from sevgui.assessment.security.simulated_verdicts import classify_simulated, combine_simulated
from sevgui.grid.network import get_example_case_path
from sevgui.grid.verification.study_network import SimulatedSeverity
from sevgui.workflows.network.verification import verify_state
from sevgui.workflows.simulation.state_sources import get_example_profile_path
from tests.support.snapshot_cases import set_cell, simulate_example_study, write_snapshot

CASE = get_example_case_path()
SEVERITY = "Severity: line 3-4 [MW]"
LOADING = "Loading: line 3-4 [%]"
MARGIN = "Pre-contingency margin [MW]"


@pytest.fixture
def study():
    return simulate_example_study().with_criteria()


def assert_table_is_reproduced(study, states, tolerance):
    table = study.predict(states, verify="all")
    for severity in study.models:
        expected = study.table[severity][: len(states)].tolist()
        assert table[f"{severity} simulated"].tolist() == pytest.approx(expected, abs=tolerance, nan_ok=True)
        assert set(table[f"{severity} basis"]) == {"simulation"}


def test_rows_are_rebuilt_by_name_or_by_their_values(study):
    assert_table_is_reproduced(study, study.table[:12], 0.5)
    assert_table_is_reproduced(study, study.table[:3].drop(columns="State"), 0.5)
    assert all(pair.is_stored_state for pair in study._document.verification_record.pairs)


@pytest.mark.parametrize("source", ["profiles", "snapshots"])
def test_states_of_a_source_are_rebuilt_from_the_file(tmp_path, source):
    write_snapshot(tmp_path / "a.m", 0.8, branch=set_cell(17, 8, 1.02))
    write_snapshot(tmp_path / "b.m", 1.0, bus=set_cell(4, 2, 30))
    for index in range(6):
        write_snapshot(tmp_path / f"c{index}.m", 0.85 + index / 40)
    options = {source: tmp_path if source == "snapshots" else get_example_profile_path()}
    sevgui.simulate(CASE, "3-4", states=40, workers=0, **options).save(tmp_path / "grid.sevgui")
    study = sevgui.open_study(tmp_path / "grid.sevgui")
    assert list(study.models) == [SEVERITY]
    assert_table_is_reproduced(study, study.table, 0.5)
    assert study._document.network.request.state_source.row_count >= 8


def test_workers_give_the_same_results(study):
    expected = study.predict(study.table[:1], verify="all", workers=0)
    assert study.predict(study.table[:1], verify="all", workers=2).equals(expected)


def test_only_unsettled_pairs_are_simulated(study):
    study = study.with_criteria(required_margin=float((study.table[MARGIN] - study.table[SEVERITY]).median()))
    states = study.table[:25]
    before = study.predict(states)
    after = study.predict(states, verify="unsettled")
    is_unsettled = before[f"{SEVERITY} verdict"].isin(["uncertain", "not assessed"])
    assert 0 < is_unsettled.sum() < len(states)
    assert (after[f"{SEVERITY} basis"] == "simulation").equals(is_unsettled)
    is_secure = states[MARGIN] - states[SEVERITY] >= study._document.assessment_settings.required_margin
    expected = np.where(
        is_unsettled, np.where(is_secure, "secure", "insecure"), before[f"{SEVERITY} verdict"]
    )
    assert after[f"{SEVERITY} verdict"].tolist() == expected.tolist()
    assert set(after["Worst verdict"]) <= {"secure", "insecure"}
    assert f"{SEVERITY} basis" not in study.predict(after)


@pytest.mark.parametrize(
    ("column", "change"), [("Load bus 8 [MW]", 60), ("V bus 9 [pu]", -0.05), (MARGIN, 300)]
)
def test_edited_row_is_not_verified_as_the_original(study, column, change):
    states = study.table[:2].copy()
    states.loc[0, column] += change
    with pytest.warns(UserWarning, match="not the stored state S00001"):
        table = study.predict(states, verify="all")
    assert table[f"{LOADING} basis"].tolist() == ["tree", "simulation"]
    assert table[f"{LOADING} simulated"].isna().tolist() == [True, False]


def test_typed_state_gives_the_results_of_its_snapshot(study, tmp_path):
    path = write_snapshot(tmp_path / "h1.m", 0.95, bus=set_cell(7, 5, 100))
    row = study.predict(path, verify="all").iloc[0]
    verified = verify_state(study._document, row.to_dict())
    assert not verified.resolved.is_stored
    for severity in study.models:
        assert verified.simulated[severity].value == pytest.approx(row[f"{severity} simulated"], abs=1)


def test_typed_state_may_have_a_prior_outage(study, tmp_path):
    row = study.predict(write_snapshot(tmp_path / "h1.m", branch=set_cell(0, 10, 0)), verify="all").iloc[0]
    verified = verify_state(study._document, row.to_dict())
    assert verified.results["Severity: line 1-2 [MW]"].verdict == "does not apply"
    assert verified.simulated[SEVERITY].value == pytest.approx(row[f"{SEVERITY} simulated"], abs=1)


def test_incomplete_typed_state_names_what_is_missing(study, tmp_path):
    values = study.predict(write_snapshot(tmp_path / "h1.m")).iloc[0].drop(["Load bus 8 [MW]", "Line 2-4"])
    with pytest.raises(sevgui.InputError, match=r'lacks 2 values, "Load bus 8 \[MW\]" and "Line 2-4"'):
        verify_state(study._document, values.to_dict())


@pytest.mark.parametrize(
    ("value", "islanded_load", "applies", "verdict", "reason"),
    [
        (100, 0, True, "secure", "Simulated"),
        (500, 0, True, "insecure", "Simulated"),
        (nan, 0, True, "insecure", "collapse"),
        (-20, 35, True, "insecure", "Islands 35 MW"),
        (nan, 0, False, "does not apply", ""),
    ],
)
def test_verdict_rests_on_the_simulated_result(study, value, islanded_load, applies, verdict, reason):
    criterion = build_criteria(study._document)[SEVERITY]
    result = classify_simulated(criterion, SimulatedSeverity(value, 500, islanded_load, applies, ""))
    assert result.verdict == verdict
    assert reason in result.reason


def test_derived_severities_follow_from_their_sources(study):
    network = study._document.network
    results = {
        "Severity: line 1-2 [MW]": SimulatedSeverity(nan, 500, 0, False, ""),
        "Severity: line 3-4 [MW]": SimulatedSeverity(120, 500, 0, True, ""),
        "Severity: line 7-8 [MW]": SimulatedSeverity(30, 500, 12, True, ""),
    }
    assert combine_simulated(network, "Post-contingency margin: line 7-8 [MW]", results).value == 470
    worst = combine_simulated(network, "Post-contingency margin: worst case [MW]", results)
    assert worst.value == 380
    assert worst.islanded_load == 12


def test_record_scores_each_pair_once_and_is_saved(study, tmp_path):
    states = study.table[:10]
    before = study.predict(states)
    study.predict(states, verify="all")
    study.predict(states[:4], verify="all")
    study.save(tmp_path / "grid.sevgui")
    record = sevgui.open_study(tmp_path / "grid.sevgui").verification_record.loc[SEVERITY]
    assert record["Verified"] == 10
    assert record["Called secure"] == (before[f"{SEVERITY} verdict"] == "secure").sum()
    errors = (before[f"{SEVERITY} estimate"] - states[SEVERITY]).abs()
    assert record["Mean error"] == pytest.approx(errors.mean(), abs=0.5)


def test_changed_tree_starts_a_new_record(study):
    study.predict(study.table[:2], verify="all")
    study._document = study._document.with_models([study.models[SEVERITY].pruned(1)._model])
    assert set(study.verification_record.index) == study.models.keys() - {SEVERITY}


def test_limits_of_the_run_become_the_criteria():
    study = sevgui.simulate(
        CASE, "3-4", indices=["loading", "voltage"], max_loading=40, min_voltage=1.1, states=40, workers=0
    ).without_network()
    assert [criterion.limit for criterion in build_criteria(study._document).values()] == [40, 1.1]


def test_log_has_the_digest_of_the_case(study):
    digest = hashlib.sha256(CASE.read_bytes()).hexdigest()
    assert f"Case two_valleys.m has the SHA-256 {digest}." in study._document.change_log


def test_invalid_options_are_rejected(study):
    with pytest.raises(sevgui.InputError, match='"unsettled" or "all"'):
        study.predict(study.table[:1], verify=True)
    with pytest.raises(sevgui.InputError, match='Did you mean "states"'):
        sevgui.simulate(CASE, "3-4", state=10)
