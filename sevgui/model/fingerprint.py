"""The fingerprint: a hash of the content that determines a tree's predictions and warnings."""

import hashlib
import json

import numpy as np

from sevgui.engine.tree import LEFT, RIGHT
from sevgui.model.domains import AttributeDomain
from sevgui.model.model_spec import compute_right_fraction, list_required_formulas
from sevgui.model.rules import get_branch_condition
from sevgui.model.severity_model import SeverityModel


def compute_fingerprint(model: SeverityModel) -> str:
    return hash_canonical_form(build_canonical_form(model))


def hash_canonical_form(canonical_form: list[object]) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `canonical_form`, in groups of four."""
    text = json.dumps(canonical_form, separators=(",", ":"))
    digest = hashlib.sha256(text.encode("ascii")).hexdigest().upper()
    return "-".join(digest[start : start + 4] for start in range(0, 16, 4))


def build_canonical_form(model: SeverityModel) -> list[object]:
    """Return the content of `model` as nested lists of strings, without messages or names from the source.

    Any change to this form changes every fingerprint. Its items are:

    1. the severity's name;
    2. the nodes in preorder, each one of
       ["leaf", estimate, low, high, collapse risk],
       ["threshold", attribute, threshold, side of missing values, right fraction] and
       ["categories", attribute, [left categories, right categories], side of missing values, right fraction];
    3. the attributes, each [name, categories] or [name, learned minimum, learned maximum];
    4. the prior outage, [attribute, category] or [];
    5. the collapse categories, each [attribute, category, fraction];
    6. the computed columns that the model reads, each [name, formula];
    7. the filters.

    Thresholds and ranges are exact. Computed values have nine significant digits, since further digits
    differ between machines.
    """
    dataset = model.dataset
    visible_nodes = np.flatnonzero(model.tree.is_visible(model.alpha)).tolist()
    return [
        model.severity,
        [_encode_node(model, node) for node in visible_nodes],
        [_encode_domain(domain) for domain in dataset.domains.values()],
        list(dataset.already_out_category or ()),
        [[name, category, f"{fraction:.9g}"] for name, category, fraction in dataset.collapse_categories],
        [[formula.name, formula.text] for formula in list_required_formulas(model)],
        list(dataset.pipeline.filters),
    ]


def _encode_node(model: SeverityModel, node: int) -> list[object]:
    tree = model.tree
    if model.get_region_number(node):
        values = (tree["mean"][node], *model.bounds[:, node], model.collapse_risk[node])
        return ["leaf", *(f"{value:z.9g}" for value in values)]
    left = model.get_split_condition(node)
    missing_side = {LEFT: "left", RIGHT: "right"}.get(int(tree["blank_side"][node]), "both")
    right_fraction = f"{compute_right_fraction(tree, node):.9g}"
    if not left.domain.is_categorical:
        return ["threshold", left.domain.name, repr(float(left.high)), missing_side, right_fraction]
    right = get_branch_condition(tree, model.dataset.attributes, node, False)
    categories = [list(left.categories or ()), list(right.categories or ())]
    return ["categories", left.domain.name, categories, missing_side, right_fraction]


def _encode_domain(domain: AttributeDomain) -> list[object]:
    if domain.categories is not None:
        return [domain.name, list(domain.categories)]
    return [domain.name, repr(float(domain.low)), repr(float(domain.high))]
