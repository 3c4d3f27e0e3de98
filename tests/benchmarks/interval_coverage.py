"""Print the coverage of the example's 90 % intervals, by outage order and by region, for docs/speed.md."""

from importlib.resources import files

import numpy as np
import pandas as pd

import sevgui

FOLD_COUNT = 4
MIN_REGION_SIZE = 300  # unseen states


def predict_unseen_states(table, severity, attributes):
    """Return each state's prediction by a default tree that was trained without its fold."""
    folds = np.arange(len(table)) % FOLD_COUNT
    predictions = []
    for fold in range(FOLD_COUNT):
        model = sevgui.train(table[folds != fold], severity, attributes, sevgui.Settings(test_share=0))
        predictions.append(model.predict(table[folds == fold]).assign(fold=fold))
    return pd.concat(predictions).loc[table.index]


def main():
    example = sevgui.read_table(files("sevgui.resources") / "voltage_security.csv").drop(columns="State")
    severities = [name for name in example if name.startswith("Severity")]
    attributes = [name for name in example if name not in severities]
    print("| severity | all states | 0 out | 1 out | 2 out | worst large region | mean width |")
    print("| --- " * 7 + "|")
    for severity in severities:
        table = example.dropna(subset=severity)
        predictions = predict_unseen_states(table, severity, attributes)
        is_covered = table[severity].between(predictions.low, predictions.high)
        outage_orders = (table.filter(regex=r"^(Line|Unit) [^\[]*$") == "out").sum(axis=1)
        regions = is_covered.groupby([predictions.fold, predictions.leaf]).agg(["mean", "size"])
        worst_region = regions["mean"][regions["size"] >= MIN_REGION_SIZE].min()
        coverages = [is_covered.mean(), *is_covered.groupby(outage_orders).mean(), worst_region]
        cells = ["none" if np.isnan(coverage) else f"{100 * coverage:.1f} %" for coverage in coverages]
        print(f"| {severity} | {' | '.join(cells)} | {(predictions.high - predictions.low).mean():.1f} MW |")


if __name__ == "__main__":
    main()
