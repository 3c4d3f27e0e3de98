"""The details under which a study's guide and report are filed."""

from dataclasses import dataclass, fields

from sevgui.errors import InputError

MAX_DETAIL_LENGTH = 5_000


@dataclass(frozen=True)
class DocumentDetails:
    """Free text that the user types once. Raise InputError for a value that is not text or is too long."""

    purpose: str = ""
    author: str = ""
    checker: str = ""
    approver: str = ""
    revision: str = ""
    valid_from: str = ""
    valid_until: str = ""
    notes: str = ""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, str):
                raise InputError(f'The document detail "{field.name}" must be text, not {value!r}.')
            if len(value) > MAX_DETAIL_LENGTH:
                raise InputError(
                    f'The document detail "{field.name}" has {len(value):,} characters; '
                    f"the limit is {MAX_DETAIL_LENGTH:,}."
                )
