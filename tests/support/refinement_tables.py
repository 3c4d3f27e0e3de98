"""A table with a smooth severity, which a tree can only approximate in steps."""

import numpy as np
import pandas as pd


def make_refinement_table(row_count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(size=(row_count, 3)), columns=["a", "b", "noise"])
    table["line"] = rng.choice(["in", "out"], row_count, p=[0.8, 0.2])
    table["y"] = 40 * table.a + 30 * table.b**2 + 12 * (table.line == "out") + rng.normal(0, 1, row_count)
    return table


def compute_rmse(estimate, actual):
    """Return the RMSE over the states whose `estimate` is not NaN."""
    return float(np.sqrt(np.nanmean((np.asarray(estimate) - np.asarray(actual)) ** 2)))
