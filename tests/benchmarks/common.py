"""Shared benchmark helpers: synthetic tables, timing, and a driver for the real window."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the support package

SEVERITIES = [f"Severity: line {index}-{index + 1} [MW]" for index in (1, 2, 3)]


def make_synthetic_states(row_count, column_count, is_mixed=False, seed=1):
    """Return measurements driven by a few latent factors, with three severities.

    `is_mixed` adds categorical columns, missing values and a weight.
    """
    rng = np.random.default_rng(seed)
    latent_factors = rng.normal(size=(6, row_count))
    values = (
        rng.normal(size=(column_count, 6)) @ latent_factors + 0.7 * rng.normal(size=(column_count, row_count))
    ).round(3)
    table = pd.DataFrame(values.T, columns=[f"P {index} [MW]" for index in range(column_count)])
    is_outage = rng.uniform(size=row_count) < 0.12
    severities = {
        name: 80
        + 12 * values[index + 1]
        + 3 * values[index + 2] * np.tanh(values[index + 3])
        + rng.gamma(2, 4, row_count)
        for index, name in enumerate(SEVERITIES)
    }
    if is_mixed:
        categorical_columns = {
            name: pd.Categorical.from_codes(
                (rng.uniform(size=row_count) < 0.1).astype(int), ["in", "out"]
            ).astype("str")
            for name in table.columns[10::10]
        }
        incomplete_columns = {
            name: table[name].mask(rng.uniform(size=row_count) < 0.03) for name in table.columns[2::10]
        }
        table = table.drop(columns=[*categorical_columns, *incomplete_columns])
        categorical_columns = {
            f"Unit G{name.split()[1]}": column for name, column in categorical_columns.items()
        }
        extra_columns = {
            "Unit G1": np.where(is_outage, "out", "in"),
            "Pattern": rng.choice(list("ABCDEFGH"), row_count),
        }
        table = pd.concat(
            [table, pd.DataFrame(incomplete_columns | categorical_columns | extra_columns)], axis="columns"
        )
        severities = {name: severity + 90 * is_outage for name, severity in severities.items()}
        severities["Weight"] = rng.uniform(0.5, 2, row_count)
    return pd.concat([table, pd.DataFrame(severities).round(2)], axis="columns").copy()


def measure_seconds(function, repeat_count=1):
    """Call `function` `repeat_count` times; return the minimum duration in seconds and the last result."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start)
    return min(durations), result


def print_table(rows):
    """Print a list of dicts as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for cells in (names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)):
        print(
            "| "
            + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
            + " |"
        )
    print(flush=True)


@contextmanager
def launch_gui_driver():
    """Start the application with temporary settings and yield its driver; offscreen without a display."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QSettings, Qt
    from PySide6.QtWidgets import QApplication
    from pytestqt.qt_compat import qt_api
    from pytestqt.qtbot import QtBot
    from support import gui_driver

    from sevgui.gui.shell.application import create_application
    from sevgui.gui.shell.main_window import MainWindow

    gui_driver.JOB_TIMEOUT_MS = 3_600_000  # a million states take minutes
    qt_api.set_qt_api("pyside6")
    application = QApplication.instance() or create_application()
    application.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    with tempfile.TemporaryDirectory() as settings_directory:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings_directory)
        window = MainWindow()
        window.resize(1366, 740)
        window.show()
        driver = gui_driver.GuiDriver(QtBot(None), window)
        driver.wait_until_idle()
        try:
            yield driver
        finally:
            window.close_without_confirmation()


class StallMonitor:
    """Measures the longest interval during which the GUI thread processes no events."""

    def __init__(self):
        from PySide6.QtCore import Qt, QTimer

        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_tick)

    def measure_call(self, function):
        """Call `function`; return its duration and the longest stall during it, in seconds."""
        self._last_tick_time = time.perf_counter()
        self._max_stall = 0.0
        self._timer.start()
        elapsed, _ = measure_seconds(function)
        self._on_tick()
        self._timer.stop()
        return elapsed, self._max_stall

    def _on_tick(self):
        now = time.perf_counter()
        self._last_tick_time, self._max_stall = now, max(self._max_stall, now - self._last_tick_time)
