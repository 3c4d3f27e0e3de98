"""The study document that the window edits and saves: a table, its column roles and its models."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import pandas as pd

from sevgui.data.columns import is_numeric, require_column, validate_table
from sevgui.data.inference.role_inference import (
    AttributeSelection,
    rank_severity_candidates,
    select_attributes,
)
from sevgui.data.preprocessing.pipeline import (
    PreprocessedTable,
    PreprocessingPipeline,
    get_training_roles,
    run_pipeline,
)
from sevgui.data.roles import ColumnRoles, Role
from sevgui.errors import InputError, format_suggestion
from sevgui.model.settings import Settings
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.assessment_settings import AssessmentSettings
from sevgui.study.document_details import DocumentDetails
from sevgui.study.operating_limits import OperatingLimits
from sevgui.study.verification_record import VerificationRecord
from sevgui.training.trainer import ModelTrainer, TrainingTask

if TYPE_CHECKING:  # most studies have no network, and need not import the solver's modules
    from sevgui.grid.verification.study_network import StudyNetwork


class StudyDocument:
    """An immutable study: each edit returns a new document.

    The constructor's `table` is the table as imported, before `pipeline` is applied.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        models: Iterable[SeverityModel] = (),
        pipeline: PreprocessingPipeline | None = None,
    ) -> None:
        self.imported_table = validate_table(table)
        self.pipeline = pipeline or PreprocessingPipeline()
        self.models: Mapping[str, SeverityModel] = _index_by_severity(models)
        # earlier models, for comparison
        self.baseline_models: Mapping[str, SeverityModel] = _index_by_severity(())
        self.assessment_settings = AssessmentSettings()
        self.operating_limits: OperatingLimits | None = None
        self.document_details = DocumentDetails()
        self.network: StudyNetwork | None = None
        self.verification_record = VerificationRecord()

    def __repr__(self) -> str:
        return f"<Study of {len(self.table)} states, with models of {list(self.models)}>"

    @cached_property
    def preprocessed(self) -> PreprocessedTable:
        return run_pipeline(self.imported_table, self.pipeline)

    @property
    def table(self) -> pd.DataFrame:
        """The table after preprocessing."""
        return self.preprocessed.table

    @property
    def roles(self) -> ColumnRoles:
        return self.preprocessed.roles

    @property
    def change_log(self) -> tuple[str, ...]:
        """Messages that record everything dropped or changed between the source files and `table`."""
        return self.preprocessed.change_log

    @property
    def severities(self) -> list[str]:
        """The names of the severities, trained or not, in table order."""
        severity_names = [
            name for name, role in self.roles.items() if role.role is Role.SEVERITY or name in self.models
        ]
        return severity_names + [name for name in self.models if name not in self.roles]

    @cached_property
    def candidate_severities(self) -> tuple[str, ...]:
        """The columns that could be a severity, most likely first."""
        return tuple(rank_severity_candidates(self.table, self.roles))

    def get_model(self, severity: str) -> SeverityModel:
        """Return the model of `severity`, or raise InputError."""
        if severity not in self.models:
            hint = format_suggestion(severity, self.models) or f" It has: {', '.join(self.models) or 'none'}."
            raise InputError(f'The study has no tree for "{severity}".{hint}')
        return self.models[severity]

    def propose_attributes(self, severity: str) -> AttributeSelection:
        return select_attributes(
            self.table,
            severity,
            get_training_roles(severity, self.pipeline, self.roles),
            self.preprocessed.profile,
        )

    def propose_settings(self, severity: str) -> Settings:
        """Return the default settings, with the weight, group and direction that the column roles specify."""
        weight_columns = (
            name for name, role in self.roles.items() if role.role is Role.WEIGHT and role.is_user_defined
        )
        group_columns = (
            name for name, role in self.roles.items() if role.role is Role.GROUP and role.is_user_defined
        )
        low_is_severe = severity in self.roles and self.roles[severity].low_is_severe
        return Settings(
            weight=next(weight_columns, None), group=next(group_columns, "auto"), low_is_severe=low_is_severe
        )

    def train_models(
        self, tasks: Sequence[TrainingTask], progress: ProgressCallback = ignore_progress
    ) -> tuple[list[SeverityModel], dict[str, str]]:
        """Return the trained models, and an error message by severity for the tasks that failed."""
        results = ModelTrainer(self.table, self.roles, self.pipeline).train_models(tasks, progress)
        failures = {
            task.severity: str(result)
            for task, result in zip(tasks, results, strict=True)
            if isinstance(result, InputError)
        }
        return [result for result in results if isinstance(result, SeverityModel)], failures

    def with_models(self, models: Iterable[SeverityModel]) -> StudyDocument:
        """Return a study with `models` added, replacing any of the same severity."""
        return self._copy_with(models=MappingProxyType({**self.models, **_index_by_severity(models)}))

    def with_severities(self, severities: Sequence[str]) -> StudyDocument:
        """Return a study in which `severities` have that role, so that none is an attribute of another."""
        updated_roles = {
            name: replace(
                self.roles[name], role=Role.SEVERITY, is_categorical=False, reason="", is_user_defined=True
            )
            for name in severities
            if self.roles[name].role is not Role.SEVERITY
        }
        if not updated_roles:
            return self
        pipeline = replace(self.pipeline, roles={**self.pipeline.roles, **updated_roles})
        return self._copy_with(
            pipeline=pipeline, preprocessed=replace(self.preprocessed, roles={**self.roles, **updated_roles})
        )

    def without_model(self, severity: str) -> StudyDocument:
        """Return a study without the model and the baseline model of `severity`."""
        return self._copy_with(
            models=_index_by_severity(model for model in self.models.values() if model.severity != severity),
            baseline_models=_index_by_severity(
                model for model in self.baseline_models.values() if model.severity != severity
            ),
        )

    def with_baseline_model(self, model: SeverityModel) -> StudyDocument:
        return self._copy_with(
            baseline_models=MappingProxyType({**self.baseline_models, model.severity: model})
        )

    def with_criteria(
        self,
        required_margin: float | None = None,
        confidence: float | None = None,
        limits: Mapping[str, float] | None = None,
        allowed_load_loss: float | None = None,
        margin_column: str | None = None,
    ) -> StudyDocument:
        """Return a study with these criteria. None keeps a criterion; `limits` adds to the stored ones.

        Raise InputError for an invalid value, or a key of `limits` that is not a severity of the study.
        """
        settings = self.assessment_settings
        if required_margin is not None:
            settings = replace(settings, required_margin=required_margin)
        if confidence is not None:
            settings = replace(settings, confidence=confidence)
        if allowed_load_loss is not None:
            settings = replace(settings, allowed_load_loss=allowed_load_loss)
        if margin_column is not None:
            if not is_numeric(require_column(self.table, margin_column)) or margin_column in self.severities:
                raise InputError(
                    f'"{margin_column}" can\'t be the pre-contingency margin: it is a severity or text.'
                )
            settings = replace(settings, margin_column=margin_column)
        for severity in limits or ():
            if severity not in self.severities:
                hint = format_suggestion(severity, self.severities)
                raise InputError(
                    f'A limit is given for "{severity}", which is not a severity of the study.{hint}'
                )
        if limits:
            settings = replace(settings, limits={**settings.limits, **limits})
        return self.with_assessment_settings(settings)

    def with_assessment_settings(self, assessment_settings: AssessmentSettings) -> StudyDocument:
        return self._copy_with(assessment_settings=assessment_settings)

    def with_operating_limits(self, operating_limits: OperatingLimits | None) -> StudyDocument:
        return self._copy_with(operating_limits=operating_limits)

    def with_document_details(self, document_details: DocumentDetails) -> StudyDocument:
        return self._copy_with(document_details=document_details)

    def with_network(self, network: StudyNetwork | None) -> StudyDocument:
        return self._copy_with(network=network)

    def with_verification_record(self, record: VerificationRecord) -> StudyDocument:
        return self._copy_with(verification_record=record)

    def with_table(
        self, imported_table: pd.DataFrame, pipeline: PreprocessingPipeline, preprocessed: PreprocessedTable
    ) -> StudyDocument:
        """Return a study with a new table and the same models.

        The `retraining` module updates the stale ones.
        """
        return self._copy_with(imported_table=imported_table, pipeline=pipeline, preprocessed=preprocessed)

    def _copy_with(self, **changes: Any) -> StudyDocument:
        """Return a shallow copy with the attributes in `changes` replaced, cached properties included."""
        study = copy(self)
        vars(study).update(changes)
        return study


def _index_by_severity(models: Iterable[SeverityModel]) -> Mapping[str, SeverityModel]:
    """Return a read-only mapping of `models` by severity. Raise InputError for a duplicate severity."""
    models_by_severity: dict[str, SeverityModel] = {}
    for model in models:
        if models_by_severity.setdefault(model.severity, model) is not model:
            raise InputError(
                f'A study holds one model for each severity, but got two for "{model.severity}".'
            )
    return MappingProxyType(models_by_severity)
