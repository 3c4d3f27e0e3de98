"""Addition of the post-contingency margins and the worst cases to a study's table."""

from dataclasses import replace

from sevgui.assessment.security.margins import find_margin_column
from sevgui.data.columns import split_unit
from sevgui.data.preprocessing.derived_severities import WORST_CASE, DerivedSeverityPlan, SeveritySource
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list
from sevgui.model.severity_kinds import parse_severity_kind, resolve_settings
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.table_changes import TableChange, prepare_pipeline_change


def prepare_derived_severities(
    study: StudyDocument, progress: ProgressCallback = ignore_progress
) -> TableChange:
    """Return the change that adds the derived severities, as a step of the study's pipeline.

    Raise InputError if nothing new can be derived, or if a worst case would omit a severity of unknown kind.
    """
    base_study = study
    if study.pipeline.derived_severities:
        base_pipeline = replace(study.pipeline, derived_severities=None)
        base_study = prepare_pipeline_change(study, base_pipeline).study
    names = [name for name in base_study.severities if name in base_study.roles]
    sources = {name: _build_source(base_study, name) for name in names}
    known_sources = tuple(
        source for source in sources.values() if source and source.contingency != WORST_CASE
    )
    unknown_names = [name for name, source in sources.items() if source is None]
    known_units = {split_unit(source.name)[1] for source in known_sources}
    # A worst case that omitted a contingency could call an insecure state secure.
    if blocking_names := [
        name for name in unknown_names if not known_sources or split_unit(name)[1] in known_units | {""}
    ]:
        raise InputError(
            f"It is not known what these severities measure: {format_quoted_list(blocking_names)}. "
            "Say so in Tree > Train, or give them another role in Edit > Column Roles."
        )
    plan = DerivedSeverityPlan(known_sources, find_margin_column(base_study))
    change = prepare_pipeline_change(study, replace(study.pipeline, derived_severities=plan), progress)
    if change.study.table.equals(study.table):
        raise InputError(
            "There is no severity to add. A post-contingency margin needs a loss of margin and the "
            "pre-contingency margin, and a worst case needs two severities of one kind and unit."
        )
    return change


def _build_source(study: StudyDocument, severity: str) -> SeveritySource | None:
    """Return `severity` with the settings of its model or else the proposed ones; None if of unknown kind."""
    model = study.models.get(severity)
    settings = resolve_settings(
        model.settings if model else study.propose_settings(severity),
        severity,
        study.table.columns,
        study.pipeline,
        study.roles[severity].low_is_severe,
    )
    kind = parse_severity_kind(settings.severity_kind)
    if kind is None:
        return None
    return SeveritySource(
        severity, kind.value, bool(settings.low_is_severe), settings.already_out, settings.detect_failures
    )
