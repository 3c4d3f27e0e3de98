"""Operating limits and document details in a study file."""

import json
from dataclasses import fields, is_dataclass
from zipfile import ZipFile

import pandas as pd
import pytest
from support.limit_tables import get_limit_study

from sevgui import InputError, Study, open_study
from sevgui.assessment.operating_limits.staleness import compute_criteria_digest, compute_table_digest


def read_members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def assert_all_fields_stored(value, payload):
    if is_dataclass(value):
        assert set(payload) == {field.name for field in fields(value)}
        for name, item in payload.items():
            assert_all_fields_stored(getattr(value, name), item)
    elif isinstance(value, tuple):
        for item, item_payload in zip(value, payload, strict=True):
            assert_all_fields_stored(item, item_payload)


def test_edited_limits_and_details_round_trip(tmp_path):
    study = get_limit_study().with_document_details(purpose="Hiver <b> =1", revision="B")
    study = study.with_operating_limits(study.operating_limits.drop_term(1, 1).round_limits(10))
    study.save(tmp_path / "s.sevgui")
    opened = open_study(tmp_path / "s.sevgui")
    assert opened._document.operating_limits == study._document.operating_limits
    assert opened.document_details == study.document_details
    assert not opened.operating_limits.is_out_of_date
    payload = json.loads(read_members(tmp_path / "s.sevgui")["study.json"])
    assert_all_fields_stored(study._document.operating_limits, payload["operating_limits"])


@pytest.mark.parametrize(
    "changes",
    [
        {"constant": "high"},
        {"attribute_range": None},
        {"term_ranges": []},
        {"alternatives": []},
        {"alternatives": [[{"attribute": "Line A", "categories": ["gone"]}]]},
        {"attribute_range": {"attribute": "Transfer [MW]", "low": 2, "high": 1}},
        {"verified_record": {"state_count": 1, "violation_count": 2}},
    ],
)
def test_damaged_region_is_rejected(tmp_path, changes):
    path = tmp_path / "s.sevgui"
    get_limit_study().save(path)
    members = read_members(path)
    payload = json.loads(members["study.json"])
    payload["operating_limits"]["regions"][0] |= changes
    with ZipFile(path, "w") as archive:
        for name, content in (members | {"study.json": json.dumps(payload)}).items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match="is damaged"):
        open_study(path)


def test_digests_are_unchanged():
    """Another digest would mark the limits of every saved study as out of date."""
    table = pd.DataFrame({"Load": [1, 2, None], "Line": ["in", None, "out"]})
    assert compute_table_digest(Study(table)._document)[:16] == "78b2544988e328f6"
    assert compute_criteria_digest(get_limit_study()._document)[:16] == "80395196686adff4"


def test_invalid_document_detail_is_refused():
    with pytest.raises(InputError, match='Did you mean "author"'):
        get_limit_study().with_document_details(autor="A")
    with pytest.raises(InputError, match="must be text"):
        get_limit_study().with_document_details(revision=2)
