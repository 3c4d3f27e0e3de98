"""PSS/E contingency description files (.con).

powerio parses each action. The blocks are read here, because powerio gives no line numbers, refuses a whole
file for one missing END, and matches equipment only against its own network object.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from sevgui.errors import InputError
from sevgui.grid.contingency import ChangedQuantity, Contingency
from sevgui.grid.lists.equipment_lookup import EquipmentLookup
from sevgui.grid.lists.list_builder import EventBuilder, ListBuilder
from sevgui.grid.lists.list_text import Statement, join_tokens
from sevgui.grid.lists.psse_subsystems import (
    BusSelector,
    SubsystemFile,
    list_branch_groups,
    parse_with_powerio,
)

MAX_AUTOMATIC_COUNT = 100_000
"""The most contingencies that one DOUBLE statement may expand to."""
_OPENING_VERBS = ("OPEN", "TRIP", "DISCONNECT", "REMOVE")
_CLOSING_VERBS = ("CLOSE", "RECLOSE", "CONNECT")
_BRANCH_NOUNS = ("BRANCH", "LINE", "THREEWINDING")
_DISPATCH_REASON = "sevgui doesn't apply DISPATCH: the running units make up any imbalance."


@dataclass
class _ContingencyBlock:
    """A CONTINGENCY or SKIP block, or a single statement outside any block."""

    header: Statement
    body: list[Statement] = field(default_factory=list)
    is_terminated: bool = False


def add_psse_contingencies(
    statements: list[Statement], builder: ListBuilder, subsystems: SubsystemFile
) -> None:
    """Add the contingencies of a .con file to `builder`, in file order."""
    blocks = list(_iter_blocks(statements))
    actions = _parse_actions(
        [
            statement
            for block in blocks
            if block.header.keywords[0] == "CONTINGENCY"
            for statement in block.body
        ],
        builder.lookup,
    )
    skipped_branches: set[int] = set()
    for block in blocks:
        for statement in block.body if block.header.keywords[0] == "SKIP" else ():
            try:
                skipped_branches.update(builder.lookup.parse_branch_line(statement.tokens)[1])
            except InputError as error:
                builder.report_unmatched(statement.line_number, "SKIP", str(error))
    selector = BusSelector(builder.lookup, subsystems)
    for block in blocks:
        header = block.header
        label = " ".join(header.tokens[1:]) if header.keywords[0] == "CONTINGENCY" else ""
        try:
            match header.keywords:
                case ["CONTINGENCY" | "SKIP", *_] if not block.is_terminated:
                    raise InputError("The block has no END, so it may be incomplete.")
                case ["CONTINGENCY", *_]:
                    event_actions = [
                        (
                            statement.line_number,
                            partial(_add_action, statement, actions[statement.line_number]),
                        )
                        for statement in block.body
                    ]
                    builder.add_event(
                        label or f"line {header.line_number}", header.line_number, event_actions
                    )
                case ["SINGLE" | "DOUBLE", _, "IN" | "FROM", *_]:
                    for contingency in _expand_automatic(header, builder.lookup, selector, skipped_branches):
                        builder.add_contingency(contingency.name, contingency)
                case ["SKIP", *_] | ["END" | "BUSNUMBERS" | "BUSNAMES"]:
                    pass
                case keywords:
                    raise InputError(
                        _DISPATCH_REASON if "DISPATCH" in keywords else header.unsupported_reason
                    )
        except InputError as error:
            builder.report_unmatched(header.line_number, label, str(error))


def _iter_blocks(statements: list[Statement]) -> Iterator[_ContingencyBlock]:
    """Group `statements` into blocks. The body of a DISPATCH block is omitted; its header remains."""
    block: _ContingencyBlock | None = None
    is_in_dispatch = False
    for statement in statements:
        keywords = statement.keywords
        if keywords[0] == "CONTINGENCY" or keywords == ["SKIP"]:
            if block:
                yield block
            block = _ContingencyBlock(statement)
            is_in_dispatch = False
            continue
        if is_in_dispatch:
            is_in_dispatch = keywords != ["END"]
            continue
        is_in_dispatch = keywords[-1] == "DISPATCH" or keywords[:2] == ["DEFAULT", "DISPATCH"]
        if block is None:
            yield _ContingencyBlock(statement)
        elif keywords == ["END"]:
            block.is_terminated = True
            yield block
            block = None
        else:
            block.body.append(statement)
    if block:
        yield block


def _parse_actions(statements: list[Statement], lookup: EquipmentLookup) -> dict[int, dict[str, Any]]:
    """Return powerio's form of each of `statements`, by line number.

    Each statement is passed as a contingency of its own, whose label is its line number.
    """
    text = "".join(
        f"CONTINGENCY {statement.line_number}\n{_normalise_action(statement, lookup)}\nEND\n"
        for statement in statements
    )
    cases = parse_with_powerio(f"{text}END\n", "psse-con").get("cases", [])
    return {int(case["name"]): (case.get("actions") or [{}])[0] for case in cases}


def _normalise_action(statement: Statement, lookup: EquipmentLookup) -> str:
    """Return `statement` with bus numbers for bus names, and with the verbs that powerio reads."""
    tokens, keywords = list(statement.tokens), statement.keywords
    if "DISPATCH" in keywords:
        return "UNSUPPORTED"  # powerio would look for the block's END
    for index in range(1, len(tokens)):
        if keywords[index - 1] == "BUS" and not tokens[index].isdecimal():
            with suppress(InputError):  # `_add_action` reports it
                tokens[index] = lookup.case.buses.names[lookup.find_bus(tokens[index])]
    match keywords:
        case ["REDUCE", *_]:
            tokens[0] = "DECREASE"
        case [verb, noun, *_] if noun in _BRANCH_NOUNS and verb in (*_OPENING_VERBS, *_CLOSING_VERBS):
            tokens[0] = "OPEN"
        case [verb, noun, *_] if verb in _OPENING_VERBS:
            tokens[0] = "DISCONNECT" if noun == "BUS" else "REMOVE"
    return join_tokens(tokens)


def _add_action(statement: Statement, action: dict[str, Any], event: EventBuilder) -> None:
    """Add `action`, which is powerio's form of `statement`, to `event`."""
    lookup, keywords = event.lookup, statement.keywords
    match action.get("kind"):
        case "open_branch" | "open_three_winding":
            buses = action.get("buses") or (action["from"], action["to"])
            event.switch_elements(
                lookup.find_branches(buses, action["circuit"]), keywords[0] in _CLOSING_VERBS
            )
        case "remove_machine" | "add_machine" as kind:
            event.switch_elements(lookup.find_units(action["bus"], action["id"]), kind == "add_machine")
        case "remove_shunt" | "remove_switched_shunt" as kind:
            is_switched = kind == "remove_switched_shunt"
            event.switch_elements(lookup.find_shunts(action["bus"], action.get("id"), is_switched))
        case "remove_load":
            event.remove_loads(lookup.find_loads(action["bus"], action.get("id")))
        case "disconnect_bus":
            event.trip_bus(lookup.find_bus(action["bus"]))
        case "change_load" | "change_generation" as kind:
            quantity: ChangedQuantity = "load" if kind == "change_load" else "generation"
            change = action["change"]
            amount = -change["amount"] if change["op"] == "decrease" else change["amount"]
            scale = 0.0 if change["op"] == "set" else 1.0
            if change["unit"] == "percent":
                event.change_power(quantity, lookup.find_bus(action["bus"]), scale + amount / 100, 0.0)
            else:
                event.change_power(quantity, lookup.find_bus(action["bus"]), scale, amount)
        case _:
            for keyword, token in zip(keywords, statement.tokens[1:], strict=False):
                if keyword == "BUS":
                    lookup.find_bus(token)  # an unknown bus name is the more specific cause
            raise InputError(_DISPATCH_REASON if "DISPATCH" in keywords else statement.unsupported_reason)


def _expand_automatic(
    statement: Statement, lookup: EquipmentLookup, selector: BusSelector, skipped_branches: set[int]
) -> list[Contingency]:
    """Return the contingencies of a statement such as "SINGLE BRANCH IN SUBSYSTEM name"."""
    case = lookup.case
    order, noun, *_ = statement.keywords
    buses, options = selector.parse_scope(statement.tokens[3:])
    by_lowest_winding = [option.upper() for option in options] == ["3WLOWVOLTAGE"]
    if options and not by_lowest_winding:
        raise InputError(statement.unsupported_reason)
    if (order, noun) == ("SINGLE", "BUS"):
        is_connected = np.zeros(case.bus_count, bool)
        for terminals in case.terminal_buses:
            is_connected[terminals[lookup.in_service]] = True
        return [
            Contingency(f"bus {case.buses.names[bus]}", buses=(int(bus),))
            for bus in np.flatnonzero(buses & is_connected)
        ]
    if noun in ("UNIT", "MACHINE"):
        groups = [[case.unit_slice.start + int(unit)] for unit in np.flatnonzero(buses[case.units.bus])]
    elif noun in ("BRANCH", "LINE", "TIE"):
        groups = list_branch_groups(lookup, buses, noun == "TIE", by_lowest_winding)
    else:
        raise InputError(statement.unsupported_reason)
    groups = [
        in_service_group
        for group in groups
        if skipped_branches.isdisjoint(group)
        and (in_service_group := [element for element in group if lookup.in_service[element]])
    ]
    if order == "DOUBLE":
        if (pair_count := comb(len(groups), 2)) > MAX_AUTOMATIC_COUNT:
            raise InputError(
                f"It gives {pair_count:,} contingencies; the limit is {MAX_AUTOMATIC_COUNT:,}. "
                "Use a smaller subsystem."
            )
        groups = [first + second for first, second in combinations(groups, 2)]
    if not groups:
        raise InputError("The subsystem has too few such elements in service to give a contingency.")
    return [lookup.names.build_contingency(group) for group in groups]
