"""The header forms that sevgui itself writes, whose meaning is therefore known and not guessed."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from sevgui.data.columns import split_unit

PRE_MARGIN_LABEL = "Pre-contingency margin"
LOAD_LOST_PREFIX = "Load lost: "
LIMITING_ELEMENT_PREFIX = "Limiting element: "

LEARNING_ONLY_COLUMN = "Learning only"
"""Is "yes" for states that are not a fair sample, and so are never held out for scores or calibration."""


class ResultQuantity(StrEnum):
    """The quantities of sevgui's result columns. Each value is the start of a header."""

    SEVERITY = "Severity:"
    POST_MARGIN = "Post-contingency margin"
    TRANSFER_LIMIT = "Transfer limit:"
    LOADING = "Loading:"
    VOLTAGE = "Voltage:"


_DEFAULT_LIMITS = {(ResultQuantity.LOADING, "%"): 100.0, (ResultQuantity.VOLTAGE, "pu"): 0.9}
# "Post-contingency margin loss" is another quantity, so a separator, an element or the end must follow.
_POST_MARGIN_SUFFIX_PATTERN = re.compile(
    r"$|\s*[:,(]|\s+(?:for|after|line|branch|unit|transformer|generator|bus)\b|\s+\S*\d", re.IGNORECASE
)


@dataclass(frozen=True)
class OwnHeader:
    """A result column's header in one of sevgui's forms, such as "Loading: line 3-4 [%]"."""

    quantity: ResultQuantity
    contingency: str
    unit: str

    @property
    def low_is_severe(self) -> bool:
        return self.quantity not in (ResultQuantity.SEVERITY, ResultQuantity.LOADING)

    @property
    def default_limit(self) -> float | None:
        """The limit of a loading in % or a voltage in pu; None for any other quantity or unit."""
        return _DEFAULT_LIMITS.get((self.quantity, self.unit.replace(".", "").casefold()))


@lru_cache(maxsize=20_000)
def parse_own_header(column_name: str) -> OwnHeader | None:
    """Return the parts of `column_name`, or None if it has none of sevgui's forms."""
    label, unit = split_unit(column_name)
    for quantity in ResultQuantity:
        if not label.casefold().startswith(quantity.casefold()):
            continue
        suffix = label[len(quantity) :]
        if quantity is not ResultQuantity.POST_MARGIN or _POST_MARGIN_SUFFIX_PATTERN.match(suffix):
            return OwnHeader(quantity, suffix.strip(" :,"), unit)
    return None


def is_companion_column(column_name: str) -> bool:
    """Return whether `column_name` describes a contingency's result without being a severity."""
    return column_name.startswith((LOAD_LOST_PREFIX, LIMITING_ELEMENT_PREFIX))


def get_load_lost_column(severity: str) -> str:
    """Return the name of the column that would hold the load islanded by the contingency of `severity`."""
    header = parse_own_header(severity)
    label = split_unit(severity)[0]
    contingency = header.contingency if header else label.split(": ", 1)[-1]
    return f"{LOAD_LOST_PREFIX}{contingency} [MW]"
