"""The post-contingency margins and worst cases that one step adds to a study."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.preprocessing.pipeline import run_pipeline
from sevgui.errors import InputError
from sevgui.model.severity_kinds import get_severity_kind
from sevgui.storage.conversion import decode_pipeline, encode_pipeline
from sevgui.study.document import StudyDocument
from sevgui.workflows.derived_severities import prepare_derived_severities
from sevgui.workflows.training import propose_tasks, train_severities

NAN = np.nan
MARGIN = "Pre-contingency margin [MW]"
WORST_MARGIN = "Post-contingency margin: worst case [MW]"
TABLE = pd.DataFrame(
    {
        "Line 1-2": ["in", "out", "in", "in"],
        MARGIN: [500.0, 400, 300, 200],
        "Severity: line 1-2 [MW]": [100, NAN, 50, 65535],
        "Severity: line 3-4 [MW]": [20, 150, NAN, 10],
        "Voltage: line 1-2 [pu]": [0.95, NAN, 0.99, 0.97],
        "Voltage: line 3-4 [pu]": [0.98, 0.91, 0.92, 0.99],
        "Load lost: line 3-4 [MW]": [0.0, 30, 0, 0],
    }
)


def test_derived_values_skip_prior_outages_and_keep_collapses():
    table = prepare_derived_severities(StudyDocument(TABLE)).study.table
    expected = {
        "Post-contingency margin: line 1-2 [MW]": [400, NAN, 250, NAN],
        "Post-contingency margin: line 3-4 [MW]": [480, 250, NAN, 190],
        "Severity: worst case [MW]": [100, 150, NAN, NAN],
        "Voltage: worst case [pu]": [0.95, 0.91, 0.92, 0.97],
        WORST_MARGIN: [400, 250, NAN, NAN],
        "Load lost: worst case [MW]": [0.0, 30, 0, 0],
    }
    pd.testing.assert_frame_equal(table.drop(columns=TABLE.columns), pd.DataFrame(expected))


def test_stored_step_is_replayed_on_new_data_with_a_new_contingency():
    pipeline = prepare_derived_severities(StudyDocument(TABLE)).study.pipeline
    pipeline = decode_pipeline(encode_pipeline(pipeline))
    table = run_pipeline(TABLE.assign(**{"Severity: line 5-6 [MW]": [450.0, 0, 0, 0]}), pipeline).table
    np.testing.assert_array_equal(table[WORST_MARGIN], [50, 250, NAN, NAN])


def test_second_request_adds_nothing():
    study = prepare_derived_severities(StudyDocument(TABLE)).study
    with pytest.raises(InputError, match="no severity to add"):
        prepare_derived_severities(study)


def test_confirmed_kinds_carry_over_and_unknown_kinds_are_named(rng):
    losses = ["Verlust Nord [MW]", "Verlust Ost [MW]"]
    table = pd.DataFrame(rng.uniform(0, 100, (60, 4)), columns=["Load [MW]", MARGIN, *losses])
    study = StudyDocument(table).with_severities(losses)
    with pytest.raises(InputError, match="Verlust Ost"):
        prepare_derived_severities(study)
    tasks = propose_tasks(study, losses, None, {"severity_kind": "margin_loss"})
    change = prepare_derived_severities(train_severities(study, tasks).add_to_study(study))
    assert not change.tasks
    tasks = propose_tasks(change.study, ["Severity: worst case [MW]", WORST_MARGIN])
    models = train_severities(change.study, tasks).models
    assert [get_severity_kind(model) for model in models] == ["margin_loss", "margin"]
    assert models[1].attributes == ["Load [MW]", MARGIN]
