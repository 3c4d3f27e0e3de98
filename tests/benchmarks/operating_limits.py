"""Measure the operating limits of the example on states that they never saw, and the time to derive them.

python tests/benchmarks/operating_limits.py
"""

import time
from importlib.resources import files

import numpy as np
import pandas as pd

import sevgui

EXAMPLE_PATH = files("sevgui.resources") / "voltage_security.csv"
ATTRIBUTE = "Regional load [MW]"
MARGIN = "Pre-contingency margin [MW]"
STUDY_STATE_COUNT = 3000
FORMS = [(0, 16), (6, 8), (10, 12)]  # (max_terms, max_regions)


def make_study(table):
    settings = sevgui.Settings(max_depth=2, folds=2)  # the limits don't use the trees' splits
    names = table.filter(like="Severity").columns
    return sevgui.Study(table, [sevgui.train(table, name, settings=settings) for name in names])


def measure_limits(study, states, required_margin, max_terms, max_regions):
    start = time.process_time()
    study = study.with_criteria(required_margin=required_margin)
    limits = study.derive_limits(ATTRIBUTE, max_terms, max_regions=max_regions)
    seconds = time.process_time() - start
    # The example's margin is in MW of regional load, so this is the true headroom.
    headroom = states[MARGIN] - states.filter(like="Severity").max(axis=1) - required_margin
    predictions = limits.predict(states)
    is_within = predictions.is_within
    is_overstated = predictions.headroom > headroom
    return {
        "study states": len(study.table),
        "required margin": required_margin,
        "regions": max_regions,
        "terms": max_terms,
        "secure allowed": f"{is_within[headroom >= 0].mean():.1%}",
        "insecure allowed": f"{is_within[headroom < 0].sum()} of {(headroom < 0).sum()}",
        "overstated, if within": f"{is_overstated[is_within].mean():.1%}",
        "overstated, if limited": f"{is_overstated[predictions.limit.notna()].mean():.1%}",
        "CPU s": round(seconds, 2),
    }


def enlarge_table(table, copy_count):
    """Return `copy_count` copies of `table` with slight noise, so that no two states are duplicates."""
    table = pd.concat([table] * copy_count, ignore_index=True).drop(columns="State")
    names = table.select_dtypes(float).columns
    table[names] *= np.random.default_rng(0).normal(1, 0.003, (len(table), len(names)))
    return table


def main():
    table = sevgui.read_table(EXAMPLE_PATH)
    study = make_study(table[:STUDY_STATE_COUNT])
    states = table[STUDY_STATE_COUNT:]
    results = [measure_limits(study, states, margin, *form) for margin in (300, 600) for form in FORMS]
    print(pd.DataFrame(results).to_string(index=False))
    for large_table in (table, enlarge_table(table, 4), enlarge_table(table, 16)):
        result = measure_limits(make_study(large_table), states, 300, 6, 8)
        print(f"{len(large_table):,} states: {result['CPU s']} s of CPU time")


if __name__ == "__main__":
    main()
