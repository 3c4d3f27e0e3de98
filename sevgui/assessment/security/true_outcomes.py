"""The true outcome of one contingency in each row of its model's table, under the study's criterion."""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.assessment.security.criteria import SecurityCriterion, build_criteria, compute_true_distances
from sevgui.assessment.security.security_bounds import find_imputed_collapse_rows
from sevgui.data.inference.own_headers import get_load_lost_column
from sevgui.model.number_formatting import append_unit, format_exact
from sevgui.model.severity_kinds import SeverityKind
from sevgui.model.severity_model import SeverityModel
from sevgui.study.document import StudyDocument


@dataclass(frozen=True, eq=False)
class TrueOutcomes:
    """Masks over the rows of a model's table. Each mask is a subset of the one before it."""

    criterion_text: str  # completes "A state is insecure if it collapsed or ..."
    is_known: BoolArray  # the contingency applies, and the row has what the criterion needs
    is_insecure: BoolArray
    is_collapsed: BoolArray  # no result, or no post-contingency margin


def find_true_outcomes(study: StudyDocument, model: SeverityModel) -> TrueOutcomes | None:
    """Return the outcomes of the rows of `model.dataset.table`, or None if its severity has no criterion."""
    criterion = build_criteria(study).get(model.severity)
    if criterion is None or criterion.invalid_reason:
        return None
    dataset = model.dataset
    distances = compute_true_distances(study, model.severity, criterion, dataset.table).filled(np.nan)
    is_collapsed = np.zeros(len(distances), np.bool_)
    is_collapsed[dataset.collapsed_rows] = True
    is_collapsed[find_imputed_collapse_rows(model)] = True
    if criterion.kind is not SeverityKind.LEVEL:
        pre_margins = (
            criterion.margin_domain.encode_from_table(dataset.table) if criterion.margin_domain else 0.0
        )
        is_collapsed |= (criterion.compute_post_margin(pre_margins, dataset.target.severity) <= 0) & (
            distances < 0
        )
    is_insecure = is_collapsed | (distances < 0)
    criterion_text = _describe_failure(model, criterion)
    if get_load_lost_column(model.severity) in dataset.table:
        criterion_text += f", or lost more than {format_exact(criterion.allowed_load_loss)} MW of load"
    return TrueOutcomes(criterion_text, is_insecure | ~np.isnan(distances), is_insecure, is_collapsed)


def _describe_failure(model: SeverityModel, criterion: SecurityCriterion) -> str:
    """Return the condition under which a state fails `criterion`, such as "was above the limit of 100 %"."""
    unit = criterion.unit
    if criterion.limit is not None:
        side = "below" if model.settings.low_is_severe else "above"
        return f"was {side} the limit of {append_unit(format_exact(criterion.limit), unit)}"
    required_margin = criterion.required_margin
    if required_margin > 0:
        return f"had less than {append_unit(format_exact(required_margin), unit)} of margin left"
    return "had no margin left"
