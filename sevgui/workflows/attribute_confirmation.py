"""The user's answer to whether a dominant attribute is known before the contingency."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sevgui.data.roles import Role
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument
from sevgui.training.dominant_attribute import find_dominant_attribute
from sevgui.workflows.table_changes import TableChange, build_pipeline_with_roles, prepare_pipeline_change


def find_unconfirmed_attributes(
    study: StudyDocument, models: Iterable[SeverityModel]
) -> dict[str, list[str]]:
    """Return, for each unconfirmed attribute that dominates one of `models`, the severities it dominates."""
    severities_by_attribute: dict[str, list[str]] = {}
    for model in models:
        if name := find_dominant_attribute(model, study.roles):
            severities_by_attribute.setdefault(name, []).append(model.severity)
    return severities_by_attribute


def prepare_attribute_answers(
    study: StudyDocument, is_known_by_name: Mapping[str, bool], progress: ProgressCallback = ignore_progress
) -> TableChange:
    """Return the change that stores each answer as a user-assigned role.

    An attribute that is not known before the contingency is ignored, which outdates the trees that have it.
    """
    confirmed_roles = {}
    ignored_roles = {}
    for name, is_known in is_known_by_name.items():
        role = replace(study.roles[name], role=Role.ATTRIBUTE, reason="", is_user_defined=True)
        if is_known:
            # Keep the type that training gave the column, which differs from the role's for an integer code.
            is_categorical = any(
                model.dataset.domains[name].is_categorical
                for model in study.models.values()
                if name in model.attributes
            )
            confirmed_roles[name] = replace(role, is_categorical=is_categorical)
        else:
            reason = "you said that it is known only after the contingency"
            ignored_roles[name] = replace(role, role=Role.IGNORED, reason=reason)
    # A confirmation changes no tree, so it is applied before the trees are compared.
    study = study.with_table(
        study.imported_table,
        build_pipeline_with_roles(study, confirmed_roles),
        replace(study.preprocessed, roles={**study.roles, **confirmed_roles}),
    )
    if not ignored_roles:
        return TableChange(study, [])
    return prepare_pipeline_change(study, build_pipeline_with_roles(study, ignored_roles), progress)
