"""Source code that the exported Python modules share. User text is inserted only as literals and comments."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from sevgui.data.columns import UNIT_PATTERNS
from sevgui.data.inference.keywords import UNIT_ALIASES
from sevgui.data.preprocessing.expression_parser import list_formula_inputs
from sevgui.model.model_spec import SpecEntry

_ATTRIBUTES_COMMENT = """
# The statuses that the learning states had of each attribute; None for a numeric attribute."""
_UNITS_COMMENT = """
# How a unit is found in a name, and the spellings that mean the same unit."""
_FORMULAS_COMMENT = """
# The study's computed columns and filters. Each formula's "steps" are its "text", operands first."""


def list_import_lines(has_pipeline: bool) -> list[str]:
    lines = [
        "import math",
        "import re",
        "import unicodedata",
        "from functools import cache",
        "from typing import Any",
    ]
    if has_pipeline:
        lines += ["import operator", "from collections.abc import Callable", "from datetime import datetime"]
    return sorted(lines, key=lambda line: (line.startswith("from"), line))


def generate_input_lines(
    attributes: Mapping[str, tuple[str, ...] | None], formulas: list[SpecEntry], filters: list[SpecEntry]
) -> Iterator[str]:
    """Yield the definitions that the templates need to read a state. `attributes` has their categories."""
    input_names = [name for entry in (*formulas, *filters) for name in list_formula_inputs(entry["text"])]
    extra_names = [name for name in dict.fromkeys(input_names) if name not in attributes]
    yield _ATTRIBUTES_COMMENT
    yield "ATTRIBUTES = {"
    for name, categories in attributes.items():
        yield f"    {format_literal(name)}: {format_literal(categories)},"
    yield "}"
    yield f"NAMES = [*ATTRIBUTES{''.join(f', {format_literal(name)}' for name in extra_names)}]"
    yield _UNITS_COMMENT
    yield from generate_list_lines("UNIT_PATTERNS", [pattern.pattern for pattern in UNIT_PATTERNS])
    yield f"UNIT_ALIASES = {format_literal(UNIT_ALIASES)}"
    if formulas or filters:
        yield _FORMULAS_COMMENT
        yield from generate_list_lines("FORMULAS", formulas)
        yield from generate_list_lines("FILTERS", filters)
    else:
        yield "PIPELINE_STEPS = []  # the study has no computed column and no filter"


def read_templates(main_template_name: str, has_pipeline: bool) -> str:
    """Return the code of the template `main_template_name`, followed by the templates that it calls."""
    template_names = [main_template_name, "template_state.py"]
    if has_pipeline:
        template_names.append("template_formulas.py")
    return "\n\n\n".join(map(_read_template, template_names))


def generate_list_lines(name: str, values: Sequence[object]) -> list[str]:
    return [f"{name} = [", *(f"    {format_literal(value)}," for value in values), "]"]


def format_literal(value: object) -> str:
    """Return the Python expression for `value`, including infinite and NaN floats."""
    if isinstance(value, dict):
        items = (f"{format_literal(key)}: {format_literal(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_literal, value))}]"
    if isinstance(value, tuple):
        items_text = ", ".join(map(format_literal, value))
        return f"({items_text},)" if len(value) == 1 else f"({items_text})"
    if isinstance(value, float):
        return repr(float(value)).replace("inf", "math.inf").replace("nan", "math.nan")
    if isinstance(value, str):
        is_plain = value.isprintable() and '"' not in value
        return json.dumps(value, ensure_ascii=False) if is_plain else repr(str(value))
    return repr(value)


def format_comment(text: str) -> str:
    """Return `text` as a one-line comment, with non-printable characters replaced by spaces."""
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def _read_template(file_name: str) -> str:
    """Return the source code below the line of dashes in the template `file_name`."""
    return (files("sevgui.export") / file_name).read_text(encoding="utf-8").split("-----\n", 1)[1].rstrip()
