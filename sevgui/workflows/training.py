"""Training of one or several severities, and retraining without an attribute."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from sevgui.data.columns import require_column
from sevgui.data.inference.role_inference import AttributeSelection
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask, format_exclusion_notes, train_model

_logger = logging.getLogger(__name__)
_MAX_REPORTED_REASONS = 6


@dataclass(frozen=True, eq=False)
class TrainingOutcome:
    """The result of training or refining some models of a study."""

    models: Sequence[SeverityModel]
    failures: Mapping[str, str]  # the error message of each severity that failed

    def add_to_study(self, study: StudyDocument) -> StudyDocument:
        """Return `study` with the models, and with the severity role on theirs and the failed columns."""
        severities = [*(model.severity for model in self.models), *self.failures]
        return study.with_severities(severities).with_models(self.models)


def train_on_table(
    table: pd.DataFrame,
    severity: str,
    attributes: Sequence[str] | None = None,
    settings: Settings | None = None,
    progress: ProgressCallback | None = None,
) -> SeverityModel:
    """Return a model of `severity` for a table that belongs to no study."""
    _logger.info('Training "%s"', severity)
    model = train_model(table, severity, attributes, settings, progress)
    _log_model(model)
    return model


def propose_tasks(
    study: StudyDocument,
    severities: Sequence[str],
    attributes: Sequence[str] | None = None,
    setting_overrides: Mapping[str, Any] | None = None,
) -> list[TrainingTask]:
    """Return a task for each distinct severity, with its proposed settings and `setting_overrides`.

    If `attributes` is None, training selects them. Raise InputError for an unknown column.
    """
    import_plan = study.pipeline.import_plan
    source_names = [source.name for source in import_plan.sources] if import_plan else []
    for name in (*severities, *(attributes or ())):
        require_column(study.table, name, format_quoted_list(source_names) or "the table")
    # A direction of None lets a given kind decide it.
    overrides: dict[str, Any] = {"low_is_severe": None, **(setting_overrides or {})}
    return [
        TrainingTask(name, attributes, replace(study.propose_settings(name), **overrides))
        for name in dict.fromkeys(severities)
    ]


def train_severities(
    study: StudyDocument, tasks: Sequence[TrainingTask], progress: ProgressCallback = ignore_progress
) -> TrainingOutcome:
    """Run `tasks` on the table of `study`. Raise InputError if every task fails.

    No task's column is selected as an attribute of another.
    """
    severities = [task.severity for task in tasks]
    _logger.info("Training %s on %s", format_quoted_list(severities), format_count(len(study.table), "state"))
    models, failures = study.with_severities(severities).train_models(tasks, progress)
    for model in models:
        _log_model(model)
    return build_outcome(models, failures)


def build_outcome(models: Sequence[SeverityModel], failures: Mapping[str, str]) -> TrainingOutcome:
    """Log `failures` and return the outcome. Raise InputError if there are failures but no model."""
    for severity, reason in failures.items():
        _logger.info('"%s" failed: %s', severity, reason)
    if failures and not models:
        reasons = list(dict.fromkeys(failures.values()))
        if len(reasons) > _MAX_REPORTED_REASONS:
            reasons[_MAX_REPORTED_REASONS:] = [f"And {len(reasons) - _MAX_REPORTED_REASONS:,} more."]
        raise InputError("\n".join(reasons))
    return TrainingOutcome(models, failures)


def retrain_without_attribute(
    study: StudyDocument, model: SeverityModel, attribute: str, progress: ProgressCallback = ignore_progress
) -> SeverityModel:
    """Retrain `model` with the same settings but without `attribute`. Raise InputError if training fails."""
    other_attributes = [name for name in model.attributes if name != attribute]
    if not other_attributes:
        raise InputError(f'"{attribute}" is this tree\'s only attribute, so there is none to take its place.')
    selection = AttributeSelection(tuple(other_attributes), {attribute: "you retrained without it"}, ())
    notes = (*model.notes, *format_exclusion_notes(selection))
    _logger.info('Retraining "%s" without "%s"', model.severity, attribute)
    task = TrainingTask(model.severity, other_attributes, model.settings, notes)
    (retrained_model,) = train_severities(study, [task], progress).models
    return replace(retrained_model, notes=tuple(dict.fromkeys(retrained_model.notes)))


def _log_model(model: SeverityModel) -> None:
    _logger.info('Trained "%s" from %s', model.severity, format_count(len(model.attributes), "attribute"))
