"""Proposed attributes and settings for a severity, and reuse of the user's choices for the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sevgui.data.columns import is_temporal, split_unit
from sevgui.data.inference.missing_targets import MissingTargets, classify_missing_targets
from sevgui.data.inference.role_inference import AttributeSelection
from sevgui.errors import InputError
from sevgui.model.settings import Settings
from sevgui.model.severity_kinds import SeverityKind
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask, format_exclusion_notes


@dataclass(frozen=True)
class TrainingProposal:
    """The initial choices for training one severity."""

    severity: str
    candidate_attributes: list[str]
    attribute_choice: AttributeSelection
    attributes: list[str]  # those of the existing model, or else the proposed ones
    settings: Settings
    missing_targets: MissingTargets


def propose_training(study: StudyDocument, severity: str) -> TrainingProposal:
    """Return the proposal for `severity`, starting from its existing model if the study has one."""
    attribute_choice = study.propose_attributes(severity)
    model = study.models.get(severity)
    column_dtypes = zip(study.table.columns.tolist(), study.table.dtypes.tolist(), strict=True)
    candidate_attributes = [
        name for name, dtype in column_dtypes if name != severity and not is_temporal(dtype)
    ]
    settings = model.settings if model else study.propose_settings(severity)
    return TrainingProposal(
        severity,
        candidate_attributes,
        attribute_choice,
        model.attributes if model else list(attribute_choice.attributes),
        settings,
        classify_missing_targets(
            study.table,
            severity,
            outcome_columns=set(study.pipeline.result_columns) - set(attribute_choice.attributes),
            low_is_severe=bool(model.settings.low_is_severe)
            if model
            else study.roles[severity].low_is_severe,
            is_level=settings.severity_kind == SeverityKind.LEVEL,
            profile=study.preprocessed.profile,
        ),
    )


def build_training_tasks(
    study: StudyDocument,
    proposal: TrainingProposal,
    selected_attributes: Sequence[str],
    settings: Settings,
    other_severities: Sequence[str] = (),
) -> list[TrainingTask]:
    """Return the tasks for `proposal.severity` and `other_severities`.

    Each other severity gets its own proposed attributes, with the user's additions and removals applied.
    """
    proposed_attributes = set(proposal.attribute_choice.attributes)
    added = set(selected_attributes) - proposed_attributes
    removed = proposed_attributes - set(selected_attributes)
    tasks = [_build_task(proposal.severity, proposal.attribute_choice, added, removed, settings)]
    for severity in other_severities:
        previous_settings = (
            study.models[severity].settings if severity in study.models else study.propose_settings(severity)
        )
        has_same_unit = split_unit(severity)[1] == split_unit(proposal.severity)[1]
        severity_settings = replace(
            settings,
            severity_kind=previous_settings.severity_kind,
            low_is_severe=previous_settings.low_is_severe,
            already_out=previous_settings.already_out,
            detect_failures=previous_settings.detect_failures,
            blank_severity=settings.blank_severity
            if has_same_unit and proposal.missing_targets.is_collapsed.any()
            else previous_settings.blank_severity,
        )
        try:
            tasks.append(
                _build_task(
                    severity,
                    study.propose_attributes(severity),
                    added - {severity},
                    removed,
                    severity_settings,
                )
            )
        except InputError:
            # training reports the error, and continues with the other tasks
            tasks.append(TrainingTask(severity, None, severity_settings))
    return tasks


def _build_task(
    severity: str,
    attribute_choice: AttributeSelection,
    added: set[str],
    removed: set[str],
    settings: Settings,
) -> TrainingTask:
    """Return a task on the proposed attributes plus `added` minus `removed`, with notes on the exclusions."""
    exclusion_reasons = {
        name: reason for name, reason in attribute_choice.exclusion_reasons.items() if name not in added
    }
    exclusion_reasons |= {name: "you unchecked it" for name in attribute_choice.attributes if name in removed}
    attributes = ({*attribute_choice.attributes} - removed - {settings.weight, settings.group}) | added
    return TrainingTask(
        severity,
        sorted(attributes),
        settings,
        format_exclusion_notes(replace(attribute_choice, exclusion_reasons=exclusion_reasons)),
    )
