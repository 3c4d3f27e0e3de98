"""Tests that all evaluators of the warning rule table agree."""

import numpy as np
import pandas as pd
import pytest
from support.random_models import PIPELINE, execute_exported_module, make_edge_case_states, train_random_model
from support.tables import train_full_tree

from sevgui.model.prediction import predict_batch
from sevgui.model.single_state import SingleStatePredictor, normalize_state
from sevgui.model.warning_rules import WARNING_SEPARATOR, WarningCode


def assert_evaluators_agree(model, states):
    """Compare the batch, single-state and exported warnings, and return the codes that were triggered."""
    batch = predict_batch(model, states)
    predictor = SingleStatePredictor(model)
    assess = execute_exported_module(model)["assess"]
    for state, expected in zip(states.to_dict("records"), batch.to_frame().warning, strict=True):
        prediction = predictor.predict(normalize_state(state, states.columns, model.dataset.pipeline))
        assert WARNING_SEPARATOR.join(warning.text for warning in prediction.prediction_warnings) == expected
        assert assess(state)["warning"] == expected
    return {warning.rule.code for warning in batch.prediction_warnings}


@pytest.mark.parametrize(("seed", "pipeline"), [(0, None), (1, None), (2, None), (3, PIPELINE)])
def test_evaluators_agree_on_random_models_and_states(seed, pipeline):
    rng = np.random.default_rng(seed)
    model = train_random_model(rng, pipeline, significance=1.0, pruning="none")
    states = make_edge_case_states(rng, 50 if pipeline else 150)
    codes = assert_evaluators_agree(model, states)
    small_model = model.prune_to_size(4)
    assert "Noise" not in [domain.name for domain in small_model.split_domains]
    noise = rng.choice(
        np.array(["Bad", "0,5", "1 200", "1,200", " ", None, 0.1, np.inf], object), len(states)
    )
    codes |= assert_evaluators_agree(small_model, states.assign(Noise=noise))
    expected_codes = set(WarningCode) - {WarningCode.UNSEEN_CATEGORY}
    if pipeline is None:
        expected_codes.remove(WarningCode.OUTSIDE_FILTER)
    assert expected_codes - codes == set()


def test_evaluators_agree_on_category_unseen_at_node():
    table = pd.DataFrame({"x": [0.0] * 8 + [2.5] * 4, "s": list("aabbaabbccab")})
    model = train_full_tree(table.assign(y=[0, 0, 5, 5, 0, 0, 5, 5, 90, 90, 90, 90.0]))
    states = pd.DataFrame([{"x": x, "s": s} for x in (0, 2.5, np.inf, np.nan) for s in "abcd"])
    assert WarningCode.UNSEEN_CATEGORY in assert_evaluators_agree(model, states)


def test_warning_codes_are_stable():
    assert set(WarningCode) >= {
        *("prior_outage", "category_collapse", "region_collapse", "not_a_number", "out_of_range"),
        *("unknown_category", "missing_value", "unseen_category", "outside_filter"),
    }
