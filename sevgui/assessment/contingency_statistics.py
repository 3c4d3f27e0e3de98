"""The ranking of contingencies over the states of the study's table, for use when no state is selected."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray
from sevgui.assessment.ranking import SeverityScale
from sevgui.assessment.security.true_outcomes import find_true_outcomes
from sevgui.assessment.worst_contingency import WorstContingencyTracker
from sevgui.data.table_sampling import sample_row_indices
from sevgui.model.prediction import predict_batch
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import WarningKind
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.study.document import StudyDocument

_MAX_STATE_COUNT = 20_000


@dataclass(frozen=True)
class ContingencyStatistics:
    """Statistics of one contingency.

    All but `ranked_first_fraction` cover only the states where it applies.
    """

    model: SeverityModel
    ranked_first_fraction: float  # fraction of states where it is the worst on its scale
    applicable_count: int
    collapse_count: int  # states with a collapse warning, no result or no post-contingency margin
    insecure_count: int | None  # by the true results; None without a criterion
    mean_estimate: float
    worst_estimate: float
    refined_mean: float


def compute_contingency_statistics(
    study: StudyDocument, progress: ProgressCallback = ignore_progress
) -> tuple[int, dict[SeverityScale, list[ContingencyStatistics]]]:
    """Return the number of states ranked, and each scale's statistics, most often worst first.

    At most `_MAX_STATE_COUNT` states are sampled from the table.
    """
    states = study.table.iloc[sample_row_indices(len(study.table), _MAX_STATE_COUNT)]
    models_by_scale: dict[SeverityScale, list[SeverityModel]] = {}
    for model in study.models.values():
        models_by_scale.setdefault(SeverityScale.from_model(model), []).append(model)
    return len(states), {
        scale: _compute_scale_statistics(
            study,
            models,
            states,
            scale_progress(progress, index / len(models_by_scale), (index + 1) / len(models_by_scale)),
        )
        for index, (scale, models) in enumerate(models_by_scale.items())
    }


def _find_true_failures(
    study: StudyDocument, model: SeverityModel, states: pd.DataFrame
) -> tuple[BoolArray, BoolArray | None]:
    """Return which of `states` collapsed, and which were insecure (None without a criterion).

    `states` are the sampled rows of the study's table. The model's table may be an earlier version of it.
    """
    table = model.dataset.table
    if table.index.equals(study.table.index):
        rows = sample_row_indices(len(table), _MAX_STATE_COUNT)
    else:
        is_first = ~table.index.duplicated()
        rows = np.append(np.flatnonzero(is_first), -1)[table.index[is_first].get_indexer(states.index)]
    is_in_table = rows >= 0
    if outcomes := find_true_outcomes(study, model):
        return outcomes.is_collapsed[rows] & is_in_table, outcomes.is_insecure[rows] & is_in_table
    return np.isin(rows, model.dataset.collapsed_rows), None


def _compute_scale_statistics(
    study: StudyDocument, models: list[SeverityModel], states: pd.DataFrame, progress: ProgressCallback
) -> list[ContingencyStatistics]:
    """Return the sorted statistics of `models`, which share one scale, over `states`."""
    sign = get_severity_sign(models[0])
    tracker = WorstContingencyTracker(len(states))
    field_values = []
    for index, model in enumerate(models):
        progress(index / len(models), "Ranking the contingencies")
        batch = predict_batch(model, states)
        tracker.add_predictions(model, batch)
        is_applicable = ~batch.get_warning_mask(WarningKind.DOES_NOT_APPLY)
        signed_estimates = pd.Series(sign * batch.outputs["estimate"][is_applicable])
        refined_mean = (
            pd.Series(batch.outputs["refined"][is_applicable]).mean() if model.refinement else np.nan
        )
        is_collapsed, is_insecure = _find_true_failures(study, model, states)
        may_collapse = is_collapsed | batch.get_warning_mask(WarningKind.COLLAPSE)
        counts = (
            len(signed_estimates),
            int(may_collapse[is_applicable].sum()),
            None if is_insecure is None else int(is_insecure[is_applicable].sum()),
        )
        field_values.append(
            (*counts, sign * signed_estimates.mean(), sign * signed_estimates.max(), refined_mean)
        )
    ranked_first_fractions = tracker.severity.value_counts() / len(states)
    statistics = [
        ContingencyStatistics(model, ranked_first_fractions[model.severity], *field_values[index])
        for index, model in enumerate(models)
    ]
    return sorted(statistics, key=lambda entry: (-entry.ranked_first_fraction, -sign * entry.mean_estimate))
