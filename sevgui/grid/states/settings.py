"""Sampling settings. The dialog, the command-line options and the checkpoint header derive from them."""

from dataclasses import dataclass
from typing import Any

from sevgui.errors import InputError
from sevgui.parameters import (
    ParameterSpec,
    define_parameter,
    get_parameter_specs,
    make_float_range,
    make_integer_range,
)


def _define_setting(default: float, label: str, unit: str, help: str, minimum: float, maximum: float) -> Any:
    """Return a field for a number from `minimum` to `maximum`; a whole number if `default` is an int."""
    if isinstance(default, int):
        constraint = make_integer_range(int(minimum), int(maximum))
    else:
        constraint = make_float_range(minimum, maximum, unit)
    return define_parameter(default, ParameterSpec(label, help, constraint, unit=unit))


@dataclass(frozen=True, kw_only=True)
class SamplingSettings:
    """The parameters of state sampling. Every distribution is uniform."""

    states: int = _define_setting(2000, "States", "", "The rows of the table.", 1, 10**8)
    lowest_load: float = _define_setting(80.0, "Lowest load", "%", "Of the case's load.", 1, 1000)
    highest_load: float = _define_setting(
        105.0, "Highest load", "%", "Each state's level is drawn between the two.", 1, 1000
    )
    region_spread: float = _define_setting(
        10.0, "Sink spread", "%", "The sink's load moves this far either way from that level.", 0, 90
    )
    load_spread: float = _define_setting(
        10.0, "Spread between loads", "%", "Each load moves this far either way, by itself.", 0, 90
    )
    power_factor_spread: float = _define_setting(
        15.0, "Power factor spread", "%", "The loads' ratio of Q to P moves this far either way.", 0, 100
    )
    dispatch_spread: float = _define_setting(
        15.0, "Dispatch spread", "%", "Each unit's share of the load moves this far either way.", 0, 90
    )
    voltage_spread: float = _define_setting(
        0.015, "Set-point spread", "pu", "Each plant's voltage set-point moves this far either way.", 0, 0.2
    )
    outage_share: float = _define_setting(
        40.0,
        "States with prior outages",
        "%",
        "The share of states in which at least one element is out.",
        0,
        100,
    )
    most_out: int = _define_setting(
        2, "Maximum prior outages", "", "The maximum number of elements out in such a state.", 1, 20
    )
    seed: int = _define_setting(0, "Seed", "", "The same seed gives the same table.", 0, 10**15)

    def __post_init__(self) -> None:
        for name, spec in SAMPLING_PARAMETERS.items():
            object.__setattr__(self, name, spec.validate_value(getattr(self, name), spec.label))
        if self.lowest_load > self.highest_load:
            raise InputError(
                f"The lowest load ({self.lowest_load:g} %) is above the highest ({self.highest_load:g} %). "
                "Change one of them."
            )


SAMPLING_PARAMETERS = get_parameter_specs(SamplingSettings)
