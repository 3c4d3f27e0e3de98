"""Tests of each region's share of insecure states and its limiting element."""

import numpy as np
import pytest
from support.assessment_tables import replace_assessment_settings
from support.margin_tables import (
    LIMITING_ELEMENT,
    LOSS,
    MARGIN,
    count_insecure_by_leaf,
    get_masked_risk_study,
)

import sevgui
from sevgui.assessment.contingency_statistics import compute_contingency_statistics
from sevgui.assessment.region_statistics import RegionStatistics, format_share
from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model


@pytest.mark.parametrize("required_margin", [0, 400])
@pytest.mark.parametrize("max_leaves", [2, 50])
def test_shares_match_a_count_over_the_table(required_margin, max_leaves):
    study = replace_assessment_settings(get_masked_risk_study(), required_margin=required_margin)
    model = study.models[LOSS].prune_to_size(max_leaves)
    insecurity = RegionStatistics(study, model).insecurity
    expected = count_insecure_by_leaf(model, required_margin)
    assert insecurity.insecure_counts[expected.index] == pytest.approx(expected["sum"].to_numpy())
    assert insecurity.state_counts[expected.index] == pytest.approx(expected["count"].to_numpy())


def test_limiting_element_is_the_most_frequent_in_the_region():
    study = get_masked_risk_study()
    model = study.models[LOSS]
    statistics = RegionStatistics(study, model)
    for leaf, elements in study.table[LIMITING_ELEMENT].groupby(predict_table(model, study.table).leaf):
        shares = elements.value_counts(normalize=True)
        assert statistics.find_limiting_element(leaf) == (shares.index[0], pytest.approx(shares.iloc[0]))


def test_no_share_without_a_criterion():
    study = replace_assessment_settings(get_masked_risk_study(), margin_column="")
    assert RegionStatistics(study, study.models[LOSS]).insecurity is None


def test_level_is_counted_against_its_limit():
    table = get_masked_risk_study().table.dropna(subset=LOSS)
    table = table[["Line 5-8"]].assign(Auslastung=table[LOSS] / 3)
    model = train_model(table, "Auslastung", settings=sevgui.Settings(severity_kind="level"))
    study = replace_assessment_settings(StudyDocument(table, [model]), limits={"Auslastung": 100.0})
    insecurity = RegionStatistics(study, model).insecurity
    assert insecurity.insecure_counts[0] == (table.Auslastung > 100).sum()
    assert insecurity.collapse_counts[0] == 0


def test_may_collapse_counts_states_with_no_margin_left():
    study = replace_assessment_settings(get_masked_risk_study(), required_margin=400)
    ((statistics,),) = compute_contingency_statistics(study)[1].values()
    post_margin = (study.table[MARGIN] - study.table[LOSS]).fillna(-np.inf)
    assert statistics.collapse_count == (post_margin <= 0).sum()
    assert statistics.insecure_count == (post_margin < 400).sum()


def test_share_is_never_rounded_to_none_or_all():
    assert list(map(format_share, [0, 0.001, 0.5, 0.999, 1])) == ["0 %", "< 1 %", "50 %", "> 99 %", "100 %"]
