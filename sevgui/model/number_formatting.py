"""Formatting of numbers with units, at a precision that suits the quantity."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np


def format_exact(value: float) -> str:
    """Return the shortest text that parses back to exactly `value`."""
    if value == 0 or 1e-6 <= abs(value) < 1e15:
        return np.format_float_positional(value + 0.0, trim="-")
    return repr(float(value))


def round_down(value: float, step: float) -> float:
    """Return the greatest multiple of `step` that is at most `value`, in decimal arithmetic."""
    decimal_step = Decimal(str(step))
    return float((Decimal(str(value)) / decimal_step).to_integral_value(ROUND_FLOOR) * decimal_step)


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.3g} %"


def append_unit(text: str, unit: str) -> str:
    return f"{text} {unit}" if unit else text


@dataclass(frozen=True)
class NumberFormatter:
    """Formats the values of one quantity with enough digits to resolve a fiftieth of `spread`.

    Calling it formats one value with its unit. A non-finite value gives a dash.
    """

    spread: float
    unit: str = ""

    def format_without_unit(self, value: float) -> str:
        if not math.isfinite(value):
            return "–"
        if not self.spread > 0:
            return f"{value:.6g}"
        decimal_count = math.ceil(-math.log10(self.spread / 50))
        if decimal_count > 9 or abs(value) >= 1e12:
            significant_digits = math.floor(math.log10(abs(value))) + decimal_count + 1 if value else 1
            return f"{value:.{min(max(significant_digits, 2), 15)}g}"
        return f"{value:z{',' if abs(value) >= 10_000 else ''}.{max(decimal_count, 0)}f}"

    def __call__(self, value: float) -> str:
        return append_unit(self.format_without_unit(value), self.unit) if math.isfinite(value) else "–"

    def format_range(self, low: float, high: float) -> str:
        return f"{self.format_without_unit(low)} to {self(high)}"

    def format_mean_and_std(self, mean: float, std: float) -> str:
        return f"{self.format_without_unit(mean)} ± {self(std)}"
