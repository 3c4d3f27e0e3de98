"""Tests of what-if curves, path thresholds and their charts."""

import numpy as np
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
from sevgui.assessment.ranker import compute_ranking
from sevgui.assessment.what_if import compute_what_if_curve, list_attributes_to_vary, list_path_thresholds
from sevgui.data.preprocessing.pipeline import Formula, PreprocessingPipeline
from sevgui.plotting import chart_rendering
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.ranking_chart import build_ranking_chart
from sevgui.plotting.what_if_chart import build_what_if_chart
from sevgui.study.document import StudyDocument
from sevgui.training.model_editing import prune_subtree, split_node
from sevgui.training.trainer import TrainingTask, train_model


def test_curve_steps_exactly_at_the_threshold():
    model = get_assessment_study().models[SEVERITY_1_2]
    points = compute_what_if_curve(model, SECURE_STATE, RESERVE).points
    step_index = points.estimate.diff().abs().idxmax()
    assert points.value[step_index] in set(model.get_nodes_table().threshold)
    assert points.value[step_index] - points.value[step_index - 1] < 1e-9
    assert points.estimate.iloc[[0, -1]].tolist() == pytest.approx([200, 100], abs=3)


def test_curve_is_nan_where_contingency_does_not_apply():
    curve = compute_what_if_curve(
        get_assessment_study().models[SEVERITY_1_2], SECURE_STATE | {"Line 1-2": "out"}, "Line 1-2"
    )
    assert curve.points.estimate.isna().tolist() == [False, True]
    assert curve.current_value == 1


def test_curve_includes_category_in_which_all_states_collapsed():
    table = make_assessment_table()
    table[SEVERITY_1_2] = table[SEVERITY_1_2].mask(table["Line 7-8"] == "out")
    model = train_model(table.drop(columns=SEVERITY_2_3), SEVERITY_1_2)
    assert "Line 7-8" in list_attributes_to_vary(model)[1]
    assert compute_what_if_curve(model, SECURE_STATE, "Line 7-8").points.may_collapse.tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize("reserve, distance, crossed_estimate", [(150.0, -70, 200), (30.0, 50, 100)])
def test_thresholds_report_distance_and_crossed_estimate(reserve, distance, crossed_estimate):
    thresholds = list_path_thresholds(
        get_assessment_study().models[SEVERITY_1_2], SECURE_STATE | {RESERVE: reserve}
    )
    by_name = {threshold.condition.domain.name: threshold for threshold in reversed(thresholds)}
    assert by_name[RESERVE].distance == pytest.approx(distance, abs=1)
    assert by_name[RESERVE].crossed_estimate.estimate == pytest.approx(crossed_estimate, abs=3)
    assert by_name["Line 5-6"].distance_text == "if out"


def test_computed_column_is_recomputed_when_source_varies():
    study = StudyDocument(
        make_assessment_table(),
        pipeline=PreprocessingPipeline(formulas=(Formula("Spare", f'1000 - "{LOAD}"', False),)),
    )
    (model,), _ = study.train_models([TrainingTask(SEVERITY_2_3, ["Spare", LOAD], sevgui.Settings())])
    model = split_node(prune_subtree(model, 0), 0, "Spare", 300.0)
    assert np.ptp(compute_what_if_curve(model, SECURE_STATE | {"Spare": 400.0}, LOAD).points.estimate) > 30


def get_chart_texts(draw):
    figure = chart_rendering.render_chart(draw, PRINT_COLORS, 700, 400).figure
    return {text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))}


def test_charts_distinguish_tree_and_refined_estimates():
    study = get_refined_study()
    state = SECURE_STATE | {RESERVE: 10.0, LOAD: 505.0}
    curve_texts = get_chart_texts(
        build_what_if_chart(compute_what_if_curve(study.models[SEVERITY_2_3], state, LOAD))
    )
    assert {"tree", "refined", "they disagree", "this state"} <= curve_texts
    ranking_texts = get_chart_texts(build_ranking_chart(compute_ranking(study, state | {"Line 1-2": "out"})))
    assert {"tree", "refined", "does not apply"} <= ranking_texts
    assert any("disagrees" in text for text in ranking_texts)


def test_charts_handle_single_leaf_without_interval():
    study = train_study(make_assessment_table(200), [SEVERITY_1_2], coverage=None, max_leaves=1)
    assert "tree" in get_chart_texts(build_ranking_chart(compute_ranking(study, SECURE_STATE)))
    for name in (LOAD, "Line 5-6"):
        assert "this state" in get_chart_texts(
            build_what_if_chart(compute_what_if_curve(study.models[SEVERITY_1_2], SECURE_STATE, name))
        )
