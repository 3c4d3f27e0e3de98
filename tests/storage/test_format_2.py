"""A study saved in format 2 opens whole. test_network_file.py covers one with a network."""

from pathlib import Path

import pandas as pd

import sevgui
from sevgui.storage.study_file import load_study

SAVED_PATH = Path(__file__).parents[1] / "support" / "saved" / "format-2.sevgui"


def test_kinds_criteria_and_document_details_are_kept():
    study = load_study(SAVED_PATH)
    assert [model.settings.severity_kind for model in study.models.values()] == ["margin", "level"]
    criteria = study.assessment_settings
    assert (criteria.required_margin, criteria.confidence, criteria.allowed_load_loss) == (250, 0.95, 20)
    assert criteria.limits == {"Loading: line 3-4 [%]": 95}
    assert (study.document_details.purpose, study.document_details.revision) == ("Winter limits", "B")


def test_estimates_and_operating_limits_are_kept():
    study = sevgui.open_study(SAVED_PATH)
    expected = pd.read_csv(SAVED_PATH.with_suffix(".csv"))
    actual = study.predict(expected.iloc[:, :3])
    assert not study.operating_limits.is_out_of_date
    assert expected[["Operating limit [MW]", "Headroom [MW] refined"]].notna().any().all()
    pd.testing.assert_frame_equal(actual[list(expected)], expected, rtol=1e-6)
