"""Export of a tree as a standalone Python module. User text is inserted only as literals and comments."""

from collections.abc import Iterator

import numpy as np

from sevgui.analysis.model_summary import format_size_and_scores
from sevgui.export.module_source import (
    format_comment,
    format_literal,
    generate_input_lines,
    generate_list_lines,
    list_import_lines,
    read_templates,
)
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.model_spec import ModelSpec, build_model_spec
from sevgui.model.severity_model import SeverityModel

_MAX_INDENT_DEPTH = 16
_MODULE_DOCSTRING = '''"""A contingency's severity, from a tree exported by sevgui. It needs only Python.

    assess({"name of an attribute": 191.0, "name of a status": "out"})

gives a dict of:

    estimate    the severity; nan, like low and high, if the contingency does not apply
    low, high   the interval in which it should fall; nan if the tree has none
    warning     why the estimate should not be taken as it stands; "" if there is no reason
    region      the region reached; None if the state followed both branches of a test

Give every attribute in TESTED, and any other in ATTRIBUTES that is known, so that it is checked too.
None, nan, "" and a name left out are missing values. Statuses match in any letter case. Text where
the tree needs a number raises ValueError. The estimate is the tree's own, never a refined one.
"""
'''
_TREE_COMMENT = """
# Start at node 0. A test leads to the node "yes" if its attribute is "below" a threshold or "is" one of
# some statuses, and otherwise to "no". A missing value goes where "missing" says. Without that, and for a
# status that the test never saw, both branches count: "no" by "fraction_no", and "yes" by the rest."""
_RULES_COMMENT = """
# The warnings, most serious first. "code" names the condition, which _is_triggered evaluates."""
_MAIN_BLOCK = """

if __name__ == "__main__":
    print(ascii(SEVERITY), "is estimated by assess(state), from:", *map(ascii, TESTED), sep="\\n  ")"""


def generate_python_module(model: SeverityModel) -> str:
    """Return the source code of a module that evaluates `model` with the standard library only."""
    model_spec = build_model_spec(model)
    has_pipeline = bool(model_spec.formulas or model_spec.filters)
    lines = [
        _MODULE_DOCSTRING,
        *list_import_lines(has_pipeline),
        "",
        format_comment(format_size_and_scores(model)),
        f"SEVERITY = {format_literal(model.severity)}",
        f"FINGERPRINT = {format_literal(compute_fingerprint(model))}",
        f"COVERAGE = {model.settings.coverage}  # the fraction of new states that fall between low and high",
        *generate_list_lines("TESTED", [domain.name for domain in model.split_domains]),
        _TREE_COMMENT,
        *_generate_tree_lines(model, model_spec),
        _RULES_COMMENT,
        *generate_list_lines("WARNING_RULES", model_spec.warning_rules),
        *generate_input_lines(model_spec.attributes, model_spec.formulas, model_spec.filters),
        "\n",
        read_templates("template_prediction.py", has_pipeline),
        _MAIN_BLOCK,
    ]
    return "\n".join(lines) + "\n"


def _generate_tree_lines(model: SeverityModel, model_spec: ModelSpec) -> Iterator[str]:
    yield "TREE = {"
    visible_nodes = np.flatnonzero(model.tree.is_visible(model.alpha)).tolist()
    for node_index, (node, entry) in enumerate(zip(visible_nodes, model_spec.nodes, strict=True)):
        indent = "    " + "  " * min(int(model.tree.depth[node]), _MAX_INDENT_DEPTH)
        branch_label = "" if not node else "yes: " if model.tree.parent[node] == node - 1 else "no: "
        description = (
            model.formatter(entry["estimate"]) if "region" in entry else f"{model.get_split_condition(node)}?"
        )
        yield indent + format_comment(branch_label + description)
        yield f"{indent}{node_index}: {format_literal(entry)},"
    yield "}"
