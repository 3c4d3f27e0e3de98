"""Derived limits against tables whose true limit has a closed form."""

import numpy as np
import pytest
from support.limit_tables import (
    COMPENSATION,
    LOADING,
    MARGIN,
    NOISE_STD,
    RESERVE,
    TRANSFER,
    get_limit_study,
    make_limit_study,
    make_limit_table,
)

from sevgui import Cancelled, InputError, Study
from sevgui.assessment.operating_limits.derivation import DEFAULT_STEP_INDEX, derive_steps
from sevgui.assessment.operating_limits.learning_data import load_limit_data
from sevgui.assessment.operating_limits.proposals import list_term_candidates, propose_limits
from sevgui.assessment.operating_limits.term_selection import compute_gram, select_terms
from sevgui.assessment.operating_limits.wording import describe_coverage
from sevgui.study.operating_limits import LimitSettings

NEW_STATES, NEW_TRUE_LIMITS = make_limit_table(20_000, seed=1)


def assert_limits_hold(predictions, true_limits, max_mean_loss):
    """Check that limits pass the true ones in about 1 % of the states at most, and give up little."""
    assert (predictions.limit > true_limits).mean() <= 0.016
    assert (true_limits - predictions.limit).mean() < max_mean_loss
    assert predictions.limit.notna().mean() > 0.99


def test_equations_match_closed_form():
    rules = get_limit_study().operating_limits.rules()
    intact, outage = get_limit_study()._document.operating_limits.regions
    assert rules.conditions.tolist() == ["Line A in", "Line A out"]
    assert {term.attribute: term.coefficient for term in intact.terms} == pytest.approx(
        {COMPENSATION: 0.5, "Line B": -120}, rel=0.03
    )
    assert outage.terms[0].coefficient == pytest.approx(-0.25, rel=0.05)
    assert intact.constant == pytest.approx(1000 - 2.33 * NOISE_STD, abs=7)
    assert outage.constant == pytest.approx(900 - 2.33 * NOISE_STD, abs=7)
    assert f"× Compensation − {-intact.terms[1].coefficient:g} × (Line B out) MW" in rules.equation[0]
    assert rules.limiting_contingency.tolist() == [MARGIN, MARGIN]


def test_limits_hold_on_new_states():
    assert_limits_hold(get_limit_study().operating_limits.predict(NEW_STATES), NEW_TRUE_LIMITS, 30)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_risk_follows_confidence(confidence):
    limits = get_limit_study().derive_limits(TRANSFER, confidence=confidence)
    risk = (limits.predict(NEW_STATES).limit > NEW_TRUE_LIMITS).mean()
    assert 0.5 * (1 - confidence) < risk < 1.2 * (1 - confidence)


def test_record_counts_unseen_states_only():
    study = get_limit_study()
    limits = study.derive_limits(TRANSFER, max_terms=0, confidence=0.6)
    states = study.table[load_limit_data(study._document).is_test]
    is_secure = states[MARGIN] >= 100
    is_within = limits.predict(states).is_within
    assert limits.record == {
        "secure_count": is_secure.sum(),
        "insecure_count": (~is_secure).sum(),
        "insecure_allowed_count": (is_within & ~is_secure).sum(),
        "secure_refused_count": (is_secure & ~is_within).sum(),
    }
    assert limits.rules().insecure_allowed.sum() == limits.record["insecure_allowed_count"] > 0
    assert limits.rules()["count"].sum() == len(study.table) - len(states)
    changed_table = study.table.copy()
    changed_table.loc[states.index, MARGIN] += 150
    changed_limits = make_limit_study(changed_table).derive_limits(TRANSFER, max_terms=0, confidence=0.6)
    assert changed_limits.rules().equation.tolist() == limits.rules().equation.tolist()


def test_lower_limit_mirrors_upper_limit():
    table = make_limit_table()[0]
    study = make_limit_study(table.assign(**{TRANSFER: -table[TRANSFER]}))
    limits = study.derive_limits(TRANSFER, max_terms=2, max_regions=2, is_upper=False)
    predictions = limits.predict(NEW_STATES.assign(**{TRANSFER: -NEW_STATES[TRANSFER]}))
    expected = get_limit_study().operating_limits.predict(NEW_STATES)
    np.testing.assert_allclose(predictions.limit, -expected.limit)
    np.testing.assert_allclose(predictions.headroom, expected.headroom)
    assert limits.rules().equation[0].startswith("Transfer ≥ −9")


def test_criteria_of_different_units_hold_together():
    table = make_limit_table()[0]
    table[LOADING] = table[TRANSFER] / np.where(table["Line A"] == "in", 8.0, 13.0)  # 100 % at 800 or 1,300
    table["Limiting element: line 3-4"] = "Line 2-3"
    limits = make_limit_study(table).derive_limits(TRANSFER)
    true_limits = np.minimum(NEW_TRUE_LIMITS, np.where(NEW_STATES["Line A"] == "in", 800, 1300))
    assert_limits_hold(limits.predict(NEW_STATES), true_limits, 30)
    causes = set(zip(limits.rules().limiting_contingency, limits.rules().cause, strict=True))
    assert causes == {(LOADING, "loading: Line 2-3"), (MARGIN, "margin")}


@pytest.mark.parametrize("collapse_value", [np.nan, 0.0, 1.0])
def test_collapses_do_not_overstate_headroom(collapse_value):
    table = make_limit_table()[0]
    table.loc[table[MARGIN] <= 1, MARGIN] = collapse_value
    study = make_limit_study(table)
    assert_limits_hold(study.derive_limits(TRANSFER).predict(NEW_STATES), NEW_TRUE_LIMITS, 45)


def test_capped_margin_does_not_lower_limit():
    table = make_limit_table()[0]
    table[MARGIN] = table[MARGIN].clip(upper=400)
    limits = make_limit_study(table).derive_limits(TRANSFER)
    assert_limits_hold(limits.predict(NEW_STATES), NEW_TRUE_LIMITS, 45)


def test_criterion_that_attribute_does_not_relieve_still_holds():
    table = make_limit_table()[0]
    table[LOADING] = 100 * table["Wind [MW]"] / 280
    limits = make_limit_study(table).derive_limits(TRANSFER)
    is_insecure = (NEW_STATES["Wind [MW]"] > 280) | (NEW_STATES[TRANSFER] > NEW_TRUE_LIMITS)
    assert limits.predict(NEW_STATES).is_within[is_insecure].mean() <= 0.016
    assert f'does not relieve "{LOADING}"' in " ".join(limits.notes)


def test_islanding_outage_gets_no_limit():
    table = make_limit_table()[0]
    table["Load lost: line 1-2 [MW]"] = np.where(table["Line B"] == "out", 40.0, 0.0)
    study = make_limit_study(table)
    states = NEW_STATES[NEW_STATES["Line B"] == "out"]
    limits = study.derive_limits(TRANSFER)
    assert limits.predict(states).limit.isna().all()
    assert limits.predict(states.drop(columns="Line B")).limit.isna().all()
    assert describe_coverage(limits._limits)[0] == "Prior outages covered: Line A out."
    assert "Line B = out" in " ".join(limits.notes)
    assert study.with_criteria(allowed_load_loss=50).derive_limits(TRANSFER).predict(states).is_within.any()


def test_rare_statuses_get_no_limit():
    table = make_limit_table(600)[0]
    table["Line C"] = np.where(table.index < 25, "out", "in")
    table["Line D"] = np.where(table.index >= 595, "out", "in")
    table.loc[:24, MARGIN] -= 500
    limits = make_limit_study(table).derive_limits(TRANSFER, max_terms=0)
    predictions = limits.predict(table)
    assert predictions.limit[:25].isna().all()
    assert predictions.warning[595:].str.contains('"Line D" has a status').all()


def test_harmful_outage_is_not_covered_in_region_that_never_had_it():
    table = make_limit_table()[0]
    is_c_out = (table["Line A"] == "in") & (table.index % 10 == 0)
    table["Line C"] = np.where(is_c_out, "out", "in")
    table.loc[is_c_out, MARGIN] -= 400
    limits = make_limit_study(table).derive_limits(TRANSFER, max_regions=2)
    states = table[table["Line A"] == "out"]
    assert limits.predict(states).is_within.any()
    assert limits.predict(states.assign(**{"Line C": "out"})).limit.isna().all()


def test_region_with_too_few_states_gets_no_limit():
    table = make_limit_table(300)[0].drop(columns=["Line A", "Line B"])
    table["Line C"] = np.where(table.index < 25, "out", "in")
    table[MARGIN] = 2 * (np.where(table.index < 25, 800, 1300) - table[TRANSFER])
    limits = make_limit_study(table).derive_limits(TRANSFER, max_terms=0)
    assert limits.rules().conditions[1] == "Line C out"
    assert limits.rules().equation[1].startswith("No limit: too few")
    assert not limits.predict(table[:25]).is_within.any()


def test_proxy_is_never_a_term():
    study = get_limit_study()
    assert list_term_candidates(study._document, TRANSFER) == [COMPENSATION, "Wind [MW]"]
    limits = study.derive_limits(TRANSFER, term_attributes=[RESERVE, "Wind [MW]"])
    assert not limits.rules().equation.str.contains("Reserve|Compensation").any()
    assert f'Not used as terms: "{RESERVE}"' in " ".join(limits.notes)


def test_steps_report_their_gain():
    steps = derive_steps(get_limit_study()._document, LimitSettings(TRANSFER))
    assert steps[0].label == "1 fixed limit"
    assert steps[DEFAULT_STEP_INDEX].limits.settings == LimitSettings(TRANSFER)
    assert steps[0].mean_limit == pytest.approx(np.quantile(NEW_TRUE_LIMITS, 0.01), abs=25)
    assert steps[-1].mean_limit == pytest.approx(NEW_TRUE_LIMITS.mean() - 2.33 * NOISE_STD, abs=10)
    assert sum(step.gain for step in steps) == pytest.approx(steps[-1].mean_limit - steps[0].mean_limit)


def test_proposals_have_unsafe_direction():
    proposals = propose_limits(get_limit_study()._document)
    assert proposals[0] == LimitSettings(TRANSFER)
    assert LimitSettings(COMPENSATION, is_upper=False) in proposals
    assert "Wind [MW]" not in [settings.attribute for settings in proposals]


@pytest.mark.parametrize(
    ("attribute", "options", "message"),
    [
        ("Transfr [MW]", {}, 'Did you mean "Transfer'),
        (MARGIN, {}, "can't be limited"),
        ("Line A", {}, "can't be limited"),
        ("Wind [MW]", {}, "Choose another attribute"),
        (TRANSFER, {"is_upper": False}, "Choose an upper limit"),
        (TRANSFER, {"max_terms": 99}, "max_terms must be"),
        (TRANSFER, {"confidence": 99}, "confidence must be"),
        (TRANSFER, {"confidence": 0.9999}, "needs 9,999 learning states"),
        (TRANSFER, {"term_attributes": ["Wnd [MW]"]}, 'Did you mean "Wind'),
    ],
)
def test_invalid_request_is_refused(attribute, options, message):
    with pytest.raises(InputError, match=message):
        get_limit_study().derive_limits(attribute, **options)


def test_study_without_usable_criterion_is_refused():
    with pytest.raises(InputError, match="Train one first"):
        Study(NEW_STATES[:50]).derive_limits(TRANSFER)
    with pytest.raises(InputError, match="No learning state is secure"):
        get_limit_study().with_criteria(required_margin=9000).derive_limits(TRANSFER)


def test_derivation_can_be_cancelled():
    def cancel_halfway(fraction, message):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        get_limit_study().derive_limits(TRANSFER, progress=cancel_halfway)


def test_thorough_selection_finds_terms_that_help_only_together():
    rng = np.random.default_rng(0)
    common, signal, noise = rng.normal(size=(3, 500))
    features = np.column_stack([signal + noise, common + 0.3 * signal, common, rng.normal(size=500)])
    gram = compute_gram(np.column_stack([np.ones(500), features, signal]))
    assert 0 in select_terms(gram, 2).indices
    selection = select_terms(gram, 2, is_thorough=True)
    assert selection.indices == [1, 2]
    np.testing.assert_allclose(selection.coefficients, [1 / 0.3, -1 / 0.3])
