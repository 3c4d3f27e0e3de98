"""Tests of node statistics, attribute profiles and model comparison."""

import numpy as np
import pytest
from scipy import stats
from support.tree_editing_tables import (
    CORRELATED_MARGIN,
    LOAD,
    PATTERN,
    RESERVE,
    SEVERITY,
    compute_gain_with_missing,
    filter_by_conditions,
    get_node_learning_rows,
    make_editing_table,
    train_editing_model,
)

import sevgui
from sevgui.analysis.attribute_profile import compute_attribute_profile, preview_split
from sevgui.analysis.model_comparison import compare_models
from sevgui.analysis.node_inspection import (
    describe_collapses,
    describe_competitor,
    describe_split_or_stop,
    find_node_states,
    get_cached_competitors,
    inspect_node,
)
from sevgui.plotting import chart_rendering
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.node_charts import build_node_attribute_chart, build_node_histogram_chart
from sevgui.study.document import StudyDocument
from sevgui.training.competitor_splits import find_competitor_splits
from sevgui.training.model_editing import prune_subtree, split_node
from sevgui.workflows.training import retrain_without_attribute


@pytest.fixture(scope="module")
def model():
    return train_editing_model(make_editing_table(has_missing=False))


def test_statistics_match_states_that_satisfy_rule(model):
    table = model.dataset.table
    for node in (0, 1, int(model.tree.right[0])):
        for statistics, rows in zip(
            inspect_node(model, node).state_sets, (model.learning_rows, model.test_rows), strict=True
        ):
            severity = filter_by_conditions(table.loc[rows], model.get_node_conditions(node))[SEVERITY]
            low, high = stats.ttest_1samp(severity, 0).confidence_interval(0.95)
            assert (statistics.count, statistics.minimum, statistics.maximum) == (
                len(severity),
                severity.min(),
                severity.max(),
            )
            assert (
                statistics.mean - statistics.mean_half_width,
                statistics.mean + statistics.mean_half_width,
            ) == pytest.approx((low, high))
            assert statistics.std == pytest.approx(severity.std(ddof=0))
            assert statistics.coverage == pytest.approx(
                severity.between(*inspect_node(model, node).interval).mean()
            )
            assert statistics.histogram.sum() == pytest.approx(1)


def test_internal_node_has_interval_it_would_have_as_leaf(model):
    assert list(inspect_node(model, 0).interval) == list(
        model.prune_to_size(1).get_rules_table().loc[0, ["low", "high"]]
    )
    assert list(inspect_node(model, model.leaves[2]).interval) == list(
        model.get_rules_table().loc[2, ["low", "high"]]
    )


def test_weights_affect_statistics_and_widen_confidence_interval():
    model = train_editing_model(make_editing_table(), weight="Weight", test_share=0, coverage=None)
    inspection = inspect_node(model, 1)
    (statistics,) = inspection.state_sets
    assert (statistics.mean, statistics.std) == pytest.approx((model.tree["mean"][1], model.tree.std[1]))
    assert statistics.mean_half_width > 2.05 * statistics.std / np.sqrt(statistics.count)
    assert not any("New state" in row[0] for row in inspection.format_table())


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"min_leaf": 200}, "too few states for two regions of 200"),
        ({"stop_std": 500}, "variance is small enough"),
        ({"max_depth": 0}, "maximum depth, 0"),
        ({"attributes": ["Noise"]}, "no test is significant (p = "),
        ({"max_leaves": 1}, "it was pruned"),
    ],
)
def test_leaf_reports_stop_reason(settings, reason):
    model = train_editing_model(make_editing_table(), **settings)
    assert reason in describe_split_or_stop(model, model.leaves[0])


def test_node_states_include_possible_collapses():
    table = make_editing_table(has_missing=False).set_axis(range(1000, 1600))
    table.loc[table[LOAD] > 950, SEVERITY] = np.nan
    model = split_node(train_editing_model(table.iloc[100:]), 0, LOAD, 600)
    rows, title = find_node_states(model, 2, table)
    assert list(rows) == [row for row in np.flatnonzero(table[LOAD] >= 600) if row >= 100]
    assert "possible collapses" in title
    assert "possible collapses" in describe_collapses(model, 2)
    assert describe_collapses(model, 1) == ""


def test_reversed_surrogate_is_described_as_swapped(model):
    surrogate = get_cached_competitors(model, 0)[1]
    assert surrogate.condition.domain.name == CORRELATED_MARGIN
    assert "swapped" in describe_competitor(surrogate)
    assert not any(
        competitor.is_surrogate for competitor in get_cached_competitors(model.prune_to_size(1), 0)
    )


@pytest.mark.parametrize("weight", [None, "Weight"])
def test_profile_gains_match_reference_for_thresholds_and_categories(weight):
    model = train_editing_model(make_editing_table(), weight=weight)
    rows = get_node_learning_rows(model, 1)
    numeric_profile = compute_attribute_profile(model, 1, RESERVE)
    categorical_profile = compute_attribute_profile(model, 1, PATTERN)
    thresholds = np.arange(2.5, 196, 2.5)
    expected = [
        compute_gain_with_missing(model, rows, rows[RESERVE] < threshold, RESERVE) for threshold in thresholds
    ]
    np.testing.assert_allclose([numeric_profile.get_gain_at(threshold) for threshold in thresholds], expected)
    assert np.isnan([numeric_profile.get_gain_at(0), numeric_profile.get_gain_at(196)]).all()
    assert numeric_profile.missing_count == rows[RESERVE].isna().sum()
    expected = [
        compute_gain_with_missing(model, rows, rows[PATTERN] == category, PATTERN)
        for category in categorical_profile.categories
    ]
    np.testing.assert_allclose(categorical_profile.gains, expected)
    max_severity = rows.groupby(PATTERN)[SEVERITY].max()[categorical_profile.categories]
    np.testing.assert_allclose(categorical_profile.quantiles[-1], max_severity)


def test_large_node_is_binned_and_best_gain_is_plotted():
    model = train_editing_model(make_editing_table(20_000), max_depth=1, pruning="none", coverage=None)
    profile = compute_attribute_profile(model, 0, LOAD)
    assert profile.density[0].sum() == len(model.learning_rows)
    assert len(profile.plotted_indices) <= 1000
    assert np.nanmax(profile.gains[profile.plotted_indices]) == pytest.approx(
        find_competitor_splits(model, 0).to_frame().gain[0]
    )
    chart = chart_rendering.render_chart(
        build_node_attribute_chart(model, profile, preview_split(model, 0, LOAD, 250, None)),
        PRINT_COLORS,
        400,
        300,
    )
    upper_axes = chart.figure.axes[0]
    assert [list(row.get_xdata()) for row in upper_axes.lines] == [[250, 250]]
    assert chart.get_tooltip(upper_axes, 600.2, 0).startswith("Load < 600 MW: gain ")


def test_charts_handle_constant_severity_and_empty_attributes():
    table = make_editing_table(40).assign(**{SEVERITY: 0.1, LOAD: np.nan, CORRELATED_MARGIN: 7.5})
    table[PATTERN] = table[PATTERN].where(table.index < 0)
    model = train_editing_model(table)
    assert "same severity" in describe_split_or_stop(model, 0)
    profiles = [compute_attribute_profile(model, 0, name) for name in model.attributes]
    for draw in (
        build_node_histogram_chart(inspect_node(model, 0)),
        *(build_node_attribute_chart(model, profile, None) for profile in profiles),
    ):
        chart = chart_rendering.render_chart(draw, PRINT_COLORS, 400, 300)
        assert "nan" not in chart.get_tooltip(chart.figure.axes[0], 0.1, 0.1)


def test_retraining_without_attribute_is_reflected_in_comparison(model):
    study = StudyDocument(model.dataset.table, [model])
    retrained = retrain_without_attribute(study, model, LOAD)
    assert retrained.get_split_condition(0).domain.name == CORRELATED_MARGIN
    assert retrained.settings == model.settings
    assert sum(LOAD in note for note in retrain_without_attribute(study, retrained, "Noise").notes) == 1
    rows_by_label = {
        row[0]: row[1:] for section in compare_models(model, retrained).sections.values() for row in section
    }
    assert rows_by_label[LOAD][1] == "not offered"
    assert rows_by_label["Attributes offered"] == ("6", "5")
    assert rows_by_label["RMSE"] == (
        model.formatter(model.scores.rmse),
        retrained.formatter(retrained.scores.rmse),
    )
    with pytest.raises(sevgui.InputError, match="only attribute"):
        retrain_without_attribute(study, train_editing_model(study.table, [LOAD]), LOAD)


def test_comparison_reports_significance_of_error_difference(model):
    table = model.dataset.table
    small_model = model.prune_to_size(2)
    assert "kept tree's RMSE is lower" in compare_models(model, small_model).conclusion
    assert "more than chance" in compare_models(small_model, model).conclusion
    assert (
        "could be chance" in compare_models(small_model, split_node(small_model, 1, "Noise", 0.0)).conclusion
    )
    assert "same errors" in compare_models(model, model).conclusion
    reseeded = compare_models(model, train_editing_model(table, seed=1))
    assert "different states" in reseeded.conclusion
    assert reseeded.sections["Settings"][0] == (
        "Seed",
        "0",
        "1",
    )
    unscored = train_editing_model(table, pruning="none", test_share=0, coverage=None)
    assert "need scores" in compare_models(model, unscored).conclusion
    cross_validated = train_editing_model(table, test_share=0)
    assert "optimistic" in compare_models(cross_validated, prune_subtree(cross_validated, 1)).conclusion
    assert reseeded.is_same_table
    assert not compare_models(model, train_editing_model(table[:500])).is_same_table
