"""MATPOWER change tables (contab_*.m), whose rows refer to the rows of a MATPOWER case's tables."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from sevgui.errors import InputError
from sevgui.grid.contingency import ChangedQuantity
from sevgui.grid.lists.list_builder import EventBuilder, ListAction, ListBuilder
from sevgui.grid.readers.matlab_script import MatlabScript
from sevgui.grid.readers.matpower_constants import MATPOWER_CONSTANTS

_COLUMN_COUNT = 7  # label, probability, table, row, column, change type, value
_TABLE_NAMES = {1: "bus", 2: "gen", 3: "branch", 7: "load", 8: "area load"}
_LOAD_QUANTITIES: dict[float, ChangedQuantity] = {1: "load", 2: "load", 4: "active_load", 5: "active_load"}
_REPLACE, _SCALE, _ADD = 1, 2, 3


def add_matpower_contingencies(path: Path, builder: ListBuilder) -> None:
    """Add a contingency for each label of the change table at `path` to `builder`."""
    script = MatlabScript(path)
    if any(name.endswith(".bus") for name in script.names):
        raise InputError(f"{path.name} is a network case, not a change table. Choose a contab file.")
    table = script.get_matrix(script.output_name or "chgtab")
    if script.code_error:
        raise script.code_error
    if table is None or table.values.shape[1] != _COLUMN_COUNT:
        raise InputError(
            f"{path.name} defines no change table: a matrix chgtab with {_COLUMN_COUNT} columns."
        )
    case_name = builder.lookup.case.name
    if Path(case_name).suffix.lower() not in (".m", ".mat"):
        raise InputError(
            f"A MATPOWER change table names rows of a MATPOWER case, and {case_name} is not one. "
            "Open the case that the table was written for."
        )
    actions_by_label: dict[str, list[ListAction]] = defaultdict(list)
    for line_number, cells in zip(table.line_numbers, table.values.tolist(), strict=True):
        actions_by_label[f"{cells[0]:.15g}"].append((line_number, partial(_add_change, cells)))
    for label, actions in actions_by_label.items():
        builder.add_event(label, actions[0][0], actions)


def _add_change(cells: list[float], event: EventBuilder) -> None:
    """Add the change in the table row `cells` to `event`."""
    if not np.isfinite(cells[2:]).all():
        raise InputError("The row has a value that is not a finite number.")
    table, row, column, change_type, value = cells[2:]
    case = event.lookup.case
    scale, offset = {_REPLACE: (0.0, value), _SCALE: (value, 0.0)}.get(int(change_type), (1.0, value))
    is_replacement = change_type == _REPLACE
    match _TABLE_NAMES.get(int(table)) if change_type in (_REPLACE, _SCALE, _ADD) else None:
        case "branch" if column == MATPOWER_CONSTANTS["BR_STATUS"] and is_replacement:
            event.switch_elements([_get_row_index(row, case.branch_slice.stop, "branch")], value != 0)
        case "gen" if column == MATPOWER_CONSTANTS["GEN_STATUS"] and is_replacement:
            unit = _get_row_index(row, len(case.units.bus), "gen")
            event.switch_elements([case.unit_slice.start + unit], value > 0)
        case "gen" if column == MATPOWER_CONSTANTS["PG"]:
            event.change_power("unit_output", _get_row_index(row, len(case.units.bus), "gen"), scale, offset)
        case "bus" if (column, value) == (
            MATPOWER_CONSTANTS["BUS_TYPE"],
            MATPOWER_CONSTANTS["NONE"],
        ) and is_replacement:
            event.trip_bus(_get_row_index(row, case.bus_count, "bus"))
        case "bus" if column in (MATPOWER_CONSTANTS["PD"], MATPOWER_CONSTANTS["QD"]):
            quantity: ChangedQuantity = (
                "active_load" if column == MATPOWER_CONSTANTS["PD"] else "reactive_load"
            )
            event.change_power(quantity, _get_row_index(row, case.bus_count, "bus"), scale, offset)
        case "load" if column in _LOAD_QUANTITIES and row:
            event.change_power(
                _LOAD_QUANTITIES[column], _get_row_index(row, case.bus_count, "bus"), scale, offset
            )
        case "load" | "area load" as table_name if column in _LOAD_QUANTITIES:
            load = case.buses.load.real
            if table_name == "area load":
                load = load * (np.array(case.buses.areas) == f"{row:g}")
            if load.sum() <= 0:
                raise InputError(f"The case has no load in area {row:g}.")
            for bus in np.flatnonzero(load):
                bus_offset = float(offset * load[bus] / load.sum())
                event.change_power(_LOAD_QUANTITIES[column], int(bus), scale, bus_offset)
        case _:
            raise InputError(
                f"sevgui doesn't apply change type {change_type:g} to column {column:g} of table {table:g}."
            )


def _get_row_index(row: float, row_count: int, table_name: str) -> int:
    if not 1 <= row <= row_count or row != int(row):
        raise InputError(f"mpc.{table_name} has no row {row:g}; it has {row_count:,} rows.")
    return int(row) - 1
