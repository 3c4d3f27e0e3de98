"""Time sevgui against scikit-learn, rpart and pandas, each pair in the same run."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from common import SEVERITIES, make_synthetic_states, measure_seconds, print_table
from sklearn.tree import DecisionTreeRegressor
from support.tables import make_unpruned_settings

import sevgui
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model

FIRST_SEVERITY = SEVERITIES[0]
RPART_SCRIPT = """states <- read.csv("states.csv")
control <- rpart::rpart.control(cp = 0, minbucket = 5, minsplit = 10, xval = 10,
                                maxsurrogate = 0, maxcompete = 0)
cat(min(replicate({runs}, system.time(rpart::rpart(y ~ ., states, control = control))[3])))"""


def make_table_and_attributes(row_count, column_count):
    table = make_synthetic_states(row_count, column_count).drop(columns=SEVERITIES[1:])
    return table, list(table.columns.drop(FIRST_SEVERITY))


def get_repeat_count(row_count, column_count):
    """Return the repeat count for both sides; 1 for large tables, where the peer is too slow to repeat."""
    return 5 if row_count * column_count <= 1_000_000 else 1


def time_full_tree(row_count, column_count):
    repeat_count = get_repeat_count(row_count, column_count)
    table, attributes = make_table_and_attributes(row_count, column_count)
    sevgui_seconds, model = measure_seconds(
        lambda: train_model(table, FIRST_SEVERITY, attributes, make_unpruned_settings(min_leaf=5)),
        repeat_count,
    )
    peer_seconds, peer = measure_seconds(
        lambda: DecisionTreeRegressor(min_samples_leaf=5).fit(table[attributes], table[FIRST_SEVERITY]),
        repeat_count,
    )
    assert abs(len(model.leaves) - peer.get_n_leaves()) <= 0.01 * peer.get_n_leaves()
    return sevgui_seconds, peer_seconds


def time_cross_validation(row_count, column_count):
    repeat_count = get_repeat_count(row_count, column_count)
    table, attributes = make_table_and_attributes(row_count, column_count)
    settings = sevgui.Settings(significance=1.0, test_share=0)
    sevgui_seconds, _ = measure_seconds(
        lambda: train_model(table, FIRST_SEVERITY, attributes, settings), repeat_count
    )
    with tempfile.TemporaryDirectory() as directory:
        table.rename(columns={FIRST_SEVERITY: "y"}).to_csv(Path(directory, "states.csv"), index=False)
        return sevgui_seconds, float(
            subprocess.check_output(["Rscript", "-e", RPART_SCRIPT.format(runs=repeat_count)], cwd=directory)
        )


def time_prediction(row_count, column_count):
    table, attributes = make_table_and_attributes(row_count, column_count)
    model = train_model(
        table[:20_000], FIRST_SEVERITY, attributes, make_unpruned_settings(min_leaf=100, coverage=0.9)
    )
    peer = DecisionTreeRegressor(min_samples_leaf=100).fit(
        table[attributes][:20_000], table[FIRST_SEVERITY][:20_000]
    )
    states = table[attributes].copy()
    sevgui_seconds, _ = measure_seconds(lambda: predict_table(model, states), 5)
    peer_seconds, _ = measure_seconds(lambda: peer.predict(states), 5)
    return sevgui_seconds, peer_seconds


def time_csv_reading(row_count, column_count):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "states.csv")
        make_table_and_attributes(row_count, column_count)[0].to_csv(path, index=False)
        sevgui_seconds, _ = measure_seconds(lambda: sevgui.read_table(path), 3)
        peer_seconds, _ = measure_seconds(lambda: pd.read_csv(path), 3)
        return sevgui_seconds, peer_seconds


COMPARISONS = [
    *(
        ("the same full tree", time_full_tree, shape, "scikit-learn")
        for shape in [(5_000, 100), (50_000, 100), (1_000_000, 50), (2_000, 5_000)]
    ),
    *(
        ("growth and 10-fold pruning", time_cross_validation, shape, "rpart")
        for shape in [(5_000, 100), (50_000, 100)]
    ),
    ("estimates, ours with intervals and warnings", time_prediction, (1_000_000, 50), "scikit-learn"),
    ("reading a clean CSV", time_csv_reading, (100_000, 100), "pandas"),
]


def main():
    result_rows = []
    for job, time_comparison, shape, peer in COMPARISONS:
        if peer == "rpart" and not shutil.which("Rscript"):
            print("rpart was not timed: Rscript is missing.")
            continue
        sevgui_seconds, peer_seconds = time_comparison(*shape)
        timings = {
            "sevgui, s": sevgui_seconds,
            "peer": peer,
            "peer, s": peer_seconds,
            "ratio": f"{peer_seconds / sevgui_seconds:.1f}×",
        }
        result_rows.append({"job": job, "table": "{:,} × {:,}".format(*shape), **timings})
    print_table(result_rows)
