"""The causes of a limit, and the names of the elements at which they occur."""

from enum import IntEnum

from sevgui.grid.case import NetworkCase
from sevgui.grid.element_names import ElementNames


class Cause(IntEnum):
    """What sets a severity or a transfer limit. Checkpoints store the values."""

    NONE = 0
    LOADING = 1
    VOLTAGE = 2
    COLLAPSE = 3
    SOURCE = 4

    @property
    def label(self) -> str:
        return self.name.lower()


def format_element(case: NetworkCase, names: ElementNames, cause: Cause, element: int) -> str:
    """Return the name of the branch `element` for `Cause.LOADING`, else of the bus; empty if it is -1."""
    if element < 0:
        return ""
    if cause is Cause.LOADING:
        return names.elements[element]
    return f"bus {case.buses.names[element]}"
