"""Lookup of the equipment that a list file names by bus and ID."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.grid.case import NetworkCase
from sevgui.grid.element_names import ElementNames
from sevgui.grid.lists.list_text import format_unsupported

_BRANCH_FILLER_KEYWORDS = {"FROM", "TO", "AT", "BUS", "BRANCH", "LINE"}
_CIRCUIT_KEYWORDS = {"CKT", "CIRCUIT"}


@dataclass(frozen=True)
class EquipmentLookup:
    """Finds buses and elements of one case. Each method raises InputError with the cause of a mismatch."""

    case: NetworkCase
    names: ElementNames
    in_service: BoolArray
    """By element, in the base state."""

    def find_bus(self, token: object) -> int:
        """Return the index of the bus with the number, the name, or the name and kV in `token`."""
        text = str(token).strip()
        if (bus := self.names.find_bus(text)) is not None:
            return bus
        buses = self.case.buses
        if name_and_kv := re.fullmatch(r"(.*?)[\s_]+(\d+\.?\d*)", text):
            matches = [
                int(bus)
                for bus in np.flatnonzero(abs(buses.base_kv - float(name_and_kv[2])) < 0.051)
                if buses.labels[bus].casefold().split() == name_and_kv[1].casefold().split()
            ]
            if len(matches) == 1:
                return matches[0]
        if sum(label.casefold() == text.casefold() for label in buses.labels) > 1:
            raise InputError(f'Several buses are named "{text}". Give the number.')
        raise InputError(f'The case has no bus "{text}".')

    def find_branches(self, bus_tokens: Sequence[object], circuit: str) -> list[int]:
        """Return the branch between two buses, or the three windings of the transformer between three."""
        buses = [self.find_bus(token) for token in bus_tokens]
        terminals = "-".join(self.case.buses.names[bus] for bus in buses)
        if len(buses) == 3:
            if windings := self.names.find_three_winding(buses[0], buses[1], buses[2], circuit):
                return windings
            raise InputError(f'The case has no three-winding transformer {terminals} circuit "{circuit}".')
        matches = self.names.find_branches(buses[0], buses[1], circuit)
        if len(matches) > 1:
            raise InputError(f'The case has {len(matches)} branches {terminals} with circuit "{circuit}".')
        if matches:
            return matches
        if siblings := self.names.find_branches(buses[0], buses[1]):
            raise InputError(f'{terminals} has no circuit "{circuit}", only {self._format_ids(siblings)}.')
        raise InputError(f"The case has no branch {terminals}.")

    def parse_branch_line(self, tokens: Sequence[str]) -> tuple[int, list[int]]:
        """Return (first bus, branches) for "i j [circuit]" or "FROM BUS i TO BUS j [TO BUS k] [CKT c]"."""
        keywords = [token.upper() for token in tokens]
        circuit = "1"
        has_circuit_keyword = len(tokens) > 2 and keywords[-2] in _CIRCUIT_KEYWORDS
        if has_circuit_keyword:
            circuit = tokens[-1]
        operands = [
            token
            for token in (tokens[:-2] if has_circuit_keyword else tokens)
            if token.upper() not in _BRANCH_FILLER_KEYWORDS
        ]
        if not has_circuit_keyword and len(operands) > max(2, keywords.count("TO") + 1):
            circuit = operands.pop()
        if len(operands) not in (2, 3):
            raise InputError(format_unsupported(" ".join(tokens)))
        return self.find_bus(operands[0]), self.find_branches(operands, circuit)

    def find_units(self, bus_token: object, unit_id: str | None) -> list[int]:
        """Return the element index of the unit `unit_id`; None gives all units at the bus."""
        bus = self.find_bus(bus_token)
        matches = self.names.find_units(bus, unit_id)
        return matches or self._raise_missing(bus, "unit", unit_id, self.names.find_units(bus))

    def find_shunts(self, bus_token: object, shunt_id: str | None, is_switched: bool | None) -> list[int]:
        """Return the bus's shunts as elements; None for `shunt_id` or `is_switched` matches all."""
        bus = self.find_bus(bus_token)
        shunts = [
            element
            for element in self.names.find_shunts(bus)
            if is_switched in (None, self.case.shunts.is_switched[element - self.case.shunt_slice.start])
        ]
        matches = [element for element in self.names.find_shunts(bus, shunt_id) if element in shunts]
        noun = {None: "shunt", False: "fixed shunt", True: "switched shunt"}[is_switched]
        return matches or self._raise_missing(bus, noun, shunt_id, shunts)

    def find_loads(self, bus_token: object, load_id: str | None) -> list[int]:
        """Return the indices into `case.loads` of the load `load_id`; None gives all loads at the bus."""
        bus = self.find_bus(bus_token)
        loads = self.case.loads
        ids = {int(load): loads.ids[load] or "1" for load in np.flatnonzero(loads.bus == bus)}
        if matches := [load for load in ids if load_id is None or ids[load].upper() == load_id.upper()]:
            return matches
        if ids:
            raise InputError(
                f'Bus {self.case.buses.names[bus]} has no load "{load_id}" in service, only '
                f"{format_quoted_list(ids.values())}."
            )
        raise InputError(f"Bus {self.case.buses.names[bus]} has no load in service.")

    def _raise_missing(self, bus: int, noun: str, element_id: str | None, siblings: list[int]) -> list[int]:
        bus_name = self.case.buses.names[bus]
        if siblings:
            raise InputError(
                f'Bus {bus_name} has no {noun} "{element_id}", only {self._format_ids(siblings)}.'
            )
        raise InputError(f"Bus {bus_name} has no {noun}.")

    def _format_ids(self, elements: list[int]) -> str:
        return format_quoted_list(self.names.ids[element] for element in elements)
