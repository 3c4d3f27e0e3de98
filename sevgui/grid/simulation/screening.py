"""Selection of the contingencies that are worth learning, over light, heavy and windy states.

Of a long list, every candidate gets an AC power flow in the heavy state, or an LODF estimate if only loadings
matter. A shortlist is then solved in all states.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from math import nan

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import Network
from sevgui.grid.operating_state import compute_islanded_power, is_applicable
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.causes import Cause
from sevgui.grid.security.linear_screening import estimate_loadings
from sevgui.grid.security.outage_flows import iter_outage_flows
from sevgui.grid.security.severity_indices import IndexSettings, StateEvaluator
from sevgui.grid.simulation.executor import map_in_workers, raise_if_cancelled
from sevgui.grid.simulation.outage_ranking import MIN_PARALLEL_WORK, list_single_outages
from sevgui.grid.simulation.screening_report import (
    ScreeningResult,
    ScreeningScores,
    build_screening_result,
    compute_urgency,
)
from sevgui.grid.simulation.settings import INDEX_NAMES, SimulationRequest
from sevgui.grid.simulation.simulator import resolve_index_settings
from sevgui.grid.states.sampler import StateSampler
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress

MAX_FULLY_SOLVED = 300
"""A list of up to this many candidates is solved in full, in every state."""
MIN_SHORTLIST = 100
_SHORTLIST_FACTOR = 4  # multiple of the number to select
_FLOW_GROUP_SIZE = 100  # fixed, so that the results do not depend on the number of workers
_CURVE_GROUP_SIZE = 10
_Job = tuple[int, tuple[int, ...]]
"""The index of a state, and those of some candidates."""


@dataclass(frozen=True)
class _Score:
    """The results of one candidate in one state."""

    values: dict[str, tuple[float, Cause, int]]
    """The value, the cause and the limiting element, by index name."""
    load_lost: float
    is_collapse: bool
    stress: float = nan
    """The sum of the squared voltage drops, which shortlists candidates for the margin."""


def screen_contingencies(
    network: Network,
    request: SimulationRequest,
    count: int,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
    scheduler_address: str | None = None,
) -> ScreeningResult:
    """Return the `count` worst of `request.contingencies`, or of all single outages if that is empty.

    The collapses and the indices of `request` take turns to choose. A violation that a state has before the
    contingency counts only against a contingency that worsens it.
    """
    if count < 1:
        raise InputError(f"The number of contingencies to select must be 1 or more, not {count}.")
    settings = resolve_index_settings(network, request)
    candidates = list(dict.fromkeys(network.parse_contingencies(request.contingencies)))
    candidates = candidates or list_single_outages(network)
    index_names = [name for name in INDEX_NAMES if name in request.indices]
    if len(candidates) * network.case.bus_count < MIN_PARALLEL_WORK:
        worker_count = 0
        scheduler_address = None
    run = partial(map_in_workers, worker_count=worker_count, scheduler_address=scheduler_address)

    prepare = partial(_prepare_states, network, settings, candidates)
    states, estimates = run(prepare, [request], "sets of states", scale_progress(progress, 0, 0.05))[0]
    scores = ScreeningScores.create(list(states), index_names, estimates)
    scorer = _Scorer([StateEvaluator(solved, settings) for solved in states.values()], candidates)

    def run_stage(
        score: Callable[[_Job], list[_Score | None]], mask: BoolArray, size: int, *span: float
    ) -> None:
        """Score the (state, candidate) pairs of `mask` in groups of `size`, and store the results."""
        jobs = [
            (state_index, group)
            for state_index, row in enumerate(mask)
            for group in batched(np.flatnonzero(row).tolist(), size, strict=False)
        ]
        results = run(score, jobs, "groups of contingencies screened", scale_progress(progress, *span))
        for (state_index, group), group_scores in zip(jobs, results, strict=True):
            for candidate, result in zip(group, group_scores, strict=True):
                _store_score(scores, state_index, candidate, result)

    shortlist_size = max(MIN_SHORTLIST, _SHORTLIST_FACTOR * count)
    curve_indices = [name for name in index_names if name in ("margin", "transfer")]
    is_shortlisted = np.ones(len(candidates), bool)
    if len(candidates) > MAX_FULLY_SOLVED:
        if index_names != ["loading"]:
            is_first_stage = np.zeros_like(scores.is_solved)
            is_first_stage[list(states).index("heavy" if "heavy" in states else "base")] = True
            run_stage(scorer.score_flows, is_first_stage, _FLOW_GROUP_SIZE, 0.05, 0.45)
        is_shortlisted = _build_shortlist(scores, index_names, shortlist_size)
    flow_end = 0.6 if curve_indices else 1.0
    if curve_indices != index_names or not is_shortlisted.all():
        is_pending = is_shortlisted & ~scores.is_solved
        if "margin" not in index_names or len(index_names) > 1:
            is_pending |= np.isnan(estimates) & ~scores.is_solved
        run_stage(scorer.score_flows, is_pending, _FLOW_GROUP_SIZE, 0.45, flow_end)
    if curve_indices:
        if len(candidates) > MAX_FULLY_SOLVED:
            is_shortlisted = _build_shortlist(scores, index_names, shortlist_size)
        is_pending = np.broadcast_to(is_shortlisted, scores.is_solved.shape)
        run_stage(partial(scorer.score_curves, curve_indices), is_pending, _CURVE_GROUP_SIZE, flow_end, 1.0)
    return build_screening_result(network, request.criteria, candidates, scores, count)


class _Scorer:
    """Scores groups of candidates in the screening states."""

    def __init__(self, evaluators: list[StateEvaluator], candidates: list[Contingency]) -> None:
        self._evaluators = evaluators
        self._candidates = candidates

    def score_flows(self, job: _Job) -> list[_Score | None]:
        """Return the loading and voltage that each candidate causes; None where it does not apply."""
        evaluator = self._evaluators[job[0]]
        solved = evaluator.solved
        monitor = evaluator.monitor
        voltage = solved.solution.voltage
        before = monitor.measure_flow(solved.state, voltage, is_post_contingency=True)
        indices = [index for index in job[1] if is_applicable(solved.state, self._candidates[index])]
        flows = iter_outage_flows(solved, [self._candidates[index] for index in indices])
        scores = {}
        for index, flow in zip(indices, flows, strict=True):
            raise_if_cancelled()
            load_lost, _ = compute_islanded_power(solved.case, solved.state, flow.state)
            if flow.voltage is None:
                scores[index] = _Score({}, load_lost, is_collapse=True)
                continue
            after = monitor.measure_flow(flow.state, flow.voltage, is_post_contingency=True)
            caused = monitor.select_attributable(before, after)
            loading, branch = caused.find_max_loading()
            min_voltage, bus = caused.find_min_voltage()
            values = {
                "loading": (loading, Cause.LOADING, branch),
                "voltage": (min_voltage, Cause.VOLTAGE, bus),
            }
            drops = (abs(voltage) - abs(flow.voltage))[flow.state.is_energised].clip(0)
            scores[index] = _Score(values, load_lost, is_collapse=False, stress=float(drops @ drops))
        return [scores.get(index) for index in job[1]]

    def score_curves(self, index_names: Sequence[str], job: _Job) -> list[_Score | None]:
        """Return each candidate's post-contingency margin or transfer limit; None where it does not apply."""
        evaluator = self._evaluators[job[0]]
        # The empty event gives the intact network's transfer limit, which is no candidate's doing.
        events = [Contingency(""), *(self._candidates[index] for index in job[1])]
        results = [evaluator.iter_results(name, events) for name in index_names]
        intact_results = [next(index_results) for index_results in results]
        scores: list[_Score | None] = []
        for candidate_results in zip(*results, strict=True):
            raise_if_cancelled()
            values = {}
            is_collapse = False
            for name, result, intact in zip(index_names, candidate_results, intact_results, strict=True):
                if name == "margin":
                    values[name] = (
                        evaluator.intact_curve.margin - result.value,
                        result.cause,
                        result.element,
                    )
                elif np.isnan(intact.value) or result.value == intact.value:
                    continue
                else:
                    values[name] = (result.value, result.cause, result.element)
                is_collapse |= bool(np.isnan(result.value))
            first = candidate_results[0]
            score = _Score(values, first.side_effects.islanded_load, is_collapse)
            scores.append(None if first.cause is Cause.NONE else score)
        return scores


def _prepare_states(
    network: Network, settings: IndexSettings, candidates: list[Contingency], request: SimulationRequest
) -> tuple[dict[str, SolvedState], FloatArray]:
    """Return the screening states by name, and the LODF estimates with shape (state, candidate)."""
    sampler = StateSampler(network, request.sampling, settings.sink, (), request.state_source)
    states = {"base": network.solved}
    for name, sampled in sampler.sample_screening_states().items():
        # A resume point would be lost only on the way to a worker, and so make the results depend on them.
        states[name] = SolvedState(network.case, sampled.state, replace(sampled.solution, resume_point=None))
    estimates = np.full((len(states), len(candidates)), nan)
    if len(candidates) > MAX_FULLY_SOLVED:
        monitor = network.build_monitor(settings.monitored, settings.criteria)
        estimates = estimate_loadings(list(states.values()), candidates, monitor)
    return states, estimates


def _build_shortlist(scores: ScreeningScores, index_names: list[str], size: int) -> BoolArray:
    """Return the mask of the collapses, and of the `size` worst candidates by each relevant measure."""
    measures = []
    if "loading" in index_names or "transfer" in index_names:
        measures.append(np.where(scores.is_solved, scores.values["loading"], scores.estimated_loading))
    if "voltage" in index_names or "transfer" in index_names:
        measures.append(-scores.values["voltage"])
    if index_names != ["loading"]:
        measures.append(scores.stress)
    is_shortlisted: BoolArray = scores.is_collapse.any(axis=0)
    for measure in measures:
        urgency = compute_urgency(measure)
        worst = np.argsort(-urgency, kind="stable")[:size]
        is_shortlisted[worst[urgency[worst] > -np.inf]] = True
    return is_shortlisted


def _store_score(scores: ScreeningScores, state_index: int, candidate: int, score: _Score | None) -> None:
    cell = (state_index, candidate)
    scores.is_solved[cell] = True
    if score is None:
        return
    scores.applies[cell] = True
    scores.load_lost[cell] = score.load_lost
    scores.is_collapse[cell] |= score.is_collapse
    scores.stress[cell] = np.fmax(scores.stress[cell], score.stress)
    for name, (value, cause, element) in score.values.items():
        scores.values[name][cell] = value
        scores.causes[name][cell] = cause
        scores.elements[name][cell] = element
