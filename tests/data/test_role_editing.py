"""Editing of column roles."""

import pandas as pd

from sevgui.data.role_editing import set_column_role, set_column_type, set_severity_direction
from sevgui.data.roles import ColumnRole, Role

TABLE = pd.DataFrame(
    {
        "a": [1.0, 2.0],
        "b": [3.0, 4.0],
        "signed": [-1.0, 1.0],
        "line": ["in", "out"],
        "when": pd.to_datetime(["2024-01-01", "2024-01-02"]),
    }
)
ROLES = {name: ColumnRole(Role.IGNORED, name in ("line", "when"), reason="why") for name in TABLE}


def test_bulk_edit_applies_valid_changes_and_reports_the_rest():
    edit = set_column_role(TABLE, ROLES, ["a", "line"], Role.SEVERITY)
    assert edit.roles["a"] == ColumnRole(Role.SEVERITY, False, is_user_defined=True)
    assert edit.roles["line"] == ROLES["line"]
    assert edit.error_messages == ('"line" holds text such as "in", so it can\'t be a severity.',)
    assert ROLES["a"].role is Role.IGNORED


def test_invalid_edits_leave_roles_unchanged():
    roles = set_column_role(TABLE, ROLES, ["a"], Role.WEIGHT).roles
    for edit, expected_message in [
        (set_column_role(TABLE, roles, ["b"], Role.WEIGHT), '"a" is already the weight'),
        (set_column_role(TABLE, roles, ["b", "line"], Role.GROUP), "Only one"),
        (set_column_role(TABLE, roles, ["when"], Role.ATTRIBUTE), "dates"),
        (set_column_type(TABLE, roles, ["line"], is_categorical=False), "text"),
        (set_column_type(TABLE, roles, ["a"], is_categorical=True), "weight"),
        (set_severity_direction(roles, ["b"], low_is_severe=True), "not a severity"),
    ]:
        assert edit.roles == roles
        assert expected_message in edit.error_messages[0]
    assert "negative" in set_column_role(TABLE, ROLES, ["signed"], Role.WEIGHT).error_messages[0]
