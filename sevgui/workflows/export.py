"""Export of a study's models to a file."""

import logging
from collections.abc import Sequence
from pathlib import Path

from sevgui.assessment.ranking import require_models
from sevgui.export.exporter import export_file
from sevgui.export.request import ExportRequest
from sevgui.formatting import format_count
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument

_logger = logging.getLogger(__name__)


def build_export_request(
    study: StudyDocument, study_name: str, severities: Sequence[str] | None, paper_size: str
) -> ExportRequest:
    """Return the default request for the models of `severities`, or for every model if it is None.

    Raise InputError if the study has no model, or none for one of `severities`.
    """
    require_models(study)
    models = [study.get_model(name) for name in dict.fromkeys(severities or study.models)]
    named_states = study.assessment_settings.named_states
    return ExportRequest(study, study_name, models, states=named_states, paper_size=paper_size)


def export_models(request: ExportRequest, path: Path, progress: ProgressCallback = ignore_progress) -> str:
    """Write `request` to `path` in the format of its suffix, and return a warning for the user, or ""."""
    _logger.info("Exporting %s to %s", format_count(len(request.models), "tree"), path)
    return export_file(request, path, progress)
