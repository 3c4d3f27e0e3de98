"""A small table with the difficult cases of tree editing, and naive reference calculations."""

import numpy as np
import pandas as pd

import sevgui
from sevgui.training.trainer import train_model

SEVERITY = "Severity [MW]"
LOAD, CORRELATED_MARGIN, RESERVE, PATTERN, LINE = (
    "Load [MW]",
    "Margin [MW]",
    "Reserve [Mvar]",
    "Pattern",
    "Line <b>$1$",
)
ATTRIBUTES = [LOAD, CORRELATED_MARGIN, RESERVE, PATTERN, LINE, "Noise"]


def make_editing_table(row_count=600, seed=0, has_missing=True):
    """Return states whose margin is almost perfectly anticorrelated with the load."""
    rng = np.random.default_rng(seed)
    load, reserve = rng.uniform(0, 1000, row_count), rng.integers(0, 40, row_count) * 5.0
    pattern, is_out = rng.integers(0, 4, row_count), rng.random(row_count) < 0.2
    severity = (
        100 * (load > 600) + 0.2 * reserve + 30 * (pattern % 2) + 40 * is_out + rng.normal(0, 6, row_count)
    )
    table = pd.DataFrame(
        {
            LOAD: load,
            CORRELATED_MARGIN: 1000 - load + rng.normal(0, 15, row_count),
            RESERVE: reserve,
            PATTERN: np.array(list("ABCD"))[pattern],
            LINE: np.where(is_out, "out", "in"),
            "Noise": rng.normal(size=row_count),
            "Weight": rng.integers(1, 4, row_count).astype(float),
            SEVERITY: severity,
        }
    )
    for name in (RESERVE, PATTERN) if has_missing else ():
        table[name] = table[name].mask(rng.random(row_count) < 0.08)
    return table


def train_editing_model(table, attributes=ATTRIBUTES, **settings):
    return train_model(table, SEVERITY, attributes, sevgui.Settings(group=None, **settings))


def filter_by_conditions(table, conditions):
    """Return the rows of `table` that satisfy all `conditions`."""
    for condition in conditions:
        column = table[condition.domain.name]
        is_satisfied = (
            column.isin(condition.categories)
            if condition.domain.is_categorical
            else (condition.low <= column) & (column < condition.high)
        )
        table = table[is_satisfied | (column.isna() & condition.includes_missing)]
    return table


def get_node_learning_rows(model, node):
    return filter_by_conditions(model.dataset.table.loc[model.learning_rows], model.get_node_conditions(node))


def get_row_weights(model, rows):
    return rows["Weight"].to_numpy() if model.settings.weight else np.ones(len(rows))


def compute_gain(model, rows, is_left):
    """Return the fraction of squared error that the partition `is_left` removes, or NaN if a side is too
    small.

    `is_left` already assigns the rows with missing values to a side.
    """
    severity, weight, is_left = rows[SEVERITY].to_numpy(), get_row_weights(model, rows), np.asarray(is_left)

    def compute_squared_error(selection):
        return (
            weight[selection]
            @ (severity[selection] - np.average(severity[selection], weights=weight[selection])) ** 2
        )

    if min(is_left.sum(), (~is_left).sum()) < model.settings.min_leaf:
        return np.nan
    return 1 - (compute_squared_error(is_left) + compute_squared_error(~is_left)) / compute_squared_error(
        slice(None)
    )


def compute_gain_with_missing(model, rows, is_left, name):
    """Return the larger gain of sending the missing values of column `name` left or right."""
    return np.fmax(compute_gain(model, rows, is_left), compute_gain(model, rows, is_left | rows[name].isna()))
