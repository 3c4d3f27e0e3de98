"""Contingencies: labelled events that switch elements, trip buses, or change load and generation."""

from dataclasses import dataclass
from typing import Literal

ChangedQuantity = Literal["load", "active_load", "reactive_load", "generation", "unit_output"]


@dataclass(frozen=True)
class PowerChange:
    """A change of load or generation: the new value is `scale` times the state's value, plus `offset`."""

    quantity: ChangedQuantity
    """`load` changes a bus's MW at constant power factor; `active_load` and `reactive_load` change one part.

    `generation` is the MW of all running units at a bus, and `unit_output` that of one unit.
    """
    index: int
    """The bus index; for `unit_output`, the index into `case.units`."""
    scale: float = 1.0
    offset: float = 0.0
    """In MW, or in Mvar for `reactive_load`."""


@dataclass(frozen=True)
class Contingency:
    """An event, in terms of the element and bus indices of one case. All its parts happen at once."""

    name: str
    """A list file's label, or the elements' names, such as "line 3-4 circuit 1 + unit G32"."""
    elements: tuple[int, ...] = ()
    """The branches, units and shunts that go out of service."""
    buses: tuple[int, ...] = ()
    """The buses that trip, with everything connected to them."""
    changes: tuple[PowerChange, ...] = ()
    """Applied in order."""
    closed_elements: tuple[int, ...] = ()
    """The branches and shunts that are switched into service."""

    @property
    def is_empty(self) -> bool:
        return not (self.elements or self.buses or self.changes or self.closed_elements)


def combine_contingencies(contingencies: list[Contingency]) -> Contingency:
    """Return the event in which all of `contingencies` happen at once."""
    parts = list(dict.fromkeys(contingencies))
    if len(parts) == 1:
        return parts[0]
    return Contingency(
        " + ".join(part.name for part in parts),
        tuple(sorted({element for part in parts for element in part.elements})),
        tuple(sorted({bus for part in parts for bus in part.buses})),
        tuple(change for part in parts for change in part.changes),
        tuple(sorted({element for part in parts for element in part.closed_elements})),
    )
