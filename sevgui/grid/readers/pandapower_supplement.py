"""What powerio's reading of a pandapower network lacks: switches, bus indices and unit names."""

import json
from typing import Any

from sevgui.grid.readers.case_parts import format_equipment_note
from sevgui.grid.readers.powerio_records import PowerioNetwork, Record

_BUS_ID_OFFSET = 1  # powerio's bus ID is pandapower's index plus this
_SWITCHED_TABLES = {"l": "line", "t": "trafo", "t3": "trafo3w"}


def open_switched_branches(text: str) -> str:
    """Return the pandapower JSON `text` with each branch that has an open switch out of service."""
    document = json.loads(text)
    tables = _get_tables(document)
    open_switches = [switch for switch in _read_rows(tables, "switch").values() if not switch.get("closed")]
    for element_type, table in _SWITCHED_TABLES.items():
        if opened := {switch.get("element") for switch in open_switches if switch.get("et") == element_type}:
            frame = _read_frame(tables, table)
            for index, row in zip(frame["index"], frame["data"], strict=True):
                if index in opened:
                    row[frame["columns"].index("in_service")] = False
            tables[table]["_object"] = json.dumps(frame)
    return json.dumps(document)


def complete_pandapower(network: PowerioNetwork, text: str) -> None:
    """Complete `network`, which was parsed from the pandapower JSON `text`."""
    tables = _get_tables(json.loads(text))
    bus_rows = _read_rows(tables, "bus")
    for bus in network.get_records("buses"):
        index = bus["id"] - _BUS_ID_OFFSET
        network.bus_numbers[bus["id"]] = str(index)
        name = bus_rows.get(index, {}).get("name")
        bus["name"] = "" if name is None else str(name)
    opened_branches = []
    for switch in _read_rows(tables, "switch").values():
        if switch["et"] == "b":
            network.get_records("switches").append(
                {
                    "from": switch["bus"] + _BUS_ID_OFFSET,
                    "to": switch["element"] + _BUS_ID_OFFSET,
                    "closed": bool(switch["closed"]),
                    "extras": {},
                }
            )
        elif not switch["closed"]:
            opened_branches.append(f"{_SWITCHED_TABLES.get(switch['et'])} {switch['element']}")
    if names := list(dict.fromkeys(opened_branches)):
        network.notes.append(format_equipment_note(names, "branch", "behind an open switch, so out"))
    for table in ("gen", "sgen"):
        for row in _read_rows(tables, table).values():
            _label_unit(network, row, is_regulating=table == "gen")


def _label_unit(network: PowerioNetwork, row: Record, is_regulating: bool) -> None:
    """Give the name in `row` to the first unit of its kind at its bus that has none yet."""
    for unit in network.get_records("generators"):
        is_same_kind = unit["voltage_regulation_on"] == is_regulating
        if unit["bus"] == row["bus"] + _BUS_ID_OFFSET and is_same_kind and "label" not in unit:
            unit["label"] = row["name"] if isinstance(row.get("name"), str) else ""
            return


def _get_tables(document: Any) -> Record:
    tables = document.get("_object") if isinstance(document, dict) else None
    if not isinstance(tables, dict) or "bus" not in tables:
        raise ValueError("it is not the output of pandapower.to_json")
    return tables


def _read_frame(tables: Record, name: str) -> Record:
    """Return the table `name` in pandas' "split" form; empty if there is none."""
    table = tables.get(name)
    text = table.get("_object") if isinstance(table, dict) else None
    frame: Record = json.loads(text) if isinstance(text, str) else {}
    return {"columns": [], "index": [], "data": []} | frame


def _read_rows(tables: Record, name: str) -> dict[int, Record]:
    frame = _read_frame(tables, name)
    return {
        index: dict(zip(frame["columns"], row, strict=True))
        for index, row in zip(frame["index"], frame["data"], strict=True)
    }
