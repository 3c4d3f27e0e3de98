"""Tests of the matrix of verdicts and of the order of a prediction table's columns."""

import pandas as pd
import pytest
from support.assessment_tables import (
    LOAD,
    MARGIN,
    SECURE_STATE,
    SEVERITY_1_2,
    SEVERITY_2_3,
    get_assessment_study,
)

import sevgui
from sevgui.assessment.prediction_updates import apply_simulated_results
from sevgui.assessment.security.verdicts import SecurityResult, Verdict
from sevgui.assessment.study_predictions import RowFilter, predict_study
from sevgui.assessment.verdict_matrix import build_verdict_matrix, count_unsettled_pairs, shorten_state_names
from sevgui.workflows.prediction import save_predictions


@pytest.fixture
def predictions():
    """The predictions of a secure state, one that line 2-3 makes insecure, and one that is not assessed."""
    states = pd.DataFrame([SECURE_STATE, SECURE_STATE | {MARGIN: 150.0}, SECURE_STATE | {LOAD: 5000.0}])
    return predict_study(get_assessment_study(), states)


def test_contingencies_are_ordered_worst_first(predictions):
    matrix = build_verdict_matrix(predictions, RowFilter.NOT_SECURE)
    assert matrix.severities == [SEVERITY_2_3, SEVERITY_1_2]
    assert list(matrix.state_labels) == [2, 3]
    assert [matrix.get_verdict(row, 0) for row in range(3)] == ["insecure", "insecure", "secure"]
    assert matrix.get_severity(0, 0) == SEVERITY_2_3


def test_filter_may_leave_no_state(predictions):
    assert build_verdict_matrix(predictions, RowFilter.COLLAPSE).verdict_codes.shape == (3, 0)


def test_worst_verdict_is_simulated_only_if_no_estimate_shares_it(predictions):
    secure_result = (100.0, SecurityResult(Verdict.SECURE))
    results = dict.fromkeys([(0, SEVERITY_1_2), (2, SEVERITY_1_2), (2, SEVERITY_2_3)], secure_result)
    verified = apply_simulated_results(get_assessment_study(), predictions, results)
    assert list(build_verdict_matrix(verified, RowFilter.ALL).is_simulated[0]) == [False, False, True]
    assert count_unsettled_pairs(predictions) == 2
    assert count_unsettled_pairs(verified) == 0


def test_only_a_workbook_leads_with_verdicts(predictions, tmp_path):
    for name in ("out.xlsx", "out.csv", "out.parquet"):
        save_predictions(predictions, RowFilter.ALL, tmp_path / name, [])
    workbook_columns = list(sevgui.read_table(tmp_path / "out.xlsx"))
    assert workbook_columns[:5] == [
        "Worst verdict",
        f"{SEVERITY_1_2} verdict",
        f"{SEVERITY_1_2} margin left",
        f"{SEVERITY_2_3} verdict",
        f"{SEVERITY_2_3} margin left",
    ]
    documented_columns = list(pd.read_csv(tmp_path / "out.csv"))
    assert documented_columns[: len(SECURE_STATE) + 1] == [*SECURE_STATE, "Worst contingency"]
    assert list(pd.read_parquet(tmp_path / "out.parquet")) == documented_columns
    assert sorted(workbook_columns) == sorted(documented_columns)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["h10.m", "h11.m"], ["10", "11"]),
        (["2027-01-11_0100.raw", "2027-01-11_0200.raw"], ["0100", "0200"]),
        (["peak.m", "peak_outage.m"], ["peak.m", "_outage"]),
        (["S00001.m", "S00024.m"], ["01", "24"]),
        (["t_0000.m", "t_0015.m"], ["0000", "0015"]),
        (["s1.m", "s001.m"], ["1", "001"]),
        (["only.m"], ["only.m"]),
    ],
)
def test_state_names_lose_what_they_share(names, expected):
    assert shorten_state_names(names) == expected
