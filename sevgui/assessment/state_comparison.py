"""Comparison of several states: each contingency's results, and the attributes that differ."""

from collections.abc import Sequence
from dataclasses import dataclass

from sevgui.assessment.operating_state import collect_domains
from sevgui.assessment.ranker import ContingencyRanker
from sevgui.assessment.ranking import RankingEntry
from sevgui.assessment.stale_margin import get_column_values, is_margin_stale
from sevgui.assessment.what_if import format_attribute_value, list_attributes_to_vary
from sevgui.data.columns import normalize_category
from sevgui.model.domains import AttributeDomain
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.assessment_settings import OperatingState


@dataclass(frozen=True)
class StateComparison:
    """The ranking entries of several states, and the attribute values that differ between them."""

    entries: dict[str, list[RankingEntry]]  # by severity, one for each state
    # attributes that a tree splits on come first
    differences: list[tuple[AttributeDomain, list[float | str | None]]]


def compare_states(
    ranker: ContingencyRanker, states: Sequence[OperatingState], progress: ProgressCallback = ignore_progress
) -> StateComparison:
    """Rank each of `states`, including refined estimates, and collect the attributes that differ."""
    study = ranker.study
    entries: dict[str, list[RankingEntry]] = {name: [] for name in study.models}
    for index, state in enumerate(states):
        state_progress = scale_progress(progress, index / len(states), (index + 1) / len(states))
        for entry in ranker.rank_contingencies(state).with_refined_estimates(state_progress).entries:
            entries[entry.model.severity].append(entry)
    domains = collect_domains(study)
    split_attributes = [name for model in study.models.values() for name in list_attributes_to_vary(model)[0]]
    differences = []
    for name in dict.fromkeys(
        [*split_attributes, *(name for state in states for name in get_column_values(state))]
    ):
        values = [state.get(name) for state in states]
        if name == ranker.margin_column:
            values = [_label_stale_margin(state, name) for state in states]
        if len({None if value is None else normalize_category(value) for value in values}) > 1:
            differences.append((domains.get(name, AttributeDomain(name)), values))
    return StateComparison(entries, differences)


def _label_stale_margin(state: OperatingState, margin_column: str) -> float | str | None:
    """Return the margin of `state`, as text that says so if it is stale."""
    margin = state.get(margin_column)
    if is_margin_stale(state, margin_column):
        return f"{format_attribute_value(AttributeDomain(margin_column), margin)} (stale)"
    return margin
