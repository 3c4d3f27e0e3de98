"""Formatting of active power, with a precision that suits the size of the network."""

from math import floor, isnan, log10


def get_power_decimals(system_load: float) -> int:
    """Return the number of meaningful decimals of MW on a network with `system_load` MW of load."""
    return max(1, 4 - floor(log10(system_load)))


def format_megawatts(power: float, system_load: float) -> str:
    """Return `power` with its unit, or "collapse" if it is NaN."""
    if isnan(power):
        return "collapse"
    decimals = get_power_decimals(system_load)
    return f"{round(power, decimals) + 0.0:,.{decimals}f} MW"
