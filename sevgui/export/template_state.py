"""Template code that reads a state. The code below the line of dashes is copied into every exported module.

It duplicates sevgui's matching of names, numbers and categories, with the standard library only.
"""

import math
import re
import unicodedata
from functools import cache
from typing import Any

# Placeholders: the exported module defines these.
TESTED: list[str] = []
ATTRIBUTES: dict[str, tuple[str, ...] | None] = {}
NAMES: list[str] = []
UNIT_ALIASES: dict[str, str] = {}
UNIT_PATTERNS: list[str] = []

# ----------------------------------------------------------------------------------------------------
_UNKNOWN_CATEGORY = object()  # a category that no learning state had
_NOT_A_NUMBER = object()  # text in a numeric attribute that is not in TESTED

_INVISIBLE_PATTERN = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\u200b\u200e\u200f\u2060\ufeff]"
_TO_ASCII = {
    **{code_point: code_point - 0xFEE0 for code_point in range(0xFF01, 0xFF5F)},  # full-width forms
    **{0x660 + digit: ord(str(digit)) for digit in range(10)},  # Arabic digits
    **{0x6F0 + digit: ord(str(digit)) for digit in range(10)},  # Persian digits
    0x66B: ord("."),
    0x66C: ord("'"),
}
# Regex replacements from other notations of a number to the standard one, in order.
_NOTATION_REPLACEMENTS = {
    "([0-9]) ?%$": r"\1",
    "[\u2212\u2013\u2010\u2011]": "-",
    r"^\(([0-9][0-9., ]*)\)$": r"-\1",
    "^([0-9][0-9., ]*)-$": r"-\1",
    "^([-+]) ": r"\1",
    "([0-9.])[dD]([-+][0-9]+)$": r"\1e\2",  # Fortran's exponent
    "^([-+]?[0-9]{1,2}),([0-9]{2}),([0-9]{3})": r"\1\2\3",  # lakhs
    "^([-+]?[0-9]{1,2}),([0-9]{2}),([0-9]{2}),([0-9]{3})": r"\1\2\3\4",  # crores
}
_LEADING_GROUP_PATTERN = "[-+]?[1-9][0-9]{0,2}"


def _parse_values(normalized_state: dict[str, Any]) -> dict[str, Any]:
    """Return the number or category of each attribute that is not missing."""
    values: dict[str, Any] = {}
    for name, categories in ATTRIBUTES.items():
        if (value := normalized_state.get(name)) is None:
            continue
        if categories is not None:
            values[name] = _find_category(value, categories)
            continue
        try:
            values[name] = _parse_number(value, _normalize_name(name)[1])
        except ValueError:
            if name in TESTED:
                raise ValueError(f'"{name}" is "{value}", not a number.') from None
            values[name] = _NOT_A_NUMBER
    return values


def _normalize_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state with the model's spelling of each name, and None for each missing value.

    Raise ValueError if a name is ambiguous or has a different unit.
    """
    normalized_state = {name: None if _is_missing(value) else value for name, value in state.items()}
    unmatched_names = [
        (_normalize_name(str(state_name)), state_name) for state_name in normalized_state.keys() - NAMES
    ]
    for name in NAMES if unmatched_names else ():
        if name not in normalized_state:
            label, unit = _normalize_name(name)
            matches = sorted(
                (
                    state_name
                    for normalized_name, state_name in unmatched_names
                    if normalized_name == (label, unit)
                ),
                key=str,
            )
            if matches[1:]:
                raise ValueError(f'"{matches[0]}" and "{matches[1]}" could each be "{name}".')
            if matches:
                normalized_state[name] = normalized_state[matches[0]]
                continue
            is_used = name not in ATTRIBUTES or name in TESTED  # by a formula or a split
            for (other_label, other_unit), state_name in unmatched_names:
                if is_used and other_label == label and unit and other_unit:
                    raise ValueError(f'"{state_name}" is not in the unit of "{name}". Convert it first.')
    return normalized_state


@cache
def _normalize_name(name: str) -> tuple[str, str]:
    """Return the label and unit of `name`, normalized for letter case, spacing and the unit's spelling."""
    label = unicodedata.normalize("NFKC", name).replace("_", " ").strip()
    unit = ""
    for pattern in UNIT_PATTERNS:
        unit_match = re.search(pattern, label, re.IGNORECASE)
        if unit_match and unit_match.start():
            unit = unit_match[1]
            label = label[: unit_match.start()] + label[unit_match.end() :]
            break
    label = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(label.split())).casefold()
    unit = re.sub(r"^m(?=(W|Wh|V|A|Hz)$)", "milli", re.sub(r"[\s.]", "", unit)).casefold()
    return label, UNIT_ALIASES.get(unit, unit)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or str(value).casefold() in ("nan", "<na>", "nat")


def _parse_number(value: Any, unit: str = "") -> float:
    """Return `value` as a float. Raise ValueError if it is not a number in `unit`, or is ambiguous text."""
    if not isinstance(value, str):
        try:
            return float(value)
        except TypeError:
            raise ValueError(value) from None
    text = " ".join(re.sub(_INVISIBLE_PATTERN, "", value).translate(_TO_ASCII).split())
    if text.endswith("%") and unit not in ("", "%"):
        raise ValueError(value)
    for pattern, replacement in _NOTATION_REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    if re.fullmatch(_LEADING_GROUP_PATTERN + "(?:[ '\u2019][0-9]{3})+(?:[.,][0-9]+)?", text):
        text = re.sub("[ '\u2019]", "", text)
    if re.fullmatch(_LEADING_GROUP_PATTERN + ",[0-9]{3}", text):  # 1.2 or 1200
        raise ValueError(value)
    if re.fullmatch(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?", text):
        number = float(text.replace(",", "."))
    elif re.fullmatch(_LEADING_GROUP_PATTERN + r"(?:\.[0-9]{3})+(?:,[0-9]*)?", text):
        number = float(text.replace(".", "").replace(",", "."))
    elif re.fullmatch(_LEADING_GROUP_PATTERN + r"(?:,[0-9]{3})+(?:\.[0-9]*)?", text):
        number = float(text.replace(",", ""))
    else:
        raise ValueError(value)
    if not math.isfinite(number):
        raise ValueError(value)
    return number


def _normalize_category(category: Any) -> str:
    """Return a key that is equal for all spellings of `category`."""
    if isinstance(category, float) and category.is_integer():
        return str(int(category))
    return str(category).strip().casefold()


def _try_parse_float(key: str) -> Any:
    """Return `key` as a float, or unchanged if it is not a number."""
    try:
        return float(key)
    except ValueError:
        return key


@cache
def _build_category_lookup(categories: tuple[str, ...]) -> dict[Any, str]:
    """Return `categories` by normalized key and by numeric value, so that 1, 1.0 and True match."""
    category_lookup: dict[Any, str] = {}
    for category in categories:
        key = _normalize_category(category)
        category_lookup[key] = category
        category_lookup.setdefault(_try_parse_float({"true": "1", "false": "0"}.get(key, key)), category)
    if category_lookup.keys() <= {"0", "1", 0.0, 1.0}:
        category_lookup.update(
            {
                boolean_text: category_lookup[digit]
                for boolean_text, digit in (("false", "0"), ("true", "1"))
                if digit in category_lookup
            }
        )
    return category_lookup


def _find_category(value: Any, categories: tuple[str, ...]) -> Any:
    """Return the member of `categories` that `value` matches, or _UNKNOWN_CATEGORY."""
    category_lookup = _build_category_lookup(categories)
    key = _normalize_category(value)
    if key in category_lookup:
        return category_lookup[key]
    return category_lookup.get(_try_parse_float(key), _UNKNOWN_CATEGORY)
