"""Comparison of column headers and their units, whatever their spelling."""

import re
import unicodedata
from functools import lru_cache

from sevgui.data.columns import split_unit
from sevgui.data.inference.keywords import UNIT_ALIASES


@lru_cache(maxsize=8192)
def normalize_header(column: str) -> tuple[str, str]:
    """Return the (name, unit) of `column`, each normalised to be equal for all its spellings."""
    name, unit = split_unit(unicodedata.normalize("NFKC", str(column)).replace("_", " ").strip())
    # keeps "1 2" distinct from "12"
    name = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(name.split())).casefold()
    unit = re.sub(r"[\s.]", "", unit)
    unit = "milli" + unit[1:].casefold() if re.fullmatch(r"m(W|Wh|V|A|Hz)", unit) else unit.casefold()
    return name, UNIT_ALIASES.get(unit, unit)


def have_different_units(old_name: str, new_name: str) -> bool:
    """Return whether both headers have a unit, and these are not spellings of the same one."""
    return len({normalize_header(old_name)[1], normalize_header(new_name)[1]} - {""}) == 2
