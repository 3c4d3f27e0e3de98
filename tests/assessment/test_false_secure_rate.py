"""Property test: insecure states are called secure no more often than the confidence allows.

Set SEVGUI_SCENARIO_COUNT to run more of the seeded scenarios.
"""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from support.known_truth import REQUIRED_MARGIN_MW, draw_scenario, make_learning_table, make_states

import sevgui
from sevgui.assessment.study_predictions import predict_study

SCENARIO_COUNT = int(os.environ.get("SEVGUI_SCENARIO_COUNT", "16"))


def train_scenario_study(scenario, table):
    """Train with default settings, plus what a user who declares the kind would say."""
    settings = sevgui.Settings()
    if scenario.is_kind_declared:
        settings = sevgui.Settings(severity_kind=scenario.kind, low_is_severe=scenario.low_is_severe)
    models = [sevgui.train(table, severity, settings=settings) for severity in scenario.severities]
    study = sevgui.Study(table, models).with_criteria(confidence=scenario.confidence)
    if scenario.limit is None:
        return study.with_criteria(required_margin=REQUIRED_MARGIN_MW * scenario.power_scale)
    return study.with_criteria(limits=dict.fromkeys(scenario.severities, scenario.limit))


def get_secure_mask(predictions):
    """Return a mask of the secure states; a study without any criterion has no verdict column."""
    return (predictions.reindex(columns=["Worst verdict"])["Worst verdict"] == "secure").to_numpy()


def get_min_secure_rate(scenario):
    """Return the fraction of secure states that must be called secure, if the severity's kind is known."""
    if scenario.collapses != "corner":
        return 0.5
    # The severity gives no reason to split off the corner, so its collapse warnings cover whole regions. With
    # a mild floor, one region can hold every secure state.
    return 0.0 if scenario.ties == "mild floor" else 0.2


@pytest.mark.parametrize("seed", range(SCENARIO_COUNT))
def test_false_secure_rate_is_within_the_confidence(seed):
    rng = np.random.default_rng(seed)
    scenario = draw_scenario(rng)
    study = train_scenario_study(scenario, make_learning_table(rng, scenario, 1200))
    states, _, is_insecure = make_states(rng, scenario, 4000)
    is_called_secure = get_secure_mask(study.predict(states))
    assert is_insecure.sum() > 200, scenario
    # The rate is among the insecure states only, which is stricter than among all states.
    max_false_count = binom.ppf(0.999, is_insecure.sum(), 1 - scenario.confidence)
    assert (is_called_secure & is_insecure).sum() <= max_false_count, scenario
    if scenario.is_own_header or scenario.is_kind_declared:
        assert is_called_secure[~is_insecure].mean() >= get_min_secure_rate(scenario), scenario


def test_example_calls_95_percent_of_secure_states_secure(example_study):
    required_margin = 400
    study = example_study.with_assessment_settings(
        replace(example_study.assessment_settings, required_margin=required_margin)
    )
    predictions = predict_study(study, study.table).table
    outcomes = []
    for severity, model in study.models.items():
        states = study.table.loc[model.test_rows]
        outcomes.append(
            pd.DataFrame(
                {
                    "is_secure": states["Pre-contingency margin [MW]"] - states[severity] >= required_margin,
                    "is_called_secure": predictions.loc[model.test_rows, f"{severity} verdict"] == "secure",
                }
            )
        )
    secure_rates = pd.concat(outcomes).groupby("is_secure").is_called_secure.mean()
    assert secure_rates[True] >= 0.95
    assert secure_rates[False] <= 0.01
