"""A study in which the smallest loss of margin belongs to the least secure states."""

from functools import cache

import numpy as np
import pandas as pd

from sevgui.model.prediction import predict_table
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

MARGIN = "Pre-contingency margin [MW]"
LOSS = "Severity: line 3-4 [MW]"
LIMITING_ELEMENT = "Limiting element: Severity: line 3-4"
LINE = "Line 5-8"
CAPACITOR = "Capacitor bus 4"


def make_masked_risk_table(row_count=1200):
    """Return states in which opening the line lowers the loss by 250 MW and the margin by 550 MW.

    The capacitor lowers the loss by 200 MW and leaves the margin. Three states have no result.
    """
    rng = np.random.default_rng(0)
    is_line_out = rng.random(row_count) < 0.3
    is_capacitor_in = rng.random(row_count) < 0.5
    loss = np.where(is_line_out, 150, 400 - 200 * is_capacitor_in) + rng.normal(0, 10, row_count)
    loss[[5, 50, 500]] = np.nan
    return pd.DataFrame(
        {
            LINE: np.where(is_line_out, "out", "in"),
            CAPACITOR: np.where(is_capacitor_in, "in", "out"),
            MARGIN: 700 - 550 * is_line_out + rng.normal(0, 30, row_count),
            LOSS: loss,
            LIMITING_ELEMENT: np.where(is_line_out & (rng.random(row_count) < 0.8), "bus 7", "bus 12"),
        }
    )


@cache
def get_masked_risk_study():
    table = make_masked_risk_table()
    return StudyDocument(table, [train_model(table, LOSS, [LINE, CAPACITOR])])


def count_insecure_by_leaf(model, required_margin):
    """Return the "sum" of insecure states and the "count" of all states, by leaf."""
    table = model.dataset.table
    is_insecure = ~(table[MARGIN] - table[LOSS] > required_margin)
    return is_insecure.groupby(predict_table(model, table).leaf).agg(["sum", "count"])
