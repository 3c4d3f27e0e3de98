"""The network as powerio serialises it, with the facts that sevgui adds from the file."""

from dataclasses import dataclass, field
from typing import Any

Record = dict[str, Any]
"""One bus or device in powerio's JSON form. Its ID in the file, where known, is under "file_id"."""


@dataclass
class PowerioNetwork:
    """A parsed file. Each format's supplement completes it in place."""

    tables: Record
    """powerio's `BalancedNetwork`: "buses", "branches" and so on."""
    area_names: dict[int, str] = field(default_factory=dict)
    zone_names: dict[int, str] = field(default_factory=dict)
    bus_numbers: dict[int, str] = field(default_factory=dict)
    """The file's identifier of each bus for which it is not powerio's "id"."""
    notes: list[str] = field(default_factory=list)

    def get_records(self, table: str) -> list[Record]:
        records: list[Record] = self.tables.setdefault(table, [])
        return records

    def get_bus_number(self, bus_id: int) -> str:
        return self.bus_numbers.get(bus_id, str(bus_id))
