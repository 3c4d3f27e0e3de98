"""Fixtures shared by all tests."""

import os
from importlib.resources import files

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import pytest
from hypothesis import settings

import sevgui
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def example_table():
    return sevgui.read_table(files("sevgui.resources") / "voltage_security.csv")


@pytest.fixture(scope="session")
def example_study(example_table):
    """The example study, with a default-settings tree for each of its four contingencies."""
    models = [train_model(example_table, name) for name in example_table if name.startswith("Severity")]
    return StudyDocument(example_table, models)
