"""Electrical quantities that are derived from powerio's records."""

from itertools import accumulate
from math import acos, cos, pi, radians, sin, sqrt

import numpy as np

from sevgui.grid.readers.powerio_records import Record

_BRIDGE_RATIO = 3 * sqrt(2) / pi  # no-load DC voltage of a six-pulse bridge over its AC voltage
_TYPICAL_CONVERTER_Q_OVER_P = 0.5
_MAX_STEPS_PER_BLOCK = 100
_MIN_WINDING_IMPEDANCE = 1e-4  # pu; PSS/E's default threshold for a branch of no impedance


def compute_load_power(load: Record, voltage: float) -> complex:
    """Return the MVA that `load` draws at `voltage` pu, net of its distributed generation."""
    model = load.get("voltage_model") or {}
    power = complex(load["p"], load["q"])
    for part, exponent in (("current", 1), ("impedance", 2)):
        nominal_power = complex(model.get(f"p_constant_{part}", 0), model.get(f"q_constant_{part}", 0))
        power += nominal_power * (voltage**exponent - 1)
    return power


def is_voltage_dependent(load: Record) -> bool:
    return compute_load_power(load, 0.9) != compute_load_power(load, 1.0)


def get_distributed_generation(load: Record) -> complex:
    """Return the MVA of the distributed generation that is in service behind `load`."""
    extras = load["extras"]
    if extras.get("psse_flagstatus"):
        return complex(extras.get("psse_pdgen", 0), extras.get("psse_qdgen", 0))
    return complex(load.get("distributed_generation", 0))


def compute_correction_factor(table: Record | None, winding: Record) -> complex:
    """Return the impedance correction `table`'s factor at the ratio or the angle of `winding`."""
    if not table or not table["points"]:
        return 1
    position = winding["shift"] if table["variable"] == "angle" else winding["tap"]
    points = sorted(table["points"], key=lambda point: point["value"])
    factors = [complex(point["factor_re"], point["factor_im"]) for point in points]
    return complex(np.interp(position, [point["value"] for point in points], factors))


def compute_star_impedances(transformer: Record) -> list[complex]:
    """Return the corrected impedance from each winding of a three-winding `transformer` to its star point."""
    windings = transformer["windings"]
    pairs = np.array([complex(pair["r"], pair["x"]) for pair in transformer["z"]])
    tables = transformer["extras"].get("impedance_correction") or [None] * 3
    star_factors = [compute_correction_factor(*pair) for pair in zip(tables, windings, strict=True)]
    # With ZCOD = 1 the tables scale the impedances between windings, at the adjustable winding's position.
    if transformer["extras"].get("psse_zcod") == 1:
        adjustable = [
            winding for winding in windings if (winding.get("control") or {}).get("mode", "fixed") != "fixed"
        ]
        pairs *= [compute_correction_factor(table, (adjustable or windings)[0]) for table in tables]
        star_factors = [1, 1, 1]
    opposite_pairs = np.roll(pairs, -1)
    impedances = (pairs.sum() / 2 - opposite_pairs) * star_factors
    return list(np.where(abs(impedances) < _MIN_WINDING_IMPEDANCE, 1j * _MIN_WINDING_IMPEDANCE, impedances))


def list_shunt_settings(blocks: list[Record]) -> list[float]:
    """Return the Mvar that a switched shunt can have: its reactor or its capacitor steps, in order."""
    steps = [block["b"] for block in blocks for _ in range(min(block["steps"], _MAX_STEPS_PER_BLOCK))]
    reactor_settings = accumulate(step for step in steps if step < 0)
    return [0.0, *reactor_settings, *accumulate(step for step in steps if step > 0)]


def compute_converter_mvar(link: Record, is_rectifier: bool, voltage: float) -> float:
    """Return the Mvar that one line-commutated converter of the PSS/E `link` draws at `voltage` pu."""
    extras = link["extras"]
    power: float = abs(link["pf"] if is_rectifier else link["pt"])
    fields = extras.get("psse_dc_rectifier_tail" if is_rectifier else "psse_dc_inverter_tail", [])[:8]
    if not power or len(fields) < 8 or not all(fields) or not extras.get("psse_dc_vschd"):
        return _TYPICAL_CONVERTER_Q_OVER_P * power
    bridge_count, max_angle, min_angle, resistance, reactance, base_kv, ratio, tap = map(float, fields)
    if min(bridge_count, base_kv, ratio, tap) <= 0:
        return _TYPICAL_CONVERTER_Q_OVER_P * power
    current = abs(link["pt"]) / extras["psse_dc_vschd"]  # kA
    ac_kv = voltage * base_kv * ratio / tap
    resistive_drop = 2 * resistance * current * (1 if is_rectifier else -1)
    bridge_kv = power / current / bridge_count + 3 * reactance * current / pi + resistive_drop
    # The firing or extinction angle; outside its range, the tap would move instead.
    angle = acos(min(bridge_kv / (_BRIDGE_RATIO * ac_kv), 1))
    angle = max(min(angle, radians(max_angle)), radians(min_angle))
    end_angle = acos(max(cos(angle) - sqrt(2) * current * reactance / ac_kv, 0.1))
    overlap = end_angle - angle
    if overlap < 1e-6:
        return power * sin(angle) / max(cos(angle), 0.1)
    return power * (2 * overlap + sin(2 * angle) - sin(2 * end_angle)) / (cos(2 * angle) - cos(2 * end_angle))
