"""Resolution of a snapshot, a table row or a typed state to a solved and measured state."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sevgui.errors import InputError
from sevgui.grid.network import Network
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.readers.case_files import read_case
from sevgui.grid.simulation.table import STATE_COLUMN
from sevgui.grid.verification.case_alignment import align_case
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.grid.verification.typed_state import find_mismatch, read_given_values, solve_typed_state

_MIN_COMMON_FRACTION = 0.5  # of a study's elements that a snapshot of its network has


@dataclass(frozen=True, eq=False)
class ResolvedState:
    """A solved state, measured like the learning states of a study."""

    name: str
    solved: SolvedState
    """Its case is aligned with the study's: see `case_alignment`."""
    values: dict[str, float | str]
    """The pre-contingency columns, by header."""
    differences: tuple[str, ...]
    """What none of the learning states had, such as "line 3-4 is out"."""
    is_stored: bool = False
    """Whether it is one of the study's own states."""

    @property
    def key(self) -> str:
        """A digest of the measurements, which identifies the state whatever its name."""
        return hashlib.sha256(repr((self.values, self.differences)).encode()).hexdigest()[:16]


def resolve_state(
    study_network: StudyNetwork, name: str, solved: SolvedState, missing_elements: Iterable[int] = ()
) -> ResolvedState:
    """Return `solved` with its measurements and its differences from `study_network`."""
    differences = study_network.find_differences(solved, missing_elements)
    return ResolvedState(name, solved, study_network.measure_state(solved), differences)


def resolve_snapshot(study_network: StudyNetwork, path: Path) -> ResolvedState:
    """Return the case in `path`, solved as given. Raise InputError if it is unreadable or has no solution."""
    case, missing_elements = align_case(study_network.network, read_case(path))
    element_count = study_network.case.shunt_slice.stop
    if len(missing_elements) > (1 - _MIN_COMMON_FRACTION) * element_count:
        raise InputError(
            f"{path.name} is not a snapshot of {study_network.case.name}: it lacks {len(missing_elements):,} "
            f"of its {element_count:,} elements. Check that both have the same bus numbers."
        )
    return resolve_state(study_network, path.name, Network(case).solved, missing_elements.tolist())


def resolve_row(study_network: StudyNetwork, row: Mapping[str, object]) -> ResolvedState:
    """Return the stored state that `row` names if its values are unchanged, else the flow that they fix.

    Raises:
        InputError: If `row` was edited or typed, and its values are incomplete or contradict each other.
    """
    name = row.get(STATE_COLUMN)
    name = name if isinstance(name, str) else ""
    given = read_given_values(study_network, row)
    preface = ""
    if name in study_network.states.index_by_name and not given.keys().isdisjoint(
        study_network.recorder.headers
    ):
        solved = study_network.rebuild_state(study_network.states.index_by_name[name])
        values = study_network.measure_state(solved)
        header = find_mismatch(study_network, given, solved, values, is_exact=True)
        if header is None:
            return ResolvedState(name, solved, values, (), is_stored=True)
        preface = (
            f'This is not the stored state {name}: "{header}" is {given[header]}, not {values[header]}. '
        )
    try:
        return resolve_state(study_network, name, solve_typed_state(study_network, given))
    except InputError as error:
        raise InputError(f"{preface}{error}") from None
