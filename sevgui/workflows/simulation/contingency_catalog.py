"""The contingencies that a user chooses from, with the bus names, kV and areas of their equipment."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency, combine_contingencies
from sevgui.grid.lists.contingency_lists import (
    parse_typed_contingency,
    read_contingency_list,
    split_typed_list,
)
from sevgui.grid.lists.list_builder import ContingencyList
from sevgui.grid.network import Network
from sevgui.grid.simulation.outage_ranking import list_single_outages
from sevgui.workflows.simulation.simulation_inputs import SimulationScope

NAME_COLUMN = "Contingency"


@dataclass(frozen=True)
class ContingencyCatalog:
    """Contingencies by name, and a table with a row for each."""

    network: Network
    contingencies: dict[str, Contingency]
    table: pd.DataFrame
    """Indexed by name."""
    search_keys: pd.DataFrame
    """Indexed by name: `text` in lower case, and the sets `levels` (kV) and `areas`."""
    source_list: ContingencyList | None = None
    """The list file's contents; None for the case's single outages."""

    def parse_typed(self, text: str) -> list[Contingency]:
        """Return the contingencies in `text`: labels or element names, with commas between contingencies."""
        items = [text] if text in self.contingencies else split_typed_list(text)
        if not items:
            raise InputError('The contingency is empty. Name an element, as in "3-4" or "G32".')
        return [self._parse_item(item) for item in items]

    def _parse_item(self, text: str) -> Contingency:
        """Return the one contingency in `text`, in which "+" joins labels or element names."""
        labelled = ChainMap(self.contingencies, self.source_list or {})
        if text in labelled:
            return labelled[text]
        parts = [part.strip() for part in text.split("+")]
        if self.source_list is None or not any(part in labelled for part in parts):
            return parse_typed_contingency(text, self.network.equipment)
        return combine_contingencies(
            [labelled.get(part) or parse_typed_contingency(part, self.network.equipment) for part in parts]
        )

    def combine_rows(self, names: Iterable[str]) -> Contingency:
        """Return the multiple-element contingency in which the rows `names` happen at once."""
        combined = combine_contingencies([self.contingencies[name] for name in names])
        # Named as when it is typed, so that it is the same contingency when a set-up is restored.
        return combined if self.source_list is not None else self._parse_item(combined.name)

    def restore_selection(self, names: Iterable[str]) -> RestoredSelection:
        """Return the contingencies `names`, adding those that were typed to the catalog."""
        contingencies = []
        errors = []
        for name in names:
            try:
                contingencies.append(self._parse_item(name))
            except InputError as error:
                errors.append(str(error))
        selected_names = [contingency.name for contingency in contingencies]
        return RestoredSelection(self.with_contingencies(contingencies), selected_names, errors)

    def format_summary(self) -> str:
        if self.source_list is not None:
            return self.source_list.format_summary()
        return "The single outages of the case. Select those to simulate, or open your own list."

    def with_rows_first(self, names: Sequence[str]) -> ContingencyCatalog:
        return self.with_results(pd.DataFrame(index=pd.Index(list(names), dtype="str")))

    def with_contingencies(self, contingencies: Iterable[Contingency]) -> ContingencyCatalog:
        """Return the catalog with those of `contingencies` that it lacks inserted first."""
        additions = [
            contingency for contingency in contingencies if contingency.name not in self.contingencies
        ]
        if not additions:
            return self
        added = build_catalog(self.network, additions)
        return replace(
            self,
            contingencies=added.contingencies | self.contingencies,
            table=pd.concat([added.table, self.table]),
            search_keys=pd.concat([added.search_keys, self.search_keys]),
        )

    def with_results(self, results: pd.DataFrame | None) -> ContingencyCatalog:
        """Return the catalog with the columns of `results`, whose rows come first and in their order."""
        if results is None:
            return self
        ranked_names = results.index[results.index.isin(self.table.index)]
        order = ranked_names.append(self.table.index.difference(ranked_names, sort=False))
        return replace(
            self, table=self.table.join(results).loc[order], search_keys=self.search_keys.loc[order]
        )

    def list_voltage_levels(self) -> list[float]:
        return sorted(set().union(*self.search_keys["levels"]), reverse=True)

    def list_areas(self) -> list[str]:
        return sort_areas(set().union(*self.search_keys["areas"]))

    def match_rows(self, search_text: str, level: float | None, area: str | None) -> BoolArray:
        """Return the mask of the rows that contain each word of `search_text`.

        A row must also have a bus at `level` kV and one in `area`, unless that is None.
        """
        terms = search_text.casefold().split()
        return np.array(
            [
                all(term in text for term in terms)
                and (level is None or level in levels)
                and (area is None or area in areas)
                for text, levels, areas in self.search_keys.to_numpy().tolist()
            ],
            bool,
        )


class RestoredSelection(NamedTuple):
    """A catalog, the names selected in it, and the reason for each name that no longer matches."""

    catalog: ContingencyCatalog
    names: list[str]
    errors: list[str]


def load_catalog(scope: SimulationScope, contingency_path: str) -> ContingencyCatalog:
    """Return the contingencies of the file `contingency_path`.

    For an empty path, return the single outages at the recorded buses, or all if none were chosen.
    """
    network = scope.network
    if not contingency_path:
        return build_catalog(
            network, list_single_outages(network, network.names.parse_buses(scope.request.record))
        )
    subsystems_path = Path(scope.settings.subsystems_path) if scope.settings.subsystems_path else None
    source_list = read_contingency_list(Path(contingency_path), network.equipment, subsystems_path)
    return replace(build_catalog(network, source_list.values()), source_list=source_list)


def build_element_catalog(network: Network) -> ContingencyCatalog:
    """Return an outage of each in-service element."""
    elements = np.flatnonzero(network.state.in_service).tolist()
    return build_catalog(network, [network.names.build_contingency([element]) for element in elements])


def build_catalog(network: Network, contingencies: Iterable[Contingency]) -> ContingencyCatalog:
    """Return `contingencies` with their table: name, equipment, bus names, highest kV and areas."""
    case = network.case
    contingencies_by_name = {contingency.name: contingency for contingency in contingencies}
    terminals = np.column_stack(case.terminal_buses).tolist()
    area_names = [
        " ".join(filter(None, pair)) for pair in zip(case.buses.areas, case.buses.area_labels, strict=True)
    ]
    base_kv = case.buses.base_kv.tolist()
    rows = []
    search_keys = []
    for name, contingency in contingencies_by_name.items():
        buses = [
            bus
            for element in (*contingency.elements, *contingency.closed_elements)
            for bus in terminals[element]
        ]
        buses += contingency.buses
        buses += [
            int(case.units.bus[change.index]) if change.quantity == "unit_output" else change.index
            for change in contingency.changes
        ]
        buses = [bus for bus in dict.fromkeys(buses) if not case.buses.is_star_point[bus]]
        levels = {base_kv[bus] for bus in buses} - {0}
        areas = {area_names[bus] for bus in buses} - {""}
        actions = _format_actions(network, contingency)
        bus_labels = " – ".join(filter(None, (case.buses.labels[bus] for bus in buses)))
        rows.append(
            (
                name,
                "" if actions in name else actions,
                bus_labels,
                max(levels, default=np.nan),
                ", ".join(sort_areas(areas)),
            )
        )
        search_keys.append((f"{name} {actions} {bus_labels}".casefold(), levels, areas))
    index = pd.Index(list(contingencies_by_name), dtype="str")
    table = pd.DataFrame(rows, index, [NAME_COLUMN, "Actions", "Bus names", "kV", "Area"])
    empty_columns = [column for column in ("Actions", "Bus names") if not table[column].any()]
    return ContingencyCatalog(
        network,
        contingencies_by_name,
        table.drop(columns=empty_columns),
        pd.DataFrame(search_keys, index, ["text", "levels", "areas"]),
    )


def sort_areas(areas: Iterable[str]) -> list[str]:
    """Return `areas` by their leading number, then those without one by name."""

    def make_sort_key(area: str) -> tuple[float, str]:
        number = area.partition(" ")[0]
        return (int(number) if number.isdecimal() else np.inf), area

    return sorted(areas, key=make_sort_key)


def _format_actions(network: Network, contingency: Contingency) -> str:
    """Return what `contingency` does, such as "line 3-4 + load at bus 8 × 1.5"."""
    names, case = network.names, network.case
    parts = [names.build_contingency(contingency.elements).name] if contingency.elements else []
    parts += [f"bus {case.buses.names[bus]}" for bus in contingency.buses]
    parts += [f"close {names.elements[element]}" for element in contingency.closed_elements]
    for change in contingency.changes:
        if change.quantity == "unit_output":
            subject = names.elements[case.unit_slice.start + change.index]
        else:
            subject = f"{change.quantity.replace('_', ' ')} at bus {case.buses.names[change.index]}"
        unit = "Mvar" if change.quantity == "reactive_load" else "MW"
        if not change.scale:
            parts.append(f"{subject} to {change.offset:g} {unit}")
        elif change.offset:
            parts.append(f"{subject} {change.offset:+g} {unit}")
        else:
            parts.append(f"{subject} × {change.scale:.3g}")
    return " + ".join(parts)
