"""Conversion between a study's dataclasses and the records that store them."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, convert, structs

from sevgui.data.pivot_settings import PivotSettings
from sevgui.data.preprocessing.computed_columns import list_entry_inputs
from sevgui.data.preprocessing.derived_severities import DerivedSeverityPlan, SeveritySource
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.import_plan import ImportPlan, ImportSource
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.data.readers.read_options import ReadOptions
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.model.domains import AttributeDomain
from sevgui.storage.schema import (
    AssessmentSettingsRecord,
    ColumnRoleRecord,
    DerivedSeverityPlanRecord,
    DomainRecord,
    FormulaRecord,
    ImportPlanRecord,
    ImportSourceRecord,
    PipelineRecord,
    PivotRecord,
    ReadOptionsRecord,
    SeveritySourceRecord,
)
from sevgui.study.assessment_settings import AssessmentSettings


def encode_fields[Record: Struct](source: object, record_type: type[Record], **overrides: Any) -> Record:
    """Return a record whose fields are `overrides`, or else the attributes of `source` of the same names."""
    values = {name: getattr(source, name) for name in record_type.__struct_fields__}
    return record_type(**values | overrides)


def decode_fields[Target](record: Struct, target_type: Callable[..., Target], **overrides: Any) -> Target:
    """Return a `target_type` whose fields are `overrides`, or else those of `record`."""
    return target_type(**structs.asdict(record) | overrides)


def convert_nested[Target](source: object, target_type: type[Target]) -> Target:
    """Return nested dataclasses as records, or the reverse, matching their fields by name."""
    return convert(source, target_type, from_attributes=True)


def encode_roles(roles: ColumnRoles) -> dict[str, ColumnRoleRecord]:
    return {name: encode_fields(role, ColumnRoleRecord, role=role.role.value) for name, role in roles.items()}


def decode_roles(records: Mapping[str, ColumnRoleRecord]) -> dict[str, ColumnRole]:
    return {
        name: decode_fields(record, ColumnRole, role=Role(record.role)) for name, record in records.items()
    }


def encode_assessment_settings(settings: AssessmentSettings) -> AssessmentSettingsRecord:
    named_states = {name: dict(state) for name, state in settings.named_states.items()}
    return encode_fields(
        settings, AssessmentSettingsRecord, named_states=named_states, limits=dict(settings.limits)
    )


def encode_domain(domain: AttributeDomain) -> DomainRecord:
    if domain.is_categorical:
        return DomainRecord(name=domain.name, categories=domain.categories)
    return DomainRecord(name=domain.name, low=str(domain.low), high=str(domain.high))


def decode_domain(record: DomainRecord) -> AttributeDomain:
    if record.categories is not None:
        return AttributeDomain(record.name, record.categories)
    return AttributeDomain(record.name, None, float(record.low), float(record.high))


def encode_pipeline(pipeline: PreprocessingPipeline) -> PipelineRecord:
    return PipelineRecord(
        import_plan=_encode_import_plan(pipeline.import_plan) if pipeline.import_plan else None,
        pivot=encode_fields(pipeline.pivot, PivotRecord) if pipeline.pivot else None,
        formulas=tuple(encode_fields(formula, FormulaRecord) for formula in pipeline.formulas),
        filters=pipeline.filters,
        roles=encode_roles(pipeline.roles),
        import_log=pipeline.import_log,
        derived_severities=_encode_derived_plan(pipeline.derived_severities),
    )


def decode_pipeline(record: PipelineRecord) -> PreprocessingPipeline:
    """Return the stored pipeline. Raise InputError for an invalid read option, formula or filter."""
    pipeline = PreprocessingPipeline(
        import_plan=_decode_import_plan(record.import_plan) if record.import_plan else None,
        pivot=decode_fields(record.pivot, PivotSettings) if record.pivot else None,
        formulas=tuple(decode_fields(formula, Formula) for formula in record.formulas),
        filters=record.filters,
        roles=decode_roles(record.roles),
        import_log=record.import_log,
        derived_severities=_decode_derived_plan(record.derived_severities),
    )
    for entry in pipeline.entries:
        list_entry_inputs(entry)  # raises on a syntax error
    return pipeline


def _encode_derived_plan(plan: DerivedSeverityPlan | None) -> DerivedSeverityPlanRecord | None:
    if plan is None:
        return None
    sources = tuple(encode_fields(source, SeveritySourceRecord) for source in plan.sources)
    return encode_fields(plan, DerivedSeverityPlanRecord, sources=sources)


def _decode_derived_plan(record: DerivedSeverityPlanRecord | None) -> DerivedSeverityPlan | None:
    if record is None:
        return None
    sources = tuple(decode_fields(source, SeveritySource) for source in record.sources)
    return decode_fields(record, DerivedSeverityPlan, sources=sources)


def _encode_import_plan(plan: ImportPlan) -> ImportPlanRecord:
    sources = tuple(
        ImportSourceRecord(name=source.name, options=encode_fields(source.options, ReadOptionsRecord))
        for source in plan.sources
    )
    detected_options = encode_fields(plan.detected_options, ReadOptionsRecord)
    return encode_fields(plan, ImportPlanRecord, sources=sources, detected_options=detected_options)


def _decode_import_plan(record: ImportPlanRecord) -> ImportPlan:
    sources = tuple(
        ImportSource(source.name, decode_fields(source.options, ReadOptions)) for source in record.sources
    )
    detected_options = decode_fields(record.detected_options, ReadOptions)
    return decode_fields(record, ImportPlan, sources=sources, detected_options=detected_options)
