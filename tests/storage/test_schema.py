"""Tests that pin the keys and codes of format 1. A failure here means that saved studies would be misread."""

import io
import json
from dataclasses import fields
from zipfile import ZipFile

import pandas as pd
import pytest

from sevgui.data.inference.result_files import RESULTS_FILE_REASON
from sevgui.data.inference.role_inference import select_attributes
from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.import_plan import ImportPlan, ImportSource
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.readers.read_options import ReadOptions
from sevgui.data.roles import ColumnRole, Role
from sevgui.data.run_index import NO_CONTINGENCY_LABEL
from sevgui.engine import cross_validation, tree
from sevgui.model.domains import AttributeDomain
from sevgui.model.ensemble import features
from sevgui.model.settings import Settings
from sevgui.storage import schema
from sevgui.storage.archive import StudyArchive
from sevgui.storage.conversion import decode_pipeline, encode_pipeline
from sevgui.study.assessment_settings import AssessmentSettings

PIPELINE = PreprocessingPipeline(
    ImportPlan(
        (ImportSource("a.csv", ReadOptions("S", "cp1251", ";", 1, 2, 3, ",", True)), ImportSource("b.csv")),
        "join",
        "State",
        ("y",),
        ReadOptions(decimal="."),
        ",",
    ),
    PivotSettings(
        ("State",), ("Outage",), "y", True, False, "ok is 1", "none", True, False, 900.0, True, 0.5
    ),
    (Formula("Loss", "a - b", True),),
    ("Line is in",),
    {"Line": ColumnRole(Role.IGNORED, True, False, "é <b>", True)},
    ("Read.",),
)
PAYLOAD = {
    "plan": {
        "sources": [
            {
                "name": "a.csv",
                "options": {
                    "sheet": "S",
                    "encoding": "cp1251",
                    "separator": ";",
                    "skip_rows": 1,
                    "header_rows": 2,
                    "footer_rows": 3,
                    "decimal": ",",
                    "day_first": True,
                },
            },
            {"name": "b.csv", "options": {}},
        ],
        "combine": "join",
        "key": "State",
        "results": ["y"],
        "found": {"decimal": "."},
        "thousands_marks": ",",
    },
    "reshape": {
        "state": ["State"],
        "contingency": ["Outage"],
        "result": "y",
        "is_pv_study": True,
        "low_is_severe": False,
        "solved": "ok is 1",
        "base_case": "none",
        "from_base": True,
        "keep_base_values": False,
        "cap": 900.0,
        "missing_is_harmless": True,
        "harmless_result": 0.5,
    },
    "formulas": [{"name": "Loss", "text": "a - b", "is_severity": True}],
    "filters": ["Line is in"],
    "roles": {
        "Line": {
            "role": "ignored",
            "is_status": True,
            "low_is_severe": False,
            "reason": "é <b>",
            "by_user": True,
        }
    },
    "import_account": ["Read."],
}
WRONG_TYPE_VALUES = ([[1]], {"a": 1})
CORRUPT_PLAN_FIELDS = [
    {"sources": "a"},
    {"sources": [1]},
    {"sources": [{"name": "a", "options": {"x": 1}}]},
    {"found": {"header_rows": 99}},
    {"combine": []},
    {"key": 3},
]
CORRUPT_ROLES = [
    None,
    {},
    {"role": "attribute"},
    {"role": "boss", "is_status": True},
    {"role": "name", "is_status": "yes"},
    {"role": "name", "is_status": True, "colour": "red"},
]
CORRUPT_PAYLOADS = [
    None,
    [],
    PAYLOAD | {"filters": ["a +"]},
    PAYLOAD | {"reshape": PAYLOAD["reshape"] | {"more": 1}},
    *(PAYLOAD | {key: value} for key in PAYLOAD for value in WRONG_TYPE_VALUES),
    *(
        PAYLOAD | {"reshape": PAYLOAD["reshape"] | {key: value}}
        for key in PAYLOAD["reshape"]
        for value in WRONG_TYPE_VALUES
    ),
    *(PAYLOAD | {"plan": PAYLOAD["plan"] | plan_fields} for plan_fields in CORRUPT_PLAN_FIELDS),
    *(PAYLOAD | {"roles": {"Load": role}} for role in CORRUPT_ROLES),
]


def write_pipeline(pipeline):
    with ZipFile(io.BytesIO(), "w") as zip_file:
        StudyArchive(zip_file).write_json("pipeline.json", encode_pipeline(pipeline))
        return json.loads(zip_file.read("pipeline.json"))


def read_pipeline(payload):
    with ZipFile(io.BytesIO(), "w") as zip_file:
        zip_file.writestr("pipeline.json", json.dumps(payload))
        return decode_pipeline(StudyArchive(zip_file).read_json("pipeline.json", schema.PipelineRecord))


def test_pipeline_is_written_with_format_1_keys():
    assert write_pipeline(PIPELINE) == PAYLOAD | {"derived_severities": None}


def test_pipeline_is_read_from_format_1_keys():
    pipeline = read_pipeline(PAYLOAD)
    assert pipeline == PIPELINE
    assert pipeline.import_plan.detected_options == ReadOptions(decimal=".")
    assert pipeline.import_plan.thousands_marks == ","


def test_corrupt_pipeline_is_rejected():
    for payload in CORRUPT_PAYLOADS:
        with pytest.raises(ValueError):  # load_study reports it as a damaged file
            read_pipeline(payload)


def test_every_role_round_trips():
    roles = {role.value: ColumnRole(role, False) for role in Role}
    assert list(roles) == ["attribute", "severity", "name", "group", "weight", "ignored"]
    restored_roles = read_pipeline(write_pipeline(PreprocessingPipeline(roles=roles))).roles
    assert restored_roles == roles
    assert restored_roles["weight"].role is Role.WEIGHT


@pytest.mark.parametrize(
    ("stored_type", "record_type"),
    [
        (ReadOptions, schema.ReadOptionsRecord),
        (ImportSource, schema.ImportSourceRecord),
        (ImportPlan, schema.ImportPlanRecord),
        (PivotSettings, schema.PivotRecord),
        (Formula, schema.FormulaRecord),
        (ColumnRole, schema.ColumnRoleRecord),
        (PreprocessingPipeline, schema.PipelineRecord),
        (AssessmentSettings, schema.AssessmentSettingsRecord),
        (Settings, schema.SettingsRecord),
        (AttributeDomain, schema.DomainRecord),
    ],
)
def test_every_field_is_stored(stored_type, record_type):
    assert {field.name for field in fields(stored_type)} == set(record_type.__struct_fields__)


def test_every_older_format_has_migration():
    assert sorted(schema.MIGRATIONS) == list(range(1, schema.FORMAT_VERSION))


def test_codes_in_parquet_members_are_unchanged():
    assert tree.LEAF == -1
    assert (tree.UNKNOWN_SIDE, tree.LEFT, tree.RIGHT) == (0, 1, 2)
    assert {reason.name: reason.value for reason in tree.StopReason} == {
        "NOT_STOPPED": 0,
        "TOO_FEW_STATES": 1,
        "SMALL_VARIANCE": 2,
        "MAX_DEPTH": 3,
        "NO_SPLIT": 4,
        "NOT_SIGNIFICANT": 5,
        "BY_USER": 6,
    }
    assert cross_validation.EXCLUDED == -3
    assert cross_validation.TEST_SET == -2
    assert cross_validation.NEVER_HELD_OUT == -1
    assert features.NUMERIC_FEATURE == -1
    assert features.MISSING_INDICATOR == -2


def test_saved_texts_keep_their_meaning():
    assert NO_CONTINGENCY_LABEL == "(blank)"
    assert RESULTS_FILE_REASON == "it comes from the file of results"
    table = pd.DataFrame({"Empty": float("nan"), "Line": "in", "y": [1.0, 2.0, 4.0]})
    roles = {
        "Empty": ColumnRole(Role.IGNORED, False, reason="it is blank in every row"),
        "Line": ColumnRole(Role.IGNORED, True, reason="it has the same value in every row"),
    }
    assert select_attributes(table, "y", roles).constant_columns == ("Empty", "Line")
