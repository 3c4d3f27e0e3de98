"""Compare the refined estimate's error with rpart, gradient boosting and a perceptron.

    python tests/benchmarks/refinement.py [--table FILE SEVERITY [LEFT_OUT ...]] ... [--seed N]

Uses the example's four severities and each --table. Every fourth row is held out. Requires Rscript with
rpart.
"""

import argparse
import subprocess
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sevgui
from sevgui.analysis.model_summary import get_contingency_name
from sevgui.model.prediction import predict_table
from sevgui.training.trainer import train_model

PEER_SEED_COUNT = 5
# Ten folds and the one-standard-error rule, as sevgui's defaults. Prints each seed's error.
RPART_SCRIPT = f"""
library(rpart)
table <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
unseen <- seq_len(nrow(table)) %% 4 == 0
for (seed in 1:{PEER_SEED_COUNT}) {{
  set.seed(seed)
  tree <- rpart(y ~ ., table[!unseen, ], cp = 0, minbucket = 5, minsplit = 10, xval = 10, maxcompete = 0)
  path <- tree$cptable
  best <- which.min(path[, "xerror"])
  size <- which(path[, "xerror"] <= path[best, "xerror"] + path[best, "xstd"])[1]
  estimate <- predict(prune(tree, path[size, "CP"]), table[unseen, ])
  cat(sqrt(mean((estimate - table$y[unseen])^2)), "")
}}
"""


def compute_rmse(estimate, targets):
    return float(np.sqrt(np.mean((np.asarray(estimate) - np.asarray(targets)) ** 2)))


def compute_rpart_rmse(attributes, targets):
    with tempfile.TemporaryDirectory() as directory:
        script_path = Path(directory, "peer.R")
        csv_path = Path(directory, "states.csv")
        script_path.write_text(RPART_SCRIPT)
        renamed_attributes = attributes.set_axis(
            [f"x{index}" for index in range(attributes.shape[1])], axis="columns"
        )
        renamed_attributes.assign(y=targets).to_csv(csv_path, index=False)
        process = subprocess.run(
            ["Rscript", script_path, csv_path], check=True, capture_output=True, text=True
        )
    return np.mean(list(map(float, process.stdout.split())))


def compute_peer_errors(attributes, targets, is_held_out):
    features = pd.get_dummies(attributes).astype(float)
    features = features.fillna(features[~is_held_out].mean())

    def fit_and_predict(peer):
        return peer.fit(features[~is_held_out], targets[~is_held_out]).predict(features[is_held_out])

    def build_perceptron(seed):
        network = MLPRegressor(
            hidden_layer_sizes=(64, 32), early_stopping=True, max_iter=500, random_state=seed
        )
        return TransformedTargetRegressor(
            make_pipeline(StandardScaler(), network), transformer=StandardScaler()
        )

    seed_predictions = [fit_and_predict(build_perceptron(seed)) for seed in range(PEER_SEED_COUNT)]
    return {
        "boosting": compute_rmse(
            fit_and_predict(HistGradientBoostingRegressor(max_iter=500, random_state=0)), targets[is_held_out]
        ),
        "perceptron": np.mean(
            [compute_rmse(prediction, targets[is_held_out]) for prediction in seed_predictions]
        ),
        "five perceptrons": compute_rmse(np.mean(seed_predictions, axis=0), targets[is_held_out]),
    }


def compare_with_peers(table, severity, seed):
    """Return each method's RMSE as a fraction of rpart's, and statistics of the refined estimate."""
    table = table.dropna(subset=severity).reset_index(drop=True)
    attributes = table.drop(columns=severity)
    targets = table[severity]
    is_held_out = table.index % 4 == 3
    start = time.perf_counter()
    settings = sevgui.Settings(refine=True, test_share=0, seed=seed)
    model = train_model(table[~is_held_out], severity, list(attributes), settings)
    seconds = time.perf_counter() - start
    predictions = predict_table(model, table[is_held_out])
    has_refined = predictions.refined.notna()
    rpart_rmse = compute_rpart_rmse(attributes, targets)
    errors = {
        "tree": compute_rmse(predictions.estimate, targets[is_held_out]),
        **compute_peer_errors(attributes, targets, is_held_out),
        "refined": compute_rmse(predictions.refined.fillna(predictions.estimate), targets[is_held_out]),
    }
    return pd.Series(errors) / rpart_rmse, {
        "rpart RMSE": rpart_rmse,
        "given %": 100 * has_refined.mean(),
        "covered %": 100
        * targets[is_held_out].between(predictions.refined_low, predictions.refined_high)[has_refined].mean(),
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--table", action="append", nargs="+", default=[], metavar="FILE SEVERITY")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    example = sevgui.read_table(files("sevgui.resources") / "voltage_security.csv").drop(columns="State")
    severities = [name for name in example if name.startswith("Severity")]
    studies = [(example.drop(columns=list(set(severities) - {name})), name) for name in severities]
    for path, severity, *excluded_columns in arguments.table:
        studies.append((sevgui.read_table(path).drop(columns=excluded_columns), severity))
    results = {
        get_contingency_name(name): compare_with_peers(table, name, arguments.seed) for table, name in studies
    }
    ratios, statistics = (
        pd.DataFrame({name: result[index] for name, result in results.items()}).T for index in (0, 1)
    )
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    for title, result_table in (("RMSE / rpart's", ratios), ("refined estimate", statistics)):
        print_table(result_table.rename_axis(title).reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
