"""From a case and a set-up to a simulator, and from a simulated table to a trained study."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from sevgui.data.preprocessing.derived_severities import WORST_CASE
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import read_network
from sevgui.grid.security.monitoring import DEFAULT_MAX_LOADING, DEFAULT_MIN_VOLTAGE
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.importing import create_study
from sevgui.workflows.simulation.contingency_catalog import load_catalog
from sevgui.workflows.simulation.contingency_ranking import format_ranking, rank_candidates, uses_screening
from sevgui.workflows.simulation.simulated_table import (
    SimulatedTable,
    describe_case,
    describe_simulation,
    simulate_states,
)
from sevgui.workflows.simulation.simulation_inputs import SimulationScope, resolve_scope
from sevgui.workflows.simulation.simulation_setup import SimulationSetup
from sevgui.workflows.simulation.state_sources import load_state_source
from sevgui.workflows.training import TrainingOutcome, propose_tasks

type Reporter = Callable[[Iterable[str]], object]
"""Receives lines for the user as soon as they are known."""

_MAX_ASSESSED_COUNT = 50  # more margins would delay the run only to be reported


def prepare_simulator(
    case_path: Path, setup: SimulationSetup, progress: ProgressCallback, report: Reporter
) -> tuple[SimulationScope, Simulator]:
    """Read the case, select the contingencies of `setup`, and return the scope and the simulator."""
    if setup.scope.source and "transfer" not in setup.scope.indices:
        raise InputError('A source applies only to a transfer limit. Add the index "transfer".')
    scope = resolve_scope(read_network(case_path), setup.scope)
    network = scope.network
    for name in setup.prior_outages or ():
        network.parse_contingency(name)
    report([*describe_case(network, network.parse_region(scope.request.region)), *scope.notes])
    state_source = load_state_source(network, setup.state_source, progress)
    request = replace(
        scope.request, state_source=state_source, sampling=setup.sampling, may_be_out=setup.prior_outages
    )
    request = _select_contingencies(scope, request, setup, progress, report)
    simulator = Simulator(network, request)
    report(describe_simulation(simulator))
    return scope, simulator


def create_simulated_study(
    result: SimulatedTable, progress: ProgressCallback = ignore_progress
) -> StudyDocument:
    """Return a study of `result` with its network, and without models."""
    pipeline = PreprocessingPipeline(roles=result.roles, import_log=result.change_log)
    return add_simulated_limits(create_study(result.table, pipeline, progress).with_network(result.network))


def list_simulated_limits(network: StudyNetwork) -> dict[str, float]:
    """Return the run's limit for each loading and voltage, the worst cases too, unless it is the default."""
    criteria = network.request.criteria
    limits: dict[str, float] = {}
    for index_name, limit, default in (
        ("loading", criteria.max_loading, DEFAULT_MAX_LOADING),
        ("voltage", criteria.min_voltage, DEFAULT_MIN_VOLTAGE),
    ):
        if index_name in network.request.indices and limit is not None and limit != default:
            headers = [header for header, (_, name) in network.severities.items() if name == index_name]
            headers.append(SEVERITY_INDICES[index_name].format_header(Contingency(WORST_CASE)))
            limits |= dict.fromkeys(headers, float(limit))
    return limits


def add_simulated_limits(study: StudyDocument) -> StudyDocument:
    """Return `study` with the limits of its run for the loadings and voltages that have none of their own."""
    if study.network is None:
        return study
    settings = study.assessment_settings
    limits = {**list_simulated_limits(study.network), **settings.limits}
    return study.with_assessment_settings(replace(settings, limits=limits))


def train_simulated_study(
    result: SimulatedTable, progress: ProgressCallback = ignore_progress
) -> tuple[StudyDocument, TrainingOutcome]:
    """Return a study of `result` with a tree for each severity that can be trained, even if that is none."""
    study = create_simulated_study(result, scale_progress(progress, 0, 0.05))
    tasks = propose_tasks(study, study.severities)
    outcome = TrainingOutcome(*study.train_models(tasks, scale_progress(progress, 0.05, 1)))
    return outcome.add_to_study(study), outcome


def simulate_study(
    case_path: Path, setup: SimulationSetup, is_trained: bool, progress: ProgressCallback
) -> StudyDocument:
    """Return the study of `setup`, with its trees if `is_trained`. Its log names the unused list entries."""
    lines: list[str] = []
    _, simulator = prepare_simulator(case_path, setup, scale_progress(progress, 0, 0.05), lines.extend)
    computing = setup.computing
    result = simulate_states(
        simulator,
        None,
        scale_progress(progress, 0.05, 0.9),
        computing.worker_count,
        computing.scheduler_address,
    )
    result = replace(result, change_log=tuple(dict.fromkeys((*result.change_log, *lines))))
    if not is_trained:
        return create_simulated_study(result, scale_progress(progress, 0.9, 1))
    return train_simulated_study(result, scale_progress(progress, 0.9, 1))[0]


def _select_contingencies(
    scope: SimulationScope,
    request: SimulationRequest,
    setup: SimulationSetup,
    progress: ProgressCallback,
    report: Reporter,
) -> SimulationRequest:
    """Return `request` with the typed, listed and worst contingencies, and report their ranking."""
    network = scope.network
    catalog = load_catalog(scope, setup.contingency_path)
    unmatched = list(scope.unmatched)
    if catalog.source_list is not None:
        report([catalog.format_summary()])
        unmatched += catalog.source_list.unmatched
    report(f"Not used: {entry}" for entry in dict.fromkeys(unmatched))
    selected = [contingency for text in setup.contingency_names for contingency in catalog.parse_typed(text)]
    candidates = tuple(catalog.contingencies.values())
    if not candidates and (setup.contingency_path or setup.worst_count):
        raise InputError(f"No listed contingency matches {network.case.name}. Check the list and the case.")
    if setup.contingency_path and not setup.worst_count:
        selected += candidates
    if 0 < len(selected) <= _MAX_ASSESSED_COUNT and not uses_screening(request):
        given_request = replace(request, contingencies=tuple(dict.fromkeys(selected)))
        ranking = rank_candidates(network, given_request, len(selected), setup.computing, None, progress)
        report(["Severity at the case's own state:", *format_ranking(ranking, selected)])
    if setup.worst_count:
        candidate_request = replace(request, contingencies=candidates)
        ranking = rank_candidates(
            network, candidate_request, setup.worst_count, setup.computing, None, progress
        )
        basis = "by screening" if uses_screening(request) else "at the case's own state"
        report([f"The worst {basis}:", *format_ranking(ranking, ranking.selected), *ranking.notes])
        selected += ranking.selected
    return replace(request, contingencies=tuple(dict.fromkeys(selected)))
