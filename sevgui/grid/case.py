"""The format-independent network model. Powers are in MW and Mvar, impedances in per unit.

Every field is an array, a number, a string or a tuple of strings, so that a study can store a case.
"""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, ComplexArray, FloatArray, IntArray

UNLIMITED_MVAR = 1e9
"""Substitutes for a missing or infinite reactive limit."""
UNLIMITED_MW = 1e9
"""Substitutes for a missing or infinite active power limit."""


@dataclass(frozen=True, kw_only=True)
class Buses:
    """The buses of a case, with one array element per bus."""

    names: tuple[str, ...]
    """The unique identifier: the bus number in a format that has one."""
    labels: tuple[str, ...]
    """The descriptive name, such as "NUC-A"; may be empty or repeated."""
    base_kv: FloatArray
    """0 if the file gives none."""
    areas: tuple[str, ...]
    """The area's number in a format that has one; may be empty."""
    area_labels: tuple[str, ...]
    """The area's name; may be empty."""
    zones: tuple[str, ...]
    zone_labels: tuple[str, ...]
    min_voltage: FloatArray
    max_voltage: FloatArray
    is_star_point: BoolArray
    """True for the internal node of a three-winding transformer, which is never monitored."""
    load: ComplexArray
    fixed_load: ComplexArray
    """Load that is neither scaled nor sampled: HVDC terminals, batteries, distributed generation."""
    stored_voltage: ComplexArray
    """The solution in the file; NaN where it has none."""

    @property
    def voltage(self) -> ComplexArray:
        """The initial guess of a power flow: the stored voltage where it is plausible, else 1 pu."""
        return np.where(abs(self.stored_voltage) > 0.1, self.stored_voltage, 1)


@dataclass(frozen=True, kw_only=True)
class Loads:
    """The individual in-service loads, for lists that name one by its ID. `Buses.load` is their sum."""

    bus: IntArray
    ids: tuple[str, ...]
    power: ComplexArray


@dataclass(frozen=True, kw_only=True)
class Branches:
    """Lines and transformers, each a pi section behind an ideal transformer at its from bus.

    A three-winding transformer is three branches, each from a terminal bus to the star point.
    """

    from_bus: IntArray
    to_bus: IntArray
    ids: tuple[str, ...]
    """The file's circuit ID; empty in a format without one, where parallel branches are numbered in order."""
    impedance: ComplexArray
    from_shunt: ComplexArray
    to_shunt: ComplexArray
    tap: ComplexArray
    normal_rating: FloatArray
    """Rating A, in MVA at 1 pu; 0 is no limit."""
    emergency_rating: FloatArray
    """Rating B, in MVA at 1 pu; 0 if the file gives none."""
    is_transformer: BoolArray
    in_service: BoolArray


@dataclass(frozen=True, kw_only=True)
class Generators:
    """The generating units of a case, with one array element per unit."""

    bus: IntArray
    ids: tuple[str, ...]
    """The file's machine ID; empty in a format without one, where a bus's units are numbered in order."""
    labels: tuple[str, ...]
    """The descriptive name, such as "309_WIND_1"; may be empty."""
    p: FloatArray
    p_min: FloatArray
    p_max: FloatArray
    q_min: FloatArray
    q_max: FloatArray
    """Equal to `q_min` for a unit with fixed reactive power instead of voltage control."""
    set_point: FloatArray
    """NaN for a unit without voltage control."""
    in_service: BoolArray


@dataclass(frozen=True, kw_only=True)
class Shunts:
    """The shunt elements of a case, with one array element per shunt."""

    bus: IntArray
    ids: tuple[str, ...]
    admittance: ComplexArray
    """MW consumed and Mvar injected at 1 pu."""
    is_switched: BoolArray
    in_service: BoolArray


@dataclass(frozen=True, kw_only=True)
class VoltageControls:
    """Automatic controls that each move one setting to keep a bus voltage within a band.

    The setting is a shunt's Mvar at 1 pu, or the magnitude of a branch's tap.
    """

    device: IntArray
    """The index in `Shunts` or in `Branches`."""
    regulated_bus: IntArray
    min_voltage: FloatArray
    max_voltage: FloatArray
    min_setting: FloatArray
    max_setting: FloatArray
    step_counts: IntArray
    """The number of each control's discrete settings; 0 for a continuous control."""
    steps: FloatArray
    """The discrete settings of all controls, concatenated; each control's are in increasing order."""


@dataclass(frozen=True, kw_only=True)
class NetworkCase:
    """A network case. Its elements share one index sequence: branches, then units, then shunts."""

    name: str
    base_mva: float
    buses: Buses
    loads: Loads
    branches: Branches
    units: Generators
    shunts: Shunts
    shunt_controls: VoltageControls
    tap_controls: VoltageControls
    reference_buses: IntArray
    """The buses that the file marks as slack, in any island."""
    slack: int = -1
    """The bus whose units have unlimited reactive power; `prepare_case` selects it."""
    simplifications: tuple[str, ...] = ()
    """Sentences on the equipment that the power flow ignores or simplifies."""
    file_digest: str = ""
    """The SHA-256 of the file that the case was read from, in hexadecimal."""

    @property
    def bus_count(self) -> int:
        return len(self.buses.names)

    @property
    def branch_slice(self) -> slice:
        return slice(0, len(self.branches.from_bus))

    @property
    def unit_slice(self) -> slice:
        return slice(self.branch_slice.stop, self.branch_slice.stop + len(self.units.bus))

    @property
    def shunt_slice(self) -> slice:
        return slice(self.unit_slice.stop, self.unit_slice.stop + len(self.shunts.bus))

    @property
    def terminal_buses(self) -> tuple[IntArray, IntArray]:
        """The (from, to) bus of each element; both are the same for a unit or a shunt."""
        single_terminal_buses = (self.units.bus, self.shunts.bus)
        return np.concatenate((self.branches.from_bus, *single_terminal_buses)), np.concatenate(
            (self.branches.to_bus, *single_terminal_buses)
        )

    def sum_by_bus(self, bus: IntArray, values: FloatArray | BoolArray) -> FloatArray:
        """Return the sum of `values` at each bus; `bus` gives the bus index of each value."""
        return np.bincount(bus, values, self.bus_count).astype(np.float64, copy=False)
