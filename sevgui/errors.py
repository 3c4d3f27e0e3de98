"""The user-facing exception, and spelling suggestions for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An error that the user can correct. The message names the input, the cause and the fix."""


def format_suggestion(name: str, candidates: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the candidate closest to `name`, or "" if none is close."""
    candidates_by_key = {candidate.casefold(): candidate for candidate in candidates}
    key = name.casefold()
    matches = get_close_matches(key, candidates_by_key, n=1, cutoff=0.7) or [
        candidate for candidate in candidates_by_key if key in candidate
    ]
    return f' Did you mean "{candidates_by_key[matches[0]]}"?' if matches else ""
