"""Failed runs that are written as numbers."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.missing_targets import classify_missing_targets
from sevgui.data.inference.role_inference import select_attributes
from sevgui.model.settings import Settings
from sevgui.training.partitioning import partition_rows

ROW_COUNT = 400
IS_FAILED = np.arange(ROW_COUNT) % 10 == 3


def find_collapses(columns, severity="y", **options):
    return classify_missing_targets(pd.DataFrame(columns), severity, **options).is_collapsed


@pytest.mark.parametrize(
    ("code", "low", "low_is_severe"),
    [
        (-999, 100, False),
        (-1, 0, False),
        (-7.5, 100, False),
        (12, 100, False),
        (900, 100, True),
        (-1, 100, True),
    ],
)
def test_isolated_value_is_a_collapse(rng, code, low, low_is_severe):
    values = np.where(IS_FAILED, code, rng.uniform(low, 500, ROW_COUNT))
    assert np.array_equal(find_collapses({"y": values}, low_is_severe=low_is_severe), IS_FAILED)


def test_two_codes_are_found_beside_exact_zeros(rng):
    values = rng.uniform(100, 500, ROW_COUNT) * (rng.random(ROW_COUNT) < 0.7)
    values[IS_FAILED] = rng.choice([-2, -300], IS_FAILED.sum())
    values[IS_FAILED] -= 50
    assert np.array_equal(find_collapses({"y": values}), IS_FAILED)


@pytest.mark.parametrize(
    ("value", "low_is_severe"), [(0, False), (0, True), (1000, False), (100, False), (500, True)]
)
def test_harmless_severe_and_capped_values_are_results(rng, value, low_is_severe):
    values = np.where(IS_FAILED, value, rng.uniform(100, 500, ROW_COUNT))
    assert not find_collapses({"y": values}, low_is_severe=low_is_severe).any()


def test_discrete_severities_are_results(rng):
    assert not find_collapses({"y": np.where(IS_FAILED, -1, 1)}).any()
    assert not find_collapses({"y": rng.integers(-1, 30, ROW_COUNT)}).any()


@pytest.mark.parametrize(
    ("name", "failed", "solved"),
    [
        ("converged", False, True),
        ("Konvergiert", "nein", "ja"),
        ("diverged", 1, 0),
        ("Run failed", True, False),
        ("Status", "failed", "ok"),
        ("Etat", "divergé", "bon"),
        ("Converged: line 3-4", 0, 1),
    ],
)
def test_convergence_flag_disowns_any_result(rng, name, failed, solved):
    severity = "Severity: line 3-4"
    columns = {
        "Load": rng.random(ROW_COUNT),
        name: np.where(IS_FAILED, failed, solved),
        severity: rng.random(ROW_COUNT),
    }
    assert np.array_equal(find_collapses(columns, severity), IS_FAILED)
    assert select_attributes(pd.DataFrame(columns), severity).attributes == ("Load",)


@pytest.mark.parametrize("name", ["Converged: line 6-7", "converged_6_7", "Converter 2", "Breaker failed"])
def test_other_flags_disown_nothing(rng, name):
    columns = {name: ~IS_FAILED, "Severity: line 3-4": rng.random(ROW_COUNT)}
    assert not find_collapses(columns, "Severity: line 3-4").any()


def test_flag_under_any_header_disowns_zero_voltage(rng):
    columns = {"收敛": ~IS_FAILED, "y": np.where(IS_FAILED, 0, rng.uniform(0.9, 1.05, ROW_COUNT))}
    assert np.array_equal(find_collapses(columns, low_is_severe=True), IS_FAILED)


def test_setting_keeps_the_numbers(rng):
    table = pd.DataFrame({"x": rng.random(ROW_COUNT), "y": np.where(IS_FAILED, -1, rng.random(ROW_COUNT))})
    assert len(partition_rows(table, "y", ["x"], Settings()).collapsed_rows) == IS_FAILED.sum()
    partition = partition_rows(table, "y", ["x"], Settings(detect_failures=False))
    assert np.array_equal(partition.target.severity, table.y)
