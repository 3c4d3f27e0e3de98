"""Tests of missed and false alarm counts."""

from dataclasses import replace

import numpy as np
import pytest
from support.tables import make_smooth_table

import sevgui
from sevgui.analysis.alarms import MEAN_ALARM, SEVERE_BOUND_ALARM, AlarmAnalysis
from sevgui.training.trainer import train_model


def assert_error_counts(error_counts, is_expected, is_raised, weight):
    assert (error_counts.missed_count, error_counts.false_count) == (
        (is_expected & ~is_raised).sum(),
        (is_raised & ~is_expected).sum(),
    )
    assert error_counts.missed_fraction == pytest.approx(
        weight[is_expected & ~is_raised].sum() / weight[is_expected].sum()
    )
    assert error_counts.false_fraction == pytest.approx(
        weight[is_raised & ~is_expected].sum() / weight[~is_expected].sum()
    )


@pytest.mark.parametrize(
    "setting_overrides", [{}, {"low_is_severe": True}, {"test_share": 0}, {"pruning": "holdout"}]
)
def test_error_counts_match_manual_count_and_two_class_model(rng, setting_overrides):
    table = make_smooth_table(rng).round({"y": 0}).assign(w=rng.uniform(0.1, 3, 800))
    settings = sevgui.Settings(weight="w", group=None, **setting_overrides)
    model = train_model(table, "y", list("abcd"), replace(settings, stop_std=3.0))
    analysis = AlarmAnalysis(model)
    held_out = model.held_out_predictions
    low_is_severe = settings.low_is_severe

    def violates_limit(values):
        return values < 20 if low_is_severe else values > 20

    is_expected = violates_limit(held_out.severity)
    counts_by_alarm = analysis.count_errors(20)
    assert_error_counts(
        counts_by_alarm[MEAN_ALARM], is_expected, violates_limit(held_out.estimate), held_out.weight
    )
    assert_error_counts(
        counts_by_alarm[SEVERE_BOUND_ALARM],
        is_expected,
        violates_limit(held_out.low if low_is_severe else held_out.high),
        held_out.weight,
    )
    two_class_model = train_model(table.assign(y=violates_limit(table.y) * 1.0), "y", list("abcd"), settings)
    assert list(two_class_model.held_out_predictions.row) == list(held_out.row)
    assert len(two_class_model.leaves) > 1
    assert_error_counts(
        analysis.evaluate_two_class_tree(20).error_counts,
        is_expected,
        two_class_model.held_out_predictions.estimate >= 0.5,
        held_out.weight,
    )


def test_limit_that_no_state_violates_gives_no_alarms(rng):
    analysis = AlarmAnalysis(
        train_model(make_smooth_table(rng), "y", list("abcd"), sevgui.Settings(coverage=None))
    )
    result = analysis.evaluate_two_class_tree(1e6)
    assert list(analysis.count_errors(1e6)) == [MEAN_ALARM]
    assert (result.leaf_count, result.error_counts.false_count) == (1, 0)
    assert np.isnan(result.error_counts.missed_fraction)
