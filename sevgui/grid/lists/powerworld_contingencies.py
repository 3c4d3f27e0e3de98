"""The Contingency and ContingencyElement records of a PowerWorld auxiliary file (.aux)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from sevgui.errors import InputError
from sevgui.grid.contingency import ChangedQuantity
from sevgui.grid.lists.list_builder import EventBuilder, ListBuilder
from sevgui.grid.lists.list_text import format_unsupported, parse_finite_number, split_tokens

_SECTION_PATTERN = re.compile(
    r"\s*(?:DATA\s*\w*\s*\(\s*(Contingency(?:Element)?)\s*,|(Contingency(?:Element)?)\s*\()", re.IGNORECASE
)
_VALUE_PATTERN = re.compile(r'"((?:[^"]|"")*)"|(//.*)|([^\s,]+)')
_CHANGE_PATTERN = re.compile(r"(SET|CHANGE)_([PQ])_(?:TO|BY)")
_OPENING_VERBS = ("OPEN", "OPENCBS")
_CLOSING_VERBS = ("CLOSE", "CLOSECBS")


@dataclass(frozen=True)
class _Action:
    """One element of a contingency."""

    line_number: int
    text: str
    criteria: str
    status: str


@dataclass
class _Record:
    """One record of a section, with its values by lower-case field name."""

    section: str
    line_number: int
    values: dict[str, str]
    actions: list[_Action] = field(default_factory=list)
    """The lines of its CTGElement subdata."""

    def get_value(self, *field_names: str) -> str:
        """Return the value of the first of `field_names` that the record has, or ""."""
        return next((self.values[name].strip() for name in field_names if name in self.values), "")


def add_powerworld_contingencies(lines: list[str], builder: ListBuilder) -> None:
    """Add the contingencies of an .aux file to `builder`."""
    records: dict[str, list[_Record]] = defaultdict(list)
    for record in _iter_records(lines, builder):
        records[record.get_value("ctglabel", "contingency", "name")].append(record)
    for label, label_records in records.items():
        line_number = label_records[0].line_number
        if any(record.get_value("ctgskip", "skip").upper() == "YES" for record in label_records):
            builder.report_unmatched(line_number, label, "The file marks it as skipped.")
            continue
        # A full export states each action twice: as a ContingencyElement record and as subdata.
        actions = [
            _Action(
                record.line_number,
                f"{record.get_value('object')} {record.get_value('action')}",
                record.get_value("filtername", "criteria"),
                record.get_value("actionstatus", "criteriastatus", "status"),
            )
            for record in label_records
            if record.section == "contingencyelement"
        ] or [action for record in label_records for action in record.actions]
        builder.add_event(
            label or f"line {line_number}",
            line_number,
            [(action.line_number, partial(_add_action, action)) for action in actions],
        )


def _iter_records(lines: list[str], builder: ListBuilder) -> Iterator[_Record]:
    """Yield the records of the contingency sections in `lines`. A record may span several lines."""
    numbered_lines = enumerate(lines, 1)
    for header_line_number, header in numbered_lines:
        if not (section_match := _SECTION_PATTERN.match(header)):
            continue
        header = header[section_match.end() :].split("//")[0]
        while "{" not in header:
            header += next(numbered_lines, (0, "{"))[1].split("//")[0]
        field_names = re.findall(r"[\w:]+", re.split(r"[\])]", header)[0].lower())
        section = (section_match[1] or section_match[2]).lower()
        records: list[_Record] = []
        pending: list[tuple[int, str]] = []
        subdata_name = ""
        is_terminated = "}" in header
        while not is_terminated and (numbered_line := next(numbered_lines, None)):
            line_number, line = numbered_line
            values = [
                quoted.replace('""', '"') or bare
                for quoted, comment, bare in _VALUE_PATTERN.findall(line)
                if not comment
            ]
            if tag := re.match(r"\s*</?SUBDATA\s*(\w*)", line, re.IGNORECASE):
                subdata_name = tag[1].lower()
            elif subdata_name:
                if subdata_name.startswith("ctgelement") and values and records:
                    records[-1].actions.append(_parse_subdata_line(line_number, line, values))
            elif line.lstrip().startswith("}"):
                is_terminated = True
            elif field_names:
                pending += [(line_number, value) for value in values]
                if len(pending) >= len(field_names):
                    record_values = dict(zip(field_names, (value for _, value in pending), strict=False))
                    records.append(_Record(section, pending[0][0], record_values))
                    pending = []
        if not is_terminated or pending:
            reason = "The section is omitted: it has no closing brace, or a record of it lacks a field."
            builder.report_unmatched(header_line_number, "", reason)
        else:
            yield from records


def _parse_subdata_line(line_number: int, line: str, values: list[str]) -> _Action:
    """Return the action of a CTGElement line: "action" "criteria" status, or an unquoted action."""
    if not line.lstrip().startswith('"'):
        return _Action(line_number, line.split("//")[0], "", "")
    text, criteria, status, *_ = *values, "", ""
    return _Action(line_number, text, criteria.strip(), status)


def _add_action(action: _Action, event: EventBuilder) -> None:
    """Add an action such as "BRANCH 2 1 1 OPEN" or "LOAD 5 CHANGE_P_BY 10 MW" to `event`."""
    if action.status.upper() == "NEVER":
        return
    if action.criteria and action.status.upper() != "ALWAYS":
        raise InputError(f'The action depends on the criteria "{action.criteria}", which sevgui can\'t test.')
    lookup = event.lookup
    tokens = split_tokens(action.text)
    keywords = [token.upper() for token in tokens]
    is_closing = bool(keywords) and keywords[-1] in _CLOSING_VERBS
    is_switching = is_closing or (bool(keywords) and keywords[-1] in _OPENING_VERBS)
    match (*keywords[:1], *tokens[1:-1]) if is_switching else ():
        case ("BRANCH", first_bus, second_bus, circuit):
            event.switch_elements(lookup.find_branches((first_bus, second_bus), circuit), is_closing)
        case ("3WXFORMER", *buses, circuit) if len(buses) == 3:
            event.switch_elements(lookup.find_branches(buses, circuit), is_closing)
        case ("GEN", bus, *ids) if len(ids) < 2:
            event.switch_elements(lookup.find_units(bus, next(iter(ids), None)), is_closing)
        case ("SHUNT", bus, *ids) if len(ids) < 2:
            event.switch_elements(lookup.find_shunts(bus, next(iter(ids), None), None), is_closing)
        case ("LOAD", bus, *ids) if len(ids) < 2 and not is_closing:
            event.remove_loads(lookup.find_loads(bus, next(iter(ids), None)))
        case ("BUS", bus) if not is_closing:
            event.trip_bus(lookup.find_bus(bus))
        case _:
            _add_power_change(tokens, event)


def _add_power_change(tokens: tuple[str, ...], event: EventBuilder) -> None:
    """Add "LOAD|GEN bus [id] SET_P_TO|CHANGE_P_BY|SET_Q_TO|CHANGE_Q_BY value unit [PF]" to `event`."""
    lookup = event.lookup
    keywords = [token.upper() for token in tokens]
    verb_index = next(
        (index for index in (2, 3) if _CHANGE_PATTERN.fullmatch("".join(keywords[index:][:1]))), 0
    )
    if not verb_index or keywords[0] not in ("LOAD", "GEN"):
        raise InputError(format_unsupported(" ".join(tokens)))
    operation, part, _ = keywords[verb_index].split("_")
    units = keywords[verb_index + 2 :]
    is_percent = units[:1] == ["PERCENT"]
    allowed_units = [["MW"], ["MW", "PF"], ["PERCENT", "PF"]] if part == "P" else [["MVR"], ["MVAR"]]
    if units not in [["PERCENT"], *allowed_units] or (keywords[0], part) == ("GEN", "Q"):
        raise InputError(format_unsupported(" ".join(tokens)))
    element_id = tokens[2] if verb_index == 3 else None
    index = lookup.find_bus(tokens[1])
    quantity: ChangedQuantity
    if keywords[0] == "GEN" and element_id:
        quantity = "unit_output"
        index = lookup.find_units(tokens[1], element_id)[0] - lookup.case.unit_slice.start
    elif keywords[0] == "GEN":
        quantity = "generation"
    elif element_id and lookup.find_loads(tokens[1], element_id) != lookup.find_loads(tokens[1], None):
        raise InputError(f"sevgui changes the whole load of a bus, and bus {tokens[1]} has several.")
    elif part == "Q":
        quantity = "reactive_load"
    else:
        quantity = "active_load" if units == ["MW"] else "load"
    amount = parse_finite_number(tokens[verb_index + 1])
    scale = 0.0 if operation == "SET" else 1.0
    if is_percent:
        event.change_power(quantity, index, scale + amount / 100, 0.0)
    else:
        event.change_power(quantity, index, scale, amount)
