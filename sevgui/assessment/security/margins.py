"""The column that holds the pre-contingency margin."""

from sevgui.data.columns import is_numeric, split_unit
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.own_headers import PRE_MARGIN_LABEL, is_companion_column, parse_own_header
from sevgui.data.roles import Role
from sevgui.study.document import StudyDocument


def list_margin_columns(study: StudyDocument) -> list[str]:
    """Return the columns that could be the pre-contingency margin, those named as a margin first."""
    units = {split_unit(name)[1] for name in study.models}
    names = [
        name
        for name, role in study.roles.items()
        if role.role is not Role.SEVERITY
        and name not in study.models
        and not is_companion_column(name)
        and not role.is_categorical
        and (
            split_unit(name)[1] in units
            or _is_margin_name(name)
            or name == study.assessment_settings.margin_column
        )
        and is_numeric(study.table[name])
    ]
    return sorted(
        names, key=lambda name: (not _is_margin_name(name), not parse_header(name).is_pre_contingency)
    )


def find_margin_column(study: StudyDocument) -> str | None:
    """Return the margin column that the user chose, else the only one named as a margin, else None."""
    chosen_name = study.assessment_settings.margin_column
    if chosen_name is None:
        return find_named_margin_column(study)
    return chosen_name if chosen_name in list_margin_columns(study) else None


def find_named_margin_column(study: StudyDocument) -> str | None:
    """Return the one column whose name says that it is the pre-contingency margin, or None."""
    margin_names = [name for name in list_margin_columns(study) if _is_margin_name(name)]
    own_names = [name for name in margin_names if split_unit(name)[0] == PRE_MARGIN_LABEL]
    pre_contingency_names = [name for name in margin_names if parse_header(name).is_pre_contingency]
    plain_names = [
        name for name in margin_names if parse_header(name).terms <= {"margin", "load", "loadability", "mw"}
    ]
    candidates = own_names or pre_contingency_names or plain_names
    return candidates[0] if len(candidates) == 1 else None


def _is_margin_name(name: str) -> bool:
    """Return whether `name` denotes a margin that is neither a result nor a severity."""
    header = parse_header(name)
    return "margin" in header.terms and not (header.is_result or header.is_severity or parse_own_header(name))
