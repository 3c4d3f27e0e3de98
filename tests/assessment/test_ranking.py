"""Tests of the contingency ranking for one state."""

import numpy as np
import pandas as pd
import pytest
from support.assessment_tables import (
    LOAD,
    RESERVE,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    get_assessment_study,
    get_refined_study,
    make_assessment_table,
    train_study,
)

import sevgui
from sevgui.assessment.operating_state import build_state_frame
from sevgui.assessment.ranker import ContingencyRanker, compute_ranking
from sevgui.data.preprocessing.pipeline import Formula, PreprocessingPipeline
from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask


def assert_ranking_matches_predict(study, input_states):
    ranker = ContingencyRanker(study)
    for state in input_states:
        for row in ranker.rank_contingencies(state).to_frame().itertuples():
            model = study.models[row.severity]
            expected = predict_table(model, build_state_frame(model, state)).iloc[0]
            assert row.warning == expected.warning
            if not row.warning.startswith("Does not apply"):
                assert (row.estimate, row.low, row.high) == (expected.estimate, expected.low, expected.high)


def test_single_state_ranking_matches_predict(rng):
    table = make_assessment_table()
    table[SEVERITY_2_3] = table[SEVERITY_2_3].mask((table["Line 7-8"] == "out") | (table[LOAD] > 890))
    table[RESERVE] = table[RESERVE].mask(table.index % 9 == 0)
    corrupted_states = []
    for state in table[list(SECURE_STATE)][:80].to_dict("records"):
        for name in rng.choice(list(SECURE_STATE), 2):
            unusual_values = (
                [np.nan, " OUT ", "tripped"]
                if name[0] in "LC" and name != LOAD
                else [np.nan, 1e4, "612,5", -5]
            )
            state[name] = unusual_values[rng.integers(len(unusual_values))]
        corrupted_states.append(state)
    assert_ranking_matches_predict(train_study(table), [*corrupted_states, {}, {LOAD: 895}])


def test_computed_columns_and_filters_apply_to_single_state():
    pipeline = PreprocessingPipeline(
        formulas=(Formula("Spare [MW]", f'1000 - "{LOAD}"', False),), filters=(f'"{LOAD}" < 850',)
    )
    study = StudyDocument(make_assessment_table(), pipeline=pipeline)
    study = study.with_models(
        study.train_models([TrainingTask(SEVERITY_2_3, ["Spare [MW]", RESERVE], sevgui.Settings())])[0]
    )
    assert_ranking_matches_predict(study, [SECURE_STATE, SECURE_STATE | {LOAD: 880.0}])
    assert compute_ranking(study, SECURE_STATE).to_frame().warning[0] == ""
    assert "filter" in compute_ranking(study, SECURE_STATE | {LOAD: 880.0}).to_frame().warning[0]


def test_order_depends_on_state():
    assert list(compute_ranking(get_assessment_study(), SECURE_STATE).to_frame().severity) == [
        SEVERITY_2_3,
        SEVERITY_1_2,
    ]
    assert list(
        compute_ranking(get_assessment_study(), SECURE_STATE | {RESERVE: 20}).to_frame().severity
    ) == [
        SEVERITY_1_2,
        SEVERITY_2_3,
    ]
    assert list(
        compute_ranking(get_assessment_study(), pd.Series(SECURE_STATE).rename(str.lower)).to_frame().warning
    ) == ["", ""]


def test_element_already_out_ranks_last_without_estimates():
    last_row = compute_ranking(get_assessment_study(), SECURE_STATE | {"Line 2-3": "out"}).to_frame().iloc[-1]
    assert (last_row.severity, last_row.verdict) == (SEVERITY_2_3, "does not apply")
    assert np.isnan([last_row.estimate, last_row.low, last_row.high, last_row.margin_left]).all()


def test_possible_collapse_ranks_first():
    table = make_assessment_table()
    table[SEVERITY_1_2] = table[SEVERITY_1_2].mask(table["Line 7-8"] == "out")
    first_row = compute_ranking(train_study(table), SECURE_STATE | {"Line 7-8": "out"}).to_frame().iloc[0]
    assert (first_row.severity, first_row.verdict) == (
        SEVERITY_1_2,
        "not assessed",
    )
    assert "collapse" in first_row.warning


def test_scales_are_ranked_separately_including_low_is_severe():
    table = make_assessment_table()
    table["V a [kV]"], table["V b [kV]"] = 400 - table[LOAD] / 50, 400 - table[LOAD] / 20
    voltage_models = train_study(table, ["V a [kV]", "V b [kV]"], low_is_severe=True).models.values()
    north_model, south_model = get_assessment_study().models.values()
    ranking = ContingencyRanker(
        StudyDocument(table, [north_model, *voltage_models, south_model])
    ).rank_contingencies(SECURE_STATE)
    assert [
        (title, [entry.model.severity for entry in entries])
        for title, entries in ranking.group_into_sections()
    ] == [
        ("Severities (MW)", [SEVERITY_2_3, SEVERITY_1_2]),
        ("Severities (kV, low is severe)", ["V b [kV]", "V a [kV]"]),
    ]
    assert list(ranking.to_frame().verdict) == ["secure", "secure", "not assessed", "not assessed"]


def test_ranking_includes_refined_and_tree_estimates():
    ranking_table = (
        compute_ranking(get_refined_study(), SECURE_STATE | {LOAD: 505.0, RESERVE: 10.0})
        .to_frame()
        .set_index("severity")
    )
    assert ranking_table.refined[SEVERITY_2_3] == pytest.approx(126, abs=10)
    assert ranking_table.estimate[SEVERITY_2_3] > 190
    assert ranking_table.disagrees[SEVERITY_2_3]
    assert np.isnan(ranking_table.refined[SEVERITY_1_2])
    assert not ranking_table.disagrees[SEVERITY_1_2]


def test_invalid_input_raises_error_naming_cause():
    with pytest.raises(sevgui.InputError, match=r'Load \[MW\]" is "high"'):
        compute_ranking(get_assessment_study(), SECURE_STATE | {LOAD: "high"}).to_frame()
    with pytest.raises(sevgui.InputError, match="mapping"):
        compute_ranking(get_assessment_study(), make_assessment_table(3)).to_frame()
    with pytest.raises(sevgui.InputError, match="no tree"):
        compute_ranking(StudyDocument(make_assessment_table(30)), SECURE_STATE).to_frame()
