"""Parsing of PSS/E, PowerWorld, pandapower and UCTE files by powerio."""

import json
import re
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import Any

import powerio

from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.readers.file_text import read_file_text
from sevgui.grid.readers.pandapower_supplement import complete_pandapower, open_switched_branches
from sevgui.grid.readers.powerio_records import PowerioNetwork, Record
from sevgui.grid.readers.powerworld_supplement import complete_powerworld
from sevgui.grid.readers.psse_supplement import complete_psse, remove_section_labels, validate_raw_text

POWERIO_FORMATS = {
    ".raw": ("psse", "PSS/E RAW"),
    ".rawx": ("psse-rawx", "PSS/E RAWX"),
    ".aux": ("powerworld", "PowerWorld"),
    ".json": ("pandapower-json", "pandapower"),
    ".uct": ("ucte", "UCTE"),
}
"""powerio's name and the displayed name of the format of each suffix."""

_OMISSION_PATTERN = re.compile(
    r"PSS/E (?P<psse>[A-Z0-9 /-]+) section \((?P<psse_count>\d+)"
    r"|RAWX (?:table )?`(?P<rawx>\w+)` (?:table )?contains (?P<rawx_count>\d+)"
    r"|DATA (?P<aux>\S+) has (?P<aux_count>\d+)"
    r"|`(?P<json>\w+)` table ignored \((?P<json_count>\d+)"
)
# Sections that carry no power, or that a supplement applies.
_HARMLESS_SECTION_PATTERN = re.compile(
    r"zone|owner|inter-area transfer|iatrans\w*|multi-section line|msline|substation.*"
    r"|res_\w+|switch|\w+_cost|\w+_geodata|measurement|controller|group|\w*characteristic\w*",
    re.IGNORECASE,
)
# An .aux file has hundreds of kinds of object, so those that carry power are listed instead.
_POWERWORLD_EQUIPMENT_PATTERN = re.compile(
    r"DCTransmissionLine|VSCDCLine|MTDC\w+|LineShunt|3WXFormer|Transformer|DFACTS|XFCorrection", re.IGNORECASE
)


def parse_network(path: Path) -> PowerioNetwork:
    """Return the network in `path`, completed with what powerio omits; raise InputError if it is invalid."""
    suffix = path.suffix.lower()
    text = read_file_text(path)
    supplements: dict[str, Callable[[PowerioNetwork, str], None]] = {
        ".raw": complete_psse,
        ".rawx": complete_psse,
        ".aux": complete_powerworld,
        ".json": complete_pandapower,
        ".uct": _complete_ucte,
    }
    try:
        if suffix == ".raw":
            module = _parse_raw(path.name, text)
        else:
            module = _parse_text(path.name, open_switched_branches(text) if suffix == ".json" else text)
        if not isinstance(module.value, powerio.BalancedNetwork):
            raise ValueError("it holds no balanced three-phase network")
        network = PowerioNetwork(json.loads(powerio.serialize(module).text or "")["value"]["data"])
        # A three-winding transformer with one winding out is wrapped in a tagged record.
        network.tables["transformers_3w"] = [
            record.get("value", record) for record in network.get_records("transformers_3w")
        ]
        network.area_names = {area["number"]: area.get("name") or "" for area in network.get_records("areas")}
        network.notes += _list_omissions(module.diagnostics)
        supplements[suffix](network, text)
    except InputError:
        raise
    except (powerio.PowerIOError, ValueError) as error:
        reason = re.sub(r"^[A-Z_.]+: (?:.* read error: )?", "", str(error)).strip().rstrip(".")[:300]
        raise InputError(
            f"{path.name} can't be read as a {POWERIO_FORMATS[suffix][1]} case: {reason}. "
            "Check that it is complete, or export it again."
        ) from error
    return network


def _parse_text(file_name: str, text: str) -> powerio.PioModule[Any]:
    format_name, _ = POWERIO_FORMATS[Path(file_name).suffix.lower()]
    return powerio.parse(StringIO(text), format=format_name)


def _parse_raw(file_name: str, text: str) -> powerio.PioModule[Any]:
    """Parse a RAW file by the comments that name its sections or, if powerio refuses those, by position."""
    validate_raw_text(file_name, text)
    # powerio would read a comment line at the end of the file as a record.
    text = re.sub(r"(?:\n/.*)+\s*\Z", "\n", text)
    try:
        return _parse_text(file_name, text)
    except powerio.PowerIOParseError as error:
        if "cannot determine the section" not in str(error):
            raise
    return _parse_text(file_name, remove_section_labels(text))


def _list_omissions(diagnostics: list[powerio.Diagnostic]) -> list[str]:
    """Return a note for each diagnostic on equipment that powerio skips and that may carry power."""
    notes = []
    for diagnostic in diagnostics:
        if match := _OMISSION_PATTERN.search(diagnostic.message):
            section, count = filter(None, match.groups())
            if match["aux"]:
                is_equipment = bool(_POWERWORLD_EQUIPMENT_PATTERN.fullmatch(section))
            else:
                is_equipment = not _HARMLESS_SECTION_PATTERN.fullmatch(section)
            if is_equipment:
                notes.append(
                    f"The file's {section} data ({format_count(int(count), 'record')}) is left out, "
                    "with any power that this equipment carries."
                )
        elif diagnostic.code.endswith(("SECTION_UNSUPPORTED", "TABLE_UNSUPPORTED", "RECORD_IGNORED")):
            notes.append(f"Left out: {re.split(r'(?<=not modeled)[:;]', diagnostic.message)[0].rstrip('.')}.")
    return list(dict.fromkeys(notes))


def _complete_ucte(network: PowerioNetwork, text: str) -> None:
    """Identify buses by their node codes, and branches by their order codes."""
    for bus in network.get_records("buses"):
        network.bus_numbers[bus["id"]] = " ".join(re.sub("[+,;]", "_", bus["name"]).split())
        bus["name"] = bus["extras"].get("ucte_geographical_name", "")
    records: list[Record] = [*network.get_records("branches"), *network.get_records("switches")]
    for record in records:
        record["file_id"] = record["extras"].get("ucte_order_code", "1")
