"""Operating limits in use: predictions, edits, nomograms and staleness."""

import math

import numpy as np
import pandas as pd
import pytest
from support.limit_tables import COMPENSATION, MARGIN, TRANSFER, get_limit_study, make_limit_study

from sevgui import InputError
from sevgui.assessment.operating_limits.nomogram import build_nomogram
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.wording import format_limit_value, format_state_limit

STATE = {TRANSFER: 900.0, COMPENSATION: 200.0, "Line A": "in", "Line B": "out"}


@pytest.fixture
def study():
    return get_limit_study()


@pytest.fixture
def limits(study):
    return study.operating_limits


def predict_state(study, changes):
    """Return the limit of STATE with `changes`, checking that a table of that state gives the same."""
    state = STATE | changes
    result = LimitPredictor(study._document).predict_state(state)
    row = study.operating_limits.predict(pd.DataFrame([state])).iloc[0]
    np.testing.assert_array_equal([result.limit, result.headroom], [row.limit, row.headroom])
    assert (result.is_within, result.warning) == (row.is_within, row.warning)
    return result


def test_printed_equation_gives_limit(study, limits):
    expression = limits.rules().equation[0].split("≤")[1].removesuffix("MW")
    for old, new in {"×": "*", "−": "-", ",": "", "Compensation": "200", "(Line B out)": "1"}.items():
        expression = expression.replace(old, new)
    result = predict_state(study, {"Line B": " OUT"})
    assert result.limit == pytest.approx(eval(expression), abs=1e-9)
    assert result.headroom == pytest.approx(result.limit - 900)
    assert predict_state(study, {TRANSFER: result.limit}).is_within
    assert not predict_state(study, {TRANSFER: result.limit + 0.01}).is_within


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"Line A": "maintenance"}, '"Line A" has a status'),
        ({"Line A": None}, '"Line A" is needed'),
        ({"Line A": "out"}, "More than 1 of the elements are out"),
        ({COMPENSATION: None}, "is needed"),
        ({COMPENSATION: "Bad Input"}, "is needed"),
        ({COMPENSATION: 900.0}, "outside its valid range"),
        ({COMPENSATION: math.inf}, "outside its valid range"),
        ({"Wind [MW]": 5000.0}, '"Wind [MW]" is outside'),
        ({TRANSFER: 0.9}, '"Transfer [MW]" is outside'),
        ({TRANSFER: None}, '"Transfer [MW]" is needed'),
    ],
)
def test_uncovered_state_is_not_within_limits(study, changes, warning):
    result = predict_state(study, changes)
    assert not result.is_within
    assert math.isnan(result.headroom)
    assert warning in result.warning
    assert warning in format_state_limit(study._document.operating_limits, result)


def test_displayed_limit_is_rounded_to_safe_side():
    assert format_limit_value(1234.6, "MW", 1) == "1,234 MW"
    assert format_limit_value(-0.95127, "", -1) == "−0.9512"


def test_batch_results_have_limit_and_headroom(study, limits):
    states = study.table[:50].set_axis([7] * 50)
    results = study.predict(states)
    expected = limits.predict(states)
    np.testing.assert_array_equal(results["Headroom [MW]"], expected.headroom)
    assert results["Within limits"].tolist() == expected.is_within.tolist()
    assert limits.predict(states[:0]).empty
    assert "Headroom [MW]" not in study.with_operating_limits(None).predict(states)


def test_rounding_and_lowering_update_record(limits):
    rounded = limits.round_limits(50)
    assert [region.constant for region in rounded._limits.regions] == [950, 850]
    lowered = rounded.set_limit(1, 800)
    assert lowered.rules().secure_refused[0] > rounded.rules().secure_refused[0]
    assert lowered.rules().secure_refused[1] == rounded.rules().secure_refused[1]
    assert lowered.set_limit(1, 950).record == rounded.record


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("set_limit", (1, 1100), "would not hold"),
        ("set_limit", (1, math.nan), "finite"),
        ("set_limit", (0, 900), "no region 0"),
        ("round_limits", (0,), "positive"),
        ("drop_term", (1, 3), "no term 3"),
        ("merge_regions", ([1, 1],), "two or more"),
    ],
)
def test_invalid_edit_is_refused(limits, method, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(limits, method)(*arguments)


def test_refitted_limits_keep_their_confidence(study, limits):
    true_limits = study.table[TRANSFER] + (study.table[MARGIN] - 100) / 2
    without_term = limits.drop_term(1, 2)
    merged = limits.merge_regions([1, 2])
    assert "Line B" not in without_term.rules().equation[0]
    assert merged.rules().conditions.tolist() == ["All states"]
    for edited in (without_term, merged):
        assert (edited.predict(study.table).limit > true_limits).mean() <= 0.016
        assert edited.record["secure_refused_count"] > limits.record["secure_refused_count"]


def test_merge_of_distant_regions_keeps_both_conditions(study):
    limits = study.derive_limits(TRANSFER, max_terms=0, max_regions=3)
    merged = limits.merge_regions([2, 3])
    assert merged.rules().conditions[1] == "; or ".join(limits.rules().conditions[1:])
    assert merged.rules()["count"].sum() == limits.rules()["count"].sum()


def test_changed_table_or_criteria_make_limits_out_of_date(study, limits):
    changed_table = study.table.copy()
    changed_table.loc[3, COMPENSATION] += 1
    for changed_study in (
        study.with_criteria(required_margin=101),
        study.with_criteria(confidence=0.95),
        make_limit_study(changed_table).with_operating_limits(limits),
    ):
        stale_limits = changed_study.operating_limits
        assert stale_limits.is_out_of_date
        assert not stale_limits.predict(study.table).is_within.any()
        with pytest.raises(InputError, match="out of date"):
            stale_limits.round_limits(10)
    assert not study.with_criteria(required_margin=100.0).operating_limits.is_out_of_date


def test_nomogram_line_is_limit_at_held_values(study):
    nomogram = build_nomogram(study._document, COMPENSATION, 0, STATE)
    assert nomogram.held_values == {"Line B": "out"}
    assert nomogram.present_point == (200, 900)
    line_limit = np.interp(200, nomogram.other_values, nomogram.limit_values)
    assert line_limit == pytest.approx(predict_state(study, {}).limit)
    states = study.table[study.table["Line A"] == "in"]
    assert nomogram.state_is_secure.tolist() == (states[MARGIN] >= 100).tolist()
    assert build_nomogram(study._document, COMPENSATION, 0).held_values == {"Line B": "in"}
    assert build_nomogram(study._document, "Wind [MW]", 1, STATE).present_point is None
