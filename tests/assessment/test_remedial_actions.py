"""Tests of the search for remedial actions."""

import numpy as np
import pandas as pd
import pytest
from support.assessment_tables import (
    LOAD,
    MARGIN,
    RESERVE,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    get_assessment_study,
    make_assessment_table,
    omit_attributes,
    train_study,
)
from support.margin_tables import CAPACITOR, LINE, LOSS, make_masked_risk_table

import sevgui
from sevgui.assessment.remedial_actions import find_remedial_actions, list_control_candidates
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model

STRESSED_STATE = SECURE_STATE | {RESERVE: 60.0, "Line 5-6": "out"}
CONTROLS = [RESERVE, "Line 5-6"]


@pytest.fixture
def model():
    return get_assessment_study().models[SEVERITY_1_2]


def test_actions_are_sorted_by_size_and_exclude_supersets(model):
    actions = find_remedial_actions(model, STRESSED_STATE, 230, CONTROLS).to_frame()
    assert [list(changes) for changes in actions.changes] == [[RESERVE], ["Line 5-6"]]
    for action in actions.itertuples():
        prediction = predict_table(model, pd.DataFrame([STRESSED_STATE | action.changes])).iloc[0]
        assert prediction.estimate == action.estimate
        assert prediction.high <= 230
    assert [
        set(changes)
        for changes in find_remedial_actions(model, STRESSED_STATE, 130, CONTROLS).to_frame().changes
    ] == [set(CONTROLS)]


def test_new_values_come_from_target_region_states(model):
    search = find_remedial_actions(model, STRESSED_STATE, 230, [RESERVE])
    (action,) = search.actions
    region_states = model.dataset.table.iloc[model.fitted_tree.get_node_rows(action.new_estimate.node)]
    assert action.changes[RESERVE] == region_states[RESERVE].min()
    assert search.find_nearest_rows(action)[0] == region_states[RESERVE].idxmin()


@pytest.mark.parametrize(
    "state, limit, controls, reason",
    [
        (STRESSED_STATE, 230, [], "No attribute is marked"),
        (STRESSED_STATE, 230, [LOAD, "Line 1-2"], "These controls lead to no region"),
        (STRESSED_STATE, 100, CONTROLS, "The mildest reaches"),
        (STRESSED_STATE | {"Line 1-2": "out"}, 230, CONTROLS, "Does not apply"),
        (omit_attributes(STRESSED_STATE, RESERVE), 130, CONTROLS, "is needed"),
    ],
)
def test_empty_result_reports_reason(model, state, limit, controls, reason):
    search = find_remedial_actions(model, state, limit, controls)
    assert search.to_frame().empty
    assert reason in search.no_action_reason


def test_state_within_the_limit_needs_no_change(model):
    assert list(find_remedial_actions(model, SECURE_STATE, 230, CONTROLS).to_frame().changes) == [{}]


def test_low_is_severe_reverses_limit():
    table = make_assessment_table()
    model = train_study(
        table.assign(**{SEVERITY_2_3: 400 - table[SEVERITY_2_3]}), [SEVERITY_2_3], low_is_severe=True
    ).models[SEVERITY_2_3]
    first_action = find_remedial_actions(model, SECURE_STATE | {LOAD: 880.0}, 190, [LOAD]).to_frame().iloc[0]
    assert first_action.low >= 190
    assert 560 < first_action.changes[LOAD] < 680


def test_action_must_remove_collapse_warning():
    table = make_assessment_table()
    model = train_study(
        table.assign(**{SEVERITY_1_2: table[SEVERITY_1_2].mask(table["Line 7-8"] == "out")})
    ).models[SEVERITY_1_2]
    state = SECURE_STATE | {"Line 7-8": "out"}
    assert find_remedial_actions(model, state, 230, CONTROLS).to_frame().empty
    assert list(find_remedial_actions(model, state, 230, ["Line 7-8"]).to_frame().changes) == [
        {"Line 7-8": "in"}
    ]


def test_invalid_input_raises_error_naming_cause(model):
    with pytest.raises(sevgui.InputError, match="Did you mean"):
        find_remedial_actions(model, SECURE_STATE, 230, ["Q reserv [Mvar]"]).to_frame()
    with pytest.raises(sevgui.InputError, match="limit must be a number"):
        find_remedial_actions(model, SECURE_STATE, float("nan"), CONTROLS).to_frame()
    with pytest.raises(sevgui.InputError, match="has none"):
        find_remedial_actions(
            train_study(make_assessment_table(300), [SEVERITY_1_2], coverage=None).models[SEVERITY_1_2],
            SECURE_STATE,
            230,
            CONTROLS,
        ).to_frame()


def test_margin_is_not_offered_as_a_control():
    candidates = list_control_candidates(get_assessment_study())
    assert MARGIN not in candidates
    assert candidates[RESERVE] == "tested by 2 trees"


@pytest.mark.parametrize("is_margin_an_attribute", [False, True])
@pytest.mark.parametrize("state_margin", [{}, {MARGIN: 700.0}])
def test_action_that_takes_more_margin_than_it_saves_is_dropped(is_margin_an_attribute, state_margin):
    table = make_masked_risk_table().dropna()
    attributes = [LINE, CAPACITOR, MARGIN] if is_margin_an_attribute else [LINE, CAPACITOR]
    model = sevgui.train(table, LOSS, attributes)
    actions = model.remedies({LINE: "in", CAPACITOR: "out"} | state_margin, 250, [LINE, CAPACITOR])
    assert list(actions.changes) == [{CAPACITOR: "in"}]
    assert -10 < actions.margin_change[0] < 5


def test_line_that_is_opened_only_at_light_load_is_not_credited_with_that_margin(rng):
    load = rng.uniform(500, 1500, 1500)
    is_line_out = load + rng.normal(0, 150, 1500) < 850
    columns = {
        LOAD: load,
        LINE: np.where(is_line_out, "out", "in"),
        MARGIN: 2000 - load - 300 * is_line_out,
        LOSS: 300 - 150 * is_line_out + rng.normal(0, 5, 1500),
    }
    model = train_model(pd.DataFrame(columns), LOSS, [LOAD, LINE])
    search = find_remedial_actions(model, {LOAD: 900.0, LINE: "in", MARGIN: 1100.0}, 200, [LINE])
    assert not search.actions
    assert "may lower the post-contingency margin" in search.no_action_reason


@pytest.mark.parametrize("margin_per_mw, action_count", [(2.0, 0), (0.1, 1)])
def test_numeric_control_is_judged_by_its_net_effect(rng, margin_per_mw, action_count):
    output = rng.uniform(0, 400, 1000)
    columns = {
        "P G1 [MW]": output,
        MARGIN: 500 + margin_per_mw * output + rng.normal(0, 20, 1000),
        LOSS: 100 + 0.5 * output + rng.normal(0, 5, 1000),
    }
    model = train_model(pd.DataFrame(columns), LOSS, ["P G1 [MW]"])
    assert len(find_remedial_actions(model, {"P G1 [MW]": 390.0}, 200, ["P G1 [MW]"]).actions) == action_count


def test_action_on_a_loading_may_not_take_much_of_the_margin():
    table = make_masked_risk_table().dropna()
    table = table[[LINE, CAPACITOR, MARGIN]].assign(**{"Loading: line 3-4 [%]": table[LOSS] / 3})
    model = sevgui.train(table, "Loading: line 3-4 [%]", [LINE, CAPACITOR])
    actions = model.remedies({LINE: "in", CAPACITOR: "out"}, 100, [LINE, CAPACITOR])
    assert list(actions.changes) == [{CAPACITOR: "in"}]
