"""The attributes that can be limited or be terms, and those that are worth limiting."""

import numpy as np

from sevgui.assessment.operating_limits.headroom_target import MIN_T_VALUE, SlopeEstimator
from sevgui.assessment.operating_limits.learning_data import (
    describe_unavailable,
    list_candidate_terms,
    list_numeric_attributes,
    load_limit_data,
)
from sevgui.data.columns import split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.keywords import SCHEDULED_POWER_WORDS, UNCONTROLLED_POWER_WORDS
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings, LimitTerm

__all__ = ["describe_unavailable", "list_limitable_attributes", "list_term_candidates", "propose_limits"]

_MAX_PROPOSAL_COUNT = 5
_ACTIVE_POWER_UNITS = ("kw", "mw", "gw")


def list_limitable_attributes(study: StudyDocument) -> list[str]:
    """Return the attributes that can carry a limit, in table order."""
    return list_numeric_attributes(study)


def list_term_candidates(study: StudyDocument, attribute: str) -> list[str]:
    """Return the numeric attributes that may be terms of a limit on `attribute`."""
    terms = list_candidate_terms(load_limit_data(study), attribute)
    return [term.attribute for term in terms if term.category is None]


def propose_limits(study: StudyDocument) -> list[LimitSettings]:
    """Return the attributes most worth limiting, each with its unsafe direction.

    Interfaces come first, then loads and plants, then other active powers. Within each class the order is by
    the effect on security at fixed statuses.
    """
    if describe_unavailable(study):
        return []
    data = load_limit_data(study)
    rows = np.flatnonzero(data.is_learning)
    if not len(rows):
        return []
    distances = data.distances[:, rows]
    scales = [np.std(row[np.isfinite(row)]) if np.isfinite(row).any() else 0.0 for row in distances]
    worst_distances = (distances / np.array([scale or 1.0 for scale in scales])[:, np.newaxis]).min(axis=0)
    finite_distances = worst_distances[np.isfinite(worst_distances)]
    security = np.clip(worst_distances, finite_distances.min(initial=-1), finite_distances.max(initial=1))
    # The t-value of a slope is the same whichever of two variables is regressed on the other.
    estimator = SlopeEstimator(security, data.build_term_matrix(data.status_terms, rows))
    t_values = {
        name: estimator.fit_slope(data.build_term_matrix([LimitTerm(name, 1.0)], rows)[:, 0])[0].t_value
        for name in data.numeric_names
        if data.is_usable_input(name)
    }
    names = [name for name, t_value in t_values.items() if abs(t_value) >= MIN_T_VALUE]
    names.sort(key=lambda name: (_get_priority(name), -abs(t_values[name])))
    return [LimitSettings(name, is_upper=t_values[name] > 0) for name in names[:_MAX_PROPOSAL_COUNT]]


def _get_priority(name: str) -> int:
    """Return 0 for an interface, 1 for a load or plant, 2 for another active power, and 3 otherwise."""
    terms = parse_header(name).terms
    if split_unit(name)[1].casefold() not in _ACTIVE_POWER_UNITS or terms & UNCONTROLLED_POWER_WORDS:
        return 3
    if "interface" in terms:
        return 0
    return 1 if terms & SCHEDULED_POWER_WORDS else 2
