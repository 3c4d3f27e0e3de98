"""Naming of a case's elements, and parsing of the element and bus names that the user types."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_list
from sevgui.grid.bus_selection import match_identifier, normalise_label, select_buses
from sevgui.grid.case import NetworkCase
from sevgui.grid.contingency import Contingency

_BRANCH_PREFIX_PATTERN = re.compile(r"^(?:line|branch|transformer|trafo)\s+")
_UNIT_PREFIX_PATTERN = re.compile(r"^(?:unit|generator|gen)(?=[\d ])\s*(?:g(?=[\d ]))?")
_CIRCUIT_PATTERN = re.compile(r"\s*(?:circuit|ckt|[#:/])\s*|\s+c\s*(?=\d+$)")


@dataclass(frozen=True)
class _Equipment:
    """What one name refers to: an element, or the three windings of a transformer."""

    kind: str
    buses: tuple[int, ...]
    elements: tuple[int, ...]
    file_id: str


class ElementNames:
    """The canonical name of each element of a case, and the lookup of alternative spellings."""

    def __init__(self, case: NetworkCase, in_service: BoolArray, is_energised: BoolArray) -> None:
        self._case = case
        self._in_service = in_service
        self._is_energised = is_energised
        self._bus_by_name = {name.casefold(): bus for bus, name in enumerate(case.buses.names)}
        self._groups_by_key: dict[str, list[tuple[int, ...]]] = defaultdict(list)
        self._equipment_by_location: dict[tuple[str, *tuple[int, ...]], list[_Equipment]] = defaultdict(list)
        self._group_names: dict[tuple[int, ...], str] = {}
        self.elements = [""] * case.shunt_slice.stop
        """The canonical name of each element."""
        self.ids = [""] * case.shunt_slice.stop
        """The file's ID of each element; in a format without IDs, its number among its parallels."""
        self.identities = [""] * case.shunt_slice.stop
        """A key for each element that is the same in every file of the network, whatever else it contains."""
        self.groups: list[tuple[int, ...]] = [()] * case.shunt_slice.stop
        """For each element, the elements that trip with it: itself, or all windings of its transformer."""
        for equipment in _list_equipment(case):
            category = "shunt" if equipment.elements[0] >= case.shunt_slice.start else "unit"
            if len(equipment.buses) > 1:
                category = "branch"
            self._equipment_by_location[category, *sorted(equipment.buses)].append(equipment)
        for (category, *_), siblings in self._equipment_by_location.items():
            self._register_siblings(category, siblings)
        unit_keys: dict[str, list[tuple[int, ...]]] = defaultdict(list)
        for element, label in enumerate(case.units.labels, case.unit_slice.start):
            if label:
                for key in {_normalise_name(label), _normalise_name(f"unit {label}")}:
                    unit_keys[key].append((element,))
        self._groups_by_key = unit_keys | self._groups_by_key

    def get_plant_name(self, bus: int) -> str:
        """Return the name of the plant at `bus`, such as "G32"."""
        name = self._case.buses.names[bus]
        return f"G{name}" if name.isdigit() else f"G {name}"

    def find_bus(self, text: str) -> int | None:
        """Return the index of the bus whose number or unique name is `text`, or None."""
        key = normalise_label(text)
        if key in self._bus_by_name or key.isdecimal():
            return self._bus_by_name.get(key)
        matches = np.flatnonzero(match_identifier((), self._case.buses.labels, key))
        return int(matches[0]) if len(matches) == 1 else None

    def find_branches(self, bus_a: int, bus_b: int, circuit: str | None = None) -> list[int]:
        """Return the branches between two bus indices, in service or not; only `circuit` if it is given."""
        return self._find_elements("branch", (bus_a, bus_b), circuit)

    def find_three_winding(self, bus_a: int, bus_b: int, bus_c: int, circuit: str | None = None) -> list[int]:
        """Return the windings of the transformers between three bus indices."""
        return self._find_elements("branch", (bus_a, bus_b, bus_c), circuit)

    def find_units(self, bus: int, unit_id: str | None = None) -> list[int]:
        """Return the element indices of the units at the bus index `bus`."""
        return self._find_elements("unit", (bus,), unit_id)

    def find_shunts(self, bus: int, shunt_id: str | None = None) -> list[int]:
        """Return the element indices of the shunts at the bus index `bus`."""
        return self._find_elements("shunt", (bus,), shunt_id)

    def find_named_elements(self, text: str) -> list[int]:
        """Return all elements that the name `text` can mean, in service or not."""
        return [element for group in self._groups_by_key.get(_normalise_name(text), []) for element in group]

    def parse_contingency(self, outages: str | Iterable[str]) -> Contingency:
        """Return the contingency of all elements in `outages`; a string may join several with "+" or ","."""
        texts = [outages] if isinstance(outages, str) else map(str, outages)
        tokens = [token for text in texts for token in re.split("[+,]", text)]
        return self.build_contingency(element for token in tokens for element in self._parse_equipment(token))

    def build_contingency(self, elements: Iterable[int]) -> Contingency:
        """Return the outage of `elements`, with a name that `parse_contingency` accepts."""
        outaged = {int(element) for element in elements}
        names = []
        for element in sorted(outaged):
            group = self.groups[element]
            is_whole = all(member in outaged or not self._in_service[member] for member in group)
            names.append(self._group_names[group] if is_whole else self.elements[element])
        return Contingency(" + ".join(dict.fromkeys(names)), tuple(sorted(outaged)))

    def parse_buses(self, selection: str | Iterable[str | int]) -> BoolArray | None:
        """Return the mask of energised buses in `selection`, or None if `selection` is empty.

        `selection` is a string such as "4, 10-14, zone 5, area NORTH & >= 230 kV", or a list of such items.
        """
        text = selection if isinstance(selection, str) else ",".join(map(str, selection))
        items = [item.strip() for item in re.split("[,;]", text) if item.strip()]
        if not items:
            return None
        mask = np.zeros(self._case.bus_count, bool)
        for item in items:
            mask[self._bus_by_name[item] if item in self._bus_by_name else select_buses(self._case, item)] = (
                True
            )
        if not (mask & self._is_energised).any():
            raise InputError(f'No bus of "{text}" is connected in {self._case.name}. Choose other buses.')
        return mask & self._is_energised

    def _register_siblings(self, category: str, siblings: list[_Equipment]) -> None:
        """Name the equipment of one `category` that shares its buses, and index all its spellings."""
        bus_names = self._case.buses.names
        file_ids = [equipment.file_id or str(number) for number, equipment in enumerate(siblings, 1)]
        separator = " circuit " if category == "branch" else "-"
        kind_counts = Counter(equipment.kind for equipment in siblings)
        for equipment, file_id, unique_id in zip(siblings, file_ids, _make_ids_unique(file_ids), strict=True):
            terminals = [bus_names[bus] for bus in equipment.buses]
            if category == "branch":
                stems = [f"{equipment.kind} {'-'.join(order)}" for order in permutations(terminals)]
            elif category == "unit":
                stems = [f"unit {self.get_plant_name(equipment.buses[0])}"]
            else:
                stems = [f"{equipment.kind} bus {terminals[0]}", f"shunt bus {terminals[0]}"]
            name = stems[0]
            if (kind_counts[equipment.kind] if category == "shunt" else len(siblings)) > 1:
                name += separator + unique_id
            self._group_names[equipment.elements] = name
            suffixes = {"", separator + file_id, separator + unique_id}
            spellings = {stem + suffix for stem in stems for suffix in suffixes}
            self._register_spellings(spellings, equipment.elements)
            for element, terminal in zip(equipment.elements, terminals, strict=False):
                winding = f" winding at {terminal}" if len(equipment.elements) > 1 else ""
                if winding:
                    self._register_spellings({spelling + winding for spelling in spellings}, (element,))
                self.elements[element] = name + winding
                self.ids[element] = file_id
                self.identities[element] = f"{category} {sorted(terminals)} {unique_id}{winding}".casefold()
                self.groups[element] = equipment.elements

    def _register_spellings(self, spellings: set[str], group: tuple[int, ...]) -> None:
        for key in set(map(_normalise_name, spellings)):
            self._groups_by_key[key].append(group)

    def _find_elements(self, category: str, buses: Sequence[int], element_id: str | None) -> list[int]:
        return [
            element
            for equipment in self._equipment_by_location.get((category, *sorted(buses)), [])
            for element in equipment.elements
            if element_id is None or self.ids[element].casefold() == _clean_id(element_id).casefold()
        ]

    def _parse_equipment(self, text: str) -> list[int]:
        """Return the in-service elements of the one piece of equipment named `text`, or raise InputError."""
        text = text.strip()
        groups = self._groups_by_key.get(_normalise_name(text))
        if not groups:
            raise InputError(f'"{text}" is not an element of {self._case.name}. {self._format_hint(text)}')
        in_service_groups = [group for group in groups if self._in_service[list(group)].any()]
        if not in_service_groups:
            raise InputError(
                f'"{text}" is already out of service in {self._case.name}. Choose one that is in.'
            )
        if len(in_service_groups) > 1:
            names = [self.build_contingency(group).name for group in in_service_groups]
            raise InputError(f'"{text}" could be {" or ".join(names)}. Name one, or join several with "+".')
        return [element for element in in_service_groups[0] if self._in_service[element]]

    def _format_hint(self, text: str) -> str:
        """Return a sentence that helps to correct the unknown element name `text`."""
        tokens = re.findall(r"[^-#]+", re.sub(r"^g(?=\d)", "", _normalise_name(text)))
        first_token = tokens[0] if tokens else ""
        if first_token in self._bus_by_name:
            is_at_bus = (np.array(self._case.terminal_buses) == self._bus_by_name[first_token]).any(axis=0)
            elements = np.flatnonzero(is_at_bus).tolist()
            if len(tokens) > 1 and tokens[1] in self._bus_by_name:
                # The circuits between the two buses come first: the ID is the likeliest mistake.
                circuits = self.find_branches(self._bus_by_name[first_token], self._bus_by_name[tokens[1]])
                elements = list(dict.fromkeys([*circuits, *elements]))
            return f"At bus {first_token} it has: {format_list(map(self._format_with_id, elements), 10)}."
        if first_token.isdigit():
            return f"It has no bus {first_token}; its buses are {format_list(self._case.buses.names)}."
        return format_suggestion(text, [*self.elements, *self._case.units.labels]).strip() or (
            'Name a branch by its buses, as in "3-4" or "3-4 circuit 2", and a unit as in "G32" or "G32-1".'
        )

    def _format_with_id(self, element: int) -> str:
        """Return the name of `element`, with its ID where that is not "1" and the name omits it."""
        name = self._group_names[self.groups[element]]
        element_id = self.ids[element]
        if element_id == "1" or name.endswith((f" circuit {element_id}", f"-{element_id}")):
            return name
        return f"{name} (ID {element_id})"


def _list_equipment(case: NetworkCase) -> list[_Equipment]:
    branches = case.branches
    equipment = []
    windings_by_star_point = defaultdict(list)
    for branch, buses in enumerate(zip(branches.from_bus.tolist(), branches.to_bus.tolist(), strict=True)):
        if case.buses.is_star_point[buses[1]]:
            windings_by_star_point[buses[1]].append(branch)
        else:
            kind = "transformer" if branches.is_transformer[branch] else "line"
            equipment.append(_Equipment(kind, buses, (branch,), _clean_id(branches.ids[branch])))
    for windings in windings_by_star_point.values():
        terminals = tuple(branches.from_bus[windings].tolist())
        equipment.append(
            _Equipment("transformer", terminals, tuple(windings), _clean_id(branches.ids[windings[0]]))
        )
    for unit, bus in enumerate(case.units.bus.tolist()):
        equipment.append(
            _Equipment("unit", (bus,), (case.unit_slice.start + unit,), _clean_id(case.units.ids[unit]))
        )
    for shunt, bus in enumerate(case.shunts.bus.tolist()):
        susceptance = case.shunts.admittance[shunt].imag
        if case.shunts.is_switched[shunt]:
            kind = "switched shunt"
        elif susceptance:
            kind = "capacitor" if susceptance > 0 else "reactor"
        else:
            kind = "shunt"
        equipment.append(
            _Equipment(kind, (bus,), (case.shunt_slice.start + shunt,), _clean_id(case.shunts.ids[shunt]))
        )
    return equipment


def _clean_id(file_id: str) -> str:
    """Return `file_id` without quotes and spaces, and with "_" for each character that separates names."""
    return re.sub(r"[+,;]", "_", re.sub(r"""[\s'"]""", "", file_id))


def _make_ids_unique(ids: list[str]) -> list[str]:
    """Return `ids`, with a number after each one that is repeated: "1(1)", "1(2)"."""
    keys = [file_id.casefold() for file_id in ids]
    return [
        f"{file_id}({keys[: index + 1].count(keys[index])})" if keys.count(keys[index]) > 1 else file_id
        for index, file_id in enumerate(ids)
    ]


def _normalise_name(name: str) -> str:
    """Return a lookup key that is equal for all spellings of one element."""
    key = _BRANCH_PREFIX_PATTERN.sub("", name.strip().casefold().replace("–", "-"))
    key = _CIRCUIT_PATTERN.sub("#", _UNIT_PREFIX_PATTERN.sub("g", key))
    return re.sub(r"""[\s'"]""", "", key)
