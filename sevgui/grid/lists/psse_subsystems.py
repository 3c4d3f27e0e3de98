"""PSS/E subsystem description files (.sub), and the scopes that .con and .mon statements name."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_text import (
    Statement,
    UnmatchedEntry,
    format_unsupported,
    join_tokens,
    parse_finite_number,
    parse_statements,
    read_lines,
)

_KV_TOLERANCE = 1e-3


@dataclass(frozen=True)
class SubsystemFile:
    """The subsystems of a .sub file; empty if no file was given."""

    file_name: str = ""
    buses_by_name: dict[str, BoolArray] = field(default_factory=dict)
    """The bus mask of each usable subsystem, by its name in upper case."""
    unmatched: tuple[UnmatchedEntry, ...] = ()

    def get_buses(self, name: str) -> BoolArray:
        """Return the bus mask of the subsystem `name`, or raise InputError."""
        if name.upper() in self.buses_by_name:
            return self.buses_by_name[name.upper()]
        if not self.file_name:
            raise InputError(f'The subsystem "{name}" needs the .sub file that defines it.')
        names_text = format_quoted_list(self.buses_by_name) or "none"
        raise InputError(f'{self.file_name} has no usable subsystem "{name}". It has {names_text}.')


class BusSelector:
    """Selects buses by the scopes of PSS/E's list files."""

    def __init__(self, lookup: EquipmentLookup, subsystems: SubsystemFile) -> None:
        self._lookup = lookup
        self._subsystems = subsystems

    def parse_scope(self, tokens: Sequence[str]) -> tuple[BoolArray, Sequence[str]]:
        """Return the buses that match all leading scopes of `tokens`, and the remaining tokens.

        A scope is ALL BUSES, SUBSYSTEM name, BUS n, AREA n, ZONE n, KV x or KVRANGE low high.
        """
        is_star_point = self._lookup.case.buses.is_star_point
        buses = ~is_star_point
        remaining = list(tokens)
        while len(remaining) > 1:
            keyword, value = remaining[0].upper(), remaining[1]
            token_count = 2
            if keyword in ("SUBSYSTEM", "SYSTEM"):
                buses = buses & self._subsystems.get_buses(value)
            elif keyword == "BUS":
                buses = buses & (np.arange(len(buses)) == self._lookup.find_bus(value))
            elif keyword in ("AREA", "ZONE", "OWNER", "KV"):
                number = parse_finite_number(value)
                buses = buses & self.select_range(keyword.lower(), number, number)
            elif keyword == "KVRANGE" and len(remaining) > 2:
                buses = buses & self.select_range("kv", *map(parse_finite_number, remaining[1:3]))
                token_count = 3
            elif (keyword, value.upper()) != ("ALL", "BUSES"):
                break
            del remaining[:token_count]
        if len(remaining) == len(tokens):
            raise InputError(format_unsupported(" ".join(tokens)))
        if not buses.any():
            raise InputError(f"The case has no bus in {' '.join(tokens[: len(tokens) - len(remaining)])}.")
        return buses, remaining

    def select_range(self, kind: str, low: float, high: float) -> BoolArray:
        """Return the buses whose `kind` ("area", "zone", "bus" or "kv") is from `low` to `high`."""
        if kind not in self._numbers_by_kind:
            raise InputError(f"sevgui doesn't select buses by {kind}. Use areas, zones, buses or kV.")
        numbers = self._numbers_by_kind[kind]
        return (numbers >= low - _KV_TOLERANCE) & (numbers <= high + _KV_TOLERANCE)

    @cached_property
    def _numbers_by_kind(self) -> dict[str, FloatArray]:
        buses = self._lookup.case.buses
        numbers = {
            kind: np.array([float(name) if name.isdecimal() else np.nan for name in names])
            for kind, names in (("area", buses.areas), ("zone", buses.zones), ("bus", buses.names))
        }
        return numbers | {"kv": buses.base_kv}


def parse_with_powerio(text: str, format_name: str) -> dict[str, Any]:
    """Return powerio's structured form of the list file `text`. It raises ValueError for a malformed one."""
    import powerio  # 42 MB, which only PSS/E lists need

    module = powerio.parse(io.StringIO(text), format=format_name)
    return dict(json.loads(powerio.serialize(module).text or "")["value"]["data"])


def find_subsystem_path(list_path: Path, subsystems_path: Path | None) -> Path | None:
    """Return `subsystems_path`, or else the .sub file with the name of `list_path`, if there is one."""
    siblings = (list_path.with_suffix(suffix) for suffix in (".sub", ".SUB"))
    return subsystems_path or next((path for path in siblings if path.is_file()), None)


def read_subsystem_file(path: Path | None, lookup: EquipmentLookup) -> SubsystemFile:
    """Return the subsystems that the file at `path` defines; None gives no subsystems.

    Within a group, selectors of one kind are united and different kinds intersected. Groups are united.
    """
    if path is None:
        return SubsystemFile()
    lines = read_lines(path)
    statements = parse_statements(lines)
    headers = [statement for statement in statements if statement.keywords[0] in ("SUBSYSTEM", "SYSTEM")]
    if not headers:
        raise InputError(f"{path.name} has no SUBSYSTEM statement. Choose a PSS/E .sub file.")
    selector = BusSelector(lookup, SubsystemFile())
    buses_by_name: dict[str, BoolArray] = {}
    unmatched = [
        UnmatchedEntry(path.name, statement.line_number, "", statement.unsupported_reason)
        for statement in statements[: statements.index(headers[0])]
    ]
    stop_lines = [*(header.line_number for header in headers[1:]), len(lines) + 1]
    for header, stop_line in zip(headers, stop_lines, strict=True):
        name = " ".join(header.tokens[1:2])
        body = [
            statement for statement in statements if header.line_number <= statement.line_number < stop_line
        ]
        try:
            buses, skipped = _select_subsystem_buses(body, selector, lookup)
        except InputError as error:
            unmatched.append(UnmatchedEntry(path.name, header.line_number, name, str(error)))
            continue
        buses_by_name[name.upper()] = buses | buses_by_name.get(name.upper(), False)
        unmatched += [UnmatchedEntry(path.name, line_number, name, reason) for line_number, reason in skipped]
    return SubsystemFile(path.name, buses_by_name, tuple(unmatched))


def _select_subsystem_buses(
    statements: list[Statement], selector: BusSelector, lookup: EquipmentLookup
) -> tuple[BoolArray, list[tuple[int, str]]]:
    """Return the buses of the subsystem in `statements`, and (line number, reason) for each unused line."""
    skipped: list[tuple[int, str]] = []
    lines = []
    for statement in statements:
        tokens = list(statement.tokens)
        match statement.keywords:
            case ["KV", kv]:
                tokens = ["KVRANGE", kv, kv]
            case ["BUS", _]:
                try:
                    tokens[1] = lookup.case.buses.names[lookup.find_bus(tokens[1])]
                except InputError as error:
                    skipped.append((statement.line_number, str(error)))
                    tokens[1] = "0"  # matches no bus, and still restricts its group
            case ["AREA" | "ZONE" as kind, number] if number.isdecimal():
                if not selector.select_range(kind.lower(), int(number), int(number)).any():
                    skipped.append((statement.line_number, f"The case has no {kind.lower()} {number}."))
        lines.append(join_tokens(tokens))
    try:
        parsed = parse_with_powerio("\n".join(lines), "psse-sub")
        (subsystem,) = parsed["subsystems"]
    except (ValueError, KeyError) as error:
        raise InputError("The subsystem has no name, or it or one of its JOIN groups has no END.") from error
    groups = subsystem.get("groups", [])
    for owner in (parsed, subsystem, *groups):
        for retained in owner.get("retained", []):
            statement = statements[retained["line"] - 1]
            skipped.append((statement.line_number, statement.unsupported_reason))
    buses = np.zeros(lookup.case.bus_count, bool)
    for group in groups:
        masks: dict[str, BoolArray] = {}
        for item in group.get("selectors", []):
            kind = item["kind"].removesuffix("_range")
            low, high = (item["lo"], item["hi"]) if kind == "kv" else (item["from"], item["to"])
            masks[kind] = selector.select_range(kind, low, high) | masks.get(kind, False)
        if masks:
            buses |= np.all(list(masks.values()), axis=0)
    buses &= ~lookup.case.buses.is_star_point
    if not buses.any():
        raise InputError("The case has no bus in this subsystem.")
    return buses, sorted(skipped)


def list_branch_groups(
    lookup: EquipmentLookup, buses: BoolArray, is_tie: bool, by_lowest_winding: bool = False
) -> list[list[int]]:
    """Return the branches with all terminals in `buses`, or with some but not all if `is_tie`.

    Each item is one branch, or the windings of a three-winding transformer. With `by_lowest_winding`, such a
    transformer is also inside if its lowest-voltage terminal is.
    """
    case = lookup.case
    from_bus, to_bus = case.branches.from_bus, case.branches.to_bus
    is_winding = case.buses.is_star_point[to_bus]
    is_selected = buses[from_bus] ^ buses[to_bus] if is_tie else buses[from_bus] & buses[to_bus]
    groups = [[int(branch)] for branch in np.flatnonzero(is_selected & ~is_winding)]
    for star_point in np.unique(to_bus[is_winding & buses[from_bus]]):
        windings = np.flatnonzero(to_bus == star_point)
        terminals = from_bus[windings]
        is_inside = buses[terminals].all()
        if by_lowest_winding and not is_tie:
            is_inside = buses[terminals[case.buses.base_kv[terminals].argmin()]]
        if is_inside != is_tie:
            groups.append(windings.tolist())
    return groups
