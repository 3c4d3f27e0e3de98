"""Setting the kind of severities that already have a tree, without training again."""

from collections.abc import Mapping

from sevgui.assessment.security.kind_question import list_similar_severities
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_kinds import assign_severity_kind, get_severity_kind
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument


def list_unknown_kinds(study: StudyDocument) -> list[str]:
    """Return the severities whose tree has no kind."""
    return [name for name, model in study.models.items() if get_severity_kind(model) is None]


def set_severity_kinds(study: StudyDocument, kinds: Mapping[str, str]) -> StudyDocument:
    """Return `study` with `kinds`, by severity. Raise InputError for an unknown severity or kind."""
    return study.with_models(
        assign_severity_kind(study.get_model(name), kind) for name, kind in kinds.items()
    )


def confirm_severity_kind(
    study: StudyDocument,
    severity: str,
    kind: str,
    low_is_severe: bool | None = None,
    progress: ProgressCallback = ignore_progress,
) -> StudyDocument:
    """Return `study` with `kind` on `severity`, and on the similar severities that have no kind yet."""
    names = [severity]
    if kind != UNKNOWN_KIND:
        names += list_similar_severities(study, severity, list_unknown_kinds(study))
    models = []
    for index, name in enumerate(names):
        progress(index / len(names), "Setting the kind")
        models.append(
            assign_severity_kind(study.get_model(name), kind, low_is_severe).precompute_statistics()
        )
    return study.with_models(models)
