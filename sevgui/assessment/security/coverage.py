"""The contingencies of a study that have no tree, and that a worst verdict therefore does not cover."""

from sevgui.data.inference.own_headers import parse_own_header
from sevgui.data.roles import Role
from sevgui.formatting import format_quoted_list
from sevgui.study.document import StudyDocument

_MAX_LISTED_NAMES = 30


def list_untrained_severities(study: StudyDocument) -> list[str]:
    """Return the severities without a tree: never trained, failed, or set aside as empty or constant."""
    return [
        name
        for name, role in study.roles.items()
        if name not in study.models
        and (
            role.role is Role.SEVERITY
            or (role.role is Role.IGNORED and not role.is_user_defined and parse_own_header(name))
        )
    ]


def list_unsolved_severities(study: StudyDocument) -> list[str]:
    """Return the untrained severities that have no result in any state, and may be the worst of all."""
    return [name for name in list_untrained_severities(study) if study.table[name].isna().all()]


def describe_untrained(study: StudyDocument, max_name_count: int = _MAX_LISTED_NAMES) -> str:
    """Return the sentences that name the severities without a tree, or "" if there is none."""
    names = list_untrained_severities(study)
    if not names:
        return ""
    text = f"Not trained, so not assessed: {format_quoted_list(names, max_name_count)}."
    if unsolved_names := list_unsolved_severities(study):
        text += f" No state has a result for {format_quoted_list(unsolved_names, max_name_count)}."
    return text


def describe_limit_omissions(study: StudyDocument) -> str:
    """Return the sentence that names the severities that the study's operating limits omit, or ""."""
    if study.operating_limits is None:
        return ""
    all_names = [*study.models, *list_untrained_severities(study)]
    names = [name for name in all_names if name not in study.operating_limits.severities]
    return f"The limits don't cover {format_quoted_list(names, 2)}." if names else ""
