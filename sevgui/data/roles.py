"""The roles that a table's columns have in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    """The purpose of a column in training."""

    ATTRIBUTE = "attribute"
    SEVERITY = "severity"
    NAME = "name"
    GROUP = "group"
    WEIGHT = "weight"
    IGNORED = "ignored"


@dataclass(frozen=True)
class ColumnRole:
    """The role and metadata of one column."""

    role: Role
    is_categorical: bool
    low_is_severe: bool = False
    reason: str = ""
    """Why the column is excluded; completes the sentence "Set aside because ..."."""
    is_user_defined: bool = False
    """The user assigned this role, so inference never overrides it."""


ColumnRoles = Mapping[str, ColumnRole]
