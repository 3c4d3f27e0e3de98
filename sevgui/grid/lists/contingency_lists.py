"""Reading of a contingency list in any supported format, and parsing of typed contingencies."""

import re
from functools import partial
from pathlib import Path

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_builder import ContingencyList, EventBuilder, ListBuilder
from sevgui.grid.lists.list_text import parse_statements, read_lines
from sevgui.grid.lists.matpower_contingencies import add_matpower_contingencies
from sevgui.grid.lists.powerworld_contingencies import add_powerworld_contingencies
from sevgui.grid.lists.psse_contingencies import add_psse_contingencies
from sevgui.grid.lists.psse_subsystems import find_subsystem_path, read_subsystem_file

LIST_SUFFIXES = (".con", ".aux", ".m", ".txt")
_PSSE_STATEMENT_PATTERN = re.compile(r"\s*(CONTINGENCY\s+[^=:]*$|(SINGLE|DOUBLE)\s+\w+\s+(IN|FROM)\s)", re.I)
_LABEL_PATTERN = re.compile(r"(.*?)\s*(?:=|:\s)(.*)")


def read_contingency_list(
    path: Path, lookup: EquipmentLookup, subsystems_path: Path | None = None
) -> ContingencyList:
    """Return the contingencies of the PSS/E, PowerWorld, MATPOWER or plain text list at `path`.

    `subsystems_path` defaults to the .sub file with the list's name. Raise InputError if the file has no
    entry at all.
    """
    suffix = path.suffix.lower()
    if suffix in (".sub", ".mon"):
        raise InputError(f"{path.name} is not a contingency list. Choose a .con, .aux, .m or text file.")
    lines = read_lines(path)
    builder = ListBuilder(lookup, path.name)
    if suffix == ".aux":
        add_powerworld_contingencies(lines, builder)
    elif suffix == ".m":
        add_matpower_contingencies(path, builder)
    elif suffix == ".con" or any(map(_PSSE_STATEMENT_PATTERN.match, lines)):
        statements = parse_statements(lines)
        if subsystems_path or any(statement.keywords[0] in ("SINGLE", "DOUBLE") for statement in statements):
            subsystems_path = find_subsystem_path(path, subsystems_path)
        subsystems = read_subsystem_file(subsystems_path, lookup)
        builder.unmatched += subsystems.unmatched
        add_psse_contingencies(statements, builder, subsystems)
    else:
        _add_text_contingencies(lines, builder)
    contingencies = builder.build_list()
    if not contingencies and not contingencies.unmatched:
        raise InputError(f"{path.name} has no contingency. Choose another file.")
    return contingencies


def split_typed_list(text: str) -> list[str]:
    """Return the items of `text`, which commas, semicolons or line ends separate."""
    return [item.strip() for item in re.split(r"[,;\n]", text) if item.strip()]


def parse_typed_contingency(text: str, lookup: EquipmentLookup) -> Contingency:
    """Return the one contingency in `text`, such as "3-4", "3-4 + G32" or "bus 8"."""
    event = EventBuilder(lookup)
    _add_typed_actions(text, event)
    return event.build_contingency("")


def _add_text_contingencies(lines: list[str], builder: ListBuilder) -> None:
    """Add each line of the form "3-4 + G32" or "LABEL = 3-4 + G32"; "#" at its start makes a comment."""
    for line_number, line in enumerate(lines, 1):
        text = re.sub(r"^\s*(#|%|//).*|\s#\s.*", "", line)
        labelled = _LABEL_PATTERN.fullmatch(text)
        label, text = labelled.groups() if labelled else ("", text)
        label = label.strip(" \t\"'")
        items = [item.strip("\"'") for item in split_typed_list(text)]
        if label and len(items) != 1:
            builder.report_unmatched(
                line_number, label, 'A label needs one contingency. Join elements with "+".'
            )
            continue
        for item in items:
            builder.add_event(label, line_number, [(line_number, partial(_add_typed_actions, item))])


def _add_typed_actions(text: str, event: EventBuilder) -> None:
    for part in text.split("+"):
        if bus_match := re.fullmatch(r"\s*bus\s+([^-]+)", part, re.IGNORECASE):
            event.trip_bus(event.lookup.find_bus(bus_match[1]))
        else:
            event.switch_elements(event.lookup.names.parse_contingency(part).elements)
