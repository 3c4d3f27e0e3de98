"""The check that a remedial action does not lower the post-contingency margin.

A smaller loss of margin is no gain if the action takes more than that from the pre-contingency margin, as
opening a line can.
"""

import math

from sevgui.assessment.margin_effect import MarginEffectEstimator
from sevgui.assessment.operating_state import StateEstimate, estimate_state
from sevgui.data.columns import split_unit
from sevgui.model.domains import AttributeDomain
from sevgui.model.severity_kinds import SeverityKind, get_severity_kind
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import WarningKind
from sevgui.progress import ProgressCallback
from sevgui.study.assessment_settings import OperatingState

# A loading or a voltage says nothing of the loss of margin, so an action on one may take only this fraction
# of the pre-contingency margin.
_MAX_MARGIN_FRACTION_FOR_LEVEL = 0.1


class RemedialMarginCheck:
    """Estimates what changes to one state, given by `values` and `current_estimate`, do to its margins."""

    def __init__(
        self,
        model: SeverityModel,
        margin_column: str,
        values: OperatingState,
        current_estimate: StateEstimate,
        progress: ProgressCallback,
    ) -> None:
        self._model = model
        self._margin_column = margin_column
        self._values = values
        self._current_estimate = current_estimate
        self._kind = get_severity_kind(model) or _assume_severity_kind(model, margin_column)
        self._estimator = MarginEffectEstimator(model.dataset, margin_column, progress)
        self._pre_margin = AttributeDomain(margin_column).encode_value(values.get(margin_column))
        if math.isnan(self._pre_margin):
            self._pre_margin = self._estimator.typical_margin

    def estimate_margin_change(self, changes: OperatingState) -> float:
        """Return the change of the pre-contingency margin, or NaN if the table cannot show it."""
        return self._estimator.estimate_change(self._values, changes) if changes else 0.0

    def keeps_post_margin(
        self, changed_state: OperatingState, new_estimate: StateEstimate, margin_change: float
    ) -> bool:
        """Return whether `changed_state` has at least the current post-contingency margin.

        `margin_change` is the result of `estimate_margin_change`; for NaN, return False.
        """
        if math.isnan(margin_change):
            return False
        model = self._model
        current = self._current_estimate
        may_collapse = any(warning.kind is WarningKind.COLLAPSE for warning in current.warnings)
        new_pre_margin = self._pre_margin + margin_change
        if self._kind is SeverityKind.LEVEL:
            if may_collapse:
                return new_pre_margin > 0
            return margin_change >= -_MAX_MARGIN_FRACTION_FOR_LEVEL * max(self._pre_margin, 0)
        sign = get_severity_sign(model)
        new_severities = [new_estimate.estimate]
        if any(domain.name == self._margin_column for domain in model.split_domains):
            shifted_state = {**changed_state, self._margin_column: new_pre_margin}
            new_severities.append(estimate_state(model, shifted_state).estimate)
        post_margin = -sign * current.estimate
        new_post_margin = min(-sign * severity for severity in new_severities)
        if self._kind is SeverityKind.MARGIN_LOSS:
            post_margin += self._pre_margin
            new_post_margin += new_pre_margin
        if may_collapse:  # the estimate covers only the states that had a result
            post_margin = min(post_margin, 0)
        return new_post_margin >= post_margin


def _assume_severity_kind(model: SeverityModel, margin_column: str) -> SeverityKind:
    """Return the kind by which to check a severity of unknown kind. This only ever drops actions."""
    units = {split_unit(model.severity)[1], split_unit(margin_column)[1]} - {""}
    if len(units) > 1:
        return SeverityKind.LEVEL
    if model.settings.low_is_severe and model.tree["mean"][0] > 0:
        return SeverityKind.MARGIN
    return SeverityKind.MARGIN_LOSS
