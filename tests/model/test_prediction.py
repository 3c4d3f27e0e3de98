"""Tests of predictions and their warnings."""

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model

BASE_STATE = {"Load [MW]": 700.0, "Line 2-3": "in"}


@pytest.fixture(scope="module")
def model():
    return train_model(make_grid_table(np.random.default_rng(0)), GRID_SEVERITY)


def predict_with_changes(model, changes):
    return predict_table(model, pd.DataFrame([BASE_STATE | changes])).iloc[0]


@pytest.mark.parametrize(
    "changes", [{}, {"Line 2-3": " IN "}, {"Load [MW]": "700,0"}, {"V bus 4 [pu]": np.nan}, {"Other": "x"}]
)
def test_in_domain_state_gets_leaf_and_no_warning(model, changes):
    prediction = predict_with_changes(model, changes)
    assert prediction.low < 140 < prediction.high
    assert prediction.high - prediction.low < 25
    assert prediction.warning == ""
    assert prediction.leaf in model.get_rules_table().leaf.to_numpy()


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"Load [MW]": 901.0}, '"Load [MW]" is outside the learned range'),
        ({"Load [MW]": np.inf}, '"Load [MW]" is outside the learned range'),
        ({"V bus 4 [pu]": 0.8}, '"V bus 4 [pu]" is far outside'),
        ({"V bus 4 [pu]": "Bad Input"}, '"V bus 4 [pu]" is not a number'),
        ({"Line 2-3": "tripped"}, '"Line 2-3" has a status that no learning state had'),
        ({"Line 7-8": "out"}, '"Line 7-8" has a status that no learning state had'),
        ({"Line 1-2": "Out"}, 'Does not apply: prior outage, "Line 1-2" is out'),
    ],
)
def test_out_of_domain_value_gets_one_warning_naming_attribute(model, changes, warning):
    warning_text = predict_with_changes(model, changes).warning
    assert warning_text.startswith(warning)
    assert ";" not in warning_text


def test_missing_value_follows_both_branches_by_weight(model):
    line_out, line_missing, line_in = (
        predict_with_changes(model, {"Line 2-3": category}) for category in ("out", None, "in")
    )
    out_fraction = model.tree["weight"][1] / model.tree["weight"][0]
    assert line_missing.estimate == pytest.approx(
        out_fraction * line_out.estimate + (1 - out_fraction) * line_in.estimate
    )
    assert (line_missing.low, line_missing.high, line_missing.leaf) == (line_in.low, line_out.high, -1)
    assert '"Line 2-3" is missing' in line_missing.warning


def test_batch_prediction_matches_single_row_prediction(model, rng):
    states = make_grid_table(rng, 40_000).set_index("State")
    states = states.mask(rng.uniform(size=states.shape) < 0.05)
    batch = predict_table(model, states)
    assert batch.index.equals(states.index)
    assert batch.warning.dtype == "category"
    for label in states.index[rng.integers(0, 40_000, 60)]:
        pd.testing.assert_series_equal(
            predict_table(model, states.loc[[label]]).iloc[0], batch.loc[label], check_exact=True
        )
    assert predict_table(model, states[:0]).empty


def test_numeric_category_matches_in_any_representation():
    table = pd.DataFrame({"Breaker": [0, 1] * 40, "y": np.tile([5.0, 50], 40) + np.arange(80) / 100})
    model = train_model(table, "y", ["Breaker"])
    for closed_value in (1, 1.0, "1", "1.0", True):
        prediction = predict_table(model, pd.DataFrame({"Breaker": [closed_value]})).iloc[0]
        assert prediction.estimate > 49
        assert prediction.warning == ""


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"Line 2-3": "in"}, "Load"),
        ({"Load [kW]": 7e5, "Line 2-3": "in"}, "is in kW"),
        (BASE_STATE | {"Load [MW]": "high"}, '"high" in row 1, not a number'),
    ],
)
def test_invalid_states_raise_error_naming_cause(model, state, message):
    with pytest.raises(sevgui.InputError, match=message):
        predict_table(model, pd.DataFrame([state]))
