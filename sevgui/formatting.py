"""Formatting of counts, lists, numbers and row labels for messages and the change log."""

from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import SupportsInt

_MAX_NAME_LENGTH = 80


def format_count(count: SupportsInt, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`: "1 row", "1,200 buses", "3 contingencies"."""
    if int(count) == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2] not in "aeou":
        return f"{int(count):,} {noun[:-1]}ies"
    return f"{int(count):,} {noun}{'es' if noun.endswith(('s', 'ch')) else 's'}"


def format_list(names: Iterable[object], max_items: int = 6, format_item: Callable[[str], str] = str) -> str:
    """Join `names` with commas and "and"; those beyond `max_items` are summarised as "N more"."""
    names = list(names)
    items = [format_item(str(name)) for name in names[:max_items]]
    if len(names) > max_items:
        items.append(f"{len(names) - max_items:,} more")
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_quoted_list(names: Iterable[object], max_items: int = 8) -> str:
    """Join `names` like `format_list`, with each in quotes; for names supplied by the user."""
    return format_list(names, max_items, _quote_name)


def _quote_name(name: str) -> str:
    """Return `name` in double quotes, truncated to _MAX_NAME_LENGTH characters."""
    return f'"{name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"}"'


def format_compact_number(number: float) -> str:
    """Return `number` with five significant digits, or in full without an exponent from 1e4 to 1e10."""
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e10 else f"{number:.5g}"


def format_table_size(shape: tuple[int, int]) -> str:
    return f"{format_count(shape[0], 'row')}, {format_count(shape[1], 'column')}"


def format_row_label(label: Hashable) -> str:
    """Return "row N" for an integer label, numbered from 1 as in the Data tab, or else the quoted label."""
    return f"row {int(label) + 1}" if isinstance(label, Integral) else f'row "{label}"'


def capitalize_first_letter(text: str) -> str:
    """Return `text` with its first letter in upper case. Unlike str.capitalize, keep the others."""
    return text[:1].upper() + text[1:]
