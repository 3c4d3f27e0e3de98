"""Tests of security verdicts, their bounds and their backtests."""

import numpy as np
import pandas as pd
import pytest
from support.assessment_tables import (
    CAPACITORS,
    LINES,
    LOAD,
    MARGIN,
    RESERVE,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    get_assessment_study,
    get_refined_study,
    make_assessment_table,
    omit_attributes,
    replace_assessment_settings,
    train_study,
)

from sevgui.assessment.ranker import ContingencyRanker, compute_ranking
from sevgui.assessment.security.margins import find_margin_column
from sevgui.assessment.security.verdicts import VERDICTS, SecurityResult, Verdict
from sevgui.assessment.study_predictions import predict_study
from sevgui.data.readers.table_reader import read_text
from sevgui.errors import InputError
from sevgui.model.prediction import predict_batch, predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model


def get_line_1_2_result(study, state):
    return compute_ranking(study, state).to_frame().set_index("severity").loc[SEVERITY_1_2]


@pytest.mark.parametrize("required_margin, verdict", [(350, "secure"), (391, "uncertain"), (410, "insecure")])
def test_post_margin_is_compared_with_required_margin(required_margin, verdict):
    result = get_line_1_2_result(
        replace_assessment_settings(get_assessment_study(), required_margin=required_margin), SECURE_STATE
    )
    assert result.verdict == verdict
    assert result.margin_left == pytest.approx(400, abs=2)
    assert result.least_left < 500 - result.high  # the one-sided 99 % bound is outside the 90 % interval


@pytest.mark.parametrize(
    "state, reason",
    [
        (omit_attributes(SECURE_STATE, MARGIN), "margin is not given"),
        (omit_attributes(SECURE_STATE, "Line 1-2"), 'does not give "Line 1-2"'),
        (omit_attributes(SECURE_STATE, RESERVE), "is missing"),
        (SECURE_STATE | {LOAD: 2000}, "outside the learned range"),
        # Learning states had four elements out, but never three lines.
        (SECURE_STATE | dict.fromkeys(LINES[1:], "out"), "no learning state had more than 2"),
        (
            omit_attributes(SECURE_STATE, "Line 7-8") | dict.fromkeys(LINES[1:3], "out"),
            'counted without "Line 7-8"',
        ),
    ],
)
def test_incomplete_or_out_of_domain_state_is_not_assessed(state, reason):
    result = get_line_1_2_result(get_assessment_study(), state)
    assert result.verdict == "not assessed"
    assert reason in result.reason
    assert np.isnan(result.least_left)


def test_outage_counts_within_learned_range_are_assessed():
    assert (
        get_line_1_2_result(
            get_assessment_study(), SECURE_STATE | dict.fromkeys([*LINES[1:3], *CAPACITORS], "out")
        ).verdict
        == "secure"
    )


def test_numeric_statuses_are_counted_as_outages():
    table = make_assessment_table()
    table[LINES] = (table[LINES] == "in").astype(int)
    state = SECURE_STATE | dict(zip(LINES, [1, 0, 0, 0], strict=True))
    assert "more than 2" in get_line_1_2_result(train_study(table), state).reason


def test_omitted_value_is_not_treated_as_learned_missing_value():
    table = make_assessment_table()
    table[RESERVE] = table[RESERVE].mask(table[RESERVE] > 160)
    study = train_study(table, [SEVERITY_1_2])
    assert get_line_1_2_result(study, SECURE_STATE | {RESERVE: np.nan}).verdict == "secure"
    assert get_line_1_2_result(study, omit_attributes(SECURE_STATE, RESERVE)).verdict == "not assessed"


def test_confidence_level_requires_enough_held_out_states():
    assert (
        "needs 3,000 unseen states"
        in get_line_1_2_result(
            replace_assessment_settings(get_assessment_study(), confidence=0.999), SECURE_STATE
        ).reason
    )
    unvalidated_study = train_study(
        make_assessment_table(), [SEVERITY_1_2], pruning="none", test_share=0, coverage=None
    )
    assert "no cross-validation" in get_line_1_2_result(unvalidated_study, SECURE_STATE).reason


def test_batch_and_single_state_get_the_same_verdicts_reasons_and_margins(rng):
    study = replace_assessment_settings(get_assessment_study(), required_margin=200)
    states = make_assessment_table(200, seed=5)[list(SECURE_STATE)]
    states.loc[::4, LINES[1:]] = "out"
    states.loc[::11, LOAD] = 2000
    states = states.mask(rng.uniform(size=states.shape) < 0.08)
    ranker = ContingencyRanker(study)
    rankings = pd.concat(ranker.rank_contingencies(state).to_frame() for state in states.to_dict("records"))
    batch_table = predict_study(study, states).table
    for severity, results in rankings.groupby("severity"):
        assert list(results.verdict) == list(batch_table[f"{severity} verdict"])
        assert list(results.reason) == list(batch_table[f"{severity} reason"])
        np.testing.assert_allclose(results.margin_left, batch_table[f"{severity} margin left"])
    assert set(rankings.verdict) == set(VERDICTS)
    for text in (
        "margin is not given",
        "is missing",
        "outside",
        "does not give",
        "at once",
        "counted without",
    ):
        assert rankings.reason.str.contains(text).any(), text


def make_skewed_table(state_count, seed):
    table = make_assessment_table(state_count, seed)
    rng = np.random.default_rng(seed + 100)
    median_severity = table[LOAD] / 6 + 200 * ((table[LOAD] > 880) & (table[RESERVE] < 60))
    return table.assign(**{SEVERITY_1_2: median_severity * rng.lognormal(0, 0.15, state_count)})


def test_secure_verdict_meets_confidence_at_required_margin_and_in_small_regions():
    model = train_study(make_skewed_table(2000, 1), [SEVERITY_1_2], se_rule=0.0).models[SEVERITY_1_2]
    new_states = make_skewed_table(60_000, 2)
    classifier = ContingencyRanker(StudyDocument(model.dataset.table, [model])).classifiers[SEVERITY_1_2]
    leaf = predict_table(model, new_states).leaf.to_numpy()
    # A state that is marginally classified secure is insecure exactly when it exceeds its bound.
    exceeds_bound = new_states[SEVERITY_1_2].to_numpy() > classifier.severity_bounds[leaf]
    is_small = model.tree["count"][leaf] < 50
    assert 0 < exceeds_bound.mean() < 0.01
    assert is_small.sum() > 500
    assert exceeds_bound[is_small].mean() < 0.01


@pytest.mark.parametrize("test_share", [0.2, 0.0])
def test_false_secure_verdicts_are_counted(test_share):
    table = make_assessment_table()
    clean_study = train_study(table, [SEVERITY_1_2], test_share=test_share)
    dataset = clean_study.models[SEVERITY_1_2].dataset
    held_out = table.iloc[dataset.test_rows if test_share else dataset.learning_rows]
    corrupted_labels = held_out.index[(held_out[MARGIN] > 500) & held_out[LOAD].between(550, 850)][:2]
    table.loc[corrupted_labels, SEVERITY_1_2] = 800
    backtest = ContingencyRanker(train_study(table, [SEVERITY_1_2], test_share=test_share)).run_backtests()[
        SEVERITY_1_2
    ]
    assert backtest.false_secure_count == 2
    assert len(held_out) / 3 < backtest.secure_count < len(held_out)


def test_collapses_classified_secure_count_as_false_secure():
    table = make_assessment_table(3000)
    mild_labels = table.index[
        (table[MARGIN] > 500) & (table[SEVERITY_1_2] < 150) & table[LOAD].between(550, 850)
    ]
    table.loc[mild_labels[:2], SEVERITY_1_2] = np.nan
    backtest = ContingencyRanker(train_study(table, [SEVERITY_1_2])).run_backtests()[SEVERITY_1_2]
    assert backtest.collapsed_count == 2
    assert backtest.false_secure_count >= 2
    assert "2 of them a collapse" in str(backtest)


def test_region_with_imputed_collapses_is_not_secure():
    table = make_assessment_table(3000)
    table.loc[table.index[table[SEVERITY_1_2] < 150][::40], SEVERITY_1_2] = np.nan
    result = get_line_1_2_result(train_study(table, [SEVERITY_1_2], blank_severity=130.0), SECURE_STATE)
    assert result.verdict == "uncertain"
    assert "collapsed" in result.reason


def test_post_margin_severity_needs_no_pre_margin():
    table = make_assessment_table()
    post_margin_column = "Margin after line 2-3 [MW]"
    table[post_margin_column] = 400 - table[SEVERITY_2_3]
    study = train_study(
        table.drop(columns=[MARGIN, SEVERITY_1_2, SEVERITY_2_3]), [post_margin_column], severity_kind="margin"
    )
    verdicts = [
        compute_ranking(replace_assessment_settings(study, required_margin=required_margin), SECURE_STATE)
        .to_frame()
        .verdict[0]
        for required_margin in (150, 250)
    ]
    assert verdicts == ["secure", "insecure"]


def classify_both_ways(study, *input_states):
    """Return the single-state result of each state, asserting that batch classification agrees."""
    severity = next(iter(study.models))
    results = [compute_ranking(study, state).to_frame().iloc[0] for state in input_states]
    batch_table = predict_study(study, pd.DataFrame(input_states)).table
    assert list(batch_table[f"{severity} verdict"]) == [result.verdict for result in results]
    assert list(batch_table[f"{severity} reason"]) == [result.reason for result in results]
    return results


def test_outage_too_rare_for_the_tree_widens_the_bound():
    table = make_assessment_table(3000).assign(**{"Line 7-8": "in"})
    table.loc[:3, "Line 7-8"] = "out"
    table.loc[:3, SEVERITY_1_2] += 300
    study = replace_assessment_settings(train_study(table, [SEVERITY_1_2]), required_margin=200)
    outage_state = SECURE_STATE | {"Line 7-8": "out"}
    base_case, low_margin, unknown_status, high_margin = classify_both_ways(
        study,
        SECURE_STATE,
        outage_state,
        omit_attributes(SECURE_STATE, "Line 7-8"),
        outage_state | {MARGIN: 690},
    )
    assert [result.verdict for result in (base_case, low_margin, unknown_status, high_margin)] == [
        "secure",
        *["uncertain"] * 2,
        "secure",
    ]
    assert 'with "Line 7-8" out passed' in low_margin.reason
    assert low_margin.least_left == pytest.approx(100, abs=30)


def test_pair_of_outages_that_collapsed_is_never_secure():
    table = make_assessment_table(3000)
    pair = ["Line 2-3", "Line 7-8"]
    double_outage_labels = table.index[(table[pair] == "out").all(axis="columns")]
    table.loc[double_outage_labels[:3], SEVERITY_1_2] = np.nan
    study = train_study(table.drop(double_outage_labels[3:]), [SEVERITY_1_2])
    single_outage, double_outage = classify_both_ways(
        study, SECURE_STATE | {pair[0]: "out"}, SECURE_STATE | dict.fromkeys(pair, "out")
    )
    assert (single_outage.verdict, double_outage.verdict) == ("secure", "uncertain")
    assert double_outage.reason == '3 of 3 states with "Line 2-3" and "Line 7-8" out collapsed'


def test_attribute_tail_with_collapses_is_never_secure():
    table = make_assessment_table(3000)
    table.loc[table[LOAD].nlargest(5).index, SEVERITY_1_2] = np.nan
    below_tail, in_tail = classify_both_ways(
        train_study(table, [SEVERITY_1_2]), SECURE_STATE | {LOAD: 890.0}, SECURE_STATE | {LOAD: 900.0}
    )
    assert (below_tail.verdict, in_tail.verdict) == (
        "secure",
        "uncertain",
    )
    assert '"Load [MW]" over 898.8' in in_tail.reason


@pytest.mark.parametrize(
    "name, offset, kind, low_is_severe, verdict",
    [
        ("Margin after line 2-3 [MW]", 400, "margin", False, "not assessed"),
        ("Margin change, line 2-3 [MW]", 0, "margin_loss", False, "not assessed"),
        ("Margin change, line 2-3 [MW]", 0, "margin_loss", True, "insecure"),
    ],
)
def test_severity_that_is_not_a_loss_is_not_subtracted(name, offset, kind, low_is_severe, verdict):
    table = make_assessment_table().assign(**{name: lambda frame: offset - frame[SEVERITY_2_3]})
    study = replace_assessment_settings(
        train_study(table, [name], low_is_severe=low_is_severe, severity_kind=kind), required_margin=350
    )
    assert classify_both_ways(study, SECURE_STATE)[0].verdict == verdict


def test_small_margin_gain_is_classified_and_load_shed_is_not():
    table = make_assessment_table().assign(
        **{
            SEVERITY_2_3: lambda frame: -frame[SEVERITY_2_3] / 50,
            "Load shed [MW]": lambda frame: frame[LOAD] / 9,
        }
    )
    ranking_table = compute_ranking(
        train_study(table, [SEVERITY_1_2, SEVERITY_2_3, "Load shed [MW]"]), SECURE_STATE
    ).to_frame()
    assert list(ranking_table.verdict) == ["secure", "not assessed", "secure"]


def test_collapse_recorded_as_zero_margin_is_insecure():
    post_margin_column = "Margin after line 1-2 [MW]"
    table = make_assessment_table().assign(
        **{post_margin_column: lambda frame: 200.0 * (frame[RESERVE] > 80)}
    )
    results = classify_both_ways(
        train_study(table, [post_margin_column], severity_kind="margin"),
        SECURE_STATE,
        SECURE_STATE | {RESERVE: 20.0},
    )
    assert [result.verdict for result in results] == ["secure", "insecure"]


def test_refined_estimate_downgrades_secure_verdict():
    study = get_refined_study()
    state = SECURE_STATE | {LOAD: 899.0}
    tree_min_margin = (
        ContingencyRanker(study)
        .rank_contingencies(state)
        .to_frame()
        .set_index("severity")
        .least_left[SEVERITY_2_3]
    )
    classifier = ContingencyRanker(
        replace_assessment_settings(study, required_margin=tree_min_margin)
    ).classifiers[SEVERITY_2_3]
    refined = 520 - tree_min_margin
    secure_result = SecurityResult(Verdict.SECURE, post_margin=300.0)
    assert classifier.apply_refined_estimate(secure_result, 200.0, refined).verdict == "uncertain"
    assert (
        classifier.apply_refined_estimate(secure_result, 200.0, refined - 40)
        == classifier.apply_refined_estimate(secure_result, 200.0, np.nan)
        == secure_result
    )
    batch = predict_batch(study.models[SEVERITY_2_3], pd.DataFrame([state] * 2))
    batch.outputs["refined"][1] = refined
    assert [VERDICTS[code] for code in classifier.classify_batch(batch).verdict_codes] == [
        "secure",
        "uncertain",
    ]


def test_margin_column_is_inferred_from_name_or_chosen():
    assert find_margin_column(get_assessment_study()) == MARGIN
    assert find_margin_column(replace_assessment_settings(get_assessment_study(), margin_column=LOAD)) == LOAD
    result = get_line_1_2_result(
        replace_assessment_settings(get_assessment_study(), margin_column=""), SECURE_STATE
    )
    assert result.verdict == "not assessed"
    assert "--margin-column" in result.reason


@pytest.mark.parametrize(
    "margin, verdict",
    [(500_000.0, "not assessed"), (np.inf, "not assessed"), (0.5, "insecure"), (720.0, "secure")],
)
def test_margin_that_is_not_an_attribute_is_range_checked(margin, verdict):
    table = make_assessment_table()
    study = StudyDocument(table, [train_model(table, SEVERITY_1_2, [RESERVE, *LINES])])
    (result,) = classify_both_ways(study, SECURE_STATE | {MARGIN: margin})
    assert result.verdict == verdict
    assert np.isnan(result.margin_left) == (verdict == "not assessed")


def test_repeated_rows_do_not_count_towards_the_confidence():
    table = pd.concat([make_assessment_table(60)] * 20, ignore_index=True).drop(columns="State")
    state = table.dropna().iloc[0].to_dict()
    result = get_line_1_2_result(train_study(table, [SEVERITY_1_2], group=None), state)
    assert result.verdict == "not assessed"
    assert "needs 300 unseen states" in result.reason


def test_percent_sign_contradicts_another_unit():
    with pytest.raises(InputError, match="150 %"):
        compute_ranking(get_assessment_study(), SECURE_STATE | {RESERVE: "150 %"})
    with pytest.raises(InputError, match="150 %"):
        predict_study(get_assessment_study(), pd.DataFrame([SECURE_STATE | {RESERVE: "150 %"}]))


def test_cell_unit_must_match_the_header():
    with pytest.raises(InputError, match='"500 kW" in data row 2'):
        read_text("Load [MW],Wind [MW]\n400,1\n500 kW,2\n600,3\n")
    table = read_text("Load [MW],Voltage [pu]\n400,1.01\n500 MW,0.9 pu\n600,0.95\n").table
    assert table.iloc[1].tolist() == [500, 0.9]
