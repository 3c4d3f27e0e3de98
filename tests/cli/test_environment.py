"""Tests of the entry point with a closed pipe, no console, no display or a missing system library."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from support.tables import GRID_SEVERITY, make_grid_table

from sevgui.cli.main import main
from sevgui.system_libraries import DEBIAN_PACKAGES

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="tests the Linux dynamic loader")
ROOT = Path(__file__).parents[2]


def test_closed_pipe_does_not_stop_a_command(tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    argv = [
        "simulate",
        "example",
        "--worst",
        "1",
        "--states",
        "3",
        "--workers",
        "1",
        "-o",
        tmp_path / "t.csv",
    ]
    with os.fdopen(write_descriptor, "wb") as pipe:
        process = subprocess.run(
            [sys.executable, "-m", "sevgui", *argv], stdout=pipe, stderr=subprocess.PIPE, timeout=200
        )
    assert process.stderr == b""
    assert process.returncode == 0
    assert len((tmp_path / "t.csv").read_bytes().splitlines()) == 4


def test_redirected_output_on_a_full_disk_is_reported(tmp_path, monkeypatch, capsys):
    with (tmp_path / "log.txt").open("w") as file, monkeypatch.context() as patch:
        error = OSError(errno.ENOSPC, "No space left on device")
        patch.setattr(sys, "stdout", Mock(write=Mock(side_effect=error), fileno=file.fileno))
        assert main(["--version"]) == 2
    assert "No space left on device" in capsys.readouterr().err


def test_commands_run_without_a_console(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_grid_table(rng, 200).to_csv("t.csv", index=False)
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["train", "t.csv", "--severity", GRID_SEVERITY, "-o", "s.sevgui", "--verbose"]) == 0
    assert main(["predict", "s.sevgui", "t.csv", "-o", "out.csv"]) == 0
    assert main(["export", "s.sevgui", "-o", "out.txt"]) == 0
    assert main(["simulate", "example", "--worst", "1", "--workers", "1"]) == 0
    assert main(["predict", "s.sevgui", "absent.csv", "-o", "out.csv"]) == 2


def test_missing_file_is_left_to_the_window_without_a_console(monkeypatch):
    run_application = Mock(return_value=0)
    monkeypatch.setattr("sevgui.gui.shell.application.run_application", run_application)
    monkeypatch.setattr(sys, "stderr", None)
    assert main(["absent.sevgui"]) == 0
    run_application.assert_called_once_with(Path("absent.sevgui"))


def launch_without_display(library_directory):
    """Return the error output of a launch that searches `library_directory` first for shared libraries."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")}
    environment |= {"QT_QPA_PLATFORM": "xcb", "LD_LIBRARY_PATH": str(library_directory)}
    process = subprocess.run(
        [sys.executable, "-m", "sevgui"], env=environment, capture_output=True, text=True, timeout=200
    )
    assert process.returncode == 2
    assert "Traceback" not in process.stderr
    return process.stderr


@requires_linux
@pytest.mark.parametrize("library_name", ["libEGL.so.1", "libxcb-cursor.so.0"])
def test_unloadable_system_library_is_named_with_the_packages_to_install(tmp_path, library_name):
    (tmp_path / library_name).touch()
    message = launch_without_display(tmp_path)
    assert library_name in message
    assert f"sudo apt install {DEBIAN_PACKAGES}" in message


@requires_linux
def test_missing_display_is_explained(tmp_path):
    assert "needs a display" in launch_without_display(tmp_path)


@pytest.mark.parametrize("path", ["README.md", ".github/workflows/tests.yml"])
def test_documented_packages_match_the_message(path):
    assert DEBIAN_PACKAGES in " ".join((ROOT / path).read_text("utf-8").split())
