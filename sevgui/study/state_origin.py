"""The link between an operating state's column values and a state of the study's network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sevgui.study.assessment_settings import OperatingState

if TYPE_CHECKING:  # most studies have no network, and need not import the solver's modules
    from sevgui.grid.verification.resolved_state import ResolvedState


@dataclass(frozen=True, eq=False, kw_only=True)
class StateOrigin:
    """A table row or a solved state, and the edits that were made to it.

    Edits always start from `base`, so that reversing one restores the state exactly.
    """

    values: OperatingState
    """The operating state that this origin gives. Any other value is an edit that is not solved yet."""
    row: Mapping[str, object] = field(default_factory=dict)
    """The table row that identifies `base`, until it is resolved."""
    base: ResolvedState | None = None
    edits: Mapping[str, float | str] = field(default_factory=dict)
    """New values by header, in the order in which they were made."""
    resolved: ResolvedState | None = None
    """`base` after `edits`; None if `base` is."""
