"""Retraining of a study's models after a change of data, roles, formulas or filters."""

from dataclasses import asdict, replace

from sevgui.data.inference.role_inference import AttributeSelection
from sevgui.data.preprocessing.pipeline import PreprocessedTable
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError
from sevgui.model.settings import UNKNOWN_KIND
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask, format_exclusion_notes


def build_retraining_tasks(old_study: StudyDocument, new_study: StudyDocument) -> list[TrainingTask]:
    """Return a task for each model whose data or column roles differ between `old_study` and `new_study`."""
    tasks = []
    for model in old_study.models.values():
        task = _build_updated_task(model, old_study, new_study)
        is_same_task = task.attributes == model.attributes and task.settings == model.settings
        if not (
            is_same_task
            and _is_training_data_unchanged(model, old_study.preprocessed, new_study.preprocessed)
        ):
            tasks.append(task)
    return tasks


def retrain_models(
    study: StudyDocument, tasks: list[TrainingTask], progress: ProgressCallback = ignore_progress
) -> tuple[StudyDocument, dict[str, str]]:
    """Run `tasks`, and return the updated study and an error message by severity for the failures.

    A model that fails to train is removed. Each replaced model becomes the baseline model of its severity.
    """
    models, failures = study.train_models([_add_exclusion_notes(task, study) for task in tasks], progress)
    for model in models:
        model.precompute_statistics()
        study = study.with_baseline_model(study.models[model.severity])
    for severity in failures:
        study = study.without_model(severity)
    return study.with_models(models), failures


def _build_updated_task(
    model: SeverityModel, old_study: StudyDocument, new_study: StudyDocument
) -> TrainingTask:
    """Return a task with the attributes and settings of `model`, updated for new columns and roles."""
    changed_columns = {
        name for name, role in new_study.roles.items() if _has_role_changed(role, old_study.roles.get(name))
    }
    new_attributes = {name for name in changed_columns if new_study.roles[name].role is Role.ATTRIBUTE}
    if new_attributes:  # a new column may leak the severity
        new_attributes &= set(_propose_attributes_or_empty(new_study, model.severity).attributes)
    selected_names = set(model.attributes) - changed_columns | new_attributes
    attributes = [name for name in new_study.roles if name in selected_names]
    old_defaults = asdict(old_study.propose_settings(model.severity))
    new_defaults = asdict(new_study.propose_settings(model.severity))
    if not (model.severity in changed_columns and new_study.roles[model.severity].is_user_defined):
        new_defaults["low_is_severe"] = old_defaults["low_is_severe"]
    settings = replace(
        model.settings, **{name: value for name, value in new_defaults.items() if value != old_defaults[name]}
    )
    if _get_result_definition(old_study) != _get_result_definition(new_study):
        settings = replace(settings, severity_kind=UNKNOWN_KIND, low_is_severe=None)
    return TrainingTask(model.severity, attributes, settings)


def _get_result_definition(study: StudyDocument) -> tuple[object, ...]:
    """Return the reshape settings that decide what the severity columns hold."""
    pivot = study.pipeline.pivot
    if pivot is None:
        return ()
    is_relative = pivot.base_case is not None and pivot.is_relative_to_base
    return pivot.result_column, pivot.is_pv_study, pivot.low_is_severe, is_relative


def _has_role_changed(role: ColumnRole, previous_role: ColumnRole | None) -> bool:
    """Return whether the column is new or its role changed.

    For a role that the user set, compare every field.
    """
    return previous_role is None or (
        role != previous_role if role.is_user_defined else role.role is not previous_role.role
    )


def _propose_attributes_or_empty(study: StudyDocument, severity: str) -> AttributeSelection:
    try:
        return study.propose_attributes(severity)
    except InputError:
        return AttributeSelection((), {}, ())  # training reports the problem with the severity


def _add_exclusion_notes(task: TrainingTask, study: StudyDocument) -> TrainingTask:
    attribute_choice = _propose_attributes_or_empty(study, task.severity)
    reasons = (
        dict.fromkeys(attribute_choice.attributes, "you unchecked it") | attribute_choice.exclusion_reasons
    )
    for name in task.attributes or ():
        reasons.pop(name, None)
    return replace(task, notes=format_exclusion_notes(replace(attribute_choice, exclusion_reasons=reasons)))


def _is_training_data_unchanged(
    model: SeverityModel, old_preprocessed: PreprocessedTable, new_preprocessed: PreprocessedTable
) -> bool:
    """Return whether every column that `model` was trained on has the same values and type as before."""
    old_table = model.dataset.table
    new_table = new_preprocessed.table
    settings = model.settings
    names = [
        model.severity,
        *model.attributes,
        *(name for name in (settings.weight, settings.group) if name in old_table),
    ]
    retyped_columns = {
        name
        for name, role in new_preprocessed.roles.items()
        if role.is_categorical != old_preprocessed.roles.get(name, role).is_categorical
    }
    return all(
        name in new_table and name not in retyped_columns and old_table[name].equals(new_table[name])
        for name in names
    )
