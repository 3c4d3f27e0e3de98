"""Tests of predicting a table of states with every model of a study."""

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
    get_refined_study,
    make_assessment_table,
    train_study,
)

import sevgui
from sevgui.assessment.study_predictions import RowFilter, predict_study
from sevgui.cli.main import main
from sevgui.storage.study_file import save_study

INPUT_STATES = pd.DataFrame(
    [
        SECURE_STATE,
        SECURE_STATE | {RESERVE: 20.0, MARGIN: 150.0},
        SECURE_STATE | {"Line 2-3": "out"},
        SECURE_STATE | {"Line 2-3": "out", "Line 1-2": "out"},
        SECURE_STATE | {LOAD: np.nan},
    ],
    index=[7, 7, 3, 2, 1],
)


def test_each_row_is_preserved_and_gets_worst_contingency():
    predictions = predict_study(get_assessment_study(), INPUT_STATES)
    table = predictions.table
    pd.testing.assert_frame_equal(table[list(SECURE_STATE)], INPUT_STATES)
    assert table["Worst contingency"].astype("str").fillna("").tolist() == [
        SEVERITY_2_3,
        SEVERITY_1_2,
        SEVERITY_1_2,
        "",
        SEVERITY_2_3,
    ]
    assert table["Worst verdict"].tolist() == [
        "secure",
        "insecure",
        "secure",
        "does not apply",
        "not assessed",
    ]
    counts = [
        predictions.count_rows(row_filter)
        for row_filter in (RowFilter.WARNED, RowFilter.DOUBTFUL, RowFilter.CLEAR, RowFilter.NOT_SECURE)
    ]
    assert counts == [3, 1, 2, 2]
    assert list(predictions.filter_rows(RowFilter.DOUBTFUL).index) == [1]


def test_verdicts_include_reasons_and_backtest():
    triple_outage = SECURE_STATE | {"Line 2-3": "out", "Line 5-6": "out", "Line 7-8": "out"}
    predictions = predict_study(
        get_assessment_study(), pd.DataFrame([SECURE_STATE, triple_outage, SECURE_STATE | {MARGIN: np.nan}])
    )
    base_reason, outage_reason, no_margin_reason = predictions.table[f"{SEVERITY_1_2} reason"]
    assert not base_reason
    assert "no learning state had more than" in outage_reason
    assert "margin is not given" in no_margin_reason
    assert "one-sided 99 % bound" in predictions.criterion_summary
    assert 'False "secure"' in predictions.criterion_summary


def test_possible_collapse_is_worst_and_units_are_separate():
    table = make_assessment_table().assign(**{"Dip [kV]": lambda frame: frame[LOAD]})
    table[SEVERITY_1_2] = table[SEVERITY_1_2].mask(table["Line 7-8"] == "out")
    predictions = predict_study(
        train_study(table, [SEVERITY_1_2, SEVERITY_2_3, "Dip [kV]"]),
        pd.DataFrame([SECURE_STATE | {"Line 7-8": "out"}]),
    )
    assert predictions.table[["Worst contingency (MW)", "Worst contingency (kV)"]].iloc[0].tolist() == [
        SEVERITY_1_2,
        "Dip [kV]",
    ]
    assert predictions.count_rows(RowFilter.COLLAPSE) == 1


def test_disagreement_is_marked():
    predictions = predict_study(
        get_refined_study(), pd.DataFrame([SECURE_STATE, SECURE_STATE | {LOAD: 505.0, RESERVE: 10.0}])
    )
    assert predictions.table[f"{SEVERITY_2_3} disagrees"].tolist() == [False, True]
    assert predictions.count_rows(RowFilter.DISAGREE) == 1


def test_empty_table_missing_margin_and_missing_column_are_handled():
    assert predict_study(get_assessment_study(), INPUT_STATES[:0]).table.empty
    predictions = predict_study(
        get_assessment_study(), INPUT_STATES.rename(columns={MARGIN: "Pre-contingency margin"})
    )
    assert set(predictions.table["Worst verdict"]) == {"not assessed", "does not apply"}
    assert f'no value for "{MARGIN}"' in predictions.criterion_summary
    with pytest.raises(sevgui.InputError, match="Q reserve"):
        predict_study(get_assessment_study(), INPUT_STATES.drop(columns=RESERVE))


def test_predict_command_counts_warnings_and_filters_rows(tmp_path, capsys):
    save_study(get_assessment_study(), tmp_path / "s.sevgui")
    INPUT_STATES.to_csv(tmp_path / "in.csv", index=False)
    argv = [
        "predict",
        str(tmp_path / "s.sevgui"),
        str(tmp_path / "in.csv"),
        "-o",
        str(tmp_path / "out.csv"),
    ]
    for filter_arguments, expected_count in (([], 5), (["--only", "not-secure"], 2)):
        assert main([*argv, *filter_arguments]) == 0
        assert len(pd.read_csv(tmp_path / "out.csv")) == expected_count
        assert "3 of them with a warning" in "".join(capsys.readouterr())
    assert main([*argv, "--only", "disagree"]) == 2


def test_outage_that_only_added_states_have_is_not_assessed(rng):
    load = rng.uniform(800, 1200, 800)
    is_added = np.arange(800) >= 700
    severity = "Post-contingency margin: line 1-2 [MW]"
    columns = {
        "Load [MW]": load,
        "Line 5-8": np.where(is_added, "out", "in"),
        "Learning only": np.where(is_added, "yes", "no"),
        severity: 2000 - load - 200 * is_added + rng.normal(0, 10, 800),
    }
    table = pd.DataFrame(columns)
    study = sevgui.Study(table, [sevgui.train(table, severity, ["Load [MW]", "Line 5-8"])])
    predictions = study.predict(pd.DataFrame({"Load [MW]": 1000.0, "Line 5-8": ["in", "out"]}))
    assert list(predictions["Worst verdict"]) == ["secure", "not assessed"]
    assert "not calibrated" in predictions[f"{severity} reason"][1]
