"""The elements that a security analysis watches, and the limits that it applies."""

from dataclasses import dataclass
from math import inf
from numbers import Real

from sevgui.errors import InputError

DEFAULT_MAX_LOADING = 100.0  # %
DEFAULT_MIN_VOLTAGE = 0.9  # pu
_VOLTAGE_CEILING = 1.5  # pu


@dataclass(frozen=True)
class MonitoredSubsystem:
    """The indices of the branches whose loading, and of the buses whose voltage, is monitored."""

    branches: tuple[int, ...]
    buses: tuple[int, ...]


@dataclass(frozen=True)
class SecurityCriteria:
    """The highest permitted loading in %, and the lowest permitted voltage in pu; None drops a criterion."""

    max_loading: float | None = DEFAULT_MAX_LOADING
    min_voltage: float | None = DEFAULT_MIN_VOLTAGE

    def __post_init__(self) -> None:
        if not _is_none_or_within(self.max_loading, inf):
            raise InputError(f"The maximum loading must be a percentage above 0, not {self.max_loading!r}.")
        if not _is_none_or_within(self.min_voltage, _VOLTAGE_CEILING):
            raise InputError(
                f"The minimum voltage must be in pu, between 0 and {_VOLTAGE_CEILING}, "
                f"not {self.min_voltage!r}."
            )


def _is_none_or_within(value: object, ceiling: float) -> bool:
    return value is None or (isinstance(value, Real) and 0 < float(value) < ceiling)
