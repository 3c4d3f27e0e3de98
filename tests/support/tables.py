"""Small tables and settings that many tests share."""

import numpy as np
import pandas as pd

import sevgui
from sevgui.training.trainer import train_model

EXAMPLE_SEVERITY = "Severity: line 3-4 circuit 1 [MW]"


def make_unpruned_settings(**overrides):
    """Return settings that grow one unpruned tree on every row."""
    defaults = {"min_leaf": 1, "significance": 1.0, "pruning": "none", "test_share": 0.0, "coverage": None}
    return sevgui.Settings(**defaults | overrides)


def train_full_tree(table, **overrides):
    return train_model(
        table, "y", [name for name in table if name not in ("y", "w")], make_unpruned_settings(**overrides)
    )


def make_smooth_table(rng, row_count=800):
    """Return a table with a smooth severity.

    Its attributes are exact in float32, as scikit-learn requires.
    """
    table = pd.DataFrame(rng.integers(0, 2**18, (row_count, 4)) / 2**18, columns=list("abcd"))
    return table.assign(y=60 * np.cos(4 * table.a) + 90 * table.b * table.c + rng.normal(0, 4, row_count))


def make_grid_table(rng, row_count=1500):
    """Return states of a small system, where the load and line 2-3 determine the severity of line 1-2."""
    table = pd.DataFrame(
        {
            "State": [f"S{row_index}" for row_index in range(row_count)],
            "Load [MW]": rng.uniform(500, 900, row_count).round(1),
            "V bus 4 [pu]": rng.normal(1, 0.02, row_count).round(4),
            "Line 1-2": rng.choice(["in", "out"], row_count, p=[0.9, 0.1]),
            "Line 2-3": rng.choice(["in", "out"], row_count, p=[0.8, 0.2]),
            "Line 7-8": "in",
        }
    )
    severity = table["Load [MW]"] / 5 + 150 * (table["Line 2-3"] == "out") + rng.normal(0, 4, row_count)
    return table.assign(**{"Severity: line 1-2 [MW]": severity.round(1).mask(table["Line 1-2"] == "out")})


GRID_SEVERITY = "Severity: line 1-2 [MW]"
