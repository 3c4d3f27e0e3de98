"""Tests of the notes on a single leaf and on too few states for the interval's level."""

import numpy as np
import pandas as pd
import pytest

import sevgui
from sevgui.cli.main import main

SEVERITY = "Severity: line 1-2 [MW]"


def make_linear_table(rng, row_count=600):
    load = rng.uniform(800, 1200, row_count).round(1)
    return pd.DataFrame({"Load [MW]": load, SEVERITY: (load / 2 + rng.normal(0, 10, row_count)).round(1)})


def get_notes(table, **settings):
    model = sevgui.train(table, SEVERITY, ["Load [MW]"], sevgui.Settings(test_share=0, **settings))
    return " ".join(model.notes)


@pytest.mark.parametrize("outlier", [51_234.5, -40_000.5, 4000.5])
def test_outlier_that_prunes_the_tree_is_named(rng, outlier):
    table = make_linear_table(rng)
    table.loc[17, SEVERITY] = outlier
    notes = get_notes(table)
    assert "single leaf" in notes
    assert "1 outlier" in notes
    assert f"{outlier} MW in row 18" in notes


def test_largest_outliers_are_named_first(rng):
    table = make_linear_table(rng)
    table.loc[[3, 50, 70, 90], SEVERITY] = [60_001, 90_002, 80_003, 70_004]
    assert "90002 MW in row 51, 80003 MW in row 71, 70004 MW in row 91 and 1 more" in get_notes(table)


@pytest.mark.parametrize(
    "settings, reason",
    [
        ({}, "no test is significant"),
        ({"significance": 1.0}, "it was pruned"),
        ({"max_depth": 0}, "maximum depth"),
    ],
)
def test_single_leaf_without_an_outlier_gives_its_reason(rng, settings, reason):
    table = make_linear_table(rng).assign(**{SEVERITY: rng.normal(100, 10, 600)})
    notes = get_notes(table, **settings)
    assert reason in notes
    assert "outlier" not in notes


def test_single_leaf_from_max_leaves_names_the_setting(rng):
    assert "maximum number of leaves, 1" in get_notes(make_linear_table(rng), max_leaves=1)


def test_tree_that_the_user_resized_has_no_note(rng):
    table = make_linear_table(rng)
    assert "single leaf" not in " ".join(sevgui.train(table, SEVERITY).pruned(1).notes)
    table.loc[17, SEVERITY] = 51_234.5
    model = sevgui.train(table, SEVERITY, settings=sevgui.Settings(test_share=0))
    assert "single leaf" not in " ".join(model.pruned(1000).notes)


@pytest.mark.parametrize("coverage, required_count", [(0.9, 19), (0.99, 199)])
def test_note_appears_only_below_the_count_that_the_level_needs(rng, coverage, required_count):
    table = make_linear_table(rng, required_count)
    assert "Too few states" not in get_notes(table, coverage=coverage)
    assert f"{100 * coverage:g} % interval: it needs {required_count}" in get_notes(
        table[1:], coverage=coverage
    )


def test_unequal_weights_reduce_the_count(rng):
    table = make_linear_table(rng).assign(weight=np.where(np.arange(600) < 50, 1000, 1))
    assert "Too few states" in get_notes(table, coverage=0.99, weight="weight")


def test_train_command_prints_the_outlier(rng, tmp_path, capsys):
    table = make_linear_table(rng)
    table.loc[17, SEVERITY] = 51_234.5
    table.to_csv(tmp_path / "table.csv", index=False)
    argv = ["train", str(tmp_path / "table.csv"), "--severity", SEVERITY, "--test-share", "0"]
    assert main([*argv, "-o", str(tmp_path / "s.sevgui")]) == 0
    assert "51234.5 MW in row 18" in capsys.readouterr().out
    assert "row 18" in sevgui.open_study(tmp_path / "s.sevgui").models[SEVERITY].notes[0]
