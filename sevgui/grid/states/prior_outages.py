"""The choice of the possible prior outages, and their distribution over the states."""

from collections.abc import Iterable, Sequence
from math import floor

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState, apply_contingency, compute_hop_counts
from sevgui.grid.power_flow import PowerFlowSolver
from sevgui.grid.states.settings import SamplingSettings

_NEIGHBOUR_COUNT = 6
_MIN_STATE_PERCENT = 5
"""By default there are only so many prior outages that each is out in this percentage of the states."""
_BLOCK_SIZE = 100  # states; each block has exactly the requested percentage with prior outages
_BLOCK_STREAM, _CYCLE_STREAM = 1, 2  # keep these random streams apart from the states' own


def select_prior_outages(
    network: Network, contingency_elements: Iterable[int], sampling: SamplingSettings, sink: BoolArray | None
) -> tuple[Contingency, ...]:
    """Return the default prior outages: `contingency_elements` in order, then their nearest neighbours.

    An outage that the case cannot do without is left out.
    """
    case = network.case
    groups = network.names.groups
    max_count = max(floor(compute_outage_percent(sampling) / _MIN_STATE_PERCENT), 1)
    elements = [element for element in contingency_elements if network.state.in_service[element]]
    if not elements:
        return ()
    from_bus, to_bus = case.terminal_buses
    hop_counts = compute_hop_counts(case, network.state, [*from_bus[elements], *to_bus[elements]])
    by_distance = np.argsort(hop_counts[from_bus] + hop_counts[to_bus], kind="stable")
    own_groups = dict.fromkeys(groups[element] for element in elements)
    nearest_groups = dict.fromkeys(
        groups[element] for element in by_distance[network.state.in_service[by_distance]]
    )
    neighbours = [group for group in nearest_groups if group not in own_groups][: 5 * _NEIGHBOUR_COUNT]
    outages: list[Contingency] = []
    for candidates, extra_count in ((own_groups, max_count), (neighbours, _NEIGHBOUR_COUNT)):
        limit = min(len(outages) + extra_count, max_count)
        for group in candidates:
            if len(outages) >= limit:
                break
            outage = network.names.build_contingency(
                element for element in group if network.state.in_service[element]
            )
            if _is_feasible_outage(network, outage, sampling, sink):
                outages.append(outage)
    return tuple(sorted(outages, key=lambda outage: outage.elements))


def compute_outage_percent(sampling: SamplingSettings) -> float:
    """Return the expected number of prior outages in 100 states."""
    return sampling.outage_share * (1 + sampling.most_out) / 2


def choose_prior_outages(
    outages: Sequence[Contingency], sampling: SamplingSettings, state_index: int, rng: np.random.Generator
) -> list[Contingency]:
    """Return the prior outages of one state. The first goes through `outages` in shuffled cycles."""
    block, position = divmod(state_index, _BLOCK_SIZE)
    block_order = np.random.default_rng([sampling.seed, block, _BLOCK_STREAM]).permutation(_BLOCK_SIZE)
    previous_count = floor(block * sampling.outage_share)
    has_outage = block_order < floor((block + 1) * sampling.outage_share) - previous_count
    if not outages or not has_outage[position]:
        return []
    cycle, turn = divmod(previous_count + int(has_outage[:position].sum()), len(outages))
    first = np.random.default_rng([sampling.seed, cycle, _CYCLE_STREAM]).permutation(len(outages))[turn]
    other_count = rng.integers(min(sampling.most_out, len(outages)))
    others = rng.choice(np.delete(np.arange(len(outages)), first), other_count, replace=False)
    return [outages[index] for index in (first, *others)]


def apply_prior_outages(
    network: Network, state: OperatingState, outages: Sequence[Contingency], sink: BoolArray | None
) -> OperatingState:
    """Return `state` with `outages`, except any after the first that would island buses."""
    for index, outage in enumerate(outages):
        candidate = apply_contingency(network.case, state, outage, sink)
        if not index or not _has_islanded(network, state, candidate):
            state = candidate
    return state


def _has_islanded(network: Network, before: OperatingState, after: OperatingState) -> bool:
    return bool((before.is_energised & ~after.is_energised & ~network.case.buses.is_star_point).any())


def _is_feasible_outage(
    network: Network, outage: Contingency, sampling: SamplingSettings, sink: BoolArray | None
) -> bool:
    """Return whether `outage` islands nothing, keeps the slack and solves at the base or lowest load."""
    state = apply_contingency(network.case, network.state, outage, sink)
    if state.slack != network.state.slack or _has_islanded(network, network.state, state):
        return False
    solver = PowerFlowSolver(network.case, state, None)
    reduction = (min(sampling.lowest_load, 100) / 100 - 1) * solver.scalable_load
    return any(
        solver.solve_cold(load, network.voltage) or solver.solve_cold(load) for load in (0.0, reduction)
    )
