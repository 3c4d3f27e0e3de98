"""Tests of severity kinds, the criteria that follow from them, and islanded load."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.assessment_tables import (
    LINES,
    LOAD,
    MARGIN,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    make_assessment_table,
    omit_attributes,
    train_study,
)

import sevgui
from sevgui.assessment.ranker import compute_ranking
from sevgui.assessment.security.criteria import compute_true_distances
from sevgui.assessment.security.kind_question import build_kind_question
from sevgui.assessment.study_predictions import predict_study
from sevgui.cli.main import main
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.model.severity_kinds import resolve_settings
from sevgui.storage.upgrading import upgrade_format_1_model
from sevgui.study.document import StudyDocument
from sevgui.workflows.severity_kinds import confirm_severity_kind

LOAD_LOST = "Load lost: line 1-2 [MW]"
ATTRIBUTES = list(SECURE_STATE)


def assess_states(study, *states):
    """Return the first tree's (verdict, reason) for each state, asserting that table and ranking agree."""
    severity = next(iter(study.models))
    table = predict_study(study, pd.DataFrame(states)).table
    results = list(zip(table[f"{severity} verdict"], table[f"{severity} reason"], strict=True))
    for state, result in zip(states, results, strict=True):
        row = compute_ranking(study, state).to_frame().set_index("severity").loc[severity]
        assert (row.verdict, row.reason) == result
    return results


@pytest.mark.parametrize(
    "name, low_is_severe, expected",
    [
        (SEVERITY_1_2, None, ("margin_loss", False)),
        (SEVERITY_1_2, True, ("auto", True)),
        ("Severity: line 1-2 [kW]", None, ("auto", False)),
        ("Severity: line 1-2", None, ("auto", False)),
        ("Post-contingency margin after loss of G1 [MW]", None, ("margin", True)),
        ("Post-contingency margin loss, line 1-2 [MW]", None, ("auto", False)),
        ("Transfer limit: line 1-2 [MW]", None, ("margin", True)),
        ("Transfer limit: line 1-2 [MW]", False, ("auto", False)),
        ("Loading: loss of unit V1 [%]", None, ("level", False)),
        ("Voltage: loss of line 1-2 [pu]", None, ("level", True)),
        ("Min voltage [pu]", None, ("auto", True)),
        ("Min voltage [pu]", False, ("auto", False)),
        ("Margin after loss of line 1-2 [MW]", None, ("auto", False)),
    ],
)
def test_kind_is_known_only_from_own_headers(name, low_is_severe, expected):
    table = make_assessment_table(60)[ATTRIBUTES]
    table[name] = table[LOAD] / 4
    settings = sevgui.train(table, name, [LOAD], sevgui.Settings(low_is_severe=low_is_severe)).settings
    assert (settings.severity_kind, settings.low_is_severe) == expected


@pytest.mark.parametrize(
    "result_column, is_pv_study, is_relative, expected_kind",
    [
        ("Transfer [MW]", True, True, "margin_loss"),
        ("Transfer [MW]", True, False, "margin"),
        ("Max loading [%]", False, False, "level"),
        ("TTC [MW]", False, False, "auto"),
    ],
)
def test_reshape_step_decides_the_kind_of_its_columns(result_column, is_pv_study, is_relative, expected_kind):
    pivot = PivotSettings(
        ("State",), ("Outage",), result_column, is_pv_study, base_case="none", is_relative_to_base=is_relative
    )
    low_is_severe = is_pv_study and not is_relative
    pipeline = PreprocessingPipeline(pivot=pivot)
    settings = resolve_settings(sevgui.Settings(), SEVERITY_1_2, [MARGIN], pipeline, low_is_severe)
    assert settings.severity_kind == expected_kind


def test_unknown_kind_is_not_assessed_until_it_is_confirmed():
    table = make_assessment_table()
    names = ["TTC line 1-2 [MW]", "TTC line 2-3 [MW]", "Verlust [MW]"]
    table[names[0]] = table[MARGIN] - table.pop(SEVERITY_1_2)
    table[names[1]] = table[MARGIN] - table[SEVERITY_2_3]
    study = train_study(table.rename(columns={SEVERITY_2_3: names[2]}), names)
    ((verdict, reason),) = assess_states(study, SECURE_STATE)
    assert verdict == "not assessed"
    assert "--severity-kind" in reason
    proposals = [build_kind_question(study, name).proposed_kind for name in names]
    assert proposals == ["margin", "margin", "margin_loss"]

    confirmed = confirm_severity_kind(study, names[0], "margin")
    assert [model.settings.severity_kind for model in confirmed.models.values()] == [
        "margin",
        "margin",
        "auto",
    ]
    assert confirmed.models[names[0]].fitted_tree is study.models[names[0]].fitted_tree
    assert assess_states(confirmed, SECURE_STATE) == [("secure", "")]
    assert predict_study(confirmed, pd.DataFrame([SECURE_STATE])).table["Worst verdict"][0] == "not assessed"


@pytest.mark.parametrize(
    "name, slope, offset, strict_limit",
    [("Loading: line 5-6 [%]", 1 / 7, 0, 80), ("Voltage: line 5-6 [pu]", -1 / 2000, 1.25, 0.97)],
)
def test_level_is_compared_with_its_limit(name, slope, offset, strict_limit):
    table = make_assessment_table()
    table[name] = offset + slope * table[LOAD]  # reaches the default limit at 700 MW
    study = train_study(table, [name]).with_criteria(required_margin=5000)
    states = [omit_attributes(SECURE_STATE, MARGIN) | {LOAD: load} for load in (620.0, 780.0)]
    assert [verdict for verdict, _ in assess_states(study, *states)] == ["secure", "insecure"]
    assert assess_states(study.with_criteria(limits={name: strict_limit}), states[0]) == [("insecure", "")]
    np.testing.assert_allclose(
        compute_true_distances(study, name), abs(slope) * (700 - table[LOAD]), atol=1e-9
    )


def test_level_in_another_unit_has_no_default_limit():
    table = make_assessment_table().assign(**{"Voltage: line 5-6 [kV]": lambda frame: 500 - frame[LOAD] / 5})
    ((verdict, reason),) = assess_states(train_study(table, ["Voltage: line 5-6 [kV]"]), SECURE_STATE)
    assert verdict == "not assessed"
    assert "--limit" in reason


def test_true_distances_mark_collapses_prior_outages_and_missing_margins():
    table = make_assessment_table()
    collapsed, unknown, exhausted = table.index[table["Line 1-2"] == "in"][:3]
    table.loc[collapsed, SEVERITY_1_2] = np.nan
    table.loc[unknown, MARGIN] = np.nan
    table.loc[exhausted, MARGIN] = table.loc[exhausted, SEVERITY_1_2]
    study = train_study(table, [SEVERITY_1_2])
    assert compute_true_distances(study, SEVERITY_1_2)[exhausted] < 0
    distances = compute_true_distances(study.with_criteria(required_margin=50), SEVERITY_1_2)
    assert list(distances.mask) == list(table["Line 1-2"] == "out")
    expected = table[MARGIN] - table[SEVERITY_1_2] - 50
    expected[collapsed] = -np.inf
    np.testing.assert_allclose(distances.filled(np.nan), expected)


def test_contingency_that_always_islands_load_is_never_plainly_secure():
    table = make_assessment_table().assign(**{LOAD_LOST: 45.0})
    study = train_study(table, [SEVERITY_1_2])
    assert assess_states(study, SECURE_STATE, SECURE_STATE | {"Line 1-2": "out"}) == [
        ("insecure", "Islands up to 45 MW of load, above the 0 MW allowed"),
        ("does not apply", ""),
    ]
    assert assess_states(study.with_criteria(allowed_load_loss=45), SECURE_STATE) == [
        ("secure", "Islands up to 45 MW of load, within the 45 MW allowed")
    ]
    assert (compute_true_distances(study, SEVERITY_1_2) < 0).all()


@pytest.mark.parametrize("outages", [["Line 7-8"], ["Line 2-3", "Line 7-8"]])
def test_islanding_follows_the_prior_outages_that_cause_it(outages):
    table = make_assessment_table()
    table[LOAD_LOST] = 30.0 * (table[outages] == "out").all(axis="columns")
    results = assess_states(
        train_study(table, [SEVERITY_1_2]),
        SECURE_STATE | {"Line 2-3": "out"},
        SECURE_STATE | dict.fromkeys(outages, "out"),
        omit_attributes(SECURE_STATE, "Line 7-8") | {"Line 2-3": "out"},
    )
    assert [verdict for verdict, _ in results] == ["secure", "insecure", "insecure"]


def test_islanding_without_a_visible_cause_counts_for_every_state():
    table = make_assessment_table().assign(**{LOAD_LOST: 0.0})
    table.loc[table.index[(table[LINES] == "in").all(axis="columns")][0], LOAD_LOST] = 12.0
    ((verdict, reason),) = assess_states(train_study(table, [SEVERITY_1_2]), SECURE_STATE)
    assert verdict != "secure"
    assert "12 MW" in reason


def test_untrained_contingencies_are_named_and_an_unsolved_one_prevents_secure():
    table = make_assessment_table()
    models = train_study(table, [SEVERITY_1_2]).models.values()
    states = pd.DataFrame([SECURE_STATE])
    predictions = predict_study(StudyDocument(table, models), states)
    assert predictions.table["Worst verdict"][0] == "secure"
    assert SEVERITY_2_3 in predictions.table["Not trained"][0]
    assert SEVERITY_2_3 in predictions.criterion_summary
    unsolved_study = StudyDocument(table.assign(**{SEVERITY_2_3: np.nan}), models)
    assert predict_study(unsolved_study, states).table["Worst verdict"][0] == "not assessed"


def test_commands_store_and_override_kinds_and_criteria(tmp_path, capsys):
    table = make_assessment_table().drop(columns=SEVERITY_2_3)
    table.rename(columns={SEVERITY_1_2: "Perte: line 1-2 [MW]", MARGIN: "Marge [MW]"}).assign(
        **{LOAD_LOST: 20.0}
    ).to_csv(tmp_path / "table.csv", index=False)
    pd.DataFrame([SECURE_STATE | {"Marge [MW]": 500}]).to_csv(tmp_path / "states.csv", index=False)
    study_path = str(tmp_path / "s.sevgui")
    train_argv = [
        "train",
        str(tmp_path / "table.csv"),
        "--severity",
        "Perte: line 1-2 [MW]",
        "-o",
        study_path,
    ]
    assert main([*train_argv, "--allowed-load-loss", "25", "--margin-column", "Marge [MW]"]) == 0
    assert "--severity-kind" in "".join(capsys.readouterr())

    def get_worst_verdict(*options):
        output_path = tmp_path / "out.csv"
        assert (
            main(["predict", study_path, str(tmp_path / "states.csv"), "-o", str(output_path), *options]) == 0
        )
        return pd.read_csv(output_path)["Worst verdict"][0]

    assert get_worst_verdict() == "not assessed"
    assert get_worst_verdict("--severity-kind", "margin_loss") == "secure"
    assert get_worst_verdict("--severity-kind", "margin_loss", "--allowed-load-loss", "5") == "insecure"
    kinds = {"Perte: line 1-2 [MW]": "margin_loss"}
    sevgui.open_study(study_path).with_criteria(severity_kinds=kinds).save(study_path)
    assert get_worst_verdict() == "secure"


def test_format_1_study_gets_the_kinds_that_are_certain():
    study = sevgui.open_study(Path(__file__).parents[1] / "support/saved/format-1/study.sevgui")
    kinds = [model.settings.severity_kind for model in study.models.values()]
    assert kinds == ["margin_loss", "margin_loss", "margin_loss", "margin"]


@pytest.mark.parametrize(
    "name, margin_column, expected_kind",
    [
        (SEVERITY_1_2, "Marge [MW]", "margin_loss"),
        (SEVERITY_1_2, None, "auto"),
        ("TTC [MW]", "Marge [MW]", "auto"),
    ],
)
def test_format_1_guess_is_not_carried_over(name, margin_column, expected_kind):
    table = make_assessment_table(100).rename(columns={MARGIN: "Marge [MW]", SEVERITY_1_2: name})
    model = train_study(table, [name]).models[name]
    assert upgrade_format_1_model(model, margin_column).settings.severity_kind == expected_kind
