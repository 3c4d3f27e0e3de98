"""Import of table files, and creation of a study from the result."""

import logging
from collections.abc import Sequence
from importlib.resources import as_file, files
from pathlib import Path

import pandas as pd

from sevgui.data.preprocessing.import_plan import ImportedTable
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline, run_pipeline
from sevgui.data.readers.format_defaults import FormatDefaults
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS, ReadOptions
from sevgui.errors import InputError
from sevgui.formatting import format_table_size
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.workflows.import_draft import ImportDraft, ImportDraftFile

_logger = logging.getLogger(__name__)


def import_tables(
    paths: Sequence[Path],
    options: ReadOptions = AUTO_DETECT_OPTIONS,
    format_defaults: FormatDefaults | None = None,
    progress: ProgressCallback = ignore_progress,
) -> ImportedTable:
    """Read `paths` with `options`, and stack or join them as the import dialog would propose.

    Raise the InputError of the first unreadable file, or of the merge.
    """
    draft_files = tuple(ImportDraftFile(path, options, format_defaults=format_defaults) for path in paths)
    draft = ImportDraft(draft_files).evaluate_sources(progress)
    if isinstance(draft.outcome, ImportedTable):
        return draft.outcome
    for outcome in (*(file.outcome for file in draft.files), draft.outcome):
        if isinstance(outcome, InputError):
            raise outcome
    raise InputError("There is no file to import.")


def create_study(
    table: pd.DataFrame, pipeline: PreprocessingPipeline, progress: ProgressCallback = ignore_progress
) -> StudyDocument:
    """Return a study without models, with `pipeline` already applied to `table`."""
    study = StudyDocument(table).with_table(table, pipeline, run_pipeline(table, pipeline, progress))
    _logger.info("Created a study of %s", format_table_size(study.table.shape))
    return study


def build_import_pipeline(imported: ImportedTable) -> PreprocessingPipeline:
    """Return a pipeline without steps that records the plan and the change log of `imported`."""
    return PreprocessingPipeline(imported.plan, import_log=imported.change_log)


def create_imported_study(
    imported: ImportedTable, progress: ProgressCallback = ignore_progress
) -> StudyDocument:
    """Return a study of `imported`, without models."""
    return create_study(imported.table, build_import_pipeline(imported), progress)


def create_example_study(progress: ProgressCallback = ignore_progress) -> StudyDocument:
    """Return a study of the bundled voltage security table."""
    with as_file(files("sevgui.resources") / "voltage_security.csv") as path:
        imported = import_tables([path], progress=progress)
    return create_imported_study(imported, progress)
