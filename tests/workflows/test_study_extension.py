"""An extended study equals a longer run, and targeted states never reach scores or calibration."""

import numpy as np
import pandas as pd
import pytest
from support.control_studies import CONTINGENCIES, SEVERITY, get_control_study, simulate_example

from sevgui.engine.cross_validation import NEVER_HELD_OUT
from sevgui.errors import InputError
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.security.severity_indices import StateEvaluator
from sevgui.grid.states.profiles import ProfileTable, match_profiles
from sevgui.model.prediction import predict_batch
from sevgui.storage.study_file import load_study, save_study
from sevgui.workflows.network.study_extension import add_contingencies, add_states
from sevgui.workflows.simulation.simulated_study import train_simulated_study


@pytest.fixture(scope="module")
def study():
    return get_control_study(state_count=60)


@pytest.fixture
def simulated_names(monkeypatch):
    """The name of each contingency whose margin is simulated, once for each state."""
    names = []
    iter_results = StateEvaluator.iter_results

    def record_call(evaluator, index_name, contingencies):
        names.extend(contingency.name for contingency in contingencies)
        return iter_results(evaluator, index_name, contingencies)

    monkeypatch.setattr(StateEvaluator, "iter_results", record_call)
    return names


def test_more_states_equal_a_longer_run(study, simulated_names):
    extended = add_states(study, 10, worker_count=0).study
    assert len(simulated_names) == 10 * len(CONTINGENCIES)
    pd.testing.assert_frame_equal(extended.table, simulate_example(70).table)
    assert len(extended.models[SEVERITY].dataset.table) == 70


def test_another_contingency_equals_a_run_that_had_it(study, simulated_names):
    extended = add_contingencies(study, "7-8", worker_count=0).study
    assert simulated_names == ["line 7-8"] * 60
    header = "Severity: line 7-8 [MW]"
    expected = simulate_example(60, (*CONTINGENCIES, "7-8")).table[header]
    assert list(extended.table[header]) == pytest.approx(list(expected), abs=0.5, nan_ok=True)
    assert header in extended.models
    assert extended.models[SEVERITY] is study.models[SEVERITY]


def test_states_with_a_prior_outage_only_learn(study, tmp_path):
    extended = add_states(study, 20, prior_outage="8-11", worker_count=0).study
    extended = add_contingencies(extended, "7-8", worker_count=0).study
    save_study(extended, tmp_path / "extended.sevgui")
    reopened = load_study(tmp_path / "extended.sevgui")

    assert list(reopened.table["Line 8-11"]) == ["in"] * 60 + ["out"] * 20
    model = reopened.models[SEVERITY]
    assert "Line 8-11" in model.attributes
    assert "Learning only" not in model.dataset.domains
    assert list(model.dataset.partition[:60]) == list(study.models[SEVERITY].dataset.partition)
    for model in reopened.models.values():
        has_value = model.dataset.table[model.severity].notna().to_numpy()[60:]
        assert set(model.dataset.partition[60:][has_value]) == {NEVER_HELD_OUT}
    values = reopened.network.measure_state(reopened.network.rebuild_state(79))
    assert values == pytest.approx(dict(reopened.table.iloc[79][list(values)]), abs=0.3)


def test_states_of_a_region_fall_in_it():
    study = get_control_study()
    model = study.models[SEVERITY]
    leaf = int(model.leaves[-1])
    assert leaf > 0
    table = add_states(study, 8, region=(model, leaf), worker_count=0).study.table
    assert set(predict_batch(model, table[120:]).outputs["leaf"]) == {leaf}
    assert list(table["Learning only"]) == ["no"] * 120 + ["yes"] * 8


def test_targeted_states_share_no_day_with_held_out_states():
    path = get_example_case_path()
    frame = pd.read_csv(path.with_name("two_valleys_profile.csv"))
    profiles = match_profiles(read_network(path), [ProfileTable("profile", frame)])
    study = train_simulated_study(simulate_example(80, indices=("loading",), state_source=profiles))[0]
    extended = add_states(study, 10, prior_outage="5-6", worker_count=0).study
    days = extended.table["Day"].to_numpy()
    for model in extended.models.values():
        partition = model.dataset.partition
        held_out_rows = np.union1d(model.dataset.test_rows, np.flatnonzero(partition >= 0))
        assert len(held_out_rows) > 30
        assert set(days[held_out_rows]).isdisjoint(days[80:])


@pytest.mark.parametrize(
    ("extend", "message"),
    [
        (lambda study: add_states(study, 0), "from 1 to"),
        (lambda study: add_states(study, 5, prior_outage="3-99"), "not an element"),
        (lambda study: add_states(study, 5, prior_outage=" "), "Name the prior outage"),
        (lambda study: add_contingencies(study, "6-3"), "already has"),
        (lambda study: add_states(study.with_network(None), 5), "no network"),
    ],
)
def test_invalid_extension_is_refused(study, extend, message):
    with pytest.raises(InputError, match=message):
        extend(study)
