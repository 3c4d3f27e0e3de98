"""PSS/E monitored element files (.mon): monitored branches, monitored buses and interfaces."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_text import (
    Statement,
    UnmatchedEntry,
    parse_finite_number,
    parse_statements,
    read_lines,
)
from sevgui.grid.lists.psse_subsystems import (
    BusSelector,
    find_subsystem_path,
    list_branch_groups,
    read_subsystem_file,
)
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.monitoring import MonitoredSubsystem


@dataclass(frozen=True)
class MonitoredFile:
    """The contents of a .mon file, matched to a case."""

    subsystem: MonitoredSubsystem
    interfaces: tuple[Interface, ...]
    unmatched: tuple[UnmatchedEntry, ...]
    notes: tuple[str, ...]
    """A summary, then a sentence on each kind of limit that the file states and sevgui does not apply."""


def read_monitored_file(
    path: Path, lookup: EquipmentLookup, subsystems_path: Path | None = None
) -> MonitoredFile:
    """Return what the .mon file at `path` monitors.

    A file with no voltage statement monitors the terminals of its branches, and one with no branch statement
    the branches at its buses. A file with only interfaces monitors the whole network.
    """
    statements = parse_statements(read_lines(path))
    if not any(statement.keywords[0] == "MONITOR" for statement in statements):
        raise InputError(f"{path.name} has no MONITOR statement. Choose a PSS/E .mon file.")
    subsystems = read_subsystem_file(find_subsystem_path(path, subsystems_path), lookup)
    reader = _MonitoredFileReader(path.name, lookup, BusSelector(lookup, subsystems))
    reader.read_statements(statements)
    buses, branches = reader.buses, reader.branches
    from_bus, to_bus = lookup.case.branches.from_bus, lookup.case.branches.to_bus
    if not buses.any() and not branches.any():
        if reader.unmatched and not reader.interfaces:
            raise InputError(f"Nothing in {path.name} matches {lookup.case.name}. {reader.unmatched[0]}")
        buses[:] = True
    if not branches.any():
        branches = buses[from_bus] | buses[to_bus]
    elif not buses.any():
        buses[from_bus[branches]] = True
        buses[to_bus[branches]] = True
    buses &= ~lookup.case.buses.is_star_point
    counts = [
        format_count(branches.sum(), "branch"),
        format_count(buses.sum(), "bus"),
        format_count(len(reader.interfaces), "interface"),
    ]
    notes = [f"{path.name} monitors {format_list(counts)}."]
    if reader.min_voltages:
        limits = format_list(f"{voltage:g}" for voltage in sorted(reader.min_voltages))
        notes.append(
            f"Its lower voltage limits ({limits} pu) are not applied: one limit holds for all buses."
        )
    if reader.ignored_limits:
        notes.append(f"Its {format_list(sorted(reader.ignored_limits))} are not applied.")
    return MonitoredFile(
        MonitoredSubsystem(tuple(np.flatnonzero(branches).tolist()), tuple(np.flatnonzero(buses).tolist())),
        tuple(reader.interfaces.values()),
        (*reader.unmatched, *subsystems.unmatched),
        tuple(notes),
    )


class _MonitoredFileReader:
    """Accumulates the statements of one .mon file."""

    def __init__(self, file_name: str, lookup: EquipmentLookup, selector: BusSelector) -> None:
        self._file_name = file_name
        self._lookup = lookup
        self._selector = selector
        self.buses: BoolArray = np.zeros(lookup.case.bus_count, bool)
        self.branches: BoolArray = np.zeros(lookup.case.branch_slice.stop, bool)
        self.interfaces: dict[str, Interface] = {}
        self.min_voltages: set[float] = set()
        self.ignored_limits: set[str] = set()
        self.unmatched: list[UnmatchedEntry] = []

    def read_statements(self, statements: list[Statement]) -> None:
        index = 0
        while index < len(statements):
            statement = statements[index]
            body: list[Statement] = []
            try:
                match statement.keywords:
                    case ["MONITOR", "BRANCHES" | "LINES"] | ["BRANCHES" | "LINES"]:
                        body = _take_block(statements[index + 1 :])
                        for _, branches in self._match_branch_lines(body, ""):
                            self.branches[branches] = True
                    case ["MONITOR", "INTERFACE", _, *_]:
                        body = _take_block(statements[index + 1 :])
                        self._add_interface(statement, body)
                    case _:
                        self._add_statement(statement)
            except InputError as error:
                self.unmatched.append(UnmatchedEntry(self._file_name, statement.line_number, "", str(error)))
            index += 1 + len(body)

    def _add_statement(self, statement: Statement) -> None:
        """Apply a statement that opens no block."""
        tokens = statement.tokens
        match statement.keywords:
            case ["END" | "BUSNUMBERS" | "BUSNAMES"]:
                pass
            case ["MONITOR", "ALL", "BRANCHES" | "LINES"]:
                self.branches[:] = True
            case ["MONITOR", "BRANCH" | "LINE", "FROM", "BUS", *_]:
                self.branches[self._lookup.parse_branch_line(tokens[2:])[1]] = True
            case ["MONITOR", "BRANCHES" | "LINES" | "TIES" as noun, "IN" | "FROM", *_]:
                buses, remaining = self._selector.parse_scope(tokens[3:])
                groups = list_branch_groups(self._lookup, buses, noun == "TIES", by_lowest_winding=True)
                if noun == "TIES" and remaining and remaining[0].upper() == "TO":
                    other_buses, remaining = self._selector.parse_scope(remaining[1:])
                    other_groups = list_branch_groups(self._lookup, other_buses, is_tie=True)
                    groups = [group for group in groups if group in other_groups]
                if [token.upper() for token in remaining] not in ([], ["3WLOWVOLTAGE"]):
                    raise InputError(statement.unsupported_reason)
                if not groups:
                    raise InputError("The case has no such branch.")
                self.branches[[branch for group in groups for branch in group]] = True
            case ["MONITOR", "VOLTAGE", "RANGE" | "LIMIT" | "DEVIATION" as kind, *_]:
                buses, remaining = self._selector.parse_scope(tokens[3:])
                limits = [parse_finite_number(token) for token in remaining]
                self.buses |= buses
                if kind == "DEVIATION":
                    self.ignored_limits.add("voltage deviation limits")
                elif limits:
                    self.min_voltages.add(limits[0])
                    self.ignored_limits.add("upper voltage limits")
            case _:
                raise InputError(statement.unsupported_reason)

    def _add_interface(self, header: Statement, body: list[Statement]) -> None:
        """Add the interface, unless a branch of it is unmatched: a partial sum would be a wrong flow."""
        name = header.tokens[2]
        members = self._match_branch_lines(body, name)
        if not body or len(members) < len(body):
            raise InputError(f'The interface "{name}" is omitted, because a branch of it is missing.')
        if name in self.interfaces:
            raise InputError(f'An earlier interface is also named "{name}".')
        if "RATING" in header.keywords:
            self.ignored_limits.add("interface ratings")
        from_bus, to_bus = self._lookup.case.terminal_buses
        metered = [
            (branch, bool(from_bus[branch] != bus))
            for bus, branches in members
            for branch in branches
            if bus in (from_bus[branch], to_bus[branch])
        ]
        self.interfaces[name] = Interface(
            name, tuple(branch for branch, _ in metered), tuple(is_reversed for _, is_reversed in metered)
        )

    def _match_branch_lines(self, body: list[Statement], label: str) -> list[tuple[int, list[int]]]:
        """Return (first bus, branches) for each line of `body` that matches, and report the others."""
        members = []
        for statement in body:
            try:
                members.append(self._lookup.parse_branch_line(statement.tokens))
            except InputError as error:
                self.unmatched.append(
                    UnmatchedEntry(self._file_name, statement.line_number, label, str(error))
                )
        return members


def _take_block(statements: list[Statement]) -> list[Statement]:
    """Return the leading `statements` up to the next END or MONITOR."""
    return list(takewhile(lambda statement: statement.keywords[0] not in ("END", "MONITOR"), statements))
