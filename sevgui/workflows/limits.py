"""Deriving a study's operating limits, filing them and writing them to a file."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from sevgui.assessment.operating_limits.derivation import derive_limits
from sevgui.errors import InputError, format_suggestion
from sevgui.formatting import format_count
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import LimitSettings

_logger = logging.getLogger(__name__)


def add_operating_limits(
    study: StudyDocument, settings: LimitSettings, progress: ProgressCallback = ignore_progress
) -> StudyDocument:
    """Return `study` with newly derived limits, in place of any that it had."""
    limits = derive_limits(study, settings, progress)
    _logger.info("Derived limits on %s in %s", limits.attribute, format_count(len(limits.regions), "region"))
    return study.with_operating_limits(limits)


def set_document_details(study: StudyDocument, details: Mapping[str, str]) -> StudyDocument:
    """Return `study` with `details`, by field name. Raise InputError for an unknown name."""
    field_names = asdict(study.document_details)
    for name in details:
        if name not in field_names:
            hint = format_suggestion(name, field_names) or f" They are: {', '.join(field_names)}."
            raise InputError(f'"{name}" is not a document detail.{hint}')
    return study.with_document_details(replace(study.document_details, **details))


def write_limits(
    study: StudyDocument,
    path: Path,
    progress: ProgressCallback = ignore_progress,
    study_name: str = "",
    paper_size: str = "A4",
) -> None:
    """Write the limits of `study` in the format of the suffix of `path`. Raise InputError if out of date."""
    # The exporter loads Qt and matplotlib, which a script that only derives limits doesn't need.
    from sevgui.export.limits.exporter import export_limits

    _logger.info("Exporting the operating limits to %s", path)
    export_limits(study, path, progress, study_name, paper_size)
