"""Tests that writing loses no file, and that prediction keeps the states' names."""

import sys
import zipfile

import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.cli.main import main
from sevgui.data.file_writing import write_table
from sevgui.errors import InputError


@pytest.fixture
def table(rng):
    return make_grid_table(rng, 200)


@pytest.fixture
def study(table, tmp_path, monkeypatch):
    """A study, saved as s.sevgui beside its table t.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", index=False)
    study = sevgui.Study(table, [sevgui.train(table, GRID_SEVERITY)])
    study.save("s.sevgui")
    return study


@pytest.mark.parametrize("name", ["winter.csv", "winter.sevgui", "winter.xlsx", "winter.zip"])
def test_study_does_not_replace_another_file(study, table, tmp_path, capsys, name):
    path = tmp_path / name
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.write("t.csv")
    elif path.suffix == ".xlsx":
        write_table(table, path)
    else:
        table.to_csv(path)
    content = path.read_bytes()
    with pytest.raises(InputError, match="is not a sevgui study"):
        study.save(path, overwrite=True)
    assert main(["train", "t.csv", "--severity", GRID_SEVERITY, "-o", name]) == 2
    assert "is not a sevgui study" in capsys.readouterr().err
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "argv",
    [
        ["predict", "s.sevgui", "t.csv", "-o", "other.csv"],
        ["export", "s.sevgui", "-o", "other.txt"],
        ["simulate", "example", "-o", "other.parquet"],
    ],
)
def test_table_or_export_does_not_replace_a_study(study, capsys, argv):
    study.save(argv[-1])
    assert main(argv) == 2
    assert "is a sevgui study" in capsys.readouterr().err
    assert list(sevgui.open_study(argv[-1]).models) == [GRID_SEVERITY]


@pytest.mark.parametrize("byte_count", [0, 500])
def test_study_replaces_an_empty_or_truncated_study(study, tmp_path, byte_count):
    (tmp_path / "cut.sevgui").write_bytes((tmp_path / "s.sevgui").read_bytes()[:byte_count])
    study.save("cut.sevgui")
    assert list(sevgui.open_study("cut.sevgui").models) == [GRID_SEVERITY]


def test_save_detects_a_file_changed_since_it_was_opened(study, tmp_path):
    first_study = sevgui.open_study("s.sevgui")
    second_study = sevgui.open_study("s.sevgui")
    first_study.with_criteria(confidence=0.8).save("s.sevgui")
    first_study.with_criteria(confidence=0.9).save("s.sevgui")
    content = (tmp_path / "s.sevgui").read_bytes()
    with pytest.raises(InputError, match="overwrite=True"):
        second_study.with_criteria(confidence=0.7).save(tmp_path / "s.sevgui")
    assert (tmp_path / "s.sevgui").read_bytes() == content
    second_study.save("s.sevgui", overwrite=True)
    assert (tmp_path / "s.sevgui").read_bytes() != content


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ["out.xlsx", "out.csv", "out.parquet", "out.sevgui"])
def test_full_disk_is_an_input_error_and_keeps_the_old_file(study, table, tmp_path, name):
    import resource

    write_file = study.save if name.endswith(".sevgui") else lambda path: write_table(table, path)
    write_file(name)
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(InputError, match="can't be written"):
            write_file(name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == contents


def predict_file(states, suffix=".csv"):
    """Return the text of the CSV file that `sevgui predict` writes for `states`."""
    write_table(states, f"states{suffix}")
    assert main(["predict", "s.sevgui", f"states{suffix}", "-o", "out.csv"]) == 0
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("column", "names", "suffix"),
    [
        ("State", ["007", "008", "010"], ".csv"),
        ("State", ["007", "008", "010"], ".xlsx"),
        ("State", ["1.10", "1.20", "1.3"], ".parquet"),
        ("State", ["1e5", "2E3", "1,5"], ".csv"),
        ("State", ["s1", "S1", "NaN"], ".csv"),
        ("State", ["01/02/2024", "02/02/2024", "03/02/2024"], ".csv"),
        ("Run", ["007", "008", "010"], ".csv"),
        ("Run", ["1.1", "1.10", "1.2"], ".csv"),
        ("Issued", ["01/02/2024", "02/02/2024", "03/02/2024"], ".csv"),
    ],
)
def test_predict_keeps_names_and_unused_ambiguous_dates(study, table, column, names, suffix):
    predictions = predict_file(table[:3].assign(**{column: names}), suffix)
    assert list(predictions[column]) == names
    expected = study.models[GRID_SEVERITY].predict(table[:3]).estimate
    estimates = pd.to_numeric(predictions[f"{GRID_SEVERITY} estimate"])
    assert list(estimates) == pytest.approx(list(expected), nan_ok=True)


def test_ambiguous_number_in_a_respelled_attribute_is_rejected(study, table, capsys):
    name = next(name for name in study.models[GRID_SEVERITY].attributes if table[name].dtype.kind == "f")
    pd.DataFrame({"State": ["a"], name.upper().replace(" ", "_"): ["1,250"]}).to_csv("new.csv", index=False)
    assert main(["predict", "s.sevgui", "new.csv", "-o", "out.csv"]) == 2
    assert "--decimal" in capsys.readouterr().err


def test_predict_keeps_an_unnamed_parquet_index(study, table):
    table.iloc[[9, 4, 7]].to_parquet("states.parquet")
    assert main(["predict", "s.sevgui", "states.parquet", "-o", "out.csv"]) == 0
    assert list(pd.read_csv("out.csv").filter(like="Column").iloc[:, 0]) == [9, 4, 7]


def test_scored_file_with_escaped_names_can_be_scored_again(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = table.rename(columns=lambda name: name if name in ("State", GRID_SEVERITY) else f"-{name}")
    sevgui.Study(table, [sevgui.train(table, GRID_SEVERITY)]).save("s.sevgui")
    predictions = predict_file(table[:3].assign(State=["=A1", "+5% load", "@peak"]))
    assert main(["predict", "s.sevgui", "out.csv", "-o", "again.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("again.csv", dtype=str, keep_default_na=False), predictions)
