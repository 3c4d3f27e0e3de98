"""Simulation of more states where operating limits rest on too few, after which they are derived again."""

from collections.abc import Iterator, Mapping
from functools import partial

from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.staleness import require_current_limits
from sevgui.assessment.operating_limits.wording import format_conditions
from sevgui.formatting import format_count
from sevgui.grid.control.extension import StateTarget
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits
from sevgui.workflows.limits import add_operating_limits
from sevgui.workflows.network.limit_verification import (
    get_prior_outage,
    list_region_states,
    validate_state_count,
)
from sevgui.workflows.network.study_extension import ExtendedStudy, add_drawn_states, require_own_table


def fill_regions(
    study: StudyDocument,
    min_state_count: int,
    progress: ProgressCallback = ignore_progress,
    worker_count: int | None = None,
) -> ExtendedStudy:
    """Return `study` with new limits, after filling each region to `min_state_count` learning states.

    A prior outage that is too rare to be covered counts as a region. If nothing lacks states, the result has
    `study` itself.
    """
    require_own_table(study)
    limits = require_current_limits(study)
    validate_state_count(min_state_count)
    shortfalls = list(_iter_shortfalls(study, limits, int(min_state_count)))
    if not shortfalls:
        summary = f"Every region has at least {format_count(min_state_count, 'state')}, so none were added."
        return ExtendedStudy(study, summary, {})
    sentences = []
    failures: dict[str, str] = {}
    for index, (state_count, target, description) in enumerate(shortfalls):
        step_progress = scale_progress(
            progress, 0.9 * index / len(shortfalls), 0.9 * (index + 1) / len(shortfalls)
        )
        extended = add_drawn_states(
            study, state_count, target, f"{description}, for learning only", step_progress, worker_count
        )
        study = extended.study
        sentences.append(extended.summary)
        failures |= extended.failures
    study = add_operating_limits(study, limits.settings, scale_progress(progress, 0.9, 1))
    sentences += [f'Not trained, "{name}": {text}' for name, text in failures.items()]
    return ExtendedStudy(study, "\n".join(sentences), failures)


def _iter_shortfalls(
    study: StudyDocument, limits: OperatingLimits, min_state_count: int
) -> Iterator[tuple[int, StateTarget, str]]:
    """Yield (the number of states to add, their kind, its description)."""
    network = require_own_table(study)
    predictor = LimitPredictor(study)
    for index, state_indices in enumerate(list_region_states(study, limits)):
        region = limits.regions[index]
        if region.state_count >= min_state_count or not len(state_indices):
            continue
        topologies = tuple(get_prior_outage(network, state_index) for state_index in state_indices.tolist())
        target = StateTarget(accept_values=partial(_is_in_region, predictor, index), topologies=topologies)
        yield min_state_count - region.state_count, target, f"in the region {format_conditions(region)}"
    outages = dict(zip(network.status_headers, network.status_contingencies, strict=True))
    for status in limits.statuses:
        if status.attribute in outages and "out" not in status.categories:
            outage = outages[status.attribute]
            out_count = int((study.table[status.attribute] == "out").sum())
            if 0 < out_count < min_state_count and outage.elements:
                yield min_state_count - out_count, StateTarget(outage), f"with {outage.name} out"


def _is_in_region(predictor: LimitPredictor, region_index: int, values: Mapping[str, float | str]) -> bool:
    columns = predictor.encode_state(values)[0]
    return bool(columns.match_alternatives(predictor.limits.regions[region_index].alternatives)[0])
