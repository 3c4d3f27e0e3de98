"""Where an operating state came from: a table row that the user names, or an edit."""

import numpy as np
import pandas as pd

from sevgui.errors import InputError

_MAX_ROW_NUMBER_DIGITS = 20  # of a 64-bit integer
_TYPED_SOURCE = "Typed in"
_EDITED_SUFFIX = ", then edited"


def find_row_index(row_labels: pd.Index, text: str) -> int:
    """Return the position of the first row that `text` names, or raise InputError.

    Integer `row_labels` are displayed 1-based, so `text` is then the label plus one.
    """
    text = text.strip()
    if row_labels.dtype.kind not in "iu":
        is_match = row_labels.astype(str) == text
    elif text.isdecimal() and len(text) <= _MAX_ROW_NUMBER_DIGITS:
        is_match = row_labels == int(text) - 1
    else:
        is_match = np.zeros(0, dtype=bool)
    if not is_match.any():
        raise InputError(f'The table has no row "{text}".')
    return int(is_match.argmax())


def is_typed_source(source: str) -> bool:
    """Return whether `source` describes a state that was typed in rather than loaded."""
    return source in ("", _TYPED_SOURCE)


def describe_edited_source(source: str) -> str:
    """Return the description of a state that came from `source` ("" for nowhere) and was then edited."""
    if is_typed_source(source):
        return _TYPED_SOURCE
    return source.removesuffix(_EDITED_SUFFIX) + _EDITED_SUFFIX
