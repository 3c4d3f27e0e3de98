"""Tests of transfer limits and their causes, against closed-form solutions."""

import numpy as np
import pytest
from support.matpower_cases import compute_load_voltage, make_branch, make_bus, make_network, make_unit

from sevgui.errors import InputError
from sevgui.grid.pv_curves import compute_transfer_curves
from sevgui.grid.security.monitoring import SecurityCriteria

NO_CRITERIA = {"max_loading": None, "min_voltage": None}


def make_corridor(directory, load=100, p_max=9999):
    """Return a source at bus 1 and a sink at bus 2, joined by two circuits of 0.2 pu."""
    lines = [make_branch(1, 2, 0.2, rating=120, emergency_rating=150)] * 2
    buses = [make_bus(1, bus_type=3), make_bus(2, load)]
    return make_network(directory, buses, [make_unit(1, p_max=p_max)], lines)


def compute_power_at_current(rating, x):
    """Return the MW delivered at unity power factor by a lossless line that carries its rated current."""
    return rating * (1 - (rating / 100 * x) ** 2) ** 0.5


@pytest.mark.parametrize(
    "contingencies, criteria, max_load, cause, element",
    [
        ([], {}, compute_power_at_current(240, 0.1), "loading", "line 1-2 circuit"),
        ([], {"max_loading": 50}, compute_power_at_current(120, 0.1), "loading", "line 1-2 circuit"),
        (["1-2#1"], {}, compute_power_at_current(150, 0.2), "loading", "line 1-2 circuit 2"),
        (["1-2#1"], {"max_loading": None}, 100 * 0.9 * 0.19**0.5 / 0.2, "voltage", "bus 2"),
        (["1-2#1"], NO_CRITERIA, 250, "collapse", "bus 2"),
    ],
)
@pytest.mark.parametrize("load", [100, 300])
def test_limit_matches_the_closed_form(tmp_path, load, contingencies, criteria, max_load, cause, element):
    limit = make_corridor(tmp_path, load).compute_transfer_limit("1", "2", contingencies, **criteria)
    assert limit.transfer == pytest.approx(max_load - load, abs=0.05)
    assert limit.cause == cause
    assert limit.element.startswith(element)
    assert limit.contingency == ("line 1-2 circuit 1" if contingencies else "")


def test_source_at_p_max_limits(tmp_path):
    limit = make_corridor(tmp_path, p_max=130).compute_transfer_limit("1", "2", ["1-2#1"])
    assert limit.transfer == pytest.approx(30, abs=0.01)
    assert (limit.cause, limit.contingency, limit.element) == ("source", "", "")


def test_source_units_share_in_proportion_to_their_reserve(tmp_path):
    buses = [make_bus(1, bus_type=3), make_bus(2, 100), make_bus(3, bus_type=2), make_bus(4, bus_type=2)]
    units = [make_unit(1, 60), make_unit(3, 20, p_max=320), make_unit(4, 20, p_max=120)]
    lines = [make_branch(1, 2, 1e-3), make_branch(3, 2, 1e-3, rating=80), make_branch(4, 2, 1e-3)]
    limit = make_network(tmp_path, buses, units, lines).compute_transfer_limit("3, 4", "2")
    assert limit.transfer == pytest.approx((80 - 20) / 0.75, abs=0.05)


def test_violation_that_no_reduction_removes_is_not_attainable(tmp_path):
    buses = [make_bus(1, bus_type=3), make_bus(2, 100), make_bus(3, 60)]
    lines = [make_branch(1, 2, 0.1), make_branch(1, 3, 0.1, rating=40)]
    network = make_network(tmp_path, buses, [make_unit(1)], lines)
    limit = network.compute_transfer_limit("1", "2")
    assert (limit.transfer, limit.element, limit.is_attainable) == (-100, "line 1-3", False)
    monitored_limit = network.compute_transfer_limit("1", "2", ["1-3"], monitored="2")
    assert monitored_limit.cause == "voltage"
    assert monitored_limit.load_lost == 60


def test_islanded_sink_is_a_collapse(tmp_path):
    limit = make_corridor(tmp_path).compute_transfer_limit("1", "2", ["1-2#1", "1-2#1 + 1-2#2"])
    assert np.isnan(limit.transfer)
    assert limit.cause == "collapse"


@pytest.mark.parametrize(
    "source, sink, message",
    [("", "2", "needs a source"), ("2", "2", "no running unit"), ("1", "1", "no load")],
)
def test_invalid_source_or_sink_is_rejected(tmp_path, source, sink, message):
    with pytest.raises(InputError, match=message):
        make_corridor(tmp_path).compute_transfer_limit(source, sink)


def test_curves_pass_through_the_limit(tmp_path):
    curves = compute_transfer_curves(
        make_corridor(tmp_path), "1", "2", ["1-2#1"], SecurityCriteria(None, 0.9)
    )
    assert curves.buses[0] == 1
    for curve, x in ((curves.before, 0.1), (curves.after, 0.2)):
        assert curve.voltage[:-1, 1] == pytest.approx(compute_load_voltage(curve.load[:-1], x), abs=1e-3)
    limit_voltage = np.interp(
        curves.load + curves.limit.transfer, curves.after.load, curves.after.voltage[:, 1]
    )
    assert limit_voltage == pytest.approx(0.9, abs=2e-3)
