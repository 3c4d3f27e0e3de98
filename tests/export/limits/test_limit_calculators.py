"""Tests that the workbook, the CSV constraints and the Python module give sevgui's limits."""

import ast
import json
import math
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.limit_tables import TRANSFER, get_limit_study
from support.workbook_recalculation import recalculate_workbook, requires_soffice

from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.errors import InputError
from sevgui.export.limits.exporter import LIMIT_FORMATS, export_limits
from sevgui.export.limits.python_module import generate_limits_module
from sevgui.export.limits.request import LimitExportRequest
from sevgui.export.limits.workbook import WITHIN_TEXT, build_limits_workbook
from sevgui.export.limits_fingerprint import compute_limits_fingerprint
from sevgui.progress import Cancelled
from sevgui.study.document import StudyDocument
from sevgui.study.document_details import DocumentDetails
from sevgui.study.operating_limits import (
    LimitRecord,
    LimitRegion,
    LimitTerm,
    OutageCountLimit,
    StatusCondition,
    ValidRange,
)

# Names and categories that a spreadsheet could read as a formula or as wildcards.
LINE = '=HYPERLINK("x")'
MODE = "@Mode"
BREAKER = "+Breaker"
SHUNT = "{=A1} [Mvar]"
WIND = "Wind [MW]"
BASE_STATE = {TRANSFER: 900.0, SHUNT: 100.0, LINE: "in", MODE: "=a*", BREAKER: 1}
# (changes to BASE_STATE, upper limit worked out by hand, whether the state is within it)
CASES = [
    ({}, 1010, True),
    ({TRANSFER: 1010.0}, 1010, True),
    ({TRANSFER: 1010.01}, 1010, False),
    ({SHUNT: 0.3, TRANSFER: 1000.03}, 1000.03, True),
    ({SHUNT: 400.0}, 1030, True),  # capped by the valid range
    ({SHUNT: 400.5}, None, False),
    ({SHUNT: None}, None, False),
    ({TRANSFER: 599.0}, 1010, False),
    ({TRANSFER: None}, 1010, False),
    ({BREAKER: 0}, 890, False),
    ({BREAKER: "0", TRANSFER: 700.0, LINE: " IN "}, 890, True),
    ({BREAKER: None}, None, False),
    ({BREAKER: 2}, None, False),
    ({MODE: "=abc"}, None, False),
    ({MODE: "b c", LINE: "out", TRANSFER: 700.0}, 800, True),
    ({MODE: "b  c", LINE: "out", TRANSFER: 700.0}, None, False),
    ({MODE: "b c", TRANSFER: 700.0, SHUNT: None}, 800, True),  # the second alternative of region 2
    ({MODE: "b c", TRANSFER: 700.0, SHUNT: 501.0}, None, False),  # outside, although not a term there
    ({MODE: "b c", LINE: "out", BREAKER: 0, TRANSFER: 700.0}, None, False),  # two outages
    ({MODE: "b c", LINE: "out", BREAKER: None, TRANSFER: 700.0}, None, False),
    ({LINE: "out"}, None, False),  # the region without a limit
    ({LINE: "maintenance"}, None, False),
    ({LINE: "*"}, None, False),
    ({MODE: "d"}, None, False),  # a known status in no region
    ({WIND: 300.0}, 1010, True),
    ({WIND: 301.0}, None, False),
    (dict.fromkeys(BASE_STATE), None, False),
]


def make_study(is_upper=True):
    """Return a study with hand-written limits that use every feature of the stored form."""
    study = get_limit_study()._document
    line_in = StatusCondition(LINE, ("in",))
    line_out = StatusCondition(LINE, ("out",))
    mode_a = StatusCondition(MODE, ("=a*",))
    mode_b = StatusCondition(MODE, ("b c",))
    valid_range = ValidRange(TRANSFER, 600, 1030)
    terms = (LimitTerm(SHUNT, 0.1), LimitTerm(BREAKER, -120, "0"))
    limits = replace(
        study.operating_limits,
        settings=replace(study.operating_limits.settings, is_upper=is_upper),
        regions=(
            LimitRegion(((line_in, mode_a),), 1000, terms, valid_range, (ValidRange(SHUNT, 0, 400),)),
            LimitRegion(((line_out, mode_b), (line_in, mode_b)), 800, (), valid_range),
            LimitRegion(((line_out, mode_a),), no_limit_reason="too few states"),
        ),
        statuses=(
            StatusCondition(LINE, ("in", "out")),
            StatusCondition(MODE, ("=a*", "b c", "d")),
            StatusCondition(BREAKER, ("0", "1")),
        ),
        outage_count_limits=(OutageCountLimit("elements", (line_in, StatusCondition(BREAKER, ("1",))), 1),),
        other_ranges=(ValidRange(SHUNT, -100, 500), ValidRange(WIND, 0, 300)),
    )
    details = DocumentDetails(purpose="=1+1", author='"""\nraise SystemExit', notes="<r>&</r>")
    return study.with_operating_limits(limits).with_document_details(details)


def list_states(cases=CASES):
    return [
        {name: value for name, value in (BASE_STATE | changes).items() if value is not None}
        for changes, _, _ in cases
    ]


def predict_states(study, states):
    return LimitPredictor(study).predict_table(pd.DataFrame(states, dtype=object))


def assert_same_numbers(actual, expected):
    for name in ("limit", "headroom", "region"):
        np.testing.assert_allclose(actual[name].astype(float), expected[name].astype(float), atol=1e-9)


def load_module(source):
    namespace = {}
    exec(source, namespace)
    return namespace


def make_filtered_request():
    study = make_study()
    pipeline = PreprocessingPipeline(
        formulas=(Formula(SHUNT, f'2 * "{WIND}"'),), filters=(f'"{WIND}" < 100',)
    )
    filtered_study = StudyDocument(study.imported_table, study.models.values(), pipeline)
    return LimitExportRequest(filtered_study, study.operating_limits)


def test_cases_have_the_limits_worked_out_by_hand():
    predictions = predict_states(make_study(), list_states())
    np.testing.assert_allclose(predictions.limit, [limit or math.nan for _, limit, _ in CASES])
    assert list(predictions.is_within) == [is_within for _, _, is_within in CASES]


@requires_soffice
def test_spreadsheet_program_recomputes_the_same_limits(tmp_path):
    export_limits(make_study(), tmp_path / "limits.xlsx")
    text_cases = [({SHUNT: "high"}, None, False), ({TRANSFER: "high"}, 1010, False)]
    states = list_states(CASES + text_cases)
    actual = recalculate_workbook(tmp_path / "limits.xlsx", states, tmp_path)
    expected = predict_states(make_study(), states)
    assert_same_numbers(actual, expected)
    assert list(actual.verdict == WITHIN_TEXT) == list(expected.is_within)
    assert list(actual.warning == "") == list(expected.warning == "")


@requires_soffice
def test_workbook_of_a_lower_limit_asks_for_the_filter(tmp_path):
    request = replace(make_filtered_request(), limits=make_study(is_upper=False).operating_limits)
    (tmp_path / "limits.xlsx").write_bytes(build_limits_workbook(request))
    answer = {f'Filter: "{WIND}" < 100': "Yes"}
    states = [BASE_STATE | answer | {TRANSFER: value} for value in (1000, 1020, 1040)]
    actual = recalculate_workbook(
        tmp_path / "limits.xlsx", [*states, BASE_STATE | {TRANSFER: 1020}], tmp_path
    )
    np.testing.assert_allclose(actual.limit, [1010, 1010, 1010, math.nan])
    np.testing.assert_allclose(actual.headroom, [-10, 10, math.nan, math.nan])
    assert list(actual.verdict == WITHIN_TEXT) == [False, True, False, False]


def test_workbook_formulas_hold_no_user_text_and_no_stored_result(tmp_path):
    export_limits(make_study(), tmp_path / "limits.xlsx", study_name="=NOW()")
    with zipfile.ZipFile(tmp_path / "limits.xlsx") as workbook:
        roots = [
            ElementTree.fromstring(workbook.read(part)) for part in workbook.namelist() if ".xml" in part
        ]
    formulas = " ".join(element.text for root in roots for element in root.iterfind(".//{*}f"))
    texts = {element.text for root in roots for element in root.iterfind(".//{*}t")}
    assert "ROUND(MIN(" in formulas
    assert not any(cell.findtext("{*}v") for root in roots for cell in root.iterfind(".//{*}c[{*}f]"))
    for text in (LINE, MODE, BREAKER, SHUNT, "=a*", "=1+1", "=NOW()"):
        assert text in texts
        assert text.lstrip("=") not in formulas


@pytest.mark.parametrize("is_upper", [True, False])
def test_module_gives_the_same_limits_and_warnings(tmp_path, is_upper):
    study = make_study(is_upper)
    export_limits(study, tmp_path / "limits.py")
    module = load_module((tmp_path / "limits.py").read_text("utf-8"))
    actual = pd.DataFrame(map(module["evaluate_limit"], list_states()))
    expected = predict_states(study, list_states())
    assert_same_numbers(actual, expected)
    assert list(actual.is_within) == list(expected.is_within)
    assert list(actual.warning) == list(expected.warning)
    assert module["FINGERPRINT"] == compute_limits_fingerprint(study.operating_limits)


def test_module_of_derived_limits_runs_without_packages(tmp_path):
    study = get_limit_study()._document
    export_limits(study, tmp_path / "limits.py")
    ast.parse((tmp_path / "limits.py").read_text("utf-8"), feature_version=(3, 10))
    code = "import json, sys, limits; print(json.dumps([*map(limits.evaluate_limit, json.load(sys.stdin))]))"
    output = subprocess.check_output(
        [sys.executable, "-S", "-c", code], cwd=tmp_path, input=study.table.to_json(orient="records").encode()
    )
    actual = pd.DataFrame(json.loads(output))
    expected = LimitPredictor(study).predict_table(study.table)
    np.testing.assert_allclose(actual.limit, expected.limit)
    assert list(actual.is_within) == list(expected.is_within)
    assert 0 < actual.is_within.mean() < 1


def test_module_computes_columns_and_applies_filters():
    evaluate_limit = load_module(generate_limits_module(make_filtered_request()))["evaluate_limit"]
    assert evaluate_limit(BASE_STATE | {SHUNT: None, WIND: 75})["limit"] == 1015
    result = evaluate_limit(BASE_STATE | {WIND: 150})
    assert not result["is_within"]
    assert result["warning"].startswith("The study covers only states where")
    with pytest.raises(ValueError, match="not in the unit"):
        evaluate_limit({"Transfer [GW]": 0.9})


def satisfies_constraints(constraints, state):
    """Return whether some region applies to `state`, and every row that applies holds."""
    is_applicable = pd.Series(True, constraints.index)
    total = 0
    for header, column in constraints.items():
        role, _, name = header.partition(": ")
        if role == "if":
            is_applicable &= np.array([pd.isna(cell) or state[name] in json.loads(cell) for cell in column])
        elif role == "value":
            total += column * state[name]
        elif role == "indicator":
            attribute, _, category = name.partition(" = ")
            total += column * (state[attribute] == category)
    holds = total <= constraints["bound"]
    return constraints.region[is_applicable].notna().any() and holds[is_applicable].all()


@pytest.mark.parametrize("is_upper", [True, False])
def test_csv_constraints_allow_exactly_the_states_within_limits(rng, tmp_path, is_upper):
    study = make_study(is_upper)
    export_limits(study, tmp_path / "limits.csv")
    constraints = pd.read_csv(tmp_path / "limits.csv")
    states = [
        {
            TRANSFER: rng.uniform(550, 1100),
            SHUNT: rng.uniform(-50, 450),
            LINE: rng.choice(["in", "in", "out", "unknown"]),
            MODE: rng.choice(["=a*", "b c", "d"], p=[0.5, 0.4, 0.1]),
            BREAKER: rng.choice(["0", "1", "1", "2"]),
        }
        for _ in range(150)
    ]
    expected = predict_states(study, states).is_within
    assert expected.sum() > 5
    assert [satisfies_constraints(constraints, state) for state in states] == list(expected)
    assert set(constraints.sense) == {"<="}


def test_fingerprint_follows_the_equations_but_not_the_record():
    limits = make_study().operating_limits
    lowered = replace(limits, regions=(replace(limits.regions[0], constant=999), *limits.regions[1:]))
    assert compute_limits_fingerprint(lowered) != compute_limits_fingerprint(limits)
    assert compute_limits_fingerprint(replace(limits, record=LimitRecord())) == compute_limits_fingerprint(
        limits
    )


@pytest.mark.usefixtures("qapp")
@pytest.mark.parametrize("suffix", LIMIT_FORMATS)
def test_failed_export_leaves_the_existing_file(tmp_path, suffix):
    def cancel_after_start(fraction, message):
        if message != "Writing the limits":
            raise Cancelled

    study = get_limit_study()._document
    path = tmp_path / f"limits{suffix}"
    path.write_text("earlier")
    with pytest.raises(InputError, match="out of date"):
        export_limits(study.with_criteria(required_margin=500), path)
    with pytest.raises(InputError, match="no operating limits"):
        export_limits(study.with_operating_limits(None), path)
    with pytest.raises(Cancelled):
        export_limits(study, path, cancel_after_start)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
