"""Tests of the command line, and of the train and predict commands."""

import logging
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.assessment.study_predictions import RowFilter
from sevgui.cli.main import COMMANDS, main
from sevgui.cli.predict import ROW_FILTERS
from sevgui.storage.study_file import load_study


@pytest.fixture
def states_table(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = make_grid_table(rng, 600)
    table.to_csv("states.csv", index=False, sep=";", decimal=",")
    return table


TRAIN_ARGV = ["train", "states.csv", "--severity", GRID_SEVERITY]


def test_train_and_predict_commands_match_python_api(states_table, capsys):
    settings_argv = ["--min-leaf", "9", "--test-share", "0,3", "--group", "none"]
    assert main([*TRAIN_ARGV, *settings_argv, "-o", "s.sevgui"]) == 0
    assert "test states, RMSE" in capsys.readouterr().out
    assert main(["predict", "s.sevgui", "states.csv", "-o", "out.csv"]) == 0
    model = sevgui.train(
        states_table, GRID_SEVERITY, settings=sevgui.Settings(min_leaf=9, test_share=0.3, group=None)
    )
    actual = pd.read_csv("out.csv")
    expected = model.predict(states_table)
    assert load_study("s.sevgui").models[GRID_SEVERITY].settings == model.settings
    assert list(actual.State) == list(states_table.State)
    for name in ("estimate", "low", "high"):
        np.testing.assert_allclose(actual[f"{GRID_SEVERITY} {name}"], expected[name])
    assert list(actual[f"{GRID_SEVERITY} warning"].fillna("")) == list(expected.warning)


@pytest.mark.parametrize(
    ("argv", "expected_message"),
    [
        (["train", "gone.csv", "--severity", "y", "-o", "s.sevgui"], "gone.csv"),
        (
            ["train", "states.csv", "--severity", "Severity", "-o", "s.sevgui"],
            f'Did you mean "{GRID_SEVERITY}"',
        ),
        (["train", "states.csv", "--severity", "State", "-o", "s.sevgui"], "not a number"),
        ([*TRAIN_ARGV, "--min-leaf", "400", "-o", "s.sevgui"], "Too few rows"),
        ([*TRAIN_ARGV, "-o", "nowhere/s.sevgui"], "nowhere"),
        ([*TRAIN_ARGV, "-o", "states.csv"], "would be lost"),
        (["predict", "states.csv", "states.csv", "-o", "out.csv"], "not a sevgui study"),
        ([*TRAIN_ARGV, "--limit", "Severity=5", "-o", "s.sevgui"], f'Did you mean "{GRID_SEVERITY}"'),
        ([*TRAIN_ARGV, "--limit", "y=5", "--limit", "y=6", "-o", "s.sevgui"], "two values, 5 and 6"),
        (["trian"], 'Did you mean "train"'),
    ],
)
def test_invalid_input_exits_2_with_message_and_writes_nothing(
    states_table, tmp_path, capsys, argv, expected_message
):
    original_files = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert main(argv) == 2
    assert expected_message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == original_files


def test_summary_prints_with_ascii_encoding(states_table):
    argv = [sys.executable, "-m", "sevgui", *TRAIN_ARGV, "-o", "s.sevgui"]
    assert b"Saved s.sevgui" in subprocess.check_output(argv, env=os.environ | {"PYTHONIOENCODING": "ascii"})


@pytest.mark.parametrize(
    ("flag", "value", "expected_message"),
    [
        ("--folds", "1", "it must be a whole number from 2"),
        ("--confidence", "99", "it must be at least 0.5 and below 1, such as 0.99"),
        ("--required-margin", "nan", '"nan" is not a'),
        ("--required-margin", "1,250", '"1,250" can be read two ways'),
        ("--limit", "100", 'it must be "SEVERITY=VALUE"'),
        ("--limit", "y=", 'it must be "SEVERITY=VALUE"'),
        ("--limit", "y=high", '"high" is not a number'),
    ],
)
def test_invalid_option_value_error_names_the_option(capsys, flag, value, expected_message):
    with pytest.raises(SystemExit, match="2"):
        main([*TRAIN_ARGV, flag, value, "-o", "s.sevgui"])
    assert f"{flag}: {expected_message}" in capsys.readouterr().err


def test_train_stores_criteria_and_predict_leaves_the_study_unchanged(states_table, tmp_path, capsys):
    severity = "Loss at k=2 [MW]"
    states_table.rename(columns={GRID_SEVERITY: severity}).to_csv("states.csv", index=False)
    criteria_argv = ["--required-margin", "300", "--confidence", "95%", "--limit", f"{severity} = 120,5"]
    assert main(["train", "states.csv", "--severity", severity, *criteria_argv, "-o", "s.sevgui"]) == 0
    settings = load_study("s.sevgui").assessment_settings
    assert settings.required_margin == 300
    assert settings.confidence == 0.95
    assert settings.limits == {severity: 120.5}
    saved_bytes = (tmp_path / "s.sevgui").read_bytes()
    assert main(["predict", "s.sevgui", "states.csv", "--required-margin", "0", "-o", "out.csv"]) == 0
    assert "--required-margin had no effect" in capsys.readouterr().out  # the table has no margin
    assert (tmp_path / "s.sevgui").read_bytes() == saved_bytes


def test_predict_reads_states_in_the_format_of_the_training_file(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    german_marks = str.maketrans(",.", ".,")
    lines = [f"{load:,.1f};{load / 10:,.1f}".translate(german_marks) for load in rng.uniform(500, 2500, 300)]
    (tmp_path / "table.csv").write_text("\n".join(["Last [MW];y", *lines]))
    (tmp_path / "states.csv").write_text("Last [MW];Wind [MW]\n1.250;20\n")
    assert main(["train", "table.csv", "--severity", "y", "--attribute", "Last [MW]", "-o", "s.sevgui"]) == 0
    assert main(["predict", "s.sevgui", "states.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["Last [MW]"][0] == 1250


def test_ambiguous_training_file_error_names_the_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("Last [MW];y\n1.250;20\n")
    assert main(["train", "table.csv", "--severity", "y", "-o", "s.sevgui"]) == 2
    assert '--decimal ","' in capsys.readouterr().err


def test_train_joins_a_results_file_as_the_window_does(states_table):
    states_table.drop(columns=GRID_SEVERITY).to_csv("states.csv", index=False)
    states_table[["State", GRID_SEVERITY]][::-1].to_csv("results.csv", index=False)
    assert main(["train", "states.csv", "results.csv", "--severity", GRID_SEVERITY, "-o", "s.sevgui"]) == 0
    np.testing.assert_array_equal(load_study("s.sevgui").table[GRID_SEVERITY], states_table[GRID_SEVERITY])


def test_only_option_has_a_value_for_every_row_filter():
    assert set(ROW_FILTERS.values()) == set(RowFilter)


def test_verbose_logs_the_steps_of_one_run(states_table, capsys):
    original_handlers = list(logging.getLogger("sevgui").handlers)
    assert main([*TRAIN_ARGV, "--verbose", "-o", "s.sevgui"]) == 0
    log_text = capsys.readouterr().err
    assert "Read states.csv: 600 rows" in log_text
    assert f'Trained "{GRID_SEVERITY}"' in log_text
    assert logging.getLogger("sevgui").handlers == original_handlers
    assert main([*TRAIN_ARGV, "-o", "s.sevgui"]) == 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_verbose(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert "--verbose" in capsys.readouterr().out


def test_top_level_help_imports_no_large_library():
    argv = [sys.executable, "-X", "importtime", "-m", "sevgui", "--help"]
    imported_names = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.split()
    assert "sevgui.cli.main" in imported_names
    assert not {"numpy", "pandas", "PySide6"} & set(imported_names)


def test_train_and_predict_import_no_qt_and_open_no_socket(states_table):
    script = f"""
import sys
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
import sevgui
assert "numpy" not in sys.modules
from sevgui.cli.main import main
assert main({[*TRAIN_ARGV, "-o", "s.sevgui"]!r}) == 0
assert main(["predict", "s.sevgui", "states.csv", "-o", "out.xlsx"]) == 0
assert not events
assert not {{"PySide6", "sklearn", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal(states_table):
    import pty
    import termios

    controller_fd, terminal_fd = pty.openpty()
    termios.tcsetwinsize(terminal_fd, (24, 80))
    subprocess.run(
        [sys.executable, "-m", "sevgui", *TRAIN_ARGV, "-o", "s.sevgui"], stderr=terminal_fd, check=True
    )
    os.close(terminal_fd)
    assert b"%|" in os.read(controller_fd, 10_000)
    os.close(controller_fd)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_training_that_exceeds_memory_exits_2(tmp_path):
    column_names = [f"P {bus} [MW]" for bus in range(99)]
    with (tmp_path / "large.csv").open("w") as file:
        file.write(",".join([*column_names, "Severity [MW]\n"]) + ("1," * 99 + "2\n") * 300_000)
    script = """
import resource, sys, psutil
import sevgui.cli.train
from sevgui.cli.main import main
cap = psutil.Process().memory_info().vms + 600 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
sys.exit(main(["train", "large.csv", "--severity", "Severity [MW]", "-o", "large.sevgui"]))
"""
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 2
    assert "memory" in process.stderr
    assert "Traceback" not in process.stderr
    assert not (tmp_path / "large.sevgui").exists()
