"""Fixtures of the window's tests for snapshots and verification."""

import pytest
from support.forecast_day import get_forecast_study, write_forecast_case


@pytest.fixture
def network_driver(driver):
    """A driver whose open study has a network."""
    driver.open_study(get_forecast_study())
    return driver


@pytest.fixture
def day_directory(tmp_path):
    """Four forecast cases: two ordinary ones, one with line 3-4 out, and a damaged one."""
    directory = tmp_path / "tomorrow"
    directory.mkdir()
    write_forecast_case(directory / "day_00.m", 0.9)
    write_forecast_case(directory / "day_01.m", 0.95)
    write_forecast_case(directory / "day_02.m", 0.9, outage=(3, 4))
    (directory / "day_03.m").write_text("mpc.bus = [1 2")
    return directory
