"""Operating limits of a simulated study: snapshots, states that only learn, verification and filling."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.control_studies import MARGIN, SEVERITY, get_control_study, get_limited_study
from support.limit_tables import get_limit_study
from support.pdf_pages import read_pdf_pages
from support.snapshot_cases import set_cell, write_snapshot

import sevgui
from sevgui.assessment.operating_limits.derivation import derive_limits
from sevgui.assessment.operating_limits.editing import set_limit
from sevgui.assessment.operating_limits.learning_data import load_limit_data
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.staleness import describe_staleness
from sevgui.assessment.operating_limits.wording import describe_verification
from sevgui.assessment.study_predictions import RowFilter
from sevgui.cli.main import main
from sevgui.errors import InputError
from sevgui.grid.control.state_shifts import StateShifter
from sevgui.grid.network import get_example_case_path
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings, VerifiedRecord
from sevgui.training.trainer import train_model
from sevgui.workflows.limits import write_limits
from sevgui.workflows.network.limit_filling import fill_regions
from sevgui.workflows.network.limit_verification import verify_limits
from sevgui.workflows.network.snapshots import predict_snapshots
from sevgui.workflows.network.state_editing import build_origin
from sevgui.workflows.network.verification import verify_predictions

LOAD = "Regional load [MW]"
INTERFACE = "Interface Corridor [MW]"


def replace_regions(study, **changes):
    limits = study.operating_limits
    regions = tuple(replace(region, **changes) if region.constant else region for region in limits.regions)
    return study.with_operating_limits(replace(limits, regions=regions))


def test_snapshot_with_a_difference_has_no_limit(tmp_path):
    study = get_limited_study()
    (tmp_path / "bad.m").write_text("not a case")
    paths = [
        write_snapshot(tmp_path / "plain.m", 0.8),
        write_snapshot(tmp_path / "derated.m", 0.8, branch=set_cell(0, 5, 400)),
        tmp_path / "bad.m",
    ]
    predictions = predict_snapshots(study, paths)
    for result in (predictions, verify_predictions(study, predictions, "all").predictions):
        table = result.table
        assert list(table["Within limits"]) == [True, False, False]
        assert list(table["Headroom [MW]"].notna()) == [True, False, False]
        assert list(table["Operating limit [MW]"].notna()) == [True, False, False]
        assert list(result.row_masks[RowFilter.OUTSIDE_LIMITS]) == [False, True, True]
        assert "has another rating" in table["Limit warning"][1]
        assert "bad.m" in table["Limit warning"][2]

    predictor = LimitPredictor(study)
    states = [build_origin(study, predictions.resolved_states[row]).values for row in (0, 1)]
    assert predictor.predict_state(states[0]).is_within
    assert np.isnan(predictor.predict_state(states[1]).headroom)
    assert "has another rating" in predictor.predict_state(states[1]).warning
    assert list(predictor.predict_table(pd.DataFrame(states))["is_within"]) == [True, False]


def test_states_that_only_learn_neither_narrow_the_bound_nor_enter_the_record():
    rng = np.random.default_rng(0)
    severity = "Post-contingency margin: line 1-2 [MW]"
    table = pd.DataFrame(
        {LOAD: rng.uniform(700, 1700, 4000), "Learning only": ["no"] * 1000 + ["yes"] * 3000}
    )
    table[severity] = 2100 - table[LOAD] + rng.normal(0, 1, 4000) * np.repeat([50, 5], [1000, 3000])
    studies = [
        StudyDocument(rows, [train_model(rows, severity, [LOAD])]).with_criteria(required_margin=900)
        for rows in (table[:1000], table)
    ]
    fair_data, extended_data = map(load_limit_data, studies)
    assert list(np.flatnonzero(extended_data.is_test)) == list(np.flatnonzero(fair_data.is_test))
    fair, extended = (derive_limits(study, LimitSettings(LOAD, max_terms=0)) for study in studies)
    assert extended.record.state_count == fair.record.state_count
    assert extended.regions[0].state_count == fair.regions[0].state_count + 3000
    # The 1 % quantile of the fair states' true limit; that of all 4,000 states is 1,112.
    assert extended.regions[0].constant == pytest.approx(1200 - 2.326 * 50, abs=15)


@pytest.mark.parametrize(("attribute", "max_terms"), [(LOAD, 0), (INTERFACE, 2)])
def test_verified_states_are_new_solved_and_just_inside(attribute, max_terms):
    study = get_limited_study(attribute, max_terms)
    network = study.network
    verified = verify_limits(study, 3)
    assert len(verified.states) >= 3
    for state in verified.states:
        values = network.measure_state(state.solved)
        result = LimitPredictor(study).predict_state(values)
        valid_range = study.operating_limits.regions[state.region_index].attribute_range
        assert result.region_index == state.region_index
        assert 0 <= result.headroom <= 0.01 * (valid_range.high - valid_range.low) + 1e-9
        assert state.value == pytest.approx(values[attribute])
        assert values["System load [MW]"] == pytest.approx(
            values["System generation [MW]"] - values["System losses [MW]"], abs=0.3
        )
        assert not (
            study.table["System reactive load [Mvar]"].eq(values["System reactive load [Mvar]"])
            & study.table[LOAD].eq(values[LOAD])
        ).any()
        assert list(state.results) == list(network.severities)


def test_limit_that_is_too_high_is_violated():
    study = get_limited_study()
    limits = study.operating_limits
    region = max(limits.regions, key=lambda region: region.state_count)
    constant = float(study.table[LOAD].quantile(0.9))
    study = study.with_operating_limits(replace(limits, regions=(replace(region, constant=constant),)))
    verified = verify_limits(study, 6)
    margins = [
        study.network.measure_state(state.solved)[MARGIN] - state.results[SEVERITY].value
        for state in verified.states
    ]
    expected_count = sum(
        state.results[SEVERITY].applies and not margin >= study.assessment_settings.required_margin
        for state, margin in zip(verified.states, margins, strict=True)
    )
    assert expected_count >= 4
    assert verified.limits.regions[0].verified_record == VerifiedRecord(6, expected_count)
    assert list(verified.violations["contingency"]) == [SEVERITY] * expected_count
    assert "more than the stated risk in region 1" in describe_verification(verified.limits)


@pytest.mark.parametrize("attribute", ["Interchange area 1 [MW]", "Q reserve G14 [Mvar]", "P G12 [MW]"])
def test_shift_reaches_a_value(attribute):
    network = get_control_study(("transfer",), 40).network
    solved = network.rebuild_state(0)
    before = network.measure_attributes(solved)

    def measure_value(state):
        return network.measure_attributes(state)[attribute]

    target = before[attribute] + 10
    moved = StateShifter(network, attribute).shift_state(
        solved, measure_value, lambda state: measure_value(state) - target, 0.5
    )
    after = network.measure_attributes(moved)
    assert after[attribute] == pytest.approx(target, abs=0.5)
    if attribute.startswith("Interchange"):  # by the transfer, which leaves the sink's own plant alone
        assert after["P G14 [MW]"] == before["P G14 [MW]"]
        assert after[LOAD] > before[LOAD]


def test_verification_refusals():
    study = get_limited_study()
    with pytest.raises(InputError, match="no network"):
        get_limit_study().operating_limits.verify()
    with pytest.raises(InputError, match="out of date"):
        verify_limits(study.with_criteria(required_margin=1), 5)
    with pytest.raises(InputError, match="whole number"):
        verify_limits(study, 0)
    with pytest.raises(InputError, match="No new state could be moved"):
        verify_limits(replace_regions(study, constant=1.0), 1)


def test_edit_clears_the_record_of_its_region():
    study = replace_regions(get_limited_study(), verified_record=VerifiedRecord(10, 0))
    limits = study.operating_limits
    edited = set_limit(study, limits, 0, limits.regions[0].constant - 5)
    assert edited.regions[0].verified_record is None


def test_fill_adds_learning_states_to_the_small_region():
    study = get_limited_study()
    limits = study.operating_limits
    index = min(range(len(limits.regions)), key=lambda index: limits.regions[index].state_count)
    assert fill_regions(study, 1).study is study
    filled = fill_regions(study, limits.regions[index].state_count + 4, worker_count=0).study
    added = filled.table[len(study.table) :]
    assert list(added["Learning only"]) == ["yes"] * 4
    assert list(LimitPredictor(study).predict_table(added)["region"]) == [index + 1] * 4
    assert not describe_staleness(filled)
    assert filled.operating_limits.record.state_count == limits.record.state_count


def test_command_verifies_in_a_worker_as_python_does(tmp_path, capsys):
    path = tmp_path / "study.sevgui"
    save_study(get_limited_study(), path)
    expected = sevgui.open_study(path).operating_limits.verify(2, workers=0)
    assert main(["limits", str(path), "--verify", "2", "--workers", "1", "--save"]) == 0
    assert "Simulated just inside the limits" in capsys.readouterr().out
    assert load_study(path).operating_limits == expected._limits
    assert expected.rules()["verified"].max() == 2


def test_guide_defines_the_simulation(qapp, tmp_path):
    study = replace_regions(get_limited_study(), verified_record=VerifiedRecord(10, 1))
    write_limits(study, tmp_path / "guide.pdf")
    text = "".join("".join(read_pdf_pages(tmp_path / "guide.pdf")).split())
    digest = hashlib.sha256(get_example_case_path().read_bytes()).hexdigest()
    for expected in (
        f"two_valleys.m has the SHA-256 {digest}",
        "The load grows at 9 buses (5, 6, 7, 8, 9, 10, 11, 14 and 15)",
        "the power comes from the units outside the sink",
        "Interface Corridor is the sum of the MW into",
        "line 4-5 circuit 2 at bus 4",
        "1 violation in 10 states",
    ):
        assert "".join(expected.split()) in text
