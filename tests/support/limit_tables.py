"""Tables whose true operating limit has a closed form."""

from functools import cache

import numpy as np
import pandas as pd

import sevgui

TRANSFER = "Transfer [MW]"
COMPENSATION = "Compensation [Mvar]"
RESERVE = "Reserve [Mvar]"
MARGIN = "Post-contingency margin: line 1-2 [MW]"
LOADING = "Loading: line 3-4 [%]"
REQUIRED_MARGIN = 100
NOISE_STD = 10
FAST_SETTINGS = sevgui.Settings(max_depth=2, folds=2)


def make_limit_table(row_count=2000, seed=0):
    """Return (table, each state's true limit).

    With Line A in, the limit is 1,000 + 0.5 x compensation, less 120 with Line B out. With Line A out it is
    900 - 0.25 x compensation. The margin falls by 2 MW for each MW of transfer, and the reserve follows both.
    """
    rng = np.random.default_rng(seed)
    transfer = rng.uniform(600, 1400, row_count)
    compensation = rng.uniform(0, 400, row_count)
    is_a_out = rng.random(row_count) < 0.3
    is_b_out = ~is_a_out & (rng.random(row_count) < 0.3)
    true_limits = np.where(is_a_out, 900 - 0.25 * compensation, 1000 + 0.5 * compensation - 120 * is_b_out)
    true_limits += rng.normal(0, NOISE_STD, row_count)
    table = pd.DataFrame(
        {
            TRANSFER: transfer,
            COMPENSATION: compensation,
            RESERVE: 0.3 * (true_limits - transfer) + rng.normal(300, 30, row_count),
            "Wind [MW]": rng.uniform(0, 300, row_count),
            "Line A": np.where(is_a_out, "out", "in"),
            "Line B": np.where(is_b_out, "out", "in"),
            MARGIN: REQUIRED_MARGIN + 2 * (true_limits - transfer),
        }
    )
    return table, true_limits


def make_limit_study(table):
    """Return the study of `table`, with a tree for each margin and loading."""
    names = [name for name in table if name.startswith(("Post-contingency", "Loading:"))]
    models = [sevgui.train(table, name, settings=FAST_SETTINGS) for name in names]
    return sevgui.Study(table, models).with_criteria(required_margin=REQUIRED_MARGIN)


@cache
def get_limit_study():
    """Return the study of the default table, with limits of two regions and two terms."""
    study = make_limit_study(make_limit_table()[0])
    return study.with_operating_limits(study.derive_limits(TRANSFER, max_terms=2, max_regions=2))
