"""Tests of saving and loading study files, including corrupt files and interrupted saves."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.model.prediction import predict_table
from sevgui.storage import archive as archive_module
from sevgui.storage.schema import FORMAT_VERSION, MIGRATIONS, ModelRecord
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

SAVED_STUDIES_DIRECTORY = Path(__file__).parents[1] / "support" / "saved"
FORMAT_1_PATH = SAVED_STUDIES_DIRECTORY / "format-1.sevgui"
RELEASED_DIRECTORY = SAVED_STUDIES_DIRECTORY / "format-1"


def read_archive_members(path=FORMAT_1_PATH):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def assert_same_predictions(actual, expected):
    """Compare exactly, except the tree's intervals: they are not stored, but calibrated on opening."""
    low_columns = expected.filter(regex=r"(^| )low$").columns
    high_columns = expected.filter(regex=r"(^| )high$").columns
    expected_widths = expected[high_columns].to_numpy() - expected[low_columns].to_numpy()
    widths = actual[high_columns].to_numpy() - actual[low_columns].to_numpy()
    np.testing.assert_allclose(np.nanmean(widths, axis=0), np.nanmean(expected_widths, axis=0), rtol=0.2)
    for columns in (low_columns, high_columns):
        shifts = np.abs(actual[columns].to_numpy() - expected[columns].to_numpy())
        assert np.nanmax(shifts / expected_widths) < 0.5
        pd.testing.assert_frame_equal(actual[columns].isna(), expected[columns].isna())
    other_columns = expected.columns.drop([*low_columns, *high_columns])
    pd.testing.assert_frame_equal(actual[other_columns], expected[other_columns], rtol=1e-9)


def test_format_1_study_loads_completely():
    study = load_study(FORMAT_1_PATH)
    expected = pd.read_csv(SAVED_STUDIES_DIRECTORY / "format-1.csv").fillna({"warning": ""})
    # The file has the wording of the release that wrote it.
    expected["warning"] = expected["warning"].str.replace(
        '"Line 1-2" is already out', 'prior outage, "Line 1-2" is out'
    )
    predictions = predict_table(study.models[GRID_SEVERITY], study.table)
    expected.loc[expected["warning"].str.contains("Does not apply"), ["estimate", "low", "high"]] = np.nan
    assert_same_predictions(predictions.astype({"warning": "str"}), expected)
    assert str(study.baseline_models[GRID_SEVERITY].get_split_condition(0)).startswith("Load < 700 MW")


def test_released_study_loads_completely():
    study = load_study(RELEASED_DIRECTORY / "study.sevgui")
    severity = "Severity: line 3-4 circuit 1 [MW]"
    assert len(study.models) == 4
    assert study.models["Severity: line 14-15 [MW]"].refinement is not None
    assert list(study.baseline_models) == [severity]
    assert len(study.baseline_models[severity].tree) == 49
    assert len(study.models[severity].tree) == 23
    assert len(study.imported_table) == 1200
    assert len(study.table) == 1189
    assert study.pipeline.filters == ('"System load [MW]" < 6500',)
    assert [formula.text for formula in study.pipeline.formulas] == ['"P G35 [MW]" + "P G30 [MW]"']
    np.testing.assert_array_equal(
        study.table["North output [MW]"], study.table["P G35 [MW]"] + study.table["P G30 [MW]"]
    )
    criteria = study.assessment_settings
    assert criteria.named_states["Winter peak"]["Dispatch pattern"] == "Balanced"
    assert criteria.named_states["Winter peak"]["P G35 [MW]"] == 552.9
    assert criteria.controls == ("P G35 [MW]",)
    assert criteria.required_margin == 400
    assert criteria.confidence == 0.95
    assert criteria.limits == {severity: 150}


def test_released_study_gives_its_recorded_predictions():
    study = sevgui.open_study(RELEASED_DIRECTORY / "study.sevgui")
    predictions = study.predict(sevgui.read_table(RELEASED_DIRECTORY / "states.csv"))
    actual = pd.read_csv(io.StringIO(predictions.to_csv(index=False)))
    expected = pd.read_csv(RELEASED_DIRECTORY / "predictions.csv")
    for severity in study.models:
        is_not_applicable = expected[f"{severity} warning"].str.contains("Does not apply")
        expected.loc[is_not_applicable, [f"{severity} {name}" for name in ("estimate", "low", "high")]] = (
            np.nan
        )
        # A wider bound may turn a secure state uncertain; no other verdict may change.
        verdict_column = f"{severity} verdict"
        is_downgraded = (expected[verdict_column] == "secure") & (actual[verdict_column] == "uncertain")
        assert is_downgraded.mean() < 0.05
        expected.loc[is_downgraded, verdict_column] = "uncertain"
    # Messages may be reworded, but the same states must have one.
    message_columns = expected.filter(regex=r"\] (warning|reason|why_not_refined)$").columns
    for table in (actual, expected):
        table[message_columns] = table[message_columns].notna()
    assert_same_predictions(actual, expected)


def assert_contains_json(actual, expected):
    """Assert that `actual` has every value of `expected` except its format version; it may have more keys."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"format"}:
            assert_contains_json(actual[key], expected[key])
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains_json(actual_item, expected_item)
    else:
        assert actual == expected


@pytest.mark.parametrize("name", ["format-1/study.sevgui", "format-1-refined.sevgui"])
def test_resaved_study_keeps_every_member_key_and_value(tmp_path, name):
    save_study(load_study(SAVED_STUDIES_DIRECTORY / name), tmp_path / "resaved.sevgui")
    expected_members = read_archive_members(SAVED_STUDIES_DIRECTORY / name)
    actual_members = read_archive_members(tmp_path / "resaved.sevgui")
    assert actual_members.keys() == expected_members.keys()
    for member_name, expected in expected_members.items():
        actual = actual_members[member_name]
        if member_name.endswith(".json"):
            assert_contains_json(json.loads(actual), json.loads(expected))
        else:
            pd.testing.assert_frame_equal(
                pd.read_parquet(io.BytesIO(actual)), pd.read_parquet(io.BytesIO(expected))
            )


def test_migration_is_applied_to_older_format(tmp_path, monkeypatch):
    def add_note(record_type, payload):
        if record_type is ModelRecord:
            payload["notes"].append("Migrated.")

    save_study(load_study(FORMAT_1_PATH), tmp_path / "current.sevgui")
    monkeypatch.setattr(archive_module, "FORMAT_VERSION", FORMAT_VERSION + 1)
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION, add_note)
    assert load_study(FORMAT_1_PATH).models[GRID_SEVERITY].notes[-1] == "Migrated."
    contents = read_archive_members(tmp_path / "current.sevgui")
    contents["study.json"] = json.dumps(json.loads(contents["study.json"]) | {"format": FORMAT_VERSION + 1})
    current_study = load_study(write_archive(tmp_path / "current.sevgui", contents))
    assert "Migrated." not in current_study.models[GRID_SEVERITY].notes


def test_numpy_scalars_and_undecodable_text_survive_save_and_load(tmp_path):
    state = {"P": np.float64(1.5), "Tap": np.int64(3), "Line": np.str_("out"), "On": True}
    criteria = AssessmentSettings({"\udce9t\udce9": state}, required_margin=400)
    save_study(load_study(FORMAT_1_PATH).with_assessment_settings(criteria), tmp_path / "grid.sevgui")
    assert load_study(tmp_path / "grid.sevgui").assessment_settings == criteria


def test_study_survives_save_and_load(rng, tmp_path):
    table = make_grid_table(rng).set_index("State").assign(Remark=[1, "two", None] * 500)
    model = train_model(
        table[:900], GRID_SEVERITY, settings=sevgui.Settings(pruning="holdout", seed=3)
    ).prune_to_size(4)
    save_study(StudyDocument(table, [model]), tmp_path / "étude d'été.sevgui")
    study = load_study(tmp_path / "étude d'été.sevgui")
    loaded_model = study.models[GRID_SEVERITY]
    pd.testing.assert_frame_equal(study.table.drop(columns="Remark"), table.drop(columns="Remark"))
    assert (loaded_model.settings, loaded_model.notes, loaded_model.scores) == (
        model.settings,
        model.notes,
        model.scores,
    )
    assert loaded_model.learning_rows.equals(model.learning_rows)
    pd.testing.assert_frame_equal(
        predict_table(loaded_model.prune_to_size(99), table), predict_table(model.prune_to_size(99), table)
    )


def test_missing_invalid_and_newer_files_raise_error_naming_file(tmp_path):
    (tmp_path / "empty.sevgui").touch()
    newer_contents = read_archive_members() | {"study.json": json.dumps({"format": 99})}
    for path, message in (
        (tmp_path / "gone.sevgui", "gone.sevgui.*can't be opened"),
        (tmp_path / "empty.sevgui", "empty.sevgui.* is damaged"),
        (write_archive(tmp_path / "later.sevgui", newer_contents), "later.sevgui.*later release"),
    ):
        with pytest.raises(sevgui.InputError, match=message):
            load_study(path)


def assert_usable_or_rejected(path):
    try:
        study = load_study(path)
        for model in (*study.models.values(), *study.baseline_models.values()):
            assert len(model.precompute_statistics().get_rules_table()) == len(model.leaves)
            assert len(predict_table(model.prune_to_size(2), study.table)) == len(study.table)
    except sevgui.InputError as error:
        assert str(error)


@settings(max_examples=150)
@given(st.data())
def test_corrupt_arrays_are_rejected_on_load(tmp_path_factory, data):
    contents = read_archive_members()
    name = data.draw(
        st.sampled_from([name for name in contents if name.endswith(".parquet") and "tables" not in name])
    )
    table = pd.read_parquet(io.BytesIO(contents[name]))
    column = data.draw(st.sampled_from(list(table)))
    row = data.draw(st.integers(0, len(table) - 1))
    invalid_values = {"i": [-5, -1, 0, 1, 2, 7, 10**12], "f": [np.nan, np.inf, -1.0, 0.0, 1e30], "b": [True]}
    table.loc[row, column] = data.draw(st.sampled_from(invalid_values[table[column].dtype.kind]))
    contents[name] = table[: data.draw(st.sampled_from([None, None, None, row]))].to_parquet()
    assert_usable_or_rejected(write_archive(tmp_path_factory.getbasetemp() / "corrupt.sevgui", contents))


@settings(max_examples=200)
@given(st.data())
def test_corrupt_metadata_is_rejected_or_harmless(tmp_path_factory, data):
    contents = read_archive_members()
    name = data.draw(st.sampled_from([name for name in contents if name.endswith(".json")]))
    container = metadata = json.loads(contents[name])
    while True:
        key = data.draw(
            st.sampled_from(list(container) if isinstance(container, dict) else range(len(container)))
        )
        if not (isinstance(container[key], dict | list) and container[key] and data.draw(st.integers(0, 3))):
            break
        container = container[key]
    container[key] = data.draw(st.sampled_from([None, -1, 0, 10**30, 0.5, "", "x", [], [[]], {}, True]))
    contents[name] = json.dumps(metadata)
    assert_usable_or_rejected(write_archive(tmp_path_factory.getbasetemp() / "corrupt.sevgui", contents))


KILLED_SAVE_SCRIPT = (
    "study.save(path, lambda fraction, _: fraction > 0.5 and os.kill(os.getpid(), signal.SIGKILL))"
)
DISK_FULL_SAVE_SCRIPT = "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)); study.save(path)"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize(
    ("save_script", "exit_code", "message"),
    [(KILLED_SAVE_SCRIPT, -9, ""), (DISK_FULL_SAVE_SCRIPT, 1, "can't be written")],
)
def test_interrupted_save_preserves_previous_file(tmp_path, save_script, exit_code, message):
    path = tmp_path / "grid.sevgui"
    path.write_bytes(FORMAT_1_PATH.read_bytes())
    setup_script = (
        "import os, resource, signal, sys, sevgui; path = sys.argv[2]; study = sevgui.open_study(sys.argv[1])"
    )
    process = subprocess.run(
        [sys.executable, "-c", f"{setup_script}; {save_script}", FORMAT_1_PATH, path],
        capture_output=True,
        text=True,
    )
    assert process.returncode == exit_code
    assert message in process.stderr
    assert path.read_bytes() == FORMAT_1_PATH.read_bytes()
