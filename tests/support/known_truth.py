"""Seeded contingency tables whose true security is known, written as users' tools write them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ELEMENTS = ("3-4", "6-7")
REQUIRED_MARGIN_MW = 100
# By quantity: its kind, whether low is severe, sevgui's own header, then other tools' headers.
QUANTITIES = {
    "loss": (
        "margin_loss",
        False,
        "Severity: line {}",
        "Verlust Leitung {}",
        "严重度 线路 {}",
        "Margin drop {}",
    ),
    "margin": (
        "margin",
        True,
        "Transfer limit: line {}",
        "Margin after loss of line {}",
        "TTC line {}",
        "Marge après défaut ligne {}",
    ),
    "loading": ("level", False, "Loading: line {}", "Auslastung Leitung {}", "Carga línea {}", "max_load_{}"),
    "voltage": ("level", True, "Voltage: line {}", "Tension ligne {}", "Напряжение {}", "min_vm_{}"),
}
# Load, wind, status, tap and convergence flag.
ATTRIBUTE_HEADERS = (
    ("Load [MW]", "Wind [MW]", "Line 5-8", "Tap", "converged"),
    ("Last [MW]", "Wind [MW]", "Leitung 5-8", "Stufe", "konvergiert"),
    ("负荷", "风电", "线路 5-8", "档位", "收敛"),
    ("x1", "x2", "x3", "x4", "ok"),
)
STATUS_LABELS = (("in", "out"), (1, 0), (0, 1), ("ein", "aus"), (True, False))
# Values that mark a failed run. Each is outside the quantity's range, on the mild side or the severe one.
FAILURE_CODES = {
    "loss": (np.nan, -999, -1, 9999),
    "margin": (np.nan, -999, 9999, 65535),
    "loading": (np.nan, -999, -1, 0),
    "voltage": (np.nan, 0, -1, 99),
}


@dataclass(frozen=True)
class Scenario:
    """How one table is generated and written."""

    quantity: str
    header: str  # with a placeholder for the element
    is_own_header: bool
    is_kind_declared: bool
    power_unit: str
    attribute_headers: tuple
    status_labels: tuple
    ties: str
    noise: str
    repeat_count: int  # rows for each operating point
    has_jitter: bool  # whether the rows of an operating point differ slightly
    collapses: str
    failure_code: float
    has_convergence_flag: bool
    confidence: float

    @property
    def kind(self):
        return QUANTITIES[self.quantity][0]

    @property
    def low_is_severe(self):
        return QUANTITIES[self.quantity][1]

    @property
    def power_scale(self):
        return {"MW": 1, "GW": 1e-3, "kW": 1e3}[self.power_unit]

    @property
    def limit(self):
        """The limit of a level; None for the other kinds."""
        return {"loading": 100, "voltage": 0.9}.get(self.quantity)

    @property
    def severities(self):
        unit = {"loading": "%", "voltage": "pu"}.get(self.quantity, self.power_unit)
        return [f"{self.header.format(element)} [{unit}]" for element in ELEMENTS]


def draw_scenario(rng):
    def choose(options):
        return options[rng.integers(len(options))]

    quantity = choose(list(QUANTITIES))
    _, _, own_header, *other_headers = QUANTITIES[quantity]
    header = choose([own_header, *other_headers])
    return Scenario(
        quantity=quantity,
        header=header,
        is_own_header=header == own_header,
        is_kind_declared=header != own_header and rng.random() < 0.7,
        power_unit=choose(["MW", "MW", "GW", "kW"]),
        attribute_headers=choose(ATTRIBUTE_HEADERS),
        status_labels=choose(STATUS_LABELS),
        ties=choose(["none", "mild floor", "severe cap", "rounded"]),
        noise=choose(["normal", "skewed", "grows with load"]),
        repeat_count=choose([1, 1, 3]),
        has_jitter=choose([False, True]),
        collapses=choose(["none", "stressed", "corner"]),
        failure_code=choose(FAILURE_CODES[quantity]),
        has_convergence_flag=choose([False, True]),
        confidence=choose([0.95, 0.99]),
    )


def make_states(rng, scenario, state_count):
    """Return the attributes, the results as a tool would write them, and a mask of the insecure states."""
    load = rng.uniform(800, 1200, state_count).round(1)
    wind = rng.uniform(0, 300, state_count).round(1)
    is_out = rng.random(state_count) < 0.2
    pre_margin = (1550 - load + rng.normal(0, 20, state_count)).round(1)
    load_header, wind_header, status_header, tap_header, flag_header = scenario.attribute_headers
    in_label, out_label = scenario.status_labels
    attributes = pd.DataFrame(
        {
            load_header: load,
            wind_header: wind,
            status_header: np.where(is_out, out_label, in_label),
            tap_header: rng.integers(1, 18, state_count),
        }
    )
    if scenario.quantity == "loss":
        attributes[f"Pre-contingency margin [{scenario.power_unit}]"] = pre_margin * scenario.power_scale
    has_collapsed = {
        "none": np.zeros(state_count, bool),
        "stressed": is_out & (load > 1050) & (rng.random(state_count) < 0.7),
        # Where the states that do solve are secure, so that only the collapses show the danger.
        "corner": (wind > 250) & (load < 950) & (rng.random(state_count) < 0.6),
    }[scenario.collapses]
    results = pd.DataFrame(index=attributes.index)
    is_insecure = has_collapsed.copy()
    for severity, strength in zip(scenario.severities, (1.0, 0.8), strict=True):
        loss = strength * (120 + 0.5 * (load - 800) + 150 * is_out) + _draw_noise(rng, scenario, load)
        values, is_violated = _convert_loss(scenario, loss, pre_margin)
        results[severity] = np.where(has_collapsed, scenario.failure_code, values)
        is_insecure |= is_violated
    if scenario.has_convergence_flag:
        results[flag_header] = ~has_collapsed
    return attributes, results, is_insecure


def make_learning_table(rng, scenario, state_count):
    """Return `state_count` operating points with their results, each in `scenario.repeat_count` rows."""
    attributes, results, _ = make_states(rng, scenario, state_count)
    table = pd.concat([attributes.join(results)] * scenario.repeat_count, ignore_index=True)
    if scenario.has_jitter:
        table[scenario.attribute_headers[1]] += rng.normal(0, 0.5, len(table)).round(2)
    return table


def _draw_noise(rng, scenario, load):
    if scenario.noise == "skewed":
        return rng.lognormal(2, 0.8, len(load))
    return rng.normal(0, 10 if scenario.noise == "normal" else 2 + (load - 800) / 15, len(load))


def _convert_loss(scenario, loss, pre_margin):
    """Return the scenario's quantity for a margin `loss` in MW, and a mask of its violations."""
    if scenario.quantity == "loss":
        if scenario.ties == "mild floor":
            loss = 3 * (loss - 230)  # so that the floor makes most outages harmless
        loss = _apply_ties(scenario, loss, floor=0, cap=400)
        return loss * scenario.power_scale, pre_margin - loss < REQUIRED_MARGIN_MW
    # The other quantities are functions of the stress: the margin in MW that is missing.
    stress = _apply_ties(scenario, REQUIRED_MARGIN_MW + loss - pre_margin, floor=-200, cap=REQUIRED_MARGIN_MW)
    values = {
        "margin": (REQUIRED_MARGIN_MW - stress) * scenario.power_scale,
        "loading": 100 + stress / 10,
        "voltage": 0.9 - stress / 4000,
    }
    return values[scenario.quantity], stress > 0


def _apply_ties(scenario, stress, floor, cap):
    """Return `stress` with the scenario's ties: limited at `floor` or at `cap`, or in steps of 25."""
    tied_stress = {
        "none": stress,
        "mild floor": np.maximum(stress, floor),
        "severe cap": np.minimum(stress, cap),
        "rounded": 25 * np.round(stress / 25) + 12.5,
    }
    return tied_stress[scenario.ties]
