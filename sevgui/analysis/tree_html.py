"""A tree as nested, collapsible HTML, for notebooks."""

from html import escape

import numpy as np

from sevgui.analysis.model_summary import format_size_and_scores
from sevgui.model.rules import get_branch_condition
from sevgui.model.severity_model import SeverityModel

_OPEN_DEPTH = 3  # deeper nodes start collapsed
_MAX_LEAVES = 200  # a larger tree is shown pruned, to keep the notebook small


def render_tree_html(model: SeverityModel) -> str:
    """Return `model` as an HTML fragment without scripts. Column names and categories are escaped."""
    parts = [f"<div><b>{escape(model.severity)}</b>: {escape(format_size_and_scores(model))}"]
    if len(model.leaves) > _MAX_LEAVES:
        model = model.prune_to_size(_MAX_LEAVES)
        parts.append(f"<br>Shown pruned to {len(model.leaves)} leaves.")
    tree = model.tree
    open_count = 0
    for node in np.flatnonzero(tree.is_visible(model.alpha)).tolist():
        depth = int(tree.depth[node])
        parts += ["</details>"] * (open_count - depth)
        open_count = depth
        text = escape(_describe_node(model, node))
        if model.get_region_number(node):
            parts.append(f'<div style="margin-left:2.5em">{text}</div>')
        else:
            state = " open" if depth < _OPEN_DEPTH else ""
            parts.append(f'<details{state} style="margin-left:1.5em"><summary>{text}</summary>')
            open_count += 1
    return "".join([*parts, *["</details>"] * open_count, "</div>"])


def _describe_node(model: SeverityModel, node: int) -> str:
    tree = model.tree
    condition = "All states"
    if node:
        parent = int(tree.parent[node])
        condition = str(get_branch_condition(tree, model.dataset.attributes, parent, node == parent + 1))
    text = f"{condition}: {model.formatter(float(tree['mean'][node]))}, {int(tree['count'][node]):,} states"
    region_number = model.get_region_number(node)
    return f"{text} (region {region_number})" if region_number else text
