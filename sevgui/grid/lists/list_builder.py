"""Assembly of the actions that a list file states into contingencies, and of those into a list."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count

from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.contingency import ChangedQuantity, Contingency, PowerChange
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_text import UnmatchedEntry


class ContingencyList(dict[str, Contingency]):
    """The usable contingencies of a file by label. `unmatched` lists the other entries, in file order."""

    file_name: str = ""
    unmatched: tuple[UnmatchedEntry, ...] = ()

    def format_summary(self) -> str:
        """Return a sentence with the numbers of usable contingencies and of unmatched lines."""
        summary = f"{self.file_name}: {format_count(len(self), 'contingency')}"
        if self.unmatched:
            return f"{summary}; {format_count(len(self.unmatched), 'line')} not used."
        return f"{summary}; every entry matches the case."


class EventBuilder:
    """Collects the actions of one contingency. Each method raises InputError if the action cannot apply."""

    def __init__(self, lookup: EquipmentLookup) -> None:
        self.lookup = lookup
        self._opened_elements: set[int] = set()
        self._closed_elements: set[int] = set()
        self._tripped_buses: set[int] = set()
        self._removed_loads: set[int] = set()
        self._changes: list[PowerChange] = []

    def switch_elements(self, elements: Iterable[int], is_closing: bool = False) -> None:
        """Take `elements` out of service, or put them into service if `is_closing`."""
        unit_slice = self.lookup.case.unit_slice
        for element in elements:
            if not is_closing:
                self._opened_elements.add(element)
                self._closed_elements.discard(element)
            elif unit_slice.start <= element < unit_slice.stop:
                raise InputError("sevgui doesn't start a unit in a contingency.")
            else:
                self._closed_elements.add(element)
                self._opened_elements.discard(element)

    def trip_bus(self, bus: int) -> None:
        from_bus, to_bus = self.lookup.case.terminal_buses
        if not self.lookup.in_service[(from_bus == bus) | (to_bus == bus)].any():
            raise InputError(f"Bus {self.lookup.case.buses.names[bus]} is already out of service.")
        self._tripped_buses.add(bus)

    def remove_loads(self, loads: Iterable[int]) -> None:
        self._removed_loads.update(loads)

    def change_power(self, quantity: ChangedQuantity, index: int, scale: float, offset: float) -> None:
        """Add the change of `quantity` at the bus or unit `index` to `scale` times itself plus `offset`."""
        case = self.lookup.case
        is_running = self.lookup.in_service[case.unit_slice]
        if quantity == "generation":
            if not is_running[case.units.bus == index].any():
                raise InputError(f"Bus {case.buses.names[index]} has no running unit.")
        elif quantity == "unit_output":
            if not is_running[index]:
                name = self.lookup.names.elements[case.unit_slice.start + index]
                raise InputError(f"Already out of service: {name}.")
        elif not offset and not case.buses.load[index]:
            raise InputError(f"Bus {case.buses.names[index]} has no load in service.")
        self._changes.append(PowerChange(quantity, index, scale, offset))

    def build_contingency(self, label: str) -> Contingency:
        """Return the event named `label`, or named for its equipment if `label` is empty.

        Switching an element to the status that it has in the case is no action. Raise InputError if no
        action remains.
        """
        in_service = self.lookup.in_service
        elements = sorted(element for element in self._opened_elements if in_service[element])
        contingency = Contingency(
            label or self.format_equipment(),
            tuple(elements),
            tuple(sorted(self._tripped_buses)),
            (*self._list_load_removals(), *self._changes),
            tuple(sorted(element for element in self._closed_elements if not in_service[element])),
        )
        if contingency.is_empty:
            for status, switched in (("out of", self._opened_elements), ("in", self._closed_elements)):
                if switched:
                    names = format_list(self.lookup.names.elements[element] for element in sorted(switched))
                    raise InputError(f"Already {status} service: {names}.")
            raise InputError("The contingency has no action.")
        # A unit that is off in the case can run in a simulated state, and must lose its output there.
        unit_slice = self.lookup.case.unit_slice
        idle_unit_changes = [
            PowerChange("unit_output", element - unit_slice.start, scale=0.0)
            for element in sorted(self._opened_elements)
            if unit_slice.start <= element < unit_slice.stop and not in_service[element]
        ]
        return replace(contingency, changes=(*contingency.changes, *idle_unit_changes))

    def format_equipment(self) -> str:
        """Return the names of the opened elements and tripped buses, joined with "+"."""
        names = [f"bus {self.lookup.case.buses.names[bus]}" for bus in sorted(self._tripped_buses)]
        if self._opened_elements:
            names.insert(0, self.lookup.names.build_contingency(self._opened_elements).name)
        return " + ".join(names)

    def _list_load_removals(self) -> list[PowerChange]:
        """Return the changes that remove the loads' fraction of their buses' MW and Mvar, in any state."""
        case = self.lookup.case
        removed_by_bus: dict[int, complex] = defaultdict(complex)
        for load in sorted(self._removed_loads):
            removed_by_bus[int(case.loads.bus[load])] += complex(case.loads.power[load])
        changes = []
        for bus, removed in removed_by_bus.items():
            total = complex(case.buses.load[bus])
            parts: list[tuple[ChangedQuantity, float, float]] = [
                ("active_load", removed.real, total.real),
                ("reactive_load", removed.imag, total.imag),
            ]
            for quantity, removed_part, total_part in parts:
                if total_part:
                    changes.append(PowerChange(quantity, bus, scale=1 - removed_part / total_part))
                elif removed_part:
                    changes.append(PowerChange(quantity, bus, offset=-removed_part))
        return changes


ListAction = tuple[int, Callable[[EventBuilder], None]]
"""A line number, and the function that adds that line's action to an event."""


class ListBuilder:
    """Collects the contingencies and the unmatched entries of one file."""

    def __init__(self, lookup: EquipmentLookup, file_name: str) -> None:
        self.lookup = lookup
        self._file_name = file_name
        self._contingencies = ContingencyList()
        self.unmatched: list[UnmatchedEntry] = []

    def add_event(self, label: str, line_number: int, actions: Iterable[ListAction]) -> None:
        """Add the contingency `label` that starts at `line_number`, or report each action that fails.

        An event with a failing action is omitted whole: the rest of it would be a milder contingency.
        """
        event = EventBuilder(self.lookup)
        unmatched_count = len(self.unmatched)
        for action_line_number, add_action in actions:
            try:
                add_action(event)
            except InputError as error:
                self.report_unmatched(action_line_number, label, str(error))
        if len(self.unmatched) > unmatched_count:
            return
        try:
            contingency = event.build_contingency(label)
        except InputError as error:
            self.report_unmatched(line_number, label, str(error))
            return
        if label.isdecimal() and (equipment := event.format_equipment()):
            # A number alone would tell the reader of a result nothing.
            contingency = replace(contingency, name=f"{label} ({equipment})")
        self.add_contingency(label or contingency.name, contingency)

    def add_contingency(self, label: str, contingency: Contingency) -> None:
        """Add `contingency`. A label that repeats with other actions gets the suffix " #2", " #3", ..."""
        suffixes = (f" #{number}" if number > 1 else "" for number in count(1))
        for suffix in suffixes:
            renamed = replace(contingency, name=contingency.name + suffix)
            if self._contingencies.setdefault(label + suffix, renamed) == renamed:
                return

    def report_unmatched(self, line_number: int, label: str, reason: str) -> None:
        self.unmatched.append(UnmatchedEntry(self._file_name, line_number, label, reason))

    def build_list(self) -> ContingencyList:
        self._contingencies.file_name = self._file_name
        self._contingencies.unmatched = tuple(
            sorted(self.unmatched, key=lambda entry: (entry.file_name, entry.line_number))
        )
        return self._contingencies
