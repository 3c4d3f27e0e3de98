"""Filtering and ordering of a study's contingencies without an operating state."""

from collections.abc import Iterable
from enum import StrEnum

from sevgui.assessment.ranking import SeverityScale
from sevgui.assessment.security.security_bounds import find_imputed_collapse_rows
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.study.document import StudyDocument


class ContingencyFilter(StrEnum):
    """The filters of a list of contingencies. Each value is a display label."""

    ALL = "All"
    TRAINED = "Trained"
    NOT_TRAINED = "Not trained"
    UNSOLVED = "With unsolved states"

    def matches(self, model: SeverityModel | None) -> bool:
        """Return whether the filter keeps the contingency of `model`, which is None if it is not trained."""
        match self:
            case ContingencyFilter.ALL:
                return True
            case ContingencyFilter.TRAINED:
                return model is not None
            case ContingencyFilter.NOT_TRAINED:
                return model is None
            case ContingencyFilter.UNSOLVED:
                return model is not None and count_unsolved_states(model) > 0


def count_unsolved_states(model: SeverityModel) -> int:
    """Return the number of table rows with no result, whether they were left out or given a severity."""
    return len({*model.dataset.collapsed_rows.tolist(), *find_imputed_collapse_rows(model).tolist()})


def get_mean_severity(model: SeverityModel) -> float:
    return float(model.tree["mean"][0])


def sort_worst_first(study: StudyDocument, severities: Iterable[str]) -> list[str]:
    """Return `severities` by decreasing unsolved count, then by scale and mean severity; untrained last."""
    scale_indices: dict[SeverityScale, int] = {}

    def get_sort_key(severity: str) -> tuple[bool, int, int, float]:
        model = study.models.get(severity)
        if model is None:
            return True, 0, 0, 0.0
        scale_index = scale_indices.setdefault(SeverityScale.from_model(model), len(scale_indices))
        return (
            False,
            -count_unsolved_states(model),
            scale_index,
            -get_severity_sign(model) * get_mean_severity(model),
        )

    return sorted(severities, key=get_sort_key)
