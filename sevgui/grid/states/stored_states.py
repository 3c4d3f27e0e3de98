"""Compact storage of simulated states, from which each is rebuilt without the sampler or its seed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.states.snapshots import Snapshots

_FLAGS_PER_WORD = 32


@dataclass(frozen=True, eq=False)
class StoredStates:
    """States as their differences from a reference state, in the single precision of the solver's inputs."""

    names: tuple[str, ...]
    reference: OperatingState
    columns: IntArray
    """The indices into `flatten_state`'s vector of the values that may differ from the reference."""
    values: NDArray[np.float32]
    """With shape (state_count, len(columns))."""
    flags: NDArray[np.uint32]
    """For each state: its slack bus, then the packed bits of `in_service` and `is_energised`."""

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def index_by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def get_state(self, index: int) -> OperatingState:
        vector = flatten_state(self.reference)
        vector[self.columns] = self.values[index]
        return self._build_state(vector, self._unpack_bits(self.flags[index, 1:]), int(self.flags[index, 0]))

    @cached_property
    def bounds(self) -> tuple[OperatingState, OperatingState]:
        """The minimum and the maximum of each flag, and of each value's real and imaginary part."""
        states = []
        for reduce_values, reduce_bits in ((np.minimum, np.bitwise_and), (np.maximum, np.bitwise_or)):
            vector = flatten_state(self.reference)
            vector[self.columns] = reduce_values.reduce(self.values)
            bits = self._unpack_bits(reduce_bits.reduce(self.flags[:, 1:]))
            states.append(self._build_state(vector, bits, self.reference.slack))
        return states[0], states[1]

    def _unpack_bits(self, words: NDArray[np.uint32]) -> BoolArray:
        flag_count = len(self.reference.in_service) + len(self.reference.is_energised)
        return np.unpackbits(words.astype("<u4").view(np.uint8), count=flag_count).astype(np.bool_)

    def _build_state(self, vector: FloatArray, bits: BoolArray, slack: int) -> OperatingState:
        sizes = [len(part) for part in _list_parts(self.reference)]
        load, output, set_point, shunt_admittance, tap, fixed_load = np.split(vector, np.cumsum(sizes[:-1]))
        in_service, is_energised = np.split(bits, [len(self.reference.in_service)])
        return OperatingState(
            load=load.view(np.complex128),
            output=output,
            set_point=set_point,
            in_service=in_service,
            is_energised=is_energised,
            slack=slack,
            shunt_admittance=shunt_admittance.view(np.complex128),
            tap=tap.view(np.complex128),
            fixed_load=fixed_load.view(np.complex128) * is_energised,
        )


def flatten_state(state: OperatingState) -> FloatArray:
    """Return the numbers of `state` as one vector, in an order that study files rely on."""
    return np.concatenate(_list_parts(state))


def pack_flags(state: OperatingState) -> NDArray[np.uint32]:
    """Return the row of `StoredStates.flags` for `state`."""
    bits = np.concatenate((state.in_service, state.is_energised))
    words = np.packbits(np.pad(bits, (0, -len(bits) % _FLAGS_PER_WORD))).view("<u4")
    return np.concatenate((np.array([state.slack], np.uint32), words))


def select_state_columns(network: Network, source: Profiles | Snapshots | None) -> IntArray:
    """Return the indices into `flatten_state`'s vector of the values that a sampler with `source` varies."""
    case = network.case
    base = network.state
    has_load = base.load != 0
    if isinstance(source, Profiles):
        has_load[[bus for match in source.targets if match.kind == "bus" for bus in match.indices]] = True
    markers = OperatingState(
        load=has_load * (1 + 1j),
        output=np.ones(len(base.output)),
        set_point=case.sum_by_bus(case.units.bus, np.ones(len(base.output))),
        in_service=base.in_service,
        is_energised=base.is_energised,
        slack=base.slack,
        shunt_admittance=np.full(len(base.shunt_admittance), 1j),
        tap=np.where(np.isin(np.arange(len(base.tap)), case.tap_controls.device), 1 + 1j, 0),
        fixed_load=np.zeros_like(base.fixed_load),
    )
    may_vary = flatten_state(markers) != 0
    if isinstance(source, Snapshots):
        base_vector = flatten_state(base)
        for state in source.states:
            may_vary |= flatten_state(state) != base_vector
    return np.flatnonzero(may_vary)


def concatenate_states(first: StoredStates, second: StoredStates) -> StoredStates:
    """Return the states of `first`, then those of `second`, which belong to the same case."""
    references = [flatten_state(states.reference) for states in (first, second)]
    differing_columns = np.flatnonzero(references[0] != references[1])
    columns = np.unique(np.concatenate((first.columns, second.columns, differing_columns)))
    blocks = []
    for states, reference in zip((first, second), references, strict=True):
        block = np.tile(reference[columns].astype(np.float32), (len(states), 1))
        block[:, np.searchsorted(columns, states.columns)] = states.values
        blocks.append(block)
    flags = np.concatenate((first.flags, second.flags))
    return StoredStates(first.names + second.names, first.reference, columns, np.concatenate(blocks), flags)


def _list_parts(state: OperatingState) -> list[FloatArray]:
    load, shunt_admittance, tap, fixed_load = (
        np.ascontiguousarray(values, np.complex128).view(np.float64)
        for values in (state.load, state.shunt_admittance, state.tap, state.fixed_load)
    )
    return [load, state.output, state.set_point, shunt_admittance, tap, fixed_load]
