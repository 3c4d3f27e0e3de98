"""The worst contingency for each state of a table."""

import numpy as np
import pandas as pd

from sevgui.model.prediction import BatchPrediction
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.model.warning_rules import WarningKind


class WorstContingencyTracker:
    """Tracks each state's worst contingency on one scale. A possible collapse is worse than any estimate."""

    def __init__(self, state_count: int) -> None:
        self.estimate = np.full(state_count, np.nan)
        self._severity_names = list[str]()
        self._worst_indices = np.full(state_count, -1)
        self._may_collapse = np.zeros(state_count, np.bool_)

    def add_predictions(self, model: SeverityModel, batch: BatchPrediction) -> None:
        """Record `model` for each state where it applies and is worse than the current worst."""
        estimate = batch.outputs["estimate"]
        may_collapse = batch.get_warning_mask(WarningKind.COLLAPSE)
        is_higher = ~(get_severity_sign(model) * estimate <= get_severity_sign(model) * self.estimate)
        is_worse = np.where(may_collapse == self._may_collapse, is_higher, may_collapse)
        is_worse &= ~batch.get_warning_mask(WarningKind.DOES_NOT_APPLY)
        self._worst_indices[is_worse] = len(self._severity_names)
        self.estimate[is_worse] = estimate[is_worse]
        self._may_collapse |= is_worse & may_collapse
        self._severity_names.append(model.severity)

    @property
    def severity(self) -> pd.Categorical[str]:
        """The name of each state's worst severity; missing if no contingency applies."""
        return pd.Categorical.from_codes(self._worst_indices, pd.Index(self._severity_names))
