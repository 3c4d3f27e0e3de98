"""Measure memory, scaling, launch time, frame time and cancellation latency."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress

from common import SEVERITIES, launch_gui_driver, make_synthetic_states, measure_seconds, print_table
from support.tables import make_unpruned_settings

import sevgui
from sevgui.gui.core.action_ids import ActionId
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

FIRST_SEVERITY = SEVERITIES[0]
LAUNCH_SCRIPT = """
import time
from itertools import pairwise
from PySide6.QtCore import QTimer
from sevgui.gui.core.jobs import JobRunner
from sevgui.gui.shell.application import create_application
from sevgui.gui.shell.main_window import MainWindow
application = create_application()
window = MainWindow()
tick_times = []
window.show()
def on_tick():
    tick_times.append(time.time())
    if len(tick_times) > 2 and not any(runner.is_busy for runner in window.findChildren(JobRunner)):
        print(tick_times[0], tick_times[-1], max(end - start for start, end in pairwise(tick_times)))
        timer.stop()
        window.close()
timer = QTimer(interval=2)
timer.timeout.connect(on_tick)
timer.start()
application.exec()
"""


def measure_memory_and_scaling():
    small_table = make_synthetic_states(100_000, 50)
    large_table = make_synthetic_states(1_000_000, 50)
    small_seconds, large_seconds = (
        measure_seconds(lambda table=table: train_model(table, FIRST_SEVERITY), 2)[0]
        for table in (small_table, large_table)
    )
    tracemalloc.start()  # also traces numpy and numba arrays
    train_model(large_table, FIRST_SEVERITY)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield "memory added by training 1,000,000 × 50, in tables", peak_bytes / large_table.memory_usage().sum()
    yield "time for ten times the rows, from 100,000 × 50", large_seconds / small_seconds
    yield (
        "Cancel while training 1,000,000 × 50, worst of 8 moments, s",
        max(measure_cancel_latency(large_table, large_seconds * step / 9) for step in range(1, 9)),
    )


def measure_cancel_latency(table, delay):
    """Cancel training after `delay` seconds; return the seconds until it stops."""
    cancel_time = time.perf_counter() + delay

    def on_progress(fraction, message):
        if time.perf_counter() > cancel_time:
            raise sevgui.Cancelled

    with suppress(sevgui.Cancelled):
        train_model(table, FIRST_SEVERITY, progress=on_progress)
    return time.perf_counter() - cancel_time


def measure_launch():
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": directory, "XDG_CONFIG_HOME": directory}
        for label in ("very first launch", "later launch"):
            start = time.time()
            shown_time, warmed_up_time, stall = map(
                float, subprocess.check_output([sys.executable, "-c", LAUNCH_SCRIPT], env=environment).split()
            )
            yield f"{label}: to the window, s", shown_time - start
            yield f"{label}: to a loaded engine, s", warmed_up_time - start
            yield f"{label}: longest stall meanwhile, ms", 1000 * stall


def measure_frame_time(driver):
    table = make_synthetic_states(32_000, 10)
    model = train_model(table, FIRST_SEVERITY, settings=make_unpruned_settings(min_leaf=5))
    driver.open_study(StudyDocument(table, [model]))
    driver.trigger_action(ActionId.UNFOLD_ALL)
    view = driver.page.tree.view
    durations = []
    while view.scale < 2:
        for factor in (1.15, 1.0):
            view.zoom_by(factor)
            durations.append(measure_seconds(view.repaint)[0])
    yield f"slowest frame, zooming from all {len(model.tree):,} nodes to one, ms", 1000 * max(durations)


def main():
    with launch_gui_driver() as driver:
        measurements = [*measure_frame_time(driver)]
    measurements += [*measure_launch(), *measure_memory_and_scaling()]
    print_table([{"measure": name, "figure": float(value)} for name, value in measurements])
