"""Changes to a study's table, by new data or a new pipeline, and retraining of the outdated models.

A change has two steps, so that the user can confirm between them: a `prepare_` function returns a
`TableChange`, and `apply_table_change` retrains.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from sevgui.data.preprocessing.column_matching import ColumnChanges, apply_renames, describe_column_changes
from sevgui.data.preprocessing.import_plan import ImportedTable
from sevgui.data.preprocessing.pipeline import PreprocessedTable, PreprocessingPipeline, run_pipeline
from sevgui.data.roles import ColumnRoles
from sevgui.formatting import format_count, format_quoted_list, format_table_size
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.study.retraining import build_retraining_tasks, retrain_models
from sevgui.training.trainer import TrainingTask

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TableChange:
    """A study with a new table but its old models, and a task for each model that is now outdated."""

    study: StudyDocument
    tasks: list[TrainingTask]

    @property
    def outdated_severities(self) -> list[str]:
        return [task.severity for task in self.tasks]

    @property
    def discards_edits(self) -> bool:
        """Whether retraining would replace a tree that the user edited."""
        return any(self.study.models[name].fitted_tree.is_edited for name in self.outdated_severities)


def build_pipeline_with_roles(study: StudyDocument, roles: ColumnRoles) -> PreprocessingPipeline:
    """Return the study's pipeline, with the `roles` that differ from the study's stored as user-assigned."""
    changed_roles = {name: role for name, role in roles.items() if role != study.roles[name]}
    return replace(study.pipeline, roles={**study.pipeline.roles, **changed_roles})


def prepare_pipeline_change(
    study: StudyDocument,
    pipeline: PreprocessingPipeline,
    progress: ProgressCallback = ignore_progress,
    preprocessed: PreprocessedTable | None = None,
) -> TableChange:
    """Apply `pipeline` to the study's imported table. `preprocessed` is its output, if already known."""
    if preprocessed is None:
        preprocessed = run_pipeline(study.imported_table, pipeline, progress)
    return _build_change(study, study.imported_table, pipeline, preprocessed)


def prepare_data_update(
    study: StudyDocument,
    imported: ImportedTable,
    column_changes: ColumnChanges,
    renames: Mapping[str, str],
    progress: ProgressCallback = ignore_progress,
) -> TableChange:
    """Replace the study's table with `imported`, and apply the study's pipeline to it.

    `column_changes` compares the two tables. `renames` maps the study's column names to those in `imported`;
    the study keeps its own.
    """
    table = apply_renames(imported.table, renames)
    old_names = {new_name: old_name for old_name, new_name in renames.items()}
    result_columns = tuple(old_names.get(name, name) for name in imported.plan.result_columns)
    pipeline = replace(
        study.pipeline,
        import_plan=replace(imported.plan, result_columns=result_columns),
        import_log=(*imported.change_log, *describe_column_changes(column_changes, renames)),
    )
    return prepare_table_change(study, table, pipeline, progress)


def prepare_table_change(
    study: StudyDocument,
    imported_table: pd.DataFrame,
    pipeline: PreprocessingPipeline,
    progress: ProgressCallback = ignore_progress,
) -> TableChange:
    """Replace the study's table with `imported_table`, and apply `pipeline` to it."""
    return _build_change(study, imported_table, pipeline, run_pipeline(imported_table, pipeline, progress))


def apply_table_change(
    change: TableChange, progress: ProgressCallback = ignore_progress
) -> tuple[StudyDocument, dict[str, str]]:
    """Retrain the outdated models, and return the study and an error message by severity for the failures.

    Each replaced model becomes the baseline model of its severity. A model that fails is removed.
    """
    _logger.info("Retraining %s", format_quoted_list(change.outdated_severities) or "no tree")
    return retrain_models(change.study, change.tasks, progress)


def _build_change(
    study: StudyDocument,
    imported_table: pd.DataFrame,
    pipeline: PreprocessingPipeline,
    preprocessed: PreprocessedTable,
) -> TableChange:
    new_study = study.with_table(imported_table, pipeline, preprocessed)
    tasks = build_retraining_tasks(study, new_study)
    table_size = format_table_size(new_study.table.shape)
    _logger.info("The table now has %s; %s outdated", table_size, format_count(len(tasks), "tree"))
    return TableChange(new_study, tasks)
