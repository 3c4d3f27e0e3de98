"""Time training and per-keystroke ranking for 26 contingencies on 5,000 states by 140 attributes.

python tests/benchmarks/assessment_latency.py [--save STUDY]
"""

import argparse
import time

import numpy as np
import pandas as pd
from common import launch_gui_driver, measure_seconds, print_table
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sevgui.storage.study_file import save_study
from sevgui.study.document import StudyDocument
from sevgui.study.training_proposal import build_training_tasks, propose_training

# 140 attributes with the margin
STATE_COUNT = 5000
MEASUREMENT_COUNT = 109
LINE_COUNT = 30
CONTINGENCY_COUNT = 26
MAX_TRAINING_SECONDS = 10
MAX_KEYSTROKE_MS = 50


def make_table():
    """Return correlated measurements, sparse line outages, and severities that depend on both."""
    rng = np.random.default_rng(0)
    latent_factors = rng.normal(size=(STATE_COUNT, 12))
    measurements = latent_factors @ rng.normal(size=(12, MEASUREMENT_COUNT)) / 3.5 + 0.3 * rng.normal(
        size=(STATE_COUNT, MEASUREMENT_COUNT)
    )
    is_out = rng.uniform(size=(STATE_COUNT, LINE_COUNT)) < 0.04
    columns = {
        f"P bus {bus_index + 1} [MW]": (400 + 60 * values).round(1)
        for bus_index, values in enumerate(measurements.T)
    }
    columns |= {
        f"Line {line_index + 1}-{line_index + 2}": np.where(outage_mask, "out", "in")
        for line_index, outage_mask in enumerate(is_out.T)
    }
    columns["Pre-contingency margin [MW]"] = (
        600 - 90 * latent_factors[:, 0] - 40 * is_out.sum(axis=1)
    ).round(1)
    for line_index in range(CONTINGENCY_COUNT):
        a, b, c = measurements[:, rng.choice(MEASUREMENT_COUNT, 3, replace=False)].T
        nearby_outages = is_out[:, (line_index + np.array([1, 2])) % LINE_COUNT] @ [1.0, 0.5]
        severity = rng.uniform(60, 200) * np.exp(0.25 * a + 0.15 * np.tanh(b) * c + 0.6 * nearby_outages)
        severity = (severity + rng.normal(0, 5, STATE_COUNT)).round(1)
        columns[f"Severity: line {line_index + 1}-{line_index + 2} [MW]"] = np.where(
            is_out[:, line_index], np.nan, severity
        )
    return pd.DataFrame(columns)


def train_all_severities(table):
    """Return a study with every severity trained, as by the Train button."""
    study = StudyDocument(table)
    first_severity, *other_severities = study.severities
    proposal = propose_training(study, first_severity)
    models, failures = study.train_models(
        build_training_tasks(study, proposal, proposal.attributes, proposal.settings, other_severities)
    )
    assert not failures, failures
    return study.with_models(model.precompute_statistics() for model in models)


def measure_keystroke_latencies(driver):
    """Return the time from each keystroke until the ranking is painted, in ms."""
    page = driver.page
    latencies = []
    editor = next(
        field.editor for field in page.state_panel.fields.values() if not field.domain.is_categorical
    )
    for key in "405415425435445455465475385375365355":
        if len(editor.text()) > 2:
            editor.selectAll()
        previous_ranking = page.ranking.ranking
        start = time.perf_counter()
        QTest.keyClick(editor, key, Qt.KeyboardModifier.NoModifier)
        while page.ranking.ranking is previous_ranking:
            QApplication.processEvents()
        QApplication.processEvents()  # processes the paint event
        latencies.append(time.perf_counter() - start)
        driver.wait_until_idle()
    return 1000 * np.array(latencies)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--save", metavar="STUDY")
    arguments = parser.parse_args()
    table = make_table()
    train_all_severities(table.iloc[:500, :142])  # warms up the engine, as at GUI startup
    training_seconds, study = measure_seconds(lambda: train_all_severities(table))
    leaf_counts = [len(model.leaves) for model in study.models.values()]
    training_label = f"train {len(leaf_counts)} trees of {min(leaf_counts)} to {max(leaf_counts)} leaves"
    rows = [{"work": training_label, "time": f"{training_seconds:.1f} s", "aim": f"{MAX_TRAINING_SECONDS} s"}]
    if arguments.save:
        save_study(study, arguments.save)
    with launch_gui_driver() as driver:
        driver.open_study(study)
        driver.select_tab(driver.page.ranking)
        panel = driver.page.state_panel
        for state_label, fill_state in (
            ("a whole state", lambda: panel.load_row(0)),
            ("an empty state", panel.clear_state),
        ):
            fill_state()
            driver.wait_until_idle()
            latencies = measure_keystroke_latencies(driver)
            median, slowest = (f"{latency:.0f} ms" for latency in (np.median(latencies), latencies.max()))
            target_text = f"{MAX_KEYSTROKE_MS} ms"
            rows.append(
                {
                    "work": f"rank after a key in {state_label}",
                    "time": median,
                    "aim": target_text,
                    "slowest": slowest,
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main()
