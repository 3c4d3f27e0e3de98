"""What powerio's reading of a PSS/E case lacks: IDs, zone names, wind machines' limits and split buses."""

import json
import re
from collections import defaultdict
from itertools import count
from math import acos, tan

from scipy.cluster.hierarchy import DisjointSet

from sevgui.errors import InputError
from sevgui.grid.readers.case_parts import format_equipment_note
from sevgui.grid.readers.powerio_records import PowerioNetwork, Record

_SUPPORTED_VERSIONS = range(32, 36)
_MIN_SECTION_COUNT = 6
_TERMINATOR_PATTERN = re.compile(r"^[ \t]*0[ \t,]*(?:/.*)?$", re.MULTILINE)
_ZONE_RECORD_PATTERN = re.compile(r"""\s*(\d+)[\s,]+['"](.*)['"]\s*(?:/.*)?""")
_POWER_FACTOR_LIMITS, _FIXED_POWER_FACTOR = "2", "3"  # values of WMOD


def validate_raw_text(file_name: str, text: str) -> None:
    """Raise InputError if `text` is a RAW file of an unsupported version, a change case or cut short."""
    header = next((line for line in text.split("\n", 50) if line.strip() and "@!" not in line), "")
    values = header.partition("/")[0].replace(",", " ").split()
    if len(values) < 2 or values[0] not in ("0", "1"):
        return
    version = values[2].partition(".")[0] if len(values) > 2 else ""
    if not version.isdecimal() or int(version) not in _SUPPORTED_VERSIONS:
        raise InputError(
            f"{file_name} is PSS/E RAW version {version if version.isdecimal() else '30 or older'}; "
            "sevgui reads versions 32 to 35. In PSS/E, choose File > Save > Power Flow Raw Data, "
            "and version 33, 34 or 35."
        )
    if values[0] == "1":
        raise InputError(
            f"{file_name} holds changes to another case (IC = 1), not a whole one. "
            "Apply them in PSS/E, and save the result as a RAW file."
        )
    if _is_cut_short(text):
        raise InputError(
            f'{file_name} is cut short: its data ends with no "Q" record. Copy or export it again.'
        )


def _is_cut_short(text: str) -> bool:
    """Return whether `text` has no "Q" record and ends inside a section, or before the transformers' end."""
    if re.search(r"^[ \t]*Q[ \t]*(?:/.*)?\x1a?$", text, re.MULTILINE):
        return False
    *sections, remainder = _TERMINATOR_PATTERN.split(text)
    return len(sections) < _MIN_SECTION_COUNT or bool(re.sub(r"(?:@!|/).*|[\s\x1a]", "", remainder))


def remove_section_labels(text: str) -> str:
    """Return `text` without the comments after the "0" that ends each section, which PSS/E ignores."""
    return _TERMINATOR_PATTERN.sub("0", text)


def complete_psse(network: PowerioNetwork, text: str) -> None:
    """Complete `network`, which was parsed from the RAW or RAWX `text`."""
    network.zone_names = _read_rawx_zones(text) if text.lstrip().startswith("{") else _read_raw_zones(text)
    for table in ("loads", "shunts", "branches", "transformers_3w"):
        for record in network.get_records(table):
            record["file_id"] = record["extras"].get("id", "1")
    for switch in network.get_records("switches"):
        switch["file_id"] = switch["extras"].get("psse_ckt", "1")
    connectivity = network.tables.get("detailed_connectivity") or {}
    _complete_machines(network, connectivity)
    _split_buses(network, connectivity)


def _read_raw_zones(text: str) -> dict[int, str]:
    """Return the zone names: the first section whose records are all a number and a name.

    The only other such section, the owners', comes later.
    """
    for section in _TERMINATOR_PATTERN.split(text)[1:]:
        lines = [line for line in section.split("\n") if line.strip() and "@!" not in line]
        if lines and all(
            _ZONE_RECORD_PATTERN.fullmatch(line) and "," not in line.split("'")[-1] for line in lines
        ):
            is_owner_data = re.search(r"END OF OWNER", text.partition(section)[2][:40], re.IGNORECASE)
            matches = filter(None, map(_ZONE_RECORD_PATTERN.fullmatch, lines))
            return {} if is_owner_data else {int(match[1]): match[2].strip() for match in matches}
    return {}


def _read_rawx_zones(text: str) -> dict[int, str]:
    table = json.loads(text).get("network", {}).get("zone", {})
    rows = [dict(zip(table.get("fields", []), row, strict=False)) for row in table.get("data", [])]
    return {row.get("izone", 0): str(row.get("zoname") or "").strip() for row in rows}


def _complete_machines(network: PowerioNetwork, connectivity: Record) -> None:
    """Give each machine its ID, and the reactive limits that its wind control mode implies."""
    properties_by_uid = {
        entry["component"]["local_id"]: entry["properties"]
        for entry in connectivity.get("component_metadata", [])
        if entry["component"]["component_type"] == "generator"
    }
    ids_by_bus: dict[int, set[str]] = defaultdict(set)
    for machine in network.get_records("generators"):
        properties = properties_by_uid.get(machine["uid"], {})
        used_ids = ids_by_bus[machine["bus"]]
        # powerio omits an ID that is the lowest unused number at its bus.
        default_id = next(str(number) for number in count(1) if str(number) not in used_ids)
        machine["file_id"] = properties.get("psse_eqid", default_id).strip()
        used_ids.add(machine["file_id"])
        power_factor = float(properties.get("psse_wpf", 1))
        if (
            properties.get("psse_wmod") in (_POWER_FACTOR_LIMITS, _FIXED_POWER_FACTOR)
            and 0 < abs(power_factor) <= 1
        ):
            q = machine["pg"] * tan(acos(power_factor))
            is_fixed = properties["psse_wmod"] == _FIXED_POWER_FACTOR
            machine["qmin"], machine["qmax"] = (q, q) if is_fixed else (-abs(q), abs(q))


def _split_buses(network: PowerioNetwork, connectivity: Record) -> None:
    """Give a bus of its own to each group of a bus's nodes that open substation switches separate.

    powerio keeps all the nodes of a bus together. The group with the most terminals keeps the bus's number;
    another is named for its lowest node, as in "151.3".
    """
    nodes = {node["component"]["local_id"]: node for node in connectivity.get("connectivity_nodes", [])}
    groups = DisjointSet(nodes)
    for switch in connectivity.get("switches", []):
        ends = [switch[end].get("component", {}).get("local_id") for end in ("endpoint1", "endpoint2")]
        if not switch["open"] and all(end in nodes for end in ends):
            groups.merge(*ends)
    terminals_by_bus: dict[int, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for terminal in connectivity.get("terminals", []):
        node = nodes.get((terminal.get("node") or {}).get("local_id"))
        if node and node.get("calculated_bus"):
            terminals_by_bus[node["calculated_bus"]][groups[node["component"]["local_id"]]].append(terminal)

    buses = {bus["id"]: bus for bus in network.get_records("buses")}
    new_ids = count(max(buses, default=0) + 1)
    split_numbers = []
    for bus_id, terminals_by_group in terminals_by_bus.items():
        for group in sorted(terminals_by_group, key=lambda group: -len(terminals_by_group[group]))[1:]:
            new_id = next(new_ids)
            node_number = min(nodes[node]["node_number"] for node in groups.subset(group))
            network.bus_numbers[new_id] = f"{bus_id}.{node_number}"
            network.get_records("buses").append(buses[bus_id] | {"id": new_id, "vm": float("nan")})
            split_numbers.append(network.bus_numbers[new_id])
            for terminal in terminals_by_group[group]:
                _move_terminal(network, terminal["equipment"], bus_id, new_id)
    if split_numbers:
        network.notes.append(
            format_equipment_note(split_numbers, "bus", "split off by open substation switches")
        )


def _move_terminal(network: PowerioNetwork, equipment: Record, old_bus: int, new_bus: int) -> None:
    """Reconnect the device that `equipment` identifies from `old_bus` to `new_bus`."""
    tables = {
        "generator": ["generators"],
        "load": ["loads"],
        "shunt": ["shunts"],
        "static_var_compensator": ["static_var_compensators"],
        "hvdc": ["hvdc"],
        "switch": ["switches"],
    }
    for table in tables.get(equipment["component_type"], ["branches", "transformers_3w"]):
        for record in network.get_records(table):
            if record["uid"] == equipment["local_id"]:
                for terminal in record.get("windings", [record]):
                    terminal.update(
                        {key: new_bus for key in ("bus", "from", "to") if terminal.get(key) == old_bus}
                    )
