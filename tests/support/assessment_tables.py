"""A small study with a pre-contingency margin, for the assessment tests."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import sevgui
from sevgui.study.document import StudyDocument
from sevgui.training.refinement import refine_model
from sevgui.training.trainer import train_model

MARGIN, LOAD, RESERVE = "Pre-contingency margin [MW]", "Load [MW]", "Q reserve [Mvar]"
SEVERITY_1_2, SEVERITY_2_3 = "Severity: line 1-2 [MW]", "Severity: line 2-3 [MW]"
LINES = ["Line 1-2", "Line 2-3", "Line 5-6", "Line 7-8"]
CAPACITORS = ["Capacitor bus 4", "Capacitor bus 7"]
SECURE_STATE = {LOAD: 600.0, RESERVE: 150.0, MARGIN: 500.0, **dict.fromkeys([*LINES, *CAPACITORS], "in")}


def make_assessment_table(row_count=1500, seed=0):
    """Return states with at most two lines out.

    The severity of line 1-2 is 100 MW, plus 100 for a low reserve and 100 for line 5-6 out. The severity of
    line 2-3 is a quarter of the load, plus 40 for a high reserve.
    """
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"State": [f"S{row_index}" for row_index in range(row_count)]})
    for name, low, high in ((LOAD, 500, 900), (RESERVE, 0, 200), (MARGIN, 100, 700)):
        table[name] = rng.uniform(low, high, row_count).round(1)
    outage_indices = rng.integers(0, 14, (2, row_count))
    for line_index, name in enumerate(LINES):
        table[name] = np.where((outage_indices == line_index).any(axis=0), "out", "in")
    for name in CAPACITORS:
        table[name] = rng.choice(["in", "out"], row_count, p=[0.6, 0.4])
    is_reserve_low = table[RESERVE] < 80
    severity_1_2 = (
        100 + 100 * is_reserve_low + 100 * (table["Line 5-6"] == "out") + rng.normal(0, 5, row_count)
    )
    severity_2_3 = table[LOAD] / 4 + 40 * ~is_reserve_low + rng.normal(0, 5, row_count)
    table[SEVERITY_1_2], table[SEVERITY_2_3] = (
        severity_1_2.mask(table["Line 1-2"] == "out"),
        severity_2_3.mask(table["Line 2-3"] == "out"),
    )
    return table


def train_study(table, severities=(SEVERITY_1_2, SEVERITY_2_3), **settings):
    attributes = [name for name in SECURE_STATE if name in table]
    models = [train_model(table, name, attributes, sevgui.Settings(**settings)) for name in severities]
    return StudyDocument(table, models)


@cache
def get_assessment_study():
    return train_study(make_assessment_table())


@cache
def get_refined_study():
    """Return the study with the line 2-3 tree pruned to its root and refined, so the two estimates differ
    widely.
    """
    study = get_assessment_study()
    return study.with_models([refine_model(study.models[SEVERITY_2_3].prune_to_size(1))])


def replace_assessment_settings(study, **changes):
    return study.with_assessment_settings(replace(study.assessment_settings, **changes))


def omit_attributes(state, *names):
    return {name: value for name, value in state.items() if name not in names}
